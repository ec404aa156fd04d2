"""The strategy's positions, its waiting orders and its accounts. Nothing here knows Backtrader.

A day has three steps: `open` values the positions, `trades` says what to trade, and `close` enters what was filled.
Positions change only through fills, and cash is always the broker's.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from switchnet.feeds.bars import Bars, Quotes
from switchnet.strategies.ledger import DELISTED, REASONS, REBALANCE, Day, Fills, Journal, Weights
from switchnet.strategies.risk import YEAR, impact_cost
from switchnet.strategies.terms import Terms


class Legs(NamedTuple):
    """Dollars on each side. The short side's value is negative."""

    long: float
    short: float


class Positions:
    """The shares held of every stock."""

    def __init__(self, shares: np.ndarray) -> None:
        self.shares = shares
        self.stocks = np.flatnonzero(shares)
        self._sides = np.stack([np.maximum(shares, 0), np.minimum(shares, 0)])

    def value(self, prices: np.ndarray) -> Legs:
        return Legs(*(self._sides @ prices).tolist())


class Trades(NamedTuple):
    """A basket to be filled at today's close."""

    stocks: np.ndarray
    targets: np.ndarray
    """The shares to hold afterwards."""
    prices: np.ndarray
    impact: np.ndarray
    """Dollars, paid besides the broker's commission."""
    reasons: np.ndarray


class Filled(NamedTuple):
    """A basket that the broker has filled."""

    trades: Trades
    fees: np.ndarray
    """What the broker charged for each stock, in dollars."""


class Opening(NamedTuple):
    """The book at today's prices, before today's trades and fees."""

    quotes: Quotes
    cash: float
    value: Legs
    borrow: float
    """Last night's fee, still to be paid."""

    @property
    def equity(self) -> float:
        return self.cash + self.value.long + self.value.short


class Book:
    def __init__(self, tickers: np.ndarray, terms: Terms, history: Callable[[], Bars]) -> None:
        """`history` gives the bars up to today."""
        self.journal = Journal(tickers)
        self._terms, self._history = terms, history
        self._positions = Positions(np.zeros(len(tickers)))
        self._last_value = Legs(0.0, 0.0)
        self._due: dict[int, np.ndarray] = {}  # the number of a day -> the weights to trade to on it

    @property
    def _day_number(self) -> int:
        return len(self.journal.days)

    def aim(self, date: np.datetime64, weights: np.ndarray) -> None:
        """Take today's decision, which is traded after the lag."""
        self._due[self._day_number + self._terms.lag] = weights
        stocks = np.flatnonzero(weights)
        self.journal.targets.append(Weights(date, stocks, weights[stocks]))

    def open(self, quotes: Quotes, cash: float) -> Opening:
        borrow = abs(self._last_value.short) * self._terms.borrow_bps / 1e4 / YEAR
        return Opening(quotes, cash, self._positions.value(quotes.mark), borrow)

    def trades(self, opening: Opening) -> Trades | None:
        """Close the stocks that have exited, and turn the weights that are due into shares."""
        quotes, held = opening.quotes, self._positions
        weights = self._due.pop(self._day_number, None)
        if opening.equity <= 0 or (weights is None and quotes.age.take(held.stocks).all()):
            return None
        targets = np.where(quotes.age > 0, held.shares, 0)
        if weights is not None:
            np.divide(weights * opening.equity, quotes.mark, out=targets, where=quotes.live)
            dropped = np.flatnonzero(~quotes.live & ((weights != 0) | (targets != 0)))
            self.journal.dropped.append(Weights(quotes.date, dropped, weights[dropped]))
        stocks = np.flatnonzero(targets != held.shares)
        if not len(stocks):
            return None
        prices, exited = quotes.mark[stocks], quotes.age[stocks] == 0
        impact = np.zeros(len(stocks))
        if self._terms.impact:
            values = (targets[stocks] - held.shares[stocks]) * prices
            impact = np.where(exited, 0, impact_cost(self._history(), stocks, values, self._terms.impact))
        reasons = np.where(exited, REASONS.index(DELISTED), REASONS.index(REBALANCE))
        return Trades(stocks, targets[stocks], prices, impact, reasons)

    def close(self, opening: Opening, filled: Filled | None, cash: float) -> Day:
        """Enter the day, given what the broker filled and the cash that it has left."""
        value, bought, traded = opening.value, 0.0, 0.0
        if filled is not None:
            fills = self._enter(opening.quotes.date, filled)
            dollars = fills.shares * fills.prices
            value, bought, traded = self._positions.value(opening.quotes.mark), dollars.sum(), np.abs(dollars).sum()
        day = Day(
            equity=cash + value.long + value.short,
            long_gain=opening.value.long - self._last_value.long,
            short_gain=opening.value.short - self._last_value.short,
            cost=opening.cash - bought - cash,
            borrow=opening.borrow,
            traded=traded,
            long_value=value.long,
            short_value=value.short,
        )
        self._last_value = value
        self.journal.dates.append(opening.quotes.date)
        self.journal.days.append(day)
        return day

    def _enter(self, date: np.datetime64, filled: Filled) -> Fills:
        trades, shares = filled.trades, self._positions.shares.copy()
        bought = trades.targets - shares[trades.stocks]
        fills = Fills(date, trades.stocks, bought, trades.prices, filled.fees + trades.impact, trades.reasons)
        self.journal.fills.append(fills)
        shares[trades.stocks] = trades.targets
        self._positions = Positions(shares)
        return fills
