"""The strategy's positions, its waiting orders and its accounts. Nothing here knows Backtrader.

A day has three steps: `open` values the positions, `trades` says what to trade, and `close` enters what was filled.
Positions change only through fills, and cash is always the broker's.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from switchnet.feeds.bars import Bars, Quotes
from switchnet.feeds.calendar import USUAL_YEAR
from switchnet.strategies.ledger import DELISTED, REASONS, REBALANCE, RETRIED, Day, Fills, Journal, Ledger, Weights
from switchnet.strategies.open_orders import OpenOrders
from switchnet.strategies.risk import impact_cost, recent_year
from switchnet.strategies.terms import Terms


class Legs(NamedTuple):
    """Dollars on each side. The short side's value is negative."""

    long: float
    short: float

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

    def after(self, trades: Trades) -> Positions:
        shares = self.shares.copy()
        shares[trades.stocks] = trades.targets
        return Positions(shares)

    def any_exited(self, quotes: Quotes) -> bool:
        return int(np.count_nonzero(quotes.age.take(self._stocks))) < len(self._stocks)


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
    prices: np.ndarray
    """Those that the book is valued at."""
    cash: float
    value: Legs
    borrow: float
    """Last night's fee, still to be paid."""


class Book:
    def __init__(self, tickers: np.ndarray, terms: Terms, history: Callable[[], Bars]) -> None:
        """`history` gives the bars up to today."""
        self._terms, self._history = terms, history
        self._journal = Journal(tickers)
        self._orders = OpenOrders(terms.lag, self._journal.dropped.append)
        self._positions = Positions(np.zeros(len(tickers)))
        self._year = float(USUAL_YEAR)  # in trading days, as measured at the last trade
        self._last_quotes: Quotes | None = None
        self._last_value = Legs(0.0, 0.0)

    def aim(self, date: np.datetime64, weights: np.ndarray) -> None:
        """Take today's decision, which is traded after the lag."""
        self._orders.add(weights)
        stocks = np.flatnonzero(weights != 0)
        self._journal.targets.append(Weights(date, stocks, weights[stocks]))

    def open(self, quotes: Quotes, cash: float) -> Opening:
        prices, value = quotes.mark, self._positions.value(quotes.mark)
        if cash + value.net <= 0:  # ruin is final, so it waits for any close that is still in doubt
            trusted = quotes.trusted_marks()
            if cash + self._positions.value(trusted).net > 0:
                prices, value = trusted, self._positions.value(trusted)
        borrow = abs(self._last_value.short) * self._terms.borrow_bps / 1e4 / self._year
        return Opening(quotes, prices, cash, value, borrow)

    def trades(self, opening: Opening) -> Trades | None:
        """Close the stocks that have exited, and turn the orders that can be filled into shares."""
        quotes, held = opening.quotes, self._positions
        orders = self._orders.fillable(quotes, held.shares)
        if opening.cash + opening.value.net <= 0 or (orders is None and not held.any_exited(quotes)):
            return None
        targets, reason = np.where(quotes.age > 0, held.shares, 0), REBALANCE
        if orders is not None:
            # A bad close in one stock must not size the positions in all the others for a month.
            trusted = held.value(quotes.trusted_marks())
            equity = max(opening.cash + trusted.long + trusted.short, 0)
            targets[orders.stocks] = orders.weights * equity / quotes.mark[orders.stocks]
            reason = REBALANCE if orders.date == quotes.date else RETRIED
        stocks = np.flatnonzero(targets != held.shares)
        if not len(stocks):
            return None
        prices, exited = quotes.mark[stocks], quotes.age[stocks] == 0
        impact = np.zeros(len(stocks))
        if self._terms.impact:
            values = (targets[stocks] - held.shares[stocks]) * prices
            impact = np.where(exited, 0, impact_cost(self._history(), stocks, values, self._terms.impact))
        reasons = np.where(exited, REASONS.index(DELISTED), REASONS.index(reason))
        return Trades(stocks, targets[stocks], prices, impact, reasons)

    def close(self, opening: Opening, filled: Filled | None, cash: float) -> Day:
        """Enter the day, given what the broker filled and the cash that it has left."""
        value, bought, traded = opening.value, 0.0, 0.0
        if filled is not None:
            fills = self._enter(opening.quotes.date, filled)
            dollars = fills.shares * fills.prices
            value, bought, traded = self._positions.value(opening.prices), dollars.sum(), np.abs(dollars).sum()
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
        self._last_quotes, self._last_value = opening.quotes, value
        self._journal.dates.append(opening.quotes.date)
        self._journal.days.append(day)
        return day

    def _enter(self, date: np.datetime64, filled: Filled) -> Fills:
        trades = filled.trades
        bought = trades.targets - self._positions.shares[trades.stocks]
        fills = Fills(date, trades.stocks, bought, trades.prices, filled.fees + trades.impact, trades.reasons)
        self._journal.fills.append(fills)
        self._positions = self._positions.after(trades)
        if self._terms.borrow_bps:
            self._year = recent_year(self._history().dates)
        return fills

    def ledger(self) -> Ledger:
        """The books if they end here: moves that are still in doubt are real, and open orders are never filled."""
        days = self._journal.days.copy()
        if self._last_quotes is not None and days[-1].equity > 0:
            days[-1] = days[-1].revalued(*self._positions.value(self._last_quotes.final_marks()))
        return replace(self._journal, days=days, dropped=[*self._journal.dropped, self._orders.unfilled]).ledger()
