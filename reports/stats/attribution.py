"""Where returns came from: the two legs, sectors, the market and factors.

Yearly rates here are the daily mean times `year`, the trading days in a year. They are
not compounded, so that the parts add up.
"""

from __future__ import annotations

import numpy as np
import pandas as pd

FACTORS = {
    "mkt_rf": "Market",
    "smb": "Size",
    "hml": "Value",
    "rmw": "Profitability",
    "cma": "Investment",
    "mom": "Momentum",
    "st_rev": "Reversal",
}
RISKS = {"benchmark": "Benchmark"} | FACTORS


def legs(returns: pd.DataFrame, year: float) -> pd.Series:
    """Yearly long, short, gross, cost, borrow, any interest and net, then the mean exposures."""
    rates = returns.filter(["long", "short", "gross", "cost", "borrow", "interest", "net"]).mean() * year
    return pd.concat([rates, returns[["long_exposure", "short_exposure"]].mean()])


def by_sector(sectors: pd.DataFrame | None, days: int, year: float) -> pd.Series:
    """Each sector's yearly contribution before costs, from a backtest's monthly table. Empty if it has none."""
    if sectors is None:
        return pd.Series(dtype=float)
    return sectors.groupby("sector")["gross"].sum() * year / days


def factor_returns(market: pd.DataFrame) -> pd.DataFrame:
    """The factors that have data, if any. The benchmark is added if the market factor is not among them."""
    factors = market.filter(list(FACTORS)).dropna(axis="columns", how="all")
    if factors.empty or "mkt_rf" in factors:
        return factors
    return factors.assign(benchmark=market["benchmark"])


def rolling_betas(returns: pd.Series, factors: pd.DataFrame, window: int) -> pd.DataFrame:
    """Loadings on all the factors together, over the `window` days up to each. Days that lack one are left out."""
    factors = factors.reindex(returns.index).dropna()
    columns = np.column_stack([np.ones(len(factors)), factors, returns[factors.index]])
    sums = np.cumsum(columns[:, :, None] * columns[:, None, :], axis=0)
    sums = np.concatenate([np.zeros((1, *sums.shape[1:])), sums])
    moments = sums[window:] - sums[:-window]
    slopes = np.linalg.pinv(moments[:, :-1, :-1], hermitian=True) @ moments[:, :-1, -1:]
    return pd.DataFrame(slopes[:, 1:, 0], factors.index[window - 1 :], factors.columns)
