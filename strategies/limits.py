"""Holding a book to every limit at once.

Each limit on one stock narrows the range of weights that it may have. Each leg is then scaled, and cut off at those
ranges, until it has its own size again. So what one stock cannot take goes to the others of its leg, in proportion.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from switchnet.errors import DataError
from switchnet.feeds.bars import Bars
from switchnet.feeds.tickers import some
from switchnet.strategies.risk import most_traded
from switchnet.strategies.terms import Terms

_TOLERANCE = 1e-10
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
    """By --max-weight, --no-short and, if what is `held` is given, --max-participation.

    A position that is more than one trade outside the first two is aimed at their edge, and takes several days.
    """
    upper = np.full(len(stocks), terms.max_weight or np.inf)
    lower = -upper if bars.no_short is None else np.where(bars.no_short[stocks], 0, -upper)
    if held is None or not terms.max_participation or held.equity <= 0:
        return Ranges(lower, upper)
    now, step = held.weights[stocks], most_traded(bars, stocks, terms.max_participation) / held.equity
    return Ranges((now - step).clip(lower, upper), (now + step).clip(lower, upper))


def _remedy(bars: Bars, terms: Terms, sign: int, held: Held | None) -> str:
    limits = {
        "--max-weight": terms.max_weight > 0,
        "--max-participation": terms.max_participation > 0 and held is not None,
        "--no-short": sign < 0 and bars.no_short is not None,
    }
    named = " and ".join(limit for limit, applies in limits.items() if applies)
    remedies = ["Loosen that", "lower --long and --short"]
    if limits["--max-participation"]:
        remedies.append("lower --capital")
    if not terms.portfolio and terms.weighting == "deciles":
        remedies.append("raise --top" if terms.top else "raise --quantile")
    return f"within {named}. {', or '.join(remedies)}"


def _scaled(wanted: np.ndarray, least: np.ndarray, most: np.ndarray, size: float) -> np.ndarray:
    """`wanted` times the factor at which, cut off at `least` and `most`, its sum is nearest to `size`."""
    from scipy.optimize import brentq  # slow to import, and few books need it

    def excess(factor: float) -> float:
        return np.clip(factor * wanted, least, most).sum() - size

    if excess(0) >= 0:
        return least
    largest = np.max(np.minimum(most, size)[wanted > 0] / wanted[wanted > 0], initial=0)
    factor = largest if excess(largest) <= 0 else brentq(excess, 0, largest, xtol=1e-15, maxiter=500)
    return np.clip(factor * wanted, least, most)


def _with_a_place(wanted: np.ndarray, leaving: np.ndarray, allowed: Ranges, top: int) -> np.ndarray:
    """Under --top, a mask of the leg's stocks. While they cannot fill it, a leaving one replaces the thinnest."""
    least, most = allowed
    placed = (wanted > 0) | (least > 0)
    for stock in np.argsort(-leaving)[: np.count_nonzero(leaving)]:
        if placed[stock] or most[placed].sum() >= wanted.sum():
            continue
        if np.count_nonzero(placed) >= top:
            room = np.where(placed & (least == 0), most, np.inf)
            if room.min() >= most[stock]:
                continue
            placed[room.argmin()] = False
        placed[stock] = True
    return placed


def _leg(wanted: np.ndarray, leaving: np.ndarray, allowed: Ranges, top: int) -> np.ndarray:
    """One leg's positive weights, as near to the size of `wanted` as they can be.

    If its own stocks cannot be bought fast enough, the positions that are `leaving` make up the rest.
    """
    size, (least, most) = wanted.sum(), allowed
    if top:
        most = np.where(_with_a_place(wanted, leaving, allowed, top), most, 0)
    own_most = np.where(wanted > 0, most, least)
    if (least <= wanted).all() and (wanted <= own_most).all():
        return wanted
    if own_most.sum() >= size:
        return _scaled(wanted, least, own_most, size)
    return _scaled(leaving, own_most, np.where(leaving > 0, most, own_most), size)


def within_limits(
    bars: Bars, weights: np.ndarray, terms: Terms, held: Held | None = None, universe: ArrayLike = ()
) -> np.ndarray:
    """The book with legs of the same sizes that keeps every limit. If none is found, the day is refused.

    As a last resort, it adds to positions that it would rather close, if their columns are in `universe`.
    """
    if not (terms.max_weight or terms.max_participation or bars.no_short is not None):
        return weights
    now = held.weights if held is not None and terms.max_participation else np.zeros(len(weights))
    stocks = np.flatnonzero((weights != 0) | (now != 0))
    lower, upper = ranges(bars, stocks, terms, held)
    limited = np.zeros(len(weights))
    for sign, name, bounds in ((1, "long", (lower, upper)), (-1, "short", (-upper, -lower))):
        wanted, kept, least, most = np.maximum([sign * weights[stocks], sign * now[stocks], *bounds], 0)
        most = np.where((wanted > 0) | np.isin(stocks, universe), most, np.minimum(most, kept))
        changes_side = (sign * weights[stocks] < 0) & (least == 0)
        leaving = np.where((wanted > 0) | changes_side, 0, kept)
        leg = _leg(wanted, leaving, Ranges(least, most), terms.top)
        opening = f"On {bars.dates[-1]} the {name} leg must be {wanted.sum():.1%} of equity"
        if leg.sum() < wanted.sum() - _TOLERANCE:
            raise DataError(
                f"{opening}, but its stocks can take only {leg.sum():.1%} {_remedy(bars, terms, sign, held)}."
            )
        if leg.sum() > wanted.sum() + _TOLERANCE:
            raise DataError(f"{opening}, but one day's trades can cut it only to {leg.sum():.1%}. {_SMALLER_TRADES}.")
        if 0 < terms.top < np.count_nonzero(leg):
            raise DataError(
                f"On {bars.dates[-1]} more {name} positions than --top {terms.top} are too large to close in one "
                f"trade: {some(list(bars.tickers[stocks[least > 0]]))}. {_SMALLER_TRADES}."
            )
        limited[stocks] += sign * leg
    return limited
