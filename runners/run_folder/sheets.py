"""Tear sheets, drawn in other processes: quantstats is slow, and is not safe in threads.

The pool is loky's, because multiprocessing would run the user's script again in each worker.
"""

from __future__ import annotations

import os
import signal
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Executor, wait
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from loky import get_reusable_executor

from switchnet.reports.results import Run
from switchnet.runners.run_folder.names import TEARSHEET
from switchnet.threads import cores

_MOST_WORKERS = 4
_IDLE_SECONDS = 600
"""Workers wait this long for the next run, since starting one costs as much as drawing a sheet."""


def _end_with(parent: int) -> None:
    """A worker that outlived a killed run would hold its terminal or pipe open."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(0)


def _start_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    if os.name == "posix":  # on Windows a launcher may stand between the two, and the parent's id never changes
        threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    import switchnet.reports.tearsheet  # noqa: F401


def _pool() -> Executor:
    workers = min(cores(), _MOST_WORKERS)
    return get_reusable_executor(workers, timeout=_IDLE_SECONDS, initializer=_start_worker, initargs=(os.getpid(),))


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
