"""DataFrames in, DataFrames out. The prices here are simulated; put your own in their place."""

import pandas as pd

import switchnet

market = switchnet.simulate(stocks=60, first="2015-11-02")
closes = pd.DataFrame(market.adjusted, market.dates.rename("date"), list(market.tickers))

run = switchnet.run(
    prices=closes.rename_axis(columns="ticker").stack().dropna().rename("adj_close").reset_index(),
    index=pd.Series(market.index, market.dates),
    vix=pd.Series(market.vix, market.dates),
    model=["switching", "momentum"],
    train_years=2,
    steps=100,
    ensemble=2,
    cost_bps=10,
)

print("Simulated data")
print(run.summary[["annual_return", "sharpe", "rank_ic"]])
print(run.models["switching"].weights.tail())
