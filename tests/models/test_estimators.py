"""LightGBM, a user's estimators and objects from Python, against the same learners used directly."""

import json
import shutil
import threading

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from support import QUICK, experiment, outcome, scrambled_after, small_market, tables

import switchnet
from switchnet.models.own import objects

MARKET = small_market(steady=0.15)
DATA = tables(MARKET)


class LeastSquares:
    def fit(self, table, labels):
        self.weights = np.linalg.lstsq(table[:, :32].astype(float), labels - labels.mean())[0]

    def predict(self, table):
        return table[:, :32] @ self.weights


class Tiny(torch.nn.Linear):
    def __init__(self, stock, market):
        super().__init__(stock, 1)

    def forward(self, stock, market):
        return super().forward(stock)


def test_the_dataset_is_what_a_run_learns_from_and_scores():
    found = switchnet.dataset(**DATA, train_years=1)
    fold, dates = found.folds.loc["2016"], found.inputs.index.get_level_values("date")
    days = dates.unique()
    rows = found.inputs[dates.isin(days[(days >= fold.train_start) & (days <= fold.train_end)][::4])]
    market = found.market.loc[fold.train_start : fold.train_end]
    scaled = (found.market - market.mean()) / market.std(ddof=0)
    ridge = Ridge(100).fit(rows.join(scaled).to_numpy(), found.labels[rows.index])
    expected = ridge.predict(found.inputs.loc[[fold.test_end]].join(scaled).to_numpy())

    run = switchnet.run(**DATA, model={"ridge": Ridge(100)}, train_years=1)
    scores = run.models["ridge"].scores
    ours = scores[scores["date"] == fold.test_end]
    assert ours["ticker"].tolist() == found.inputs.loc[fold.test_end].index.tolist()
    assert ours["score"].to_numpy() == pytest.approx((expected - expected.mean()) / expected.std(), abs=1e-3)


def test_the_datasets_labels_are_the_coming_returns_and_unknown_at_the_end():
    found = switchnet.dataset(**DATA, train_years=1, horizon=5)
    closes = DATA["prices"].pivot(index="date", columns="ticker", values="adj_close")
    day = pd.Timestamp("2016-03-01")
    coming = (closes.shift(-5) / closes - 1).loc[day, found.labels[day].index]
    assert found.labels[day].tolist() == (coming > coming.median()).tolist()
    assert found.labels.isna().groupby("date").all().tolist()[-6:] == [False] + [True] * 5
    assert found.inputs.shape[1] == 33 and found.market.shape[1] == 41 and list(found.folds.index) == ["2016", "2017"]


@pytest.mark.parametrize(
    ("model", "label"),
    [
        ("lightgbm", "median"),
        ("lightgbm", "residual"),
        ({"mine": LogisticRegression()}, "median"),
        ({"mine": RidgeClassifier()}, "median"),
        ({"mine": LeastSquares}, "residual"),
    ],
)
def test_each_kind_of_learner_finds_a_steady_signal(model, label):
    result = outcome(MARKET, model, label=label, ensemble=None, end="2016-07-29")
    assert result.result.signal["rank_ic"].mean() > 0.1
    assert result.scores.groupby("date")["score"].nunique().min() > 20


def test_scrambling_the_future_changes_no_earlier_score_of_a_random_learner():
    model, cut = {"trees": ExtraTreesRegressor(3, max_depth=3)}, pd.Timestamp("2016-01-05")
    first, second = (
        outcome(market, model, end="2016-03-31").scores.query("date <= @cut", local_dict={"cut": cut})
        for market in (MARKET, scrambled_after(MARKET, cut))
    )
    assert len(first) and first.equals(second)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    models = ["lightgbm", {"own": LeastSquares(), "net": Tiny, "again": "momentum"}]
    settings = QUICK | {"ensemble": 1, "end": "2016-07-29", "blend": {"own": 0.7, "again": 0.3}}
    return switchnet.run(tmp_path_factory.mktemp("learners") / "run", **DATA, model=models, **settings).folder


@pytest.mark.parametrize("model", ["lightgbm", "own", "net", "blend"])
def test_orders_are_the_backtests_weights_even_with_an_empty_cache(stored, model, tmp_path, monkeypatch):
    monkeypatch.setenv("SWITCHNET_CACHE", str(tmp_path))
    weights = switchnet.load_run(stored).models[model].weights.set_index("date").loc["2016-06-30"]
    orders = switchnet.orders(stored, 1e8, as_of="2016-06-30", model=model, **DATA)
    assert dict(zip(orders.table["ticker"], orders.table["weight"], strict=True)) == pytest.approx(
        dict(zip(weights["ticker"], weights["weight"], strict=True))
    )


def test_an_estimator_and_its_blend_pass_the_audit(stored):
    table = switchnet.audit(stored, model="blend", **DATA).table
    assert set(table.query("check == 'look-ahead'")["result"]) == {"pass"}
    assert list(table["model"].unique()) == ["own", "again", "blend"] and "FAIL" not in set(table["result"])


def test_a_run_folder_holds_no_pickle_and_a_lost_fit_is_never_replaced_by_another(stored, tmp_path, monkeypatch):
    assert [sorted(json.loads(path.read_text())[0]) for path in stored.glob("own/fit-*")] == [["cached_as", "scaler"]]
    bars = MARKET.bars.through(600)
    assert len(switchnet.Forecaster.load(stored / "blend").forecast(bars).scores) > 20
    monkeypatch.setenv("SWITCHNET_CACHE", str(tmp_path))
    with pytest.raises(switchnet.InputError, match="not in your cache"):
        switchnet.Forecaster.load(stored / "own").forecast(bars)
    monkeypatch.setattr(objects, "_held", {})
    with pytest.raises(switchnet.InputError, match="Pass it again"):
        switchnet.Forecaster.load(stored / "own")
    with pytest.raises(switchnet.InputError, match="has changed"):
        switchnet.Forecaster.load(stored / "own", model={"own": Ridge()})


@pytest.mark.parametrize("asked", ["again=reversal", "net=linear", {"again": LeastSquares()}])
def test_another_model_is_not_taken_under_a_stored_ones_name(stored, asked):
    with pytest.raises(switchnet.InputError, match="is not the run's"):
        switchnet.replay(stored, model=asked, **DATA)


def test_a_damaged_forest_is_refused(stored, tmp_path):
    shutil.copytree(stored / "lightgbm", tmp_path / "lightgbm")
    (tmp_path / "lightgbm/fit-2016.json").write_text("[{")
    with pytest.raises(switchnet.InputError, match="damaged"):
        switchnet.Forecaster.load(tmp_path / "lightgbm")


def test_an_estimator_in_a_file_is_cached_until_its_code_changes(tmp_path):
    code = "from sklearn.linear_model import Ridge\nridge = Ridge({})\n"
    entries = []
    for alpha in (1, 1, 1e4):
        (tmp_path / "mine.py").write_text(code.format(alpha))
        fit = experiment(MARKET, model=f"{tmp_path}/mine.py:ridge").forecaster("ridge").fits[0]
        entries.append([(own.entry, own.entry.stat().st_mtime_ns) for own in fit.ensemble._members])
    assert entries[0] == entries[1] != entries[2]


class Unseeded(LeastSquares):
    def fit(self, table, labels):
        self.weights = np.random.default_rng().random(32)


class Locked(LeastSquares):
    def __init__(self):
        self.lock = threading.Lock()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"model": {"mine": LogisticRegression()}, "label": "residual"}, 'classifier needs label="median"'),
        ({"model": {"mine": Unseeded}}, "fixed seed"),
        ({"model": {"mine": Locked()}}, "cannot be copied"),
        ({"model": {"mine": Tiny(33, 41)}}, "pass its class"),
        ({"model": {"mine": 3}}, "has no fit"),
        ({"model": {"../up": Ridge()}}, "letters"),
        ({"model": {"linear": Ridge()}}, "Rename"),
        ({"model": Ridge()}, "Give it a name"),
        ({"blend": "momentum=1,mine=1"}, "no model"),
        ({"blend": "momentum=1"}, "two or more"),
    ],
)
def test_what_cannot_work_is_refused_before_training(settings, cause):
    with pytest.raises(switchnet.InputError, match=cause):
        experiment(MARKET, **settings)


def test_a_setting_that_no_model_uses_is_pointed_out():
    def unused(model):
        return [note for note in experiment(MARKET, model=model, width=8).job.warnings if "--width" in note]

    assert unused(["lightgbm", "linear"]) and not unused(["lightgbm", "resnet"])
