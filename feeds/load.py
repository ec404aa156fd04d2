"""From the user's files to a Market.

1. `folders` finds the files, and `tables` opens each as a header and columns.
2. `layouts` turns any layout into entries, and `grid` lays them out by date and stock.
3. `returns` makes total returns and traded prices of them, as `vendors` says.
4. `series`, `lists` and `members` add what is known beside the prices, and `quality` says what is amiss.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from switchnet.errors import DataError
from switchnet.feeds.market import NO_SECTOR, Market
from switchnet.feeds.moves import examples
from switchnet.feeds.readers import quality
from switchnet.feeds.readers.folders import ROLES, folder_notes, resolve
from switchnet.feeds.readers.lists import read_positions, read_scores, read_sectors, read_tickers, sector_name
from switchnet.feeds.readers.members import read_members
from switchnet.feeds.readers.prices import Form, Prices, read_prices
from switchnet.feeds.readers.series import Role, align, read_factors, read_series
from switchnet.feeds.readers.trading_days import dated_delistings, tidy
from switchnet.feeds.readers.vendors import declared_columns
from switchnet.feeds.sources import Sources
from switchnet.feeds.tables.opening import source_name
from switchnet.feeds.tickers import match_tickers, some

__all__ = [
    "Inspection",
    "inspect_market",
    "load_market",
    "match_tickers",
    "read_factors",
    "read_positions",
    "read_scores",
    "read_series",
    "read_tickers",
    "resolve",
]

_SERIES: tuple[Role, ...] = ("index", "vix")


@dataclass(frozen=True)
class Inspection:
    """A market, with how it was read and why it may not be fit to trade."""

    market: Market
    sources: Sources
    forms: dict[Form, int]
    splits: pd.DataFrame
    """Moves that look like splits, in prices that are not declared adjusted."""
    refusals: tuple[str, ...]


def _sectors(sources: Sources, about: pd.DataFrame, notes: list[str]) -> tuple[str, ...] | None:
    if sources.sectors is None:
        sectors = list(map(sector_name, about["sector"]))
    else:
        sectors = read_sectors(sources.sectors, about, declared_columns(sources.columns))
    if not any(sectors):
        return None
    if lacking := [ticker for ticker, sector in zip(about.index, sectors, strict=True) if not sector]:
        notes.append(f"Stocks with no sector form one group: {some(lacking)}.")
    spelling = {sector.casefold(): sector for sector in sorted(sectors, reverse=True)}
    return tuple(spelling[sector.casefold()] or NO_SECTOR for sector in sectors)


def _unadjusted(prices: Prices, market: Market, basis: np.ndarray, notes: list[str]) -> tuple[pd.DataFrame, str | None]:
    """The suspected splits, and a refusal if the prices are plainly not adjusted."""
    splits, plain = quality.split_suspects(market, basis != "declared")
    if len(splits):
        notes.append(f"Some moves look like splits that were not adjusted for: {examples(splits)}.")
    if (basis == "vendor").any():  # a vendor who adjusts for splits is believed, so only the other stocks count
        plain = quality.split_suspects(market, basis == "unknown")[1]
    if not plain:
        return splits, None
    header = next(
        dict(form.columns).get("close", "HEADER") for form in prices.forms if "adj_close" not in dict(form.columns)
    )
    return splits, (
        f"{prices.name}: the prices are not adjusted for splits, by the look of {examples(splits)}. "
        f"Give adjusted prices. If these moves are real, say so with --columns 'adj_close={header}'."
    )


def inspect_market(given: Sources) -> Inspection:
    sources, declared = resolve(given), declared_columns(given.columns)
    if sources.prices is None:
        lack = "No prices were given" if given.data is None else f"{given.data} holds no file or folder named prices"
        raise DataError(f"{lack}. Name them with --prices.")
    others = {path.resolve() for role in ROLES[1:] if isinstance(path := getattr(sources, role), Path)}
    prices = read_prices(sources.prices, declared, sources.date_format, others)
    stocks = tidy(prices.name, prices.stocks)
    prices = replace(prices, stocks=stocks)  # frees the untidy panels
    dates, about, notes = stocks.dates, stocks.about, folder_notes(given) + stocks.notes
    beside = {role: panel for role, panel in stocks.panels.items() if not np.isnan(np.fmax.reduce(panel, axis=None))}
    last_close: dict[str, pd.Timestamp] = {}
    for role in _SERIES:
        if (source := getattr(sources, role)) is not None:
            series = read_series(source, role, sources.date_format, sources.columns)
            beside[role], last_close[role] = align(series, dates, source_name(source, role)), series.index[-1]
    if sources.members is not None:
        beside["member"], found = read_members(sources.members, dates, about, declared, sources.date_format)
        notes += found
    factors = None if sources.factors is None else read_factors(sources.factors, sources.date_format, sources.columns)
    market = Market(
        dates=dates,
        tickers=tuple(about.index),
        delistings=dated_delistings(stocks),
        last_close=last_close,
        sectors=_sectors(sources, about, notes),
        factors=factors,
        **beside,  # type: ignore[arg-type]
    )
    splits, unadjusted = _unadjusted(prices, market, about["basis"].to_numpy(), notes)
    # The checks screen the bars, which a copy of the market would have to do again.
    object.__setattr__(market, "warnings", (*notes, *quality.data_warnings(market)))
    refusals = tuple(filter(None, (quality.not_daily(prices.name, dates), unadjusted)))
    return Inspection(market, sources, prices.forms, splits, refusals)


def load_market(sources: Sources) -> Market:
    """Read the sources, or raise a DataError that names the file, the place and the remedy."""
    found = inspect_market(sources)
    if found.refusals:
        raise DataError(found.refusals[0])
    return found.market
