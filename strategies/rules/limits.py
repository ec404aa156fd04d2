"""Holding a book to every limit at once.

Each limit on one stock narrows the range of weights that it may have. Each leg is then scaled, and cut off at those
ranges, until it has its own size again. So what one stock cannot take goes to the others of its leg, in proportion.
A leg that cannot be filled even so is left short, and the other gives up as much, which keeps the net exposure.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from switchnet.feeds.bars import Bars
from switchnet.strategies.risk import most_traded
from switchnet.strategies.terms import Terms

_TOLERANCE = 1e-10


class Held(NamedTuple):
    """The book that a decision starts from."""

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


class _Miss(NamedTuple):
    """The sizes of the long leg and of the short one."""

    wanted: np.ndarray
    got: np.ndarray

    @property
    def gap(self) -> float:
        return float(np.abs(self.wanted - self.got).sum())


@dataclass
class Misses:
    """The days on which the limits did not allow the book that was wanted, so that the user can be told."""

    legs: dict[np.datetime64, _Miss] = field(default_factory=dict)
    crowded: set[np.datetime64] = field(default_factory=set)
    """Days on which a leg had more stocks than --top."""

    def record(self, date: np.datetime64, wanted: np.ndarray, limited: np.ndarray, top: int) -> None:
        """A day's tranche is limited, and then the whole book. The larger miss is kept."""
        miss = _Miss(*(np.array([book.clip(min=0).sum(), book.clip(max=0).sum()]) for book in (wanted, limited)))
        if miss.gap > (self.legs[date].gap if date in self.legs else _TOLERANCE):
            self.legs[date] = miss
        if 0 < top < max(np.count_nonzero(limited > 0), np.count_nonzero(limited < 0)):
            self.crowded.add(date)

    def notes(self, name: str, terms: Terms) -> list[str]:
        notes = []
        if self.legs:
            worst = max(self.legs, key=lambda date: self.legs[date].gap)
            wanted, got = (f"{long:+.1%} and {short:+.1%}" for long, short in self.legs[worst])
            notes.append(
                f"{name}: the limits kept the legs from their sizes on {_rebalances(len(self.legs))}. At worst, on "
                f"{worst}, they were {got} of equity, in place of {wanted}. {_remedy(terms)}."
            )
        if self.crowded:
            notes.append(
                f"{name}: on {_rebalances(len(self.crowded))}, from {min(self.crowded)}, a leg had more stocks than "
                f"--top {terms.top}, as they were too large to close in one trade."
            )
        return notes


def _rebalances(count: int) -> str:
    return "1 rebalance" if count == 1 else f"{count:,} rebalances"


def _remedy(terms: Terms) -> str:
    remedies = ["For full legs, loosen the limits"]
    if terms.max_participation:
        remedies.append("lower --capital")
    if not terms.portfolio and terms.weighting == "deciles":
        remedies.append("raise --top" if terms.top else "raise --quantile")
    return ", or ".join(remedies)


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
    placed = least > 0  # too large to close
    free_places = max(top - np.count_nonzero(placed), 0)
    placed[np.flatnonzero((wanted > 0) & ~placed)[:free_places]] = True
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


class _Leg(NamedTuple):
    """One side of the book, in positive weights."""

    wanted: np.ndarray
    leaving: np.ndarray
    """The positions that it would rather close. They may stay, but never grow."""
    allowed: Ranges

    @classmethod
    def of(cls, weights: np.ndarray, now: np.ndarray, allowed: Ranges, top: int) -> _Leg:
        """The long side. For the short one, turn every sign."""
        wanted, kept, least, most = np.maximum([weights, now, *allowed], 0)
        most = np.where(wanted > 0, most, np.minimum(most, kept))
        changes_side = (weights < 0) & (least == 0)
        leaving = np.where((wanted > 0) | changes_side, 0, kept)
        if top:
            most = np.where(_with_a_place(wanted, leaving, Ranges(least, most), top), most, 0)
        return cls(wanted, leaving, Ranges(least, np.where((wanted > 0) | (leaving > 0), most, least)))

    @property
    def shortfall(self) -> float:
        """By how much it is too small, with every stock at its greatest weight."""
        return max(self.wanted.sum() - self.allowed.upper.sum(), 0)

    def filled(self, cut: float) -> np.ndarray:
        """As near as it can be to its wanted size less `cut`. Leaving positions make up what its own stocks cannot."""
        size, (least, most) = max(self.wanted.sum() - cut, 0), self.allowed
        own_most = np.where(self.wanted > 0, most, least)
        if not cut and (least <= self.wanted).all() and (self.wanted <= own_most).all():
            return self.wanted
        if own_most.sum() >= size:
            return _scaled(self.wanted, least, own_most, size)
        return _scaled(self.leaving, own_most, most, size)


def within_limits(
    bars: Bars, weights: np.ndarray, terms: Terms, held: Held | None = None, misses: Misses | None = None
) -> np.ndarray:
    """The nearest book that keeps every limit. If its legs are of other sizes, that goes into `misses`."""
    if not (terms.max_weight or terms.max_participation or bars.no_short is not None):
        return weights
    now = held.weights if held is not None and terms.max_participation else np.zeros(len(weights))
    stocks = np.flatnonzero((weights != 0) | (now != 0))
    lower, upper = ranges(bars, stocks, terms, held)
    long = _Leg.of(weights[stocks], now[stocks], Ranges(lower, upper), terms.top)
    short = _Leg.of(-weights[stocks], -now[stocks], Ranges(-upper, -lower), terms.top)
    cut = max(long.shortfall, short.shortfall)
    limited = np.zeros(len(weights))
    limited[stocks] = long.filled(cut) - short.filled(cut)
    if misses is not None:
        misses.record(bars.dates[-1], weights, limited, terms.top)
    return limited
