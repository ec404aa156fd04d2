"""The strategy's waiting orders and its accounts. Nothing here knows Backtrader.

A day has three steps: `open` values the account, `trade` sends it today's basket, and `close` enters the day.
Positions and cash are always the broker's, so the book holds whatever else is done to the account.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np

from switchnet.feeds.bars import Bars, Quotes
from switchnet.feeds.calendar import USUAL_YEAR
from switchnet.feeds.market import Market
from switchnet.strategies.accounts import Account, Filled, Legs, Outside, Trades
from switchnet.strategies.ledger import (
    DELISTED,
    OUTSIDE,
    REASONS,
    REBALANCE,
    RETRIED,
    Day,
    Fills,
    Journal,
    Ledger,
    Weights,
)
from switchnet.strategies.open_orders import OpenOrders
from switchnet.strategies.risk import impact_cost, most_traded, recent_year
from switchnet.strategies.rules.limits import Held
from switchnet.strategies.terms import Terms

_NOTHING = Legs()
_ROUNDING = 1e-10


class Desk(Protocol):
    """The book's way to a broker."""

    names: np.ndarray
    """Of the stocks, and then of any other feeds."""

    def outside(self) -> Outside | None:
        """Asked once a day, before anything else."""

    def account(self) -> Account: ...

    def fill(self, trades: Trades) -> Filled: ...

    def pay(self, dollars: float) -> None: ...

    def settle(self, prices: np.ndarray, equity: float) -> None:
        """End the day, with the stocks valued at `prices`, which makes the account worth `equity`."""


class Opening(NamedTuple):
    """The account at today's prices, before the book's own trades and fees."""

    quotes: Quotes
    prices: np.ndarray
    """Those that it is valued at."""
    account: Account
    value: Legs
    outside: Outside | None

    def sizing_equity(self) -> float:
        """A bad close in one stock must not size the positions in all the others for a month."""
        trusted = self.account.value(self.quotes.trusted_marks())
        return max(self.account.cash + trusted.long + trusted.short, 0)


def cash_rates(market: Market, terms: Terms) -> dict[np.datetime64, float] | None:
    """What cash earns on each date. A dollar-neutral book earns nothing, so that its return is an excess return."""
    if terms.long == terms.short or market.risk_free is None:
        return None
    return dict(zip(market.bars.dates, market.risk_free.tolist(), strict=True))


class Book:
    def __init__(
        self, desk: Desk, terms: Terms, history: Callable[[], Bars], risk_free: Mapping[np.datetime64, float] | None
    ) -> None:
        """`history` gives the bars up to today, and `risk_free` the return of cash on each date."""
        self._desk, self._terms, self._history = desk, terms, history
        self._risk_free = risk_free
        self._journal = Journal(desk.names, self._risk_free)
        self._orders = OpenOrders(terms.lag, self._journal.dropped.append)
        self._year = float(USUAL_YEAR)  # in trading days, as measured at the last trade
        self._last_cash, self._last_value = desk.account().cash, _NOTHING
        self._in_use = False  # until it is, only the last day is kept, to measure the first return from

    def open(self, quotes: Quotes) -> Opening:
        outside, account = self._desk.outside(), self._desk.account()
        prices, value = quotes.mark, account.value(quotes.mark)
        if account.cash + value.net <= 0:  # ruin is final, so it waits for any close that is still in doubt
            trusted = quotes.trusted_marks()
            if account.cash + account.value(trusted).net > 0:
                prices, value = trusted, account.value(trusted)
        if outside is not None and outside.fills:
            self._in_use = True
            places, shares, paid, fees, _ = map(np.array, zip(*outside.fills, strict=True))
            reasons = np.full(len(places), REASONS.index(OUTSIDE))
            self._journal.fills.append(Fills(quotes.date, places, shares, paid, fees, reasons))
        return Opening(quotes, prices, account, value, outside)

    def held(self, opening: Opening) -> Held:
        """The book from which today's decision will be traded. That is an earlier one's, if it is still to be filled.

        A stock that exits today is closed whatever is decided, so it is not in it.
        """
        quotes, equity, weights = opening.quotes, opening.sizing_equity(), self._orders.in_flight
        if weights is None:
            weights = opening.account.stocks.shares * quotes.trusted_marks() / (equity or np.inf)
        return Held(np.where(quotes.age > 0, weights, 0), equity)

    def begin(self) -> None:
        """Today is the first decision's day."""
        if not self._in_use:
            self._journal.forget_days()
            self._in_use = True

    def aim(self, date: np.datetime64, weights: np.ndarray) -> None:
        """Take today's decision, which is traded after the lag."""
        self._orders.add(weights)
        stocks = np.flatnonzero(weights != 0)
        self._journal.targets.append(Weights(date, stocks, weights[stocks]))

    def _basket(self, opening: Opening) -> Trades | None:
        """Close the stocks that have exited, and turn the orders that can be filled into shares."""
        quotes, held = opening.quotes, opening.account.stocks
        orders = self._orders.fillable(quotes, held.shares)
        if (orders is None and not held.any_exited(quotes)) or opening.account.cash + opening.value.net <= 0:
            return None
        targets, reason = np.where(quotes.age > 0, held.shares, 0), REBALANCE
        if orders is not None:
            targets[orders.stocks] = orders.weights * opening.sizing_equity() / quotes.mark[orders.stocks]
            if self._terms.max_participation:
                self._clip(targets, orders.stocks, opening)
            reason = REBALANCE if orders.date == quotes.date else RETRIED
        stocks = np.flatnonzero(targets != held.shares)
        reasons = np.where(quotes.age[stocks] == 0, REASONS.index(DELISTED), REASONS.index(reason))
        return Trades(stocks, targets[stocks], quotes.mark[stocks], reasons) if len(stocks) else None

    def _clip(self, targets: np.ndarray, stocks: np.ndarray, opening: Opening) -> None:
        """The decision kept to the volume, but prices have moved since. What is cut off waits."""
        held = opening.account.stocks.shares[stocks]
        most = most_traded(self._history(), stocks, self._terms.max_participation) / opening.quotes.mark[stocks]
        wanted = targets[stocks] - held
        over = np.abs(wanted) > most * (1 + _ROUNDING)
        targets[stocks[over]] = (held + np.copysign(most, wanted))[over]
        self._orders.keep_open(stocks[over])

    def trade(self, opening: Opening) -> Fills | None:
        trades = self._basket(opening)
        if trades is None:
            return None
        filled = self._desk.fill(trades)
        self._orders.keep_open(trades.stocks[filled.unfinished])
        costs = filled.fees
        if self._terms.impact:
            impact = impact_cost(self._history(), trades.stocks, filled.shares * trades.prices, self._terms.impact)
            impact[trades.reasons == REASONS.index(DELISTED)] = 0
            self._desk.pay(impact.sum())
            costs = costs + impact
        fills = Fills(opening.quotes.date, trades.stocks, filled.shares, trades.prices, costs, trades.reasons)
        self._journal.fills.append(fills)
        return fills

    def _finance(self, date: np.datetime64) -> tuple[float, float]:
        """Settle last night's borrow fee and interest, and return them."""
        borrow = abs(self._last_value.short) * self._terms.borrow_bps / 1e4 / self._year
        interest = 0.0
        if self._risk_free is not None and self._in_use and self._journal.days:
            interest = self._last_cash * self._risk_free.get(date, 0.0)
        if borrow or interest:
            self._desk.pay(borrow - interest)
        return borrow, interest

    def close(self, opening: Opening, fills: Fills | None, last: bool) -> Day:
        """Enter the day. If it is the `last`, nothing can contradict a close that is in doubt, so that is real."""
        quotes, prices, account, value, outside = opening
        borrow, interest = self._finance(quotes.date)
        spent, deposit, bought, traded = _NOTHING, 0.0, 0.0, 0.0
        if outside is not None:
            spent, deposit = Legs(*map(sum, zip(*(fill.spent for fill in outside.fills), strict=True))), outside.deposit
            bought, traded = spent.net, sum(abs(fill.shares * fill.price) for fill in outside.fills)
        if fills is not None or borrow or interest:
            account = self._desk.account()
        if fills is not None:
            dollars = fills.shares * fills.prices
            value, bought, traded = account.value(prices), bought + dollars.sum(), traded + np.abs(dollars).sum()
            if self._terms.borrow_bps:
                self._year = recent_year(self._history().dates)
        day = Day(
            equity=account.cash + value.long + value.short,
            long_gain=opening.value.long - self._last_value.long - spent.long,
            short_gain=opening.value.short - self._last_value.short - spent.short,
            cost=self._last_cash + deposit + interest - bought - account.cash,
            borrow=borrow,
            interest=interest,
            deposit=deposit,
            traded=traded,
            long_value=value.long,
            short_value=value.short,
        )
        if last and quotes.doubts and day.equity > 0:
            prices = quotes.final_marks()
            day = day.revalued(*account.value(prices))
        self._last_cash, self._last_value = account.cash, value
        if not self._in_use:
            self._journal.forget_days()
        self._journal.dates.append(quotes.date)
        self._journal.days.append(day)
        self._desk.settle(prices, day.equity)
        return day

    def ledger(self) -> Ledger:
        """The books if they end here: open orders are never filled."""
        return replace(self._journal, dropped=[*self._journal.dropped, self._orders.unfilled]).ledger()
