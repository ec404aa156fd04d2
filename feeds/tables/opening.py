"""The one table reader: delimited text, Parquet, Excel or pandas, opened as a header and then read by column."""

from __future__ import annotations

import bz2
import csv
import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from python_calamine import CalamineError, CalamineWorkbook

from switchnet.errors import DataError
from switchnet.feeds.limits import refuse_large_files, refuse_many_rows
from switchnet.feeds.sources import Source
from switchnet.feeds.tables.cells import Cells, Place
from switchnet.feeds.tables.dates import looks_like_date
from switchnet.feeds.tables.header_row import HEAD_ROWS, find_header
from switchnet.feeds.tables.headers import Header, Wanted, key
from switchnet.feeds.tables.numbers import MISSING

_UNPACKERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": partial(pa.input_stream, compression="zstd"),
}
_PACKED = (".zip", *_UNPACKERS)
_EXCEL = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
SUFFIXES = (".csv", ".tsv", ".txt", ".feather", *_PACKED, *_EXCEL, *_PARQUET)
_DAMAGE = (OSError, EOFError, csv.Error, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException)
_QUOTED = re.compile(r'"[^"]*"')
_LABELS = pa.dictionary(pa.int32(), pa.string())
_ISO = re.compile(r"\d{4}-\d\d-\d\d")
_WHOLE = re.compile(r"[1-9]\d{4}|(19|20)\d\d[01]\d{3}")  # with no leading zero to lose
_BLOCK = 1 << 21
"""Bytes that Arrow parses at a time. A smaller file is not worth a second thread."""
_LONGEST_LINE = 1 << 24
"""A file with no line ends must not be read whole in search of its header."""


@dataclass(frozen=True)
class Table:
    header: Header
    fetch: Callable[[Sequence[int], Sequence[int]], Cells]

    def read(self, labels: Iterable[int | None], numbers: Iterable[int] = ()) -> Cells:
        """Read only these columns. Labels are never taken for numbers or for missing: NA and TRUE are stocks."""
        with _reading(self.header.source):
            return self.fetch([column for column in labels if column is not None], list(numbers))


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, CalamineError) as error:
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0][:200]
        raise DataError(f"{name} cannot be read: {reason}. Save it again as UTF-8 CSV, Parquet or Excel.") from error


def stem(path: Path) -> str:
    """A file's name without the suffixes that say how it is stored."""
    name, suffix = os.path.splitext(path.name)
    while suffix.lower() in SUFFIXES:
        name, suffix = os.path.splitext(name)
    return name + suffix


def source_name(source: Source, role: str) -> str:
    return f"The {role} table" if isinstance(source, pd.DataFrame | pd.Series) else str(source)


def open_table(source: Source, wanted: Wanted) -> Table:
    if isinstance(source, pd.DataFrame | pd.Series):
        return _from_pandas(source, source_name(source, wanted.name), wanted)
    path = source if isinstance(source, Path) else Path(source)
    if not path.is_file():
        problem = "is a folder, not one table" if path.is_dir() else "does not exist"
        raise DataError(f"{path} {problem}. Check the path of the {wanted.name}.")
    refuse_large_files(str(path), size := path.stat().st_size)
    with _reading(str(path)):
        if (suffix := path.suffix.lower()) in _PARQUET:
            return _from_parquet(path, wanted)
        if suffix == ".feather":
            return _from_pandas(pd.read_feather(path), str(path), wanted)
        return _from_excel(path, wanted) if suffix in _EXCEL else _from_text(path, size, wanted)


def _open_bytes(path: Path) -> IO[bytes]:
    if path.suffix.lower() != ".zip":
        return _UNPACKERS.get(path.suffix.lower(), partial(open, mode="rb"))(path)
    with zipfile.ZipFile(path) as archive:
        files = [file for file in archive.infolist() if not (file.is_dir() or file.filename.startswith("__MACOSX"))]
        if len(files) != 1 or files[0].flag_bits & 1:
            raise DataError(f"{path} is locked, or holds more or less than one file. Unzip it and name what comes out.")
        return archive.open(files[0])


def _open_text(path: Path) -> IO[str]:
    return io.TextIOWrapper(_open_bytes(path), encoding="utf-8-sig", errors="replace")


def _separator(lines: list[str]) -> str:
    """The mark that most of the last rows hold. The comma loses a tie, since it may be a decimal mark."""
    last_rows = _QUOTED.sub("", "".join(lines).rstrip()).split("\n")[-9:]
    rows_with = {mark: sum(mark in row for row in last_rows) for mark in "\t;|,"}
    return max(rows_with, key=rows_with.__getitem__) if any(rows_with.values()) else ","


def _from_text(path: Path, size: int, wanted: Wanted) -> Table:
    with _open_text(path) as file:
        lines = list(islice(iter(partial(file.readline, _LONGEST_LINE), ""), HEAD_ROWS))
    if lines and lines[0].count("\0") > 1:
        raise DataError(f"{path} is not UTF-8 text. Save it as UTF-8 CSV, Parquet or Excel.")
    if size > _BLOCK and path.suffix.lower() not in _PACKED:
        refuse_many_rows(str(path), round(size // max(map(len, lines)), -3))  # the fewest that it is likely to have
    separator = _separator(lines)
    split = partial(csv.reader, delimiter=separator, skipinitialspace=True)
    header = find_header((next(split([line])) for line in lines), str(path), wanted)
    place = Place(str(path), "line", header.start + 1)
    # Arrow does not see a quote that follows a space.
    plain = f'{separator} "' not in "".join(lines)

    def by_arrow(types: Mapping[int, pa.DataType]) -> Cells:
        names = list(map(str, range(len(header.names))))
        with _open_bytes(path) if path.suffix.lower() in _PACKED else pa.OSFile(str(path)) as file:
            table = pyarrow.csv.read_csv(
                file,
                pyarrow.csv.ReadOptions(
                    skip_rows=header.start,
                    column_names=names,
                    block_size=max(_BLOCK, 4096 * len(names)),
                    use_threads=size > _BLOCK,
                ),
                pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),  # so that rows count lines
                pyarrow.csv.ConvertOptions(
                    column_types={names[column]: kind for column, kind in types.items()},
                    include_columns=[names[column] for column in types],
                    null_values=MISSING,
                ),
            )
        return Cells(place, header.names, dict(zip(types, table.columns, strict=True)), separator)

    def fetch(labels: Sequence[int], numbers: Sequence[int]) -> Cells:
        as_text = dict.fromkeys(numbers, pa.string()) | dict.fromkeys(labels, _LABELS)
        # Between semicolons 1.234 may be a thousand, so such numbers are always looked at as text.
        typed = as_text | dict.fromkeys(numbers if separator != ";" else (), pa.float64())
        for column in labels if header.wanted.series else ():
            if column == header.date and _ISO.fullmatch(header.first(column)):
                typed[column] = pa.date32()
            elif (column == header.date or header.keys[column] == "permno") and _WHOLE.fullmatch(header.first(column)):
                typed[column] = pa.int32()
        for types in (typed, as_text) if plain else ():  # fastest first
            with suppress(pa.ArrowInvalid):
                return by_arrow(types)
        with _open_text(path) as file:
            rows = split(islice(file, header.start, None), strict=False)
            return replace(_from_rows(rows, header, place, [*labels, *numbers]), separator=separator)

    return Table(header, fetch)


def _from_rows(rows: Iterable[Sequence[str]], header: Header, place: Place, columns: Sequence[int]) -> Cells:
    """Take rows of any length. A row of data whose cells may have slipped out of their columns is refused."""
    width = len(header.names)
    named = max(header.others(), default=width - 1) + 1
    chunks: dict[int, list[pa.Array]] = {column: [] for column in columns}
    numbered = enumerate(rows)
    while batch := list(islice(numbered, 1 + 1_000_000 // width)):
        for at, row in batch:
            ragged = len(row) < named or any(map(str.strip, row[width:]))
            if ragged and (any(map(looks_like_date, row)) if header.wanted.series else len(row) > width):
                remedy = "Give each header one cell, and quote any that holds the separator."
                raise place.error(at, f"{len(row)} cells under {named} headers. {remedy}")
        for column, done in chunks.items():
            texts = [row[column] if column < len(row) else "" for _, row in batch]
            if (garbled := next((k for k, text in enumerate(texts) if "\ufffd" in text), None)) is not None:
                raise place.error(batch[garbled][0], "this is not UTF-8 text. Save the file as UTF-8 CSV.")
            done.append(pa.array(texts, pa.string()))
    return Cells(place, header.names, {column: pa.chunked_array(done, pa.string()) for column, done in chunks.items()})


def _cell_text(value: object) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _from_excel(path: Path, wanted: Wanted) -> Table:
    """The sheet that holds a table. Of several, the one named for what is wanted."""
    book = CalamineWorkbook.from_path(path)
    sheets = {}
    for name in book.sheet_names:
        cells = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
        rows = [list(map(_cell_text, row)) for row in cells]
        sheets[name] = rows, find_header(rows[:HEAD_ROWS], f"{path}, sheet {name}", wanted)
    tables = [name for name, (_, h) in sheets.items() if h.others(h.date) and (h.date is not None or not wanted.series)]
    tables = [name for name in tables if key(name) == wanted.name] or tables or list(sheets)[:1]
    if len(tables) != 1:
        raise DataError(f"{path} has tables on the sheets {', '.join(tables)}. Name the right sheet {wanted.name}.")
    rows, header = sheets[tables[0]]
    place = Place(header.source, "row", header.start + 1)
    return Table(header, lambda labels, numbers: _from_rows(rows[header.start :], header, place, [*labels, *numbers]))


def _from_parquet(path: Path, wanted: Wanted) -> Table:
    metadata = pyarrow.parquet.read_metadata(path)
    refuse_many_rows(str(path), metadata.num_rows)
    schema = metadata.schema.to_arrow_schema()
    saved = schema.pandas_metadata or {}
    if len(saved.get("column_indexes", ())) > 1 or any(name.startswith("__index_level") for name in schema.names):
        return _from_pandas(pd.read_parquet(path), str(path), wanted)
    with pyarrow.parquet.ParquetFile(path) as file:
        sample = [str(column[0]) for batch in islice(file.iter_batches(1), 1) for column in batch.columns]

    def fetch(labels: Sequence[int], numbers: Sequence[int]) -> Cells:
        names = {column: schema.names[column] for column in (*labels, *numbers)}
        with pyarrow.parquet.ParquetFile(path, read_dictionary=[names[column] for column in labels]) as file:
            table = file.read(list(names.values()))
        return Cells(Place(str(path)), schema.names, {column: table[name] for column, name in names.items()})

    return Table(Header(str(path), wanted, schema.names, sample), fetch)


def _to_arrow(values: pd.Series | pd.Index) -> pa.ChunkedArray:
    if values.dtype == object or isinstance(values.dtype, pd.PeriodDtype | pd.SparseDtype):
        values = values.astype("string")
    cells = pa.array(values, from_pandas=True)
    return cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])


def _from_pandas(table: pd.DataFrame | pd.Series, name: str, wanted: Wanted) -> Table:
    """Lay the index and the header rows out as they would be in a CSV file."""
    frame = table.to_frame(table.name or "value") if isinstance(table, pd.Series) else table
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    columns: list[Any] = [*levels, *(values for _, values in frame.items())]
    sample = [_cell_text(cell) for values in columns for cell in values.array[:1]]
    left = [str(level.name or "") for level in levels]
    for at, level in enumerate(levels):
        if not left[at] and level.dtype.kind == "O" and len(level) and not looks_like_date(sample[at]):
            left[at] = "ticker"
    rows = [
        [str(frame.columns.names[level] or "")] * len(levels) + list(map(str, frame.columns.get_level_values(level)))
        for level in range(frame.columns.nlevels)
    ]
    rows.sort(key=lambda row: -sum(key(cell) in wanted.known for cell in row[len(levels) :]))
    names = left + rows[0][len(levels) :] if len(rows) == 1 else rows[0]

    def fetch(labels: Sequence[int], numbers: Sequence[int]) -> Cells:
        return Cells(Place(name), names, {column: _to_arrow(columns[column]) for column in (*labels, *numbers)})

    return Table(Header(name, wanted, names, sample, rows[1:]), fetch)
