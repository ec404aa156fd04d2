"""Objects from a notebook: the label follows all that they do, and a run keeps them as they were."""

import subprocess
import sys
from types import ModuleType

import numpy as np
import pytest
from support import small_market, tables

import switchnet
from switchnet.models.own import objects

CELL = """
import dataclasses, enum, functools, logging
import numpy as np, pandas as pd
from sklearn.base import BaseEstimator
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

log, KINDS, SIGN, FRAME = logging.getLogger("mine"), {"a", "b", "c"}, 1, pd.DataFrame({"scale": [2.0, 3.0]})
column = (never for never in "pickled")

@functools.cache
def offset(): return 0

def pick(table, first, second): return table[:, first] - 0 * second

class Side(enum.Enum): LONG = 1

@dataclasses.dataclass
class Options:
    side: Side = Side.LONG
    shrink: float = 0.5

class Mine(BaseEstimator):
    set_size = 5
    def fit(self, X, y, sample_weight=None):
        log.debug("%s", [kind for kind in KINDS] + [Options()])
        self.column = int(np.abs(np.corrcoef(X[:, :32].T, y)[-1, :-1]).argmax())
        return super().__init__()
    def predict(self, X):
        return SIGN * FRAME.scale[0] * pick(X, first=self.column, second=self.set_size) + offset()

piped = make_pipeline(FunctionTransformer(lambda X: X[:, :4]), Ridge(1.0))
made = Mine()
"""


@pytest.fixture
def notebook(monkeypatch):
    """Runs a cell, and returns the notebook's names."""
    main = ModuleType("__main__")
    monkeypatch.setitem(sys.modules, "__main__", main)

    def run_cell(text=CELL):
        exec(text, vars(main))
        return main

    return run_cell


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("made", "SIGN * FRAME", "-SIGN * FRAME"),
        ("made", '"c"}, 1,', '"c"}, -1,'),
        ("made", "[2.0, 3.0]", "[-2.0, 3.0]"),
        ("made", "LONG = 1", "LONG = -1"),
        ("made", "shrink: float = 0.5", "shrink: float = 0.6"),
        ("made", "return 0", "return 1"),
        ("made", "set_size = 5", "set_size = 6"),
        (
            "made",
            "first, second): return table[:, first] - 0 * second",
            "second, first): return table[:, second] - 0 * first",
        ),
        ("piped", "X[:, :4]", "X[:, :5]"),
        ("piped", "Ridge(1.0)", "Ridge(2.0)"),
    ],
)
def test_the_label_changes_when_the_behaviour_does_and_only_then(notebook, name, old, new):
    first, again, edited = (
        objects.label_of(vars(notebook(cell))[name]) for cell in (CELL, CELL, CELL.replace(old, new))
    )
    assert first == again != edited


def test_the_label_is_the_same_in_another_process(notebook):
    script = f"{CELL}\nfrom switchnet.models.own.objects import label_of\nprint(label_of(made), label_of(piped))"
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert printed.split() == [objects.label_of(notebook().made), objects.label_of(notebook().piped)]


@pytest.mark.parametrize("imported", ["import tuning\ndef made(): return tuning.SIZE", "def made():\n import tuning"])
def test_the_label_follows_the_users_own_modules(notebook, imported, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    labels = set()
    for size in (1, 22):
        (tmp_path / "tuning.py").write_text(f"import tuning\nSIZE = {size}")
        labels.add(objects.label_of(notebook(imported).made))
        sys.modules.pop("tuning", None)
    assert len(labels) == 2


def test_a_run_keeps_its_objects_and_fits_as_they_were_whatever_the_notebook_does_next(notebook, tmp_path, monkeypatch):
    data, names = tables(small_market(last="2016-03-31")), notebook()
    run = switchnet.run(tmp_path, **data, model={"my own": names.made, "piped": names.piped}, train_years=1)
    bars, own_class = small_market(last="2016-03-31").bars, names.Mine

    def assert_scores_as_it_did():
        for name, model in run.models.items():
            then = model.scores.set_index("date").loc["2016-03-31", "score"].to_numpy()
            assert switchnet.Forecaster.load(tmp_path / name).forecast(bars).scores == pytest.approx(then, abs=1e-4)

    notebook("SIGN = -1")
    assert_scores_as_it_did()
    assert own_class.predict.__globals__["SIGN"] == -1  # the user's own class is left alone
    notebook("class Mine:\n def predict(self, X): return np.arange(len(X))")
    assert_scores_as_it_did()
    assert switchnet.audit(run, model="my own").passed
    notebook("del Mine")
    monkeypatch.setattr(objects, "_held", {})  # as in a later command
    assert_scores_as_it_did()


def test_a_torch_class_is_kept_with_the_size_that_it_was_given(notebook):
    names = notebook(
        "import torch\nWIDTH = 4\n"
        "class Net(torch.nn.Linear):\n"
        "    def __init__(self, stock, market): super(Net, self).__init__(stock, WIDTH)\n"
        "    def forward(self, stock, market): return super().forward(stock).tanh().sum(1)\n"
    )
    market = small_market(last="2016-02-29")
    run = switchnet.run(**tables(market), model={"net": names.Net}, train_years=1, steps=5, ensemble=1)
    notebook("WIDTH = 8")
    assert "changed" not in switchnet.explain(run, "SIM00004").text()


def test_files_of_one_name_keep_their_own_fits(tmp_path):
    for name, sign in (("a", 1), ("b", -1)):
        (tmp_path / name).mkdir()
        code = f"class Mine:\n def fit(self, X, y): pass\n def predict(self, X): return {sign} * X[:, 0]"
        (tmp_path / name / "mine.py").write_text(code)
    settings = tables(small_market(last="2016-02-29")) | {"train_years": 1}
    switchnet.run(**settings, model=f"a={tmp_path}/a/mine.py:Mine")
    both = switchnet.run(**settings, model=[f"{name}={tmp_path}/{name}/mine.py:Mine" for name in "ab"]).models
    assert np.allclose(both["a"].scores["score"], -both["b"].scores["score"])
