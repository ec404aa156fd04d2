import gc
import threading
import time
import weakref

import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from support import QUICK, cli

import switchnet
from switchnet.models.recipes import PRESETS
from switchnet.reports.significance import deflated_sharpe
from switchnet.runners import pipeline
from switchnet.runners.commands import sweep

pytestmark = pytest.mark.usefixtures("short_pages")


@pytest.fixture(scope="module")
def swept(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    settings = f"data = {str(data)!r}\ntrain_years = 1\nsteps = 20\nensemble = 1\nmodel = 'switching'\n"
    settings += "end = 2016-06-30\n"
    (folder / "grid.toml").write_text(settings + "[grid]\nseed = [0, 1]\ncost_bps = [5]")
    return folder, switchnet.sweep(folder / "grid.toml", folder / "local")


def test_a_sweep_is_its_runs_and_its_deflated_sharpe_counts_them_all(swept):
    folder, table = swept
    assert sorted(table["run"]) == ["seed-0", "seed-1"]
    alone = switchnet.run(config=folder / "local/seed-1/settings.toml")
    trials = 2 + PRESETS["default"].tuning.trials  # the data's years are among those that chose the preset
    row = table.set_index("run").loc["seed-1"]
    assert row["sharpe"] == alone.summary.loc["switching", "sharpe"]
    assert row["deflated_sharpe"] == pytest.approx(deflated_sharpe(alone.models["switching"].returns["net"], trials))


def test_cells_that_share_their_forecasts_trade_exactly_as_runs_of_their_own(data, tmp_path):
    settings = {"data": data, "model": ["linear", "momentum"], "blend": "linear=1,momentum=1", "end": "2016-06-30"}
    switchnet.sweep(settings | QUICK | {"grid": {"tranches": [1, 3], "quantile": [0.1, 0.3]}}, tmp_path)
    for folder in tmp_path.glob("*quantile-0.3*"):
        cell, alone = switchnet.load_run(folder), switchnet.run(config=folder / "settings.toml")
        for name, model in alone.models.items():
            pd.testing.assert_frame_equal(cell.models[name].fills, model.fills, check_exact=True)
        pd.testing.assert_frame_equal(cell.models["linear"].seeds, alone.models["linear"].seeds, check_exact=True)
    assert list(alone.models) == ["linear", "momentum", "blend"]


def test_a_sweep_holds_the_data_of_one_variant_at_a_time(data, tmp_path, monkeypatch):
    markets, alive = weakref.WeakSet(), []
    open_market, fit = sweep.open_market, pipeline.fit

    def opened(settings):
        settings, market = open_market(settings)
        markets.add(market)
        return settings, market

    def counted(*arguments):
        gc.collect()
        alive.append(len(markets))
        return fit(*arguments)

    monkeypatch.setattr(sweep, "open_market", opened)
    monkeypatch.setattr(pipeline, "fit", counted)
    switchnet.sweep({"data": data, "model": "momentum", "grid": {"market_lag": [0, 1, 2]}}, tmp_path)
    assert alive == [1, 1, 1]


@pytest.mark.parametrize("failing", ["lag-1", "lag-2"])
def test_a_cell_that_cannot_be_written_stops_the_sweep_and_those_before_it_stay(data, tmp_path, monkeypatch, failing):
    def write_report(run, path):
        if run.name == failing:
            raise OSError("No space left")
        path.write_text("A page")

    monkeypatch.setattr("switchnet.reports.run.page.write_report", write_report)
    with pytest.raises(OSError, match="No space left"):
        switchnet.sweep({"data": data, "model": "momentum", "grid": {"lag": [0, 1, 2]}}, tmp_path)
    finished = sorted(path.parent.name for path in tmp_path.glob("*/summary.json"))
    assert finished == [name for name in ("lag-0", "lag-1") if name < failing]


def test_a_second_sweep_keeps_finished_cells(swept):
    folder, _ = swept
    written = (folder / "local/seed-0/summary.json").stat().st_mtime_ns
    assert cli("sweep", folder / "grid.toml", "--out", folder / "local").exit_code == 0
    assert (folder / "local/seed-0/summary.json").stat().st_mtime_ns == written


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("seed = 1", "needs a [grid]"),
        ("[grid]\nsede = [1, 2]", "Use seed"),
        ("[grid]\nseed = [1, 1]", "only once"),
        ("[grid]\nlag = [1, -1]", "--lag"),
        (f"[grid]\nseed = {list(range(100))}\nsteps = {list(range(1, 100))}", "more than 1,000"),
    ],
)
def test_a_bad_grid_is_refused_before_any_run(tmp_path, text, cause):
    (tmp_path / "grid.toml").write_text(text)
    result = cli("sweep", tmp_path / "grid.toml", "--out", tmp_path / "out")
    assert result.exit_code == 2
    assert cause in result.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.filterwarnings("ignore::ResourceWarning")  # the oldest Ray that we allow leaves its logs open
def test_a_two_node_cluster_that_loses_a_worker_gives_the_local_results(data, tmp_path, monkeypatch):
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # or Ray swaps loopback for the machine's address
    pytest.importorskip("ray", reason="needs the cluster extra")
    import psutil
    from ray.cluster_utils import Cluster

    features = pd.read_csv(data / "prices.csv")[["date", "ticker", "volume"]].rename(columns={"volume": "mine"})
    settings = {"data": data, "features": features, "model": {"ridge": Ridge()}, "train_years": 1, "end": "2016-06-30"}
    settings["grid"] = {"feature_lag": [1, 2]}
    local = switchnet.sweep(settings, tmp_path / "local")
    assert local["sharpe"].nunique() == 2
    monkeypatch.setenv("SWITCHNET_CACHE", str(tmp_path / "nodes' cache"))
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    # That server asks cloud metadata services where it is running, even with usage statistics off.
    monkeypatch.setattr("ray._private.node.Node.start_api_server", lambda *_, **__: None)
    node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 10**8, "include_dashboard": False}
    cluster, killed, over = Cluster(initialize_head=True, head_node_args=node), [], threading.Event()

    def kill_a_busy_worker():
        while not killed and not over.is_set():
            for process in psutil.Process().children(recursive=True):
                try:
                    if process.cmdline()[0].startswith("ray::feature_lag-"):
                        process.kill()
                        killed.append(process)
                        break
                except (psutil.Error, IndexError):
                    continue
            time.sleep(0.05)

    try:
        cluster.add_node(**node)
        threading.Thread(target=kill_a_busy_worker, daemon=True).start()
        remote = switchnet.sweep(settings, tmp_path / "remote", ray=cluster.address)
    finally:
        over.set()
        cluster.shutdown()
    assert killed
    pd.testing.assert_frame_equal(remote, local, check_exact=True)
    assert (tmp_path / "remote/feature_lag-2/ridge/tearsheet.html").exists()
