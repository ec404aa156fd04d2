"""Target weights, from their decision to their fill.

A decision falls due after the lag, as one order for each stock. An order waits until it has been filled in full.
It is dropped if the stock exits first, or the next decision falls due.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from switchnet.feeds.bars import Quotes
from switchnet.strategies.ledger import Weights


class OpenOrders:
    def __init__(self, lag: int, on_drop: Callable[[Weights], None]) -> None:
        self._lag, self._on_drop = lag, on_drop
        self._day = 0
        self._decisions: dict[int, np.ndarray] = {}  # by the day on which they fall due
        self.unfilled = Weights(np.datetime64("NaT", "D"), np.empty(0, int), np.empty(0))
        """The orders that wait, with the date on which they fell due."""
        self._handed_over = self.unfilled

    def add(self, weights: np.ndarray) -> None:
        """Take today's decision: a weight for every stock."""
        self._decisions[self._day + self._lag] = weights

    @property
    def in_flight(self) -> np.ndarray | None:
        """The weights of the newest decision that has yet to fall due."""
        return self._decisions[max(self._decisions)] if self._decisions else None

    def fillable(self, quotes: Quotes, held: np.ndarray) -> Weights | None:
        """Hand over the orders that can be filled today. Call it once a day, after any decision."""
        weights = self._decisions.pop(self._day, None)
        self._day += 1
        if weights is not None:
            self._on_drop(self.unfilled)
            stocks = np.flatnonzero((weights != 0) | (held != 0))
            self.unfilled = Weights(quotes.date, stocks, weights[stocks])
        orders = self.unfilled
        if not len(orders.stocks):
            return None
        # A history no longer than the lag began after the decision, which was therefore about another share.
        gone, live = quotes.age.take(orders.stocks) <= self._lag, quotes.live.take(orders.stocks)
        done = gone | live
        if not np.count_nonzero(done):
            return None
        self._on_drop(orders.only(gone))
        self.unfilled = orders.only(~done)
        self._handed_over = orders.only(live & ~gone)
        return self._handed_over

    def keep_open(self, stocks: np.ndarray) -> None:
        """Take back those of today's orders that were filled only in part."""
        if len(stocks):
            date, waiting, weights = self.unfilled
            again = self._handed_over.only(np.isin(self._handed_over.stocks, np.setdiff1d(stocks, waiting)))
            joined = Weights(date, np.r_[waiting, again.stocks], np.r_[weights, again.weights])
            self.unfilled = joined.only(joined.stocks.argsort())
