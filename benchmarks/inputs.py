"""Inputs and labels against plain pandas.

python benchmarks/inputs.py --data DIR
"""

from __future__ import annotations

from pathlib import Path

import numpy as np
import plain
from common import parser, show, timed

from switchnet.models.inputs.features import InputSpec
from switchnet.models.walkforward import WalkForward
from switchnet.runners.job import Job, open_market, prepare
from switchnet.runners.pipeline import walk_for
from switchnet.runners.settings import resolve_settings


def time_inputs(job: Job) -> None:
    market = job.market
    days = range(walk_for(job).folds[0].train.start, len(market.dates) - 20)
    ours, data = timed(lambda: WalkForward(market.bars, job.universe, days).dataset(InputSpec()), 2)
    theirs, (stock, label) = timed(lambda: plain.inputs_and_labels(market, days))
    # Ours ranks at float32 precision, and ends a label at an exit where pandas runs on to a ticker's return.
    assert np.mean(np.abs(stock[::7] - data.stock[::7, :32]) < 0.01) > 0.9999
    assert np.mean(label == data.targets[0]) > 0.9999
    show(f"Inputs and labels, {len(label):,} rows", ours, "plain pandas", theirs)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--data", required=True, type=Path)
    time_inputs(prepare(*open_market(resolve_settings(data=options.parse_args().data))))
