"""Spreading work over cores. numpy and torch release the interpreter's lock, so threads share one copy of the data."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

Track = Callable[[str, int], Callable[[int], None]]
"""Announces a long job by its name and size, and returns the function that is told of each piece done."""

MAX_THREADS = 8
"""Past this, threads mostly wait for the lock."""


def silent(job: str, size: int) -> Callable[[int], None]:
    return lambda done: None


def cores() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(usable or 1, MAX_THREADS)


def thread_map(function: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None) -> list[Result]:
    pool = ThreadPoolExecutor(threads or cores())
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
