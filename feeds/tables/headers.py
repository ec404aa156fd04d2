"""Finding a table's header among titles and notes, and its columns by what they hold."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

from switchnet.errors import DataError
from switchnet.feeds.readers.vendors import NAMES, UNUSED, Declared, could_be_ticker, key
from switchnet.feeds.tables.dates import looks_like_date
from switchnet.feeds.tables.numbers import looks_like_number
from switchnet.feeds.tickers import some

HEAD_ROWS = 60
"""The header must be among a file's first rows."""
_BAR = UNUSED.union(NAMES["close"], NAMES["adj_close"], NAMES["volume"])
_IN_MANY_FILES = ("date", "ticker", "id")


@dataclass(frozen=True, eq=False)
class Wanted:
    """The kind of table that is looked for."""

    name: str
    """What it is called in messages: prices, sectors and so on."""
    roles: Sequence[str]
    declared: Declared = field(default_factory=dict)
    series: bool = False
    """Whether each row holds a date and numbers. Rows of words below the header are then part of the header."""
    names: Mapping[str, Sequence[str]] = field(default_factory=lambda: NAMES)

    def keys(self, role: str) -> Sequence[str]:
        if role not in self.declared:
            return self.names[role]
        name = key(self.declared[role])
        # One --columns serves every file, and each may head these roles in its own way.
        return [name, *(self.names[role] if role in _IN_MANY_FILES else ())] if name else []

    @cached_property
    def known(self) -> frozenset[str]:
        return frozenset(name for role in self.roles for name in self.keys(role))


@lru_cache(maxsize=16)  # a folder's files share a header
def _columns_by_role(keys: tuple[str, ...], date: int | None, wanted: Wanted) -> dict[str, tuple[int, ...]]:
    taken = {key(header) for role, header in wanted.declared.items() if role in wanted.roles}
    present = {name for column, name in enumerate(keys) if column != date}
    found = {}
    for role in wanted.roles:
        names = [
            name for name in wanted.keys(role) if name in present and (role in wanted.declared or name not in taken)
        ]
        if names:
            found[role] = tuple(column for column, name in enumerate(keys) if name == names[0] and column != date)
    return found


@dataclass(frozen=True)
class Header:
    source: str
    """The file or table, for messages."""
    wanted: Wanted
    names: Sequence[str]
    sample: Sequence[str] = ()
    """The first row of data, as text."""
    around: Sequence[Sequence[str]] = ()
    """Rows of words just above and below, one of which may give each column's ticker."""
    start: int = 0
    """Rows of the file above the data."""

    @cached_property
    def keys(self) -> list[str]:
        return list(map(key, self.names))

    @cached_property
    def date(self) -> int | None:
        """The column of dates, by its name or else by its content."""
        wanted = self.wanted.keys("date") if "date" in self.wanted.roles else []
        named = [self.keys.index(name) for name in wanted if name in self.keys]
        # A wide table with an unnamed first column may hold the stocks DAY and DT.
        sure = [c for c in named if "date" in self.keys[c] or self.keys[c] == key(self.wanted.declared.get("date", ""))]
        if sure or not wanted:
            return next(iter(sure), None)
        dated = [column for column, cell in enumerate(self.sample[: len(self.names)]) if looks_like_date(cell)]
        if not self.wanted.series:  # where dates may also bound a period
            dated = [column for column in dated if column == 0 and self.keys[0] not in self.wanted.known]
        elif len(dated) > 1 and dated[0] > 0:
            dated = []
        return next((c for c in named if c in dated), next(iter(dated or named), None))

    def first(self, column: int) -> str:
        return self.sample[column] if column < len(self.sample) else ""

    @cached_property
    def _roles(self) -> Mapping[str, Sequence[int]]:
        return _columns_by_role(tuple(self.keys), self.date, self.wanted)

    def all_of(self, role: str) -> Sequence[int]:
        """The columns that bear the role's best name."""
        return self._roles.get(role, ())

    def find(self, role: str) -> int | None:
        found = self.all_of(role)
        if len(found) > 1:
            raise DataError(f"{self.source}: {len(found)} columns are headed {self.names[found[0]]}. Keep one.")
        return found[0] if found else None

    def others(self, *used: int | None) -> list[int]:
        """The named columns but for `used`."""
        return [column for column, name in enumerate(self.keys) if name and column not in used]

    def need(self, role: str, *used: int | None) -> int:
        """The role's column. Given the columns `used` for other roles, the only one left will do, whatever its name."""
        found = self.date if role == "date" else self.find(role)
        if found is None and used and role not in self.wanted.declared and len(left := self.others(*used)) == 1:
            return left[0]
        if found is None:
            raise self.lacks(role)
        return found

    def lacks(self, role: str) -> DataError:
        header = self.wanted.declared.get(role) or role
        names = some([name[:30] for name in self.names if name], 12)
        among = f"among {names}" if names else "in a header row"
        # Scores, positions and lists of tickers are not among the files that --columns describes.
        option = "" if self.wanted.name in ("scores", "positions", "tickers") else f", or give --columns {role}=HEADER"
        return DataError(f"{self.source}: no {header} column {among}. Head one {header}{option}.")


def _field_and_ticker(name: str, fields: frozenset[str]) -> tuple[str, str] | None:
    name = name.strip("()'\"")
    cuts = [(name[: cut.start()], name[cut.end() :]) for cut in re.finditer(r"['\"]?[._, ]+['\"]?", name[:60])]
    pairs = [pair for cut in cuts for pair in (cut, cut[::-1]) if key(pair[0]) in fields and key(name) not in fields]
    return max(pairs, key=lambda pair: (key(pair[0]) in _BAR, len(pair[0])), default=None)


def unflattened(header: Header) -> Header:
    """Two header rows in place of one whose every name joins a field and a ticker, as AAPL.Close or Close_AAPL."""
    if "close" not in header.wanted.roles or header.date is None:
        return header
    names, tickers = list(header.names), ["Ticker"] * len(header.names)
    for column in header.others(header.date):
        if (pair := _field_and_ticker(names[column], header.wanted.known | UNUSED)) is None:
            return header
        names[column], tickers[column] = pair
    split = replace(header, names=names, around=[tickers])
    return split if (split.all_of("close") or split.all_of("adj_close")) and not split.all_of("ticker") else header


def _ends(row: Sequence[str]) -> Sequence[str]:
    """Enough of a row to tell data from words, however wide it is."""
    return row if len(row) < 40 else [*row[:20], *row[-20:]]


def _holds_values(row: Sequence[str]) -> bool:
    return any(looks_like_number(cell) or looks_like_date(cell) for cell in _ends(row))


def _known(row: Sequence[str], wanted: Wanted) -> int:
    names = [name for name in map(key, row) if name in wanted.known]
    lone = len(names) == 1 and names != ["date"] and wanted.name != "factors"  # no stock stands among factors
    return 0 if lone and could_be_ticker(names[0]) else len(names)


def find_header(lines: Iterable[Sequence[str]], source: str, wanted: Wanted) -> Header:
    """Pick the row with the most known names from those as wide as the table. With none, the names are all blank."""
    rows: list[list[str]] = []
    ranks: dict[int, tuple[int, int]] = {}
    for line in lines:
        row = [cell.strip() for cell in line]
        rows.append(row)
        if not any(map(looks_like_date, _ends(row))):
            known = _known(row, wanted)
            if known or (wanted.series and any(row) and not _holds_values(row)):
                ranks[len(rows) - 1] = known, sum(map(bool, row))
        elif ranks and max(ranks.values()) >= (2, len(row)):
            break  # a sure header has met its data: a folder's thousands of files are spared the rest
    # Prose has commas too, so a series is as wide as its values. Its dates may have no heading.
    body = [row for row in rows if wanted.series and _holds_values(row)] or rows
    width = max((sum(map(bool, row)) for row in body), default=0)
    at = max(ranks, key=lambda at: (2 * (ranks[at][1] + (not rows[at][0])) > width, ranks[at]), default=None)
    if at is None:
        return Header(source, wanted, [""] * max(map(len, rows)) if width else [])
    start = at + 1
    if wanted.series:
        start = next((k for k in range(start, len(rows)) if _holds_values(rows[k])), len(rows))
    around = [rows[k] for k in range(max(at - 3, 0), start) if k != at and any(rows[k])]
    return Header(source, wanted, rows[at], next(filter(any, rows[start:]), []), around, start)
