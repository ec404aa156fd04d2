"""Nothing of the user's is lost, and nothing stale or damaged is used."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from support import QUICK, cli, small_market, write_data

import switchnet
from switchnet.runners.run_folder import claiming
from switchnet.runners.settings import resolve_settings

pytestmark = pytest.mark.usefixtures("short_pages")
DAY = "2017-03-31"
WRITERS = {
    "orders": lambda path, **more: switchnet.orders("run", 1e6, as_of=DAY, out=path, **more),
    "check": lambda path, **more: switchnet.check(data="data", export=path, **more),
    "compare": lambda path, **more: switchnet.compare(["run"], path, **more),
}


@pytest.fixture(scope="module")
def project(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    switchnet.run(folder / "run", data=data, model=["linear", "momentum"], **QUICK)
    return folder


@pytest.fixture(autouse=True)
def here(project, data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(project / "run", "run")
    shutil.copytree(data, "data")


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("[!.]*") if path.is_file()}


@pytest.mark.parametrize("command", WRITERS)
def test_a_command_replaces_its_own_file_and_another_only_when_asked(command):
    path, write = Path("out.html"), WRITERS[command]
    write(path)
    own = path.read_bytes()
    write(path)
    path.write_bytes(own + b"a note of mine")
    with pytest.raises(switchnet.InputError, match="`overwrite`"):
        write(path)
    assert path.read_bytes().endswith(b"mine")
    write(path, overwrite=True)
    assert path.read_bytes() == own


def test_one_command_does_not_replace_anothers_file():
    WRITERS["orders"]("out.csv")
    with pytest.raises(switchnet.InputError, match="not written by check"):
        WRITERS["check"]("out.csv")


@pytest.mark.parametrize(
    ("command", "target"),
    [
        ("orders", "data/prices.csv"),
        ("orders", "link.csv"),
        ("orders", "run/momentum/weights.csv"),
        ("check", "data/vix.csv"),
        ("check", "run/market.csv"),
        ("compare", "run/linear/tearsheet.html"),
    ],
)
def test_an_input_or_a_runs_file_is_not_replaced_even_when_asked(command, target):
    Path("link.csv").symlink_to("data/index.csv")
    before, data = contents("."), {"data": "data"} if command == "orders" else {}
    with pytest.raises(switchnet.InputError, match=r"an input|finished run"):
        WRITERS[command](target, overwrite=True, **data)
    assert contents(".") == before


def test_a_run_does_not_replace_the_scores_that_it_reads():
    with pytest.raises(switchnet.InputError, match="an input"):
        switchnet.run("run", data="data", scores="run/linear/scores.parquet", overwrite=True)


@pytest.mark.parametrize("mine", ["report.html", "comparison.csv"])
def test_a_sweep_and_a_replay_refuse_a_users_file_before_any_work(mine):
    Path("notes").mkdir()
    Path("notes", mine).write_text("mine")
    Path("grid.toml").write_text("data = 'data'\nmodel = 'momentum'\n[grid]\nlag = [1, 2]")
    assert cli("sweep", "grid.toml", "--out", "notes").exit_code == 2
    assert mine != "report.html" or cli("replay", "run", "--lag", 1, "--lag", 2, "--out", "notes").exit_code == 2
    assert contents("notes") == {Path("notes", mine): b"mine"}


def test_a_copied_settings_file_does_not_make_a_folder_a_run():
    Path("project").mkdir()
    shutil.copy("run/settings.toml", "project")
    with pytest.raises(switchnet.InputError, match="not from a run"):
        switchnet.run("project", config="project/settings.toml", overwrite=True)


def test_overwrite_removes_only_what_the_run_listed_and_the_user_left_alone():
    shutil.copytree("run/linear", "run/linear_kept")
    Path("run/linear/weights.csv").write_text("my own version")
    kept = contents("run/linear_kept")
    switchnet.run("run", config="run/settings.toml", model="momentum", overwrite=True)
    assert contents("run/linear_kept") == kept
    assert contents("run/linear") == {Path("run/linear/weights.csv"): b"my own version"}
    assert list(switchnet.load_run("run").models) == ["momentum"]


def test_the_old_run_stays_whole_if_the_new_one_fails_while_it_is_written(monkeypatch):
    before = contents("run")
    monkeypatch.setattr("switchnet.reports.run.page.write_report", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        switchnet.run("run", data="data", model="reversal", overwrite=True)
    assert contents("run") == before


def test_a_swap_that_is_cut_short_is_finished_by_the_next_run(monkeypatch):
    move = Path.replace

    def killed_halfway(source, target):
        if target == Path("run/reversal/returns.csv"):
            raise KeyboardInterrupt
        return move(source, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", killed_halfway)
        switchnet.run("run", data="data", model="reversal", overwrite=True)
    with pytest.raises(switchnet.InputError, match="unfinished"):
        switchnet.load_run("run")
    switchnet.run("run", data="data", model="momentum")
    assert {path.relative_to("run").as_posix() for path in contents("run")} == set(claiming.own_files(Path("run")))


@pytest.mark.parametrize(
    "name", ["market.csv", "settings.toml", "linear/returns.csv", "linear/scores.parquet", "linear/model.json"]
)
def test_a_changed_file_is_named_and_never_used(name):
    path = Path("run", name)
    path.write_bytes(path.read_bytes().replace(b"1", b"2", 1))
    with pytest.raises(switchnet.InputError, match=path.name):
        switchnet.replay("run")


def test_a_missing_optional_table_shows():
    Path("run/linear/seeds.csv").unlink()
    with pytest.raises(switchnet.InputError, match=r"seeds\.csv is missing"):
        switchnet.load_run("run")


def test_a_damaged_fit_shows_when_it_is_loaded_alone():
    path = Path("run/linear/fit-2016.safetensors")
    content = path.read_bytes()
    path.write_bytes(content[:-200] + bytes(8) + content[-192:])
    with pytest.raises(switchnet.InputError, match="damaged"):
        switchnet.Forecaster.load("run/linear")


def test_new_data_brings_its_own_tables_and_dates():
    for name, first in (("data", 0), ("new", 25)):
        market = small_market(last="2017-06-30") if name == "new" else small_market()
        members = pd.DataFrame(
            {"ticker": market.tickers[first : first + 25], "start": "2010-01-01", "end": "2030-01-01"}
        )
        members.to_csv(write_data(market, Path(name)) / "members.csv", index=False)
    switchnet.run("old", data="data", model="momentum")
    again = switchnet.run(config="old/settings.toml", data="new").models["momentum"]
    assert again.returns.index[-1] == pd.Timestamp("2017-06-30")
    assert again.weights["ticker"].min() >= "SIM00025"
    assert switchnet.orders("old", 1e6, as_of=DAY, data="new").table["ticker"].min() >= "SIM00025"


def test_what_the_user_chose_survives_new_data():
    shutil.copy("data/sectors.csv", "gics.csv")
    switchnet.run("old", data="data", sectors="gics.csv", model="momentum", end="2016-06-30")
    settings = resolve_settings("old/settings.toml", data="new")
    assert (settings.sectors.name, str(settings.end), settings.start, settings.vix) == (
        "gics.csv",
        "2016-06-30",
        None,
        None,
    )
    text = Path("old/settings.toml").read_text()
    Path("edited.toml").write_text(text.replace("min_price = 5.0", "min_price = 2.0", 1))
    assert resolve_settings("edited.toml", data="new").min_price == 2
