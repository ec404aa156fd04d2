"""Running the strategy on a `Market`, in either set-up."""

from __future__ import annotations

import backtrader as bt

from switchnet.feeds.backtrader_feeds import INDEX, VIX, ArrayFeed, PanelFeed, market_feeds, stock_feeds
from switchnet.feeds.bars import HISTORY, MONTH
from switchnet.feeds.market import Market
from switchnet.models.forecaster import Forecaster
from switchnet.strategies.engines.brokers import PanelBroker
from switchnet.strategies.ledger import Ledger
from switchnet.strategies.strategy import SwitchingStrategy
from switchnet.strategies.terms import Terms

WARM_UP = HISTORY + MONTH
"""Bars before the first decision: the inputs' history, and time for the screen to settle on halts and bad ticks."""
_NO_TICKER = " "
"""No ticker starts with a space, so the index and VIX feeds that do cannot clash with a stock's."""


def build_cerebro(market: Market, forecaster: Forecaster, terms: Terms, days: range) -> bt.Cerebro:
    """`days` are the out-of-sample rows. The first decision is on the row before them."""
    first = days.start - 1
    cerebro = bt.Cerebro(stdstats=False)
    # The panel feed is screened already and brings its own history. Any other feed has to deliver it.
    warm_up = 0 if terms.engine == "panel" and not forecaster.uses_market else WARM_UP
    span = range(max(first - warm_up, 0), days.stop)
    feeds: list[ArrayFeed] = []
    if terms.engine == "panel":
        feeds.append(PanelFeed(market.bars, span))
        cerebro.broker = PanelBroker()
    else:
        feeds += stock_feeds(market, span)
        cerebro.broker.set_checksubmit(False)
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
