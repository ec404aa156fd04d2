"""Inputs and labels for a span of days, one row per stock in each day's universe."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from switchnet.feeds.bars import Bars
from switchnet.feeds.limits import BYTES_PER_CELL, refuse_past_memory
from switchnet.models.inputs.features import Inputs, InputSpec, day_inputs
from switchnet.models.inputs.labels import labels
from switchnet.models.recipes import Target
from switchnet.threads import thread_map

_BYTES_BESIDE_INPUTS = 48
"""A row's label and stock, and the daily score that is made from it."""


@dataclass(frozen=True, eq=False)
class Dataset:
    """Days are rows of the bars. Day d owns rows starts[d] to starts[d + 1]; days outside the span own none."""

    starts: np.ndarray
    stocks: np.ndarray
    """[row]: the column of the bars."""
    stock: np.ndarray
    """float32 [row, input]."""
    market: np.ndarray
    """float32 [day, input]."""
    targets: np.ndarray
    """float32 [version, row]. Only a placebo has several versions, one for each member. They mean nothing in the
    last days of the bars, which no fold reaches."""
    market_features: int = 0
    """How many of the last market inputs are the user's own."""

    def rows(self, day: int) -> slice:
        return slice(self.starts[day], self.starts[day + 1])

    def inputs(self, day: int) -> Inputs:
        return Inputs(self.stocks[self.rows(day)], self.stock[self.rows(day)], self.market[day])

    def usable(self, days: range) -> np.ndarray:
        """Those of `days` that have stocks to rank."""
        return days.start + np.flatnonzero(np.diff(self.starts[days.start : days.stop + 1]) > 1)

    @cached_property
    def _digests(self) -> list[bytes]:
        def digest(day: int) -> bytes:
            content = hashlib.sha256(self.stock[self.rows(day)].data)
            content.update(self.targets[:, self.rows(day)].tobytes())
            content.update(self.market[day].data)
            return content.digest()

        return thread_map(digest, range(len(self.market)))

    def digest(self, days: np.ndarray) -> str:
        """Identifies everything that a model can learn from these days."""
        return hashlib.sha256(b"".join(self._digests[day] for day in days)).hexdigest()


def build_dataset(bars: Bars, universes: Mapping[int, np.ndarray], spec: InputSpec, target: Target) -> Dataset:
    """`universes` has the eligible stocks of each day that is wanted."""
    starts = np.cumsum([0, *(len(universes.get(day, ())) for day in range(len(bars.dates)))])
    rows, width = starts[-1], len(spec.stock_columns)
    refuse_past_memory(
        f"The job has its prices and {rows:,} rows of inputs",
        rows * (4 * width + _BYTES_BESIDE_INPUTS) + bars.mark.size * BYTES_PER_CELL,
        "Lower --max-names or --train-years, or shorten the period.",
    )
    data = Dataset(
        starts=starts,
        stocks=np.empty(rows, np.int32),
        stock=np.empty((rows, width), np.float32),
        market=np.full((len(bars.dates), len(spec.market_columns)), np.nan, np.float32),
        targets=np.empty((1, rows), np.float32),
        market_features=len(spec.market_features),
    )

    def fill(day: int) -> None:
        inputs, own = day_inputs(bars.through(day), universes[day], spec), data.rows(day)
        data.stocks[own], data.stock[own], data.market[day] = inputs.stocks, inputs.stock, inputs.market
        data.targets[0, own] = labels(bars, day, inputs.stocks, target)

    thread_map(fill, universes)
    return data
