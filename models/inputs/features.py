"""The networks' inputs on one day (section 4.1), from a window of bars that ends on that day.

Training, the backtest and tomorrow's orders all call these, one day at a time, so none can see a later bar.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from switchnet.feeds.bars import HISTORY, MONTH, Bars
from switchnet.models.ranks import normal_scores, z_scores

STOCK_INPUTS = 33
MARKET_INPUTS = 41
DAILY, MONTHLY, JANUARY = slice(0, 20), slice(20, 32), 32
"""Columns of the stock inputs: daily lags 1 to 20, monthly lags 2 to 13, and the January flag."""

_PRICE_ROWS = -1 - np.r_[0:MONTH, MONTH : HISTORY + 1 : MONTH]  # newest first
_LEAST_VARIANCE = 1e-6


@dataclass(frozen=True)
class Inputs:
    stocks: np.ndarray
    """Columns of the market."""
    stock: np.ndarray
    """float32 [stock, 33]."""
    market: np.ndarray
    """float32 [41], not yet scaled."""


def stock_inputs(bars: Bars, stocks: np.ndarray, literal: bool) -> np.ndarray:
    """[stock, 33]. Returns are normalised across `stocks`: cumulated and z-scored if `literal`, else ranked."""
    prices = bars.mark[_PRICE_ROWS].take(stocks, axis=1)
    inputs = np.empty((len(stocks), STOCK_INPUTS), np.float32)
    if not len(stocks):
        return inputs
    if literal:
        inputs[:, :JANUARY] = z_scores(np.vstack([prices[DAILY] / prices[MONTH], prices[MONTHLY] / prices[-1]])).T
    else:
        inputs[:, :JANUARY] = normal_scores(prices[:-1] / prices[1:] - 1).T
    inputs[:, JANUARY] = (bars.dates[-1] + 14).item().month == 1  # the middle of the holding month
    return inputs


def market_inputs(index: np.ndarray | None, vix: np.ndarray | None, literal: bool) -> np.ndarray:
    """[41]: variances of months t-2 to t-13, 23 days of VIX squared, risk premiums of t-1 to t-6, newest first.

    All are annual variances: levels if `literal`, else logs. NaN where the series are absent or too short.
    """
    if index is None or vix is None or len(index) <= HISTORY:
        return np.full(MARKET_INPUTS, np.nan, np.float32)
    squares = np.diff(np.log(index[-HISTORY - 1 :]))[::-1] ** 2
    realised = 252 * squares.reshape(-1, MONTH).mean(axis=1)
    implied = (vix[: -6 * MONTH : -1] / 100) ** 2
    if not literal:
        realised, implied = np.log(np.maximum(realised, _LEAST_VARIANCE)), np.log(implied)
    return np.concatenate([realised[1:], implied[:23], implied[::MONTH] - realised[:6]], dtype=np.float32)


def day_inputs(bars: Bars, stocks: np.ndarray, literal: bool) -> Inputs:
    return Inputs(stocks, stock_inputs(bars, stocks, literal), market_inputs(bars.index, bars.vix, literal))
