"""Walk-forward fits, their cache, and a user's own network."""

import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pytest
import torch
from support import experiment, outcome, scrambled_after, small_market

from switchnet.errors import DataError, SettingsError
from switchnet.models.forecaster import Forecaster
from switchnet.models.inputs.features import InputSpec
from switchnet.models.neural.custom import load_network
from switchnet.models.neural.devices import choose_device
from switchnet.models.neural.fitting import Trainer
from switchnet.models.neural.trainer import Stack
from switchnet.models.registry import parse_model

MARKET = small_market()
NETWORK = """
import torch
class Mine(torch.nn.Module):
    def __init__(self, stock_inputs, market_inputs):
        super().__init__()
        self.net = torch.nn.Sequential(
            torch.nn.Linear(stock_inputs + market_inputs, 8), torch.nn.BatchNorm1d(8), torch.nn.Dropout(0.2),
            torch.nn.Linear(8, 1),
        )
    def forward(self, stock, market):
        return self.net(torch.cat([stock, market], dim=1))
"""


@pytest.fixture
def trained(monkeypatch, tmp_path):
    """The year of each member that is really trained, with an empty cache."""
    monkeypatch.setenv("SWITCHNET_CACHE", str(tmp_path / "cache"))
    years, real = [], Trainer.train
    monkeypatch.setattr(Trainer, "train", lambda *a: years.extend(m.period.year for m in a[2]) or real(*a))
    return years


@pytest.mark.parametrize(
    ("date", "settings"),
    [
        ("2015-12-31", {}),
        ("2016-12-30", {"preset": "paper"}),
        ("2016-06-30", {"preset": "enhanced", "impact": 1, "engine": "feeds", "max_names": 35}),
    ],
)
def test_scrambling_the_future_leaves_earlier_scores_and_weights_unchanged(date, settings):
    real, fake = (outcome(market, "switching", **settings) for market in (MARKET, scrambled_after(MARKET, date)))
    for first, second in ((real.scores, fake.scores), (real.result.weights, fake.result.weights)):
        assert (first["date"] == date).any()
        pd.testing.assert_frame_equal(first[first["date"] <= date], second[second["date"] <= date], check_exact=True)
        assert not first.equals(second)
    pd.testing.assert_frame_equal(real.result.returns[:date], fake.result.returns[:date], check_exact=True)


def test_only_what_is_new_is_trained_and_the_result_is_that_of_a_cold_start(trained):
    outcome(MARKET, "switching", end="2016-12-30")
    outcome(MARKET, "switching", end="2016-12-30", cost_bps=20, tranches=2)
    assert trained == [2016, 2016]
    warm = outcome(MARKET, "switching")
    assert trained[2:] == [2017, 2017]
    trial = experiment(MARKET, model="switching")
    assert trial.score(trial.forecaster("switching", cached=False)).scores.equals(warm.scores)
    trained.clear()
    outcome(MARKET, "switching", ensemble=3)
    assert trained == [2016, 2017]
    for change in ({"seed": 1}, {"steps": 21}, {"max_names": 30}):
        trained.clear()
        assert not outcome(MARKET, "switching", **change).scores.equals(warm.scores)
        assert len(trained) == 4


def test_a_damaged_cache_entry_is_fitted_again(trained, tmp_path):
    before = outcome(MARKET, "linear")
    entry = next((tmp_path / "cache/fits").iterdir())
    entry.write_bytes(entry.read_bytes()[:-9])
    assert outcome(MARKET, "linear").scores.equals(before.scores)
    assert len(trained) == 5


def test_a_saved_forecaster_scores_alike_and_never_on_dates_it_has_seen(tmp_path):
    trial = experiment(MARKET, model="switching")
    trial.forecaster("switching").save(tmp_path)
    loaded, first = Forecaster.load(tmp_path), trial.job.scored_days.start
    daily = trial.score(trial.forecaster("switching")).scores
    for day in (first, first + 300):
        expected = daily.loc[daily["date"] == MARKET.dates[day], "score"]
        assert np.array_equal(loaded.forecast(MARKET.bars.through(day)).scores, expected)
    assert loaded.forecast(MARKET.bars.through(first - 1)) is None


def test_a_users_network_is_repeatable_and_an_edit_refits_it(trained, tmp_path):
    (tmp_path / "net.py").write_text(NETWORK)
    model, state = f"{tmp_path}/net.py:Mine", torch.get_rng_state()
    first, trial = outcome(MARKET, model), experiment(MARKET, model=model)
    again = trial.forecaster("Mine", cached=False)
    assert trial.score(again).scores.equals(first.scores)
    assert torch.equal(state, torch.get_rng_state())
    again.save(tmp_path / "Mine")
    with pytest.raises(SettingsError, match="holds no code"):
        Forecaster.load(tmp_path / "Mine")
    assert Forecaster.load(tmp_path / "Mine", model=model).name == "Mine"
    (tmp_path / "net.py").write_text(NETWORK.replace("0.2", "0.3"))
    assert not outcome(MARKET, model).scores.equals(first.scores)
    with pytest.raises(SettingsError, match="has changed"):
        Forecaster.load(tmp_path / "Mine", model=model)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("Linear(8, 1)", "Linear(8, 2)", "shape"),
        ("class Mine", "class Other", "defines no Mine"),
        ("import torch", "import torch(", "SyntaxError"),
        ("dim=1))", "dim=1)).detach()", "cannot learn"),
        ("dim=1))", "dim=1)) * torch.nan", "not finite"),
        (", market):", "):", "TypeError"),
    ],
)
def test_a_faulty_network_is_refused_on_a_dummy_batch(tmp_path, old, new, cause):
    (tmp_path / "net.py").write_text(NETWORK.replace(old, new))
    with pytest.raises(SettingsError, match=cause):
        load_network(parse_model(f"{tmp_path}/net.py:Mine"), InputSpec())


def test_auto_takes_a_gpu_and_a_named_device_is_never_replaced(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 1)
    assert choose_device("auto") == torch.device("cuda:1")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert choose_device("auto").type == "cpu"
    with pytest.raises(SettingsError, match="no such device"):
        choose_device("cuda")


def test_a_model_does_not_load_backtrader_and_help_loads_no_heavy_library():
    code = (
        "import sys, switchnet.runners.cli as cli; cli.main(['run', '--help'], standalone_mode=False);"
        "assert not {'torch', 'backtrader', 'numpy'} & set(sys.modules);"
        "import switchnet.models.neural.fitting; assert 'backtrader' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


def test_a_job_too_large_for_memory_is_refused(monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=10**6))
    with pytest.raises(DataError, match="Lower `max_names`"):
        experiment(MARKET)

    def exhaust(*_):
        raise torch.OutOfMemoryError

    monkeypatch.undo()
    monkeypatch.setattr(Stack, "step", exhaust)
    with pytest.raises(SettingsError, match="out of memory"):
        outcome(MARKET, "linear", seed=77)
