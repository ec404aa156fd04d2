"""A user's own features, as they were known on each day.

`FeatureRows` is a file as it was read. `FeatureRows.joined` is the one as-of join, and it gives a `FeatureTable`:

1. A row is first used `lag` trading days after the day on which it became known.
2. It holds until a row of a later date is used, or a correction of its own date.
3. It is dropped once it has been in use for `max_age` days.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from switchnet.feeds.tables.spill import take

UNKNOWN = -1


@dataclass(frozen=True, eq=False)
class FeatureTable:
    """One file's. A row is stored once, however many days it holds for."""

    columns: tuple[str, ...]
    values: np.ndarray
    """float32 [row, column], NaN for a blank."""
    rows: np.ndarray
    """int32 [date, stock]: the row that is in force, or UNKNOWN. Features of the market have one stock."""

    def on(self, day: int, stocks: np.ndarray) -> np.ndarray:
        """float32 [stock, column], NaN where nothing is known."""
        rows = self.rows[day, stocks]
        values = take(self.values, rows)
        values[rows == UNKNOWN] = np.nan
        return values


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
        return np.hstack([table.on(-1, stocks) for table in self.tables])


@dataclass(frozen=True, eq=False, kw_only=True)
class FeatureRows:
    """One table's rows, sorted by their own date and then by `known`."""

    name: str
    """The file, for messages."""
    columns: tuple[str, ...]
    values: np.ndarray
    """float32 [row, column], NaN for a blank."""
    stocks: np.ndarray
    """int32 [row]: the market's column, or UNKNOWN for a row that has been cut off."""
    known: np.ndarray
    """datetime64[D] [row]: the day on which it became known."""
    lag: int
    max_age: int
    """In calendar days."""
    spacing: int
    """The usual number of calendar days from one of a stock's rows to the next."""

    def until(self, last: np.datetime64) -> FeatureRows:
        """Without the rows that became known later. The values are large, so they are shared."""
        return replace(self, stocks=np.where(self.known <= last, self.stocks, np.int32(UNKNOWN)))

    @property
    def newest(self) -> np.datetime64:
        """The last day on which a row became known. NaT if none is left."""
        known = self.known[self.stocks != UNKNOWN]
        return known.max() if len(known) else np.datetime64("NaT", "D")

    def first_use(self, dates: np.ndarray) -> np.ndarray:
        """[row]: an index into `dates`, which may lie past their end. A closed day's row waits for an open one."""
        if not self.lag:
            return dates.searchsorted(self.known)
        return dates.searchsorted(self.known, side="right") + (self.lag - 1)

    def joined(self, dates: np.ndarray, stocks: int) -> FeatureTable:
        first = self.first_use(dates)
        used = np.flatnonzero((first < len(dates)) & (self.stocks != UNKNOWN)).astype(np.int32)
        rows = np.full((len(dates), stocks), UNKNOWN, np.int32)
        # The rows are sorted, so of those that have come into use, the one in force has the highest number.
        np.maximum.at(rows.reshape(-1), first[used] * stocks + self.stocks[used], used)
        np.maximum.accumulate(rows, axis=0, out=rows)
        # A row from before the first date has been ageing since it became known.
        since = np.where(self.known < dates[0], self.known, dates[np.minimum(first, len(dates) - 1)])
        for date, today in zip(dates, rows, strict=True):
            today[since[today] < date - np.timedelta64(self.max_age, "D")] = UNKNOWN
        rows.flags.writeable = False
        return FeatureTable(self.columns, self.values, rows)


def joined(tables: Sequence[FeatureRows], dates: np.ndarray, stocks: int) -> Features | None:
    """The tables as they were known on each of the trading days. None if there are none."""
    return Features(tuple(table.joined(dates, stocks) for table in tables)) if tables else None
