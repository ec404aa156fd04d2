"""`add_feeds`: any data that `run` reads, as feeds of a user's Cerebro."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import backtrader as bt

from switchnet.backtrader_internals import name_of
from switchnet.errors import SettingsError
from switchnet.feeds.backtrader_feeds import StockFeed, market_feeds, stock_feeds
from switchnet.feeds.market import Market
from switchnet.feeds.sources import Sources
from switchnet.options import declared
from switchnet.runners.job import open_market
from switchnet.runners.settings import Settings, resolve_settings


@dataclass(frozen=True, eq=False)
class Loaded:
    """What one call of `add_feeds` read. Its feeds carry it, for what no line can hold, such as sectors."""

    sources: Sources
    market: Market


def loaded_with(feed: bt.feed.AbstractDataBase) -> Loaded | None:
    return feed.origin if isinstance(feed, StockFeed) and isinstance(feed.origin, Loaded) else None


def add_feeds(cerebro: bt.Cerebro, data: Any = None, **sources: Any) -> list[str]:
    """Add a feed for each stock, named by its ticker, and the feeds index and vix. Returns the stocks' names.

    `data` and `sources` are the data options of `run`, such as `prices=frame, vix="VIX.csv"`. With none, the market is
    simulated. A stock's `close` is its total-return price, which its open, high and low repeat.
    """
    if wrong := sorted(sources.keys() & declared(Settings).keys() - declared(Sources).keys()):
        raise SettingsError(f"{wrong[0]} is no data option. Give it to addstrategy.")
    if any(map(loaded_with, cerebro.datas)):
        raise SettingsError("This Cerebro has had add_feeds already. Give all the prices in one call.")
    settings, market = open_market(resolve_settings(data=data, **sources))
    loaded, stocks = Loaded(settings.only(Sources), market), stock_feeds(market)
    for feed in stocks:
        feed.origin, feed.plotinfo.plot = loaded, False  # a chart for each stock would bury the account's
    for feed in (*market_feeds(market).values(), *stocks):
        cerebro.adddata(feed)
    return list(map(name_of, stocks))
