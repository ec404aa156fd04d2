"""Entries laid out on a grid of dates by stocks. Two entries for one cell must agree."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from switchnet.errors import DataError
from switchnet.feeds.limits import refuse_large_panel
from switchnet.feeds.names.directory import ID_MARK
from switchnet.feeds.readers.layouts import Entries
from switchnet.feeds.readers.stocks import Labels
from switchnet.feeds.readers.time_zones import shifted_date
from switchnet.feeds.tables.dates import END_OF_TIME, NO_DAY, day_text, to_dates

_NASDAQ = ("3", "Q")
"""CRSP's marks for it."""


def _with_class(ticker: str, share_class: str, exchange: str) -> str:
    """BRK and B make BRK.B. Nasdaq's tickers, as all of five letters, already hold their class."""
    if not share_class or exchange in _NASDAQ or len(ticker) >= 5 or ticker.endswith(f".{share_class}"):
        return ticker
    return f"{ticker}.{share_class}"


def _joined(arrays: list[np.ndarray]) -> np.ndarray:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


class Grid:
    """The entries of tables that have the same roles. Stocks are keyed on their id where they have one.

    `days` and `stocks` give each entry's day number and column. `keys` and `tickers` are by column.
    """

    def __init__(self, name: str, parts: Sequence[Entries]) -> None:
        self.name, self._parts = name, parts
        self.days = _joined([part.days for part in parts])
        used = np.zeros(END_OF_TIME, bool)
        used[self.days] = True
        used[NO_DAY] = False
        self.dates = to_dates(np.flatnonzero(used))
        keyed = "id" in parts[0].labels
        stock = self.labels("id" if keyed else "ticker")
        self.stocks = stock.codes
        self.keys = list(stock.texts)
        refuse_large_panel(name, len(self.dates), len(self.keys))
        self.tickers = self._name_ids() if keyed else self.keys
        if keyed:
            order = sorted(range(len(self.keys)), key=self.tickers.__getitem__)
            self.stocks = np.argsort(order).astype(np.int32)[self.stocks]
            self.keys, self.tickers = [self.keys[k] for k in order], [self.tickers[k] for k in order]
        # Entries with no date go to a spare first row, which saves filtering every array.
        self._cell = (np.cumsum(used) * len(self.keys))[self.days]
        self._cell += self.stocks
        taken = np.zeros((len(self.dates) + 1, len(self.keys)), bool)
        taken.ravel()[self._cell] = True
        repeats = np.count_nonzero(taken[1:]) < np.count_nonzero(self.days)
        self._repeated = np.flatnonzero(np.bincount(self._cell)[self._cell] > 1) if repeats else np.zeros(0, int)

    def __contains__(self, role: str) -> bool:
        return role in self._parts[0].numbers or role in self._parts[0].labels

    def only(self, keep: np.ndarray) -> Grid:
        """A grid of the entries that a mask keeps."""
        masks = np.split(keep, np.cumsum([len(part.days) for part in self._parts])[:-1])
        return Grid(self.name, [part.only(mask) for part, mask in zip(self._parts, masks, strict=True) if mask.any()])

    def refuse_shifted_dates(self) -> None:
        dates = self.dates.to_numpy("datetime64[D]")
        if np.is_busday(dates).all():
            return
        first_role = next(iter(self._parts[0].numbers))
        if found := shifted_date(dates, ~np.isnan(self.panel(first_role, np.float32))):
            date = self.dates[found[0]]
            raise DataError(
                f"{self.name}: {self.tickers[found[1]]} has a row on {date:%A %Y-%m-%d}, and many more at weekends in "
                "place of a weekday. A change of time zone, as to UTC, has moved the dates by a day. Write each date "
                "as it was in the exchange's own time zone."
            )

    def lay_out(self, values: np.ndarray, blank: float, kind: type | None = None) -> np.ndarray:
        """A new array [date, stock] of one value for each entry. Of entries that share a cell, the last counts."""
        panel: np.ndarray = np.full((len(self.dates) + 1, len(self.keys)), blank, kind or values.dtype)
        panel.ravel()[self._cell] = values
        return panel[1:]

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
        rank = (self.days if newest else END_OF_TIME - self.days).astype(np.int64)
        rank *= len(column.texts)
        rank += column.codes
        if not column.texts[0]:
            rank[column.codes == 0] = 0
        best = np.zeros(len(self.keys), np.int64)
        np.maximum.at(best, self.stocks, rank)
        return [column.texts[value % len(column.texts)] if value else "" for value in best.tolist()]

    def _name_ids(self) -> list[str]:
        """Each id's newest ticker. Of ids that share one, all but the last to trade are named TICKER~ID."""
        newest_labels = [self.label_of_stocks(role, newest=True) for role in ("ticker", "share_class", "exchange")]
        names = [
            _with_class(ticker, share_class, exchange) if ticker else key
            for ticker, share_class, exchange, key in zip(*newest_labels, self.keys, strict=True)
        ]
        last = np.zeros(len(names), self.days.dtype)
        np.maximum.at(last, self.stocks, self.days)
        holders = defaultdict(list)
        for stock, name in enumerate(names):
            holders[name].append(stock)
        for name, stocks in holders.items():
            newest = [stocks[k] for k in np.flatnonzero(last[stocks] == last[stocks].max())]
            for stock in stocks:
                if newest != [stock]:
                    names[stock] = f"{name}{ID_MARK}{self.keys[stock]}"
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
                f"{self._at(entry)}: {self.tickers[self.stocks[entry]]} has two {role} values for "
                f"{day_text(self.days[entry])} ({values[earlier]:.10g} and {values[second]:.10g}). Keep one; "
                f"the other is in {self._at(int(entries[earlier]))}.{hint}"
            )

    def cells(self, role: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The row, column and value of each entry that has this role. An exact repeat is listed again."""
        values, _ = self._values(role)
        entries = np.flatnonzero(~np.isnan(values))
        return self._cell[entries] // len(self.keys) - 1, self.stocks[entries], values[entries]

    def panel(self, role: str, kind: type = np.float64) -> np.ndarray:
        """A new array [date, stock], NaN where the role has no value."""
        values, repeated = self._values(role)
        panel = self.lay_out(values, np.nan, kind)
        panel.ravel()[self._cell[repeated] - len(self.keys)] = values[repeated]  # a blank repeat hides no value
        return panel
