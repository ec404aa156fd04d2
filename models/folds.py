"""Walk-forward folds: a fresh fit for each year or quarter, on the years before it.

A fold's cutoff is its period's first decision, the last trading day before it. A training label must end by the
cutoff, so the days that one spans give no rows.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from switchnet.feeds.bars import HISTORY, Bars
from switchnet.feeds.calendar import year_of
from switchnet.feeds.features import UNKNOWN
from switchnet.models.recipes import Recipe

GRACE_DAYS = 15
"""Inputs may begin this late in a window's first month: a calendar year holds fewer than 260 trading days."""
FEWEST_STOCKS = 10
"""History counts from the day that this many stocks have inputs, not from one long series."""


class Period(NamedTuple):
    """The year or quarter that a fit serves, by its first month."""

    year: int
    month: int = 1

    def __str__(self) -> str:
        return str(self.year) if self.month == 1 else f"{self.year}-{self.month:02}"

    @classmethod
    def of(cls, date: np.datetime64, recipe: Recipe) -> Period:
        month = int(date.astype("datetime64[M]").astype(int)) % 12
        return cls(year_of(date), month // 3 * 3 + 1 if recipe.refit == "quarterly" else 1)

    def opening(self, bars: Bars, years_before: int = 0) -> int:
        """The row of its first trading day, which may lie past the data."""
        return int(bars.dates.searchsorted(np.datetime64(f"{self.year - years_before:04}-{self.month:02}-01")))


@dataclass(frozen=True)
class Fold:
    """Days are rows of the market."""

    period: Period
    train: range
    validate: range
    cutoff: int


def has_history(bars: Bars, period: Period, train_years: int) -> bool:
    """Whether stocks have had their inputs since `train_years` before the period."""
    ready = min(period.opening(bars, train_years) + GRACE_DAYS, period.opening(bars) - 1)
    if ready < HISTORY:
        return False
    return int(np.count_nonzero(bars.age[ready] > HISTORY)) >= min(FEWEST_STOCKS, len(bars.tickers))


def first_test_day(bars: Bars, train_years: int) -> int | None:
    """The row that opens the first January with enough history, if the data has one."""
    years = map(Period, range(year_of(bars.dates[0]) + train_years, year_of(bars.dates[-1]) + 1))
    return next((year.opening(bars) for year in years if has_history(bars, year, train_years)), None)


def periods_of(dates: np.ndarray, recipe: Recipe) -> list[Period]:
    """Those in which the dates lie."""
    return sorted({Period.of(month, recipe) for month in np.unique(dates.astype("datetime64[M]"))})


def _first_with_market_inputs(bars: Bars) -> int:
    """An expanding window reaches back no further: VIX, for one, often starts years after the prices."""
    series = [int(np.isfinite(closes).argmax()) + HISTORY for closes in (bars.index, bars.vix) if closes is not None]
    tables = () if bars.market_features is None else bars.market_features.tables
    return max([0, *series, *(int((table.rows[:, 0] != UNKNOWN).argmax()) for table in tables)])


def make_fold(bars: Bars, period: Period, recipe: Recipe) -> Fold:
    """The recipe's `validation` share of the dates is held out at the end, behind a purge of its own."""
    cutoff, purge = period.opening(bars) - 1, recipe.target.span - 1
    first = period.opening(bars, recipe.train_years)
    if recipe.window == "expanding":
        first = min(first, _first_with_market_inputs(bars))
    days = range(max(first, HISTORY), cutoff - purge)
    split = len(days) - round(len(days) * recipe.validation)
    return Fold(period, days[: max(split - purge, 0)] if recipe.validation else days, days[split:], cutoff)
