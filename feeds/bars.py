"""Daily bars as they could be trusted at the time. No rule here needs a later price.

1. A stock with no bar, or with a repeated close and no volume, is halted: it keeps its mark and cannot be traded.
2. A close far from the last is in doubt, and cannot be traded either. `feeds.doubts` says how it is marked.
3. A stock exits on its delisting return, on the 60th day of a halt, or when its price turns out to be a new share's.
4. A ticker that comes back after an exit starts a fresh history.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from switchnet.feeds.doubts import FAR, Doubt, Verdict, Watch
from switchnet.feeds.features import Features

MAX_HALT = 60
"""Trading days with no bar after which a stock is taken to be gone. Nearly all halts that ever end are shorter."""
MONTH = 20
"""Trading days in a month of inputs, and in a label."""
HISTORY = 13 * MONTH
"""Daily returns that a stock needs before a model can score it."""

_BY_STOCK = ("tickers", "sectors", "no_short")


class Quotes(NamedTuple):
    """One day of `Bars`: what it takes to value a book and to trade it."""

    date: np.datetime64
    mark: np.ndarray
    age: np.ndarray
    live: np.ndarray
    doubts: tuple[Doubt, ...]

    def trusted_marks(self) -> np.ndarray:
        """The marks if every close that is in doubt proves false."""
        marks = self.mark.copy()
        for doubt in self.doubts:
            marks[doubt.stock] = doubt.if_false
        return marks

    def final_marks(self) -> np.ndarray:
        """The marks if no later bar comes. Nothing can then contradict a close that is in doubt, so it is real."""
        marks = self.mark.copy()
        for doubt in self.doubts:
            marks[doubt.stock] = doubt.if_real
        return marks


@dataclass(frozen=True, eq=False, kw_only=True)
class Bars:
    """Screened panels, [date, stock]. Whoever is handed a window of them takes its last row as today."""

    dates: np.ndarray
    """datetime64[D]."""
    tickers: np.ndarray
    mark: np.ndarray
    """The total-return price at which a position is valued: 0 before a listing, the exit price after an exit."""
    age: np.ndarray
    """Trading days since the stock's history began, counting today. 0 from the day of an exit."""
    live: np.ndarray
    """Whether the stock has a trusted bar and can be traded."""
    doubts: np.ndarray
    """[date]: a tuple of that day's `Doubt`s."""
    traded: np.ndarray
    dollar_volume: np.ndarray | None = None
    cap: np.ndarray | None = None
    member: np.ndarray | None = None
    index: np.ndarray | None = None
    vix: np.ndarray | None = None
    sectors: np.ndarray | None = None
    no_short: np.ndarray | None = None
    """[stock]: whether it must not be sold short."""
    features: Features | None = None
    market_features: Features | None = None

    def through(self, day: int) -> Bars:
        """A view of the rows up to and including row `day`."""
        fields = vars(self).copy()
        for name, panel in fields.items():
            if panel is not None and name not in _BY_STOCK:
                fields[name] = panel[: day + 1]
        return Bars(**fields)

    def quotes(self, day: int) -> Quotes:
        return Quotes(self.dates[day], self.mark[day], self.age[day], self.live[day], self.doubts[day])


class Screen:
    """Applies the module's rules to one cross-section after another."""

    def __init__(self, stocks: int) -> None:
        self.mark = np.zeros(stocks)
        self.age = np.zeros(stocks, np.int32)
        self._close = np.full(stocks, np.nan)  # the last one, trusted or not
        self._had_volume = np.zeros(stocks, bool)  # whether a volume was given with it, or since
        self._days_halted = np.zeros(stocks, np.uint8)  # wraps round, but only long after the exit
        self._watches: dict[int, Watch] = {}

    def step(
        self, date: np.datetime64, close: np.ndarray, volume: np.ndarray | None, delistings: Mapping[int, float]
    ) -> Quotes:
        """Take a day's closes (NaN for no bar), volumes and delisting returns."""
        move, listed = close / self._close, self.age > 0
        has_bar = close > 0
        if volume is not None:
            self._remove_halts(has_bar, move == 1, volume)
        for stock in ((move > FAR) | (move < 1 / FAR)).nonzero()[0].tolist():
            if listed[stock] and has_bar[stock] and stock not in self._watches:
                self._watches[stock] = Watch(self.mark.item(stock))
        self._days_halted += 1
        self._days_halted *= ~has_bar
        self.age = self.age + (listed | has_bar)
        self.age[self._days_halted == MAX_HALT] = 0
        self.mark = self.mark.copy()  # yesterday's quotes keep theirs
        np.putmask(self.mark, has_bar, close)
        np.putmask(self._close, has_bar, close)
        live = self._tradable(close, has_bar)
        for stock, last_return in delistings.items():
            if listed[stock] or live[stock]:
                self._delist(stock, last_return)
                live[stock] = False
        doubts = tuple(watch.doubt(stock) for stock, watch in self._watches.items() if watch.undecided)
        return Quotes(date, self.mark, self.age, live, doubts)

    def _remove_halts(self, has_bar: np.ndarray, repeated: np.ndarray, volume: np.ndarray) -> None:
        """A blank volume counts as none only where the stock's last bar had one: some stocks never do."""
        self._had_volume |= volume >= 0
        has_bar &= (volume > 0) | ~(repeated & self._had_volume)
        self._had_volume &= ~(has_bar & np.isnan(volume))

    def _tradable(self, close: np.ndarray, has_bar: np.ndarray) -> np.ndarray:
        """The stocks with a bar that is not in doubt. Those under watch get their marks here."""
        live = has_bar.copy()
        for stock, watch in list(self._watches.items()):
            verdict = watch.review(close.item(stock) if has_bar[stock] else None)
            self.mark[stock], live[stock] = watch.mark, verdict is Verdict.TRADABLE
            if verdict is Verdict.NEW_SHARE:
                self.age[stock] = 0
            if verdict is Verdict.TRADABLE or not self.age[stock]:
                del self._watches[stock]
        return live

    def _delist(self, stock: int, last_return: float) -> None:
        watch = self._watches.pop(stock, None)
        if watch is not None:
            self.mark[stock] = watch.doubt(stock).if_real
        self.mark[stock] *= 1 + last_return
        self.age[stock] = 0


def screened(prices: np.ndarray, delistings: Mapping[tuple[int, int], float], **facts: Any) -> Bars:
    """The bars of a whole panel, read-only. `facts` are the fields of `Bars` that the screen does not make."""
    by_day: dict[int, dict[int, float]] = defaultdict(dict)
    for (day, stock), last_return in delistings.items():
        by_day[day][stock] = last_return
    screen, volume = Screen(prices.shape[1]), facts.get("dollar_volume")
    age_type = np.int16 if len(prices) <= np.iinfo(np.int16).max else np.int32  # memory is most of the cost
    mark, age, live = (np.empty(prices.shape, kind) for kind in (np.float64, age_type, np.bool_))
    doubts = np.empty(len(prices), object)
    for day, date in enumerate(facts["dates"]):
        quotes = screen.step(date, prices[day], None if volume is None else volume[day], by_day[day])
        mark[day], age[day], live[day], doubts[day] = quotes.mark, quotes.age, quotes.live, quotes.doubts
    for panel in (mark, age, live, doubts):
        panel.flags.writeable = False
    return Bars(mark=mark, age=age, live=live, doubts=doubts, **facts)
