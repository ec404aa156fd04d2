"""Delimited text. Arrow reads a regular table fast; the csv module reads the rest, and finds the line at fault."""

from __future__ import annotations

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO

import charset_normalizer
import pyarrow as pa
import pyarrow.csv

from switchnet.errors import DataError
from switchnet.feeds.limits import refuse_many_rows
from switchnet.feeds.tables.cells import Cells, Place
from switchnet.feeds.tables.dates import looks_like_date
from switchnet.feeds.tables.header_row import HEAD_ROWS, find_header
from switchnet.feeds.tables.headers import Header, Wanted
from switchnet.feeds.tables.numbers import MISSING
from switchnet.feeds.tables.packed import is_packed, open_bytes

_QUOTED = re.compile(r'"[^"]*"')
_LABELS = pa.dictionary(pa.int32(), pa.string())
_ISO = re.compile(r"\d{4}-\d\d-\d\d")
_WHOLE = re.compile(r"[1-9]\d{4}|(19|20)\d\d[01]\d{3}")  # with no leading zero to lose
_BLOCK = 1 << 21
"""Bytes that Arrow parses at a time. A smaller file is not worth a second thread."""
_LONGEST_LINE = 1 << 24
"""A file with no line ends must not be read whole in search of its header."""
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SAMPLE = 1 << 13
"""Bytes that show a file's encoding."""
_NOT_ASCII = bytes(range(128, 256))
_CELLS_IN_A_BATCH = 1_000_000


def _encoding(path: Path, data: bytes) -> str:
    if data.isascii() and b"\0" not in data:  # spares a folder's thousands of files the call
        return "utf_8"
    # A table is no prose, so how natural it looks must not count: the first encoding that fits is right.
    fits = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf)
    best = min(fits, key=lambda fit: _ENCODINGS.index(fit.encoding), default=None)
    if best is None or "\0" in str(best):
        raise DataError(f"{path} is not UTF-8, UTF-16 or Windows-1252 text. Save it as UTF-8 CSV, Parquet or Excel.")
    return best.encoding


def _lines(data: IO[bytes], encoding: str) -> io.TextIOWrapper:
    return io.TextIOWrapper(data, "utf_8_sig" if encoding == "utf_8" else encoding, errors="replace")


def _all_lines(path: Path) -> io.TextIOWrapper:
    with open_bytes(path) as file:
        data = file.read()
    return _lines(io.BytesIO(data), _encoding(path, data))


def _separator(lines: Sequence[str]) -> str:
    """The mark that most of the last rows hold. The comma loses a tie, since it may be a decimal mark."""
    last_rows = _QUOTED.sub("", "".join(lines).rstrip()).split("\n")[-9:]
    rows_with = {mark: sum(mark in row for row in last_rows) for mark in "\t;|,"}
    return max(rows_with, key=rows_with.__getitem__) if any(rows_with.values()) else ","


def _split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def text_rows(path: Path) -> tuple[list[list[str]], str]:
    """Every row of a small file, and its separator."""
    lines = list(_all_lines(path))
    separator = _separator(lines[:HEAD_ROWS])
    return list(_split(lines, separator)), separator


def cells_from_rows(rows: Iterable[Sequence[str]], header: Header, place: Place, columns: Sequence[int]) -> Cells:
    """Take rows of any length. A row of data whose cells may have slipped out of their columns is refused."""
    width = len(header.names)
    named = max(header.others(), default=width - 1) + 1
    chunks: dict[int, list[pa.Array]] = {column: [] for column in columns}
    numbered = enumerate(rows)
    while batch := list(islice(numbered, 1 + _CELLS_IN_A_BATCH // width)):
        for at, row in batch:
            ragged = len(row) < named or any(map(str.strip, row[width:]))
            if ragged and (any(map(looks_like_date, row)) if header.wanted.series else len(row) > width):
                remedy = "Give each header one cell, and quote any that holds the separator."
                raise place.error(at, f"{len(row)} cells under {named} headers. {remedy}")
        for column, done in chunks.items():
            done.append(pa.array([row[column] if column < len(row) else "" for _, row in batch], pa.string()))
    return Cells(place, header.names, {column: pa.chunked_array(done, pa.string()) for column, done in chunks.items()})


@dataclass(frozen=True)
class TextFile:
    path: Path
    size: int
    encoding: str
    separator: str
    header: Header
    suits_arrow: bool
    """Arrow does not see a quote that follows a space."""

    @property
    def place(self) -> Place:
        return Place(str(self.path), "line", self.header.start + 1)

    def fetch(self, labels: Sequence[int], numbers: Sequence[int]) -> Cells:
        if self.suits_arrow:
            as_text = dict.fromkeys(numbers, pa.string()) | dict.fromkeys(labels, _LABELS)
            for types in (as_text | self._likely_types(labels, numbers), as_text):  # fastest first
                with suppress(pa.ArrowInvalid, UnicodeError):
                    return self._by_arrow(types)
        rows = _split(islice(_all_lines(self.path), self.header.start, None), self.separator)
        return replace(cells_from_rows(rows, self.header, self.place, [*labels, *numbers]), separator=self.separator)

    def _likely_types(self, labels: Sequence[int], numbers: Sequence[int]) -> dict[int, pa.DataType]:
        header = self.header
        # Between semicolons 1.234 may be a thousand, so such numbers are always looked at as text.
        types = {} if self.separator == ";" else dict.fromkeys(numbers, pa.float64())
        if not header.wanted.series:
            return types
        for column in labels:
            if column == header.date and _ISO.fullmatch(header.first(column)):
                types[column] = pa.date32()
            elif (column == header.date or column in header.all_of("id")) and _WHOLE.fullmatch(header.first(column)):
                types[column] = pa.int32()
        return types

    def _by_arrow(self, types: Mapping[int, pa.DataType]) -> Cells:
        names = list(map(str, range(len(self.header.names))))
        with open_bytes(self.path) if is_packed(self.path) else pa.OSFile(str(self.path)) as file:
            table = pyarrow.csv.read_csv(
                file,
                pyarrow.csv.ReadOptions(
                    skip_rows=self.header.start,
                    column_names=names,
                    block_size=max(_BLOCK, 4096 * len(names)),
                    use_threads=self.size > _BLOCK,
                    encoding="utf8" if self.encoding == "utf_8" else self.encoding,
                ),
                pyarrow.csv.ParseOptions(delimiter=self.separator, ignore_empty_lines=False),  # so rows count lines
                pyarrow.csv.ConvertOptions(
                    column_types={names[column]: kind for column, kind in types.items()},
                    include_columns=[names[column] for column in types],
                    null_values=MISSING,
                ),
            )
        return Cells(self.place, self.header.names, dict(zip(types, table.columns, strict=True)), self.separator)


def open_text(path: Path, size: int, wanted: Wanted) -> TextFile:
    with open_bytes(path) as file:
        sample = file.read(_SAMPLE)
    if len(sample) == _SAMPLE:
        sample = sample.rstrip(_NOT_ASCII)  # it may end in the middle of a character
    encoding = _encoding(path, sample)
    with _lines(open_bytes(path), encoding) as file:
        lines = list(islice(iter(partial(file.readline, _LONGEST_LINE), ""), HEAD_ROWS))
    if size > _BLOCK and not is_packed(path):
        refuse_many_rows(str(path), round(size // max(map(len, lines)), -3), at_least=True)
    separator = _separator(lines)
    header = find_header((next(_split([line], separator)) for line in lines), str(path), wanted)
    return TextFile(path, size, encoding, separator, header, suits_arrow=f'{separator} "' not in "".join(lines))
