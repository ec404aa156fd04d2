"""A fetched data folder, which is a stored format.

`fetch.json` holds the format's number, the folder's list of tickers and a digest of each file written, by which the
user's files are told from ours. Downloads wait in a hidden folder, a file each, until all go into `prices.parquet`.
Every step leaves a state from which the next fetch can go on.
"""

from __future__ import annotations

import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock, Timeout

from switchnet.errors import DataError
from switchnet.files import atomic, file_digest, read_csv, write_csv, write_text

FORMAT = 1
MANIFEST = "fetch.json"
PRICES = "prices.parquet"
NOTES = "NOTES.txt"
FILES = (PRICES, "index.csv", "vix.csv", "sectors.csv", "factors.csv", NOTES)

_WAITING = ".switchnet-downloads"
_LOCK = ".switchnet-lock"
_SCHEMA = pa.schema(
    {"date": pa.date32(), "ticker": pa.string()} | dict.fromkeys(("close", "adj_close", "volume"), pa.float64())
)


@dataclass(frozen=True)
class Coverage:
    """The period that a stock's stored prices were asked for, their currency, and the splits that were mended.

    Dates are ISO dates.
    """

    start: str
    through: str
    currency: str | None
    mended: list[str] = field(default_factory=list)


@dataclass(kw_only=True)
class Manifest:
    format: int = FORMAT
    start: str | None = None
    listed_on: str | None = None
    """The day on which the tickers were taken from the public list, if they were."""
    unfinished: bool = False
    """Whether the last fetch was stopped or incomplete, so that the next passes over what it got."""
    outcomes: dict[str, str] = field(default_factory=dict)
    """The folder's tickers, each with how its last download ended."""
    coverage: dict[str, Coverage] = field(default_factory=dict)
    digests: dict[str, list[str]] = field(default_factory=dict)
    """File name -> SHA-256 of what we wrote. Two of them while one version replaces another."""


def _read_manifest(path: Path) -> Manifest:
    if not path.exists():
        return Manifest()
    try:
        stored: dict[str, Any] = json.loads(path.read_bytes())
        if stored["format"] <= FORMAT:
            stored["coverage"] = {ticker: Coverage(**held) for ticker, held in stored["coverage"].items()}
            return Manifest(**stored)
    except (ValueError, LookupError, TypeError, AttributeError):
        raise DataError(f"{path} is damaged, or not from switchnet. Restore it, or fetch into a new folder.") from None
    raise DataError(f"{path} has format {stored['format']}, and this release knows only {FORMAT}. Upgrade switchnet.")


@contextmanager
def open_folder(path: Path) -> Iterator[Folder]:
    """The folder, made if need be and locked against other fetches."""
    lock = FileLock(path / _LOCK)
    try:
        path.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout:
        raise DataError(f"Another fetch is writing to {path}. Wait until it ends.") from None
    except OSError as error:
        raise DataError(f"{path} cannot be used as a data folder: {error.strerror}. Name another.") from None
    try:
        folder = Folder(path)
        try:
            yield folder
        finally:
            folder.close()
    finally:
        lock.release()


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest = _read_manifest(path / MANIFEST)
        self._refuse_others_files()
        self._published = pq.ParquetFile(path / PRICES) if (path / PRICES).exists() else None
        groups = range(self._published.num_row_groups) if self._published else ()
        self._groups = {self._ticker_of(group): group for group in groups}
        # Prices that the user has deleted cover nothing.
        self.manifest.coverage = {k: v for k, v in self.manifest.coverage.items() if k in self._groups}
        for download in (path / _WAITING).glob("*.stock"):
            coverage = json.loads(pq.read_schema(download).metadata[b"coverage"])
            self.manifest.coverage[bytes.fromhex(download.stem).decode()] = Coverage(**coverage)

    def _ticker_of(self, group: int) -> str:
        assert self._published
        return self._published.metadata.row_group(group).column(1).statistics.min

    def _refuse_others_files(self) -> None:
        """`--data` finds a table whatever its extension, so a prices.csv is as much in the way as a prices.parquet."""
        roles = {name.partition(".")[0].lower() for name in FILES}
        for path in sorted(self.path.iterdir()):
            if path.name.partition(".")[0].lower() in roles and not (
                path.name in self.manifest.digests and file_digest(path) in self.manifest.digests[path.name]
            ):
                raise DataError(
                    f"{path} was not written by fetch, or has been changed since. Nothing was overwritten. "
                    "Move it out of the folder, or fetch into a new one."
                )

    def close(self) -> None:
        if self._published:
            self._published.close()

    def save_manifest(self) -> None:
        write_text(self.path / MANIFEST, json.dumps(asdict(self.manifest), indent=1, sort_keys=True) + "\n")

    def _waiting(self, ticker: str) -> Path:
        return self.path / _WAITING / f"{ticker.encode().hex()}.stock"  # CON and PRN are no file names on Windows

    def _rows(self, ticker: str) -> pa.Table:
        if self._waiting(ticker).exists():
            return pq.read_table(self._waiting(ticker))
        assert self._published
        return self._published.read_row_group(self._groups[ticker])

    def prices(self, ticker: str) -> pd.DataFrame:
        """The newest stored prices of a ticker that has coverage, by date."""
        table = self._rows(ticker).drop_columns("ticker").to_pandas(date_as_object=False).set_index("date")
        return table.set_axis(table.index.as_unit("ns"))

    def keep(self, ticker: str, prices: pd.DataFrame, coverage: Coverage) -> None:
        """Put one stock's download aside, where it outlives a killed fetch."""
        columns = {"date": prices.index.to_numpy("datetime64[D]"), "ticker": [ticker] * len(prices), **prices}
        table = pa.table(columns, _SCHEMA.with_metadata({"coverage": json.dumps(asdict(coverage))}))
        with atomic(self._waiting(ticker)) as scratch:
            pq.write_table(table, scratch)
        self.manifest.coverage[ticker] = coverage

    def publish_prices(self) -> tuple[date, date] | None:
        """Write prices.parquet, a row group for each stock so that one is in memory at a time. Returns its span."""
        days: list[date] = []

        def write(path: Path) -> None:
            with atomic(path) as scratch, pq.ParquetWriter(scratch, _SCHEMA, use_dictionary=["ticker"]) as writer:
                for ticker in sorted(self.manifest.coverage):
                    rows = self._rows(ticker)
                    writer.write_table(rows)
                    days.extend(rows["date"][end].as_py() for end in (0, -1))
            self.close()  # Windows cannot replace an open file

        if not self.manifest.coverage:
            return None
        self._publish(PRICES, write)
        return min(days), max(days)

    def publish_table(self, name: str, table: pd.DataFrame) -> None:
        """Write a CSV file whose first column is the table's index. Stored rows that the table lacks are kept."""
        if (self.path / name).exists():
            stored = read_csv(self.path / name).set_index(table.index.name)
            table = pd.concat([stored[~stored.index.isin(table.index)], table])
        self._publish(name, lambda path: write_csv(path, table.sort_index().reset_index()))

    def publish_notes(self, notes: list[str]) -> None:
        self._publish(NOTES, lambda path: write_text(path, "".join(f"{note}\n" for note in notes)))

    def _publish(self, name: str, write: Callable[[Path], None]) -> None:
        ready = self.path / _WAITING / name
        write(ready)
        digest = file_digest(ready)
        # Recorded first, so that a kill on either side of the move leaves a file that is known as ours.
        self.manifest.digests.setdefault(name, []).append(digest)
        self.save_manifest()
        ready.replace(self.path / name)
        self.manifest.digests[name] = [digest]

    def finish(self, complete: bool) -> None:
        self.manifest.unfinished = not complete
        self.save_manifest()
        shutil.rmtree(self.path / _WAITING)
