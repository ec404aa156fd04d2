"""A table's cells once they are in memory, and how to point the user at one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from switchnet.errors import DataError


@dataclass(frozen=True)
class Place:
    """Where a table's rows are, as its owner counts them."""

    name: str
    unit: str = "row"
    first: int = 1

    def at(self, row: int) -> str:
        return f"{self.name}, {self.unit} {self.first + row:,}"

    def error(self, row: int | np.integer, problem: str) -> DataError:
        return DataError(f"{self.at(int(row))}: {problem}")


@dataclass(frozen=True)
class Cells:
    """The columns that were asked for, by position. Each has a type of its own or is text."""

    place: Place
    headers: Sequence[str]
    columns: Mapping[int, pa.ChunkedArray]
    separator: str = ""

    def head(self, rows: int) -> Cells:
        return Cells(self.place, self.headers, {k: v[:rows] for k, v in self.columns.items()}, self.separator)

    def distinct(self, column: int) -> tuple[np.ndarray, pa.Array]:
        """Each row's code, and the text of each code. Whatever is slow is then done once for each distinct text."""
        cells = self.columns[column]
        if pa.types.is_null(cells.type) or not len(cells):
            return np.zeros(len(cells), np.int32), pa.array([""])
        coded = (cells if pa.types.is_dictionary(cells.type) else cells.dictionary_encode()).combine_chunks()
        codes, texts = coded.indices, coded.dictionary
        if pa.types.is_floating(texts.type):  # whole numbers that a blank cell turned into floats
            texts = pa.array(["" if value != value else f"{value:.15g}" for value in texts.to_pylist()])
        texts = pc.utf8_trim_whitespace(texts.cast(pa.string()))
        if codes.null_count:
            codes, texts = codes.cast(pa.int32()).fill_null(len(texts)), pa.concat_arrays([texts, pa.array([""])])
        return codes.to_numpy(), texts

    def texts(self, column: int) -> list[str]:
        codes, texts = self.distinct(column)
        return texts.take(codes).to_pylist()
