"""`run`, its folder and its refusals, through the command line and from Python."""

import json
import re
import shutil
import tomllib

import pandas as pd
import pytest
from filelock import FileLock
from support import QUICK, QUICK_FLAGS, cli, rebuild_equity, small_market, tables

import switchnet
from switchnet.models.neural.fitting import Trainer
from switchnet.runners.run_folder.names import FORMAT
from switchnet.runners.settings import resolve_settings

pytestmark = pytest.mark.usefixtures("short_pages")


def closes(data):
    return pd.read_csv(data / "prices.csv", parse_dates=["date"]).pivot(
        index="date", columns="ticker", values="adj_close"
    )


def test_the_folder_is_the_documented_format(run_folder):
    summary = json.loads((run_folder / "summary.json").read_text())
    assert (summary["format"], summary["models"]["switching"]["months"]) == (2, 15)
    assert list(summary["timings"]) == ["load", "features", "train", "backtest", "report"]
    heads = {name: (run_folder / f"switching/{name}.csv").read_text() for name in ("returns", "weights", "fills")}
    assert heads["returns"].startswith("date,net,gross,cost,long,short,equity,")
    assert heads["weights"].startswith("date,ticker,weight\n2015-12-31,")
    assert heads["fills"].startswith("date,ticker,value,cost,reason,")
    assert list(pd.read_parquet(run_folder / "switching/scores.parquet")) == ["date", "ticker", "score"]
    newest = max((path for path in run_folder.rglob("[!.]*") if path.is_file()), key=lambda path: path.stat().st_mtime)
    assert newest.name == "summary.json"


def test_fills_and_prices_alone_rebuild_the_equity_curve(run_folder, data):
    fills, returns = (
        pd.read_csv(run_folder / f"switching/{t}.csv", parse_dates=["date"]) for t in ("fills", "returns")
    )
    equity = rebuild_equity(fills, closes(data), 1e6)
    assert returns["equity"].to_numpy() == pytest.approx(equity[returns["date"]].to_numpy(), rel=1e-10)
    assert returns["net"].to_numpy() == pytest.approx(equity.pct_change()[returns["date"]].to_numpy(), abs=1e-10)
    assert fills["cost"].to_numpy() == pytest.approx(fills["value"].abs().to_numpy() * 0.0005)


def test_the_terminal_the_summary_and_the_pages_give_the_same_figures(finished):
    folder, printed = finished
    for name, figures in json.loads((folder / "summary.json").read_text())["models"].items():
        net = pd.read_csv(folder / name / "returns.csv")["net"]
        assert figures["sharpe"] == pytest.approx(net.mean() / net.std() * 252**0.5)
        assert figures["annual_return"] == pytest.approx((1 + net).prod() ** (252 / len(net)) - 1)
        row = next(line for line in printed.splitlines() if line.startswith(name)).split()
        sheet = re.sub(r"(<[^>]+>|\s)+", " ", (folder / name / "tearsheet.html").read_text())
        labels = {
            "annual_return": "CAGR",
            "volatility": "Volatility (ann.)",
            "sharpe": "Sharpe",
            "max_drawdown": "Max Drawdown",
        }
        for key, label in labels.items():
            text = f"{figures[key]:.2f}" if key == "sharpe" else f"{figures[key]:.2%}"
            assert text in row
            assert re.search(rf"{re.escape(label)} (\S+ )?{re.escape(text)} ", sheet)
            assert text in (folder / "report.html").read_text()


def test_the_rank_ic_and_the_sectors_tie_with_plain_pandas(run_folder, data):
    model = switchnet.load_run(run_folder).models["switching"]
    scores = pd.read_parquet(run_folder / "switching/scores.parquet").pivot(
        index="date", columns="ticker", values="score"
    )
    ahead = closes(data).ffill().pct_change(20).shift(-20).reindex_like(scores)
    expected = scores.iloc[:-20].corrwith(ahead.iloc[:-20], axis=1, method="spearman")
    assert model.signal["rank_ic"].to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-9)
    monthly = model.returns["gross"].resample("ME").sum()
    assert model.sectors.groupby("date")["gross"].sum().to_numpy() == pytest.approx(monthly.to_numpy())
    assert model.mask.sum(axis=1).to_numpy() == pytest.approx(1, abs=1e-5)


def test_the_settings_file_reruns_it_and_tables_stand_in_for_files(run_folder, monkeypatch, tmp_path):
    monkeypatch.setenv("SWITCHNET_CACHE", str(tmp_path))
    stored, again = switchnet.load_run(run_folder), switchnet.run(config=run_folder / "settings.toml")
    pd.testing.assert_frame_equal(again.summary, stored.summary, check_exact=True)
    in_memory = switchnet.run(**tables(small_market()), model="momentum", start="2016-01-01")
    pd.testing.assert_frame_equal(in_memory.models["momentum"].returns, stored.models["momentum"].returns)


def test_flags_win_over_the_file_which_wins_over_the_preset(tmp_path):
    (tmp_path / "s.toml").write_text('preset = "paper"\ncost-bps = 7\nseed = 3\nprices = "p.csv"\nlag = 0')
    settings = resolve_settings(tmp_path / "s.toml", seed=4)
    assert (settings.lag, settings.cost_bps, settings.seed, settings.prices) == (0, 7, 4, tmp_path / "p.csv")
    assert resolve_settings(preset="paper").lag == 0
    assert resolve_settings(preset="paper", lag=2).lag == 2


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--prices", "nowhere.csv"], "nowhere.csv"),
        (["--model", "switchnig"], "Use one of"),
        (["--model", "linear", "--model", "linear"], "twice"),
        (["--model", "absent.py:Net"], "absent.py"),
        (["--start", "2015-06-01"], "The earliest is 2016-01-04"),
        (["--start", "01/02/2016"], "Write a date"),
        (["--start", "2018-01-01"], "No day is left"),
        (["--end", "2015-06-01"], "No day is left"),
        (["--train-years", 5], "too little history"),
        (["--quantile", 0.7], "--quantile"),
        (["--cost-bps", "nan"], "--cost-bps"),
        (["--min-price", 1e6], "universe"),
        (["--max-names", 5], "only 5 stocks"),
        (["--config", "absent.toml"], "absent.toml"),
    ],
)
def test_bad_input_exits_with_2_before_any_training(data, tmp_path, monkeypatch, flags, cause):
    monkeypatch.setattr(Trainer, "train", None)
    result = cli("run", "--data", data, *QUICK_FLAGS, *flags, "--out", tmp_path / "out")
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
    assert cause in result.stderr
    assert not (tmp_path / "out").exists()


def test_the_simulated_market_never_stands_in_for_missing_data(data):
    with pytest.raises(switchnet.InputError, match="without prices"):
        switchnet.run(vix=data / "vix.csv")
    with pytest.raises(switchnet.InputError, match="needs `index` and `vix`"):
        switchnet.run(prices=data / "prices.csv", **QUICK)
    with pytest.raises(switchnet.InputError, match="Give `sectors`"):
        switchnet.run(prices=data / "prices.csv", model="momentum", rank_within="sector")
    warnings = switchnet.run(prices=data / "prices.csv", model="momentum", neutralize=True).warnings
    assert "beta and volatility alone" in " ".join(warnings)


def test_a_finished_run_or_a_users_file_is_never_overwritten_unasked(run_folder, data, tmp_path):
    folder = shutil.copytree(run_folder, tmp_path / "copy")
    (folder / "switching/notes.txt").write_text("mine")
    command = "run", "--data", data, "--model", "reversal", "--out", folder
    assert "--overwrite" in cli(*command).stderr
    assert cli(*command, "--overwrite", "--min-price", 1e6).exit_code == 2
    with FileLock(folder / ".lock"):
        assert "Another run" in cli(*command, "--overwrite").stderr
    assert list(switchnet.load_run(folder).models) == ["switching", "momentum"]
    assert cli(*command, "--overwrite").exit_code == 0
    assert [path.name for path in folder.glob("[sm]*/*")] == ["notes.txt"]
    (tmp_path / "report.html").write_text("mine")
    assert "not from a run" in cli(*command[:-1], tmp_path, "--overwrite").stderr


def test_a_later_format_or_an_unfinished_run_is_refused(run_folder, tmp_path):
    folder = shutil.copytree(run_folder, tmp_path / "copy")
    summary = folder / "summary.json"
    summary.write_text(summary.read_text().replace('"format": 2', f'"format": {FORMAT + 1}'))
    assert "later switchnet" in cli("compare", folder, "--out", tmp_path).stderr
    summary.unlink()
    assert "unfinished" in cli("audit", folder).stderr


def test_a_ruined_model_is_still_written_and_says_so(tmp_path):
    prices = pd.DataFrame(50.0, pd.bdate_range("2021-01-04", "2021-04-30", name="date"), list("ABCDEFGHIJ"))
    prices.loc["2021-03-10":, "A"] = 215
    long = prices.rename_axis(columns="ticker").stack().rename("adj_close").reset_index()
    scores = pd.DataFrame([range(10)] * len(prices), prices.index, prices.columns)
    switchnet.run(tmp_path, prices=long, scores=scores)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["models"]["scores"]["ruined"]
    assert "scores was ruined on 2021-03-12" in " ".join(summary["warnings"])
    assert tomllib.loads((tmp_path / "settings.toml").read_text())["start"].isoformat() == "2021-02-01"
    assert "came from a table" in cli("audit", tmp_path).stderr


def test_a_data_folders_notes_are_shown_with_the_run_and_with_its_rerun(data, tmp_path):
    folder = shutil.copytree(data, tmp_path / "data")
    (folder / "NOTES.txt").write_text("Survivors only.")
    run = switchnet.run(data=folder, model="momentum")
    assert "Survivors only." in run.warnings
    assert "Survivors only." in switchnet.run(**run.settings).warnings
