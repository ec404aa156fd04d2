"""From Backtrader's lines, one for each stock, to panels of dates by stocks."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from switchnet.backtrader_internals import Feed, cursors

_FIRST_ROWS, _BLOCK = 512, 64


class _Column:
    """One line of every feed. Values are copied a block at a time: visiting each line each day is far slower."""

    def __init__(self, feeds: Sequence[Feed], name: str) -> None:
        self._has = np.array([name in feed.getlinealiases() for feed in feeds])
        self._lines = {stock: getattr(feeds[stock].lines, name) for stock in np.flatnonzero(self._has).tolist()}
        self._blocks = np.empty((_BLOCK, len(feeds)))
        self._starts, self._stops = np.zeros((2, len(feeds)), int)  # of each block, as cursors

    def read(self, stocks: np.ndarray, cursors: np.ndarray, into: np.ndarray) -> None:
        own = stocks[self._has[stocks]]
        for stock in own[cursors[own] >= self._stops[own]].tolist():
            line, start = self._lines[stock], cursors.item(stock)
            stop = min(start + _BLOCK, line.buflen())  # only today's, unless the feed is preloaded
            self._blocks[: stop - start, stock] = line.array[start:stop]
            self._starts[stock], self._stops[stock] = start, stop
        into[own] = self._blocks[cursors[own] - self._starts[own], own]


class StockLines:
    """The lines of one feed per stock, read and written a cross-section at a time.

    The broker values and fills at a feed's current close. Where that is not the stock's mark, `show` puts the
    mark there, and `restore` puts the originals back.
    """

    def __init__(self, feeds: Sequence[Feed], names: Sequence[str]) -> None:
        self._clocks = [feed.lines.datetime for feed in feeds]
        self._closes = [feed.lines.close for feed in feeds]
        self._columns = {name: _Column(feeds, name) for name in names}
        self._cursors = np.full(len(feeds), -1)
        self._originals: dict[tuple[int, int], float] = {}  # (stock, cursor) -> close
        self.shown = np.zeros(len(feeds))
        """The closes that the broker sees."""
        self.has_close = np.ones(len(feeds), bool)
        """False where the current bar came without one."""

    def blank(self) -> dict[str, np.ndarray]:
        """A cross-section of NaN for each line."""
        return dict(zip(self._columns, np.full((len(self._columns), len(self._clocks)), np.nan), strict=True))

    def moved(self) -> np.ndarray:
        """The stocks whose feeds have delivered a bar since the last call."""
        before, self._cursors = self._cursors, cursors(self._clocks)
        return np.flatnonzero(self._cursors != before)

    def read(self, stocks: np.ndarray, into: Mapping[str, np.ndarray]) -> None:
        """Copy those stocks' current bars into the cross-sections."""
        for name, column in self._columns.items():
            column.read(stocks, self._cursors, into[name])
        self.shown[stocks] = into["close"][stocks]
        self.has_close[stocks] = into["close"][stocks] > 0

    def show(self, closes: np.ndarray) -> bool:
        """True if any had to be changed."""
        changed = np.flatnonzero((self.shown != closes) & (self._cursors >= 0)).tolist()
        for stock in changed:
            line, at = self._closes[stock], int(self._cursors[stock])
            self._originals.setdefault((stock, at), line.array[at])
            line.array[at] = self.shown[stock] = closes[stock]
        return bool(changed)

    def restore(self) -> None:
        for (stock, at), original in self._originals.items():
            self._closes[stock].array[at] = original


class Panels:
    """Named arrays that grow by one row a day."""

    def __init__(self) -> None:
        self._arrays: dict[Hashable, np.ndarray] = {}
        self._rows = 0

    def __len__(self) -> int:
        return self._rows

    def __getitem__(self, name: Hashable) -> np.ndarray:
        return self._arrays[name][: self._rows]

    def add(self, rows: Mapping[Any, Any]) -> None:
        if not self._arrays:
            self._arrays = {name: np.empty((_FIRST_ROWS, *row.shape), row.dtype) for name, row in rows.items()}
        for name, panel in self._arrays.items():
            if len(panel) == self._rows:
                panel = self._arrays[name] = np.concatenate([panel, np.empty_like(panel)])
            panel[self._rows, ...] = rows[name]
        self._rows += 1
