"""Stock prices, from one table or a folder of them: read each, group those alike, and join the groups."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from switchnet.errors import DataError
from switchnet.feeds.limits import refuse_large_files, refuse_large_panel
from switchnet.feeds.readers.folders import ROLES, tables_in
from switchnet.feeds.readers.grid import Grid
from switchnet.feeds.readers.layouts import Entries, Layout, find_layout, open_prices, read_entries, ticker_of
from switchnet.feeds.readers.returns import LABELS, NUMBERS, Stocks, derive, useful
from switchnet.feeds.readers.vendors import (
    EVERY_COLUMN,
    IN_THOUSANDS,
    RETURN_CODES,
    Vendor,
    headers_of,
    is_index,
    vendor_of,
)
from switchnet.feeds.sources import Source
from switchnet.feeds.tables.dates import AmbiguousDatesError, DateStyle
from switchnet.feeds.tables.headers import Declared, Header, Wanted, key
from switchnet.feeds.tables.opening import source_name, stem
from switchnet.feeds.tickers import some

_PRICES = ("close", "adj_close", "traded")


@dataclass(frozen=True)
class Form:
    """How a table was understood."""

    layout: str
    vendor: Vendor
    columns: tuple[tuple[str, str], ...]
    """Role and header."""


@dataclass(frozen=True)
class Prices:
    name: str
    stocks: Stocks
    forms: dict[Form, int]
    """How many tables have each form."""


def _form(header: Header, ticker: str) -> tuple[Form, Layout]:
    declared = header.wanted.declared
    layout = find_layout(header, NUMBERS, LABELS, ticker)
    vendor = vendor_of(["date"] if layout.kind == "wide" else header.names)
    if layout.kind == "wide":
        role = "adj_close" if declared.get("adj_close") == EVERY_COLUMN else "close"
        layout = replace(layout, numbers={role: layout.numbers["close"]})
    for role, name in declared.items():
        if name and role in NUMBERS and role not in layout.numbers:
            raise header.lacks(role)
    if not any(role in layout.numbers for role in _PRICES):
        raise header.lacks("close")
    layout = replace(layout, numbers={role: layout.numbers[role] for role in useful(layout.numbers, vendor)})
    if "id" not in layout.labels:
        layout = replace(layout, labels={role: at for role, at in layout.labels.items() if role != "share_class"})
    names = {"date": header.names[header.need("date")]} | {role: header.names[at] for role, at in layout.labels.items()}
    for role, columns in layout.numbers.items():
        names[role] = EVERY_COLUMN if layout.kind == "wide" else header.names[columns[0]]
    return Form(layout.kind, vendor, tuple(names.items())), layout


def _conventional(entries: Entries, form: Form) -> Entries:
    """Undo the vendor's codes and units, and refuse values that cannot be."""
    numbers, labels, headers = dict(entries.numbers), dict(entries.labels), dict(form.columns)
    for role, values in entries.numbers.items():
        least = np.fmin.reduce(values, initial=1)
        floor = -1 if role.endswith("return") else 0
        if least < floor:
            if floor:
                values = np.where(np.isin(values, RETURN_CODES), np.nan, values)
            elif form.vendor.negative_quotes:
                values = np.abs(values) if role == "close" else np.where(values < 0, np.nan, values)
            if (below := values < floor).any():
                remedy = "Give returns as decimals (0.01 for 1%)." if floor else "Mend it, or leave the cell empty."
                if form.layout == "wide":
                    remedy += " A wide table holds prices, not returns."
                raise DataError(f"{entries.at(below.argmax())}: {role} is {values[below.argmax()]:g}. {remedy}")
        if least <= 0 and role in (*_PRICES, "cap", "shares_outstanding"):
            values = np.where(values == 0, np.nan, values)  # vendors write 0 for unknown
        numbers[role] = values * 1000 if key(headers[role]) in IN_THOUSANDS else values
    flag = labels.pop("delisted", None)
    if (returns := numbers.get("total_return")) is not None:
        gone = returns == -1
        if flag:
            gone |= np.array([text in ("Y", "TRUE", "1") for text in flag.texts])[flag.codes]
        if gone.any():
            numbers["delisting_return"] = np.where(gone, returns, numbers.get("delisting_return", np.nan))
            for role in numbers.keys() & {*_PRICES, "total_return"}:
                numbers[role] = np.where(gone, np.nan, numbers[role])
        elif "delisting_return" not in numbers:  # so that a folder's files keep the same roles
            numbers["delisting_return"] = np.broadcast_to(np.nan, len(returns))
    return replace(entries, numbers=numbers, labels=labels)


def _read(source: Source, wanted: Wanted, style: DateStyle) -> tuple[Form, Entries] | None:
    """None for a table with nothing in it."""
    table = open_prices(source, wanted)
    if not table.header.names:
        return None
    form, layout = _form(table.header, ticker_of(source))
    entries = read_entries(table, layout, style)
    return (form, _conventional(entries, form)) if entries.days.any() else None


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


def _read_all(files: Sequence[Path], wanted: Wanted, style: DateStyle) -> list[tuple[Form, Entries] | None]:
    def attempt(path: Path) -> list[tuple[Form, Entries] | None]:
        with suppress(AmbiguousDatesError):
            return [_read(path, wanted, style)]
        return []

    # Arrow parses without the interpreter's lock. More than a few threads would only queue for it.
    with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
        attempts = list(pool.map(attempt, files))
    # A new listing's few dates may be ambiguous where its neighbours' are not.
    style = replace(style, follow_shown=True)
    return [done[0] if done else _read(path, wanted, style) for path, done in zip(files, attempts, strict=True)]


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
    return Stocks(dates, about, panels, pd.concat([group.delistings for group in groups]), notes)


def read_prices(source: Source, declared: Declared, date_format: str | None, others: Collection[Path]) -> Prices:
    """`others` are the resolved paths of the run's other files, which are no stocks even if they lie among them."""
    wanted = Wanted("prices", headers_of("date", *NUMBERS, *LABELS), declared, series=True)
    style = DateStyle(date_format)
    name = source_name(source, "prices")
    notes: list[str] = []
    if isinstance(source, str | Path) and Path(source).is_dir():
        files = _stock_files(Path(source), others, notes)
        tables = _read_all(files, wanted, style)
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
    stocks = _join(name, [derive(name, Grid(name, parts), vendor) for (vendor, _), parts in alike.items()])
    return Prices(name, replace(stocks, notes=notes + stocks.notes), dict(forms))
