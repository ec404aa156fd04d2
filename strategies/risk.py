"""A book's risk and the cost of trading it, from the bars up to today."""

from __future__ import annotations

import numpy as np

from switchnet.feeds.bars import HISTORY, MONTH, Bars
from switchnet.feeds.calendar import year_length
from switchnet.feeds.universe import median_volume
from switchnet.models.inputs.exposures import trailing_returns, volatility

RECENT_DAYS = 60


def recent_year(dates: np.ndarray) -> float:
    """Trading days in a year, by the last of `dates`: no more of them than every engine keeps."""
    return year_length(dates[-HISTORY:])


def book_volatility(bars: Bars, weights: np.ndarray) -> float:
    """The yearly volatility that these weights would have had over the last 60 days. 0 with under 20 of them."""
    stocks = np.flatnonzero(weights)
    returns, real = trailing_returns(bars, stocks, RECENT_DAYS)
    daily = (returns @ weights[stocks])[real.any(axis=1)]
    return float(daily.std() * np.sqrt(recent_year(bars.dates))) if len(daily) >= MONTH else 0.0


def most_traded(bars: Bars, stocks: np.ndarray, participation: float) -> np.ndarray:
    """Dollars: that share of each stock's median daily volume over 60 days. 0 for a stock with none."""
    return participation * np.nan_to_num(median_volume(bars, stocks).astype(np.float64))


def impact_cost(bars: Bars, stocks: np.ndarray, values: np.ndarray, coefficient: float) -> np.ndarray:
    """Dollars: coefficient x daily volatility x sqrt(trade / median daily dollar volume), on the trade's value.

    A stock with no volume is taken to be as thin as the thinnest that has some, or else as the trade itself.
    """
    size, volume = np.abs(values), median_volume(bars, stocks)
    known = volume > 0
    stand_in = volume[known].min() if known.any() else np.maximum(size, 1)
    volume = np.where(known, volume, stand_in)
    return coefficient * volatility(*trailing_returns(bars, stocks, RECENT_DAYS)) * np.sqrt(size / volume) * size
