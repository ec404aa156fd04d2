"""Daily bars as they could be trusted at the time. No rule here needs a later price.

1. A stock with no bar is marked at its last price.
2. A move beyond a factor of five counts as no bar. If the next bar confirms it, it is booked then.
3. On its fifth missing bar, or on a delisting return, a stock exits at its last price (times that return).
4. A ticker that comes back after an exit starts a fresh history.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

MAX_MOVE = 5.0
MAX_MISSING = 5
MONTH = 20
"""Trading days in a month of inputs, and in a label."""
HISTORY = 13 * MONTH
"""Daily returns that a stock needs before a model can score it."""

_BY_STOCK = ("tickers", "sectors")


class Quotes(NamedTuple):
    """One day of `Bars`: what it takes to value a book and to trade it."""

    date: np.datetime64
    mark: np.ndarray
    age: np.ndarray
    live: np.ndarray


@dataclass(frozen=True, eq=False, kw_only=True)
class Bars:
    """Screened panels, [date, stock]. Whoever is handed a window of them takes its last row as today."""

    dates: np.ndarray
    """datetime64[D]."""
    tickers: np.ndarray
    mark: np.ndarray
    """The last trusted total-return price: 0 before a listing, the exit price after an exit."""
    age: np.ndarray
    """Trading days since the stock's history began, counting today. 0 from the day of an exit."""
    live: np.ndarray
    """Whether the stock has a trusted bar and can be traded."""
    traded: np.ndarray
    dollar_volume: np.ndarray | None = None
    cap: np.ndarray | None = None
    member: np.ndarray | None = None
    index: np.ndarray | None = None
    vix: np.ndarray | None = None
    sectors: np.ndarray | None = None

    def through(self, day: int) -> Bars:
        """A view of the rows up to and including row `day`."""
        fields = vars(self).copy()
        for name, panel in fields.items():
            if panel is not None and name not in _BY_STOCK:
                fields[name] = panel[: day + 1]
        return Bars(**fields)

    def quotes(self, day: int) -> Quotes:
        return Quotes(self.dates[day], self.mark[day], self.age[day], self.live[day])


class Screen:
    """Applies the module's rules to one cross-section after another."""

    def __init__(self, stocks: int) -> None:
        self.mark = np.zeros(stocks)
        self.age = np.zeros(stocks, np.int32)
        self._missing = np.zeros(stocks, np.int32)
        self._doubted: dict[int, bool] = {}  # stock -> whether the move that awaits confirmation was upward

    def plausible(self, price: np.ndarray) -> np.ndarray:
        """Whether each price is within a factor of five of the stock's mark."""
        return (price <= self.mark * MAX_MOVE) & (price * MAX_MOVE >= self.mark)

    def step(self, price: np.ndarray, delistings: Mapping[int, float]) -> np.ndarray:
        """Take a day's prices (NaN for no bar), update `mark` and `age`, and return which stocks can be traded."""
        live, listed = price > 0, self.age > 0
        jumps = np.flatnonzero(live & listed & ~self.plausible(price))
        earlier, self._doubted = self._doubted, {k: up for k, up in self._doubted.items() if listed[k] and not live[k]}
        for stock in jumps.tolist():
            if earlier.get(stock) != (up := bool(price[stock] > self.mark[stock])):
                self._doubted[stock], live[stock] = up, False
        np.copyto(self.mark, price, where=live)
        self._missing += 1
        self._missing *= ~live
        self.age += listed | live
        self.age *= self._missing < MAX_MISSING
        for stock, last_return in delistings.items():
            if listed[stock] or live[stock]:
                self.mark[stock] *= 1 + last_return
                self.age[stock], live[stock] = 0, False
        return live


def screen(prices: np.ndarray, delistings: Mapping[tuple[int, int], float]) -> tuple[np.ndarray, ...]:
    """Read-only `mark`, `age` and `live` for a whole panel."""
    by_day: dict[int, dict[int, float]] = defaultdict(dict)
    for (day, stock), last_return in delistings.items():
        by_day[day][stock] = last_return
    state = Screen(prices.shape[1])
    mark, age, live = (np.empty(prices.shape, kind) for kind in (np.float64, np.int32, np.bool_))
    for day, row in enumerate(prices):
        live[day] = state.step(row, by_day[day])
        mark[day], age[day] = state.mark, state.age
    for panel in (mark, age, live):
        panel.flags.writeable = False
    return mark, age, live


def screened(prices: np.ndarray, delistings: Mapping[tuple[int, int], float], **facts: Any) -> Bars:
    """`facts` are the fields of `Bars` that the screen does not make."""
    mark, age, live = screen(prices, delistings)
    return Bars(mark=mark, age=age, live=live, **facts)
