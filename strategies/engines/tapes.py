"""What the feeds have delivered so far, as `Bars`. The strategy reads prices through a tape and nowhere else."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import backtrader as bt
import numpy as np

from switchnet.errors import DataError
from switchnet.feeds.backtrader_feeds import EPOCH, FACTS, INDEX, VIX, PanelFeed
from switchnet.feeds.bars import HISTORY, MAX_MISSING, Bars, Screen
from switchnet.feeds.market import NO_SECTOR

WINDOW = HISTORY + 1


def _day(feed: bt.feed.DataBase, ago: int = 0) -> int:
    """The bar's date in the feed's own time zone, whatever its time of day."""
    return int(feed.lines.datetime[ago]) if feed._tz is None else feed.datetime.date(ago).toordinal()


class Tape(ABC):
    """After `advance` returns True: today's `date`, and each stock's `mark` and `age`."""

    tickers: np.ndarray
    date: np.datetime64
    mark: np.ndarray
    age: np.ndarray

    def __init__(self, series: Mapping[str, bt.feed.DataBase]) -> None:
        self._series = series
        self._closes: dict[str, list[float]] = {name: [] for name in series}
        self._newest = dict.fromkeys(series, (-1, np.nan))  # the row on which the last good close arrived, and it
        self._lengths = dict.fromkeys(series, 0)

    @abstractmethod
    def advance(self) -> bool:
        """Read what Cerebro has just delivered. True if that completes a trading day."""

    @abstractmethod
    def _stock_bars(self) -> Bars: ...

    def history(self) -> Bars:
        closes = {
            name: np.array(self._closes[name][-WINDOW:]) if name in self._series else None for name in (INDEX, VIX)
        }
        return replace(self._stock_bars(), index=closes[INDEX], vix=closes[VIX])

    def _note_series(self) -> None:
        """The newest index and VIX close for today, or NaN if it is stale."""
        for name, feed in self._series.items():
            closes = self._closes[name]
            if (length := len(feed)) > self._lengths[name] and (close := feed.lines.close[0]) > 0:
                self._newest[name], self._lengths[name] = (len(closes), close), length
            row, close = self._newest[name]
            closes.append(close if len(closes) - row <= MAX_MISSING else np.nan)

    def close(self) -> None:  # noqa: B027
        """The run is over."""


class PanelTape(Tape):
    def __init__(self, feed: PanelFeed, series: Mapping[str, bt.feed.DataBase]) -> None:
        super().__init__(series)
        self._feed, self.tickers, self._length = feed, feed.tickers, 0

    def advance(self) -> bool:
        if len(self._feed) == self._length:
            return False
        self._length += 1
        self.date, self.mark, self.age = self._feed.today()
        self._note_series()
        return True

    def _stock_bars(self) -> Bars:
        return self._feed.history()


class FeedsTape(Tape):
    """Gathers one ordinary feed per stock into cross-sections, and screens them as a `Market` is screened.

    The stock broker values and fills at a feed's current close. Where that close is NaN, a bad tick or the last bar
    before a delisting return, the tape puts the stock's mark there, and restores the original when the run ends.
    """

    def __init__(
        self,
        feeds: Sequence[bt.feed.DataBase],
        series: Mapping[str, bt.feed.DataBase],
        sectors: Mapping[str, str] | None,
    ) -> None:
        super().__init__(series)
        self.feeds, self.tickers = feeds, np.array([feed._name for feed in feeds], dtype=object)
        self._sectors = None if sectors is None else np.array([sectors.get(name, NO_SECTOR) for name in self.tickers])
        self._clocks = [feed.lines.datetime for feed in feeds]
        self._seen = np.full(len(feeds), -1)
        self._lines: dict[str, list[Any]] = {
            name: [getattr(feed.lines, name, None) for feed in feeds]
            for name in ("close", "volume", "delisting", *FACTS)
            if any(name in feed.getlinealiases() for feed in feeds)
        }
        self._screen, self._shown = Screen(len(feeds)), np.zeros(len(feeds))
        self._originals: dict[tuple[int, int], float] = {}
        self._rows: dict[str, list[np.ndarray]] = {name: [] for name in ("dates", "mark", "age", "live", *FACTS)}
        self._known: set[str] = set()
        self._today = 0
        self._open_day()

    def _open_day(self) -> None:
        self._bar = {name: np.full(len(self.feeds), np.nan) for name in self._lines}
        self._arrived = np.zeros(len(self.feeds), bool)

    def advance(self) -> bool:
        positions = np.array([clock._idx for clock in self._clocks])
        moved = np.flatnonzero(positions != self._seen)
        self._seen = positions
        if len(moved):
            self._read(moved)
        if not self._arrived.any():
            return False
        if self._more_today():
            self._show(np.where(self._screen.plausible(self._shown), self._shown, self._screen.mark))
            return False
        self._close_day()
        return True

    def _read(self, moved: np.ndarray) -> None:
        day = _day(self.feeds[moved[0]])
        if day < self._today or self._arrived[moved].any() or (day == self._today and not self._arrived.any()):
            feed = self.feeds[moved[self._arrived[moved].argmax()]]
            raise DataError(
                f"{feed._name} repeats or goes back to {feed.datetime.date(0)}. Feed one bar a day, in order."
            )
        self._today, self._arrived[moved] = day, True
        places = list(zip(moved.tolist(), self._seen[moved].tolist(), strict=True))
        for name, lines in self._lines.items():
            self._bar[name][moved] = [np.nan if lines[k] is None else lines[k].array[at] for k, at in places]
        self._shown[moved] = self._bar["close"][moved]

    def _more_today(self) -> bool:
        """Whether a feed with a later time of day has yet to deliver today's bar. Only its date is looked at."""
        waiting = [*(self.feeds[k] for k in np.flatnonzero(~self._arrived).tolist()), *self._series.values()]
        return any(feed.advance_peek() < self._today + 2 and _day(feed, 1) == self._today for feed in waiting)

    def _close_day(self) -> None:
        bar, close = self._bar, self._bar["close"]
        self._open_day()
        returns = bar.get("delisting", np.empty(0))
        delistings = {int(stock): returns[stock] for stock in np.flatnonzero(np.isfinite(returns))}
        live = self._screen.step(close, delistings)
        self.date = np.datetime64(self._today - EPOCH, "D")
        self.mark, self.age = self._screen.mark.copy(), self._screen.age.copy()
        self._show(self.mark)
        row = {name: bar.get(name, np.full(len(close), np.nan)) for name in FACTS}
        for name, plain in (("traded", close), ("dollar_volume", close * bar["volume"])):
            row[name] = np.where(np.isnan(row[name]), plain, row[name])
        self._known |= {name for name in FACTS if (row[name] >= 0 if name == "member" else row[name] > 0).any()}
        row = {name: value > 0 if name == "member" else value.astype(np.float32) for name, value in row.items()}
        for name, value in {"dates": self.date, "mark": self.mark, "age": self.age, "live": live, **row}.items():
            self._rows[name].append(value)  # type: ignore[arg-type]
            del self._rows[name][:-WINDOW]
        self._note_series()

    def _show(self, closes: np.ndarray) -> None:
        for stock in np.flatnonzero((self._shown != closes) & (self._seen >= 0)).tolist():
            line, at = self._lines["close"][stock], int(self._seen[stock])
            self._originals.setdefault((stock, at), line.array[at])
            line.array[at] = self._shown[stock] = closes[stock]

    def close(self) -> None:
        for (stock, at), original in self._originals.items():
            self._lines["close"][stock].array[at] = original

    def _stock_bars(self) -> Bars:
        unknown = set(FACTS) - self._known - {"traded"}
        panels = {name: np.array(rows) for name, rows in self._rows.items() if name not in unknown}
        return Bars(tickers=self.tickers, sectors=self._sectors, **panels)
