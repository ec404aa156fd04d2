"""Where returns came from: the two legs, sectors, the market and factors.

Yearly rates here are 252 times the daily mean, not compounded, so that the parts add up.
"""

from __future__ import annotations

import numpy as np
import pandas as pd

from switchnet.reports.results import ModelResult
from switchnet.reports.significance import MIN_DAYS, newey_west
from switchnet.reports.stats.performance import YEAR, varies

FACTORS = {
    "mkt_rf": "Market",
    "smb": "Size",
    "hml": "Value",
    "rmw": "Profitability",
    "cma": "Investment",
    "mom": "Momentum",
    "st_rev": "Reversal",
}


def legs(returns: pd.DataFrame) -> pd.Series:
    """Yearly long, short, gross, cost, borrow and net, then the mean exposures."""
    rates = returns[["long", "short", "gross", "cost", "borrow", "net"]].mean() * YEAR
    return pd.concat([rates, returns[["long_exposure", "short_exposure"]].mean()])


def by_sector(model: ModelResult) -> pd.Series:
    """Each sector's yearly contribution before costs. Empty if the data has no sectors."""
    if model.sectors is None:
        return pd.Series(dtype=float)
    return model.sectors.groupby("sector")["gross"].sum() * YEAR / len(model.returns)


def factor_returns(market: pd.DataFrame) -> pd.DataFrame:
    """The factors that have data, if any. The benchmark is added if the market factor is not among them."""
    factors = market.filter(list(FACTORS)).dropna(axis="columns", how="all")
    return factors if factors.empty or "mkt_rf" in factors else factors.assign(benchmark=market["benchmark"])


def alpha(returns: pd.Series, factors: pd.DataFrame) -> pd.Series:
    """Regress on the days that have every factor: yearly `alpha`, its `t`, `r_squared`, `days` and each loading.

    With too few days, or factors that repeat each other, there is only `days`.
    """
    factors = factors.reindex(returns.index).dropna()
    returns = returns.loc[factors.index]
    design = np.column_stack([np.ones(len(factors)), factors])
    if len(returns) < MIN_DAYS or not varies(returns) or np.linalg.matrix_rank(design) < design.shape[1]:
        return pd.Series({"days": len(returns)})
    fit = newey_west(returns.to_numpy(), design)
    figures = {"alpha": fit.params[0] * YEAR, "t": fit.tvalues[0], "r_squared": fit.rsquared, "days": len(returns)}
    return pd.Series(figures | dict(zip(factors, fit.params[1:], strict=True)))
