"""Runs that are killed, that fill their disk, or that race each other."""

import multiprocessing
import os
import resource
import time

import pytest
from support import QUICK, cli

import switchnet
from switchnet.reports.run import page
from switchnet.runners.run_folder import sheets

pytestmark = pytest.mark.usefixtures("short_pages")
COMMAND = """
import os, resource, sys, support
from switchnet.reports.run import page
support.leave_sheets_blank()
page._QUESTIONS = page._APPENDIX = ()
os.environ["SWITCHNET_CACHE"], sys.stdout, sys.stderr = cache, open(os.devnull, "w"), open(log, "w", buffering=1)
resource.setrlimit(resource.RLIMIT_FSIZE, (largest, largest))
support.main(arguments)
"""


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SWITCHNET_CACHE", str(tmp_path / "cache"))
    return lambda: {path.name: path.stat().st_mtime_ns for path in (tmp_path / "cache").glob("fits/[!.]*")}


def command(data, out, steps=20):
    options = f"--model linear --model switching --train-years 1 --ensemble 2 --start 2016-12-01 --steps {steps}"
    return ["run", "--data", str(data), *options.split(), "--out", str(out)]


def start(arguments, log, largest_file=resource.RLIM_INFINITY):
    """The command in a process of its own. All are forked from one that has loaded torch, which takes seconds."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["switchnet.runners.commands.run", "switchnet.models.neural.ensemble"])
    names = {"arguments": arguments, "cache": os.environ["SWITCHNET_CACHE"], "log": log, "largest": largest_file}
    process = context.Process(target=exec, args=(COMMAND, names))
    process.start()
    return process


def assert_as_if_undisturbed(folder, monkeypatch):
    monkeypatch.setenv("SWITCHNET_CACHE", str(folder / "empty cache"))
    clean = switchnet.run(config=folder / "settings.toml")
    assert switchnet.load_run(folder).summary.equals(clean.summary)


def test_a_killed_run_resumes_to_the_same_result(data, tmp_path, cache, monkeypatch):
    arguments = command(data, tmp_path / "out", steps=100)
    process, deadline = start(arguments, tmp_path / "log"), time.monotonic() + 120
    while len(cache()) < 4 and process.is_alive() and time.monotonic() < deadline:
        time.sleep(0.01)
    process.kill()
    process.join()
    kept = cache()
    assert 4 <= len(kept) < 8
    assert not (tmp_path / "out/summary.json").exists()
    assert cli(*arguments).exit_code == 0
    assert kept.items() <= cache().items()
    assert_as_if_undisturbed(tmp_path / "out", monkeypatch)


def test_a_full_disk_loses_and_corrupts_nothing(data, tmp_path, cache, monkeypatch):
    """The limit lets linear's fits be written, and fails switching's partway."""
    arguments = command(data, tmp_path / "out")
    process = start(arguments, tmp_path / "log", largest_file=20_000)
    process.join()
    message = (tmp_path / "log").read_text()
    assert process.exitcode == 3
    assert "run the command again" in message
    assert "Traceback" not in message
    kept = cache()
    assert len(kept) == len(os.listdir(tmp_path / "cache/fits")) == 4
    assert cli(*arguments).exit_code == 0
    assert kept.items() <= cache().items()
    assert_as_if_undisturbed(tmp_path / "out", monkeypatch)


def test_a_fault_in_plotting_loses_no_training(data, tmp_path, cache, monkeypatch):
    with monkeypatch.context() as broken, pytest.raises(ZeroDivisionError):
        broken.setattr(page, "write_report", lambda *_: 1 / 0)
        switchnet.run(tmp_path / "out", data=data, model="linear", **QUICK)
    kept = cache()
    assert len(kept) == 4
    switchnet.run(tmp_path / "out", data=data, model="linear", **QUICK)
    assert cache() == kept


def test_two_runs_at_once_share_a_cache_safely(data, tmp_path, cache):
    processes = [start(command(data, tmp_path / name), tmp_path / f"{name}.log") for name in "ab"]
    assert [process.join() or process.exitcode for process in processes] == [0, 0]
    assert len(cache()) == 8
    assert switchnet.load_run(tmp_path / "a").summary.equals(switchnet.load_run(tmp_path / "b").summary)


def test_a_tear_sheet_that_fails_leaves_the_run_unfinished_and_says_so(data, tmp_path, monkeypatch):
    monkeypatch.setattr(sheets, "_draw", lambda *_: 1 / 0)
    result = cli("run", "--data", data, "--model", "momentum", "--out", tmp_path / "out")
    assert result.exit_code == 3
    assert "tear sheet could not be drawn: momentum" in result.stderr
    assert not (tmp_path / "out/summary.json").exists()
