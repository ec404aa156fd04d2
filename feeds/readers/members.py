"""Index membership by date, from periods, dated lists or a wide table of ones and zeros."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

from switchnet.errors import DataError
from switchnet.feeds.readers.lists import stock_column
from switchnet.feeds.readers.vendors import headers_of
from switchnet.feeds.sources import Source
from switchnet.feeds.tables.cells import Cells
from switchnet.feeds.tables.dates import END_OF_TIME, NO_DAY, DateStyle, looks_like_date, read_days, to_dates
from switchnet.feeds.tables.headers import Declared, Wanted
from switchnet.feeds.tables.opening import Table, open_table
from switchnet.feeds.tickers import match_tickers, some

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


def _wide(table: Table, date: int, style: DateStyle) -> tuple[list[str], np.ndarray, np.ndarray, np.ndarray]:
    columns = table.header.others(date)
    cells = table.read([date, *columns])
    days = read_days(cells, date, style)
    codes, rows = np.nonzero(np.array([_flags(cells, column) for column in columns]) & (days != NO_DAY))
    return [table.header.names[column] for column in columns], codes, days[rows], _until_next(days)[rows]


def _long(
    table: Table, stock: int, style: DateStyle, notes: list[str]
) -> tuple[list[str], np.ndarray, np.ndarray, np.ndarray]:
    header = table.header
    start, end, flag = map(header.find, ("start", "end", "member"))
    date = header.date if start is None and end is None else None
    if header.date is not None and _CHANGES & set(header.keys):
        raise DataError(f"{header.source} lists changes. Give each member's ticker, start and end instead.")
    if date is start is end is None and any(map(looks_like_date, header.sample)):
        raise header.lacks("start")
    cells = table.read([stock, start, end, date, flag])
    codes, texts = cells.distinct(stock)
    first, last = np.full(len(codes), NO_DAY), np.full(len(codes), END_OF_TIME)
    keep = np.ones(len(codes), bool) if flag is None else _flags(cells, flag)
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
    if (last[keep] == END_OF_TIME).all():
        notes.append("No member ever leaves the index, so the list holds survivors only. This biases every result.")
    # One cell may list all of a day's members.
    names = pd.Series(texts.to_pylist(), dtype=object).str.split(",").explode().str.strip(" []'\"")
    spelled, distinct = pd.factorize(names)
    rows = pd.DataFrame({"first": first[keep], "last": last[keep]}, codes[keep])
    rows = rows.join(pd.Series(spelled, names.index, name="code"))
    return list(distinct), rows["code"].to_numpy(), rows["first"].to_numpy(), rows["last"].to_numpy()


def read_members(
    source: Source, dates: pd.DatetimeIndex, about: pd.DataFrame, declared: Declared, date_format: str | None
) -> tuple[np.ndarray, list[str]]:
    """Whether each stock in `about` is a member on each date, and what to warn of. A period includes both its ends."""
    roles = headers_of("date", "ticker", "id", "start", "end", "member")
    table = open_table(source, Wanted("members", roles, declared))
    header, style = table.header, DateStyle(date_format)
    notes: list[str] = []
    if (
        header.date is not None
        and len(header.others(header.date)) > 1
        and not (header.all_of("ticker") or header.all_of("id"))
    ):
        ours = list(about.index)
        names, codes, first, last = _wide(table, header.date, style)
    else:
        stock, ours = stock_column(header, about)
        names, codes, first, last = _long(table, stock, style, notes)
    starts, stops = dates.searchsorted(to_dates(first)), dates.searchsorted(to_dates(last), side="right")
    columns = match_tickers(names, ours)[codes]
    changes = np.zeros((len(dates) + 1, len(ours) + 1), np.int32)  # the spare column takes those with no prices
    np.add.at(changes, (starts, columns), 1)
    np.add.at(changes, (stops, columns), -1)
    member = np.ascontiguousarray(np.add.accumulate(changes, axis=0, out=changes)[:-1, :-1] > 0)
    if not member.any():
        raise DataError(f"{header.source}: none of the stocks is ever a member. Check its tickers and its dates.")
    if absent := sorted(filter(None, (names[code] for code in np.unique(codes[(columns < 0) & (stops > starts)])))):
        notes.append(f"Members that have no prices: {some(absent)}.")
    if len(vacant := dates[~member.any(axis=1)]):
        notes.append(
            f"No stock is a member on {len(vacant):,} days from {vacant[0]:%Y-%m-%d} to {vacant[-1]:%Y-%m-%d}."
        )
    return member, notes
