"""The same trades with more money behind them. Impact, as a share of equity, grows as the square root of capital."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

PARTICIPATION = 0.1
"""The share of a stock's median daily volume that an exit takes each day."""
CLOSED = 0.95
"""The share of the book that counts as all of it. The last few thin stocks would otherwise decide the figure."""


@dataclass(frozen=True, eq=False)
class Scaling:
    free: pd.Series
    """Daily returns with every cost but impact."""
    impact: pd.Series
    """What impact takes of them, with a capital of one dollar."""

    @classmethod
    def of(cls, returns: pd.Series, unit_impact: pd.Series, capital: float, paid: float) -> Scaling:
        """`paid` is the run's own coefficient. If that is 0, the usual 1 is assumed."""
        unit = unit_impact.reindex(returns.index, fill_value=0)
        return cls(returns + paid * unit, (paid or 1) * unit / math.sqrt(capital))

    def at(self, capital: float) -> pd.Series:
        return self.free - self.impact * math.sqrt(capital)

    def limit(self) -> float:
        """The capital at which impact takes the whole mean return. NaN if there is none to take."""
        gain, cost = self.free.sum(), self.impact.sum()
        return float(gain / cost) ** 2 if gain > 0 and cost > 0 else math.nan


def days_to_exit(stocks: pd.DataFrame, capital: float) -> float:
    """From `weight` and `volume`, with every position worked at once. No volume counts as the thinnest known."""
    held = stocks[stocks["weight"].abs() > 0]
    volume = held["volume"].where(held["volume"] > 0)
    if volume.isna().all():
        return math.nan
    pace = PARTICIPATION * volume.fillna(volume.min()).to_numpy()
    sizes = capital * held["weight"].abs().to_numpy()
    order = np.argsort(sizes / pace)
    sizes, pace = sizes[order], pace[order]
    ends = sizes / pace
    closed = sizes.cumsum() + ends * (pace.sum() - pace.cumsum())  # by the time that each position is gone
    return float(np.interp(CLOSED * sizes.sum(), np.r_[0, closed], np.r_[0, ends]))
