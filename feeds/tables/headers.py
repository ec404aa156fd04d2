"""A table's header, and its columns by the role that each plays. `header_row` finds the header in a file."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import TypeAlias

from switchnet.errors import DataError
from switchnet.feeds.names.tickers import some
from switchnet.feeds.tables.dates import looks_like_date

Declared: TypeAlias = Mapping[str, str]
"""Role -> header, from --columns. An empty header says that the table has no such column."""

_SHARED_ROLES = ("date", "ticker", "id")
"""Most tables have these. One --columns serves them all, so a table may still use a usual header for them."""
_DECORATION = re.compile(r"^\d\. |[(\[](usd|eur|gbp)[)\]]|^unnamed: \d+$|[\W_]")
_LONGEST_TICKER = 4


@lru_cache(maxsize=4096)
def key(header: str) -> str:
    """A header without its case, accents, punctuation or currency.

    >>> key("Adj. Close (USD)")
    'adjclose'
    """
    return _DECORATION.sub("", unicodedata.normalize("NFKD", header).casefold())


def could_be_ticker(name: str) -> bool:
    """Whether a key is short enough to head a stock's column in a wide table, as RF, CMA and TIC do."""
    return len(name) <= _LONGEST_TICKER


@dataclass(frozen=True, eq=False)
class Wanted:
    """The kind of table that is looked for."""

    name: str
    """What it is called in messages: prices, sectors and so on."""
    roles: Mapping[str, Sequence[str]]
    """Role -> its usual headers, as `key` spells them, the best first."""
    declared: Declared = field(default_factory=dict)
    series: bool = False
    """Whether each row holds a date and numbers. Rows of words below the header are then part of the header."""
    has_tickers: bool = True
    """Whether tickers may stand in the table. A short word is then no proof of a header."""
    declarable: bool = True
    """Whether --columns reaches it."""

    def keys(self, role: str) -> Sequence[str]:
        """The headers that the role may have, the best first."""
        if role not in self.declared:
            return self.roles[role]
        declared = key(self.declared[role])
        if not declared:
            return []
        return [declared, *self.roles[role]] if role in _SHARED_ROLES else [declared]

    @cached_property
    def known(self) -> frozenset[str]:
        return frozenset(name for role in self.roles for name in self.keys(role))


@lru_cache(maxsize=16)  # a folder's files share a header
def _columns_by_role(keys: tuple[str, ...], date: int | None, wanted: Wanted) -> dict[str, list[int]]:
    """For each role, the columns that bear the best of its headers. A header declared for one role plays no other."""
    reserved = {key(header) for role, header in wanted.declared.items() if role in wanted.roles}
    columns: dict[str, list[int]] = {}
    for column, name in enumerate(keys):
        if column != date:
            columns.setdefault(name, []).append(column)
    found = {}
    for role in wanted.roles:
        for name in wanted.keys(role):
            if name in columns and (role in wanted.declared or name not in reserved):
                found[role] = columns[name]
                break
    return found


@dataclass(frozen=True)
class Header:
    source: str
    """The file or table, for messages."""
    wanted: Wanted
    names: Sequence[str]
    """One for each column. All are blank if the table has no header row."""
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
        """The column of dates. A plain name decides; a vague one, such as Day, counts for less than the cells do."""
        names = self.wanted.keys("date") if "date" in self.wanted.roles else []
        if not names:
            return None
        named = [self.keys.index(name) for name in names if name in self.keys]
        declared = key(self.wanted.declared.get("date", ""))
        plainly_named = [column for column in named if "date" in self.keys[column] or self.keys[column] == declared]
        if plainly_named:
            return plainly_named[0]
        # DAY and DT are also stocks, which a wide table with an unnamed first column may hold.
        dated = self._dated_columns()
        candidates = [column for column in named if column in dated] or dated or named
        return candidates[0] if candidates else None

    def _dated_columns(self) -> list[int]:
        """The columns that may date the rows, by the look of their first cell."""
        dated = [column for column in range(len(self.names)) if looks_like_date(self.first(column))]
        if not self.wanted.series:  # other dates may bound a period, so only an unknown first column counts
            return [0] if 0 in dated and self.keys[0] not in self.wanted.known else []
        if len(dated) > 1 and dated[0] > 0:  # nothing tells which of them is meant
            return []
        return dated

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

    def need(self, role: str) -> int:
        found = self.date if role == "date" else self.find(role)
        if found is None:
            raise self.lacks(role)
        return found

    def need_beside(self, role: str, *used: int | None) -> int:
        """The role's column or, whatever its name, the only one that is not `used` for another role."""
        left = self.others(*used)
        if len(left) == 1 and not self.all_of(role) and role not in self.wanted.declared:
            return left[0]
        return self.need(role)

    def lacks(self, role: str) -> DataError:
        header = self.wanted.declared.get(role) or role
        names = some([name[:30] for name in self.names if name], 12)
        among = f"among {names}" if names else "in a header row"
        option = f", or give --columns {role}=HEADER" if self.wanted.declarable else ""
        return DataError(f"{self.source}: no {header} column {among}. Head one {header}{option}.")
