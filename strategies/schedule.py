"""When to rebalance. The month is cut into one period for each tranche, and a period's last trading day is its turn.

With one tranche that is the month end. Only the date of the next trading day is needed, never a later bar.
"""

from __future__ import annotations

import numpy as np


def period(dates: np.ndarray, tranches: int) -> np.ndarray:
    """A number that rises by one with each period. Its remainder by `tranches` names the tranche."""
    month = dates.astype("datetime64[M]")
    first, following = month.astype("datetime64[D]"), (month + np.timedelta64(1, "M")).astype("datetime64[D]")
    return month.astype(int) * tranches + (dates - first) * tranches // (following - first)


def turns(calendar: np.ndarray, tranches: int) -> dict[np.datetime64, range]:
    """For each day of `calendar` but the last on which periods end, those periods."""
    periods = period(calendar, tranches)
    return {calendar[day]: range(periods[day], periods[day + 1]) for day in np.flatnonzero(np.diff(periods))}
