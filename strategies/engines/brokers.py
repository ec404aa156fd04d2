"""Two ways to fill a basket at today's close: one array operation, or one order a name to the stock broker."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import backtrader as bt
import numpy as np

from switchnet.errors import InputError
from switchnet.feeds.backtrader_feeds import PanelFeed
from switchnet.strategies.book import Filled, Positions, Trades


class Desk(Protocol):
    def send(self, trades: Trades) -> None:
        """Order a basket, before the broker's turn."""

    def collect(self) -> Filled | None:
        """What was filled since the last call, after the broker's turn."""


class PanelBroker(bt.BrokerBase):
    """Keeps positions in an array. Cash may be borrowed, so no order is refused."""

    params = (("cash", 1e6),)

    def init(self) -> None:
        super().init()
        self.startingcash = self.cash = self._value = self.p.cash
        self._feed: PanelFeed | None = None
        self._filled: Filled | None = None

    def attach(self, feed: PanelFeed) -> None:
        self._feed, self._positions = feed, Positions(np.zeros(len(feed.tickers)))

    def setcash(self, cash: float) -> None:
        self.p.cash = cash
        self.init()

    def add_cash(self, cash: float) -> None:
        self.cash += cash

    def getcash(self) -> float:
        return self.cash

    def getvalue(self, datas: object = None) -> float:
        return self._value

    def get_notification(self) -> None:
        return None

    def send(self, trades: Trades) -> None:
        shares = trades.targets - self._positions.shares[trades.stocks]
        fees = self.getcommissioninfo(self._feed).getcommission(shares, trades.prices)
        self._positions = self._positions.after(trades)
        self.cash -= shares @ trades.prices + fees.sum()
        self._filled = Filled(trades, fees)

    def collect(self) -> Filled | None:
        filled, self._filled = self._filled, None
        return filled

    def next(self) -> None:
        if self._feed is not None and len(self._feed):
            self._value = self.cash + self._positions.value(self._feed.marks()).net


class LendingBroker(bt.brokers.BackBroker):
    """Backtrader's own broker, except that cash may be borrowed, as from the `PanelBroker`.

    It is needed when the sale that would pay for a purchase has to wait for a halt to end.
    """

    cash: float

    def _try_exec(self, order: bt.Order) -> None:
        needed = 2 * abs(order.created.size * order.created.pclose)  # enough for the shares and any commission
        loan = max(needed - self.cash, 0)
        self.cash += loan
        super()._try_exec(order)
        self.cash -= loan


class _Sent(NamedTuple):
    place: int
    """The stock's place in its basket."""
    order: bt.Order


def _order_sizes(have: float, want: float) -> list[float]:
    """The broker's rounding leaves a sliver of an order unfilled if it crosses zero, so that takes two."""
    if have * want < 0:
        return [-have, want]
    return [] if want == have else [want - have]


class StockOrders:
    """Sends a basket to Backtrader's own broker, from a timer that runs before it."""

    def __init__(self, strategy: bt.Strategy, feeds: Sequence[bt.feed.DataBase]) -> None:
        self._strategy, self._feeds = strategy, feeds
        self._trades: Trades | None = None
        self._sent: list[_Sent] = []
        strategy.broker.set_coc(True)

    def send(self, trades: Trades) -> None:
        now = max(feed.datetime[0] for feed in self._feeds if len(feed))
        feeds = [self._feeds[stock] for stock in trades.stocks]
        held = np.array([self._strategy.broker.getposition(feed).size for feed in feeds], float)
        self._trades, self._sent = trades, []
        sales_first = np.argsort((trades.targets - held) * trades.prices)  # they pay for the purchases
        for place in sales_first.tolist():
            for size in _order_sizes(float(held[place]), float(trades.targets[place])):
                submit = self._strategy.buy if size > 0 else self._strategy.sell
                order = submit(feeds[place], size=abs(size))
                order.created.dt = now  # or an exit would be dated at the stock's last bar
                self._sent.append(_Sent(place, order))

    def collect(self) -> Filled | None:
        trades, self._trades = self._trades, None
        if trades is None:
            return None
        fees = np.zeros(len(trades.stocks))
        for place, order in self._sent:
            if order.status != order.Completed:
                raise InputError(
                    f"The broker did not fill the order for {order.data._name} on {self._strategy.datetime.date(0)} "
                    f"({order.getstatusname()}). Give it stock-like commissions, no volume filler and enough cash."
                )
            slippage = order.executed.size * (order.executed.price - trades.prices[place])
            fees[place] += order.executed.comm + slippage
        return Filled(trades, fees)
