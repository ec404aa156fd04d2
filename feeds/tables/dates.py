"""Dates in any common spelling, as day numbers. Day and month are never told apart by a guess."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from switchnet.errors import DataError
from switchnet.feeds.tables.cells import Cells

NO_DAY = 0
_ORIGIN = date(1899, 12, 30)  # a day number is a spreadsheet's serial number
_UNIX = (date(1970, 1, 1) - _ORIGIN).days
END_OF_TIME = (date(2200, 1, 1) - _ORIGIN).days
SUNDAY = 1
"""A day number modulo 7. Saturday is 0."""

_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_MONTH = rf"(?P<m>{_MONTHS})[a-z]*\.?"
_TIME = r"(?:(?:t|,? +)\d\d?:\d\d.*)?"
_SPELLINGS = [
    re.compile(rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?{pattern}{_TIME}")
    for pattern in (
        r"(?P<y>\d{4})[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?)",
        r"(?P<y>(?:19|2\d|99)\d\d)(?P<m>[01]\d)(?P<d>[0-3]\d)(?:\.0*)?",
        r"(?P<a>\d\d?)[-/.] ?(?P<b>\d\d?)[-/.] ?(?P<y>\d{4}|\d\d)",
        rf"(?P<d>\d\d?)\.?[-/ ]?{_MONTH}[-/, ]*(?P<y>\d{{4}}|\d\d)",
        rf"{_MONTH}[-/ ](?P<d>\d\d?)[-/, ]+(?P<y>\d{{4}}|\d\d)",
        rf"(?P<y>\d{{4}})[-/ ]{_MONTH}[-/ ](?P<d>\d\d?)",
    )
]
_ANY_DATE = re.compile(r"\d[-/. ]+\d+[-/. ]+\d|\d{8}|[^\W\d]\W*\d")  # rules out words and prices at little cost
_SERIAL = re.compile(r"[1-7]\d{4}(\.\d*)?")
_UNIX_TIME = re.compile(r"(\d{9,10})(\d{3}|\d{6}|\d{9})?")
_NOT_PLAIN = re.compile(r"\d\d?\D+\d\d?\D+\d\d\b|\d{5}\b|\d{9}")
_MOST_ON_WEEKENDS = 0.15
"""Dates that are read in the wrong order fall on weekends two times in seven."""
_STILL_OPEN = ("", "nat", "nan", "na", "n/a", "null", "none", "-", "present", "current")


class AmbiguousDatesError(DataError):
    """The dates can be read both day first and month first."""


@dataclass(frozen=True)
class DateStyle:
    """What settles ambiguous dates: --date-format, or else the order that the other files of a folder showed."""

    format: str | None = None
    shown: set[int] = field(default_factory=set)
    """The orders that files have shown so far: 0 for the month first, 1 for the day first."""
    follow_shown: bool = False


def to_days(days: np.ndarray) -> np.ndarray:
    """Day numbers as datetime64[D]."""
    return (days.astype(np.int64) - _UNIX).astype("datetime64[D]")


def to_dates(days: np.ndarray) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(to_days(days).astype("datetime64[ns]"))


def day_text(day: int | np.integer) -> str:
    return str(_ORIGIN + timedelta(int(day)))


def _day(year: int, month: int, day: int) -> int:
    try:
        return max((date(year, month, day) - _ORIGIN).days, NO_DAY)
    except ValueError:
        return NO_DAY


def _match(text: str) -> re.Match[str] | None:
    text = unicodedata.normalize("NFKC", text).strip().lower()
    return next(filter(None, (spelling.fullmatch(text) for spelling in _SPELLINGS)), None)


def looks_like_date(text: str) -> bool:
    return len(text) > 5 and _ANY_DATE.search(text) is not None and _match(text) is not None


@lru_cache(maxsize=1 << 16)
def _readings(text: str) -> tuple[int, int]:
    """The day if the month comes first, and if the day does."""
    if match := _match(text):
        parts, year = match.groupdict(), int(match["y"])
        if len(match["y"]) == 2:
            year += 2000 if year < 69 else 1900  # as strptime does
        if "a" in parts:
            return _day(year, int(parts["a"]), int(parts["b"])), _day(year, int(parts["b"]), int(parts["a"]))
        month = int(parts["m"]) if parts["m"].isdigit() else _MONTHS.split("|").index(parts["m"]) + 1
        day = _day(year, month, int(parts["d"]))
    elif match := _UNIX_TIME.fullmatch(text):
        day = _UNIX + int(match[1]) // 86_400
    else:
        day = int(float(text)) if _SERIAL.fullmatch(text) else NO_DAY
    return day, day


@lru_cache(maxsize=1 << 16)
def _formatted(text: str, date_format: str) -> int:
    try:
        return _day(*datetime.strptime(text, date_format).timetuple()[:3])
    except (ValueError, re.error):
        return NO_DAY


def _from_arrow(values: pa.Array | pa.ChunkedArray) -> np.ndarray:
    if pa.types.is_timestamp(values.type) and values.type.tz:
        values = pc.local_timestamp(values)
    days = values if values.type == pa.date32() else values.cast(pa.date32())
    days = (days.combine_chunks() if isinstance(days, pa.ChunkedArray) else days).view(pa.int32())
    return (days.fill_null(NO_DAY - _UNIX) if days.null_count else days).to_numpy() + _UNIX


def _spelled(cells: Cells, codes: np.ndarray, texts: list[str], style: DateStyle) -> np.ndarray:
    """The day of each distinct text, NO_DAY where it is none."""

    def first(flags: np.ndarray) -> tuple[int, str]:
        row = int(flags[codes].argmax())
        return row, texts[codes[row]]

    both = np.array(list(zip(*map(_readings, texts), strict=True)), np.int32)
    valid = both != NO_DAY
    if style.format:
        # One --date-format serves every file, so a file that it does not fit is read as if none were given.
        for tried in (texts, [text.partition(" ")[0] for text in texts]):
            days = np.array([_formatted(text, style.format) for text in tried], np.int32)
            if days.any() and days[valid.any(axis=0)].all():
                return days
    month_first, day_first = valid[0] & ~valid[1], valid[1] & ~valid[0]
    remedy = "Give --date-format, such as %m/%d/%Y or %d/%m/%Y, spelled as the file is."
    if month_first.any() and day_first.any():
        (row, text), (other_row, other) = first(day_first), first(month_first)
        raise cells.place.error(
            row,
            f"{text} has its day first, but {other} ({cells.place.at(other_row)}) its month. Write all dates one way.",
        )
    order = int(day_first.any())
    if month_first.any() or day_first.any():
        style.shown.add(order)
    elif (differ := both[0] != both[1]).any():
        if not (style.follow_shown and len(style.shown) == 1):
            row, text = first(differ)
            raise AmbiguousDatesError(f"{cells.place.at(row)}: day and month cannot be told apart in {text}. {remedy}")
        (order,) = style.shown
    # 16/01/04 may have its year first, and a serial number may count from 1904. Read wrongly, both land on weekends.
    weekend = valid[order] & (both[order] % 7 <= SUNDAY)
    if weekend.sum() > max(1, _MOST_ON_WEEKENDS * len(texts)):
        row, text = first(weekend)
        if _NOT_PLAIN.match(text):
            problem = f"{text} and many other dates fall on weekends as read. Write them as 2016-01-31."
            raise cells.place.error(row, f"{problem} Or: {remedy}")
    return both[order]


def read_days(cells: Cells, column: int, style: DateStyle, *, open_ended: bool = False) -> np.ndarray:
    """Day numbers, int32. A time of day is dropped, in its own zone. NO_DAY marks a blank, or a note below the table.

    `open_ended` is for the bounds of a period, where "present" and 9999-12-31 mean that it has none.
    """
    values = cells.columns[column]
    if pa.types.is_date(values.type) or pa.types.is_timestamp(values.type):
        days = _from_arrow(values)
    else:
        codes, distinct = cells.distinct(column)
        try:
            days = _from_arrow(distinct)[codes]
        except pa.ArrowInvalid:
            texts = distinct.to_pylist()
            days = _spelled(cells, codes, texts, style)[codes]
            undated = np.flatnonzero(days == NO_DAY)
            last = len(days) if open_ended or not days.any() else len(days) - (days[::-1] != NO_DAY).argmax()
            for row in undated:
                text = texts[codes[row]]
                if text.lower() not in _STILL_OPEN and (row < last or text[0].isdigit() or looks_like_date(text)):
                    problem = f"{text!r} is not a date. Mend it, or give --date-format, such as %d/%m/%Y."
                    raise cells.place.error(row, problem) from None
    if open_ended:
        return days.clip(NO_DAY, END_OF_TIME)
    if days.min(initial=NO_DAY) < NO_DAY or days.max(initial=NO_DAY) >= END_OF_TIME:
        row = ((days < NO_DAY) | (days >= END_OF_TIME)).argmax()
        raise cells.place.error(row, "the date is not between 1900 and 2199. Mend it.")
    return days
