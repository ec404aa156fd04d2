"""Returns and the switch's mask, against VIX."""

from __future__ import annotations

import numpy as np
import pandas as pd

from switchnet.reports.performance import YEAR, sharpe, varies

REGIMES = ("Low", "Middle", "High")


def vix_bounds(vix: pd.Series) -> np.ndarray:
    """The two levels that cut the period's closes into thirds. They describe the past: no trade could know them."""
    return vix.quantile([1 / 3, 2 / 3]).to_numpy()


def by_regime(returns: pd.Series, vix: pd.Series) -> pd.DataFrame:
    """A row per regime: `return` (252 times the daily mean), `sharpe` and `days`.

    A day goes by the close before it. VIX jumps on the day that stocks fall, so its own close would sort by outcome.
    """
    before = vix.shift().reindex(returns.index).dropna()
    regime = np.searchsorted(vix_bounds(vix), before)
    parts = {name: returns.loc[before.index[regime == number]] for number, name in enumerate(REGIMES)}
    rows = {name: (part.mean() * YEAR, sharpe(part), len(part)) for name, part in parts.items()}
    return pd.DataFrame.from_dict(rows, orient="index", columns=["return", "sharpe", "days"])


def mask_correlations(mask: pd.DataFrame, vix: pd.Series) -> pd.Series:
    """Each unit's correlation with the same day's VIX. Units that never move are left out."""
    mask, vix = mask.align(vix.dropna(), join="inner", axis="index")
    moving = [unit for unit in mask if varies(mask[unit]) and varies(vix)]
    return pd.Series({unit: mask[unit].corr(vix) for unit in moving}, dtype=float)
