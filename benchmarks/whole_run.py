"""Inputs and labels against plain pandas, then the whole default run against the plain parts in a row.

    python benchmarks/whole_run.py --data DIR [--device cuda]

The plain total is a sum of measured parts: the inputs, each network's time per step times the run's steps, and one
backtest times the three models. It leaves out loading, scoring and reports, which ours includes.
"""

from __future__ import annotations

import tempfile
from pathlib import Path

import backtests
import numpy as np
import plain
import torch
import training
from commands import command
from common import parser, show, timed

from switchnet.models.inputs.features import InputSpec
from switchnet.models.walkforward import WalkForward
from switchnet.runners.job import Job, open_market, prepare
from switchnet.runners.pipeline import walk_for
from switchnet.runners.settings import resolve_settings


def time_inputs(job: Job) -> float:
    market = job.market
    days = range(walk_for(job).folds[0].train.start, len(market.dates) - 20)
    ours, data = timed(lambda: WalkForward(market.bars, job.universe, days).dataset(InputSpec()), 2)
    theirs, (stock, label) = timed(lambda: plain.inputs_and_labels(market, days))
    # Ours ranks at float32 precision, and ends a label at an exit where pandas runs on to a ticker's return.
    assert np.mean(np.abs(stock[::7] - data.stock[::7, :32]) < 0.01) > 0.9999
    assert np.mean(label == data.targets[0]) > 0.9999
    show(f"Inputs and labels, {len(label):,} rows", ours, "plain pandas", theirs)
    return theirs


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--data", required=True, type=Path)
    options.add_argument("--device", default="cpu")
    asked = options.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        ours, peak = command(Path(scratch), "run", "--data", asked.data.resolve(), "--device", asked.device)
    job = prepare(*open_market(resolve_settings(data=asked.data)))
    parts = {"inputs": time_inputs(job)}
    for name in training.PLAIN:
        recipe, step = job.settings.recipe(name), training.step_times(name, torch.device(asked.device), 2, 500)[1]
        parts[name] = step * recipe.steps * recipe.ensemble * len(walk_for(job).folds)
    parts["backtests"] = 3 * timed(lambda: plain.backtrader_equity(*backtests.make(days=len(job.days))))[0]
    print("Plain parts:", ", ".join(f"{name} {seconds:.0f} s" for name, seconds in parts.items()))
    show(f"Default run, cold cache, peak {peak:.2f} GB", ours, "plain parts", sum(parts.values()))
