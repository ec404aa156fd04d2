"""From the feeds and the broker of a Cerebro to the engine that suits them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import backtrader as bt

from switchnet.errors import SettingsError
from switchnet.feeds.backtrader_feeds import INDEX, VIX, PanelFeed
from switchnet.strategies.engines.brokers import Desk, PanelBroker, StockOrders
from switchnet.strategies.engines.tapes import FeedsTape, PanelTape, Tape


class Engine(NamedTuple):
    tape: Tape
    """Where prices come from."""
    desk: Desk
    """Where trades go."""


def connect(strategy: bt.Strategy) -> Engine:
    """Sort the strategy's feeds into index, VIX and stocks, and have its timer fire once each day's bars are in."""
    if strategy.cerebro.p.exactbars:
        raise SettingsError("SwitchingStrategy reads its feeds' history. Run Cerebro without exactbars.")
    names = [feed._name for feed in strategy.datas]
    if "" in names or len(set(names)) < len(names):
        raise SettingsError("Each feed needs a name of its own: cerebro.adddata(feed, name=ticker).")
    feeds = dict(zip(names, strategy.datas, strict=True))
    roles = _series_names(names, {INDEX: strategy.p.index, VIX: strategy.p.vix}, strategy.p.forecaster.uses_market)
    series = {role: feeds[name] for role, name in roles.items()}
    stocks = [feeds[name] for name in sorted(names) if name not in roles.values()]
    if len(stocks) == 1 and isinstance(stocks[0], PanelFeed) and isinstance(strategy.broker, PanelBroker):
        strategy.broker.attach(stocks[0])
        engine = Engine(PanelTape(stocks[0], series), strategy.broker)
    else:
        engine = Engine(FeedsTape(stocks, series, strategy.p.sectors), StockOrders(strategy, stocks))
    # A timer that cheats runs before the broker, so that a fill, its fee and its bar share one date.
    # Its own check fires at a day's first bar; ours waits for the last.
    timer = strategy.add_timer(bt.timer.SESSION_START, cheat=True)
    timer.check = lambda now: engine.tape.advance()
    timer.lastwhen = None
    return engine


def _series_names(names: list[str], asked: Mapping[str, str | None], needed: bool) -> dict[str, str]:
    """The feed of each role: the one `asked` for, or else the one that has the role's name in any case."""
    roles = {}
    for role, given in asked.items():
        found = [name for name in names if (name == given if given else name.lower() == role)]
        if found:
            roles[role] = found[0]
        elif given or needed:
            raise SettingsError(f'No feed is named "{given or role}". Add one, or name yours with {role}="NAME".')
    return roles
