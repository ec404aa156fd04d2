"""The one table reader: delimited text, Parquet, Excel or pandas, opened as a header and then read by column."""

from __future__ import annotations

import csv
import lzma
import os
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
from python_calamine import CalamineError, CalamineWorkbook

from switchnet.errors import DataError
from switchnet.feeds.limits import refuse_large_contents, refuse_large_files, refuse_many_rows
from switchnet.feeds.sources import Source
from switchnet.feeds.tables.cells import Cells, Place
from switchnet.feeds.tables.dates import looks_like_date
from switchnet.feeds.tables.header_row import HEAD_ROWS, find_header
from switchnet.feeds.tables.headers import Header, Wanted, key
from switchnet.feeds.tables.packed import PACKED
from switchnet.feeds.tables.text import cells_from_rows, open_text, text_rows

_EXCEL = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
SUFFIXES = (".csv", ".tsv", ".txt", ".feather", *PACKED, *_EXCEL, *_PARQUET)
_DAMAGE = (OSError, EOFError, csv.Error, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException)


@dataclass(frozen=True)
class Rows:
    """A small file as it stands, for a reader that finds its own tables in it."""

    place: Place
    rows: list[list[str]]
    separator: str = ""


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


def _checked_path(source: str | Path, wanted: Wanted) -> tuple[Path, int]:
    """The file and its size."""
    path = source if isinstance(source, Path) else Path(source)
    if not path.is_file():
        problem = "is a folder, not one table" if path.is_dir() else "does not exist"
        raise DataError(f"{path} {problem}. Check the path of the {wanted.name}.")
    size = path.stat().st_size
    refuse_large_files(str(path), size)
    return path, size


def open_table(source: Source, wanted: Wanted) -> Table:
    if isinstance(source, pd.DataFrame | pd.Series):
        return _from_pandas(source, source_name(source, wanted.name), wanted)
    path, size = _checked_path(source, wanted)
    suffix = path.suffix.lower()
    with _reading(str(path)):
        if suffix in _PARQUET:
            return _from_parquet(path, wanted)
        if suffix == ".feather":
            refuse_many_rows(str(path), _feather_rows(path))
            return _from_pandas(pd.read_feather(path), str(path), wanted)
        if suffix in _EXCEL:
            return _from_excel(path, wanted)
        file = open_text(path, size, wanted)
        return Table(file.header, file.fetch)


def open_rows(source: Source, wanted: Wanted) -> Rows:
    """Every row as text, headers and titles included."""
    if not isinstance(source, str | Path) or Path(source).suffix.lower() in (".feather", *_PARQUET):
        table = open_table(source, wanted)
        columns = range(len(table.header.names))
        cells = table.read(columns)
        body = map(list, zip(*map(cells.texts, columns), strict=True))
        return Rows(Place(table.header.source, first=0), [list(table.header.names), *body])
    path, _ = _checked_path(source, wanted)
    with _reading(str(path)):
        if path.suffix.lower() in _EXCEL:
            rows, header = _sheet(path, wanted)
            place, separator = Place(header.source), ""
        else:
            rows, separator = text_rows(path)
            place = Place(str(path), "line")
    return Rows(place, [[cell.strip() for cell in row] for row in rows], separator)


def _cell_text(value: object) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _sheet(path: Path, wanted: Wanted) -> tuple[list[list[str]], Header]:
    """The sheet that holds a table. Of several, the one named for what is wanted."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            refuse_large_contents(str(path), sum(file.file_size for file in archive.infolist()))
    book = CalamineWorkbook.from_path(path)
    sheets = {}
    for name in book.sheet_names:
        cells = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
        rows = [list(map(_cell_text, row)) for row in cells]
        sheets[name] = rows, find_header(rows[:HEAD_ROWS], f"{path}, sheet {name}", wanted)
    tables = [name for name, (_, h) in sheets.items() if h.others(h.date) and (h.date is not None or not wanted.series)]
    tables = [name for name in tables if key(name) == key(wanted.name)] or tables or list(sheets)[:1]
    if len(tables) != 1:
        raise DataError(f"{path} has tables on the sheets {', '.join(tables)}. Name the right sheet {wanted.name}.")
    return sheets[tables[0]]


def _from_excel(path: Path, wanted: Wanted) -> Table:
    rows, header = _sheet(path, wanted)
    place, body = Place(header.source, "row", header.start + 1), rows[header.start :]
    return Table(header, lambda labels, numbers: cells_from_rows(body, header, place, [*labels, *numbers]))


def _feather_rows(path: Path) -> int:
    from pyarrow import dataset  # slow to import

    return dataset.dataset(path, format="feather").count_rows()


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
