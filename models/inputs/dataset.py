"""Inputs and labels for a span of days, one row per stock in each day's universe."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from switchnet.feeds.bars import Bars
from switchnet.feeds.filters import Universe
from switchnet.feeds.limits import BYTES_PER_CELL, refuse_past_memory
from switchnet.feeds.universe import eligible
from switchnet.models.inputs.features import MARKET_INPUTS, STOCK_INPUTS, Inputs, day_inputs
from switchnet.models.inputs.labels import forward_returns, labels
from switchnet.threads import thread_map

_BYTES_PER_ROW = 180
"""The inputs, the label and the stock, and the daily score that is made from them."""


@dataclass(frozen=True, eq=False)
class Dataset:
    """Days are rows of the market. Day d owns rows starts[d] to starts[d + 1]; days outside the span own none."""

    starts: np.ndarray
    stocks: np.ndarray
    """[row]: the market's column."""
    stock: np.ndarray
    """float32 [row, 33]."""
    market: np.ndarray
    """float32 [day, 41]."""
    target: np.ndarray
    """float32 [row]. Meaningless in the market's last 20 days, which no fold reaches."""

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
            content.update(self.target[self.rows(day)].data)
            content.update(self.market[day].data)
            return content.digest()

        return thread_map(digest, range(len(self.market)))

    def digest(self, days: range) -> str:
        """Identifies everything that a network can learn from these days."""
        return hashlib.sha256(b"".join(self._digests[days.start : days.stop])).hexdigest()


def universes(bars: Bars, universe: Universe, days: range) -> dict[int, np.ndarray]:
    """Each day's eligible stocks."""
    return dict(zip(days, thread_map(lambda day: eligible(bars.through(day), universe), days), strict=True))


def build_dataset(bars: Bars, members: dict[int, np.ndarray], literal: bool) -> Dataset:
    """Rows for the days and stocks of `members`."""
    starts = np.cumsum([0, *(len(members.get(day, ())) for day in range(len(bars.dates)))])
    need = starts[-1] * _BYTES_PER_ROW + bars.mark.size * BYTES_PER_CELL
    what = f"The job has its prices and {starts[-1]:,} rows of inputs"
    refuse_past_memory(what, need, "Lower --max-names or --train-years, or shorten the period.")
    data = Dataset(
        starts,
        np.empty(starts[-1], np.int32),
        np.empty((starts[-1], STOCK_INPUTS), np.float32),
        np.full((len(bars.dates), MARKET_INPUTS), np.nan, np.float32),
        np.empty(starts[-1], np.float32),
    )

    def fill(day: int) -> None:
        inputs, rows = day_inputs(bars.through(day), members[day], literal), data.rows(day)
        data.stocks[rows], data.stock[rows], data.market[day] = inputs.stocks, inputs.stock, inputs.market
        data.target[rows] = labels(forward_returns(bars, day, inputs.stocks))

    thread_map(fill, members)
    return data
