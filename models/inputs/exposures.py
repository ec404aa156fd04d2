"""Each stock's beta, volatility, momentum and sector, from the bars up to today, for labels and books alike."""

from __future__ import annotations

import numpy as np

from switchnet.feeds.bars import HISTORY, MONTH, Bars
from switchnet.models.ranks import normal_scores

BETA_DAYS = 252
TYPICAL_VOLATILITY = 0.02
"""Daily. It stands in only when no stock has moved yet."""
CALMEST = 0.05
"""No stock counts as calmer than this quantile: a fund or a pending takeover would take a huge weight."""


def trailing_returns(bars: Bars, stocks: np.ndarray, days: int) -> tuple[np.ndarray, np.ndarray]:
    """Daily returns [day, stock], 0 before a stock's history began, and which of them are real."""
    marks = bars.mark[-days - 1 :].take(stocks, axis=1)
    real = np.arange(len(marks) - 1, 0, -1, dtype=np.int32)[:, None] < bars.age[-1, stocks]
    with np.errstate(divide="ignore", invalid="ignore"):
        returns = marks[1:] / marks[:-1]
    returns -= 1
    returns[~real] = 0
    return returns, real


def volatility(returns: np.ndarray, real: np.ndarray) -> np.ndarray:
    """Daily, about a mean of zero. A stock with no moves yet takes the others' median."""
    own = np.sqrt(np.einsum("ds,ds->s", returns, returns) / np.maximum(real.sum(axis=0), 1))
    return np.where(own > 0, own, np.median(own[own > 0]) if own.any() else TYPICAL_VOLATILITY)


def beta_and_volatility(bars: Bars, stocks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Over the last 252 days. Beta is to the equal-weighted mean of `stocks`, so it needs no index."""
    returns, real = trailing_returns(bars, stocks, BETA_DAYS)
    market = returns.sum(axis=1) / np.maximum(real.sum(axis=1), 1)
    variance = np.square(market) @ real
    beta = np.divide(market @ returns, variance, out=np.ones(len(stocks)), where=variance > 0)
    return beta, volatility(returns, real)


def momentum(bars: Bars, stocks: np.ndarray) -> np.ndarray:
    """The return over months t-13 to t-2."""
    return bars.mark[-1 - MONTH, stocks] / bars.mark[-1 - HISTORY, stocks] - 1


def floored(volatility: np.ndarray) -> np.ndarray:
    return np.maximum(volatility, np.quantile(volatility, CALMEST))


def sector_numbers(bars: Bars, stocks: np.ndarray) -> np.ndarray:
    """From 0 up. All are 0 if the data has no sectors."""
    if bars.sectors is None:
        return np.zeros(len(stocks), int)
    return np.unique(bars.sectors[stocks], return_inverse=True)[1]


def residuals(values: np.ndarray, beta: np.ndarray, volatility: np.ndarray, sector: np.ndarray) -> np.ndarray:
    """What is left of the values after least squares on sector and on the normal scores of beta and volatility."""
    columns = np.vstack([values, normal_scores(np.stack([beta, volatility]))], dtype=np.float64)
    # Taking out each sector's mean first is the same regression as one with a column for each sector.
    columns -= np.stack([np.bincount(sector, column) / np.bincount(sector) for column in columns])[:, sector]
    risks = columns[1:].T
    return columns[0] - risks @ np.linalg.lstsq(risks, columns[0])[0]
