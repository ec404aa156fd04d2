"""A backtest of given scores, 2,000 simulated stocks x 1,150 days, against vectorbt and plain Backtrader.

    python benchmarks/backtests.py [--quick]    # --quick leaves out the two set-ups with a feed per stock

Each starts from tables of closes and scores in memory and ranks, trades and values the book.
"""

from __future__ import annotations

import numpy as np
import pandas as pd
import plain
from common import parser, show, timed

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
