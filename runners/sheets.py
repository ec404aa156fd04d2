"""Tear sheets, drawn in other processes while the run goes on: quantstats is slow, and is not safe in threads.

The workers are plain subprocesses that read the run's files. multiprocessing would import the user's script again.
"""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from types import TracebackType

from switchnet.models.parallel import cores
from switchnet.runners.store import MARKET, TEARSHEET, read_table


class Sheets:
    """Give it models whose returns are on disk. Leaving the block waits for their sheets."""

    def __init__(self, expected: int) -> None:
        self._errors = tempfile.TemporaryFile("w+")  # noqa: SIM115
        command = [sys.executable, "-P", "-m", __name__]
        self._workers = [
            subprocess.Popen(command, stdin=subprocess.PIPE, stderr=self._errors, text=True, bufsize=1)
            for _ in range(min(expected, max(cores() - 1, 1)))
        ]
        self._given = 0

    def __enter__(self) -> Sheets:
        return self

    def draw(self, folder: Path, name: str, benchmark: str, simulated: bool) -> None:
        worker, self._given = self._workers[self._given % len(self._workers)], self._given + 1
        if worker.poll() is None:
            print(json.dumps([str(folder), name, benchmark, simulated]), file=worker.stdin)

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        with self._errors:
            for worker in self._workers:
                if error:
                    worker.kill()
                worker.communicate()
            if not error and any(worker.returncode for worker in self._workers):
                self._errors.seek(0)
                raise OSError(f"a tear sheet could not be drawn: {self._errors.read().strip().rpartition(chr(10))[2]}")


def _serve() -> None:
    from switchnet.reports.tearsheet import write_tearsheet

    for line in sys.stdin:
        path, name, label, simulated = json.loads(line)
        folder = Path(path)
        returns, market = read_table(folder / name / "returns.csv"), read_table(folder / MARKET)
        write_tearsheet(folder / name / TEARSHEET, name, returns["net"], market["benchmark"], label, simulated)


if __name__ == "__main__":
    _serve()
