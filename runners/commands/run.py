"""`run`: from settings to a finished run."""

from __future__ import annotations

from pathlib import Path
from typing import Unpack

from switchnet.progress import Track, silent
from switchnet.reports.results import Run
from switchnet.runners.documenting import lists_settings
from switchnet.runners.job import open_market, prepare
from switchnet.runners.keywords import RunKeywords
from switchnet.runners.pipeline import Clock, carry_out
from switchnet.runners.run_folder.claiming import check_free
from switchnet.runners.run_folder.sheets import warm_up
from switchnet.runners.settings import resolve_settings


@lists_settings
def run(
    out: str | Path | None = None,
    *,
    config: str | Path | None = None,
    overwrite: bool = False,
    progress: Track = silent,
    **settings: Unpack[RunKeywords],
) -> Run:
    """Train, backtest and, if `out` is given, write the run folder.

    `settings` are the options of `switchnet run`, such as `prices=frame, model=["switching"], cost_bps=10`.
    """
    resolved, folder, clock = resolve_settings(config, **settings), None if out is None else Path(out), Clock()
    if folder is not None:
        check_free(folder, list(resolved.models), overwrite, resolved.files)
        warm_up()
    with clock.timing("load"):
        job = prepare(*open_market(resolved))
    return carry_out(job, folder, overwrite, progress, clock=clock)
