"""Running the strategy on a `Market`, in either set-up."""

from __future__ import annotations

import backtrader as bt

from switchnet.feeds.backtrader_feeds import INDEX, VIX, ArrayFeed, PanelFeed, market_feeds, stock_feeds
from switchnet.feeds.bars import HISTORY, MAX_HALT, MONTH
from switchnet.feeds.market import Market
from switchnet.models.forecaster import Forecaster
from switchnet.strategies.engines.brokers import LendingBroker, PanelBroker
from switchnet.strategies.ledger import Ledger
from switchnet.strategies.strategy import SwitchingStrategy
from switchnet.strategies.terms import Terms

WARM_UP = HISTORY + MONTH
"""Bars before the first decision: the inputs' history, and some to spare for days that a feed lacks."""
_NO_TICKER = " "
"""No ticker starts with a space, so the index and VIX feeds that do cannot clash with a stock's."""


def build_cerebro(market: Market, forecaster: Forecaster, terms: Terms, days: range) -> bt.Cerebro:
    """`days` are the out-of-sample rows. The first decision is on the row before them."""
    first = days.start - 1
    cerebro = bt.Cerebro(stdstats=False)
    feeds: list[ArrayFeed] = []
    if terms.engine == "panel":
        # The panel feed brings its own history. The index and VIX have to deliver theirs.
        span = range(max(first - WARM_UP, 0) if forecaster.uses_market else first, days.stop)
        feeds.append(PanelFeed(market.bars, span))
        cerebro.broker = PanelBroker()
    else:
        # A stock that is halted as the feeds begin must still have its whole history by the first decision.
        span = range(max(first - WARM_UP - MAX_HALT, 0), days.stop)
        feeds += stock_feeds(market, span)
        cerebro.broker = LendingBroker(checksubmit=False)
    series_names = {}
    if forecaster.uses_market:
        feeds += market_feeds(market, span, _NO_TICKER)
        series_names = {role: _NO_TICKER + role for role in (INDEX, VIX)}
    for feed in feeds:
        cerebro.adddata(feed)
    cerebro.broker.setcash(terms.capital)
    cerebro.broker.setcommission(commission=terms.cost_bps / 1e4)
    cerebro.addstrategy(
        SwitchingStrategy,
        forecaster=forecaster,
        terms=terms,
        sectors=None if market.sectors is None else dict(zip(market.tickers, market.sectors, strict=True)),
        calendar=market.dates[: days.stop],
        start=market.dates[first],
        **series_names,
    )
    return cerebro


def backtest(market: Market, forecaster: Forecaster, terms: Terms, days: range) -> Ledger:
    return build_cerebro(market, forecaster, terms, days).run()[0].ledger
