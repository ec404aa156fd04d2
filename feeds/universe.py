"""Who may be scored and traded on a day, from what was known at its close."""

from __future__ import annotations

import numpy as np

from switchnet.feeds.bars import HISTORY, Bars
from switchnet.feeds.filters import Universe

LIQUIDITY_DAYS = 60


def median_volume(bars: Bars, stocks: np.ndarray) -> np.ndarray:
    """Median dollar volume over those of the last 60 days that have one. NaN if none has."""
    assert bars.dollar_volume is not None
    days = np.ascontiguousarray(bars.dollar_volume[-LIQUIDITY_DAYS:].T[stocks])
    days.sort(axis=1)  # NaN sorts last
    known = np.full(len(stocks), days.shape[1])
    gaps = np.flatnonzero(np.isnan(days[:, -1]))
    known[gaps] -= np.isnan(days[gaps]).sum(axis=1)
    rows = np.arange(len(stocks))
    return (days[rows, (known - 1) // 2] + days[rows, known // 2]) / 2


def eligible(bars: Bars, rules: Universe, candidates: np.ndarray | None = None) -> np.ndarray:
    """Columns of the stocks in the universe on the last day of `bars`, ascending.

    `candidates` is a mask over stocks. By default it is those with the history that the models' inputs need.
    """
    if candidates is None:
        candidates = bars.age[-1] > HISTORY
    passing = candidates & bars.live[-1] & (bars.traded[-1] > rules.min_price)
    if bars.member is not None:
        passing &= bars.member[-1]
    stocks = np.flatnonzero(passing)
    if bars.cap is not None:
        size = bars.cap[-1, stocks]
        large = size > rules.min_cap
    elif bars.dollar_volume is not None:
        size = median_volume(bars, stocks)
        large = size >= rules.min_volume
    else:
        return stocks
    stocks, size = stocks[large], size[large]
    if len(stocks) > rules.max_names:  # stocks tied for the last place all stay, so that names never decide
        stocks = stocks[size >= np.partition(size, -rules.max_names)[-rules.max_names]]
    return stocks
