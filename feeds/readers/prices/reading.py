"""Stock prices, from one table or a folder of them: read each, group those alike, and join the groups."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from switchnet.errors import DataError
from switchnet.feeds.limits import refuse_large_files, refuse_large_panel, refuse_many_rows
from switchnet.feeds.names.tickers import some
from switchnet.feeds.readers.folders import tables_in
from switchnet.feeds.readers.grid import Grid
from switchnet.feeds.readers.layouts import Entries, open_prices, read_entries, ticker_of
from switchnet.feeds.readers.prices.forms import LABELS, Form, conventional, find_form, with_vendors_headers
from switchnet.feeds.readers.prices.returns import NUMBERS, Stocks, derive
from switchnet.feeds.readers.vendors import Vendor, headers_of, is_index
from switchnet.feeds.sources import ROLES, Source
from switchnet.feeds.tables.dates import AmbiguousDatesError, DateStyle
from switchnet.feeds.tables.headers import Declared, Wanted
from switchnet.feeds.tables.opening import source_name, stem


@dataclass(frozen=True)
class Prices:
    name: str
    stocks: Stocks
    forms: dict[Form, int]
    """How many tables have each form."""


def _read(source: Source, wanted: Wanted, style: DateStyle) -> tuple[Form, Entries] | None:
    """None for a table with nothing in it."""
    table = open_prices(source, wanted)
    if not table.header.names:
        return None
    table = replace(table, header=with_vendors_headers(table.header))
    form, layout = find_form(table.header, ticker_of(source))
    entries = read_entries(table, layout, style)
    return (form, conventional(entries, form)) if entries.days.any() else None


def _stock_files(folder: Path, others: Collection[Path], notes: list[str]) -> list[Path]:
    files = tables_in(folder)
    if not files:
        raise DataError(f"{folder} holds no tables. Name a folder of CSV, Parquet or Excel files.")
    other_names = {path.name for path in others}

    def is_other(path: Path) -> bool:
        if path.name in other_names and path.resolve() in others:
            return True
        return (stem(path).lower() in ROLES and stem(path).lower() != "prices") or is_index(ticker_of(path))

    def is_fund(path: Path) -> bool:
        return any(part.lower().endswith("etfs") for part in path.parts[len(folder.parts) : -1])

    for test, what in ((is_other, "as they are not stocks"), (is_fund, "as they are in folders of ETFs")):
        if 0 < len(left_out := set(filter(test, files))) < len(files):
            notes.append(f"Files left out of the prices, {what}: {some(sorted(path.name for path in left_out))}.")
            files = [path for path in files if path not in left_out]
    refuse_large_files(str(folder), sum(path.stat().st_size for path in files if path.exists()))
    return files


def _read_all(name: str, files: Sequence[Path], wanted: Wanted, style: DateStyle) -> list[tuple[Form, Entries] | None]:
    tables: list[tuple[Form, Entries] | None] = []
    ambiguous, rows = [], 0
    # Arrow parses without the interpreter's lock. More than a few threads would only queue for it.
    pool = ThreadPoolExecutor(min(4, os.cpu_count() or 1))
    try:
        for reading in [pool.submit(_read, path, wanted, style) for path in files]:
            try:
                table = reading.result()
            except AmbiguousDatesError:
                ambiguous.append(len(tables))
                table = None
            tables.append(table)
            if table:
                rows += len(table[1].days)
                refuse_many_rows(name, rows, at_least=True)
    finally:
        pool.shutdown(cancel_futures=True)
    # A new listing's few dates may be ambiguous where its neighbours' are not.
    for at in ambiguous:
        tables[at] = _read(files[at], wanted, replace(style, follow_shown=True))
    return tables


def _join(name: str, groups: Sequence[Stocks]) -> Stocks:
    if len(groups) == 1:
        return groups[0]
    about = pd.concat([group.about for group in groups]).sort_index()
    if len(twice := about.index[about.index.duplicated()]):
        raise DataError(f"{name}: {some(list(twice))} is in files with different columns. Keep each stock in one kind.")
    dates = pd.DatetimeIndex(np.unique(np.concatenate([group.dates for group in groups])))
    refuse_large_panel(name, len(dates), len(about))
    panels: dict[str, np.ndarray] = {}
    for group in groups:
        cells = np.ix_(dates.get_indexer(group.dates), about.index.get_indexer(group.about.index))
        for role, panel in group.panels.items():
            if role not in panels:
                panels[role] = np.full((len(dates), len(about)), np.nan, panel.dtype)
            panels[role][cells] = panel
    notes = [f"For {some(list(group.about.index))}: {note}" for group in groups for note in group.notes]
    return Stocks(
        dates=dates,
        about=about,
        panels=panels,
        delistings=pd.concat([group.delistings for group in groups]),
        spells=[spell for group in groups for spell in group.spells],
        traded_known=all(group.traded_known for group in groups),
        notes=notes,
    )


def read_prices(source: Source, declared: Declared, date_format: str | None, others: Collection[Path]) -> Prices:
    """`others` are the resolved paths of the run's other files, which are no stocks even if they lie among them."""
    wanted = Wanted("prices", headers_of("date", *NUMBERS, *LABELS), declared, series=True)
    style = DateStyle(date_format)
    name = source_name(source, "prices")
    notes: list[str] = []
    if isinstance(source, str | Path) and Path(source).is_dir():
        files = _stock_files(Path(source), others, notes)
        tables = _read_all(name, files, wanted, style)
        if empty := [path.name for path, table in zip(files, tables, strict=True) if table is None]:
            notes.append(f"Files with no rows: {some(empty)}.")
    else:
        tables = [_read(source, wanted, style)]
    forms: dict[Form, int] = defaultdict(int)
    alike: dict[tuple[Vendor, tuple[str, ...]], list[Entries]] = defaultdict(list)
    for form, entries in filter(None, tables):
        forms[form] += 1
        alike[form.vendor, tuple(sorted({*entries.numbers, *entries.labels}))].append(entries)
    if not forms:
        raise DataError(f"{name} has no rows of prices. Download or export it again.")
    notes += [note for parts in alike.values() for entries in parts for note in entries.notes][:3]
    stocks = _join(name, [derive(Grid(name, parts), vendor) for (vendor, _), parts in alike.items()])
    return Prices(name, replace(stocks, notes=notes + stocks.notes), dict(forms))
