"""The Backtrader strategy. On each trading day, once every feed has delivered its bar:

1. It charges the night's borrow fee and values the book at today's marks.
2. On a rebalance day it asks the forecaster for scores, from the bars delivered so far, and queues target weights.
3. It closes stocks that have exited, and turns open orders into shares at today's close.
4. After the broker has filled them, it enters the day in the ledger. Ruin ends the run.
"""

from __future__ import annotations

import backtrader as bt

from switchnet.errors import SettingsError
from switchnet.strategies.book import Book, Opening
from switchnet.strategies.decisions import Decisions
from switchnet.strategies.engines.wiring import connect
from switchnet.strategies.ledger import Ledger
from switchnet.strategies.terms import Terms


class SwitchingStrategy(bt.Strategy):
    """Trades any `Forecaster` long/short. docs/backtrader.md describes the parameters and the feeds."""

    params = (
        ("forecaster", None),
        ("terms", Terms()),
        ("sectors", None),
        ("calendar", None),
        ("start", None),
        ("index", None),
        ("vix", None),
    )

    def start(self) -> None:
        if self.p.forecaster is None:
            raise SettingsError('SwitchingStrategy needs forecaster=, such as Forecaster.load("runs/real/switching").')
        self._tape, self._desk = connect(self)
        self._decisions = Decisions(self.p.forecaster, self.p.terms, self.p.calendar, self.p.start)
        self._book = Book(self._tape.tickers, self.p.terms, self._tape.history)
        self._opening: Opening | None = None  # a day that the timer has opened and `next` has yet to close

    def notify_timer(self, timer: bt.Timer, when: object, *args: object, **kwargs: object) -> None:
        """The day's bars are in, and the broker has yet to act on them."""
        quotes = self._tape.quotes
        weights = self._decisions.decide(quotes.date, self._tape.history)
        if not self._decisions.begun:
            return
        if weights is not None:
            self._book.aim(quotes.date, weights)
        self._opening = self._book.open(quotes, self.broker.getcash())
        trades = self._book.trades(self._opening)
        if trades is not None:
            self._charge(trades.impact.sum())
            self._desk.send(trades)
        self._charge(self._opening.borrow)

    def _charge(self, dollars: float) -> None:
        if dollars:
            self.broker.add_cash(-dollars)

    def next(self) -> None:
        if self._opening is None:
            return
        day = self._book.close(self._opening, self._desk.collect(), self.broker.getcash())
        self._opening = None
        if day.equity <= 0:
            self.cerebro.runstop()

    def prenext(self) -> None:
        """A stock that lists late must not hold back the others."""
        self.next()

    def stop(self) -> None:
        self._tape.close()

    @property
    def ledger(self) -> Ledger:
        """Returns, weights and fills so far, as DataFrames."""
        return self._book.ledger()
