"""What happened next. This is the only code that reads past the day in question."""

from __future__ import annotations

import numpy as np

from switchnet.feeds.bars import MONTH, Bars


def forward_returns(bars: Bars, day: int, stocks: np.ndarray) -> np.ndarray:
    """Each stock's return over the 20 days after row `day`, or to its exit. NaN where the data ends sooner.

    It is by the marks that a position would be valued at, through halts and closes in doubt.
    """
    end = day + MONTH
    if end >= len(bars.dates):
        return np.full(len(stocks), np.nan)
    last = bars.mark[end, stocks]
    gone = np.flatnonzero(bars.age[end, stocks] <= MONTH)
    if len(gone):  # the ticker may be back by `end`, and no return spans such a gap
        exits = day + bars.age[day : end + 1, stocks[gone]].argmin(axis=0)
        last[gone] = bars.mark[exits, stocks[gone]]
    return last / bars.mark[day, stocks] - 1


def labels(returns: np.ndarray) -> np.ndarray:
    """1 for a return above the day's median, else 0."""
    return (returns > np.median(returns) if len(returns) else returns).astype(np.float32)
