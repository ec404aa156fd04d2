"""Small Cerebros of a user's own."""

import backtrader as bt
import numpy as np
import pandas as pd
from support import score_table

from switchnet import SwitchingStrategy
from switchnet.backtrader_internals import ArrayFeed

DAYS = pd.bdate_range("2021-01-25", "2021-04-09")
MONTH_ENDS = pd.to_datetime(["2021-01-29", "2021-02-26", "2021-03-31"])


def flat(stocks="ABCD"):
    return pd.DataFrame(100.0, DAYS, list(stocks))


def feed_of(closes, kind=ArrayFeed, **lines):
    """Far quicker to load than PandasData."""
    columns = {name: np.broadcast_to(values, len(closes)) for name, values in {"close": closes, **lines}.items()}
    return kind(closes.index.to_numpy("datetime64[D]"), columns, closes.name)


def cerebro_of(closes, kind=ArrayFeed, lines=None, cash=1000, **options):
    """`lines` are tables like `closes`."""
    cerebro = bt.Cerebro(**{"stdstats": False} | options)
    for name in closes:
        cerebro.adddata(feed_of(closes[name], kind, **{line: table[name] for line, table in (lines or {}).items()}))
    cerebro.broker.setcash(cash)
    return cerebro


def long_a_short_d(cerebro, strategy=SwitchingStrategy, **parameters):
    """Each leg is one stock, decided at each month end. Returns the strategy once it has run."""
    scores = score_table(pd.DataFrame([[4, 3, 2, 1]] * 3, MONTH_ENDS, list("ABCD")))
    cerebro.addstrategy(strategy, **{"forecaster": scores, "quantile": 0.25} | parameters)
    cerebro.addanalyzer(bt.analyzers.TimeReturn, timeframe=bt.TimeFrame.Days, fund=True, _name="daily")
    return cerebro.run()[0]


def assert_ties_to_backtrader(strategy):
    returns, theirs = strategy.ledger.returns, pd.Series(strategy.analyzers.daily.get_analysis())
    np.testing.assert_allclose(returns["net"], theirs[returns.index], rtol=0, atol=1e-11)
    np.testing.assert_allclose(returns["equity"].iloc[-1], strategy.broker.getvalue(), rtol=1e-11)


def on(day, act):
    """A subclass that calls `act(self)` in that day's `next`, and never calls super()."""

    class Acting(SwitchingStrategy):
        def next(self):
            if self.datetime.date() == pd.Timestamp(day).date():
                act(self)

    return Acting


def trades(strategy, ticker):
    fills = strategy.ledger.fills.query("ticker == @ticker")
    return [(f"{fill.date:%m-%d}", fill.reason, round(fill.value, 6)) for fill in fills.itertuples()]
