"""Adding the user's other tables to a market that has its prices."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from switchnet.errors import SettingsError
from switchnet.feeds.beside.coverage import feature_warnings
from switchnet.feeds.beside.stand_ins import equal_index, realized_vix
from switchnet.feeds.calendar import calendar_name, default_lag, fitting_calendar, plain_calendar, refuse_misfit
from switchnet.feeds.market import Market
from switchnet.feeds.readers.features.reading import read_features
from switchnet.feeds.readers.lists import read_no_short
from switchnet.feeds.readers.members import read_members
from switchnet.feeds.readers.series import Role, align, delayed, read_factors, read_series
from switchnet.feeds.readers.vendors import declared_columns
from switchnet.feeds.sources import EQUAL, REALIZED, Sources
from switchnet.feeds.tables.opening import source_name

_SERIES: tuple[Role, ...] = ("index", "vix")


def _calendar(given: str | None, dates: np.ndarray, notes: list[str]) -> tuple[str, int]:
    """Its name, and the lag of the index and VIX that is safe on it."""
    if given is not None:
        refuse_misfit(calendar_name(given), dates)
    if name := calendar_name(given) if given else fitting_calendar(dates):
        return name, default_lag(name)
    name = plain_calendar(dates)
    notes.append(f"The dates follow no known exchange, so the days to come are those of --calendar {name}.")
    return name, default_lag(None)


def _series(sources: Sources, dates: pd.DatetimeIndex, safe_lag: int, notes: list[str]) -> dict[str, Any]:
    """The fields of a Market that come from the files of the index, VIX and benchmark."""
    lag = safe_lag if sources.market_lag is None else sources.market_lag
    fields: dict[str, Any] = {"market_lag": lag, "last_close": {}}
    for role in _SERIES:
        for source in sources.tables(role):
            series = read_series(source, role, sources.date_format, sources.columns)
            fields[role] = align(series, dates, source_name(source, role), lag)
            fields["last_close"][role] = series.index[-1]
            if role == "index" and lag:
                fields["benchmark"] = delayed(series, dates, 0)
    if fields["last_close"] and lag and sources.market_lag is None:
        notes.append(
            "The index and VIX are used a day late, as this market's day may end before New York's. "
            "If both are known at the stocks' own close, give --market-lag 0."
        )
    for source in sources.tables("benchmark"):
        series = read_series(source, "benchmark", sources.date_format, sources.columns)
        fields |= {"benchmark": align(series, dates, source_name(source, "benchmark")), "own_benchmark": True}
    return fields


def _lists(market: Market, sources: Sources, notes: list[str]) -> dict[str, Any]:
    """The fields that come from lists of stocks."""
    fields: dict[str, Any] = {}
    for source in sources.tables("members"):
        declared = declared_columns(sources.columns, "members")
        fields["member"], found = read_members(source, market.dates, market.directory, declared, sources.date_format)
        notes += found
    for source in sources.tables("no_short"):
        banned = read_no_short(source, market, sources.columns)
        fields["no_short"] = tuple(market.tickers[stock] for stock in banned.stocks)
        notes += banned.notes
    return fields


def _with_stand_ins(market: Market, sources: Sources, notes: list[str]) -> Market:
    index, vix = market.index, market.vix
    if sources.says("index", EQUAL):
        index = equal_index(market.bars)
        notes.append("The stocks' equal-weighted mean stands in for the index.")
    if sources.says("vix", REALIZED):
        if index is None:
            raise SettingsError(f"--vix {REALIZED} is the index's volatility. Give --index a file, or {EQUAL}.")
        vix = realized_vix(index, market.bars.dates)
        notes.append("The index's trailing volatility stands in for VIX, so the switch sees no implied volatility.")
    return market.noting(notes, index=index, vix=vix)


def with_beside(market: Market, sources: Sources) -> Market:
    """With the calendar, and with every table of `sources` but prices and sectors. Notes go to its `warnings`."""
    notes: list[str] = []
    calendar, safe_lag = _calendar(sources.calendar, market.dates.to_numpy("datetime64[D]"), notes)
    fields = _series(sources, market.dates, safe_lag, notes) | _lists(market, sources, notes)
    for source in sources.tables("factors"):
        fields["factors"] = read_factors(source, sources.date_format, sources.columns)
    fields["features"] = market.features + read_features(sources, market.directory, notes)
    fields["market_features"] = market.market_features + read_features(sources, None, notes)
    market = _with_stand_ins(replace(market, calendar=calendar, **fields), sources, notes)
    return market.noting(feature_warnings(market))
