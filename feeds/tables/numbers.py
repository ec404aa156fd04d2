"""Numbers as people and spreadsheets write them. The decimal mark is settled once for a whole table."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from switchnet.feeds.tables.cells import Cells

MISSING = ["", ".", "-", "--", "null", "NULL", "NA", "N/A", "n/a", "NaN", "nan", "None", "#N/A", *"ABCPST"]
"""Cells that hold no number. The letters are CRSP's reasons for a missing return."""
_MISSING = "(?i)^(|[.–—]|-+|null|none|nan|<?n[/.]?a\\.?>?|#[a-z].*|(?-i:[ABCPST]))$"  # noqa: RUF001
_DECORATION = "[$€£'’\\s]|^USD|USD$"  # noqa: RUF001
_NUMBER = r"^[+-]?([1-9]\d{0,2}(GROUP\d{3})+(MARK\d*)?|\d+(MARK\d*)?|MARK\d+)([eE][+-]?\d+)?[%KMB]?$"
_POINT = _NUMBER.replace("GROUP", ",").replace("MARK", r"\.")
_COMMA = _NUMBER.replace("GROUP", r"\.").replace("MARK", ",")
_SCALES = {"%": 0.01, "K": 1e3, "M": 1e6, "B": 1e9}
_ROUGHLY = re.compile(r"[-+($€£ ]*[.,]?\d[\d.,'\s]*([eE][+-]?\d+)?[)%$€£ ]*")


def looks_like_number(text: str) -> bool:
    return _ROUGHLY.fullmatch(text) is not None


def _flags(texts: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False)


def _undecorated(texts: pa.Array) -> pa.Array:
    if not pc.all(pc.string_is_ascii(texts)).as_py():
        texts = pc.replace_substring(pc.utf8_normalize(texts, "NFKC"), "\N{MINUS SIGN}", "-")
    texts = pc.replace_substring_regex(texts, _DECORATION, "")
    texts = pc.replace_substring_regex(texts, r"^\((.*)\)$", r"-\1")  # as accountants write a negative
    return pc.replace_substring_regex(texts, r"^(.*\d)-$", r"-\1")  # as some brokers do


def _parse(cells: Cells, columns: list[int], skip_words: bool, true_and_false: bool) -> np.ndarray:
    """Columns of text as float64 [column, row]."""
    chunks = [chunk for column in columns for chunk in cells.columns[column].cast(pa.string()).chunks]
    coded = pa.chunked_array(chunks, pa.string()).fill_null("").dictionary_encode().combine_chunks()
    codes, texts = coded.indices.to_numpy().reshape(len(columns), -1), _undecorated(coded.dictionary)
    if true_and_false:
        texts = pc.replace_substring_regex(pc.replace_substring_regex(texts, "(?i)^true$", "1"), "(?i)^false$", "0")
    missing, point, comma = (_flags(texts, pattern) for pattern in (_MISSING, _POINT, _COMMA))

    def first(flags: np.ndarray) -> tuple[int, str]:
        row, column = divmod(int(flags.T.argmax()), len(columns))
        return row, f"{coded.dictionary[codes[column, row]].as_py().strip()!r} under {cells.headers[columns[column]]}"

    if (words := ~(missing | point | comma)).any():
        bad = words[codes]
        if skip_words:
            bad &= (point | comma)[codes].any(axis=1, keepdims=True)
        if bad.any():
            row, cell = first(bad)
            raise cells.place.error(row, f"{cell} is not a number. Mend it, or leave the cell empty.")
    only_point, only_comma = point & ~comma, comma & ~point
    if only_point.any() and only_comma.any():
        row, cell = first(min(only_point, only_comma, key=np.sum)[codes])
        raise cells.place.error(row, f"{cell} has another decimal mark than the rest of the table. Use one mark.")
    # Where commas separate the cells, points are decimal. Semicolons suggest that they might not be.
    doubtful = {",": None, ";": "[.,]"}.get(cells.separator, ",")
    if doubtful and not (point ^ comma).any() and (either := point & _flags(texts, doubtful)).any():
        row, cell = first(either[codes])
        problem = "may have a decimal mark or a thousands mark. Save the table with commas between cells, as 1234.5."
        raise cells.place.error(row, f"{cell} {problem}")
    group, mark = (".", ",") if only_comma.any() else (",", ".")
    plain = pc.replace_substring(pc.replace_substring(pc.if_else(point | comma, texts, "nan"), group, ""), mark, ".")
    values = pc.utf8_rtrim(plain, "".join(_SCALES)).cast(pa.float64()).to_numpy().copy()
    for suffix, scale in _SCALES.items():
        values[pc.ends_with(plain, suffix).to_numpy(zero_copy_only=False)] *= scale
    return values[codes]


def _floats(values: pa.ChunkedArray) -> np.ndarray:
    # Chunk by chunk, which spares Arrow a joined copy of its own.
    chunks = [chunk.to_numpy(zero_copy_only=False) for chunk in values.chunks]
    return chunks[0] if len(chunks) == 1 else np.concatenate(chunks or [[]])


def read_numbers(
    cells: Cells, columns: Sequence[int], *, skip_words: bool = False, flags: bool = False
) -> list[np.ndarray]:
    """Floats with NaN for a missing cell.

    With `skip_words`, a column that holds no number at all is all missing. With `flags`, true and false are 1 and 0.
    """
    found, texts = {}, []
    for column in columns:
        values = cells.columns[column]
        if pa.types.is_floating(values.type):
            found[column] = _floats(values)
        elif pa.types.is_integer(values.type) or pa.types.is_decimal(values.type) or not len(values):
            found[column] = values.cast(pa.float64(), safe=False).to_numpy()
        else:
            texts.append(column)
    if texts:
        found |= zip(texts, _parse(cells, texts, skip_words, flags), strict=True)
    for column, values in found.items():
        if (infinite := np.isinf(values)).any():
            problem = f"{cells.headers[column]} is infinite. Mend it, or leave the cell empty."
            raise cells.place.error(infinite.argmax(), problem)
    return [found[column] for column in columns]
