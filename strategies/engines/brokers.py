"""Two ways to fill a basket at today's close: one array operation, or one order a name to the stock broker."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import backtrader as bt
import numpy as np

from switchnet.errors import InputError
from switchnet.feeds.backtrader_feeds import PanelFeed


class PanelBroker(bt.BrokerBase):
    """Keeps positions in an array. Cash may be borrowed, so no order is refused."""

    params = (("cash", 1e6),)

    def init(self) -> None:
        super().init()
        self.startingcash = self.cash = self._value = self.p.cash
        self._feed: PanelFeed | None = None

    def attach(self, feed: PanelFeed) -> None:
        self._feed, self._shares = feed, np.zeros(len(feed.tickers))

    def setcash(self, cash: float) -> None:
        self.p.cash = cash
        self.init()

    def add_cash(self, cash: float) -> None:
        self.cash += cash

    def getcash(self) -> float:
        return self.cash

    def getvalue(self, datas: Any = None) -> float:
        return self._value

    def get_notification(self) -> None:
        return None

    def send(self, stocks: np.ndarray, targets: np.ndarray, prices: np.ndarray) -> None:
        """Trade each of `stocks` to its target number of shares."""
        shares = targets - self._shares[stocks]
        self._fees = self.getcommissioninfo(self._feed).getcommission(shares, prices)
        self._shares[stocks] = targets
        self.cash -= shares @ prices + self._fees.sum()

    def costs(self) -> np.ndarray:
        """What each name of the last basket cost, in dollars."""
        return self._fees

    def next(self) -> None:
        if self._feed is not None and len(self._feed):
            self._value = self.cash + self._shares @ self._feed.today()[1]


class StockOrders:
    """Sends a basket to Backtrader's own broker, from a timer that runs before it."""

    def __init__(self, strategy: bt.Strategy, feeds: Sequence[bt.feed.DataBase]) -> None:
        self._strategy, self._feeds = strategy, feeds
        strategy.broker.set_coc(True)

    def send(self, stocks: np.ndarray, targets: np.ndarray, prices: np.ndarray) -> None:
        now = max(feed.datetime[0] for feed in self._feeds if len(feed))
        feeds = [self._feeds[stock] for stock in stocks]
        held = np.array([self._strategy.broker.getposition(feed).size for feed in feeds], float)
        self._orders, self._prices = [], prices
        for slot in np.argsort((targets - held) * prices).tolist():  # sales first: they pay for the purchases
            have, want = float(held[slot]), float(targets[slot])
            # The broker's rounding leaves a sliver of an order unfilled if it crosses zero, so that takes two.
            for size in filter(None, (-have, want) if have * want < 0 else (want - have,)):
                order = (self._strategy.buy if size > 0 else self._strategy.sell)(feeds[slot], size=abs(size))
                order.created.dt = now  # or an exit would be dated at the stock's last bar
                self._orders.append((slot, order))

    def costs(self) -> np.ndarray:
        costs = np.zeros(len(self._prices))
        for slot, order in self._orders:
            if order.status != order.Completed:
                raise InputError(
                    f"The broker did not fill the order for {order.data._name} on {self._strategy.datetime.date(0)} "
                    f"({order.getstatusname()}). Give it stock-like commissions, no volume filler and enough cash."
                )
            costs[slot] += order.executed.comm + order.executed.size * (order.executed.price - self._prices[slot])
        return costs
