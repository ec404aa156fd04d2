"""Running the strategy on a `Market`, in either engine."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import backtrader as bt

from switchnet.feeds.backtrader_feeds import PanelFeed, market_feeds, stock_feeds, with_facts_of
from switchnet.feeds.bars import MAX_HALT, MONTH, Bars
from switchnet.feeds.market import Market
from switchnet.models.forecaster import Forecaster
from switchnet.strategies.book import Book, cash_rates
from switchnet.strategies.decisions import Decisions
from switchnet.strategies.engines.brokers import PanelBroker, StockDesk
from switchnet.strategies.engines.tapes import FeedsTape
from switchnet.strategies.ledger import Ledger
from switchnet.strategies.strategy import TradingStrategy
from switchnet.strategies.terms import Terms


class _Backtest(TradingStrategy):
    """`series` has the feeds of the index and VIX, by role. They come after the stocks'."""

    params = dict.fromkeys(("market", "forecaster", "terms", "days", "series"))

    @contextmanager
    def _running(self) -> Iterator[None]:
        market, forecaster, terms, days = self.p.market, self.p.forecaster, self.p.terms, self.p.days
        with ExitStack() as during_run:
            if terms.engine == "panel":
                self._tape, desk, history = self.data, self.broker, self.data.history
            else:
                stocks = len(self.datas) - len(self.p.series)
                self._tape = FeedsTape(self.cerebro, self.datas[:stocks], self.datas[stocks:], self.p.series)
                desk, history = StockDesk(self, self._tape, overdraft=math.inf), self._history
                during_run.enter_context(desk.watching())
            calendar = market.bars.dates[days.start - 1 : days.stop]
            self._decisions = Decisions(terms, forecaster.name, calendar, history, forecaster.forecast, begun=True)
            self._book = Book(desk, terms, history, cash_rates(market, terms))
            yield

    def _history(self) -> Bars:
        return with_facts_of(self.p.market, self._tape.history())


def build_cerebro(market: Market, forecaster: Forecaster, terms: Terms, days: range) -> bt.Cerebro:
    """`days` are the out-of-sample rows. The first decision is on the row before them."""
    first, series = days.start - 1, {}
    cerebro = bt.Cerebro(stdstats=False)
    if terms.engine == "panel":
        cerebro.adddata(PanelFeed(market.bars, range(first, days.stop)))
        cerebro.broker = PanelBroker(tickers=market.bars.tickers, cash=terms.capital)
    else:
        # A stock that is halted as the feeds begin must still have its whole history by the first decision.
        span = range(max(first - forecaster.inputs.lookback - MONTH - MAX_HALT, 0), days.stop)
        series = market_feeds(market, span) if forecaster.uses_market else {}
        for feed in (*stock_feeds(market, span), *series.values()):
            cerebro.adddata(feed)
        cerebro.broker.setcash(terms.capital)
    cerebro.broker.setcommission(commission=terms.cost_bps / 1e4)
    cerebro.addstrategy(_Backtest, market=market, forecaster=forecaster, terms=terms, days=days, series=series)
    return cerebro


def backtest(market: Market, forecaster: Forecaster, terms: Terms, days: range) -> Ledger:
    return build_cerebro(market, forecaster, terms, days).run()[0].ledger
