"""A file's bytes, unpacked if it is compressed. The size limits count what comes out."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from switchnet.errors import DataError
from switchnet.feeds.limits import refuse_large_contents, refuse_many_rows


def _open_zip(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        files = [file for file in archive.infolist() if not (file.is_dir() or file.filename.startswith("__MACOSX"))]
        if len(files) != 1 or files[0].flag_bits & 1:
            raise DataError(f"{path} is locked, or holds more or less than one file. Unzip it and name what comes out.")
        refuse_large_contents(str(path), files[0].file_size)
        return archive.open(files[0])


_UNPACKERS: dict[str, Callable[..., Any]] = {
    ".zip": _open_zip,
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": partial(pa.input_stream, compression="zstd"),
}
PACKED = tuple(_UNPACKERS)


class _Measured(io.RawIOBase):
    """A compressed file's contents. Most formats do not state their size, so it is counted as they are read."""

    def __init__(self, path: Path, contents: IO[bytes]) -> None:
        self._name, self._contents = str(path), contents
        self._bytes = self._lines = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block = self._contents.read(len(buffer))
        self._bytes += len(block)
        self._lines += block.count(b"\n")
        refuse_large_contents(self._name, self._bytes)
        refuse_many_rows(self._name, self._lines, at_least=True)
        buffer[: len(block)] = block
        return len(block)

    def close(self) -> None:
        self._contents.close()
        super().close()


def is_packed(path: Path) -> bool:
    return path.suffix.lower() in _UNPACKERS


def open_bytes(path: Path) -> io.BufferedReader:
    if not is_packed(path):
        return path.open("rb")
    return io.BufferedReader(_Measured(path, _UNPACKERS[path.suffix.lower()](path)))
