"""Trading days, which are known in advance. A calendar is named as in exchange-calendars, such as XTKS or 24/7."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from functools import cache

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from switchnet.errors import DataError, SettingsError
from switchnet.feeds.holidays import listed_holidays

DAY = np.timedelta64(1, "D")
USUAL_YEAR = 252
"""Trading days in a year on a US exchange, by convention."""
NEW_YORK, WEEKDAYS, EVERY_DAY = "XNYS", "24/5", "24/7"
SUNDAY_EXCHANGES = ("XTAE", "XSAU")
"""Tel Aviv and Riyadh, whose weeks have run from Sunday to Thursday."""

_US_HOURS = (NEW_YORK, "XTSE", "XMEX", "XCBF", "CMES", "IEPA", "us_futures", WEEKDAYS)
"""Calendars whose day ends no earlier than New York's."""
_LARGEST = (WEEKDAYS, "XTKS", "XLON", "XSHG", "XHKG", "XPAR", "XETR", "XTSE", "XBOM", "XASX", "XSWX", "XTAI")
"""Tried first, since many small exchanges keep a large one's holidays."""
_JUDGED_ON = 3 * 366 * DAY
"""The newest dates say most about the coming ones."""
_SLIPS, _MOST_ODD, _MOST_MISSING = 0.005, 0.02, 0.1
"""Shares of the dates: those that differ in a clear fit; those that may in any; those that a file may simply lack."""
_EXCHANGE_YEARS = (225, 259)


def year_of(date: np.datetime64) -> int:
    return int(date.astype("datetime64[Y]").astype(int)) + 1970


def calendar_name(text: str) -> str:
    """The calendar's own name, from that or an alias in any case.

    >>> calendar_name("jpx")
    'XTKS'
    """
    import exchange_calendars  # only where it is needed, as it is slow to import

    names = {name.upper(): name for name in exchange_calendars.get_calendar_names()}
    if text.upper() not in names:
        near = difflib.get_close_matches(text.upper(), names)
        raise SettingsError(
            f"--calendar is {text!r}. Use 24/7, 24/5 or an exchange's code in exchange-calendars, such as "
            f"{', '.join(near or (NEW_YORK, 'XLON', 'XTKS'))}."
        )
    return exchange_calendars.resolve_alias(names[text.upper()])


@cache
def _decade(name: str, first_year: int) -> np.ndarray:
    """As much of it as the calendar knows."""
    import exchange_calendars

    name = calendar_name(name)
    start, end = pd.Timestamp(first_year, 1, 1), pd.Timestamp(first_year + 9, 12, 31)
    try:
        calendar = exchange_calendars.get_calendar(name, start=start, end=end)
    except ValueError:
        known = exchange_calendars.get_calendar(name)
        start, end = max(start, known.bound_min() or start), min(end, known.bound_max() or end)
        if start >= end:
            return np.empty(0, "datetime64[D]")
        calendar = exchange_calendars.get_calendar(name, start=start, end=end)
    return calendar.sessions.to_numpy("datetime64[D]")


def trading_days(name: str, first: np.datetime64, last: np.datetime64) -> np.ndarray:
    """The calendar's days from `first` to `last`, as datetime64[D]."""
    decades = range(year_of(min(first, last)) // 10 * 10, year_of(last) + 1, 10)
    days = np.concatenate([_decade(name, year) for year in decades])
    return days[(days >= first) & (days <= last)]


def nyse_days(first: np.datetime64, last: np.datetime64) -> np.ndarray:
    return trading_days(NEW_YORK, first, last)


def next_day(date: np.datetime64, dates: np.ndarray, name: str) -> np.datetime64:
    """The trading day after `date`: by `dates` as far as they reach, and by the named calendar beyond."""
    if date < dates[-1]:
        return dates[dates.searchsorted(date, side="right")]
    coming = trading_days(name, date + DAY, date + 60 * DAY)
    if not len(coming):
        raise DataError(f"The calendar {name} has no day after {date}. Update exchange-calendars, or give --calendar.")
    return coming[0]


def today_at(name: str) -> np.datetime64:
    """The date now, where the exchange is."""
    import exchange_calendars

    return np.datetime64(pd.Timestamp.now(exchange_calendars.get_calendar(name).tz).date())


def _newest(dates: np.ndarray) -> np.ndarray:
    return dates[dates > dates[-1] - _JUDGED_ON]


def _differences(name: str, days: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those of the days on which the calendar is closed, and the days between them that only it has."""
    open_days = trading_days(name, days[0], days[-1])
    return np.setdiff1d(days, open_days, assume_unique=True), np.setdiff1d(open_days, days, assume_unique=True)


def _trades_at_weekends(days: np.ndarray) -> bool:
    return bool(np.is_busday(days, weekmask="Sat").any() and np.is_busday(days, weekmask="Sun").any())


def _may_fit(name: str, days: np.ndarray) -> bool:
    span = np.arange(days[0], days[-1] + DAY)
    decades = range(year_of(days[0]) // 10 * 10, year_of(days[-1]) + 1, 10)
    holidays = np.concatenate([listed_holidays(name, year, year + 9) for year in decades])
    odd = np.setxor1d(span[np.is_busday(span, holidays=holidays)], days, assume_unique=True)
    return len(odd) <= (_MOST_ODD + _SLIPS) * len(days)


def _candidates(days: np.ndarray) -> Iterable[str]:
    import exchange_calendars

    if np.is_busday(days).mean() < 1 - _MOST_ODD:
        return SUNDAY_EXCHANGES
    if len(_differences(WEEKDAYS, days)[1]) > 2 * _MOST_MISSING * len(days):  # no exchange has so many holidays
        return [WEEKDAYS]
    names = dict.fromkeys([*_LARGEST, *exchange_calendars.get_calendar_names(include_aliases=False)])
    return (name for name in names if name == WEEKDAYS or _may_fit(name, days))


def _keeps_us_holidays(days: np.ndarray) -> bool:
    """Memorial Day, Labor Day and Thanksgiving. They spare US data the second that it takes to build a calendar."""
    januaries = np.unique(days.astype("datetime64[Y]")).astype("datetime64[M]")
    holidays = np.concatenate(
        [
            np.busday_offset(januaries + np.timedelta64(months, "M"), weeks, "forward", weekmask=weekday)
            for months, weeks, weekday in ((5, -1, "Mon"), (8, 0, "Mon"), (10, 3, "Thu"))
        ]
    )
    holidays = holidays[(holidays > days[0]) & (holidays < days[-1])]
    return len(holidays) >= 3 and not np.isin(holidays, days).any() and bool(np.is_busday(days).all())


def fitting_calendar(dates: np.ndarray) -> str | None:
    """The calendar that the last three years of these ascending dates follow, if there is one."""
    days = _newest(dates)
    # Every other exchange is open on several of New York's holidays each year.
    if _keeps_us_holidays(days) or len(_differences(NEW_YORK, days)[0]) <= _SLIPS * len(days):
        return NEW_YORK
    if _trades_at_weekends(days) and len(_differences(EVERY_DAY, days)[1]) <= _MOST_MISSING * len(days):
        return EVERY_DAY
    odd = {}
    for name in _candidates(days):
        odd[name] = sum(map(len, _differences(name, days))) / len(days)
        if odd[name] <= _SLIPS:
            break
    best = min(odd, key=odd.__getitem__)
    return best if odd[best] <= _MOST_ODD else None


def plain_calendar(dates: np.ndarray) -> str:
    """One with no holidays, for dates that follow no exchange."""
    return EVERY_DAY if _trades_at_weekends(dates) else WEEKDAYS


def refuse_misfit(name: str, dates: np.ndarray) -> None:
    days = _newest(dates)
    closed, lacking = _differences(name, days)
    if len(closed) > _MOST_ODD * len(days) / 2:
        problem = f"have {len(closed):,} days on which it is closed, such as {closed[0]}"
    elif len(lacking) > _MOST_MISSING * len(days):
        problem = f"lack {len(lacking):,} of its days, such as {lacking[0]}"
    else:
        return
    better = fitting_calendar(dates) or plain_calendar(dates)
    raise DataError(f"--calendar {name} does not fit: since {days[0]} the prices {problem}. Use --calendar {better}.")


def default_lag(name: str | None) -> int:
    """Trading days by which the index and VIX are delayed. Elsewhere the day ends before a US close is known."""
    return 0 if name in _US_HOURS else 1


def year_length(dates: ArrayLike) -> float:
    """Trading days in a year: 252 on a US exchange, another exchange's mean, or else by how densely `dates` lie.

    >>> days = np.arange("2015-01-01", "2020-01-01", dtype="datetime64[D]")
    >>> [year_length(trading_days(name, days[0], days[-1])) for name in ("XNYS", "XTKS", "24/7")]
    [252.0, 244.0, 365.0]
    >>> year_length(days[::7])
    52.0
    """
    days = np.unique(np.asarray(dates, "datetime64[D]"))
    if len(days) < 2:
        return float(USUAL_YEAR)
    steps, years = len(days) - 1, (days[-1] - days[0]) / DAY / 365.25
    if _EXCHANGE_YEARS[0] <= steps / years <= _EXCHANGE_YEARS[1]:
        name = fitting_calendar(days)
        if name not in (None, NEW_YORK, WEEKDAYS):
            return _mean_year(name, year_of(days[0]), year_of(days[-1]))
    # Holidays at a span's ends, and a closure such as September 2001, move a US count by up to nine days.
    # Over the decades the number of holidays has also varied, by a day or two a year.
    if abs(steps - USUAL_YEAR * years) <= 9 + 1.5 * years and not _trades_at_weekends(days):
        return float(USUAL_YEAR)
    return float(max(round(steps / years), 1))


@cache
def _mean_year(name: str, first: int, last: int) -> float:
    days = trading_days(name, np.datetime64(f"{first}-01-01"), np.datetime64(f"{last}-12-31"))
    return float(round(len(days) / (year_of(days[-1]) - year_of(days[0]) + 1)))
