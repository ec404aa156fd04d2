"""In a Cerebro the strategy fits and trades as `run` does on the same data."""

import os
import pickle
from pathlib import Path

import backtrader as bt
import numpy as np
import pandas as pd
import pytest
from cerebros import cerebro_of, feed_of
from support import QUICK, small_market, tables

import switchnet
from switchnet import InputError, SwitchingStrategy
from switchnet.backtrader_internals import ArrayFeed
from switchnet.models.neural.fitting import Trainer

MARKET = small_market(stocks=13, first="2013-12-02", last="2016-04-08")
DATA = tables(MARKET)
CLOSES = pd.DataFrame(MARKET.adjusted, MARKET.dates, list(MARKET.tickers)).dropna(axis=1)
SERIES = pd.DataFrame({"index": MARKET.index, "vix": MARKET.vix}, MARKET.dates)
VALUE = CLOSES * 0 + np.random.default_rng(0).normal(size=CLOSES.shape)
SPREAD = SERIES["vix"] * 0 + np.random.default_rng(1).normal(size=len(SERIES))
FEATURES = {
    "features": VALUE.rename_axis(index="date", columns="ticker").stack().rename("value").reset_index(),
    "market_features": SPREAD.rename("spread").rename_axis("date").reset_index(),
}
PLAIN = {"prices": CLOSES.rename_axis("date").reset_index(), "index": DATA["index"], "vix": DATA["vix"]}
SETTINGS = QUICK | {"ensemble": 1, "steps": 5, "refit": "quarterly", "quantile": 0.3, "model": "switching"}


class WithValue(ArrayFeed):
    lines = ("value",)


class WithSpread(ArrayFeed):
    lines = ("spread",)


def plain_cerebro(lines=False, **options):
    cerebro = cerebro_of(CLOSES, *(WithValue, {"value": VALUE}) if lines else (), cash=1e6, **options)
    cerebro.adddata(feed_of(SERIES["index"]))
    cerebro.adddata(feed_of(SERIES["vix"], WithSpread, spread=SPREAD) if lines else feed_of(SERIES["vix"]))
    cerebro.broker.setcommission(commission=0.0005)
    return cerebro


def traded(cerebro, **parameters):
    cerebro.addstrategy(SwitchingStrategy, **parameters)
    return cerebro.run()[0]


def assert_same(strategy, run):
    result = list(run.models.values())[-1]
    for table in ("returns", "weights", "fills"):
        pd.testing.assert_frame_equal(getattr(strategy.ledger, table), getattr(result, table), rtol=1e-9, atol=1e-7)


@pytest.fixture(scope="module")
def featured():
    return switchnet.run(**PLAIN, **FEATURES, **SETTINGS)


@pytest.mark.parametrize(("lines", "preload"), [(True, False), (False, True)], ids=["lines", "tables"])
def test_it_fits_itself_from_plain_feeds_as_a_run_does(featured, lines, preload, tmp_path, monkeypatch):
    monkeypatch.setenv("SWITCHNET_CACHE", str(tmp_path))
    strategy = traded(plain_cerebro(lines, preload=preload), **SETTINGS, **{} if lines else FEATURES)
    assert_same(strategy, featured)
    assert [str(fit.period) for fit in strategy.forecaster.fits] == ["2016", "2016-04"]
    assert (strategy.forecaster.inputs.features, strategy.forecaster.inputs.market_features) == (
        ("value",),
        ("spread",),
    )


def test_the_feeds_engine_reads_features_too(featured):
    ours = switchnet.run(**PLAIN, **FEATURES, **SETTINGS, engine="feeds").models["switching"]
    pd.testing.assert_frame_equal(ours.returns, featured.models["switching"].returns, rtol=1e-9, atol=1e-9)


def test_a_line_that_is_dated_at_quarter_ends_is_refused():
    quarterly = VALUE.resample("QE").last().reindex(CLOSES.index, method="ffill")
    with pytest.raises(InputError, match="value is dated at quarter or year ends"):
        traded(cerebro_of(CLOSES, WithValue, {"value": quarterly}), **SETTINGS | {"model": "linear"})


@pytest.mark.parametrize(
    "settings",
    [
        {
            "model": "momentum",
            "rebalance": "weekly",
            "tranches": 2,
            "neutralize": True,
            "impact": 1.0,
            "start": "2016-02-01",
        },
        {"scores": VALUE.iloc[500::7].rename_axis("date").reset_index(), "rebalance": "scores", "lag": 0},
        {"blend": "linear=1,reversal=2", "start": "2016-02-01", "end": "2016-03-15", **QUICK, "ensemble": 1},
    ],
    ids=["formula", "table", "blend"],
)
def test_with_add_feeds_it_is_a_run_and_so_is_its_report(settings):
    cerebro, settings = bt.Cerebro(stdstats=False), {"quantile": 0.3} | settings
    switchnet.add_feeds(cerebro, **DATA)
    strategy, run = traded(cerebro, **settings, capital=1e6, cost_bps=5), switchnet.run(**DATA, **settings)
    assert_same(strategy, run)
    ours = switchnet.report(strategy)
    pd.testing.assert_series_equal(ours.summary.iloc[0].dropna(), run.summary.iloc[-1].dropna(), rtol=1e-7)
    assert ours.settings == run.settings | {"engine": "feeds"}


def test_audit_does_not_take_a_subclass_or_slippage_for_a_leak():
    class Halved(SwitchingStrategy):
        def target_weights(self, scores):
            return super().target_weights(scores) / 2

    cerebro = bt.Cerebro(stdstats=False)
    switchnet.add_feeds(cerebro, **DATA)
    cerebro.broker.set_slippage_perc(0.002)
    cerebro.addstrategy(Halved, model="momentum", quantile=0.3, start="2016-03-01")
    found = switchnet.audit(switchnet.report(cerebro.run()[0])).table.set_index("check")["result"]
    assert (found["look-ahead"], found["ledger"]) == ("note", "note")


def test_a_strategy_with_a_users_own_network_comes_back_from_another_process_with_its_fits():
    model = f"{Path(__file__).parents[3] / 'examples/own_model.py'}:GatedLinear"
    strategy = traded(plain_cerebro(), **SETTINGS | {"model": model, "refit": "yearly"})
    content = pickle.dumps(strategy)
    assert b"switchnet_user" not in content
    pd.testing.assert_series_equal(pickle.loads(content).scores, strategy.scores)


def test_stand_ins_serve_for_the_index_and_vix():
    settings = SETTINGS | {"index": "equal", "vix": "realized", "refit": "yearly"}
    strategy = traded(cerebro_of(CLOSES, cash=1e6), **settings, cost_bps=5)
    assert_same(strategy, switchnet.run(prices=PLAIN["prices"], **settings))


def test_a_runs_fits_and_terms_are_traded_and_refitted_when_due(featured):
    early = switchnet.run(**PLAIN, **FEATURES, **SETTINGS, end="2016-02-15")
    assert_same(traded(plain_cerebro(lines=True), run=early), featured)


def test_a_run_whose_next_fit_the_feeds_are_too_short_for_says_so():
    early = switchnet.run(**PLAIN, **SETTINGS, end="2016-02-15")
    cerebro = cerebro_of(CLOSES.loc["2014-11":], cash=1e6)
    for name in SERIES:
        cerebro.adddata(feed_of(SERIES[name]))
    with pytest.warns(UserWarning, match="too short to fit switching for 2016-04"):
        assert traded(cerebro, run=early).ledger.returns.index[-1] == CLOSES.index[-1]


def test_feeds_that_keep_other_days_than_new_yorks_must_say_so_if_they_are_not_preloaded():
    closes = CLOSES.iloc[:, :4].set_axis(pd.date_range("2019-11-01", periods=len(CLOSES)))
    with pytest.raises(InputError, match='calendar="24/7"'):
        traded(cerebro_of(closes, preload=False), model="momentum", quantile=0.5)


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
def test_optstrategy_on_two_cores_fits_once(tmp_path, monkeypatch):
    monkeypatch.setenv("SWITCHNET_CACHE", str(tmp_path))
    train = Trainer.train

    def counted(*arguments):
        (tmp_path / f"trained-by-{os.getpid()}").touch(exist_ok=False)
        return train(*arguments)

    monkeypatch.setattr(Trainer, "train", counted)
    cerebro = plain_cerebro(maxcpus=2, optreturn=False)
    cerebro.optstrategy(SwitchingStrategy, **SETTINGS | {"refit": "yearly", "quantile": [0.2, 0.5]})
    held = [len(strategy.ledger.weights) for (strategy,) in cerebro.run()]
    assert held[0] < held[1]
    assert len(list(tmp_path.glob("trained-by-*"))) == 1
