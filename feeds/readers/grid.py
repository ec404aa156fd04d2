"""Entries laid out on a grid of dates by stocks. Two entries for one cell must agree."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from switchnet.errors import DataError
from switchnet.feeds.limits import refuse_large_panel
from switchnet.feeds.readers.layouts import Entries, Labels
from switchnet.feeds.tables.dates import END_OF_TIME, NO_DAY, day_text, to_dates


def _joined(arrays: list[np.ndarray]) -> np.ndarray:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


class Grid:
    """The entries of tables that have the same roles. Stocks are keyed on their id where they have one."""

    def __init__(self, name: str, parts: Sequence[Entries]) -> None:
        self._parts = parts
        self._day = _joined([part.days for part in parts])
        used = np.zeros(END_OF_TIME, bool)
        used[self._day] = True
        used[NO_DAY] = False
        self.dates = to_dates(np.flatnonzero(used))
        keyed = "id" in parts[0].labels
        stock = self.labels("id" if keyed else "ticker")
        self._stock = stock.codes
        self.keys = list(stock.texts)
        refuse_large_panel(name, len(self.dates), len(self.keys))
        self.tickers = self._name_ids() if keyed else self.keys
        if keyed:
            order = sorted(range(len(self.keys)), key=self.tickers.__getitem__)
            self._stock = np.argsort(order).astype(np.int32)[self._stock]
            self.keys, self.tickers = [self.keys[k] for k in order], [self.tickers[k] for k in order]
        # Entries with no date go to a spare first row, which saves filtering every array.
        self._cell = (np.cumsum(used) * len(self.keys))[self._day]
        self._cell += self._stock
        taken = np.zeros((len(self.dates) + 1, len(self.keys)), bool)
        taken.ravel()[self._cell] = True
        repeats = np.count_nonzero(taken[1:]) < np.count_nonzero(self._day)
        self._repeated = np.flatnonzero(np.bincount(self._cell)[self._cell] > 1) if repeats else np.zeros(0, int)

    def __contains__(self, role: str) -> bool:
        return role in self._parts[0].numbers or role in self._parts[0].labels

    def labels(self, role: str) -> Labels:
        """One column of text over all parts, with sorted texts."""
        columns = [part.labels[role] for part in self._parts]
        texts = sorted({text for column in columns for text in column.texts})
        code = {text: number for number, text in enumerate(texts)}
        return Labels(_joined([np.array([code[t] for t in c.texts], np.int32)[c.codes] for c in columns]), texts)

    def label_of_stocks(self, role: str, *, newest: bool) -> list[str]:
        """Each stock's newest or oldest text that is not blank."""
        if role not in self:
            return [""] * len(self.keys)
        column = self.labels(role)
        rank = (self._day if newest else END_OF_TIME - self._day).astype(np.int64)
        rank *= len(column.texts)
        rank += column.codes
        if not column.texts[0]:
            rank[column.codes == 0] = 0
        best = np.zeros(len(self.keys), np.int64)
        np.maximum.at(best, self._stock, rank)
        return [column.texts[value % len(column.texts)] if value else "" for value in best.tolist()]

    def _name_ids(self) -> list[str]:
        """Each id's newest ticker. Of ids that share one, all but the last to trade are named TICKER~ID."""
        tickers, classes = (self.label_of_stocks(role, newest=True) for role in ("ticker", "share_class"))
        names = [
            f"{ticker}.{share}" if ticker and share else ticker or key
            for ticker, share, key in zip(tickers, classes, self.keys, strict=True)
        ]
        last = np.zeros(len(names), self._day.dtype)
        np.maximum.at(last, self._stock, self._day)
        holders = defaultdict(list)
        for stock, name in enumerate(names):
            holders[name].append(stock)
        for name, stocks in holders.items():
            newest = [stocks[k] for k in np.flatnonzero(last[stocks] == last[stocks].max())]
            for stock in stocks:
                if newest != [stock]:
                    names[stock] = f"{name}~{self.keys[stock]}"
        return names

    def _at(self, entry: int) -> str:
        for part in self._parts:
            if entry < len(part.days):
                break
            entry -= len(part.days)
        return part.at(entry)

    def _values(self, role: str) -> tuple[np.ndarray, np.ndarray]:
        """Each entry's value, and the entries that share their cell and have one."""
        values = _joined([part.numbers[role] for part in self._parts])
        repeated = self._repeated[~np.isnan(values[self._repeated])]
        self._refuse_conflicts(role, repeated, values[repeated])
        return values, repeated

    def _refuse_conflicts(self, role: str, entries: np.ndarray, values: np.ndarray) -> None:
        cells = self._cell[entries]
        _, first, inverse = np.unique(cells, return_index=True, return_inverse=True)
        if (differ := values != values[first][inverse]).any():
            second = int(differ.argmax())
            earlier, entry = first[inverse[second]], int(entries[second])
            hint = "" if len(self.keys) > 1 else " If the table holds many stocks, give --columns ticker=HEADER."
            raise DataError(
                f"{self._at(entry)}: {self.tickers[self._stock[entry]]} has two {role} values for "
                f"{day_text(self._day[entry])} ({values[earlier]:.10g} and {values[second]:.10g}). Keep one; "
                f"the other is in {self._at(int(entries[earlier]))}.{hint}"
            )

    def cells(self, role: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The row, column and value of each entry that has this role. An exact repeat is listed again."""
        values, _ = self._values(role)
        entries = np.flatnonzero(~np.isnan(values))
        return self._cell[entries] // len(self.keys) - 1, self._stock[entries], values[entries]

    def panel(self, role: str, kind: type = np.float64) -> np.ndarray:
        """A new array [date, stock], NaN where the role has no value."""
        values, repeated = self._values(role)
        panel: np.ndarray = np.full((len(self.dates) + 1, len(self.keys)), np.nan, kind)
        panel.ravel()[self._cell] = values
        panel.ravel()[self._cell[repeated]] = values[repeated]  # a blank repeat hides no value
        return panel[1:]
