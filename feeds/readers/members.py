"""Index membership by date, from periods, dated lists or a wide table of ones and zeros."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from switchnet.errors import DataError
from switchnet.feeds.names.directory import NO_STOCK, Directory, entries_by_name
from switchnet.feeds.names.tickers import some
from switchnet.feeds.readers.stocks import STOCK_ROLES, Labels, match_stocks, names_stocks, read_labels, stock_columns
from switchnet.feeds.readers.vendors import headers_of
from switchnet.feeds.sources import Source
from switchnet.feeds.tables.cells import Cells
from switchnet.feeds.tables.dates import END_OF_TIME, NO_DAY, DateStyle, looks_like_date, read_days, to_days
from switchnet.feeds.tables.headers import Declared, Header, Wanted
from switchnet.feeds.tables.opening import Table, open_table

_YES = re.compile(r"(?i)true|yes|y|x|(?=.*[1-9])\d*[.,]?\d*(e-?\d+)?%?")  # an index weight will do
_NO = re.compile(r"(?i)|false|no|n|nan|na|0*[.,]?0*%?")
_CHANGES = {"action", "change", "event"}


def _flags(cells: Cells, column: int) -> np.ndarray:
    codes, texts = cells.distinct(column)
    yes, no = (np.array([bool(p.fullmatch(text)) for text in texts.to_pylist()])[codes] for p in (_YES, _NO))
    if (neither := ~(yes | no)).any():
        problem = f"{texts[codes[neither.argmax()]]} under {cells.headers[column]} is neither 1 nor 0. Mend it."
        raise cells.place.error(neither.argmax(), problem)
    return yes


def _until_next(days: np.ndarray) -> np.ndarray:
    """For each day, the eve of the table's next date: a list holds until the next one."""
    dates = np.append(np.unique(days), END_OF_TIME + 1)
    return dates[dates.searchsorted(days, side="right")] - 1


@dataclass(frozen=True)
class _Periods:
    """Entry i is a member from day `first[i]` to day `last[i]`, both included."""

    labels: Mapping[str, Labels]
    first: np.ndarray
    last: np.ndarray


def _wide(table: Table, date: int, style: DateStyle) -> _Periods:
    columns = table.header.others(date)
    cells = table.read([date, *columns])
    days = read_days(cells, date, style)
    codes, rows = np.nonzero(np.array([_flags(cells, column) for column in columns]) & (days != NO_DAY))
    tickers = Labels(codes, [table.header.names[column] for column in columns])
    return _Periods({"ticker": tickers}, days[rows], _until_next(days)[rows])


def _one_name_each(periods: _Periods) -> _Periods:
    """One cell may list all of a day's members."""
    if "id" in periods.labels:
        return periods
    cells = periods.labels["ticker"]
    names = pd.Series(cells.texts, dtype=object).str.split(",").explode().str.strip(" []'\"")
    codes, distinct = pd.factorize(names)
    rows = pd.DataFrame({"first": periods.first, "last": periods.last}, cells.codes)
    rows = rows.join(pd.Series(codes, names.index, name="code"))
    tickers = Labels(rows["code"].to_numpy(np.intp), list(distinct))
    return _Periods({"ticker": tickers}, rows["first"].to_numpy(), rows["last"].to_numpy())


def _long(table: Table, style: DateStyle) -> _Periods:
    header = table.header
    naming = stock_columns(header)
    start, end, flag = map(header.find, ("start", "end", "member"))
    date = header.date if start is None and end is None else None
    if header.date is not None and _CHANGES & set(header.keys):
        raise DataError(f"{header.source} lists changes. Give each member's ticker, start and end instead.")
    if date is None and start is None and end is None and any(map(looks_like_date, header.sample)):
        raise header.lacks("start")
    cells = table.read([*naming.values(), start, end, date, flag])
    labels = read_labels(cells, naming)
    keep = ~np.all([column.blank for column in labels.values()], axis=0)
    first, last = np.full(len(keep), NO_DAY), np.full(len(keep), END_OF_TIME)
    if flag is not None:
        keep &= _flags(cells, flag)
    if date is not None:
        first = read_days(cells, date, style)
        last = _until_next(first)
        keep &= first != NO_DAY
    if start is not None:
        first = read_days(cells, start, style, open_ended=True)
    if end is not None:
        last = read_days(cells, end, style, open_ended=True)
        last[last == NO_DAY] = END_OF_TIME
    if (backwards := last < first).any():
        raise cells.place.error(backwards.argmax(), "the membership ends before it starts. Mend the dates.")
    return _one_name_each(
        _Periods({role: column.only(keep) for role, column in labels.items()}, first[keep], last[keep])
    )


def _with_implied_header(header: Header) -> Header:
    """A table with no header is a list of tickers, or has a ticker, a start and an end, as qlib writes it."""
    if header.others():
        return header
    if len(header.names) == 1:
        return replace(header, names=["ticker"])
    if len(header.names) == 3 and looks_like_date(header.first(1)):
        return replace(header, names=["ticker", "start", "end"])
    return header


def _of_stocks(periods: _Periods, directory: Directory) -> pd.DataFrame:
    """The periods as `stock` (a column, or NO_STOCK), `name`, `first` and `last`.

    A ticker that one stock had during a period means that stock throughout, so a renamed member stays one. Where
    several had it, each is a member while it did.
    """
    found = match_stocks(periods.labels, directory)
    names, stocks = found.names, found.columns.copy()
    first, last = to_days(periods.first), to_days(periods.last)
    whole = np.ones(len(stocks), bool)
    parts = []
    if not found.by_id and directory.dates_matter(names.texts):
        for code, entries in entries_by_name(names.texts, names.codes):
            spells = directory.spells_of(names.texts[code])
            if len({spell.stock for spell in spells}) < 2:
                continue
            overlaps = np.array([(first[entries] <= s.last) & (last[entries] >= s.first) for s in spells])
            shared = overlaps.sum(axis=0) > 1
            whole[entries[shared]] = False
            for spell, overlap in zip(spells, overlaps, strict=True):
                stock, cut = directory.column[spell.stock], entries[overlap & shared]
                stocks[entries[overlap]] = stock
                bounds = {"first": np.maximum(first[cut], spell.first), "last": np.minimum(last[cut], spell.last)}
                parts.append(pd.DataFrame({"stock": stock, "name": code, **bounds}))
    uncut = pd.DataFrame({"stock": stocks, "name": names.codes, "first": first, "last": last})[whole]
    table = pd.concat([uncut, *parts])
    return table.assign(name=np.array(names.texts, object)[table["name"]])


def read_members(
    source: Source, dates: pd.DatetimeIndex, directory: Directory, declared: Declared, date_format: str | None
) -> tuple[np.ndarray, list[str]]:
    """Whether each stock is a member on each date, and what to warn of."""
    roles = headers_of("date", *STOCK_ROLES, "start", "end", "member")
    table = open_table(source, Wanted("members", roles, declared))
    header, style = _with_implied_header(table.header), DateStyle(date_format)
    table = replace(table, header=header)
    notes = []
    named = names_stocks([role for role in STOCK_ROLES if header.all_of(role)])
    if header.date is not None and len(header.others(header.date)) > 1 and not named:
        periods = _wide(table, header.date, style)
    else:
        periods = _long(table, style)
    if (periods.last == END_OF_TIME).all():
        notes.append("No member ever leaves the index, so the list holds survivors only. This biases every result.")
    spans = _of_stocks(periods, directory)
    columns = spans["stock"].to_numpy()
    starts, stops = dates.searchsorted(spans["first"]), dates.searchsorted(spans["last"], side="right")
    changes = np.zeros((len(dates) + 1, len(directory.tickers) + 1), np.int32)  # the spare column takes NO_STOCK
    np.add.at(changes, (starts, columns), 1)
    np.add.at(changes, (stops, columns), -1)
    member = np.ascontiguousarray(np.add.accumulate(changes, axis=0, out=changes)[:-1, :-1] > 0)
    if not member.any():
        raise DataError(f"{header.source}: none of the stocks is ever a member. Check its tickers and its dates.")
    if absent := sorted(set(spans["name"][(columns == NO_STOCK) & (stops > starts)]) - {""}):
        notes.append(f"Members that have no prices: {some(absent)}.")
    if len(vacant := dates[~member.any(axis=1)]):
        notes.append(
            f"No stock is a member on {len(vacant):,} days from {vacant[0]:%Y-%m-%d} to {vacant[-1]:%Y-%m-%d}."
        )
    return member, notes
