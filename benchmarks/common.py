"""Timing and printing for the benchmarks."""

from __future__ import annotations

import argparse
import os
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple


def timed(work: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The least wall time of `repeats` calls, and the last result."""
    best = float("inf")
    for _ in range(repeats):
        began = time.perf_counter()
        result = work()
        best = min(best, time.perf_counter() - began)
    return best, result


class Cost(NamedTuple):
    seconds: float
    cpu: float
    peak: float
    """Of the largest process, in GB."""
    printed: str


def cost_of(line: Sequence[object], folder: Path, **variables: str) -> Cost:
    """Run a command in `folder`, where switchnet's cache then lives too."""
    began, environment = time.perf_counter(), os.environ | {"SWITCHNET_CACHE": str(folder / "cache")} | variables
    with (folder / "printed.txt").open("w+") as printed:
        process = subprocess.Popen(list(map(str, line)), cwd=folder, env=environment, stdout=printed)
        _, status, usage = os.wait4(process.pid, 0)
        assert not status, line
        seconds = time.perf_counter() - began
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6, (folder / "printed.txt").read_text())


def show(work: str, ours: float, peer: str, theirs: float, unit: str = "s") -> None:
    print(f"{work}: {ours:.3g} {unit}; {peer}: {theirs:.3g} {unit}; ratio {theirs / ours:.1f}", flush=True)


def parser(about: str | None) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(description=about, formatter_class=argparse.RawDescriptionHelpFormatter)
