"""Writing files that are whole or absent, and that are safe to open in a spreadsheet."""

from __future__ import annotations

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa
from platformdirs import user_cache_dir
from pyarrow import csv

_FORMULA = r"^(?='*[=+\-@\t\r])"


def cache_folder() -> Path:
    return Path(os.environ.get("SWITCHNET_CACHE") or user_cache_dir("switchnet"))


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
        table.to_parquet(scratch, index=False)


def _text_columns(table: pd.DataFrame) -> list[str]:
    return [name for name, kind in table.dtypes.items() if kind.kind == "O"]


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """Write the columns, not the index. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    text = {name: table[name].astype("string[python]") for name in _text_columns(table)}
    safe = table.assign(**{name: column.str.replace(_FORMULA, "'", regex=True) for name, column in text.items()})
    safe.columns = safe.columns.astype("string[python]").str.replace(_FORMULA, "'", regex=True)
    with atomic(path) as scratch:
        safe.to_csv(scratch, index=False, lineterminator="\n", compression=None)


def read_csv(path: Path) -> pd.DataFrame:
    """Read back exactly what `write_csv` wrote."""
    text = dict.fromkeys(("ticker", "sector", "reason"), pa.string())
    options = csv.ConvertOptions(column_types={"date": pa.timestamp("ns"), **text}, null_values=[""])
    stored = csv.read_csv(path, convert_options=options, parse_options=csv.ParseOptions(newlines_in_values=True))
    table = stored.to_pandas().astype({field.name: float for field in stored.schema if field.type == pa.null()})
    for name in text.keys() & set(table):
        table[name] = table[name].str.replace("^'" + _FORMULA[1:], "", regex=True)
    return table
