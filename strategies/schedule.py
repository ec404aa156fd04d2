"""When to rebalance. Time is cut into periods, and a period's last trading day is its turn.

A month, a week or a quarter has one period for each tranche. Only the date of the next trading day is needed, never a
later bar.
"""

from __future__ import annotations

import numpy as np

from switchnet.strategies.terms import WEEKDAYS, Terms

_MONTHS = {"monthly": 1, "quarterly": 3}
_THURSDAY = 3
"""The weekday from which numpy counts its days."""


def period(dates: np.ndarray, terms: Terms) -> np.ndarray:
    """A number that rises with each period. Its remainder by the number of tranches names the tranche."""
    days, tranches = dates.astype("datetime64[D]").astype(int), terms.tranches
    if terms.rebalance in _MONTHS:
        months = _MONTHS[terms.rebalance]
        cycle = dates.astype("datetime64[M]").astype(int) // months
        first, following = (_first_day(each * months) for each in (cycle, cycle + 1))
        return cycle * tranches + (days - first) * tranches // (following - first)
    if terms.rebalance == "weekly":
        week, weekday = np.divmod(days + _THURSDAY, 7)
        return week * tranches + np.minimum(weekday, WEEKDAYS - 1) * tranches // WEEKDAYS  # a weekend goes with Friday
    if terms.score_dates:
        return np.array(terms.score_dates, "datetime64[D]").searchsorted(dates)
    return days


def _first_day(months: np.ndarray) -> np.ndarray:
    return months.astype("datetime64[M]").astype("datetime64[D]").astype(int)


def turns(calendar: np.ndarray, terms: Terms) -> dict[np.datetime64, range]:
    """For each day of `calendar` but the last on which periods end, those periods.

    >>> days = np.array(["2024-03-27", "2024-03-28", "2024-04-01", "2024-04-05", "2024-04-08"], "datetime64[D]")
    >>> [str(day) for day in turns(days, Terms(rebalance="weekly"))]
    ['2024-03-28', '2024-04-05']
    """
    periods = period(calendar, terms)
    return {calendar[day]: range(periods[day], periods[day + 1]) for day in np.flatnonzero(np.diff(periods))}
