"""From the user's files to a Market.

1. `folders` finds the files, and `tables` opens each as a header and columns.
2. `layouts` turns any layout into entries, and `grid` lays them out by date and stock.
3. `prices` makes total returns and traded prices of them, as `vendors` says.
4. `beside` adds the index, features and other tables, and `quality` says what is amiss.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from switchnet.errors import DataError
from switchnet.feeds.beside.adding import with_beside
from switchnet.feeds.beside.coverage import unused_features
from switchnet.feeds.calendar import calendar_name
from switchnet.feeds.market import NO_SECTOR, Market
from switchnet.feeds.moves import examples
from switchnet.feeds.names.directory import Directory
from switchnet.feeds.names.tickers import some
from switchnet.feeds.readers import quality
from switchnet.feeds.readers.folders import folder_notes, resolve
from switchnet.feeds.readers.lists import read_no_short, read_sectors, read_tickers, sector_name
from switchnet.feeds.readers.positions import read_positions
from switchnet.feeds.readers.prices.forms import Form
from switchnet.feeds.readers.prices.reading import Prices, read_prices
from switchnet.feeds.readers.prices.splits import split_suspects
from switchnet.feeds.readers.prices.trading_days import dated_delistings, tidy
from switchnet.feeds.readers.scores import read_scores
from switchnet.feeds.readers.series import read_factors, read_series
from switchnet.feeds.readers.vendors import declared_columns
from switchnet.feeds.sources import Sources
from switchnet.feeds.tables.headers import key

__all__ = [
    "Inspection",
    "inspect_market",
    "load_market",
    "read_factors",
    "read_no_short",
    "read_positions",
    "read_scores",
    "read_series",
    "read_tickers",
    "resolve",
]


@dataclass(frozen=True)
class Inspection:
    """A market, with how it was read and why it may not be fit to trade."""

    market: Market
    sources: Sources
    forms: dict[Form, int]
    splits: pd.DataFrame
    """Moves that look like splits, in prices that are not declared adjusted."""
    refusals: tuple[str, ...]


def _sectors(sources: Sources, about: pd.DataFrame, directory: Directory, notes: list[str]) -> tuple[str, ...] | None:
    if sources.sectors is None:
        sectors = list(map(sector_name, about["sector"]))
    else:
        declared = declared_columns(sources.columns, "sectors")
        sectors = read_sectors(sources.sectors, directory, declared, sources.date_format)
    if not any(sectors):
        return None
    if lacking := [ticker for ticker, sector in zip(about.index, sectors, strict=True) if not sector]:
        notes.append(f"Stocks with no sector form one group: {some(lacking)}.")
    spelling = {key(sector): sector for sector in sorted(sectors, reverse=True)}  # Oil, OIL and Oil. are one
    return tuple(spelling[key(sector)] or NO_SECTOR for sector in sectors)


def _unadjusted(prices: Prices, splits: pd.DataFrame, notes: list[str]) -> str | None:
    """A refusal, if a suspected split is in prices that nothing says are adjusted."""
    doubted = prices.stocks.about["basis"].loc[splits["ticker"]].to_numpy() == "unknown"
    if not doubted.all():
        believed = examples(splits[~doubted])
        notes.append(f"These moves look like splits, but count as real, as the vendor adjusts for splits: {believed}.")
    if not doubted.any():
        return None
    headers = [dict(form.columns) for form in prices.forms]
    header = next(names.get("close") or names["traded"] for names in headers if "adj_close" not in names)
    return (
        f"{prices.name}: the prices are not adjusted for splits, by the look of {examples(splits[doubted])}. Give "
        f"adjusted prices, or a split column. If these moves are real, say so with --columns 'adj_close={header}'."
    )


def inspect_market(given: Sources) -> Inspection:
    sources, declared = resolve(given), declared_columns(given.columns, "prices")
    if sources.prices is None:
        lack = "No prices were given" if given.data is None else f"{given.data} holds no file or folder named prices"
        raise DataError(f"{lack}. Name them with --prices.")
    calendar = None if sources.calendar is None else calendar_name(sources.calendar)
    others = {path.resolve() for path in replace(sources, prices=None).paths}
    prices = read_prices(sources.prices, declared, sources.date_format, others)
    stocks = tidy(prices.name, prices.stocks, calendar)
    prices = replace(prices, stocks=stocks)  # frees the untidy panels
    dates, about, notes = stocks.dates, stocks.about, folder_notes(given) + stocks.notes
    panels = {role: panel for role, panel in stocks.panels.items() if not np.isnan(np.fmax.reduce(panel, axis=None))}
    ids = {ticker: known for ticker, known in about["id"].items() if known}
    sectors = _sectors(sources, about, Directory(tuple(about.index), ids, stocks.spells), notes)
    market = Market(
        dates=dates,
        tickers=tuple(about.index),
        traded_known=stocks.traded_known,
        ends_as_traded=all(form.has_close for form in prices.forms),
        ids=ids,
        spells=tuple(stocks.spells),
        delistings=dated_delistings(stocks),
        sectors=sectors,
        warnings=tuple(notes),
        **panels,  # type: ignore[arg-type]
    )
    market, notes = with_beside(market, sources), []
    splits = split_suspects(market, about["basis"].to_numpy() != "declared")
    unadjusted = _unadjusted(prices, splits, notes)
    market = market.noting([*notes, *quality.data_warnings(market)])
    refusals = tuple(filter(None, (quality.not_daily(prices.name, dates), unadjusted, unused_features(market))))
    return Inspection(market, sources, prices.forms, splits, refusals)


def load_market(sources: Sources) -> Market:
    """Read the sources, or raise a DataError that names the file, the place and the remedy."""
    found = inspect_market(sources)
    if found.refusals:
        raise DataError(found.refusals[0])
    return found.market
