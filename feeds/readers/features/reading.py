"""From the files that --features and --market-features name to `FeatureRows`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from switchnet.errors import DataError
from switchnet.feeds.features import FeatureRows
from switchnet.feeds.names.directory import Directory
from switchnet.feeds.names.tickers import some
from switchnet.feeds.readers.features.keys import THE_MARKET, Keys, feature_layout, known_days, read_keys, unplaced
from switchnet.feeds.readers.features.timing import timed_rows
from switchnet.feeds.readers.folders import tables_in
from switchnet.feeds.readers.layouts import Entries, Layout, read_entries
from switchnet.feeds.readers.stocks import STOCK_ROLES
from switchnet.feeds.readers.vendors import declared_columns, headers_of
from switchnet.feeds.sources import Source, Sources
from switchnet.feeds.tables.dates import DateStyle, day_text
from switchnet.feeds.tables.headers import Wanted
from switchnet.feeds.tables.numbers import read_numbers
from switchnet.feeds.tables.opening import Table, open_table
from switchnet.feeds.tables.spill import stacked
from switchnet.options import flag

_CELLS_AT_ONCE, _PASSES = 20_000_000, 8
"""A larger table is read in a few passes over its columns, so that it is never whole in float64."""
_LARGEST = float(np.finfo(np.float32).max)


def _long_columns(table: Table, layout: Layout, height: int) -> Iterator[np.ndarray]:
    columns = [column for (column,) in layout.numbers.values()]
    step = max(_CELLS_AT_ONCE // max(height, 1), -(-len(columns) // _PASSES))
    for at in range(0, len(columns), step):
        batch = columns[at : at + step]
        yield from read_numbers(table.read([], batch).head(height), batch, skip_words=True, flags=True)


def _merged(
    entries: Entries, keys: Keys, firsts: np.ndarray, column: str, values: np.ndarray, tickers: Sequence[str]
) -> np.ndarray:
    """One value for each run of equal keys, whose rows must agree but for blanks."""
    if len(firsts) == len(values):
        return values
    merged = np.fmax.reduceat(values, firsts)
    if (differ := np.fmin.reduceat(values, firsts) < merged).any():
        first = firsts[differ.argmax()]
        one = first + np.isnan(values[first:]).argmin()
        other = one + (np.abs(values[one:] - values[one]) > 0).argmax()
        hint = " If the table is about stocks, give it as --features." if tickers[0] == THE_MARKET else ""
        raise DataError(
            f"{entries.at(keys.entries[other])}: {tickers[keys.stocks[one]]} has two {column} values for "
            f"{day_text(keys.days[one])} ({values[one]:.7g} and {values[other]:.7g}). Keep one; the other is in "
            f"{entries.at(keys.entries[one])}.{hint}"
        )
    return merged


def _values(
    name: str, entries: Entries, keys: Keys, numbers: Iterable[np.ndarray], columns: list[str], tickers: Sequence[str]
) -> tuple[Keys, list[str], np.ndarray]:
    """The distinct keys, the columns that hold numbers, and their values: float32 [key, column]."""
    strays, firsts, filled = np.flatnonzero(unplaced(entries)), keys.firsts(), list[str]()

    def each_filled() -> Iterator[np.ndarray]:
        for column, whole in zip(columns, numbers, strict=True):
            if (lost := ~np.isnan(whole[strays])).any():
                place = entries.at(strays[lost.argmax()])
                raise DataError(f"{place}: the row has no date or no ticker. Fill it in, or delete the row.")
            kept = whole.clip(-_LARGEST, _LARGEST).astype(np.float32)[keys.entries]
            if not np.isnan(kept).all():
                filled.append(column)
                yield _merged(entries, keys, firsts, column, kept, tickers)
        if not filled:
            raise DataError(f"{name} has no numbers under {some(columns)}. A feature is a column of numbers.")

    values = stacked(each_filled(), len(firsts), len(columns))
    pa.default_memory_pool().release_unused()
    return keys.only(firsts), filled, values


def _read_table(source: Source, directory: Directory | None, sources: Sources, notes: list[str]) -> list[FeatureRows]:
    role, naming = ("market_features", ()) if directory is None else ("features", STOCK_ROLES)
    declared, style = declared_columns(sources.columns, role), DateStyle(sources.date_format)
    wanted = Wanted(role, headers_of("date", "available", *naming), declared, series=True, has_tickers=bool(naming))
    table = open_table(source, wanted)
    name, layout = table.header.source, feature_layout(table.header, source, directory)
    numbers: Iterable[np.ndarray]
    if layout.kind == "wide":
        entries = read_entries(table, layout, style)
        numbers, known = entries.numbers.values(), entries.days
        used = ~np.isnan(*numbers)
    else:
        entries = read_entries(table, replace(layout, numbers={}), style)
        numbers, known = _long_columns(table, layout, entries.height), known_days(table, entries, style)
        used = ~unplaced(entries)
    notes += entries.notes
    keys = read_keys(name, entries, known, used, directory, notes)
    tickers = [THE_MARKET] if directory is None else directory.tickers
    keys, columns, values = _values(name, entries, keys, numbers, list(layout.numbers), tickers)
    if left_out := [column for column in layout.numbers if column not in columns]:
        notes.append(f"Columns of {name} that hold no numbers are left out: {some(left_out, 5)}.")
    if directory is not None:
        return [timed_rows(name, columns, keys, values, sources, notes)]
    # The market's series keep their own holidays and frequencies, so each has only the rows that it fills.
    return [
        timed_rows(name, [column], keys.only(filled), values[filled, at, None], sources, notes)
        for at, (column, filled) in enumerate(zip(columns, ~np.isnan(values.T), strict=True))
    ]


def read_features(sources: Sources, directory: Directory | None, notes: list[str]) -> tuple[FeatureRows, ...]:
    """The stocks' features or, with no `directory`, the market's. A folder stands for the tables in it."""
    role = "market_features" if directory is None else "features"
    tables: list[FeatureRows] = []
    for source in sources.tables(role):
        parts = tables_in(Path(source)) if isinstance(source, str | Path) and Path(source).is_dir() else [source]
        if not parts:
            raise DataError(f"{source} holds no tables. Check the path given for {flag(role)}.")
        tables += [rows for part in parts for rows in _read_table(part, directory, sources, notes)]
    owners: dict[str, str] = {}
    for rows in tables:
        for column in rows.columns:
            if column in owners:
                raise DataError(f"{owners[column]} and {rows.name} both have the feature {column}. Rename one.")
            owners[column] = rows.name
    return tuple(tables)
