"""Tear sheets, drawn in other processes while the run goes on: quantstats is slow, and is not safe in threads.

The workers are plain subprocesses that read the run's files. multiprocessing would import the user's script again.
"""

from __future__ import annotations

import atexit
import json
import subprocess
import sys
from pathlib import Path
from types import TracebackType

from switchnet.runners.store import MARKET, TEARSHEET, read_table
from switchnet.threads import cores

_IDLE: list[subprocess.Popen[str]] = []
"""Workers kept for the next run of this process, since starting one costs as much as drawing a sheet."""


def _worker() -> subprocess.Popen[str]:
    while _IDLE:
        if (worker := _IDLE.pop()).poll() is None:
            return worker
    command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, bufsize=1, start_new_session=True)


@atexit.register
def _stop(workers: list[subprocess.Popen[str]] = _IDLE) -> None:
    for worker in workers:
        worker.kill()
        worker.communicate()


class Sheets:
    """Give it models whose returns are on disk. Leaving the block waits for their sheets."""

    def __init__(self, expected: int) -> None:
        self._workers = [_worker() for _ in range(min(expected, max(cores() - 1, 1)))]
        self._asked: list[subprocess.Popen[str]] = []

    def __enter__(self) -> Sheets:
        return self

    def draw(self, folder: Path, name: str, benchmark: str, simulated: bool) -> None:
        self._asked.append(worker := self._workers[len(self._asked) % len(self._workers)])
        print(json.dumps([str(folder.absolute()), name, benchmark, simulated]), file=worker.stdin)

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        try:
            for worker in [] if error else self._asked:
                assert worker.stdout is not None
                if fault := json.loads(worker.stdout.readline() or '"its process ended"'):
                    raise OSError(f"A tear sheet could not be drawn: {fault}")
            while self._workers and not error:
                _IDLE.append(self._workers.pop())
        finally:
            _stop(self._workers)


def _serve() -> None:
    """Answer each request with its fault, or with null."""
    replies, sys.stdout = sys.stdout, sys.stderr
    from switchnet.reports.tearsheet import write_tearsheet

    for line in sys.stdin:
        path, name, label, simulated = json.loads(line)
        folder, fault = Path(path), None
        try:
            returns, market = read_table(folder / name / "returns.csv"), read_table(folder / MARKET)
            write_tearsheet(folder / name / TEARSHEET, name, returns["net"], market["benchmark"], label, simulated)
        except Exception as error:
            fault = f"{name}: {error!r}"
        print(json.dumps(fault), file=replies, flush=True)


if __name__ == "__main__":
    _serve()
