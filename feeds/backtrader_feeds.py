"""Backtrader feeds over a `Market`: one for the whole panel, or one for each stock, and the index and VIX."""

from __future__ import annotations

from array import array
from collections.abc import Mapping

import backtrader as bt
import numpy as np

from switchnet.feeds.bars import Bars, Quotes
from switchnet.feeds.market import Market

EPOCH = 719163
"""Backtrader counts days from the year 1, and numpy from 1970."""
INDEX, VIX = "index", "vix"
FACTS = ("traded", "dollar_volume", "cap", "member")
"""Optional lines of a stock's feed, named as in `Bars`."""


class ArrayFeed(bt.feed.DataBase):
    """Daily bars from arrays, stamped at midnight. Open, high and low repeat the close; other lines may be NaN."""

    def __init__(self, dates: np.ndarray, columns: Mapping[str, np.ndarray], ticker: str) -> None:
        self._name = ticker
        prices = dict.fromkeys(("open", "high", "low"), columns["close"])
        self._columns = {"datetime": dates.astype(np.int64) + EPOCH, **prices, **columns}
        self._all = list(self.lines)
        self._clock_line = self.lines.datetime

    def start(self) -> None:
        super().start()
        self._rows = iter(range(len(self._columns["close"])))

    def _load(self) -> bool:
        row = next(self._rows, None)
        if row is not None:
            for name, column in self._columns.items():
                getattr(self.lines, name)[0] = float(column[row])
        return row is not None

    def preload(self) -> None:
        if self._filters or self.p.fromdate or self.p.todate or self._tzinput:
            return super().preload()
        absent = np.full(len(self._columns["close"]), np.nan)
        for name in self.getlinealiases():
            getattr(self.lines, name).array = array("d", self._columns.get(name, absent).astype(float).tobytes())
        self._rows = iter(())
        return self.home()

    # Cerebro calls these three for every feed on every day. The inherited ones reach the same state through
    # several layers of calls, and also fill intraday ticks, which daily bars do not have.

    def __len__(self) -> int:
        return self._clock_line.lencount

    def advance_peek(self) -> float:
        clock = self._clock_line
        return clock.array[clock.lencount] if clock.lencount < len(clock.array) - clock.extension else float("inf")

    def advance(self, size: int = 1, datamaster: bt.feed.DataBase | None = None, ticks: bool = True) -> None:
        if datamaster is not None:
            return super().advance(size, datamaster, ticks)
        for line in self._all:
            line._idx += size
            line.lencount += size
        return None


class StockFeed(ArrayFeed):
    """One stock. `close` is its total-return price, and `delisting` its delisting return on the day of one."""

    lines = (*FACTS, "delisting")


class PanelFeed(ArrayFeed):
    """Each bar is one day's whole cross-section. Its own prices are a constant 1."""

    def __init__(self, bars: Bars, days: range) -> None:
        super().__init__(bars.dates[days.start : days.stop], {"close": np.ones(len(days))}, "panel")
        self.tickers, self._bars, self._first_row = bars.tickers, bars, days.start

    @property
    def _row(self) -> int:
        """The row of the bars that has been delivered last."""
        return self._first_row + len(self) - 1

    def quotes(self) -> Quotes:
        return self._bars.quotes(self._row)

    def marks(self) -> np.ndarray:
        return self._bars.mark[self._row]

    def history(self) -> Bars:
        """Everything up to the current bar."""
        return self._bars.through(self._row)


def stock_feeds(market: Market, days: range | None = None) -> list[StockFeed]:
    """A feed for each stock that can be traded in those rows, named by its ticker.

    It starts on the first day that the stock can be: an earlier bar may be a halt or a bad tick, which only the rows
    before `days` would show.
    """
    days = days or range(len(market.dates))
    span, feeds = slice(days.start, days.stop), []
    delisting = np.full((len(days), len(market.tickers)), np.nan)
    for (day, stock), last_return in market.delistings.items():
        if day in days:
            delisting[day - days.start, stock] = last_return
    facts = {name: getattr(market, name)[span] for name in FACTS if getattr(market, name) is not None}
    panels = {"close": market.adjusted[span], "delisting": delisting, **facts}
    started = np.logical_or.accumulate(market.bars.live[span])
    present = started & (np.isfinite(panels["close"]) | np.isfinite(delisting))
    for stock, ticker in enumerate(market.tickers):
        rows = np.flatnonzero(present[:, stock])
        if len(rows):
            columns = {name: panel[rows, stock] for name, panel in panels.items()}
            feeds.append(StockFeed(market.bars.dates[span][rows], columns, ticker))
    return feeds


def market_feeds(market: Market, days: range | None = None, prefix: str = "") -> list[ArrayFeed]:
    """The feeds named index and vix, after `prefix`, where the market has them."""
    rows, feeds = np.array(days or range(len(market.dates))), []
    for role, closes in ((INDEX, market.index), (VIX, market.vix)):
        if closes is not None:
            known = rows[np.isfinite(closes[rows])]
            feeds.append(ArrayFeed(market.bars.dates[known], {"close": closes[known]}, prefix + role))
    return feeds
