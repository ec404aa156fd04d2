"""What happened next. This is the only code that reads past the day in question."""

from __future__ import annotations

import numpy as np

from switchnet.feeds.bars import Bars
from switchnet.models.inputs.exposures import beta_and_volatility, floored, momentum, residuals, sector_numbers
from switchnet.models.ranks import normal_scores, z_scores
from switchnet.models.recipes import Target

CLIP = 3
"""Deviations beyond which a residual label counts no further."""


def forward_returns(bars: Bars, day: int, stocks: np.ndarray, horizon: int) -> np.ndarray:
    """Each stock's return over the `horizon` days after row `day`, or to its exit. NaN where the data ends sooner.

    It is by the marks that a position would be valued at, through halts and closes in doubt.
    """
    end = day + horizon
    if end >= len(bars.dates):
        return np.full(len(stocks), np.nan)
    last = bars.mark[end, stocks]
    gone = np.flatnonzero(bars.age[end, stocks] <= horizon)
    if len(gone):  # the ticker may be back by `end`, and no return spans such a gap
        exits = day + bars.age[day : end + 1, stocks[gone]].argmin(axis=0)
        last[gone] = bars.mark[exits, stocks[gone]]
    return last / bars.mark[day, stocks] - 1


def above_median(returns: np.ndarray) -> np.ndarray:
    """1 for a return above the day's median, else 0."""
    return (returns > np.median(returns) if len(returns) else returns).astype(np.float32)


def _residual(bars: Bars, day: int, stocks: np.ndarray, target: Target) -> np.ndarray:
    """What a neutralised book that is weighted by risk earns on each stock, from its fill at the next close."""
    to_fill, to_end = (1 + forward_returns(bars, day, stocks, days) for days in (1, target.span))
    returns = np.divide(to_end, to_fill, out=np.ones(len(stocks)), where=to_fill > 0) - 1
    past = bars.through(day)
    beta, volatility = beta_and_volatility(past, stocks)
    scaled = z_scores(((returns - returns.mean()) / floored(volatility))[None])[0].clip(-CLIP, CLIP)
    if target.momentum_prior:  # data that lacks the losers that failed understates what momentum earns
        scaled += target.momentum_prior * normal_scores(momentum(past, stocks)[None])[0]
    return residuals(scaled, beta, volatility, sector_numbers(bars, stocks))


def labels(bars: Bars, day: int, stocks: np.ndarray, target: Target) -> np.ndarray:
    """What a model is to predict for the stocks on row `day`. 0 where the data ends sooner."""
    if not len(stocks) or day + target.span >= len(bars.dates):
        return np.zeros(len(stocks))
    if target.label == "residual":
        return _residual(bars, day, stocks, target)
    return above_median(forward_returns(bars, day, stocks, target.horizon))
