"""Finding the header among a file's first rows, which may also hold titles, notes and units.

1. A row with no date in it is a candidate if it has a known header or, in a series, holds only words.
2. Of the candidates, one that spans the table beats one that does not. Then the most known headers win, then the
   most cells, then the earliest.
3. The data starts below it. In a series, it starts at the first row that has a date or a number.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from switchnet.feeds.tables.dates import looks_like_date
from switchnet.feeds.tables.headers import Header, Wanted, could_be_ticker, key
from switchnet.feeds.tables.numbers import looks_like_number

HEAD_ROWS = 60
"""The header must be among a file's first rows."""
_CELLS_AT_EACH_END = 20
"""Enough of a row to tell data from words, however wide it is."""
_ROWS_ABOVE = 3
"""How far above the header a row of tickers may stand."""


@dataclass(frozen=True)
class _Candidate:
    row: int
    known: int
    """How many of its cells are known headers."""
    filled: int
    """How many of its cells are not blank."""
    blank_corner: bool

    def spans(self, width: int) -> bool:
        """Whether it heads more than half of the columns. Dates in the first column need no heading."""
        headed = self.filled + 1 if self.blank_corner else self.filled
        return headed > width / 2


def _ends(row: Sequence[str]) -> Sequence[str]:
    if len(row) < 2 * _CELLS_AT_EACH_END:
        return row
    return [*row[:_CELLS_AT_EACH_END], *row[-_CELLS_AT_EACH_END:]]


def _filled(row: Sequence[str]) -> int:
    return sum(1 for cell in row if cell)


def _holds_values(row: Sequence[str]) -> bool:
    return any(looks_like_number(cell) or looks_like_date(cell) for cell in _ends(row))


def _repeats_tickers(row: Sequence[str], wanted: Wanted) -> bool:
    """Whether it is a row such as Ticker,DT,DT,DT, which names each ticker once for each of its fields."""
    if not row or key(row[0]) not in wanted.roles.get("ticker", ()):
        return False
    return min(Counter(filter(None, row[1:])).values(), default=0) > 1


def _count_known(row: Sequence[str], wanted: Wanted) -> int:
    """How many known headers it has. One short word alone, such as TIC, may as well be a ticker."""
    names = wanted.known.intersection(map(key, row))
    if wanted.has_tickers and len(names) == 1 and names != {"date"} and could_be_ticker(*names):
        return 0
    return 0 if _repeats_tickers(row, wanted) else len(names)


def _scan(lines: Iterable[Sequence[str]], wanted: Wanted) -> tuple[list[list[str]], list[_Candidate]]:
    """The rows, and the candidates among them. It stops once a clear header has met its data, to read folders fast."""
    rows: list[list[str]] = []
    candidates: list[_Candidate] = []
    for line in lines:
        row = [cell.strip() for cell in line]
        rows.append(row)
        if any(map(looks_like_date, _ends(row))):
            if any(found.known > 2 or (found.known == 2 and found.filled >= len(row)) for found in candidates):
                break
            continue
        known = _count_known(row, wanted)
        if known or (wanted.series and any(row) and not _holds_values(row)):
            candidates.append(_Candidate(len(rows) - 1, known, _filled(row), blank_corner=not row[0]))
    return rows, candidates


def _width(rows: Sequence[Sequence[str]], wanted: Wanted) -> int:
    """The most cells that a row fills. Prose has commas too, so a series is measured by its rows of values."""
    data = [row for row in rows if _holds_values(row)] if wanted.series else []
    return max(map(_filled, data or rows), default=0)


def find_header(lines: Iterable[Sequence[str]], source: str, wanted: Wanted) -> Header:
    """The header of the table whose first rows are `lines`. With none, its names are blank; with no cells, absent."""
    rows, candidates = _scan(lines, wanted)
    width = _width(rows, wanted)
    if not width:
        return Header(source, wanted, [])
    if not candidates:
        return Header(source, wanted, [""] * max(map(len, rows)), next(filter(any, rows)))
    best = max(candidates, key=lambda found: (found.spans(width), found.known, found.filled)).row
    start = best + 1
    while wanted.series and start < len(rows) and not _holds_values(rows[start]):
        start += 1
    around = [rows[at] for at in range(max(best - _ROWS_ABOVE, 0), start) if at != best and any(rows[at])]
    sample = next((row for row in rows[start:] if any(row)), [])
    return Header(source, wanted, rows[best], sample, around, start)
