"""A user's own `portfolio` function: what it is given, and what is asked of its answer."""

from __future__ import annotations

import threading

import numpy as np
import pandas as pd

from switchnet.errors import SettingsError
from switchnet.feeds.bars import Bars
from switchnet.feeds.market import NO_SECTOR
from switchnet.feeds.names.tickers import some
from switchnet.feeds.universe import median_volume
from switchnet.models.inputs.exposures import BETA_DAYS, beta_and_volatility, trailing_returns
from switchnet.models.own.objects import labelled
from switchnet.strategies.risk import recent_year
from switchnet.strategies.rules.limits import Held, ranges
from switchnet.strategies.terms import Terms

DUST, SLACK = 1e-7, 1e-4
"""A solver's zeros are not quite zero, and its sums miss their bounds a little."""
_ONE_AT_A_TIME = threading.Lock()
"""An ensemble's members are backtested in threads, which a user's solver may not bear."""


def risk_table(bars: Bars, stocks: np.ndarray, terms: Terms, held: Held) -> pd.DataFrame:
    """By ticker. docs/books.md describes its columns and its `attrs`."""
    beta, volatility = beta_and_volatility(bars, stocks)
    returns, real = trailing_returns(bars, stocks, BETA_DAYS)
    market = returns.sum(axis=1) / np.maximum(real.sum(axis=1), 1)
    market_variance, year = np.square(market).sum() / max(real.any(axis=1).sum(), 1), recent_year(bars.dates)
    lower, upper = ranges(bars, stocks, terms, held)
    columns = {
        "beta": beta,
        "volatility": volatility * np.sqrt(year),
        "specific": np.sqrt(year * np.maximum(volatility**2 - beta**2 * market_variance, 0)),
        "sector": NO_SECTOR if bars.sectors is None else bars.sectors[stocks],
        "volume": np.nan if bars.dollar_volume is None else median_volume(bars, stocks).astype(float),
        "lower": np.maximum(lower, np.minimum(upper, -terms.short)),
        "upper": np.minimum(upper, np.maximum(lower, terms.long)),
    }
    table = pd.DataFrame(columns, pd.Index(bars.tickers[stocks], name="ticker"))
    table.attrs = {
        "date": pd.Timestamp(bars.dates[-1]),
        "equity": held.equity,
        "market_volatility": float(np.sqrt(year * market_variance)),
    }
    return table


def _checked(answer: object, tickers: pd.Index, opening: str) -> np.ndarray:
    """A weight for each of the tickers."""
    if not isinstance(answer, pd.Series) or (len(answer) and answer.dtype.kind not in "fiu"):
        raise SettingsError(f"{opening} a {type(answer).__name__}. Return a Series of weights, indexed by ticker.")
    faults = {
        "two weights for": answer.index.duplicated(),
        "a weight that is not finite for": ~np.isfinite(answer.to_numpy(float)),
        "a weight, though it is not in that day's universe, for": ~answer.index.isin(tickers) & (answer != 0),
    }
    for fault, which in faults.items():
        if which.any():
            raise SettingsError(f"{opening} {fault} {some(list(answer.index[which]))}. Mend it.")
    return answer.reindex(tickers, fill_value=0).to_numpy(float)


def own_weights(bars: Bars, stocks: np.ndarray, scores: np.ndarray, terms: Terms, held: Held) -> np.ndarray:
    """The function's weight for each of `stocks`. Its legs may be smaller than `long` and `short`, but no larger."""
    function = labelled(str(terms.portfolio), "Pass it again from Python, as portfolio=.")
    risk = risk_table(bars, stocks, terms, held)
    tickers = risk.index
    with _ONE_AT_A_TIME:
        answer = function(
            pd.Series(scores, tickers, float, "score", copy=True),
            pd.Series(held.weights[stocks], tickers, name="held"),
            risk,
        )
    opening = f"On {bars.dates[-1]} the portfolio function gave"
    weights = _checked(answer, tickers, opening)
    weights = np.where(np.abs(weights) > DUST, weights, 0)
    for name, leg, most in (("long", weights > 0, terms.long), ("short", weights < 0, terms.short)):
        size = np.abs(weights[leg]).sum()
        if size > most + SLACK:
            raise SettingsError(
                f"{opening} a {name} leg of {size:.4g} times equity, and --{name} is {most:g}. Raise that, or shrink "
                "the leg."
            )
        if size > most:
            weights[leg] *= most / size
    return weights
