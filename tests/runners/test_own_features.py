"""A user's features, from the file to the result: what is found, what cannot leak, and what the audit catches."""

import re
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import QUICK, cli, experiment, small_market, tables

import switchnet
from switchnet.feeds.beside.adding import with_beside
from switchnet.feeds.features import FeatureRows
from switchnet.feeds.sources import Sources
from switchnet.models.probes.foresight import feature_foresight

pytestmark = pytest.mark.usefixtures("short_pages")
MARKET = small_market(stocks=50, last="2016-06-30", steady=0, switch=0)
SHORT = ["--train-years", 1, "--steps", 5, "--ensemble", 1, "--end", "2016-03-31"]
NOISE = np.random.default_rng(5).standard_normal(MARKET.adjusted.shape)


def wide(values, market=MARKET):
    return pd.DataFrame(values, market.dates, list(market.tickers))


def rank_ics(market, models, steps=100, years=1, **sources):
    market = with_beside(market, Sources(**sources))
    trial = experiment(market, model=models, ensemble=1, steps=steps, train_years=years, horizon=5)
    return [trial.score(trial.forecaster(name)).signal["rank_ic"].mean() for name in models]


def test_a_signal_planted_in_a_stock_feature_is_found():
    quality = wide(NOISE)[::10]
    drift = 0.003 * quality.reindex(MARKET.dates).ffill().shift(2, fill_value=0)
    market = replace(MARKET, adjusted=MARKET.adjusted * np.exp(drift.cumsum().to_numpy()))
    assert rank_ics(market, ["linear"], features=(quality,))[0] > 0.15


def test_a_regime_planted_in_a_market_feature_is_found_by_the_switch_alone():
    market = small_market(stocks=120, first="2012-11-01", last="2016-09-30", steady=0, switch=0.12)
    spread = pd.Series(market.vix / 10, market.dates, name="spread")
    random = np.random.default_rng(0).normal(0, 0.01, (2, len(spread)))
    market = replace(market, index=1000 * np.exp(random[0].cumsum()), vix=20 * np.exp(random[1]))  # they show nothing
    switching, resnet = rank_ics(market, ["switching", "resnet"], 200, 2, market_features=(spread,))
    assert switching > max(resnet, 0) + 0.1


@pytest.fixture(scope="module")
def leaky(tmp_path_factory):
    """Runs that trade each close on a feature which holds the next day's return: at the default lag, and at none."""
    folder = tmp_path_factory.mktemp("leaky")
    wide(MARKET.adjusted).pct_change().shift(-1).to_parquet(folder / "tomorrow.parquet")
    tables(MARKET)["prices"].to_parquet(folder / "prices.parquet")
    settings = {"data": folder, "features": folder / "tomorrow.parquet", "model": "linear", "cost_bps": 0, "lag": 0}
    settings |= QUICK | {"steps": 100, "ensemble": 1, "horizon": 1, "rebalance": "daily"}
    return {lag: switchnet.run(feature_lag=lag, **settings) for lag in (None, 0)}


def findings(run, **data):
    return switchnet.audit(run, **data).table.set_index("check")


def test_a_feature_that_holds_the_next_days_return_earns_nothing_at_the_default_lag(leaky):
    safe, cheating = (run.models["linear"].returns["net"] for run in leaky.values())
    assert abs(safe.mean()) < 2 * safe.sem() and cheating.mean() > 30 * cheating.sem()
    assert set(findings(leaky[None])["result"]) == {"pass"}
    result, detail = findings(leaky[0]).loc["features", ["result", "detail"]]
    assert result == "FAIL" and "tomorrow" in detail and "day 1" in detail


def test_the_audit_fails_a_join_that_reads_ahead(leaky, monkeypatch):
    monkeypatch.setattr(FeatureRows, "first_use", lambda rows, dates: (dates.searchsorted(rows.known) - 1).clip(0))
    monkeypatch.setattr("switchnet.runners.commands.audit.changed_data", lambda run, market: [])
    assert findings(leaky[None]).loc["feature dates", "result"] == "FAIL"


def test_a_stored_run_knows_its_features(leaky):
    run, day = leaky[None], "2016-05-31"
    weights, feature = run.models["linear"].weights, pd.read_parquet(run.settings["features"][0])
    book = weights[weights["date"] == day].set_index("ticker")["weight"].to_dict()
    assert switchnet.orders(run, 1e8, as_of=day).table.set_index("ticker")["weight"].to_dict() == pytest.approx(book)
    long = feature.stack().rename("tomorrow")
    with pytest.raises(switchnet.InputError, match=r"stale.*none after 2016-05-13"):
        switchnet.orders(run, 1e8, as_of=day, features=long[:"2016-05-13"])
    with pytest.raises(switchnet.InputError, match="fitted on the feature tomorrow"):
        switchnet.orders(run, 1e8, as_of=day, features="none")
    with pytest.raises(switchnet.InputError, match="features differ"):
        switchnet.audit(run, features=-long)
    (other,) = switchnet.replay(run, features=-long)
    assert other.models["linear"].returns["net"].corr(run.models["linear"].returns["net"]) < 0.9


def test_a_market_feature_that_starts_late_is_refused_by_name():
    spread = pd.Series(NOISE[:, 0], MARKET.dates, name="spread")["2015-06":]
    with pytest.raises(switchnet.InputError, match=r"market feature spread.*to 2015-06-01"):
        experiment(with_beside(MARKET, Sources(market_features=(spread,))), model="switching")


def test_the_audit_finds_a_market_feature_or_a_thin_one_that_knows_the_future():
    returns = wide(MARKET.adjusted).pct_change()
    thin = (
        returns.shift(-3)
        .iloc[::20, :8]
        .stack()
        .rename("thin")
        .to_frame()
        .assign(honest=lambda rows: NOISE.flat[: len(rows)])
    )
    of_market = pd.DataFrame({"ahead": returns.mean(axis=1).cumsum().shift(-2), "vix": MARKET.vix})
    bars = with_beside(MARKET, Sources(features=(thin,), market_features=(of_market,))).bars
    found = feature_foresight(bars, {day: np.flatnonzero(bars.live[day]) for day in range(len(bars.dates))})
    assert [name for name, each in found.items() if each.implausible] == ["thin", "ahead (of the market)"]


def test_the_tutorial_runs_from_top_to_bottom(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data").symlink_to(data)
    page = (Path(__file__).parents[2] / "docs/features.md").read_text()
    for language, block in re.findall(r"(?s)```(python|sh)\n(.*?)```", page):
        if language == "python":
            exec(block, {})
        for _, *words in map(shlex.split, block.splitlines() if language == "sh" else ()):
            result = cli(*words, *(SHORT if words[0] == "run" else ()))
            assert result.exit_code == 0, result.output
    assert "volume_shock" in result.output
    assert "features (hash)" in Path("runs/both/report.html").read_text()
