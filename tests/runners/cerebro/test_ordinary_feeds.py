"""The strategy among a user's ordinary PandasData feeds, with the stock broker."""

from dataclasses import replace

import backtrader as bt
import numpy as np
import pandas as pd
import pytest
from cerebros import cerebro_of as quick_cerebro
from support import experiment, small_market

from switchnet import InputError, SwitchingStrategy, Terms
from switchnet.feeds.filters import Universe
from switchnet.models.baselines import Formula
from switchnet.strategies.backtest import backtest

SOURCE = small_market(stocks=13, last="2016-04-15")
CLOSES = pd.DataFrame(SOURCE.adjusted.copy(), SOURCE.dates, list(SOURCE.tickers))
LATE, ENDS, TICKS = CLOSES.dropna(axis=1).columns[:3]
CLOSES.loc[:"2014-01-10", LATE] = CLOSES.loc["2016-01-08":, ENDS] = np.nan
CLOSES.loc["2016-02-10", TICKS] /= 100
VALUES = np.ascontiguousarray(CLOSES)
MARKET = replace(SOURCE, adjusted=VALUES, traded=VALUES.astype("f"), cap=None, dollar_volume=None, delistings={})
TRIAL, TERMS = experiment(MARKET, model="switching", steps=5, ensemble=1), Terms(quantile=0.5)


def feed(closes, time="0h"):
    bars = pd.DataFrame(dict.fromkeys(("open", "high", "low", "close"), closes))
    return bt.feeds.PandasData(dataname=bars.set_axis(bars.index + pd.Timedelta(time)))


def cerebro_of(times=("0h",), keep_nan=False, vix_time="0h", **options):
    cerebro = bt.Cerebro(stdstats=False, **options)
    for number, name in enumerate(reversed(CLOSES.columns)):
        closes = CLOSES[name] if keep_nan else CLOSES[name].dropna()
        cerebro.adddata(feed(closes, times[number % len(times)]), name=name)
    every_day = pd.Series(MARKET.vix, MARKET.dates).asfreq("D").ffill()
    cerebro.adddata(feed(every_day, vix_time), name="VIX")
    cerebro.adddata(feed(pd.Series(MARKET.index, MARKET.dates)), name="SPX")
    cerebro.broker.setcash(1e6)
    cerebro.broker.setcommission(commission=0.0005)
    cerebro.addstrategy(SwitchingStrategy, forecaster=TRIAL.forecaster("switching"), terms=TERMS, index="SPX")
    return cerebro


@pytest.mark.parametrize(
    "options",
    [
        {"keep_nan": True, "runonce": False},
        {"times": ("0h", "16h", "23:59:00"), "vix_time": "12h", "keep_nan": True},
        {"times": ("0h", "16h"), "vix_time": "23:59:00", "preload": False},
    ],
)
def test_ordinary_feeds_give_the_runs_own_ledger(options):
    cerebro = cerebro_of(**options)
    cerebro.addanalyzer(bt.analyzers.TimeReturn, timeframe=bt.TimeFrame.Days, _name="daily")
    cerebro.addanalyzer(bt.analyzers.Transactions, _name="trades")
    (strategy,) = cerebro.run()
    ledger, expected = strategy.ledger, backtest(MARKET, TRIAL.forecaster("switching"), TERMS, TRIAL.job.days)
    assert ledger.weights["date"].min() == pd.Timestamp("2015-12-31")  # none in the two years that it was fitted on
    assert "delisted" in set(ledger.fills["reason"])
    for table in ("returns", "weights", "fills"):
        pd.testing.assert_frame_equal(getattr(ledger, table), getattr(expected, table), rtol=1e-9, atol=1e-9)
    theirs = pd.Series(strategy.analyzers.daily.get_analysis())[ledger.returns.index]
    assert theirs.to_numpy() == pytest.approx(ledger.returns["net"].to_numpy(), abs=1e-12)
    assert sum(map(len, strategy.analyzers.trades.get_analysis().values())) == len(ledger.fills)
    assert min(cerebro.datasbyname[TICKS].close.array) == CLOSES[TICKS].min()  # the feed is as it was


def test_a_repeated_date_is_refused_by_name():
    cerebro = quick_cerebro(CLOSES)
    cerebro.addstrategy(SwitchingStrategy, model="momentum")
    cerebro.adddata(feed(CLOSES.iloc[[50, 51, 51, 52], 5]), name="TWICE")
    with pytest.raises(InputError, match="TWICE repeats"):
        cerebro.run()


def test_a_missing_vix_feed_is_named():
    cerebro = quick_cerebro(CLOSES.assign(index=MARKET.index))
    cerebro.addstrategy(SwitchingStrategy, forecaster=TRIAL.forecaster("switching"))
    with pytest.raises(InputError, match='No feed is named "vix"'):
        cerebro.run()


@pytest.mark.parametrize(("preload", "taken"), [(True, "2016-01-28"), (False, "2016-02-01")])
def test_a_month_end_that_no_feed_has_is_taken_as_a_run_would_or_else_on_the_next_bar(preload, taken):
    cerebro = quick_cerebro(CLOSES.drop(pd.Timestamp("2016-01-29")), preload=preload)
    cerebro.addstrategy(SwitchingStrategy, forecaster=Formula("momentum", Universe()), quantile=0.2)
    decided = cerebro.run()[0].ledger.weights["date"].dt.strftime("%Y-%m-%d").unique().tolist()
    assert (decided[0], decided[-4:]) == ("2014-11-28", ["2015-12-31", taken, "2016-02-29", "2016-03-31"])
