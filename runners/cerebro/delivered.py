"""The market as a user's feeds have delivered it, with what is known beside them, such as sectors and features."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from switchnet.backtrader_internals import name_of, preloaded_dates
from switchnet.errors import DataError, SettingsError
from switchnet.feeds.backtrader_feeds import INDEX, VIX, with_facts_of
from switchnet.feeds.bars import Bars
from switchnet.feeds.beside.adding import with_beside
from switchnet.feeds.beside.stand_ins import equal_index, realized_vix
from switchnet.feeds.calendar import DAY, NEW_YORK, trading_days
from switchnet.feeds.market import NO_SECTOR, Market
from switchnet.feeds.names.directory import Directory
from switchnet.feeds.readers.lists import read_sectors
from switchnet.feeds.readers.quality import not_daily
from switchnet.feeds.readers.vendors import declared_columns
from switchnet.feeds.sources import EQUAL, REALIZED, Sources
from switchnet.reports.words import counted
from switchnet.runners.cerebro.adding import Loaded, loaded_with
from switchnet.runners.cerebro.line_features import LineFeatures
from switchnet.runners.cerebro.parameters import Choices
from switchnet.strategies.engines.tapes import FeedsTape

_IN_THE_FEEDS = (INDEX, VIX, "market_lag", "members")
"""The data options that decide what `add_feeds` puts in its lines."""


def _sectors(choices: Choices, directory: Directory) -> tuple[str, ...] | None:
    settings = choices.settings
    if choices.sectors is not None:
        if not choices.sectors.keys() & set(directory.tickers):
            raise DataError("sectors= names none of the feeds. Key it by their names.")
        found = [choices.sectors.get(ticker) for ticker in directory.tickers]
    elif settings.sectors is not None:
        declared = declared_columns(settings.columns, "sectors")
        found = list(read_sectors(settings.sectors, directory, declared, settings.date_format))
    else:
        return None
    return tuple(NO_SECTOR if pd.isna(sector) or sector == "" else str(sector) for sector in found)


def _differs(one: Any, other: Any) -> bool:
    """Tables from Python are the same only if they are one object."""
    if isinstance(one, tuple) and isinstance(other, tuple):
        return len(one) != len(other) or any(map(_differs, one, other))
    tables = isinstance(one, pd.DataFrame | pd.Series) or isinstance(other, pd.DataFrame | pd.Series)
    return one is not other if tables else one != other


class FromFiles:
    """The feeds are those of `add_feeds`, so all else about them has been read too."""

    def __init__(self, tape: FeedsTape, choices: Choices, loaded: Loaded) -> None:
        asked = {key: vars(choices.settings)[key] for key in choices.settings.only(Sources).given}
        changes = {key: value for key, value in asked.items() if _differs(value, vars(loaded.sources)[key])}
        if fixed := [key for key in _IN_THE_FEEDS if key in changes or key in choices.series]:
            value = {**changes, **choices.series}[fixed[0]]
            raise SettingsError(f"The feeds were made without {fixed[0]}={value!r}. Give that to add_feeds.")
        self._tape, self.sources, self.known = tape, replace(loaded.sources, **changes), loaded.market
        if changes or choices.sectors:
            sectors = _sectors(choices, self.known.directory) or self.known.sectors
            self.known = with_beside(
                replace(self.known, sectors=sectors, features=(), market_features=()), self.sources
            )

    def history(self) -> Bars:
        return with_facts_of(self.known, self._tape.history())

    def market(self) -> Market:
        return self.known.until(pd.Timestamp(self._tape.history().dates[-1]))


def _delayed(closes: np.ndarray | None, days: int) -> np.ndarray | None:
    return closes if closes is None or not days else np.r_[np.full(days, np.nan), closes][: len(closes)]


class FromFeeds:
    """The feeds are the user's own. `known` is on all the trading days, but its prices are a constant 1."""

    def __init__(self, tape: FeedsTape, choices: Choices) -> None:
        self._tape, self.sources = tape, choices.settings.only(Sources)
        self._lines = LineFeatures(tape, self.sources)
        self._assumes_new_york = not tape.preloaded and choices.trading_days is None and self.sources.calendar is None
        dates, tickers = self._trading_days(choices), tuple(tape.tickers)
        ones = np.broadcast_to(np.float32(1), (len(dates), len(tickers)))
        self._fixed: Mapping[str, Any] = {
            "sectors": _sectors(choices, Directory(tickers)),
            "traded_known": all("traded" in feed.getlinealiases() for feed in tape.stocks),
        }
        blank = Market(dates=dates, tickers=tickers, adjusted=ones, traded=ones, dollar_volume=ones, **self._fixed)
        self.known = with_beside(blank, replace(self.sources, index=None, vix=None, benchmark=None))

    def _trading_days(self, choices: Choices) -> pd.DatetimeIndex:
        """Of preloaded feeds, the dates alone are read in advance, as a run reads its data's."""
        first = self._tape.history().dates[0]
        if choices.trading_days is not None:
            days = np.union1d(choices.trading_days[choices.trading_days > first], [first])
        elif self._tape.preloaded:
            days = preloaded_dates(self._tape.stocks)
        else:
            last = max(first, np.datetime64("today")) + 366 * DAY
            days = trading_days(self.sources.calendar or NEW_YORK, first, last)
        dates = pd.DatetimeIndex(days.astype("datetime64[ns]"))
        if refusal := not_daily("The feeds", dates):
            raise DataError(refusal)
        return dates

    def history(self) -> Bars:
        bars, lag = with_facts_of(self.known, self._tape.history()), self.known.market_lag
        if self.known.member is not None:
            rows = self.known.bars.dates.searchsorted(bars.dates, side="right") - 1
            bars = replace(bars, member=self.known.member[rows])
        index = equal_index(bars) if self.sources.says(INDEX, EQUAL) else _delayed(bars.index, lag)
        vix = _delayed(bars.vix, lag)
        if index is not None and self.sources.says(VIX, REALIZED):
            vix = realized_vix(index, bars.dates)
        return self._lines.added_to(replace(bars, index=index, vix=vix))

    def market(self) -> Market:
        market, lag = self._tape.market(), self.known.market_lag
        series = {INDEX: _delayed(market.index, lag), VIX: _delayed(market.vix, lag)}
        notes: list[str] = []
        if lag and (market.index is not None or market.vix is not None):
            notes.append(f"The index and VIX are used {counted(lag, 'trading day')} late. market_lag= sets that.")
        if market.index is not None and not self.sources.says(INDEX, EQUAL):
            series["benchmark"] = carried = pd.Series(market.index).ffill().to_numpy()
            if gaps := int((np.isnan(market.index) & ~np.isnan(carried)).sum()):
                notes.append(f"The index feed is stale on {counted(gaps, 'day')}, on which the benchmark stands still.")
        fields = {**self._fixed, **series, **self._lines.tables(notes), "warnings": tuple(notes)}
        market = with_beside(replace(market, **fields), self.sources)
        if self._assumes_new_york and market.calendar != NEW_YORK:
            raise SettingsError(
                "Feeds that are not preloaded are taken to keep New York's trading days, and these do not. "
                f'Give calendar="{market.calendar}".'
            )
        return market


Delivered = FromFiles | FromFeeds
"""`history` gives the bars to score today, and `market` all that has been delivered, to fit on or to report."""


def delivered(tape: FeedsTape, choices: Choices) -> Delivered:
    """Call it once the first day is in."""
    origins = {name_of(feed): loaded_with(feed) for feed in tape.stocks}
    loaded = next(filter(None, origins.values()), None)
    if loaded is None:
        return FromFeeds(tape, choices)
    if strangers := [name for name, origin in origins.items() if origin is not loaded]:
        raise SettingsError(
            f"{strangers[0]} is not from add_feeds, as the other stocks are. Put its prices with theirs or, if it is "
            f'not to be ranked, give ignore=["{strangers[0]}"].'
        )
    return FromFiles(tape, choices, loaded)
