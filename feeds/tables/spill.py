"""A large table of float32 in a temporary file, so that it takes memory only while it is being read."""

from __future__ import annotations

import mmap
import tempfile
from collections.abc import Iterable

import numpy as np

from switchnet.errors import DataError

MOST_IN_MEMORY = 2**28
"""Bytes."""


def stacked(columns: Iterable[np.ndarray], rows: int, most_columns: int) -> np.ndarray:
    """float32 [row, column], from one column at a time. There must be one. Read the result with `take`."""
    if 4 * rows * most_columns <= MOST_IN_MEMORY:
        return np.array(list(columns), np.float32).T
    try:
        with tempfile.TemporaryFile() as file:  # it lives on until it is unmapped
            for column in columns:
                file.write(np.ascontiguousarray(column, np.float32).data)
            file.flush()
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except OSError as error:
        raise DataError(
            f"A table of {4 * rows * most_columns / 1e9:.1f} GB cannot be kept in {tempfile.gettempdir()}: "
            f"{error.strerror}. Set TMPDIR to a folder with room."
        ) from error
    return np.ndarray((rows, len(mapped) // (4 * rows)), np.float32, mapped, order="F")


def take(table: np.ndarray, rows: np.ndarray, columns: int | slice = slice(None)) -> np.ndarray:
    """A copy of those cells. The pages of a file that they were read from go back to the system."""
    cells = table[rows, columns]
    if isinstance(table.base, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):  # Windows has no such call
        table.base.madvise(mmap.MADV_DONTNEED)
    return cells
