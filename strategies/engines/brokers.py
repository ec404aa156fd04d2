"""Two ways to fill a basket at today's close: one array operation, or one order a name to Backtrader's own broker."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager

import backtrader as bt
import numpy as np

from switchnet.backtrader_internals import BrokerControls, Execution, Feed, name_of
from switchnet.errors import DataError, SettingsError
from switchnet.strategies.accounts import Account, Filled, Legs, Outside, OutsideFill, Positions, Trades
from switchnet.strategies.engines.tapes import FeedsTape
from switchnet.strategies.ledger import DELISTED, REASONS

_ROUNDING = 1e-12
"""Two sums of the same positions differ by less than this share of their size."""


class PanelBroker(bt.BrokerBase):
    """Keeps positions in an array, and is its own desk. Cash may be borrowed, so no order is refused."""

    params = (("cash", 1e6), ("tickers", ()))

    def init(self) -> None:
        super().init()
        self.names = np.asarray(self.p.tickers)
        self.startingcash = self.cash = self.equity = self.p.cash
        self._stocks = Positions(np.zeros(len(self.names)))

    def getcash(self) -> float:
        return self.cash

    def getvalue(self, datas: object = None) -> float:
        return self.equity

    def get_notification(self) -> None:
        return None

    def outside(self) -> None:
        return None

    def account(self) -> Account:
        return Account(self.cash, self._stocks)

    def fill(self, trades: Trades) -> Filled:
        shares = trades.targets - self._stocks.shares[trades.stocks]
        fees = self.comminfo[None].getcommission(shares, trades.prices)
        self._stocks = self._stocks.changed(trades.stocks, trades.targets)
        self.pay(shares @ trades.prices + fees.sum())
        return Filled(shares, fees, np.zeros(len(shares), bool))

    def pay(self, dollars: float) -> None:
        self.cash -= dollars

    def settle(self, prices: np.ndarray, equity: float) -> None:
        self.equity = equity


def _order_sizes(have: float, want: float) -> list[float]:
    """The broker's rounding leaves a sliver of an order unfilled if it crosses zero, so that takes two."""
    if have * want < 0:
        return [-have, want]
    return [] if want == have else [want - have]


class StockDesk:
    """Backtrader's own broker, which others may use too.

    On each bar it first takes its usual turn, on their orders. The basket is then sized on what that left, and
    filled at once, so that a fill, its fee and its bar share one date.
    """

    def __init__(self, strategy: bt.Strategy, tape: FeedsTape, overdraft: float) -> None:
        """A basket may take cash below zero by `overdraft`, as a share of equity."""
        self._broker, self._controls = strategy.broker, BrokerControls(strategy)
        self._tape, self._overdraft = tape, overdraft
        self._feeds = [*tape.stocks, *tape.others]
        self.names = np.array([name_of(feed) for feed in self._feeds], object)
        self._places = {name: place for place, name in enumerate(self.names)}
        self._stocks = Positions(np.zeros(len(tape.stocks)))
        self._hedges: dict[int, float] = {}  # shares, by the feed's place
        self._deposit, self._cash_left = 0.0, self._broker.getcash()
        self._stale = False  # whether the broker has yet to value some change
        for feed in tape.stocks:
            scheme = self._broker.getcommissioninfo(feed)
            if not scheme.stocklike or scheme.p.mult != 1:
                raise SettingsError(
                    f"The broker takes {name_of(feed)} for a future, and only stocks are ranked. Call setcommission "
                    f'without margin= and mult=, or leave the feed out with ignore=["{name_of(feed)}"].'
                )

    @contextmanager
    def watching(self) -> Iterator[None]:
        """For as long as Cerebro runs. However that ends, the broker and the feeds are left as they were."""
        try:
            with self._controls.watching(self._turn, self._has_price):
                yield
        finally:
            self._tape.lines.restore()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        self._tape.advance()
        self._count_deposits()
        yield
        self._cash_left, self._stale = self._controls.cash_and_deposits(), False

    def _has_price(self, feed: Feed) -> bool:
        place = self._places[name_of(feed)]
        return place >= len(self._tape.stocks) or self._tape.lines.has_close[place]

    def _count_deposits(self) -> None:
        """Whatever changed the cash while neither the broker nor the book was at work."""
        cash = self._controls.cash_and_deposits()
        if cash != self._cash_left:
            self._deposit, self._cash_left, self._stale = self._deposit + cash - self._cash_left, cash, True

    def _executions(self) -> list[Execution]:
        executions, self._controls.executions = self._controls.executions, []
        for execution in executions:
            if not len(execution.feed) or not math.isfinite(execution.size * execution.price):
                raise DataError(
                    f"On {self._tape.date} an order for {name_of(execution.feed)} was filled on a bar that is not "
                    "there, or that lacks a price or a volume. Check len(feed) first, and give it whole bars."
                )
        return executions

    def outside(self) -> Outside | None:
        self._count_deposits()
        fills = [self._outside_fill(execution) for execution in self._executions()]
        deposit, self._deposit = self._deposit, 0.0
        held = {fill.place: fill.held for fill in fills}
        self._hedges |= {place: held.pop(place) for place in list(held) if place >= len(self._tape.stocks)}
        if held:
            self._stocks = self._stocks.changed(np.array(list(held)), np.array(list(held.values())))
        return Outside(fills, deposit) if fills or deposit else None

    def _outside_fill(self, execution: Execution) -> OutsideFill:
        """A future's contract counts as that many shares."""
        feed, size, price, commission, position = execution
        scheme = self._broker.getcommissioninfo(feed)
        lot = 1 if scheme.stocklike else scheme.p.mult
        return OutsideFill(self._places[name_of(feed)], size * lot, price, commission, position * lot)

    def account(self) -> Account:
        self._revalue()
        values = [shares * self._feeds[place].close[0] for place, shares in self._hedges.items() if shares]
        hedges = Legs(sum(max(value, 0) for value in values), sum(min(value, 0) for value in values))
        account = Account(self._broker.getcash(), self._stocks, hedges if values else None)
        held = account.value(self._tape.lines.shown)
        cash = self._broker.getvalue() - held.net
        if not math.isfinite(cash):
            raise DataError(f"On {self._tape.date} a feed that is held has a NaN close. Leave such bars out of it.")
        same = abs(cash - account.cash) <= _ROUNDING * (abs(cash) + held.long - held.short)
        return account if same else account._replace(cash=cash)

    def _revalue(self) -> None:
        if self._stale:
            self._controls.revalue()
            self._stale = False

    def fill(self, trades: Trades) -> Filled:
        feeds, exits = [self._feeds[stock] for stock in trades.stocks], trades.reasons == REASONS.index(DELISTED)
        self._controls.cancel_orders([feed for feed, exited in zip(feeds, exits, strict=True) if exited])
        held, credit = self._stocks.shares[trades.stocks], self._overdraft * max(self._broker.getvalue(), 1)
        shares, fees, unfinished = np.zeros(len(feeds)), np.zeros(len(feeds)), np.zeros(len(feeds), bool)
        after = trades.targets.copy()
        sales_first = np.argsort((trades.targets - held) * trades.prices)  # they pay for the purchases
        for place in sales_first.tolist():
            feed, price = feeds[place], trades.prices.item(place)
            sizes = _order_sizes(self._broker.getposition(feed).size, trades.targets.item(place))
            unfinished[place] = not all(self._order(feed, size, price, credit, exits[place]) for size in sizes)
            for execution in self._executions():
                shares[place] += execution.size
                fees[place] += execution.commission + execution.size * (execution.price - price)
            if unfinished[place]:
                after[place] = self._broker.getposition(feed).size
        self._stocks, self._stale = self._stocks.changed(trades.stocks, after), True
        return Filled(shares, fees, unfinished)

    def _order(self, feed: Feed, size: float, price: float, credit: float, is_exit: bool) -> bool:
        """Whether it was filled in full."""
        rules: dict[str, object] = {}
        if is_exit:  # no trade in the market, so neither its volume nor its spread applies
            rules = {"filler": None, "slip_open": False}
        elif not feed.lines.high[0] > feed.lines.low[0]:  # the broker would hold slippage to a range that is not given
            rules = {"slip_match": True, "slip_out": True}
        needed = 2 * abs(size * price)  # enough for the shares and any commission
        loan = min(max(needed - self._broker.getcash(), 0), credit)
        order = self._controls.fill_at_close(feed, size, loan, **rules)
        if order.status == order.Margin:
            raise SettingsError(
                f"On {self._tape.date} the broker did not fill the order for {name_of(feed)}, for lack of cash. "
                "Give it a margin account, with setcommission(leverage=2), or ask for a smaller book."
            )
        return order.status == order.Completed

    def pay(self, dollars: float) -> None:
        """Not by `add_cash`, which a fund would take for a withdrawal."""
        self._broker.cash -= dollars
        self._stale = True

    def settle(self, prices: np.ndarray, equity: float) -> None:
        self._stale |= self._tape.value_at(prices)
        self._revalue()
        self._cash_left = self._controls.cash_and_deposits()
        self._controls.send_notices()
