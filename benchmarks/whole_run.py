"""The whole job against qlib: from prices on disk to a backtest, with a network and with LightGBM.

    python -m venv qlib-env && qlib-env/bin/pip install pyqlib==0.9.7 "pandas<3" torch
    python benchmarks/whole_run.py --data DIR --qlib qlib-env/bin/python

Both use the same 32 returns, label, universe, folds, seeds and steps, or the same trees on the same days' rows. Ours is
the whole command, with a cold cache: it also reads the market's inputs, trades both legs and writes the reports. qlib
is given its prices converted and its universe ready, trades the long leg, and is timed from after its imports.
"""

from __future__ import annotations

import json
import tempfile
from pathlib import Path

import numpy as np
from commands import command
from common import cost_of, parser, show

import switchnet
from switchnet.models.estimators.boosting import OPTIONS, TREES
from switchnet.runners.job import Job, open_market, prepare
from switchnet.runners.pipeline import walk_for
from switchnet.runners.settings import resolve_settings
from switchnet.threads import cores

MODELS = {"network": "switching", "lightgbm": "lightgbm"}


def _write_closes(folder: Path, name: str, closes: np.ndarray) -> None:
    """qlib's format is float32: the first row's number, then a value for each day."""
    (own := folder / "features" / name.lower()).mkdir(parents=True)
    first = int(np.isfinite(closes).argmax())
    change = np.r_[np.nan, closes[1:] / closes[:-1] - 1]
    for field, values in {"close": closes, "change": change, "factor": np.ones(len(closes))}.items():
        np.r_[first, values[first:]].astype("<f").tofile(own / f"{field}.day.bin")


def write_for_qlib(job: Job, folder: Path) -> None:
    bars, walk = job.market.bars, walk_for(job)
    dates, member = bars.dates.astype(str), np.zeros(bars.mark.shape, bool)
    for day, stocks in walk.universes.items():
        member[day, stocks] = True
    spans = []
    for stock in np.flatnonzero(member.any(axis=0)):
        _write_closes(folder, f"S{stock}", np.where(bars.age[:, stock] > 0, bars.mark[:, stock], np.nan))
        edges = np.flatnonzero(np.diff(member[:, stock], prepend=False, append=False)).reshape(-1, 2)
        spans += [(f"S{stock}", dates[first], dates[stop - 1]) for first, stop in edges]
    _write_closes(folder, "INDEX", np.asarray(job.market.index))
    whole = {(name, dates[0], dates[-1]) for name, _, _ in spans}
    lists = {"calendars/day": zip(dates, strict=True), "instruments/universe": spans, "instruments/all": sorted(whole)}
    for name, rows in lists.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / f"{name}.txt").write_text("".join("\t".join(row) + "\n" for row in rows))
    stops = [*(fold.cutoff for fold in walk.folds[1:]), len(dates)]
    plan = {
        "folds": [
            {"train": [dates[fold.train[0]], dates[fold.train[-1]]], "test": [dates[fold.cutoff], dates[stop - 1]]}
            for fold, stop in zip(walk.folds, stops, strict=True)
        ],
        "rebalances": list(dates[job.decisions]),
        "traded": [dates[job.days.start], dates[-2]],
        "leg": len(walk.universes[job.days.start]) // 10,
        "lightgbm": OPTIONS | {"num_boost_round": TREES, "num_threads": cores()},
        "cores": cores(),
    }
    (folder / "job.json").write_text(json.dumps(plan))


def compare(folder: Path, data: Path, python: Path, learner: str) -> None:
    model = MODELS[learner]
    ours = command(folder, "run", "--data", data, "--model", model, "--out", folder / model)
    line = [python, Path(__file__).resolve().with_name("qlib_job.py"), folder, learner]
    theirs = cost_of(line, folder, MLFLOW_ALLOW_FILE_STORE="true", MLFLOW_DISABLE_TELEMETRY="true")
    found = json.loads(theirs.printed.splitlines()[-1])
    rank_ic = switchnet.load_run(folder / model).summary.loc[model, "rank_ic"]
    assert found["turnover"] > 1, "qlib did not trade"
    phases = {phase: found[phase] for phase in ("inputs", "training", "backtest")}
    print("qlib:", ", ".join(f"{phase} {seconds:.0f} s" for phase, seconds in phases.items()))
    show(
        f"{model}, rank IC {rank_ic:.3f}, {ours.peak:.1f} GB",
        ours.seconds,
        f"qlib, rank IC {found['rank_ic']:.3f}, {theirs.peak:.1f} GB",
        sum(phases.values()),
    )


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--data", required=True, type=Path)
    options.add_argument("--qlib", required=True, type=Path, help="The Python of an environment that has qlib.")
    options.add_argument("--learners", nargs="+", default=list(MODELS), choices=list(MODELS))
    asked = options.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        write_for_qlib(prepare(*open_market(resolve_settings(data=asked.data))), Path(scratch))
        for name in asked.learners:
            compare(Path(scratch), asked.data.resolve(), asked.qlib.absolute(), name)
