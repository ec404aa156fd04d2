"""From a dated table in any layout to one shape: a day, a stock and some values for each entry.

long        a ticker column, and a row for each date and ticker
wide        a column for each ticker
one stock   a column for each field. The file's name is the ticker
two-level   a column for each field and ticker, under two header rows
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from pathlib import Path

import numpy as np

from switchnet.errors import DataError
from switchnet.feeds.names.tickers import clean_ticker
from switchnet.feeds.readers.stocks import Labels, names_stocks, read_labels
from switchnet.feeds.readers.vendors import NAMES, UNUSED
from switchnet.feeds.sources import Source
from switchnet.feeds.tables.cells import Place
from switchnet.feeds.tables.dates import NO_DAY, DateStyle, read_days
from switchnet.feeds.tables.headers import Header, Wanted, could_be_ticker, key
from switchnet.feeds.tables.numbers import read_numbers
from switchnet.feeds.tables.opening import Table, open_table, stem

_FIELD_ROLES = ("ticker", "id", "company", "close", "adj_close", "traded", "total_return", "volume", "score")
"""A header of one of these roles suggests that the columns are fields, not stocks."""
_BAR = UNUSED.union(NAMES["close"], NAMES["adj_close"], NAMES["volume"])
_JOINT = re.compile(r"['\"]?[._, ]+['\"]?")
"""What joins a field to a ticker in one header."""
_AFTER_TICKER = re.compile(r"([ _-](historical[ _]data|history|data|daily|prices|us_d))?( \(\d+\))?$", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    kind: str
    numbers: Mapping[str, Sequence[int]]
    """Role -> its column; or, where `tickers` is given, a column for each of them."""
    labels: Mapping[str, int] = field(default_factory=dict)
    tickers: Sequence[str] = ()


@dataclass(frozen=True)
class Entries:
    """Equally long arrays. Entry i comes from row `i % height` of the table."""

    place: Place
    height: int
    days: np.ndarray
    numbers: Mapping[str, np.ndarray]
    labels: Mapping[str, Labels]
    """Always with "ticker" or "id"."""
    notes: Sequence[str] = ()
    origins: np.ndarray | None = None
    """Each entry's number in the whole table, if some were dropped."""

    def at(self, entry: int | np.integer) -> str:
        origin = entry if self.origins is None else self.origins[entry]
        return self.place.at(int(origin) % self.height)

    def only(self, keep: np.ndarray) -> Entries:
        """The entries that a mask keeps."""
        return replace(
            self,
            days=self.days[keep],
            numbers={role: values[keep] for role, values in self.numbers.items()},
            labels={role: labels.only(keep) for role, labels in self.labels.items()},
            origins=np.flatnonzero(keep) if self.origins is None else self.origins[keep],
        )


def ticker_of(source: Source) -> str:
    """The ticker of a table that names none: from its file, or from a folder such as ticker=AAPL."""
    if not isinstance(source, str | Path):
        return "STOCK"
    path = Path(source)
    role, _, value = path.parent.name.partition("=")
    return clean_ticker(value if value and key(role) in NAMES["ticker"] else _AFTER_TICKER.sub("", stem(path), count=1))


def _field_and_ticker(name: str, fields: frozenset[str]) -> tuple[str, str] | None:
    """The two parts of a header such as AAPL.Close, Adj Close_AAPL or ('Close', 'AAPL')."""
    name = name.strip("()'\"")
    if key(name) in fields:
        return None
    readings = []
    for joint in _JOINT.finditer(name[:60]):
        left, right = name[: joint.start()], name[joint.end() :]
        readings += [pair for pair in ((left, right), (right, left)) if key(pair[0]) in fields]
    # CAP.Close is the close of CAP, and AAPL.Adj Close is not the close of AAPL.Adj.
    return max(readings, key=lambda pair: (key(pair[0]) in _BAR, len(pair[0])), default=None)


def _unflattened(header: Header) -> Header:
    """Two header rows in place of one whose every name joins a field and a ticker."""
    if header.date is None:
        return header
    names, tickers = list(header.names), ["Ticker"] * len(header.names)
    fields = header.wanted.known | UNUSED
    for column in header.others(header.date):
        if (pair := _field_and_ticker(names[column], fields)) is None:
            return header
        names[column], tickers[column] = pair
    parted = replace(header, names=names, around=[tickers])
    has_prices = parted.all_of("close") or parted.all_of("adj_close")
    return parted if has_prices and not parted.all_of("ticker") else header


def open_prices(source: Source, wanted: Wanted) -> Table:
    """Open a table of closes, whose headers may each join a field and a ticker."""
    table = open_table(source, wanted)
    return replace(table, header=_unflattened(table.header))


def _is_wide(header: Header) -> bool:
    """Whether the headers are tickers. A few may also be columns' names, as CAP, LOW and TIC are."""
    wanted, columns = header.wanted, header.others(header.date)
    for role in _FIELD_ROLES:
        for column in header.all_of(role):
            first = header.first(column)
            holds_words = (
                role == "ticker" and first[:1].isalpha() and first.lower() not in ("nan", "null", "none", "na")
            )
            if role in wanted.declared or not could_be_ticker(header.keys[column]) or holds_words or len(columns) == 1:
                return False
    known = sum(bool(header.all_of(role)) for role in _FIELD_ROLES) + len(UNUSED.intersection(header.keys))
    return bool(columns) and (known < 2 or 2 * known < len(columns))


def _or_left(left: str, cell: str) -> str:
    return cell or left


def _ticker_row(header: Header, columns: Sequence[int]) -> list[str] | None:
    """Each column's ticker, if another header row gives it. A merged cell names the columns to its right too."""
    for row in header.around:
        cells = [*map(clean_ticker, row), *[""] * (len(header.names) - len(row))]
        labelled = key(cells[0]) in NAMES["ticker"]
        tickers = list(accumulate(cells, _or_left))
        mine = {tickers[column] for column in columns}
        if all(mine) and len(mine) == len(columns) and (len(columns) > 1 or (labelled and len(set(tickers[1:])) == 1)):
            return tickers
    return None


def find_layout(
    header: Header, numbers: Sequence[str], labels: Sequence[str], ticker: str, *, may_be_wide: bool = True
) -> Layout:
    """Work out the layout. A wide table's cells take the first role in `numbers`; `ticker` names a lone stock."""
    if not header.others():
        remedy = f"Start it with one, such as date,ticker,{numbers[0]}, and put the dates down a column."
        raise DataError(f"{header.source} has no header row. {remedy}")
    date = header.need("date")
    if may_be_wide and _is_wide(header):
        stocks = header.others(date)
        return Layout("wide", {numbers[0]: stocks}, tickers=[clean_ticker(header.names[c]) for c in stocks])
    found = {role: columns for role in numbers if (columns := header.all_of(role))}
    long = names_stocks([role for role in labels if header.all_of(role)])
    if not long and found and (row := _ticker_row(header, first := next(iter(found.values())))):
        tickers = [row[column] for column in first]
        for role, columns in found.items():
            by_ticker = {row[column]: column for column in columns}
            if len(columns) != len(tickers) or by_ticker.keys() != set(tickers):
                raise DataError(f"{header.source}: not every ticker has one {header.names[columns[0]]}. Give each one.")
            found[role] = [by_ticker[name] for name in tickers]
        return Layout("two-level", found, tickers=tickers)
    single = {role: [header.need(role)] for role in found}
    named = {role: column for role in labels if (column := header.find(role)) is not None}
    return Layout("long", single, named) if long else Layout("one stock", single, named, [ticker])


def only_role(header: Header, layout: Layout, roles: Sequence[str]) -> Layout:
    """The layout with one number, under the first of `roles`: the best that it has, or else its only other column."""
    columns = next((layout.numbers[role] for role in roles if role in layout.numbers), None)
    if columns is None:
        columns = [header.need_beside(roles[0], header.date, *layout.labels.values())]
    return replace(layout, numbers={roles[0]: columns})


def _refuse_strays(entries: Entries, stray: np.ndarray, lacking: str) -> None:
    """A row that lacks its date or ticker must be an empty one."""
    at = np.flatnonzero(stray)
    for values in entries.numbers.values() if len(at) else ():
        if (filled := ~np.isnan(values[at])).any():
            raise DataError(
                f"{entries.at(at[filled.argmax()])}: the row has no {lacking}. Fill it in, or delete the row."
            )


def read_entries(table: Table, layout: Layout, style: DateStyle) -> Entries:
    date = table.header.need("date")
    columns = list(dict.fromkeys(column for group in layout.numbers.values() for column in group))
    cells = table.read([date, *layout.labels.values()], columns)
    days = read_days(cells, date, style)
    height = len(days) - int((days[::-1] != NO_DAY).argmax()) if days.any() else len(days)
    notes = []
    if height < len(days):  # totals and small print
        if any(any(text.strip() for text in map(str, cells.columns[c][height:].drop_null())) for c in columns):
            notes.append(f"{cells.place.at(height)}: what follows has no date, and was left out.")
        cells, days = cells.head(height), days[:height]
    values = dict(zip(columns, read_numbers(cells, columns, skip_words=layout.kind == "wide"), strict=True))
    numbers = {
        role: values[group[0]] if len(group) == 1 else np.concatenate([values[column] for column in group])
        for role, group in layout.numbers.items()
    }
    labels = read_labels(cells, layout.labels)
    if layout.tickers:
        days = np.tile(days, len(layout.tickers))
        labels["ticker"] = Labels(np.arange(len(layout.tickers), dtype=np.int32).repeat(height), list(layout.tickers))
    entries = Entries(cells.place, height, days, numbers, labels, notes)
    _refuse_strays(entries, days == NO_DAY, "date")
    stock = labels.get("id") or labels["ticker"]
    if "" in stock.texts:
        _refuse_strays(entries, stock.blank, "ticker")
    return entries
