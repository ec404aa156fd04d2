"""A user's own features, as they were known on each day."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

UNKNOWN = -1


@dataclass(frozen=True, eq=False)
class FeatureTable:
    """One file's. A row is stored once, however many days it holds for."""

    columns: tuple[str, ...]
    values: np.ndarray
    """float32 [row, column], NaN for a blank."""
    rows: np.ndarray
    """int32 [date, stock]: the row that is in force, or UNKNOWN. Features of the market have one stock."""


@dataclass(frozen=True, eq=False)
class Features:
    """Sliced by date, as a panel is. Only the last date's values can be read."""

    tables: tuple[FeatureTable, ...]

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(column for table in self.tables for column in table.columns)

    def __getitem__(self, dates: slice) -> Features:
        return Features(tuple(replace(table, rows=table.rows[dates]) for table in self.tables))

    def today(self, stocks: np.ndarray) -> np.ndarray:
        """float32 [stock, column], NaN where nothing is known."""
        parts = []
        for table in self.tables:
            rows = table.rows[-1, stocks]
            parts.append(np.where(rows[:, None] == UNKNOWN, np.float32("nan"), table.values[rows]))
        return np.hstack(parts)
