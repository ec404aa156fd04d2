"""replay, compare and audit, on one finished run."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import QUICK, cli, small_market, write_data

import switchnet
from switchnet.models.fits import Member
from switchnet.models.folds import make_fold
from switchnet.models.neural.fitting import Trainer
from switchnet.runners import pipeline

pytestmark = pytest.mark.usefixtures("short_pages")
MARKET = small_market()
SHORT = QUICK | {"ensemble": 1, "start": "2016-12-01"}


def test_replay_equals_a_fresh_run_on_those_terms_and_trains_nothing(run_folder, monkeypatch):
    terms = {"lag": 2, "borrow_bps": 50, "tranches": 3, "neutralize": True, "impact": 0.5, "rank_within": "sector"}
    fresh = switchnet.run(config=run_folder / "settings.toml", cost_bps=20, **terms)
    monkeypatch.setattr(Trainer, "train", None)
    free, dear = switchnet.replay(run_folder, cost_bps=[0, 20], **terms)
    pd.testing.assert_frame_equal(dear.summary, fresh.summary, rtol=1e-12)
    assert (free.summary["annual_return"] > dear.summary["annual_return"]).all()
    with pytest.raises(switchnet.InputError, match="`seed` cannot change"):
        switchnet.replay(run_folder, seed=1)


def test_replay_writes_runs_that_compare_and_audit(run_folder, tmp_path):
    terms = "--cost-bps", 0, "--cost-bps", 20, "--lag", 0
    assert cli("replay", run_folder, "--model", "momentum", *terms, "--out", tmp_path).exit_code == 0
    assert switchnet.audit(tmp_path / "cost_bps-20").passed
    result = cli("compare", run_folder, tmp_path / "cost_bps-0", "--out", tmp_path / "both.html")
    assert result.output.count("momentum") == 2
    assert "cost_bps" in (tmp_path / "both.html").read_text()
    assert cli("compare", run_folder, "--out", run_folder).exit_code == 2


def test_replay_on_other_data_scores_with_the_saved_fits(run_folder, tmp_path):
    longer = small_market(seed=5, last="2017-05-31")
    (run,) = switchnet.replay(run_folder, data=write_data(longer, tmp_path))
    assert run.models["switching"].returns.index[-1] == pd.Timestamp("2017-05-31")
    assert any("were not renewed" in warning for warning in run.warnings)


def test_a_replay_past_its_last_quarterly_fit_says_so(data):
    run = switchnet.run(data=data, model="linear", refit="quarterly", **SHORT | {"start": None, "end": "2016-02-29"})
    notes = [" ".join(switchnet.replay(run, end=end)[0].warnings) for end in ("2016-03-15", "2016-04-15")]
    assert ["were not renewed" in note for note in notes] == [False, True]


def test_an_honest_run_passes_the_audit(run_folder):
    result = cli("audit", run_folder)
    assert result.exit_code == 0, result.output
    assert all(check in result.output for check in ("look-ahead", "fold dates", "shuffled labels", "wrong dates"))


def failures(folder):
    table = switchnet.audit(folder).table
    return set(table.loc[table["result"] == "FAIL", "check"])


def test_the_audit_fails_on_inputs_scaled_by_the_whole_sample(data, tmp_path, monkeypatch):
    monkeypatch.setattr(
        Member, "scaler", lambda _, data: np.stack([np.nanmean(data.market, 0), np.nanstd(data.market, 0)])
    )
    monkeypatch.setenv("SWITCHNET_CACHE", str(tmp_path / "cache"))
    switchnet.run(tmp_path, data=data, model="switching", **SHORT)
    assert failures(tmp_path) == {"look-ahead"}


def test_the_audit_fails_on_labels_that_reach_into_the_test_year(data, tmp_path, monkeypatch):
    def unpurged(*arguments):
        fold = make_fold(*arguments)
        return replace(fold, train=range(fold.train.start, fold.cutoff))

    monkeypatch.setattr(pipeline, "make_fold", unpurged)
    switchnet.run(tmp_path, data=data, model="resnet", **SHORT)
    assert failures(tmp_path) == {"look-ahead", "fold dates"}


@pytest.mark.parametrize(
    ("table", "column"),
    [("fills", "value"), ("fills", "cost"), ("returns", "net"), ("returns", "equity"), ("weights", "weight")],
)
def test_the_audit_fails_on_a_ledger_error(run_folder, tmp_path, table, column):
    path = shutil.copytree(run_folder, tmp_path / "copy") / f"momentum/{table}.csv"
    rows = pd.read_csv(path)
    rows.loc[3, column] *= 1.01
    rows.to_csv(path, index=False)
    result = cli("audit", tmp_path / "copy", "--model", "momentum")
    assert result.exit_code == 1
    assert ["momentum", "ledger", "FAIL"] in [line.split()[:3] for line in result.output.splitlines()]


def test_the_audit_fails_on_scores_that_are_the_future(data, tmp_path):
    ahead = pd.DataFrame(MARKET.adjusted, MARKET.dates.rename("date"), list(MARKET.tickers)).pct_change(20).shift(-20)
    switchnet.run(tmp_path, data=data, scores=ahead["2016-10":"2017-02"])
    assert failures(tmp_path) == {"look-ahead"}


def test_a_run_from_someone_else_executes_none_of_their_code(data, tmp_path, monkeypatch):
    marker, out = tmp_path / "ran", tmp_path / "run"
    (tmp_path / "net.py").write_text(
        f"import torch\nopen({str(marker)!r}, 'w').close()\n"
        "class Net(torch.nn.Linear):\n"
        "    def __init__(self, stock, market): super().__init__(stock, 1)\n"
        "    def forward(self, stock, market): return super().forward(stock)\n"
    )
    switchnet.run(out, data=data, model=f"{tmp_path}/net.py:Net", **SHORT)
    assert len(switchnet.orders(out, 1e6, as_of="2017-03-31").table)
    marker.unlink()
    monkeypatch.setenv("SWITCHNET_CACHE", str(tmp_path / "another user"))
    assert list(switchnet.replay(out, cost_bps=0)[0].models) == list(switchnet.load_run(out).models) == ["Net"]
    assert "If you trust it" in cli("audit", out).stderr
    assert not marker.exists()
    assert cli("audit", out, "--model", f"{tmp_path}/net.py:Net").exit_code == 0
