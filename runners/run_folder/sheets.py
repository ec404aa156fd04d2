"""Tear sheets, drawn in other processes: quantstats is slow, and is not safe in threads.

The pool is loky's, because multiprocessing would run the user's script again in each worker.
"""

from __future__ import annotations

import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, wait
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import psutil
from loky import get_reusable_executor

from switchnet.reports.results import Run
from switchnet.runners.run_folder.names import TEARSHEET
from switchnet.threads import cores

_MOST_WORKERS = 4
_IDLE_SECONDS = 600
"""Workers wait this long for the next run, since starting one costs as much as drawing a sheet."""


def _start_worker() -> None:
    parent = psutil.Process(os.getppid())

    def end_with_the_parent() -> None:
        parent.wait()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    threading.Thread(target=end_with_the_parent, daemon=True).start()
    import switchnet.reports.tearsheet  # noqa: F401


def _pool() -> Executor:
    return get_reusable_executor(min(cores(), _MOST_WORKERS), timeout=_IDLE_SECONDS, initializer=_start_worker)


def warm_up() -> None:
    """Have the workers load quantstats now, while the data is being read on one core."""
    _pool().submit(int)


def _draw(path: Path, name: str, returns: pd.Series, benchmark: pd.Series, label: str, simulated: bool) -> None:
    from switchnet.reports.tearsheet import write_tearsheet

    write_tearsheet(path, name, returns, benchmark, label, simulated)


@contextmanager
def drawing_sheets(folder: Path, run: Run) -> Iterator[None]:
    """Each model's sheet is drawn while the block runs. Leaving it waits for them."""
    benchmark = run.market["benchmark"], run.benchmark, run.simulated
    sheets = {
        name: _pool().submit(_draw, folder.absolute() / name / TEARSHEET, name, model.returns["net"], *benchmark)
        for name, model in run.models.items()
    }
    try:
        yield
    finally:
        wait(sheets.values())
    for name, sheet in sheets.items():
        if (fault := sheet.exception()) is not None:
            raise OSError(f"A tear sheet could not be drawn: {name}: {fault!r}") from fault
