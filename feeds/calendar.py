"""Trading days, which are known in advance."""

from __future__ import annotations

from functools import cache

import numpy as np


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
    return nyse_days(date + 1, date + 15)[0]
