"""Other schedules, horizons and folds, several tables of scores and blends, against pandas."""

import inspect

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm
from support import QUICK, cli, experiment, outcome, small_market, tables

import switchnet
from switchnet.strategies.schedule import turns
from switchnet.strategies.terms import Terms

MARKET = small_market()
DATA = tables(MARKET)
CLOSES = DATA["prices"].pivot(index="date", columns="ticker", values="adj_close")


def random_scores(dates, seed=0):
    index = pd.MultiIndex.from_product([pd.to_datetime(dates), MARKET.tickers], names=["date", "ticker"])
    return pd.DataFrame({"score": np.random.default_rng(seed).random(len(index))}, index).reset_index()


@given(st.sets(st.integers(0, 500), min_size=2), st.sampled_from(["monthly", "weekly", "daily", "quarterly"]))
def test_a_turn_is_the_last_trading_day_of_its_period(offsets, rebalance):
    days = pd.Series(pd.Timestamp("2019-12-01") + pd.to_timedelta(sorted(offsets), "D"))
    expected = days.groupby(days.dt.to_period(rebalance[0].upper())).max().tolist()[:-1]
    assert list(map(pd.Timestamp, turns(days.to_numpy("datetime64[D]"), Terms(rebalance=rebalance)))) == expected


def test_a_weekly_strategy_with_a_five_day_label_runs_end_to_end():
    run = switchnet.run(
        **DATA, model="linear", rebalance="weekly", horizon=5, refit="quarterly", end="2016-06-30", **QUICK
    )
    result, days = run.models["linear"], CLOSES.loc["2015-12-31":"2016-06-26"].index.to_series()
    assert result.weights["date"].unique().tolist() == days.groupby(days.dt.to_period("W")).max().tolist()
    scores = result.scores.set_index("date").loc["2016-03-01"].set_index("ticker")["score"]
    coming = (CLOSES.shift(-5) / CLOSES).loc["2016-03-01", scores.index]
    assert result.signal.loc["2016-03-01", "rank_ic"] == pytest.approx(scores.corr(coming, "spearman"))
    net = result.returns["net"]
    assert run.summary.loc["linear", "sharpe"] == pytest.approx(net.mean() / net.std() * np.sqrt(252))
    assert switchnet.audit(run).passed
    orders = switchnet.orders(run, 1e8, as_of="2016-04-08")
    assert set(orders.table["ticker"]) == set(result.weights.set_index("date").loc["2016-04-08"]["ticker"])
    assert not any("not a rebalance" in note for note in orders.notes)


@pytest.mark.parametrize(("label", "span"), [("median", 5), ("residual", 6)])
def test_the_purge_follows_the_label_and_an_expanding_window_keeps_its_start(label, span):
    folds = switchnet.dataset(
        **DATA, train_years=1, horizon=5, label=label, window="expanding", refit="quarterly"
    ).folds
    assert list(folds.index) == ["2016", "2016-04", "2016-07", "2016-10", "2017"]
    assert folds["train_start"].nunique() == 1
    assert set(CLOSES.index.get_indexer(folds["test_start"]) - CLOSES.index.get_indexer(folds["train_end"])) == {span}


@pytest.mark.parametrize("rebalance", ["daily", "quarterly"])
def test_both_engines_agree_on_any_schedule(rebalance):
    panel, feeds = (
        outcome(
            MARKET, "reversal", rebalance=rebalance, start="2016-07-01", end="2016-10-31", lag=2, engine=engine
        ).result
        for engine in ("panel", "feeds")
    )
    assert panel.weights["date"].nunique() == {"daily": 85, "quarterly": 2}[rebalance]
    assert panel.returns["net"].to_numpy() == pytest.approx(feeds.returns["net"].to_numpy(), abs=1e-9)


def test_every_model_trades_on_the_tables_own_dates_and_the_last_book_is_not_held_for_ever():
    dates = ["2016-02-10", "2016-03-09", "2016-04-07", "2016-05-05"]
    run = switchnet.run(**DATA, scores=random_scores(dates), model="momentum", rebalance="scores")
    for result in run.models.values():
        assert result.weights["date"].unique().tolist() == pd.to_datetime(dates).tolist()
        assert result.returns.index[[0, -1]].tolist() == pd.to_datetime(["2016-02-11", "2016-06-03"]).tolist()
    (again,) = switchnet.replay(run, cost_bps=5)
    assert again.models["momentum"].weights.equals(run.models["momentum"].weights)
    orders = switchnet.orders(run, 1e8, as_of=dates[-1], model="scores")
    assert set(orders.table["ticker"]) == set(run.models["scores"].weights.set_index("date").loc[dates[-1]]["ticker"])


def test_a_blend_is_the_weighted_sum_of_its_parts_normal_scores(data, tmp_path):
    ends = CLOSES.index.to_series().groupby(CLOSES.index.to_period("M")).max()["2016-01":]
    for seed, name in enumerate("ab"):
        random_scores(ends, seed).iloc[seed :: 2 if seed else 1].to_csv(tmp_path / f"{name}.csv", index=False)
    flags = ["--scores", f"a={tmp_path}/a.csv", "--scores", f"b={tmp_path}/b.csv", "--blend", "a=3,b=-1"]
    result = cli("run", "--data", data, *flags, "--quantile", 0.2, "--out", tmp_path / "run")
    assert result.exit_code == 0, result.output
    run = switchnet.load_run(tmp_path / "run")
    scores = pd.concat(
        {name: each.scores.set_index(["date", "ticker"])["score"] for name, each in run.models.items()}, axis=1
    )
    day = scores.loc["2016-06-30"].dropna(subset=["a", "b"])
    normal = norm.ppf((day[["a", "b"]].rank() - 0.5) / len(day))
    assert day["blend"].to_numpy() == pytest.approx(normal @ [0.75, -0.25], abs=1e-6)
    assert scores.loc["2016-06-30", "blend"].count() == len(day) < 30
    again = switchnet.run(config=tmp_path / "run/settings.toml")
    assert again.models["blend"].weights.equals(run.models["blend"].weights)
    newer = switchnet.orders(tmp_path / "run", 1e8, as_of="2016-06-30", model="a", scores={"a": tmp_path / "b.csv"})
    assert set(newer.table["ticker"]) == set(run.models["b"].weights.set_index("date").loc["2016-06-30"]["ticker"])


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"rebalance": "scores"}, "Give `scores`"),
        ({"rebalance": "daily", "tranches": 4}, "Give tranches=1"),
        ({"scores": ["a.csv", "b.csv"]}, "Name each"),
        ({"scores": {"momentum": "a.csv"}}, "Rename"),
    ],
)
def test_a_bad_combination_is_refused_with_its_remedy(settings, cause):
    with pytest.raises(switchnet.InputError, match=cause):
        experiment(MARKET, **settings)


def test_settings_have_pythons_names_in_python_and_flags_on_the_command_line():
    with pytest.raises(switchnet.InputError, match=r"^`train_years` is 0\."):
        switchnet.run(train_years=0)
    assert "--train-years is 0." in cli("run", "--train-years", 0).output
    assert "cost_bps" in inspect.signature(switchnet.run).parameters
    assert "cost_bps: Cost of each trade" in switchnet.replay.__doc__
