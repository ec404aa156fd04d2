"""The cache of fits. It can only save time: an entry that is absent, damaged or cannot be written is made again."""

from __future__ import annotations

import hashlib
import os
import time
from contextlib import suppress
from functools import cache as once
from pathlib import Path

from platformdirs import user_cache_dir

from switchnet.errors import SettingsError
from switchnet.files import atomic, file_digest

DEFAULT_GB = 2.0
"""About 25,000 networks of the paper's size."""
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def cache_folder() -> Path:
    return Path(os.environ.get("SWITCHNET_CACHE") or user_cache_dir("switchnet"))


def entry(*causes: object) -> Path:
    """Where the fit with these causes is kept."""
    return named(f"{hashlib.sha256(repr(causes).encode()).hexdigest()}.fit")


@once
def code_in(folder: Path) -> tuple[str, ...]:
    """A cause of each fit that the folder's code makes: an edit to any file there may change what is learned."""
    return tuple(file_digest(path) for path in sorted(folder.glob("*.py")))


def named(name: str) -> Path:
    """The entry whose file has that name. A name from a run folder cannot lead out of the cache."""
    return cache_folder() / "fits" / Path(name).name


def _checksum(path: Path, content: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + content).digest()


def keep(path: Path, content: bytes) -> None:
    with suppress(OSError), atomic(path) as scratch:
        scratch.write_bytes(_checksum(path, content) + content)


def recall(path: Path) -> bytes | None:
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    with suppress(OSError):  # many disks do not record reads themselves
        os.utime(path, ns=(time.time_ns(), path.stat().st_mtime_ns))
    checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
    return content if checksum == _checksum(path, content) else None


def size_limit() -> float:
    """In bytes."""
    text = os.environ.get("SWITCHNET_CACHE_GB") or DEFAULT_GB
    try:
        return float(text) * 1e9
    except ValueError:
        raise SettingsError(f"SWITCHNET_CACHE_GB is {text!r}. Use a number of gigabytes, such as 2.") from None


def trim(limit: float) -> None:
    """Remove the entries that were used longest ago, until the rest fit in `limit` bytes."""
    entries = {}
    for path in (cache_folder() / "fits").glob("[0-9a-f]" * 2 * _CHECKSUM_BYTES + ".*"):
        with suppress(OSError):  # another run may be trimming too
            entries[path] = path.stat()
    total = 0
    for path in sorted(entries, key=lambda path: -entries[path].st_atime_ns):
        total += entries[path].st_size
        if total > limit:
            with suppress(OSError):
                path.unlink()
