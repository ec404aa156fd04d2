"""What each row of a feature table is about: its stock, its date, and the day on which it became known."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from switchnet.errors import DataError
from switchnet.feeds.names.directory import NO_STOCK, Directory
from switchnet.feeds.names.tickers import clean_ticker, some
from switchnet.feeds.readers.grid import Grid
from switchnet.feeds.readers.layouts import Entries, Layout
from switchnet.feeds.readers.stocks import STOCK_ROLES, Labels, match_market, names_stocks, stock_columns
from switchnet.feeds.sources import Source
from switchnet.feeds.tables.dates import NO_DAY, SUNDAY, DateStyle, read_days, to_days
from switchnet.feeds.tables.headers import Header
from switchnet.feeds.tables.opening import Table, stem

MAX_FEATURES = 1000
THE_MARKET = "the market"


@dataclass(frozen=True)
class Keys:
    """Of the entries that are used, sorted by date, then by `known`, then by stock."""

    entries: np.ndarray
    """The number of each in the table."""
    stocks: np.ndarray
    days: np.ndarray
    known: np.ndarray
    """Day numbers, as `days` are."""

    def only(self, keep: np.ndarray) -> Keys:
        return Keys(self.entries[keep], self.stocks[keep], self.days[keep], self.known[keep])

    def firsts(self) -> np.ndarray:
        """The position of the first in each run of equal keys."""
        differ = (np.diff(self.stocks) != 0) | (np.diff(self.days) != 0) | (np.diff(self.known) != 0)
        return np.flatnonzero(np.r_[True, differ])


def _is_wide(header: Header, directory: Directory) -> bool:
    """Whether the headers are the market's tickers, of which one may look like the header of a ticker column."""
    names = [header.names[column] for column in header.others(header.date)]
    found = int(np.count_nonzero(directory.by_name(names) != NO_STOCK))
    if names_stocks([role for role in STOCK_ROLES if header.all_of(role)]):
        return found > 2 and any(directory.by_name([header.names[c] for c in stock_columns(header).values()]) >= 0)
    return found > 0


def feature_layout(header: Header, source: Source, directory: Directory | None) -> Layout:
    """Its numbers are keyed by the features' names. A wide table holds one, which is named after the file."""
    if not header.others():
        raise DataError(f"{header.source} has no header row. Start it with one, such as date,ticker,value.")
    date = header.need("date")
    if directory is not None and _is_wide(header, directory):
        name, stocks = stem(Path(source)) if isinstance(source, str | Path) else "value", header.others(date)
        return Layout("wide", {name: stocks}, tickers=[clean_ticker(header.names[column]) for column in stocks])
    naming = {} if directory is None else stock_columns(header)
    available = header.need("available") if header.wanted.declared.get("available") else header.find("available")
    columns = header.others(date, available, *naming.values())
    if not 0 < len(columns) <= MAX_FEATURES:
        raise DataError(f"{header.source} has {len(columns):,} columns of features. Give from 1 to {MAX_FEATURES:,}.")
    name, count = Counter(header.names[column] for column in columns).most_common(1)[0]
    if count > 1:
        raise DataError(f"{header.source}: {count} columns are headed {name}. Keep one.")
    numbers = {header.names[column]: [column] for column in columns}
    return Layout("long", numbers, naming) if naming else Layout("one stock", numbers, tickers=[THE_MARKET])


def unplaced(entries: Entries) -> np.ndarray:
    """A mask of the entries that lack a date or a stock, as an empty row does."""
    return (entries.days == NO_DAY) | (entries.labels.get("id") or entries.labels["ticker"]).blank


def known_days(table: Table, entries: Entries, style: DateStyle) -> np.ndarray:
    """By the column `available`, if there is one. A row is never taken as known before its own date."""
    column = table.header.find("available")
    if column is None:
        return entries.days
    days = read_days(table.read([column]).head(entries.height), column, style)
    if (blank := (days == NO_DAY) & ~unplaced(entries)).any():
        name = table.header.names[column]
        raise DataError(f"{entries.at(blank.argmax())}: {name} is blank. Fill it in, or delete the row.")
    return np.maximum(days, entries.days)


def _refuse_shifted_dates(name: str, entries: Entries, keys: Keys, tickers: list[str]) -> None:
    if (keys.days % 7 > SUNDAY).all():  # no day is at a weekend
        return
    numbers, labels = {"row": np.zeros(len(keys.days), np.float32)}, {"ticker": Labels(keys.stocks, tickers)}
    Grid(name, [replace(entries, days=keys.days, numbers=numbers, labels=labels)]).refuse_shifted_dates()


def read_keys(
    name: str, entries: Entries, known: np.ndarray, used: np.ndarray, directory: Directory | None, notes: list[str]
) -> Keys:
    """Those of the entries in the mask `used` that are about a stock of the market."""
    if not used.any():
        raise DataError(f"{name} has no rows with a date and a value. Export it again.")
    stocks = np.zeros(len(used), np.int32)
    if directory is not None:
        found = match_market(name, entries.labels, directory, to_days(entries.days))
        stocks = found.columns.astype(np.int32)
        if found.unknown:
            notes.append(f"Rows of {name} that name no stock of the prices are left out: {some(found.unknown, 5)}.")
    kept = np.flatnonzero(used & (stocks != NO_STOCK))
    # Day numbers take 17 bits, so one integer holds the three keys, and sorts far faster than they would.
    packed = entries.days[kept].astype(np.int64) << 45 | known[kept].astype(np.int64) << 28 | stocks[kept]
    kept = kept[np.argsort(packed, kind="stable")]
    keys = Keys(kept, stocks[kept], entries.days[kept], known[kept])
    _refuse_shifted_dates(name, entries, keys, [THE_MARKET] if directory is None else list(directory.tickers))
    return keys
