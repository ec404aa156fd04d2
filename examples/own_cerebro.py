"""A subclass among ordinary PandasData feeds, with a book of its own and a hedge: python examples/own_cerebro.py

It trades momentum, or else the model of a folder that you name, such as runs/simulated/switching. The prices are
simulated; add your own in their place.
"""

import sys

import backtrader as bt
import numpy as np
import pandas as pd

from switchnet import Forecaster, SwitchingStrategy, simulate


class HedgedLongs(SwitchingStrategy):
    """Holds the ten best stocks, and keeps a short position of the same size in the index."""

    def target_weights(self, scores: pd.Series) -> pd.Series:
        return pd.Series(0.05, scores.nlargest(10).index)

    def next(self) -> None:
        long, short = self.exposure
        if abs(long + short) > 0.05:
            self.order_target_value("index", -long * self.broker.getvalue())


market = simulate(stocks=25)
cerebro = bt.Cerebro(stdstats=False)


def add(name: str, closes: np.ndarray) -> None:
    bars = pd.DataFrame(dict.fromkeys(("open", "high", "low", "close"), closes), market.dates)
    cerebro.adddata(bt.feeds.PandasData(dataname=bars.loc["2017-11":].dropna()), name=name)


for column, ticker in enumerate(market.tickers):
    add(ticker, market.adjusted[:, column])
add("index", market.index)
add("vix", market.vix)

cerebro.broker.setcash(1_000_000)
cerebro.broker.setcommission(commission=0.0005)
if sys.argv[1:]:
    cerebro.addstrategy(HedgedLongs, forecaster=Forecaster.load(sys.argv[1]))
else:
    cerebro.addstrategy(HedgedLongs, model="momentum")
cerebro.addanalyzer(bt.analyzers.DrawDown, _name="drawdown")
(strategy,) = cerebro.run()

print(f"Simulated data. Final value: {cerebro.broker.getvalue():,.0f}")
print(f"Largest drawdown: {strategy.analyzers.drawdown.get_analysis().max.drawdown:.1f}%")
print(strategy.ledger.fills["reason"].value_counts().to_string())
