"""What the feeds have delivered so far, as `Bars`. The strategy reads prices through a tape and nowhere else."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import replace

import backtrader as bt
import numpy as np

from switchnet.errors import DataError
from switchnet.feeds.backtrader_feeds import EPOCH, FACTS, INDEX, VIX, PanelFeed
from switchnet.feeds.bars import HISTORY, Bars, Quotes, Screen
from switchnet.feeds.doubts import MAX_MOVE
from switchnet.feeds.market import NO_SECTOR

WINDOW = HISTORY + 1
"""The days that a tape keeps: today, and the history that the inputs need."""
MAX_STALE = 5
"""Trading days for which a close of the index or VIX stands in for missing ones."""
_LINES = ("close", "volume", "delisting", *FACTS)


def _day(feed: bt.feed.DataBase, ago: int = 0) -> int:
    """The bar's date in the feed's own time zone, whatever its time of day."""
    return int(feed.lines.datetime[ago]) if feed._tz is None else feed.datetime.date(ago).toordinal()


class _Series:
    """The index or VIX, with one close for each of the stocks' trading days: the newest, or NaN if that is stale."""

    def __init__(self, feed: bt.feed.DataBase) -> None:
        self.feed = feed
        self.closes: deque[float] = deque(maxlen=WINDOW)
        self._bars_read = 0
        self._newest = np.nan
        self._days_old = 0

    def note_day(self) -> None:
        self._days_old += 1
        delivered = len(self.feed)
        if delivered > self._bars_read and self.feed.lines.close[0] > 0:
            self._newest, self._days_old, self._bars_read = self.feed.lines.close[0], 0, delivered
        self.closes.append(self._newest if self._days_old <= MAX_STALE else np.nan)


class Tape(ABC):
    tickers: np.ndarray
    quotes: Quotes
    """Today's, once `advance` has returned True."""

    def __init__(self, series: Mapping[str, bt.feed.DataBase]) -> None:
        self._series = {role: _Series(feed) for role, feed in series.items()}

    @abstractmethod
    def advance(self) -> bool:
        """Read what Cerebro has just delivered. True if that completes a trading day."""

    @abstractmethod
    def _stock_bars(self) -> Bars: ...

    def history(self) -> Bars:
        closes = {role: np.array(series.closes) for role, series in self._series.items()}
        return replace(self._stock_bars(), index=closes.get(INDEX), vix=closes.get(VIX))

    def _complete_day(self, quotes: Quotes) -> None:
        self.quotes = quotes
        for series in self._series.values():
            series.note_day()

    def close(self) -> None:  # noqa: B027
        """The run is over."""


class PanelTape(Tape):
    def __init__(self, feed: PanelFeed, series: Mapping[str, bt.feed.DataBase]) -> None:
        super().__init__(series)
        self._feed, self.tickers = feed, feed.tickers
        self._bars_read = 0

    def advance(self) -> bool:
        if len(self._feed) == self._bars_read:
            return False
        self._bars_read += 1
        self._complete_day(self._feed.quotes())
        return True

    def _stock_bars(self) -> Bars:
        return self._feed.history()


class _StockLines:
    """The lines of one feed per stock, read and written a cross-section at a time.

    The stock broker values and fills at a feed's current close. Where that is not the stock's mark, `show` puts the
    mark there, and `restore` puts the originals back.
    """

    def __init__(self, feeds: Sequence[bt.feed.DataBase]) -> None:
        self._clocks = [feed.lines.datetime for feed in feeds]
        self._closes = [feed.lines.close for feed in feeds]
        self._lines = {
            name: [getattr(feed.lines, name, None) for feed in feeds]
            for name in _LINES
            if any(name in feed.getlinealiases() for feed in feeds)
        }
        self._positions = np.full(len(feeds), -1)  # of each feed's current bar in its lines
        self._originals: dict[tuple[int, int], float] = {}  # (stock, position) -> close
        self.shown = np.zeros(len(feeds))
        """The closes that the broker sees."""

    def moved(self) -> np.ndarray:
        """The stocks whose feeds have delivered a bar since the last call."""
        before, self._positions = self._positions, np.array([clock._idx for clock in self._clocks])
        return np.flatnonzero(self._positions != before)

    def read(self, stocks: np.ndarray, into: Mapping[str, np.ndarray]) -> None:
        """Copy those stocks' current bars into cross-sections named for the lines."""
        places = list(zip(stocks.tolist(), self._positions[stocks].tolist(), strict=True))
        for name, lines in self._lines.items():
            into[name][stocks] = [np.nan if lines[stock] is None else lines[stock].array[at] for stock, at in places]
        self.shown[stocks] = into["close"][stocks]

    def show(self, closes: np.ndarray) -> None:
        for stock in np.flatnonzero((self.shown != closes) & (self._positions >= 0)).tolist():
            line, at = self._closes[stock], int(self._positions[stock])
            self._originals.setdefault((stock, at), line.array[at])
            line.array[at] = self.shown[stock] = closes[stock]

    def restore(self) -> None:
        for (stock, at), original in self._originals.items():
            self._closes[stock].array[at] = original


class _Window:
    """The last days' quotes and facts. A fact that no feed has given yet is left out of the bars."""

    def __init__(self, tickers: np.ndarray, sectors: Mapping[str, str] | None) -> None:
        self._tickers = tickers
        self._sectors = None if sectors is None else np.array([sectors.get(name, NO_SECTOR) for name in tickers])
        self._quotes: deque[Quotes] = deque(maxlen=WINDOW)
        self._facts: dict[str, deque[np.ndarray]] = {name: deque(maxlen=WINDOW) for name in FACTS}
        self._given = {"traded"}

    def add(self, quotes: Quotes, facts: Mapping[str, np.ndarray]) -> None:
        self._quotes.append(quotes)
        for name, values in facts.items():
            if name == "member":
                given, row = values >= 0, values > 0
            else:
                given, row = values > 0, values.astype(np.float32)
            self._facts[name].append(row)
            if given.any():
                self._given.add(name)

    def bars(self) -> Bars:
        return Bars(
            dates=np.array([day.date for day in self._quotes]),
            tickers=self._tickers,
            mark=np.array([day.mark for day in self._quotes]),
            age=np.array([day.age for day in self._quotes]),
            live=np.array([day.live for day in self._quotes]),
            doubts=np.fromiter((day.doubts for day in self._quotes), object),
            sectors=self._sectors,
            **{name: np.array(self._facts[name]) for name in self._given},
        )


class FeedsTape(Tape):
    """Gathers one ordinary feed per stock into cross-sections, and screens them as a `Market` is screened."""

    def __init__(
        self,
        feeds: Sequence[bt.feed.DataBase],
        series: Mapping[str, bt.feed.DataBase],
        sectors: Mapping[str, str] | None,
    ) -> None:
        super().__init__(series)
        self._feeds, self.tickers = feeds, np.array([feed._name for feed in feeds], dtype=object)
        self._lines = _StockLines(feeds)
        self._screen = Screen(len(feeds))
        self._window = _Window(self.tickers, sectors)
        self._today = 0  # as Backtrader counts days
        self._open_day()

    def _open_day(self) -> None:
        self._bar = {name: np.full(len(self._feeds), np.nan) for name in _LINES}
        self._arrived = np.zeros(len(self._feeds), bool)

    def advance(self) -> bool:
        moved = self._lines.moved()
        if len(moved):
            self._read(moved)
        if not self._arrived.any():
            return False
        if self._more_today():  # the broker values the book now too, and must not meet a NaN or a bad tick
            shown, mark = self._lines.shown, self._screen.mark
            plausible = (shown <= mark * MAX_MOVE) & (shown * MAX_MOVE >= mark)
            self._lines.show(np.where(plausible, shown, mark))
            return False
        self._close_day()
        self._open_day()
        return True

    def _read(self, moved: np.ndarray) -> None:
        day, twice = _day(self._feeds[moved[0]]), self._arrived[moved]
        already_closed = day == self._today and not self._arrived.any()
        if day < self._today or already_closed or twice.any():
            feed = self._feeds[moved[twice.argmax()]]
            raise DataError(
                f"{feed._name} repeats or goes back to {feed.datetime.date(0)}. Feed one bar a day, in order."
            )
        self._today = day
        self._arrived[moved] = True
        self._lines.read(moved, self._bar)

    def _more_today(self) -> bool:
        """Whether a feed with a later time of day has yet to deliver today's bar. Only its date is looked at."""
        waiting = [self._feeds[stock] for stock in np.flatnonzero(~self._arrived).tolist()]
        waiting += [series.feed for series in self._series.values()]
        horizon = self._today + 2  # stamps are in UTC, where the feed's today may be tomorrow
        return any(feed.advance_peek() < horizon and _day(feed, 1) == self._today for feed in waiting)

    def _close_day(self) -> None:
        bar, date = self._bar, np.datetime64(self._today - EPOCH, "D")
        facts = {name: bar[name] for name in FACTS}
        for name, stand_in in (("traded", bar["close"]), ("dollar_volume", bar["close"] * bar["volume"])):
            facts[name] = np.where(np.isnan(facts[name]), stand_in, facts[name])
        delisted = np.flatnonzero(np.isfinite(bar["delisting"])).tolist()
        delistings = {stock: bar["delisting"][stock] for stock in delisted}
        quotes = self._screen.step(date, bar["close"], facts["dollar_volume"], delistings)
        self._lines.show(quotes.mark)
        self._window.add(quotes, facts)
        self._complete_day(quotes)

    def close(self) -> None:
        self._lines.restore()

    def _stock_bars(self) -> Bars:
        return self._window.bars()
