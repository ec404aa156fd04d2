"""Folders that the first release wrote, opened by today's code. tests/formats/README.md describes them."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import cli

import switchnet

pytestmark = pytest.mark.usefixtures("short_pages")
ARCHIVE = Path(__file__).parents[2] / "formats/format1.zip"
MODELS = ["switching", "momentum", "GatedLinear", "scores"]
NAMED = ["switching", "momentum", "own_model.py:GatedLinear", "scores"]
OTHER_PROCESSOR = 1e-4
"""A network's scores are float32 sums, which each processor rounds in its own way."""


@pytest.fixture(autouse=True)
def unpacked(tmp_path, monkeypatch):
    with zipfile.ZipFile(ARCHIVE) as archive:
        archive.extractall(tmp_path)
    monkeypatch.chdir(tmp_path)


def stored_figures(run):
    return json.loads(Path(run, "summary.json").read_text())["models"]


@pytest.mark.parametrize("run", ["run", "run-paper", "run-enhanced"])
def test_it_loads_whole_with_the_figures_that_it_stored(run):
    loaded = switchnet.load_run(run)
    for name, figures in stored_figures(run).items():
        known = {key: value for key, value in figures.items() if value is not None}
        assert loaded.summary.loc[name, list(known)].to_dict() == pytest.approx(known)
        for table in ("sectors", "mask", "seeds", "training"):
            assert (vars(loaded.models[name])[table] is not None) == Path(run, name, f"{table}.csv").exists()


def test_it_compares_with_another(whole_pages):
    table = switchnet.compare(["run", "run-paper"], "both.html").set_index(["run", "model"])
    assert table.loc[("run-paper", "switching"), "sharpe"] == pytest.approx(
        stored_figures("run-paper")["switching"]["sharpe"]
    )
    assert len(table) == 5


@pytest.mark.parametrize(
    ("run", "name", "model"),
    [*(("run", *pair) for pair in zip(MODELS, NAMED, strict=True)), ("run-paper", "switching", None)],
)
def test_a_saved_fit_is_scored_with_the_inputs_that_it_was_trained_on(run, name, model):
    market, day = switchnet.check(data="data").market, pd.Timestamp("2017-02-28")
    forecast = switchnet.Forecaster.load(f"{run}/{name}", model=model).forecast(market.until(day).bars)
    stored = pd.read_parquet(f"{run}/{name}/scores.parquet").query("date == @day")
    assert list(np.array(market.tickers)[forecast.stocks]) == list(stored["ticker"])
    assert forecast.scores == pytest.approx(stored["score"].to_numpy(), abs=OTHER_PROCESSOR)


def test_edited_code_is_not_given_the_old_fit():
    Path("own_model.py").write_text(Path("own_model.py").read_text().replace("tanh", "sigmoid"))
    with pytest.raises(switchnet.InputError, match="has changed"):
        switchnet.Forecaster.load("run/GatedLinear", model="own_model.py:GatedLinear")


@pytest.mark.parametrize("run", ["run", "run-enhanced"])
def test_it_replays_to_its_own_weights_and_the_replay_is_a_run_of_today(run):
    (again,) = switchnet.replay(run, "again", data="data", end="2017-03-31", cost_bps=20)
    for name, before in switchnet.load_run(run).models.items():
        pd.testing.assert_frame_equal(again.models[name].weights, before.weights, atol=1e-9)
    assert len(switchnet.orders("again", 1e6, as_of="2017-02-28").table)


def test_it_replays_on_longer_data_with_its_saved_fits():
    (longer,) = switchnet.replay("run", data="data", model=NAMED[:3])
    assert longer.market.index[-1] == pd.Timestamp("2018-03-29")


@pytest.mark.parametrize(("name", "model"), list(zip(MODELS, NAMED, strict=True)))
def test_its_orders_are_those_that_it_gave(name, model):
    table = switchnet.orders("run", 1e6, as_of="2017-02-28", model=model, data="data").table
    expected = pd.read_csv(f"orders/{name}.csv")
    pd.testing.assert_frame_equal(table[list(expected)], expected, atol=OTHER_PROCESSOR, check_dtype=False)


def test_a_new_year_is_fitted_on_the_recipe_that_it_stored():
    result = switchnet.orders("run-paper", 1e6, as_of="2018-02-28", data="data")
    fresh = switchnet.run(config="run-paper/settings.toml", data="data", start="2018-01-01").models["switching"].weights
    assert any("fitted for 2018" in note for note in result.notes)
    assert set(result.table["ticker"]) == set(fresh.loc[fresh["date"] == "2018-02-28", "ticker"])


@pytest.mark.parametrize(("run", "models"), [("run", NAMED), ("run-paper", None), ("run-enhanced", None)])
def test_it_passes_the_audit(run, models):
    audit = switchnet.audit(run, data="data", model=models)
    assert audit.passed, audit.table.to_string()


def test_a_refit_that_differs_from_another_release_is_not_called_a_leak(monkeypatch):
    monkeypatch.setattr("switchnet.models.neural.trainer.WEIGHTS", 99)  # this release starts from other weights
    table = switchnet.audit("run", data="data", model="switching").table.set_index("check")
    assert table.loc["look-ahead", "result"] == "note"
    assert "made with switchnet 0.1.0, and cannot be refitted exactly" in table.loc["look-ahead", "detail"]


def test_books_that_followed_the_first_releases_rules_are_not_failed(monkeypatch):
    for module in ("bars", "doubts"):  # today's rules now doubt closes that the run traded at
        monkeypatch.setattr(f"switchnet.feeds.{module}.FAR", 1.03)
    table = switchnet.audit("run", data="data", model="momentum").table.set_index("check")
    assert table.loc["ledger", "result"] == "note"
    assert "earlier release's rules" in table.loc["ledger", "detail"]


def test_its_settings_run_again():
    moved = {"data": "data", "scores": "scores.csv", "model": ["momentum"], "end": "2017-03-31"}
    again = switchnet.run(config="run/settings.toml", **moved)
    for name in ("momentum", "scores"):
        assert again.summary.loc[name, "sharpe"] == pytest.approx(stored_figures("run")[name]["sharpe"])


def test_a_cut_table_shows_and_overwrite_takes_only_its_own_files():
    shutil.copytree("run/momentum", "run/kept")
    returns = Path("run/momentum/returns.csv")
    returns.write_text("".join(returns.read_text().splitlines(True)[:30]))
    with pytest.raises(switchnet.InputError, match="lost some of its days"):
        switchnet.load_run("run")
    assert cli("run", "--data", "data", "--model", "reversal", "--out", "run", "--overwrite").exit_code == 0
    assert {path.name for path in Path("run").glob("[!.]*") if path.is_dir()} == {"kept", "reversal"}


def test_a_run_of_the_first_enhanced_preset_keeps_its_own_recipe():
    flags = {"neutralize": True, "tranches": 4, "weighting": "risk", "target_volatility": 0.03}
    quick = {"data": "data", "model": "linear", "train_years": 1, "steps": 30, "ensemble": 2}
    expected = switchnet.run(**flags, **quick).models["linear"].weights
    again = switchnet.run(config="run-enhanced/settings.toml", data="data").models["linear"].weights
    pd.testing.assert_frame_equal(again, expected)
    refitted = switchnet.orders("run-enhanced", 1e6, as_of="2018-02-28", data="data")
    assert any("fitted for 2018" in note for note in refitted.notes)
    book = expected[expected["date"] == "2018-02-28"].set_index("ticker")["weight"]
    assert refitted.table.set_index("ticker")["weight"].to_dict() == pytest.approx(book.to_dict())
