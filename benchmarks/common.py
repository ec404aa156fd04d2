"""Timing and printing for the benchmarks."""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable
from typing import Any


def timed(work: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The least wall time of `repeats` calls, and the last result."""
    best = float("inf")
    for _ in range(repeats):
        began = time.perf_counter()
        result = work()
        best = min(best, time.perf_counter() - began)
    return best, result


def show(work: str, ours: float, peer: str, theirs: float, unit: str = "s") -> None:
    print(f"{work}: {ours:.3g} {unit}; {peer}: {theirs:.3g} {unit}; ratio {theirs / ours:.1f}", flush=True)


def parser(about: str | None) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(description=about, formatter_class=argparse.RawDescriptionHelpFormatter)
