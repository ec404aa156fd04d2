"""How much data is too much. Each limit is checked before the work that it bounds."""

from __future__ import annotations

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


def refuse_large_files(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise DataError(f"{name} holds {size / 1e9:,.0f} GB, and the limit is {MAX_BYTES / 1e9:.0f} GB. {_REMEDY}")


def _refuse_past_limits(what: str, cells: int, bytes_each: int) -> None:
    if cells > MAX_CELLS:
        raise DataError(f"{what}, and the limit is {MAX_CELLS:,} in all. {_REMEDY}")
    refuse_past_memory(what, cells * bytes_each, _REMEDY)


def refuse_past_memory(what: str, need: int, remedy: str) -> None:
    if need > (memory := psutil.virtual_memory().total):
        raise DataError(f"{what}, which take {need / 1e9:.1f} GB of memory. There is {memory / 1e9:.1f} GB. {remedy}")


def refuse_many_rows(name: str, rows: int) -> None:
    _refuse_past_limits(f"{name} has {rows:,} rows", rows, BYTES_PER_ROW)


def refuse_large_panel(name: str, dates: int, tickers: int) -> None:
    _refuse_past_limits(f"{name} has {dates:,} dates by {tickers:,} tickers", dates * tickers, BYTES_PER_CELL)
