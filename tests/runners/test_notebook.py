"""A `Run` in a notebook: shown, plotted, saved, and given to other functions."""

import gc
import json
import pickle
import shutil
from pathlib import Path

import lxml.html
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from support import QUICK, small_market, tables

import switchnet

DATA = tables(small_market())
NOTEBOOK = Path(__file__).parents[2] / "examples/notebook.ipynb"


@pytest.fixture(scope="module")
def run():
    return switchnet.run(**DATA, model=["linear", "momentum"], start="2017-01-01", **QUICK)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    pyplot.close("all")


def test_it_shows_as_a_line_or_a_table(run):
    sharpes = {name: f"{sharpe:.2f}" for name, sharpe in run.summary["sharpe"].items()}
    assert len(repr(run)) < 150 and f"momentum {sharpes['momentum']}" in repr(run)
    assert len(repr(run.models)) < 500
    page = lxml.html.fromstring(run._repr_html_())
    assert {row[0].text: row[1].text for row in page.xpath("//tbody/tr")} == sharpes
    assert "luck" in page.text_content() and not page.xpath("//style | //script")


def test_the_terminal_gives_the_same_verdict_and_interval_as_the_page(finished):
    folder, printed = finished
    page = lxml.html.parse(folder / "report.html").getroot()
    assert f"Verdict: {page.xpath('string(//*[@class=$name]/h2)', name='verdict')}" in printed
    for name, _, interval, *_ in ([cell.text_content().strip() for cell in row] for row in page.find(".//tbody")):
        assert interval in next(line for line in printed.splitlines() if line.startswith(name))


def test_it_plots_each_models_cumulative_return(run):
    curves = {line.get_label(): line.get_ydata()[-1] for line in run.plot().lines}
    assert curves == pytest.approx(run.summary["total_return"].to_dict())
    _, own = pyplot.subplots()
    assert run.plot(ax=own) is own


def test_saved_later_it_is_the_folder_that_run_writes(data, run_folder):
    saved = switchnet.run(data=data, model="momentum", start="2016-01-01").save("later")
    later, at_once = (json.loads(Path(name, "summary.json").read_text())["files"] for name in ("later", run_folder))
    own = [name for name in at_once if not name.startswith(("switching", "settings")) and ".html" not in name]
    assert {"report.html", "momentum/tearsheet.html"} < later.keys()
    assert len(own) > 12 and [later[name] for name in own] == [at_once[name] for name in own]
    copy = saved.save("copy")
    pd.testing.assert_frame_equal(copy.models["momentum"].scores, saved.models["momentum"].scores)
    with pytest.raises(switchnet.InputError, match="finished run"):
        saved.save("copy")
    Path("copy/momentum/scores.parquet").unlink()
    with pytest.raises(switchnet.InputError, match="their file is gone"):
        switchnet.load_run("copy").models["momentum"].scores  # noqa: B018


def test_every_function_takes_it_with_no_folder_and_no_data(run):
    (free,) = switchnet.replay(pickle.loads(pickle.dumps(run)), cost_bps=0)
    gc.collect()  # the copy is gone, and its replay must not need it
    weights = run.models["linear"].weights.set_index("date").loc["2017-02-28"]
    assert set(switchnet.orders(free, 1e6, as_of="2017-02-28").table["ticker"]) == set(weights["ticker"])
    assert switchnet.explain(run, weights["ticker"].iloc[0]).weight == weights["weight"].iloc[0]
    assert free.models["linear"].importance.equals(run.models["linear"].importance)


def test_a_run_of_a_users_own_network_can_be_pickled_with_its_fits():
    own = f"{NOTEBOOK.parent / 'own_model.py'}:GatedLinear"
    run = switchnet.run(**DATA, model=own, end="2016-02-29", **QUICK | {"ensemble": 1})
    assert len(switchnet.explain(pickle.loads(pickle.dumps(run)), "SIM00004").drivers) == 33


def test_a_models_scores_trade_as_it_did_and_cannot_be_changed_through_a_copy(run):
    scores = run.models["linear"].scores
    (again,) = switchnet.replay(switchnet.run(prices=DATA["prices"], scores={"my-own scores": scores}))[
        0
    ].models.values()
    assert again.returns["net"].to_numpy() == pytest.approx(run.models["linear"].returns["net"].to_numpy())
    scores.loc[:, "score"] = np.nan
    assert run.models["linear"].scores["score"].notna().all()


def test_another_run_in_its_folder_is_never_taken_for_it(run, run_folder):
    loaded = switchnet.load_run(shutil.copytree(run_folder, "run"))
    shutil.copytree(run.keeper.folder, "run", dirs_exist_ok=True)
    for use in (lambda: switchnet.replay(loaded), lambda: loaded.models["momentum"].scores, lambda: loaded.save("b")):
        with pytest.raises(switchnet.InputError, match="has changed since"):
            use()


def test_the_example_notebook_runs():
    names = {}
    for cell in json.loads(NOTEBOOK.read_text())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert list(switchnet.load_run(names["saved"].folder).models) == list(names["run"].models)
    assert names["long_only"].summary["information_ratio"].notna().all()
