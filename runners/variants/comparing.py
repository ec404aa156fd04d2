"""One page across finished runs, as `compare`, `replay` and `sweep` write it."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from switchnet.reports.results import Run
from switchnet.reports.run.page import write_comparison
from switchnet.runners.outputs import Output


def write_page(runs: Sequence[Run], path: Path, output: Output, trials: int | None = None) -> pd.DataFrame:
    """Returns the page's table."""
    table = output.write(path, lambda scratch: write_comparison(runs, scratch, trials))
    return table.assign(simulated=any(run.simulated for run in runs))
