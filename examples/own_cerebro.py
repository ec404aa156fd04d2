"""A fitted model inside an ordinary Cerebro: python examples/own_cerebro.py runs/simulated/switching

The feeds here are simulated; add your own in their place.
"""

import sys

import backtrader as bt
import numpy as np
import pandas as pd

from switchnet import Forecaster, SwitchingStrategy, simulate

market = simulate()
cerebro = bt.Cerebro(stdstats=False)


def add(name: str, closes: np.ndarray) -> None:
    bars = pd.DataFrame({"close": closes}, market.dates).loc["2017-11":].dropna()
    cerebro.adddata(bt.feeds.PandasData(dataname=bars), name=name)


for column, ticker in enumerate(market.tickers[:50]):
    add(ticker, market.adjusted[:, column])
add("index", market.index)
add("vix", market.vix)

cerebro.broker.setcash(1_000_000)
cerebro.broker.setcommission(commission=0.0005)
cerebro.addstrategy(SwitchingStrategy, forecaster=Forecaster.load(sys.argv[1]))
cerebro.addanalyzer(bt.analyzers.DrawDown, _name="drawdown")
(strategy,) = cerebro.run()

print(f"Simulated data. Final value: {cerebro.broker.getvalue():,.0f}")
print(f"Largest drawdown: {strategy.analyzers.drawdown.get_analysis().max.drawdown:.1f}%")
print(strategy.ledger.fills.tail().to_string())
