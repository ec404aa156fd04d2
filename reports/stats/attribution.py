"""Where returns came from: the two legs, sectors, the market and factors.

Yearly rates here are the daily mean times `year`, the trading days in a year. They are
not compounded, so that the parts add up.
"""

from __future__ import annotations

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


def legs(returns: pd.DataFrame, year: float) -> pd.Series:
    """Yearly long, short, gross, cost, borrow and net, then the mean exposures."""
    rates = returns[["long", "short", "gross", "cost", "borrow", "net"]].mean() * year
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
