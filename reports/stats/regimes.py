"""Returns and the switch's mask, against VIX."""

from __future__ import annotations

import numpy as np
import pandas as pd

from switchnet.reports.stats.performance import sharpe

REGIMES = ("Low", "Middle", "High")
_FEWEST_DAYS = 21
"""About a calendar month: the least on which a year's correlations are shown."""


def vix_bounds(vix: pd.Series) -> np.ndarray:
    """The two levels that cut the period's closes into thirds. They describe the past: no trade could know them."""
    return vix.quantile([1 / 3, 2 / 3]).to_numpy()


def by_regime(returns: pd.Series, vix: pd.Series, year: float) -> pd.DataFrame:
    """A row per regime: `return` (`year` times the daily mean), `sharpe` and `days`.

    A day goes by the close before it. VIX jumps on the day that stocks fall, so its own close would sort by outcome.
    """
    before = vix.shift().reindex(returns.index).dropna()
    regime = np.searchsorted(vix_bounds(vix), before)
    rows = {}
    for number, name in enumerate(REGIMES):
        days = returns.loc[before.index[regime == number]]
        rows[name] = {"return": days.mean() * year, "sharpe": sharpe(days, year), "days": len(days)}
    return pd.DataFrame.from_dict(rows, orient="index")


def mask_shift(mask: pd.DataFrame) -> pd.Series:
    """The share of the weight that the switch has moved away from an even mask, each day."""
    return (mask - 1 / len(mask.columns)).abs().sum(axis="columns") / 2


def mask_correlations(mask: pd.DataFrame, vix: pd.Series, quarterly: bool = False) -> pd.DataFrame:
    """Each unit's rank correlation with the same day's VIX: [fit, unit], for fits with a month or more of both.

    Every year, or quarter, has a fresh network, whose units have nothing to do with the last one's of the same numbers.
    """
    mask, vix = mask.align(vix.dropna(), join="inner", axis="index")
    dates = pd.DatetimeIndex(mask.index)
    fits = {
        fit: days.assign(vix=vix).corr(method="spearman")["vix"].drop("vix")
        for fit, days in mask.groupby(dates.to_period("Q") if quarterly else dates.year)
        if len(days) >= _FEWEST_DAYS
    }
    return pd.DataFrame(fits).T.dropna(how="all")
