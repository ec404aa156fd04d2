"""The records that pass between the book and a broker. Nothing here knows Backtrader."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from switchnet.feeds.bars import Quotes


class Legs(NamedTuple):
    """Dollars on each side. The short side's value is negative."""

    long: float = 0.0
    short: float = 0.0

    @property
    def net(self) -> float:
        return self.long + self.short


class Positions:
    """The shares held of every stock."""

    def __init__(self, shares: np.ndarray) -> None:
        self.shares = shares
        self._stocks = np.flatnonzero(shares != 0)
        held = shares[self._stocks]
        self._sides = np.array([np.maximum(held, 0), np.minimum(held, 0)])

    def value(self, prices: np.ndarray) -> Legs:
        return Legs(*self._sides.dot(prices.take(self._stocks)).tolist())

    def changed(self, stocks: np.ndarray, shares: np.ndarray) -> Positions:
        every = self.shares.copy()
        every[stocks] = shares
        return Positions(every)

    def any_exited(self, quotes: Quotes) -> bool:
        return int(np.count_nonzero(quotes.age.take(self._stocks))) < len(self._stocks)


class Account(NamedTuple):
    """What the broker holds."""

    cash: float
    """Its value less that of the positions. What a margin account has borrowed counts against it."""
    stocks: Positions
    hedges: Legs | None = None
    """The value of any positions in feeds that are not ranked."""

    def value(self, prices: np.ndarray) -> Legs:
        value = self.stocks.value(prices)
        return value if self.hedges is None else Legs(value.long + self.hedges.long, value.short + self.hedges.short)


class Trades(NamedTuple):
    """A basket to be filled at today's close."""

    stocks: np.ndarray
    targets: np.ndarray
    """The shares to hold afterwards."""
    prices: np.ndarray
    reasons: np.ndarray


class Filled(NamedTuple):
    """What the broker made of a basket, for each of its stocks."""

    shares: np.ndarray
    fees: np.ndarray
    """Commission and slippage, in dollars."""
    unfinished: np.ndarray
    """Whether some of the order is left."""


class OutsideFill(NamedTuple):
    """A fill that the book did not order."""

    place: int
    """Of its feed, among the stocks and then the other feeds."""
    shares: float
    price: float
    commission: float
    held: float
    """The shares held afterwards."""

    @property
    def spent(self) -> Legs:
        """What it put into each side of the book."""
        before = self.held - self.shares
        return Legs(*((side(self.held, 0) - side(before, 0)) * self.price for side in (max, min)))


class Outside(NamedTuple):
    """What others have done to the account since the last close."""

    fills: list[OutsideFill]
    deposit: float
