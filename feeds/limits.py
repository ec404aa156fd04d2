"""How much data is too much. Each limit is checked before the work that it bounds."""

from __future__ import annotations

from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from switchnet.errors import DataError

MAX_BYTES = 100 * 10**9
MAX_CELLS = 10**9
"""Rows of a long table, and dates times tickers: 100,000 tickers over 40 years."""
BYTES_PER_CELL = 40
"""Of the market's panels and their screened bars, which every date and ticker takes whether it has a price or not."""
BYTES_PER_ROW = 60
"""The least that a row of a long table takes on its way there."""
_REMEDY = "Keep fewer tickers or years."


@cache
def container_memory(root: Path = Path("/")) -> int | None:
    """The least memory limit of the Linux control groups that hold this process, if it has one."""
    groups = root / "sys/fs/cgroup"
    files = [groups / "memory.max", groups / "memory/memory.limit_in_bytes"]  # versions 2 and 1
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            own = Path(name.lstrip("/"))
            for group in (own, *own.parents):
                if not controllers:
                    files.append(groups / group / "memory.max")
                elif "memory" in controllers.split(","):
                    files.append(groups / "memory" / group / "memory.limit_in_bytes")
    limits = []
    for file in files:
        with suppress(OSError, ValueError):  # "max" means no limit
            limits.append(int(file.read_text()))
    return min(limits, default=None)


def total_memory() -> int:
    """The bytes that this process may use. In a container, the machine's own figure is too high."""
    machine = psutil.virtual_memory().total
    return min(machine, container_memory() or machine)


def refuse_large_contents(name: str, size: int) -> None:
    """For a compressed file, which has unpacked to `size` bytes so far."""
    if size > MAX_BYTES:
        raise DataError(f"{name} unpacks to more than the limit of {MAX_BYTES / 1e9:.0f} GB. {_REMEDY}")
    refuse_past_memory(f"{name} unpacks to {size:,} bytes or more", size, f"Unpack it first. Or: {_REMEDY}")


def refuse_large_files(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise DataError(f"{name} holds {size / 1e9:,.0f} GB, and the limit is {MAX_BYTES / 1e9:.0f} GB. {_REMEDY}")


def _refuse_past_limits(what: str, cells: int, bytes_each: int) -> None:
    if cells > MAX_CELLS:
        raise DataError(f"{what}, and the limit is {MAX_CELLS:,} in all. {_REMEDY}")
    refuse_past_memory(what, cells * bytes_each, _REMEDY)


def refuse_past_memory(what: str, need: int, remedy: str) -> None:
    if need > (memory := total_memory()):
        raise DataError(f"{what}, which take {need / 1e9:.1f} GB of memory. There is {memory / 1e9:.1f} GB. {remedy}")


def refuse_many_rows(name: str, rows: int, *, at_least: bool = False) -> None:
    count = f"at least {rows:,}" if at_least else f"{rows:,}"
    _refuse_past_limits(f"{name} has {count} rows", rows, BYTES_PER_ROW)


def refuse_large_panel(name: str, dates: int, tickers: int) -> None:
    _refuse_past_limits(f"{name} has {dates:,} dates by {tickers:,} tickers", dates * tickers, BYTES_PER_CELL)
