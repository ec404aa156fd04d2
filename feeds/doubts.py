"""What becomes of a close that is far from the last: a bad tick, a real move or a new share. Only time can tell.

1. It cannot be traded until a close comes back to the old price, or agrees with the two before it.
2. A price is trusted once three closes in a row are at it or beyond it, or five days pass with no close at all.
3. A move within a factor of five is marked at once. A larger one is held back until it is trusted.
4. A rise beyond twenty times is never marked. If it lasts, it is a new share's price.
"""

from __future__ import annotations

from collections import deque
from enum import Enum, auto
from typing import NamedTuple

FAR = 1.4
"""A rise of 40% or a fall of 29%. Real ones are rare, and waiting two days to trade after one costs little."""
MAX_MOVE = 5.0
"""Up to this factor most moves are real, and belong to their own day. Beyond it most are faults."""
NEW_SHARE = 20.0
"""No holder gains this much overnight: the vendor has joined a dead company's shares to its successor's."""
CLOSES_TO_TRUST = 3
"""Bad closes last a day or two."""
HALT_TO_TRUST = 5
"""Days with no bar after which a last close stands. In a shorter gap the next bar may still contradict it."""


class Doubt(NamedTuple):
    """A stock whose last close is not yet trusted, and what it is worth either way."""

    stock: int
    if_false: float
    if_real: float


class Verdict(Enum):
    TRADABLE = auto()
    WAIT = auto()
    NEW_SHARE = auto()


def within(factor: float, price: float, other: float) -> bool:
    return price <= other * factor and other <= price * factor


def _nearest(price: float, low: float, high: float) -> float:
    return low if price < low else min(price, high)


class Watch:
    """Follows one stock from a far close until it can be traded again.

    >>> watch = Watch(100)
    >>> [(watch.review(close).name, watch.mark) for close in (10, 9, 11)]
    [('WAIT', 100), ('WAIT', 100), ('TRADABLE', 11)]
    """

    def __init__(self, last_tradable: float) -> None:
        self.mark = self._trusted = self._last_tradable = last_tradable
        self._closes = deque([last_tradable], maxlen=CLOSES_TO_TRUST)
        self._ceiling = NEW_SHARE * last_tradable
        self._days_halted = 0

    def review(self, close: float | None) -> Verdict:
        """Take one more day's close, or None for no bar, and set `mark`."""
        if close is None:
            self._days_halted += 1
            if self._days_halted == HALT_TO_TRUST:
                return self._move(self._closes[-1], self._closes[-1], Verdict.WAIT)
            return Verdict.WAIT
        self._days_halted = 0
        self._closes.append(close)
        if within(FAR, close, self._last_tradable):
            self.mark = close
            return Verdict.TRADABLE
        low, high = min(self._closes), max(self._closes)
        if high <= close * FAR and close <= low * FAR:
            return self._move(close, close, Verdict.TRADABLE)
        trusted, mark = _nearest(self._trusted, low, high), _nearest(self.mark, low, high)
        if within(MAX_MOVE, close, mark) or within(MAX_MOVE, close, trusted):
            mark = close
        return self._move(trusted, mark, Verdict.WAIT)

    def _move(self, trusted: float, mark: float, verdict: Verdict) -> Verdict:
        """Take the new prices and return `verdict`, unless that would book a new share's price."""
        if mark > self._ceiling:
            return Verdict.NEW_SHARE
        self._trusted, self.mark = trusted, mark
        self._ceiling = NEW_SHARE * max(trusted, mark)
        return verdict

    @property
    def undecided(self) -> bool:
        """False for a stock that has been halted so long that its last close is trusted."""
        return self._closes[-1] != self._trusted

    def doubt(self, stock: int) -> Doubt:
        close = self._closes[-1]
        return Doubt(stock, self._trusted, self.mark if close > self._ceiling else close)
