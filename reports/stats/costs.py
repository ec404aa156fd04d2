"""The same trades at another price. Only the proportional fee moves: borrow fees and impact stay as they were paid."""

from __future__ import annotations

import math

import pandas as pd

_BP = 1e-4


def net_at(returns: pd.DataFrame, paid_bps: float, cost_bps: float) -> pd.Series:
    """Daily net returns had each trade cost `cost_bps`. At `paid_bps` they are exactly the run's own."""
    return returns["net"] + (paid_bps - cost_bps) * _BP * returns["turnover"]


def break_even_bps(returns: pd.DataFrame, paid_bps: float) -> float:
    """The fee at which the mean return, and so the Sharpe, is zero. NaN if it loses even when trading is free."""
    free, traded = net_at(returns, paid_bps, 0).sum(), returns["turnover"].sum()
    return float(free / traded / _BP) if free > 0 and traded > 0 else math.nan
