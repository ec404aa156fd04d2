"""Trading days, which are known in advance."""

from __future__ import annotations

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

DAY = np.timedelta64(1, "D")
USUAL_YEAR = 252
"""Trading days in a year on a US exchange, by convention."""


def year_length(dates: ArrayLike) -> float:
    """Trading days in a year, by how densely `dates` lie. Days that may be a US exchange's give exactly 252.

    >>> days = np.arange("2015-01-01", "2020-01-01", dtype="datetime64[D]")
    >>> year_length(days), year_length(nyse_days(days[0], days[-1])), year_length(days[::7])
    (365.0, 252.0, 52.0)
    """
    days = np.unique(np.asarray(dates, "datetime64[D]"))
    if len(days) < 2:
        return float(USUAL_YEAR)
    steps, years = len(days) - 1, (days[-1] - days[0]) / DAY / 365.25
    # Holidays at a span's ends, and a closure such as September 2001, move a US count by up to nine days.
    # Over the decades the number of holidays has also varied, by a day or two a year.
    near_usual = abs(steps - USUAL_YEAR * years) <= 9 + 1.5 * years
    trades_at_weekends = np.is_busday(days, weekmask="Sat").any() and np.is_busday(days, weekmask="Sun").any()
    if near_usual and not trades_at_weekends:
        return float(USUAL_YEAR)
    return float(max(round(steps / years), 1))


def year_of(date: np.datetime64) -> int:
    return int(date.astype("datetime64[Y]").astype(int)) + 1970


@cache
def _sessions(first_year: int, last_year: int) -> np.ndarray:
    import exchange_calendars  # slow to import, and most runs take their calendar from the data

    nyse = exchange_calendars.get_calendar("XNYS", start=f"{first_year}-01-01", end=f"{last_year}-12-31")
    return nyse.sessions.to_numpy("datetime64[D]")


def nyse_days(first: np.datetime64, last: np.datetime64) -> np.ndarray:
    """The New York Stock Exchange's trading days from `first` to `last`, as datetime64[D]."""
    days = _sessions(year_of(first) // 10 * 10, year_of(last) // 10 * 10 + 9)
    return days[(days >= first) & (days <= last)]


def next_day(date: np.datetime64, calendar: np.ndarray | None = None) -> np.datetime64:
    """The trading day after `date`: by `calendar` as far as it reaches, and by the exchange's beyond."""
    if calendar is not None and len(calendar) and date < calendar[-1]:
        return calendar[calendar.searchsorted(date, side="right")]
    return nyse_days(date + DAY, date + 15 * DAY)[0]
