"""The variance forecast of Table IV: its rows, its split into training and test days, and the models with no network.

The target is the index's mean squared log return over the next 22 days. Every variance here is annual.
"""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from switchnet.errors import DataError
from switchnet.feeds.bars import HISTORY
from switchnet.feeds.calendar import year_length
from switchnet.feeds.readers.series import align
from switchnet.models.inputs.features import variance_inputs

HORIZON = 22
FEWEST_TRAINING_DAYS = 250
LAST_MONTH, LEAST_SQUARES, HAR, VIX = "Last month", "Least squares", "HAR", "VIX"
_REDUNDANT = 36
"""The premium of month t-2 is the difference of two other inputs, so least squares would fit its rounding error."""


@dataclass(frozen=True, eq=False)
class Sample:
    """A row for each day that has its inputs and its target."""

    dates: pd.DatetimeIndex
    inputs: np.ndarray
    """float32 [day, 41], in levels."""
    past: np.ndarray
    """[day, 3]: the variance of the last 1, 5 and 22 days."""
    implied: np.ndarray
    target: np.ndarray

    def long_run(self, first: int) -> np.ndarray:
        """The mean variance from the month before row `first` up to each day, for the rows from `first` on."""
        sums = np.cumsum(np.r_[HORIZON * self.past[first, 2], self.past[first + 1 :, 0]])
        return sums / (HORIZON + np.arange(len(sums)))


@dataclass(frozen=True)
class Split:
    """Rows of the sample. No training target ends after the close before the first test day."""

    train: range
    test: range

    @classmethod
    def purged(cls, first: int, test: range) -> Split:
        return cls(range(first, test.start - HORIZON), test)


def build_sample(index: pd.Series, vix: pd.Series) -> Sample:
    """From closes, on the index's own dates."""
    index = index.loc[: vix.index[-1]]
    if len(index.loc[vix.index[0] :]) <= HISTORY + HORIZON:
        raise DataError(f"The index and VIX share under {HISTORY + HORIZON + 1} days. Supply longer ones.")
    closes, points = index.to_numpy(), align(vix, pd.DatetimeIndex(index.index), "--vix")
    inputs = np.stack([variance_inputs(closes[: day + 1], points[: day + 1], True) for day in range(len(closes))])
    squares = year_length(index.index) * pd.Series(np.log(closes)).diff() ** 2
    # Each window is summed afresh: a running sum would carry one day's rounding into every later row.
    past = np.column_stack([np.convolve(squares, np.ones(days) / days)[: len(squares)] for days in (1, 5, HORIZON)])
    target = np.r_[past[HORIZON:, 2], np.full(HORIZON, np.nan)]
    rows = np.isfinite(inputs).all(axis=1) & np.isfinite(target)
    return Sample(
        pd.DatetimeIndex(index.index[rows]), inputs[rows], past[rows], (points[rows] / 100) ** 2, target[rows]
    )


def split_sample(sample: Sample, start: date | None = None, end: date | None = None) -> Split:
    """The paper's years if the sample has them, else its proportions. A `start` trains on the ten years before it."""

    def row(day: date | pd.Timestamp) -> int:
        return int(sample.dates.searchsorted(pd.Timestamp(day)))

    stop = len(sample.dates) if end is None else row(pd.Timestamp(end) + pd.Timedelta(days=1))
    # Data that ends with 2017 has no target for its December.
    covered = row(date(2005, 2, 1)) > 0 and row(date(2017, 11, 15)) < len(sample.dates)
    if start is None and covered and stop > row(date(2015, 1, 1)):
        start, stop = date(2015, 1, 1), row(date(2018, 1, 1)) if end is None else stop
    if start is None:
        split = Split.purged(0, range(stop * 10 // 13, stop))
    else:
        split = Split.purged(row(pd.Timestamp(start) - pd.DateOffset(years=10)), range(row(start), stop))
    if len(split.train) < FEWEST_TRAINING_DAYS or len(split.test) < HORIZON:
        raise DataError(
            f"The variance forecast needs {FEWEST_TRAINING_DAYS} training days and {HORIZON} test days, and has "
            f"{len(split.train)} and {len(split.test)}. Its rows run from {sample.dates[0]:%Y-%m-%d} to "
            f"{sample.dates[-1]:%Y-%m-%d}. Supply a longer index and VIX, or move --start or --end."
        )
    return split


def baselines(sample: Sample, train: range) -> dict[str, np.ndarray]:
    """Each model's forecast for every row."""

    def regression(regressors: np.ndarray) -> np.ndarray:
        design = np.column_stack([np.ones(len(regressors)), regressors])
        return np.maximum(design @ np.linalg.lstsq(design[train], sample.target[train])[0], 0)

    return {
        LAST_MONTH: sample.past[:, 2],
        LEAST_SQUARES: regression(np.delete(sample.inputs, _REDUNDANT, axis=1)),
        HAR: regression(sample.past),
        VIX: sample.implied,
    }
