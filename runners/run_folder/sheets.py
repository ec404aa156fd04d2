"""Tear sheets, drawn in another process: quantstats takes over a second to import, and is not safe in threads.

The pool is loky's, because multiprocessing would run the user's script again in the worker.
"""

from __future__ import annotations

import gc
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

_IDLE_SECONDS = 600
"""The worker waits this long for the next run, since starting it costs as much as drawing five sheets."""


def _end_with(parent: int) -> None:
    """A worker that outlived a killed run would hold its terminal or pipe open."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(0)


def _start_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    if os.name == "posix":  # on Windows a launcher may stand between the two, and the parent's id never changes
        threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    gc.disable()  # what is imported is never garbage, and searching it is slow
    import switchnet.reports.tearsheet  # noqa: F401

    gc.freeze()
    gc.enable()


def _pool() -> Executor:
    return get_reusable_executor(1, timeout=_IDLE_SECONDS, initializer=_start_worker, initargs=(os.getpid(),))


def warm_up() -> None:
    """Have the worker load quantstats now, while the data is being read on one core."""
    _pool().submit(int)


def _draw(path: Path, name: str, returns: pd.DataFrame, benchmark: pd.Series, label: str, simulated: bool) -> None:
    from switchnet.reports.tearsheet import write_tearsheet

    write_tearsheet(path, name, returns["net"], benchmark, label, simulated, returns.get("risk_free", 0.0))


@contextmanager
def drawing_sheets(folder: Path, run: Run) -> Iterator[None]:
    """Each model's sheet is drawn while the block runs. Leaving it waits for them."""
    benchmark = run.market["benchmark"], run.benchmark, run.simulated
    sheets = {
        name: _pool().submit(_draw, folder.absolute() / name / TEARSHEET, name, model.returns, *benchmark)
        for name, model in run.models.items()
    }
    try:
        yield
    finally:
        wait(sheets.values())
    for name, sheet in sheets.items():
        if (fault := sheet.exception()) is not None:
            raise OSError(f"A tear sheet could not be drawn: {name}: {fault!r}") from fault
