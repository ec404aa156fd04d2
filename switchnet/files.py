"""Writing files that are whole or absent, and that are safe to open in a spreadsheet.

pandas and Arrow are loaded only for a table, so that `--help` is instant.
"""

from __future__ import annotations

import hashlib
import os
import re
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

_FORMULA_START = r"'*[=+\-@\t\r]"
_FORMULA = re.compile(f"^(?={_FORMULA_START})")
_TYPES = {
    "date": "timestamp[ns]",
    **dict.fromkeys(("ticker", "sector", "industry", "reason"), "string"),
    **dict.fromkeys(("seed", "year", "step"), "int64"),
}


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path to write, which takes the place of `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.part")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_parquet(path: Path, table: pd.DataFrame) -> None:
    with atomic(path) as scratch:
        # Numbers rarely repeat, and nothing reads the statistics.
        repeating = [name for name, column in table.items() if column.dtype.kind != "f"]
        table.to_parquet(scratch, index=False, use_dictionary=repeating, write_statistics=False)


def _as_text(values: Iterable[object]) -> list[str]:
    return [_FORMULA.sub("'", str(value)) for value in values]


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """Write the columns, not the index. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    import pandas as pd
    import pyarrow as pa
    from pyarrow import csv

    columns, words = [], []
    for _, column in table.items():
        if column.dtype.kind == "O":
            codes, values = pd.factorize(column)
            words += (text := _as_text(values))
            columns.append(pa.array(text, pa.string()).take(pa.array(codes, mask=codes < 0)))
        else:
            columns.append(pa.array(column).cast(pa.date32()) if column.dtype.kind == "M" else pa.array(column))
    # Arrow quotes all text or none.
    quoting = "needed" if re.search('[,"\r\n]', "".join(words)) else "none"
    with atomic(path) as scratch, scratch.open("wb") as file:
        pd.DataFrame(columns=_as_text(table.columns)).to_csv(file, index=False, lineterminator="\n")
        options = csv.WriteOptions(include_header=False, quoting_style=quoting)
        csv.write_csv(pa.table(columns, list(map(str, range(len(columns))))), file, options)


def read_csv(path: Path) -> pd.DataFrame:
    """Read back exactly what `write_csv` wrote."""
    import pyarrow as pa
    from pyarrow import csv

    options = csv.ConvertOptions(column_types=_TYPES, null_values=[""])
    stored = csv.read_csv(path, convert_options=options, parse_options=csv.ParseOptions(newlines_in_values=True))
    # A column of whole numbers, or of none, was written from floats.
    whole = [
        field.name for field in stored.schema if field.type in (pa.int64(), pa.null()) and field.name not in _TYPES
    ]
    table = stored.to_pandas().astype(dict.fromkeys(whole, float))
    for name in [field.name for field in stored.schema if field.type == pa.string()]:
        table[name] = table[name].str.replace(f"^'({_FORMULA_START})", r"\1", regex=True)
    return table
