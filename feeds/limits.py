"""How much data is too much. Each limit is checked before the work that it bounds."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

import psutil

from switchnet.feeds.errors import DataError

MAX_BYTES = 100 * 10**9
MAX_CELLS = 10**9
"""Rows of a long table, and dates times tickers: 100,000 tickers over 40 years."""
BYTES_PER_CELL = 40
"""Of the market's panels and their screened bars, which every date and ticker takes whether it has a price or not."""
_REMEDY = "Keep fewer tickers or years."


def refuse_large_files(name: str, files: Iterable[Path]) -> None:
    if (size := sum(file.stat().st_size for file in files)) > MAX_BYTES:
        raise DataError(f"{name} holds {size / 1e9:,.0f} GB, and the limit is {MAX_BYTES / 1e9:.0f} GB. {_REMEDY}")


def refuse_many_rows(name: str, rows: int) -> None:
    if rows > MAX_CELLS:
        raise DataError(f"{name} has {rows:,} rows, and the limit is {MAX_CELLS:,}. {_REMEDY}")


def refuse_large_panel(name: str, dates: int, tickers: int) -> None:
    shape = f"{name} has {dates:,} dates by {tickers:,} tickers"
    if dates * tickers > MAX_CELLS:
        raise DataError(f"{shape}, and the limit for their product is {MAX_CELLS:,}. {_REMEDY}")
    if (need := dates * tickers * BYTES_PER_CELL) > (memory := psutil.virtual_memory().total):
        raise DataError(f"{shape}, which take {need / 1e9:.1f} GB of memory. There is {memory / 1e9:.1f} GB. {_REMEDY}")
