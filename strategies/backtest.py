"""Running the strategy on a `Market`, in either set-up."""

from __future__ import annotations

import backtrader as bt

from switchnet.feeds.backtrader_feeds import market_feeds, panel_feed, stock_feeds
from switchnet.feeds.bars import HISTORY, MONTH
from switchnet.feeds.market import Market
from switchnet.models.forecaster import Forecaster
from switchnet.strategies.engines.brokers import PanelBroker
from switchnet.strategies.ledger import Ledger
from switchnet.strategies.strategy import SwitchingStrategy
from switchnet.strategies.terms import Terms

WARM_UP = HISTORY + MONTH
"""Bars before the first decision: the inputs' history, and time for the screen to settle on halts and bad ticks."""


def build_cerebro(market: Market, forecaster: Forecaster, terms: Terms, days: range) -> bt.Cerebro:
    """`days` are the out-of-sample rows. The first decision is on the row before them."""
    first = days.start - 1
    cerebro = bt.Cerebro(stdstats=False)
    if terms.engine == "panel":
        span = range(max(first - WARM_UP * forecaster.uses_market, 0), days.stop)
        feeds = [panel_feed(market, span)]
        cerebro.broker = PanelBroker()
    else:
        span = range(max(first - WARM_UP, 0), days.stop)
        feeds = stock_feeds(market, span)
        cerebro.broker.set_checksubmit(False)
    names = {}
    for feed in market_feeds(market, span) if forecaster.uses_market else ():
        names[feed._name] = feed._name = f" {feed._name}"  # no ticker starts with a space
        feeds.append(feed)
    for feed in feeds:
        cerebro.adddata(feed)
    cerebro.broker.setcash(terms.capital)
    cerebro.broker.setcommission(commission=terms.cost_bps / 1e4)
    cerebro.addstrategy(
        SwitchingStrategy,
        forecaster=forecaster,
        terms=terms,
        sectors=market.sectors and dict(zip(market.tickers, market.sectors, strict=True)),
        calendar=market.dates[: days.stop],
        start=market.dates[first],
        **names,
    )
    return cerebro


def backtest(market: Market, forecaster: Forecaster, terms: Terms, days: range) -> Ledger:
    return build_cerebro(market, forecaster, terms, days).run()[0].ledger
