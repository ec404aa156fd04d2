"""`compare`: finished runs on one page."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from switchnet.reports.results import Run
from switchnet.runners.outputs import Output
from switchnet.runners.run_folder.names import page_path
from switchnet.runners.run_folder.reading import load_run
from switchnet.runners.variants.comparing import write_page


def compare(
    runs: Sequence[str | Path | Run], out: str | Path, trials: int | None = None, *, overwrite: bool = False
) -> pd.DataFrame:
    """Write one page across finished runs, and return its table. `out` is an .html file, or a folder for report.html.

    `trials` is the number of variants tried, if more than are shown.
    """
    loaded = [load_run(run) for run in runs]
    return write_page(loaded, page_path(out), Output("compare", overwrite), trials)
