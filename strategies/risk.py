"""Each stock's risk, from the bars up to today."""

from __future__ import annotations

import numpy as np

from switchnet.feeds.bars import HISTORY, MONTH, Bars
from switchnet.feeds.calendar import year_length
from switchnet.feeds.universe import median_volume

BETA_DAYS = 252
RECENT_DAYS = 60
TYPICAL_VOLATILITY = 0.02
"""Daily. It stands in only when no stock has moved yet."""


def recent_year(dates: np.ndarray) -> float:
    """Trading days in a year, by the last of `dates`: no more of them than every engine keeps."""
    return year_length(dates[-HISTORY:])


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


def book_volatility(bars: Bars, weights: np.ndarray) -> float:
    """The yearly volatility that these weights would have had over the last 60 days. 0 with under 20 of them."""
    stocks = np.flatnonzero(weights)
    returns, real = trailing_returns(bars, stocks, RECENT_DAYS)
    daily = (returns @ weights[stocks])[real.any(axis=1)]
    return float(daily.std() * np.sqrt(recent_year(bars.dates))) if len(daily) >= MONTH else 0.0


def impact_cost(bars: Bars, stocks: np.ndarray, values: np.ndarray, coefficient: float) -> np.ndarray:
    """Dollars: coefficient x daily volatility x sqrt(trade / median daily dollar volume), on the trade's value.

    A stock with no volume is taken to be as thin as the thinnest that has some, or else as the trade itself.
    """
    size, volume = np.abs(values), median_volume(bars, stocks)
    known = volume > 0
    stand_in = volume[known].min() if known.any() else np.maximum(size, 1)
    volume = np.where(known, volume, stand_in)
    return coefficient * volatility(*trailing_returns(bars, stocks, RECENT_DAYS)) * np.sqrt(size / volume) * size
