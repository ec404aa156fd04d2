"""Holding a book to every limit at once.

Each limit on one stock narrows the range of weights that it may have. Each leg is then scaled, and cut off at those
ranges, until it has its own size again. So what one stock cannot take goes to the others of its leg, in proportion.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from switchnet.errors import DataError
from switchnet.feeds.bars import Bars
from switchnet.feeds.tickers import some
from switchnet.strategies.risk import most_traded
from switchnet.strategies.terms import Terms

_ROUNDING = 1e-12
_SMALLER_TRADES = "Lower --capital, or raise --max-participation"


class Held(NamedTuple):
    """The book at a decision's close, before that day's trades."""

    weights: np.ndarray
    """Of every column of the bars, as signed shares of equity."""
    equity: float


class Ranges(NamedTuple):
    """The least and the greatest weight of each of some stocks."""

    lower: np.ndarray
    upper: np.ndarray


def ranges(bars: Bars, stocks: np.ndarray, terms: Terms, held: Held | None) -> Ranges:
    """By --max-weight, --no-short and, if what is `held` is given, --max-participation."""
    upper = np.full(len(stocks), terms.max_weight or np.inf)
    lower = -upper if bars.no_short is None else np.where(bars.no_short[stocks], 0, -upper)
    if held is None or not terms.max_participation or held.equity <= 0:
        return Ranges(lower, upper)
    now, step = held.weights[stocks], most_traded(bars, stocks, terms.max_participation) / held.equity
    lower, upper = np.maximum(lower, now - step), np.minimum(upper, now + step)
    if (trapped := np.flatnonzero(lower > upper + _ROUNDING)).size:
        at = trapped[0]
        limit = "--max-weight" if 0 < terms.max_weight < abs(now[at]) - step[at] else "--no-short"
        raise DataError(
            f"On {bars.dates[-1]} {bars.tickers[stocks[at]]} is {now[at]:.2%} of equity, and a trade of at most "
            f"{step[at]:.2%} cannot bring it within {limit}. {_SMALLER_TRADES}."
        )
    return Ranges(lower, upper)


def _remedy(bars: Bars, terms: Terms, sign: int, held: Held | None) -> str:
    limits = {
        "--max-weight": terms.max_weight > 0,
        "--max-participation": terms.max_participation > 0 and held is not None,
        "--no-short": sign < 0 and bars.no_short is not None,
    }
    named = " and ".join(limit for limit, applies in limits.items() if applies)
    wider = (
        ""
        if terms.portfolio or terms.weighting == "risk"
        else " or raise --top"
        if terms.top
        else " or raise --quantile"
    )
    smaller = "--capital" if limits["--max-participation"] else "--long" if sign > 0 else "--short"
    return f"within {named}. Loosen that, lower {smaller}{wider}"


def _scaled(wanted: np.ndarray, least: np.ndarray, most: np.ndarray, size: float) -> np.ndarray:
    """`wanted` times the factor at which, cut off at `least` and `most`, it adds up to `size`. There is one."""
    from scipy.optimize import brentq  # slow to import, and few books need it

    def excess(factor: float) -> float:
        return np.clip(factor * wanted, least, most).sum() - size

    if excess(0) >= 0:
        return least
    largest = np.max(np.minimum(most, size)[wanted > 0] / wanted[wanted > 0], initial=0)
    factor = largest if excess(largest) <= 0 else brentq(excess, 0, largest, xtol=1e-15, maxiter=500)
    return np.clip(factor * wanted, least, most)


def within_limits(bars: Bars, weights: np.ndarray, terms: Terms, held: Held | None = None) -> np.ndarray:
    """The book with legs of the same sizes that keeps every limit. If there is none, the day is refused."""
    if not (terms.max_weight or terms.max_participation or bars.no_short is not None):
        return weights
    stocks = np.flatnonzero(weights if held is None else (weights != 0) | (held.weights != 0))
    lower, upper = ranges(bars, stocks, terms, held)
    limited = np.zeros(len(weights))
    for sign, name, bounds in ((1, "long", (lower, upper)), (-1, "short", (-upper, -lower))):
        wanted, least, most = (np.maximum(values, 0) for values in (sign * weights[stocks], *bounds))
        size, most = wanted.sum(), np.where(wanted > 0, most, least)
        opening = f"On {bars.dates[-1]} the {name} leg must be {size:.1%} of equity"
        if most.sum() < size - _ROUNDING:
            raise DataError(
                f"{opening}, but its {np.count_nonzero(wanted)} stocks can take only {most.sum():.1%} "
                f"{_remedy(bars, terms, sign, held)}."
            )
        if least.sum() > size + _ROUNDING:
            raise DataError(f"{opening}, but one day's trades can cut it only to {least.sum():.1%}. {_SMALLER_TRADES}.")
        fits = (least <= wanted).all() and (wanted <= most).all()
        leg = wanted if fits else _scaled(wanted, least, most, size)
        if 0 < terms.top < np.count_nonzero(leg):
            raise DataError(
                f"On {bars.dates[-1]} more {name} positions than --top {terms.top} are too large to close in one "
                f"trade: {some(list(bars.tickers[stocks[least > 0]]))}. {_SMALLER_TRADES}."
            )
        limited[stocks] += sign * leg
    return limited
