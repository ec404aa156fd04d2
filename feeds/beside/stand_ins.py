"""What stands in for the index and VIX, by request. Each day's value needs no later price."""

from __future__ import annotations

import numpy as np
import pandas as pd

from switchnet.feeds.bars import MONTH, Bars
from switchnet.feeds.calendar import year_length

HALF_LIFE = 10
"""Trading days. A plain month's window would equal the realised variance that the switch sets against VIX."""
_LEAST_VIX = 0.1
"""An index that stands still must not give a log of zero."""


def equal_index(bars: Bars) -> np.ndarray:
    """[date], from 1,000: equal amounts each day in every stock that was listed the day before, and a member.

    A close in doubt counts once it is trusted, so a bad tick never moves the index.
    """
    growth, before = np.ones(len(bars.dates)), bars.quotes(0).trusted_marks()
    for day in range(1, len(bars.dates)):
        held = bars.age[day - 1] > 0 if bars.member is None else (bars.age[day - 1] > 0) & bars.member[day - 1]
        marks = bars.quotes(day).trusted_marks()
        if held.any():
            growth[day] = np.mean(marks[held] / before[held])
        before = marks
    return 1000 * np.cumprod(growth)


def realized_vix(index: np.ndarray, dates: np.ndarray) -> np.ndarray:
    """[date]: the index's yearly volatility in points, weighted towards the newest days. NaN for its first month."""
    squares = pd.Series(np.log(index)).diff() ** 2
    variance = squares.ewm(halflife=HALF_LIFE, min_periods=MONTH).mean().to_numpy()
    # By the first year alone, so that more data never changes an earlier value.
    year = year_length(dates[dates < dates[0] + np.timedelta64(365, "D")])
    return np.maximum(100 * np.sqrt(year * variance), _LEAST_VIX)
