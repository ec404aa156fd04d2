"""Sectors, and plain lists of stocks."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from switchnet.errors import DataError
from switchnet.feeds.market import Market
from switchnet.feeds.names.directory import NO_STOCK, Directory
from switchnet.feeds.names.tickers import clean_ticker, some, unguarded
from switchnet.feeds.readers.stocks import STOCK_ROLES, Labels, match_stocks, read_labels, stock_columns
from switchnet.feeds.readers.vendors import declared_columns, headers_of
from switchnet.feeds.sources import Source
from switchnet.feeds.tables.dates import DateStyle, read_days, to_days
from switchnet.feeds.tables.headers import Declared, Wanted, key
from switchnet.feeds.tables.opening import Table, open_table

_NO_SECTOR = ("", "na", "nan", "none", "null")


def sector_name(text: str) -> str:
    return "" if key(text) in _NO_SECTOR else " ".join(unguarded(unicodedata.normalize("NFKC", text)).split())


def read_sectors(source: Source, directory: Directory, declared: Declared, date_format: str | None) -> list[str]:
    """The sector of each stock, blank where it has none. In a dated table, a stock keeps its first."""
    table = open_table(source, Wanted("sectors", headers_of("date", *STOCK_ROLES, "sector"), declared))
    header = table.header
    if len(header.names) == 2 and not header.others():
        header = replace(header, names=["ticker", "sector"])
    naming = stock_columns(header)
    sector = header.need_beside("sector", header.date, *naming.values())
    cells = table.read([*naming.values(), sector, header.date])
    texts = list(map(sector_name, cells.texts(sector)))
    labels = read_labels(cells, naming)
    if header.date is None:
        days, found = np.zeros(len(texts), int), match_stocks(labels, directory)
    else:
        days = read_days(cells, header.date, DateStyle(date_format))
        found = match_stocks(labels, directory, to_days(days))
    if (found.columns == NO_STOCK).all():
        raise DataError(f"{header.source} names none of the stocks in the prices. Spell their tickers alike.")
    first_row: dict[int, int] = {}
    for row in np.argsort(days, kind="stable").tolist():
        column = found.columns[row]
        if column != NO_STOCK and texts[row]:
            first = first_row.setdefault(column, row)
            if days[first] == days[row] and key(texts[first]) != key(texts[row]):
                problem = f"{directory.tickers[column]} is in both {texts[first]} and {texts[row]}. Keep one."
                raise cells.place.error(row, problem)
    return [texts[first_row[column]] if column in first_row else "" for column in range(len(directory.tickers))]


def _listed(source: Source, table: Table) -> list[str]:
    header = table.header
    if isinstance(source, pd.Series) and source.dtype.kind == "O":
        columns = [len(header.names) - 1]
    else:
        columns = [header.need("ticker")] if header.others() else list(range(len(header.names)))
    if not columns:
        return []
    cells = table.read(columns)
    rows = {}
    for at, texts in enumerate(zip(*map(cells.texts, columns), strict=True)):
        row = list(filter(None, map(clean_ticker, texts)))
        if row and not row[0].startswith("#"):
            rows[at] = row
    for at, row in rows.items():
        if any(" " in cell for cell in row) or (len(row) > 1 and len(rows) > 1):
            problem = f"{', '.join(row)!r} is not a ticker. Write one a line, or head a column ticker."
            raise cells.place.error(at, problem)
    return list(dict.fromkeys(cell for row in rows.values() for cell in row))


def read_tickers(source: Source) -> list[str]:
    """Tickers in their first order, each once: one a line, all on one line, or a table with a ticker column."""
    return _listed(source, open_table(source, Wanted("tickers", headers_of("ticker"), declarable=False)))


@dataclass(frozen=True)
class Banned:
    stocks: np.ndarray
    """Columns of the market, ascending."""
    notes: list[str]


def read_no_short(source: Source, market: Market, columns: Iterable[str] = ()) -> Banned:
    """The stocks that a list of tickers or ids names on the market's last day. A bare ticker bans all its classes."""
    table = open_table(source, Wanted("no_short", headers_of(*STOCK_ROLES), declared_columns(columns, "no_short")))
    if table.header.all_of("id") or table.header.all_of("company"):
        naming = stock_columns(table.header)
        labels = read_labels(table.read(naming.values()), naming)
    else:
        names = _listed(source, table)
        labels = {"ticker": Labels(np.arange(len(names)), names)}
    directory, today = market.directory, market.dates[-1].to_datetime64()
    found = match_stocks(labels, directory, np.full(len(next(iter(labels.values())).codes), today))
    stocks, unknown = set(found.columns.tolist()) - {NO_STOCK}, []
    for name in found.unknown:
        classes = {directory.column[s.stock] for s in directory.spells_of(name) if s.first <= today <= s.last}
        stocks |= classes
        if not classes:
            unknown.append(name)
    if unknown and not stocks:
        raise DataError(
            f"{table.header.source} names no stock that is in the prices: it has {some(unknown)}. "
            "Spell them as the prices do, or leave out --no-short."
        )
    if not stocks:
        return Banned(np.zeros(0, np.intp), [f"{table.header.source} is empty, so every stock may be sold short."])
    notes = [f"Names in --no-short that match no stock, and ban nothing: {some(unknown, 10)}."] if unknown else []
    return Banned(np.array(sorted(stocks), np.intp), notes)
