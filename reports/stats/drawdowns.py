"""The worst falls of a series of returns."""

from __future__ import annotations

from typing import NamedTuple

import pandas as pd

from switchnet.reports.stats.performance import drawdown


class Fall(NamedTuple):
    first: pd.Timestamp
    """The first day below the peak."""
    trough: pd.Timestamp
    last: pd.Timestamp
    recovered: pd.Timestamp | None
    """The first day back at the peak."""
    depth: float


def worst_falls(returns: pd.Series, count: int = 3) -> list[Fall]:
    """The deepest first. No two overlap."""
    below = drawdown(returns)
    under = below < 0
    spell = (~under).cumsum()[under]
    falls = []
    for number in below[under].groupby(spell).min().nsmallest(count).index:
        days = below[spell.index[spell == number]]
        after = below.index[below.index > days.index[-1]]
        falls.append(Fall(days.index[0], days.idxmin(), days.index[-1], after[0] if len(after) else None, days.min()))
    return falls


def share_of_peak(returns: pd.Series, fall: Fall) -> pd.Series:
    """The equity at each day's opening, over the peak's. Daily parts that are weighted by it add up to the depth."""
    return (1 + returns[fall.first : fall.trough]).cumprod().shift(fill_value=1)
