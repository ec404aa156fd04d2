"""A backtest of given scores, 2,000 simulated stocks x 1,150 days, against vectorbt and plain Backtrader.

    python benchmarks/backtests.py [--quick]    # --quick leaves out the set-ups with a feed per stock

Each starts from tables of closes and scores in memory and ranks, trades and values the book. Last, on 500 feeds in a
user's Cerebro, the strategy is timed against one that does nothing.
"""

from __future__ import annotations

import time

import backtrader as bt
import numpy as np
import pandas as pd
import plain
from common import parser, show, timed

import switchnet
from switchnet.feeds.filters import Universe
from switchnet.feeds.market import Market
from switchnet.models.baselines import ScoreTable
from switchnet.strategies.backtest import backtest
from switchnet.strategies.terms import Terms


def make(stocks: int = 2000, days: int = 1150) -> tuple[pd.DataFrame, pd.DataFrame]:
    random, dates = np.random.default_rng(0), pd.bdate_range("2012-12-31", periods=days, name="date")
    names = pd.Index([f"S{number:05}" for number in range(stocks)], name="ticker")
    closes = pd.DataFrame(100 * np.exp(random.normal(0, 0.015, (days, stocks)).cumsum(axis=0)), dates, names)
    ends = dates[:-1][dates.month[:-1] != dates.month[1:]]
    return closes, pd.DataFrame(random.normal(size=(len(ends), stocks)), ends, names)


def ours(closes: pd.DataFrame, scores: pd.DataFrame, engine: str, repeats: int) -> tuple[float, float]:
    values, table = np.ascontiguousarray(closes), scores.stack().rename("score").reset_index()
    traded, tickers = values.astype(np.float32), tuple(closes)

    def work() -> float:
        market = Market(dates=closes.index, tickers=tickers, adjusted=values, traded=traded)
        given, terms = ScoreTable(table, Universe(min_price=0)), Terms(lag=0, engine=engine)
        return backtest(market, given, terms, range(1, len(closes))).returns["equity"].iloc[-1]

    return timed(work, repeats)


def vectorbt_equity(closes: pd.DataFrame, scores: pd.DataFrame) -> float:
    import vectorbt

    sizes = plain.decile_weights(scores).reindex(closes.index)
    terms = {"size_type": "targetpercent", "fees": 0.0005, "init_cash": 1e6, "group_by": True, "cash_sharing": True}
    return vectorbt.Portfolio.from_orders(closes, sizes, engine="rust", **terms).value(engine="rust").iloc[-1]


def pandas_feeds(cerebro: bt.Cerebro, closes: pd.DataFrame) -> None:
    for name, close in closes.items():
        bars = pd.DataFrame(dict.fromkeys(("open", "high", "low", "close"), close))
        cerebro.adddata(bt.feeds.PandasData(dataname=bars), name=name)


def against_idle(closes: pd.DataFrame, scores: pd.DataFrame, own_feeds: bool, repeats: int) -> None:
    """CPU seconds of `cerebro.run()`, in which Backtrader also loads the feeds."""
    best = {}
    for strategy, parameters in [(bt.Strategy, {}), (switchnet.SwitchingStrategy, {"scores": scores})] * repeats:
        cerebro = bt.Cerebro(stdstats=False)
        if own_feeds:
            pandas_feeds(cerebro, closes)
        else:
            switchnet.add_feeds(cerebro, prices=closes)
        cerebro.broker.setcash(1e6)
        cerebro.broker.setcommission(commission=0.0005)
        cerebro.addstrategy(strategy, **parameters)
        began = time.process_time()
        cerebro.run()
        best[strategy] = min(best.get(strategy, np.inf), time.process_time() - began)
    idle, trading = best.values()
    feeds = f"{closes.shape[1]} feeds of {'PandasData' if own_feeds else 'add_feeds'}"
    print(f"Trading on {feeds}: {trading:.3g} s; idle: {idle:.3g} s; {trading / idle:.2f} times as long", flush=True)


def compare(work: str, our: tuple[float, float], peer: str, their: tuple[float, float]) -> None:
    assert abs(our[1] / their[1] - 1) < 1e-9, (our, their)
    show(work, our[0], peer, their[0])


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--quick", action="store_true")
    quick, tables = options.parse_args().quick, make()
    panel = ours(*tables, "panel", 7)
    compare("Panel engine", panel, "vectorbt with Rust, warm", timed(lambda: vectorbt_equity(*tables), 7))
    if not quick:
        feeds, theirs = ours(*tables, "feeds", 1), timed(lambda: plain.backtrader_equity(*tables))
        compare("Panel engine", panel, "one PandasData per stock", theirs)
        compare("Feeds engine", feeds, "one PandasData per stock", theirs)
        against_idle(*make(500), own_feeds=True, repeats=1)
        against_idle(*make(500), own_feeds=False, repeats=3)
