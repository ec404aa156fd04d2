"""The Backtrader strategy's day. Once every feed has delivered its bar, and the broker has had its own turn:

1. It values the account at today's marks.
2. On a rebalance day it asks for scores, from the bars delivered so far, and queues target weights.
3. It closes stocks that have exited, and fills the open orders at today's close.
4. It settles the night's fees, and enters the day in the ledger. Ruin ends the run.

All this comes before `next`, which is left to subclasses.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from switchnet.backtrader_internals import HookedStrategy
from switchnet.feeds.bars import Quotes
from switchnet.strategies.book import Book
from switchnet.strategies.decisions import Decisions
from switchnet.strategies.engines.tapes import Tape
from switchnet.strategies.ledger import Day, Ledger


class TradingStrategy(HookedStrategy):
    """A subclass makes the three parts, and says where the scores come from."""

    _tape: Tape
    _decisions: Decisions
    _book: Book
    _end: np.datetime64 | None = None
    """The day on which to stop, if the feeds go on."""

    def _before_next(self) -> None:
        for quotes in self._tape.new_days():
            if self._trade(quotes).equity <= 0 or self._is_at_end(quotes):
                self._halt()

    def _trade(self, quotes: Quotes) -> Day:
        book, decisions = self._book, self._decisions
        opening = book.open(quotes)
        if periods := decisions.periods_ended(quotes.date):
            weights = decisions.decide(periods, book.held(opening))
            if decisions.begun:
                book.begin()
            if weights is not None:
                book.aim(quotes.date, weights)
        is_last = bool(quotes.doubts) and (self._tape.has_ended() or self._is_at_end(quotes))
        return book.close(opening, book.trade(opening), is_last)

    def _is_at_end(self, quotes: Quotes) -> bool:
        return self._end is not None and bool(quotes.date >= self._end)

    @property
    def ledger(self) -> Ledger:
        """Returns, weights and fills so far, as DataFrames."""
        return replace(self._book.ledger(), notes=self._decisions.notes)
