"""Which stocks are in each leg, and in what proportions.

Stocks tied at a leg's edge share its remaining places equally, so names and row order never decide.
A tie wide enough to reach both legs is in neither, unless it is the whole of one end of the ranking.
`--top` is a limit, so it leaves out a tie at its edge.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from switchnet.strategies.terms import Terms

_ROUNDING = 1e-9


class Standing(NamedTuple):
    """What is known of the ranked stocks besides their scores."""

    side: np.ndarray
    """1 for one that is held long, -1 for one that is held short, else 0."""
    banned: np.ndarray
    """Whether it must not be sold short."""
    stuck: np.ndarray
    """Whether its position is too large to close in one trade."""
    stuck_by_side: dict[int, int]
    """How many such positions each side has, ranked or not."""

    def only(self, stocks: np.ndarray) -> Standing:
        return self._replace(side=self.side[stocks], banned=self.banned[stocks], stuck=self.stuck[stocks])


def _staying(scores: np.ndarray, side: np.ndarray, terms: Terms) -> np.ndarray:
    """`side`, for the held stocks that are still within the buffer."""
    if not terms.buffer:
        return np.zeros(len(scores), int)
    inner = terms.top or len(scores) * terms.quantile
    band, ordered = min(max(int(inner + len(scores) * terms.buffer + _ROUNDING), 1), len(scores)), np.sort(scores)
    return np.where(np.where(side > 0, scores >= ordered[-band], scores <= ordered[band - 1]), side, 0)


def _places(scores: np.ndarray, edge: float, size: int) -> np.ndarray:
    """Each stock's part of a leg of `size` places: one above the `edge`, and an equal part of the rest on it."""
    above, tied = scores > edge, scores == edge
    return above + tied * ((size - np.count_nonzero(above)) / np.count_nonzero(tied))


def _shared_legs(order: np.ndarray, longs: int, shorts: int) -> tuple[np.ndarray, np.ndarray]:
    ordered = np.sort(order)
    low, high = ordered[shorts - 1], ordered[-longs]
    if low < high:
        return _places(order, high, longs), _places(-order, -low, shorts)
    return (order > high) | (order == ordered[-1]), (order < low) | (order == ordered[0])


def _at_most(order: np.ndarray, allowed: np.ndarray, places: int) -> np.ndarray:
    """The best of the allowed stocks."""
    ordered = np.sort(order[allowed])
    return allowed if len(ordered) <= places else allowed & (order > ordered[-places - 1])


def _top_leg(order: np.ndarray, allowed: np.ndarray, standing: Standing, sign: int, top: int) -> np.ndarray:
    """A position that cannot be closed yet keeps its place, at the expense of the weakest of the others.

    The best stock is named even if no place is left, so that the leg has a size. `limits` then keeps it out.
    """
    best, stuck = _at_most(sign * order, allowed, top), standing.stuck & (standing.side == sign)
    return (best & stuck) | _at_most(sign * order, best & ~stuck, max(top - standing.stuck_by_side[sign], 1))


def choose_legs(scores: np.ndarray, standing: Standing, terms: Terms) -> tuple[np.ndarray, np.ndarray]:
    """Each stock's part of a place in the long leg, and in the short one. The scores are not all equal."""
    staying, order = _staying(scores, standing.side, terms), scores
    if staying.any():  # they go to their own end of the ranking, and keep their order
        order = np.unique(scores, return_inverse=True)[1] + len(scores) * staying
    if not terms.top:
        size, half = max(int(len(scores) * terms.quantile + _ROUNDING), 1), max(len(scores) // 2, 1)
        longs, shorts = (min(max(size, int(np.count_nonzero(staying == sign))), half) for sign in (1, -1))
        return _shared_legs(order, longs, shorts)
    long = _top_leg(order, np.full(len(scores), terms.long > 0), standing, 1, terms.top)
    return long, _top_leg(order, ~long & ~standing.banned, standing, -1, terms.top)


def _sized(parts: np.ndarray, leg: float) -> np.ndarray:
    return leg * parts / parts.sum() if parts.any() else np.zeros(len(parts))


def equal_weights(scores: np.ndarray, standing: Standing, terms: Terms) -> np.ndarray:
    long, short = choose_legs(scores, standing, terms)
    return _sized(long, terms.long) - _sized(short, terms.short)


def risk_weights(scores: np.ndarray, volatility: np.ndarray, terms: Terms) -> np.ndarray:
    """Each stock's score, less their mean, over its volatility."""
    raw = (scores - scores.mean()) / volatility
    return np.where(raw > 0, terms.long, terms.short) * raw / np.where(raw > 0, raw[raw > 0].sum(), -raw[raw < 0].sum())
