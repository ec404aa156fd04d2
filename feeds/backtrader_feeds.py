"""Backtrader feeds over a `Market`: one for the whole panel, or one for each stock, and the index and VIX."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from switchnet.backtrader_internals import ArrayFeed
from switchnet.feeds.bars import Bars, Quotes
from switchnet.feeds.features import Features
from switchnet.feeds.market import Market

INDEX, VIX = "index", "vix"
FACTS = ("traded", "dollar_volume", "cap", "member")
"""Optional lines of a stock's feed, named as in `Bars`."""


class StockFeed(ArrayFeed):
    """One stock. `close` is its total-return price, and `delisting` its delisting return on the day of one."""

    lines = (*FACTS, "delisting")
    origin: object = None
    """What it was made from, for whoever added it."""


class PanelFeed(ArrayFeed):
    """Each bar is one day's whole cross-section, so it is its own tape. Its prices are a constant 1."""

    def __init__(self, bars: Bars, days: range) -> None:
        super().__init__(bars.dates[days.start : days.stop], {"close": np.ones(len(days))}, "panel")
        self._bars, self._days = bars, days

    def new_days(self) -> Iterator[Quotes]:
        yield self._bars.quotes(self._days[len(self) - 1])

    def history(self) -> Bars:
        """Everything up to the current bar."""
        return self._bars.through(self._days[len(self) - 1])

    def has_ended(self) -> bool:
        return len(self) == len(self._days)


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
    if market.dollar_volume is not None:  # in the units of `close`, for a broker's volume filler
        panels["volume"] = panels["dollar_volume"] / panels["close"]
    started = np.logical_or.accumulate(market.bars.live[span])
    present = started & (np.isfinite(panels["close"]) | np.isfinite(delisting))
    for stock, ticker in enumerate(market.tickers):
        rows = np.flatnonzero(present[:, stock])
        if len(rows):
            columns = {name: panel[rows, stock] for name, panel in panels.items()}
            feeds.append(StockFeed(market.bars.dates[span][rows], columns, ticker))
    return feeds


def market_feeds(market: Market, days: range | None = None) -> dict[str, ArrayFeed]:
    """The index and VIX, where the market has them. Each is named for its role, after a space if a stock is too."""
    rows, feeds = np.array(days or range(len(market.dates))), {}
    for role, closes in ((INDEX, market.index), (VIX, market.vix)):
        if closes is not None:
            known, name = rows[np.isfinite(closes[rows])], f" {role}" if role in market.tickers else role
            columns = {"close": closes[known], "volume": np.zeros(len(known))}  # a plot cannot scale a NaN volume
            feeds[role] = ArrayFeed(market.bars.dates[known], columns, name)
    return feeds


def with_facts_of(market: Market, bars: Bars) -> Bars:
    """Bars that feeds have delivered, with what no line holds: sectors, the no-short list and today's features."""
    known, stocks = market.bars, np.array([market.directory.column[ticker] for ticker in bars.tickers])
    day = int(known.dates.searchsorted(bars.dates[-1], side="right")) - 1

    def today(features: Features | None, columns: np.ndarray | slice) -> Features | None:
        if features is None:
            return None
        return Features(tuple(replace(table, rows=table.rows[day : day + 1, columns]) for table in features.tables))

    return replace(
        bars,
        sectors=None if known.sectors is None else known.sectors[stocks],
        no_short=None if known.no_short is None else known.no_short[stocks],
        features=today(known.features, stocks),
        market_features=today(known.market_features, slice(None)),
    )
