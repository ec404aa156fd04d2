"""What the feeds have delivered so far, as `Bars`. The strategy reads prices through a tape and nowhere else."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol

import backtrader as bt
import numpy as np
import pandas as pd

from switchnet.backtrader_internals import EPOCH, Feed, day_of, is_preloaded, name_of
from switchnet.errors import DataError
from switchnet.feeds.backtrader_feeds import FACTS
from switchnet.feeds.bars import Bars, Quotes, Screen
from switchnet.feeds.doubts import MAX_MOVE
from switchnet.feeds.market import Market
from switchnet.strategies.engines.lines import Panels, StockLines

MAX_STALE = 5
"""Trading days for which a close of the index or VIX stands in for missing ones."""
_USUAL_LINES = (*bt.feed.DataBase.lines.getlinealiases(), "adjclose", "delisting", *FACTS)
"""Any other line is a feature of the user's own. Backtrader's Yahoo feeds have `adjclose`."""


class Tape(Protocol):
    def new_days(self) -> Iterator[Quotes]:
        """The trading days that have been completed since the last call."""

    def history(self) -> Bars:
        """Up to the day that `new_days` gave last."""

    def has_ended(self) -> bool:
        """Whether it is known that no day follows that one."""


def _carried(closes: np.ndarray) -> np.ndarray:
    """The newest close on each day, or NaN if that is stale."""
    days = np.arange(len(closes))
    newest = np.maximum.accumulate(np.where(closes > 0, days, -MAX_STALE - 1))
    return np.where(days - newest <= MAX_STALE, closes[newest.clip(min=0)], np.nan)


def _own_lines(feed: Feed) -> list[str]:
    return [line for line in feed.getlinealiases() if line not in _USUAL_LINES]


class _Series:
    """The feed of the index or VIX, read on the stocks' trading days."""

    def __init__(self, feed: Feed) -> None:
        self.feed, self._lines, self._bars_read = feed, ("close", *_own_lines(feed)), 0

    def read(self, day: int) -> list[tuple[str, np.float64]]:
        """Its newest bar up to that day, or NaN if that has been read before."""
        ago = -1 if len(self.feed) and day_of(self.feed) > day else 0
        is_new, self._bars_read = len(self.feed) + ago > self._bars_read, len(self.feed) + ago
        return [(line, np.float64(getattr(self.feed.lines, line)[ago] if is_new else np.nan)) for line in self._lines]


class FeedsTape:
    """Gathers one ordinary feed per stock into cross-sections, and screens them as a `Market` is screened."""

    def __init__(
        self, cerebro: bt.Cerebro, stocks: Sequence[Feed], others: Sequence[Feed], series: Mapping[str, Feed]
    ) -> None:
        """`series` has those of the `others` that are the index and VIX, by role."""
        self.stocks, self.others = stocks, others
        self.tickers = np.array([name_of(feed) for feed in stocks], dtype=object)
        self._own_lines = sorted({line for feed in stocks for line in _own_lines(feed)})
        self.lines = StockLines(stocks, ("close", "volume", "delisting", *FACTS, *self._own_lines))
        self._series = {role: _Series(feed) for role, feed in series.items()}
        self.preloaded = is_preloaded(cerebro)
        self._streams = [feed for feed in (*stocks, *others) if feed.islive()]
        self._screen, self._panels = Screen(len(stocks)), Panels()
        self._delistings: dict[tuple[int, int], float] = {}
        self._facts_given = {"traded"}
        self._completed: list[Quotes] = []
        self._days_told = 0
        self._today = self._yesterday = 0  # as Backtrader counts days
        self._open_day()

    @property
    def date(self) -> np.datetime64:
        return np.datetime64(self._today - EPOCH, "D")

    def _open_day(self) -> None:
        self._bar = self.lines.blank()
        self._arrived = np.zeros(len(self.stocks), bool)

    def advance(self) -> None:
        """Read what Cerebro has just delivered, before the broker sees it."""
        moved = self.lines.moved()
        if len(moved):
            self._read(moved)
        if not self._arrived.any():
            return
        if self._more_today():  # the broker values the book now too, and must not meet a NaN or a bad tick
            shown, mark = self.lines.shown, self._screen.mark
            plausible = (shown <= mark * MAX_MOVE) & (shown * MAX_MOVE >= mark)
            self.lines.show(np.where(plausible, shown, mark))
        else:
            self._completed.append(self._close_day())
            self.lines.show(self._screen.mark)

    def _read(self, moved: np.ndarray) -> None:
        day = day_of(self.stocks[moved[0]])
        if day > self._today and self._arrived.any():  # a live feed has skipped a day, whose closes are now past
            self._completed.append(self._close_day()._replace(live=np.zeros(len(self.stocks), bool)))
        twice, already_closed = self._arrived[moved], day == self._today and not self._arrived.any()
        if day < self._today or already_closed or twice.any():
            feed = self.stocks[moved[twice.argmax()]]
            raise DataError(
                f"{name_of(feed)} repeats or goes back to {feed.datetime.date(0)}. Feed one bar a day, in order."
            )
        self._today = day
        self._arrived[moved] = True
        self.lines.read(moved, self._bar)

    def _more_today(self) -> bool:
        """Whether a feed has yet to deliver today's bar. Only dates are looked at."""
        if any(len(feed) and day_of(feed) == self._yesterday for feed in self._streams):
            return True
        waiting = [*(self.stocks[stock] for stock in np.flatnonzero(~self._arrived).tolist()), *self.others]
        horizon = self._today + 2  # stamps are in UTC, where the feed's today may be tomorrow
        return any(feed.advance_peek() < horizon and day_of(feed, 1) == self._today for feed in waiting)

    def _close_day(self) -> Quotes:
        bar, close = self._bar, self._bar["close"]
        for name, stand_in in (("traded", close), ("dollar_volume", close * bar["volume"])):
            bar[name] = np.where(np.isnan(bar[name]), stand_in, bar[name])
        exits = {stock: bar["delisting"][stock] for stock in np.flatnonzero(np.isfinite(bar["delisting"])).tolist()}
        self._delistings |= {(len(self._panels), stock): last_return for stock, last_return in exits.items()}
        quotes = self._screen.step(self.date, close, bar["dollar_volume"], exits)
        for name in set(FACTS) - self._facts_given:
            if (bar[name] >= 0 if name == "member" else bar[name] > 0).any():
                self._facts_given.add(name)
        doubts = np.empty((), object)
        doubts[()] = quotes.doubts
        self._panels.add(
            quotes._asdict()
            | {name: bar[name].astype(np.float32) for name in FACTS}
            | {"doubts": doubts, "close": close, "member": bar["member"] > 0}
            | {("stocks", line): bar[line].astype(np.float32) for line in self._own_lines}
            | {(role, line): value for role, feed in self._series.items() for line, value in feed.read(self._today)}
        )
        self._yesterday = self._today
        self._open_day()
        return quotes

    def new_days(self) -> Iterator[Quotes]:
        while self._completed:
            self._days_told += 1
            yield self._completed.pop(0)

    def has_ended(self) -> bool:
        return self.preloaded and all(len(feed) == feed.buflen() for feed in self.stocks)

    def value_at(self, prices: np.ndarray) -> bool:
        """Have the broker value today's book at these prices. True if that is a change."""
        is_current = not self._completed and not self._arrived.any()
        return is_current and prices is not self._screen.mark and self.lines.show(prices)

    def _kept(self, name: object) -> np.ndarray:
        return self._panels[name][: self._days_told]

    def stock_features(self) -> dict[str, np.ndarray]:
        """The stocks' own lines, [date, stock]. NaN on a day with no bar."""
        return {line: self._kept(("stocks", line)) for line in self._own_lines}

    def market_features(self) -> dict[str, np.ndarray]:
        """Those of the index and VIX, [date, 1]."""
        lines = [(role, line) for role, series in self._series.items() for line in _own_lines(series.feed)]
        return {line: self._kept((role, line))[:, None] for role, line in lines}

    def _facts(self) -> dict[str, Any]:
        """One that no feed has given yet is left out."""
        series = {role: _carried(self._kept((role, "close"))) for role in self._series}
        return series | {name: self._kept(name) for name in self._facts_given}

    def history(self) -> Bars:
        screened: dict[str, Any] = {name: self._kept(name) for name in ("mark", "age", "live", "doubts")}
        return Bars(dates=self._kept("date"), tickers=self.tickers, **screened, **self._facts())

    def market(self) -> Market:
        """All that was delivered, as if it had been read from files."""
        dates = pd.DatetimeIndex(self._kept("date").astype("datetime64[ns]"))
        closes = np.where(self._kept("close") > 0, self._kept("close"), np.nan)
        tickers = tuple(self.tickers)
        return Market(dates=dates, tickers=tickers, adjusted=closes, delistings=self._delistings, **self._facts())
