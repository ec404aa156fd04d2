"""Trading days, which are known in advance."""

from __future__ import annotations

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

DAY = np.timedelta64(1, "D")
USUAL_YEAR = 252
"""Trading days in a year on a US exchange, by convention."""


def year_length(dates: ArrayLike) -> float:
    """Trading days in a year, by how densely the ascending `dates` lie. A count that may be 252 is taken as 252.

    >>> days = np.arange("2015-01-01", "2020-01-01", dtype="datetime64[D]")
    >>> year_length(days), year_length(nyse_days(days[0], days[-1])), year_length(days[::7])
    (365.0, 252.0, 52.0)
    """
    days = np.asarray(dates, "datetime64[D]")
    if len(days) < 2:
        return float(USUAL_YEAR)
    measured = 365.25 * (len(days) - 1) / ((days[-1] - days[0]) / DAY)
    # Where its ends and its holidays happen to fall moves a span's count by about four days.
    doubt = 2 + USUAL_YEAR * 4 / len(days)
    return float(USUAL_YEAR if abs(measured - USUAL_YEAR) <= doubt else round(measured))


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
