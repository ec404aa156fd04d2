"""The Backtrader strategy. On each trading day, once every feed has delivered its bar:

1. It charges the night's borrow fee and values the book at today's marks.
2. On a rebalance day it asks the forecaster for scores, from the bars delivered so far, and queues target weights.
3. It closes stocks that have exited, and turns weights that are due into shares at today's close.
4. After the broker has filled them, it enters the day in the ledger. Ruin ends the run.
"""

from __future__ import annotations

from collections import deque
from typing import Any

import backtrader as bt
import numpy as np
import pandas as pd

from switchnet.errors import SettingsError
from switchnet.feeds.backtrader_feeds import INDEX, VIX, PanelFeed
from switchnet.feeds.calendar import nyse_days
from switchnet.feeds.universe import eligible
from switchnet.strategies.engines.brokers import PanelBroker, StockOrders
from switchnet.strategies.engines.tapes import FeedsTape, PanelTape, Tape
from switchnet.strategies.ledger import Journal, Ledger
from switchnet.strategies.portfolio import Tranches, check_needs, fewest_stocks
from switchnet.strategies.risk import YEAR, impact_cost
from switchnet.strategies.schedule import turns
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
        self._connect()
        self._journal, self._tranches = Journal(self._tape.tickers), Tranches(self.p.terms, self.p.forecaster.name)
        self._turns: deque[tuple[np.datetime64, range]] | None = None
        self._queue: dict[int, np.ndarray] = {}
        self._shares = np.zeros(len(self._tape.tickers))
        self._legs, self._held, self._values = np.zeros((2, len(self._shares))), np.empty(0, int), [0.0, 0.0]
        self._day, self._begun, self._unbooked = 0, False, False
        # A timer that cheats runs before the broker, so that a fill, its fee and its bar share one date.
        # Its own check fires at a day's first bar; ours waits for the last.
        timer = self.add_timer(bt.timer.SESSION_START, cheat=True)
        timer.check, timer.lastwhen = lambda now: self._tape.advance(), None

    def _connect(self) -> None:
        """Sort the feeds into index, VIX and stocks, and choose the tape and the way to trade."""
        if self.cerebro.p.exactbars:
            raise SettingsError("SwitchingStrategy reads its feeds' history. Run Cerebro without exactbars.")
        names = [feed._name for feed in self.datas]
        if "" in names or len(set(names)) < len(names):
            raise SettingsError("Each feed needs a name of its own: cerebro.adddata(feed, name=ticker).")
        series = {}
        for role, given in ((INDEX, self.p.index), (VIX, self.p.vix)):
            found = [feed for feed in self.datas if (feed._name == given if given else feed._name.lower() == role)]
            if found:
                series[role] = found[0]
            elif given or self.p.forecaster.uses_market:
                raise SettingsError(f'No feed is named "{given or role}". Add one, or name yours with {role}="NAME".')
        stocks = [feed for feed in self.datas if not any(feed is other for other in series.values())]
        if len(stocks) == 1 and isinstance(stocks[0], PanelFeed) and isinstance(self.broker, PanelBroker):
            self.broker.attach(stocks[0])
            self._tape: Tape = PanelTape(stocks[0], series)
            self._desk: PanelBroker | StockOrders = self.broker
        else:
            stocks.sort(key=lambda feed: feed._name)
            self._tape, self._desk = FeedsTape(stocks, series, self.p.sectors), StockOrders(self, stocks)

    def notify_timer(self, timer: Any, when: Any, *args: Any, **kwargs: Any) -> None:
        tape, terms = self._tape, self.p.terms
        self._day += 1
        self._decide()
        if not self._begun:
            return
        self._cash, values = self.broker.getcash(), (self._legs @ tape.mark).tolist()
        self._gains = values[0] - self._values[0], values[1] - self._values[1]
        self._borrow = abs(self._values[1]) * terms.borrow_bps / 1e4 / YEAR
        self._values, self._basket, self._unbooked = values, None, True
        equity, weights = self._cash + values[0] + values[1], self._queue.pop(self._day, None)
        if equity > 0 and (weights is not None or not tape.age.take(self._held).all()):
            self._trade(weights, equity)
        if self._borrow:
            self.broker.add_cash(-self._borrow)

    def _decide(self) -> None:
        date, terms, forecaster = self._tape.date, self.p.terms, self.p.forecaster
        if self._turns is None:
            self._turns = deque(self._plan(date).items())
        periods: list[int] = []
        while self._turns and self._turns[0][0] <= date:  # a turn on which no feed had a bar is taken late
            periods += self._turns.popleft()[1]
        if not periods:
            return
        bars = self._tape.history()
        if not self._begun:
            check_needs(bars, terms)
        warming_up = not self._begun and self.p.start is None and forecaster.history
        if warming_up and len(eligible(bars, forecaster.universe)) < fewest_stocks(terms):
            return
        if (forecast := forecaster.forecast(bars)) is not None:
            weights = self._queue[self._day + terms.lag] = self._tranches.rebalance(bars, forecast, periods)
            stocks = np.flatnonzero(weights)
            self._journal.enter("weights", date, stocks, weights[stocks])
        self._begun = self._begun or forecast is not None or self.p.start is not None

    def _plan(self, first: np.datetime64) -> dict[np.datetime64, range]:
        if self.p.calendar is None:
            calendar = nyse_days(first, max(first, np.datetime64("today")) + 366)
        else:
            calendar = np.unique(pd.DatetimeIndex(self.p.calendar).tz_localize(None).to_numpy("datetime64[D]"))
        start = first if self.p.start is None else max(first, np.datetime64(pd.Timestamp(self.p.start).date()))
        return turns(calendar[calendar >= start], self.p.terms.tranches)

    def _trade(self, weights: np.ndarray | None, equity: float) -> None:
        tape, bars = self._tape, self._tape.history()
        target = np.where(tape.age > 0, self._shares, 0)
        if weights is not None:
            live = bars.live[-1]
            np.divide(weights * equity, tape.mark, out=target, where=live)
            dropped = np.flatnonzero(~live & ((weights != 0) | (target != 0)))
            self._journal.enter("dropped", tape.date, dropped, weights[dropped])
        stocks = np.flatnonzero(target != self._shares)
        if not len(stocks):
            return
        shares, prices = (target - self._shares)[stocks], tape.mark[stocks]
        impact = np.zeros(len(stocks))
        if self.p.terms.impact:
            impact = impact_cost(bars, stocks, shares * prices, self.p.terms.impact) * (tape.age[stocks] > 0)
            self.broker.add_cash(-impact.sum())
        self._desk.send(stocks, target[stocks], prices)
        self._basket = stocks, shares, prices, impact  # type: ignore[assignment]
        self._shares, self._held = target, np.flatnonzero(target)
        self._legs = np.stack([np.maximum(target, 0), np.minimum(target, 0)])
        self._values = (self._legs @ tape.mark).tolist()

    def next(self) -> None:
        if not self._unbooked:
            return
        self._unbooked, bought, traded = False, 0.0, 0.0
        if self._basket is not None:
            stocks, shares, prices, impact = self._basket
            values, exits = shares * prices, self._tape.age[stocks] == 0
            bought, traded = values.sum(), np.abs(values).sum()
            costs = self._desk.costs() + impact
            self._journal.enter("fills", self._tape.date, stocks, values, costs, exits, shares, prices)
        cash = self.broker.getcash()
        equity, cost = cash + self._values[0] + self._values[1], self._cash - bought - cash
        self._journal.day(self._tape.date, equity, *self._gains, cost, self._borrow, traded, *self._values)
        if equity <= 0:
            self.cerebro.runstop()

    def prenext(self) -> None:
        """A stock that lists late must not hold back the others."""
        self.next()

    def stop(self) -> None:
        self._tape.close()

    @property
    def ledger(self) -> Ledger:
        """Returns, weights and fills so far, as DataFrames."""
        return self._journal.ledger()
