"""A user's Cerebro as the strategy needs it: the feeds sorted, the broker on its terms, and all else refused."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager

import backtrader as bt

from switchnet.backtrader_internals import Feed, name_of, overridden
from switchnet.errors import SettingsError
from switchnet.feeds.backtrader_feeds import INDEX, VIX
from switchnet.runners.cerebro.adding import loaded_with
from switchnet.strategies.engines.tapes import FeedsTape
from switchnet.strategies.strategy import TradingStrategy


def check_cerebro(strategy: TradingStrategy) -> None:
    cerebro = strategy.cerebro
    place = [each is strategy for each in cerebro.runningstrats].index(True)
    if cerebro.p.exactbars:
        raise SettingsError("SwitchingStrategy reads its feeds' history. Run Cerebro without exactbars.")
    if cerebro.p.oldsync:
        raise SettingsError("With oldsync, only the first feed's dates count. Run Cerebro without oldsync.")
    if sum(isinstance(each, TradingStrategy) for each in cerebro.runningstrats) > 1:
        raise SettingsError(
            "Two SwitchingStrategy instances on one broker would undo each other's positions. Give each a Cerebro, "
            "compare them with optstrategy, or join their models with blend=."
        )
    if place in cerebro.sizers or None in cerebro.sizers:
        raise SettingsError(
            "SwitchingStrategy trades target weights, and would ignore Cerebro's sizer. Remove it, and size the book "
            "with long= and short=, or in target_weights. For orders of your own, set self.sizer in a subclass."
        )
    if not isinstance(strategy.broker, bt.brokers.BackBroker):
        raise SettingsError(
            "SwitchingStrategy fills at the close, which only Backtrader's simulated broker can. Use that one, and "
            "switchnet.orders for a real account."
        )


def _series(feeds: Mapping[str, Feed], names: Mapping[str, str]) -> dict[str, Feed]:
    """The feed of each role: the one that was named, or else the one that has the role's name, in any case."""
    series = {}
    for role in (INDEX, VIX):
        if role in names and not (isinstance(names[role], str) and names[role] in feeds):
            raise SettingsError(f"{role}= names no feed. Add one with cerebro.adddata, and give its name.")
        usual = sorted(name for name in feeds if name.strip().lower() == role and not loaded_with(feeds[name]))
        if found := [names[role]] if role in names else sorted(usual, key=lambda name: name.strip() != role):
            series[role] = feeds[found[0]]
    return series


def make_tape(
    strategy: bt.Strategy, series_names: Mapping[str, str], ignore: str | Collection[str] | None
) -> FeedsTape:
    """Every feed is a stock's, but for the index, VIX and those to `ignore`."""
    feeds = {name_of(feed): feed for feed in strategy.datas}
    if "" in feeds or len(feeds) < len(strategy.datas):
        raise SettingsError("Each feed needs a name of its own: cerebro.adddata(feed, name=ticker).")
    ignored = {ignore} if isinstance(ignore, str) else set(ignore or ())
    if unknown := ignored - feeds.keys():
        raise SettingsError(f'ignore names "{min(unknown)}", and no feed has that name. Check its spelling.')
    series = _series(feeds, series_names)
    others = ignored | set(map(name_of, series.values()))
    stocks = [feeds[name] for name in sorted(feeds.keys() - others)]
    return FeedsTape(strategy.cerebro, stocks, [feeds[name] for name in sorted(others)], series)


@contextmanager
def broker_on(broker: bt.brokers.BackBroker, capital: float | None, cost_bps: float | None) -> Iterator[None]:
    """Put the broker on those of the terms that are given, for one run."""
    with ExitStack() as changes:
        if capital is not None:
            changes.enter_context(overridden(broker.p, cash=capital))
            broker.init()
        if cost_bps is not None:
            old = broker.comminfo[None].p
            changes.enter_context(overridden(broker, comminfo=broker.comminfo.copy()))
            broker.setcommission(
                cost_bps / 1e4, leverage=old.leverage, interest=old.interest, interest_long=old.interest_long
            )
        yield


def commission_bps(broker: bt.brokers.BackBroker, feed: Feed) -> float:
    """What it charges on a large trade at $100 a share."""
    return round(broker.getcommissioninfo(feed).getcommission(10_000, 100.0) / 100, 9)
