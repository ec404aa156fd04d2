"""An exchange's holidays without its calendar, which is slow to build: it works them out from 1970 to 2200."""

from __future__ import annotations

from functools import cache

import numpy as np
import pandas as pd


@cache
def listed_holidays(name: str, first_year: int, last_year: int) -> np.ndarray:
    """As datetime64[D], and perhaps with some of other years. Empty for a calendar that the user has registered."""
    from exchange_calendars import ExchangeCalendar

    kinds = [ExchangeCalendar]
    for parent in kinds:
        kinds += parent.__subclasses__()
    holidays: list[pd.Timestamp] = []
    if kind := next((kind for kind in kinds if vars(kind).get("name") == name), None):
        unbuilt = object.__new__(kind)
        holidays += list(unbuilt.adhoc_holidays)
        if (rules := unbuilt.regular_holidays) is not None:
            holidays += list(rules.holidays(f"{first_year}-01-01", f"{last_year}-12-31"))
    return np.array([pd.Timestamp(day).date() for day in holidays], "datetime64[D]")
