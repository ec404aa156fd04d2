"""Which of the market's stocks a name in another table stands for.

A name is a permanent id or a ticker. Firms change their tickers, and others take them over, so a ticker means the
stock that had it on the row's date. Where none had it then, it means the stock that the market calls so.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from switchnet.feeds.names.tickers import match_tickers, plain_ticker

NO_STOCK = -1
ID_MARK = "~"
"""Joins a ticker and an id, in the name of a stock whose ticker another has taken over."""
ISSUE_MARK = "-"
"""Joins the ids of a company and of one of its issues."""
_GRACE = np.timedelta64(7, "D")
"""A ticker stays a stock's for this long after its last row, since tables are also dated on weekends and holidays."""


def plain_id(text: str) -> str:
    """An id without the zeros that a spreadsheet drops or adds.

    >>> plain_id("001690"), plain_id("14593.0")
    ('1690', '14593')
    """
    return re.sub(r"^0+(?=\d)|\.0*$", "", text.strip().upper())


@dataclass(frozen=True)
class Spell:
    """The days on which a stock had a ticker."""

    stock: str
    """The market's name for it."""
    ticker: str
    share_class: str
    first: np.datetime64
    last: np.datetime64


def entries_by_name(names: Sequence[str], codes: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each code, with the positions in `codes` that hold it."""
    order = np.argsort(codes, kind="stable")
    yield from enumerate(np.split(order, np.cumsum(np.bincount(codes, minlength=len(names)))[:-1]))


@dataclass(frozen=True, eq=False)
class Directory:
    """Stocks are given as columns of `tickers`. Prices that have no ids have no spells either."""

    tickers: Sequence[str]
    ids: Mapping[str, str] = field(default_factory=dict)
    """The market's name for a stock -> its permanent id."""
    spells: Sequence[Spell] = ()
    dated: bool = True
    """False for a table that is known to use the market's own names throughout."""

    @cached_property
    def column(self) -> dict[str, int]:
        return {ticker: column for column, ticker in enumerate(self.tickers)}

    @cached_property
    def _spells_by_ticker(self) -> dict[str, list[Spell]]:
        found = defaultdict(list)
        for spell in self.spells:
            if spell.stock in self.column:
                found[plain_ticker(spell.ticker)].append(spell)
                if spell.share_class:
                    found[plain_ticker(f"{spell.ticker}.{spell.share_class}")].append(spell)
        return dict(found)

    def spells_of(self, ticker: str) -> list[Spell]:
        """Whoever had the ticker, and when. Without a share class, it stands for every class."""
        return self._spells_by_ticker.get(plain_ticker(ticker), [])

    def by_id(self, ids: Sequence[str]) -> np.ndarray:
        """The stock of each id. A company's id will do where it has one issue."""
        holders = defaultdict(set)
        for stock, known in self.ids.items():
            if stock in self.column:
                holders[known].add(self.column[stock])
                holders[known.partition(ISSUE_MARK)[0]].add(self.column[stock])
        unique = {known: columns.pop() for known, columns in holders.items() if len(columns) == 1}
        return np.array([unique.get(plain_id(text), NO_STOCK) for text in ids], np.intp)

    def by_name(self, names: Sequence[str]) -> np.ndarray:
        """The stock of each undated name: the market's own name, a ticker that only one stock ever had, or an id."""
        columns = match_tickers(names, self.tickers)
        for at in np.flatnonzero(columns == NO_STOCK).tolist():
            holders = {spell.stock for spell in self.spells_of(names[at])}
            if len(holders) == 1:
                columns[at] = self.column[holders.pop()]
        return np.where(columns == NO_STOCK, self.by_id(names), columns)

    def dates_matter(self, names: Sequence[str]) -> bool:
        """False if the prices have no history of tickers, or if the names are the market's own, such as X~10001."""
        return self.dated and bool(self.spells) and not any(ID_MARK in name for name in names)

    def by_date(self, names: Sequence[str], codes: np.ndarray, dates: np.ndarray) -> np.ndarray:
        """The stock of each entry, which calls it `names[codes[i]]` on `dates[i]`."""
        undated = self.by_name(names)
        if not self.dates_matter(names):
            return undated[codes]
        columns = np.full(len(codes), NO_STOCK)
        names_used = defaultdict(set)
        for code, entries in entries_by_name(names, codes):
            columns[entries] = self._holders(names[code], dates[entries])
            for column in np.unique(columns[entries]).tolist():
                names_used[column].add(code)
        # Some tables give all history under the newest tickers. One that also calls the stock otherwise does not.
        for code, column in enumerate(undated.tolist()):
            if names_used[column] - {code}:
                undated[code] = NO_STOCK
        return np.where(columns == NO_STOCK, undated[codes], columns)

    def _holders(self, ticker: str, dates: np.ndarray) -> np.ndarray:
        """The stock that had the ticker on each date. Two classes that share it are told apart only by name."""
        spells = self.spells_of(ticker)
        columns = np.full(len(dates), NO_STOCK)
        for spell in spells:
            columns[(dates > spell.last) & (dates <= spell.last + _GRACE)] = self.column[spell.stock]
        claims = np.zeros(len(dates), int)
        for spell in spells:
            during = (dates >= spell.first) & (dates <= spell.last)
            columns[during] = self.column[spell.stock]
            claims += during
        columns[claims > 1] = NO_STOCK
        return columns
