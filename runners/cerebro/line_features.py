"""Features from the feeds' own lines. A bar with a value is a row of a table, and is joined as a table's rows are."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from switchnet.errors import DataError
from switchnet.feeds.bars import Bars
from switchnet.feeds.features import UNKNOWN, FeatureRows, Features, FeatureTable
from switchnet.feeds.readers.features.keys import Keys
from switchnet.feeds.readers.features.timing import timed_rows
from switchnet.feeds.sources import NONE, Sources
from switchnet.feeds.tables.dates import to_days
from switchnet.strategies.engines.tapes import FeedsTape

_ROLES = ("features", "market_features")
_DAY_ZERO = to_days(np.array(0))
"""From which a table's days are numbered."""


class LineFeatures:
    def __init__(self, tape: FeedsTape, sources: Sources) -> None:
        self._tape, self._sources = tape, sources
        self._tables: dict[str, tuple[FeatureRows, ...]] = {}

    def _lines(self, role: str) -> Mapping[str, np.ndarray]:
        if any(isinstance(source, str) and source == NONE for source in vars(self._sources)[role]):
            return {}
        return self._tape.stock_features() if role == "features" else self._tape.market_features()

    def _table(self, name: str, panel: np.ndarray, notes: list[str]) -> FeatureRows:
        rows, stocks = np.nonzero(np.isfinite(panel))
        days = (self._tape.history().dates - _DAY_ZERO).astype(int)[rows]
        keys, values = Keys(rows, stocks.astype(np.int32), days, days), panel[rows, stocks, None].astype(np.float32)
        return timed_rows("The feeds' lines", [name], keys, values, self._sources, notes)

    def tables(self, notes: list[str]) -> Mapping[str, tuple[FeatureRows, ...]]:
        """Of all that has been delivered, as fields of a `Market`."""
        for role in _ROLES:
            lines = {name: panel for name, panel in self._lines(role).items() if np.isfinite(panel).any()}
            self._tables[role] = tuple(self._table(name, panel, notes) for name, panel in lines.items())
            if lines:
                notes.append(f'These lines of the feeds are inputs: {", ".join(lines)}. {role}="none" leaves them out.')
        return self._tables

    def added_to(self, bars: Bars) -> Bars:
        """Today's values, before those of the user's tables. `tables` has decided for how long a row holds."""
        fields: dict[str, Any] = {}
        for role, tables in self._tables.items():
            lines, given = self._lines(role), vars(bars)[role] or Features(())
            if both := set(given.columns) & lines.keys():
                raise DataError(f"{min(both)} is both a line of the feeds and a column of {role}=. Rename one.")
            own = [_today(table, lines[table.columns[0]], bars.dates) for table in tables]
            fields[role] = Features((*own, *given.tables)) if own else vars(bars)[role]
        return replace(bars, **fields)


def _today(table: FeatureRows, panel: np.ndarray, dates: np.ndarray) -> FeatureTable:
    """Joining only the days on which a row in force can lie keeps a decision's cost from growing with the history."""
    recent = slice(-(table.lag + table.max_age + 2), None)
    rows, stocks = np.nonzero(np.isfinite(panel[recent]))
    # A row of no stock comes last, as a table cannot be empty.
    table = replace(
        table,
        values=np.append(panel[recent][rows, stocks], np.nan).astype(np.float32)[:, None],
        stocks=np.append(stocks, UNKNOWN).astype(np.int32),
        known=np.append(dates[recent][rows], dates[-1]),
    )
    return table.joined(dates[recent], panel.shape[1])
