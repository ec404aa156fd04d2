"""Opening a finished run. Every file is held to its digest in summary.json before it is used."""

from __future__ import annotations

import json
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd

from switchnet.errors import DataError
from switchnet.files import file_digest, read_csv
from switchnet.reports.results import ModelResult, Run
from switchnet.runners.run_folder import names

Listing = dict[str, str | None]
"""A run's files, by their path within its folder, each with its digest. Format 1 recorded no digests."""
_ALWAYS_WRITTEN = ("returns", "weights", "fills", "signal")


def is_finished(folder: Path) -> bool:
    return (folder / names.SUMMARY).exists()


def model_files(folder: Path, models: Iterable[str], patterns: Iterable[str] = names.MODEL_FILES) -> list[str]:
    """What is there under the names that those models' files take."""
    found = (path for model in models for pattern in patterns for path in (folder / model).glob(pattern))
    return [path.relative_to(folder).as_posix() for path in found]


def _format_1_listing(folder: Path, models: list[str]) -> Listing:
    needed = [f"{model}/{names.TABLES[table]}" for model in models for table in _ALWAYS_WRITTEN]
    patterns = [pattern.replace("*", "[0-9]" * 4 + ".safetensors") for pattern in names.MODEL_FILES]
    return dict.fromkeys([names.SETTINGS, names.REPORT, names.MARKET, *needed, *model_files(folder, models, patterns)])


def _stays_inside(name: str) -> bool:
    path = PurePosixPath(name)
    return not path.is_absolute() and ".." not in path.parts and not {"\\", ":"} & set(name)


def read_summary(path: Path, folder: Path) -> dict[str, Any]:
    """The summary at `path`, of the run in `folder`, in today's format."""
    try:
        summary = json.loads(path.read_text(encoding="utf-8"))
        later = summary["format"] > names.FORMAT
        if not later:
            models = list(summary["models"])
            if "switchnet" not in summary["versions"] or not all(name.isidentifier() for name in models):
                raise ValueError
            if summary["format"] == 1:
                summary["files"] = _format_1_listing(folder, models)
            if not all(map(_stays_inside, summary["files"])):
                raise ValueError
    except (ValueError, LookupError, TypeError) as error:
        raise DataError(f"{path} is damaged, or is not a run's. Restore it, or run it again.") from error
    if later:
        raise DataError(f"{folder} was written by a later switchnet. Upgrade to open it.")
    return summary


@dataclass(frozen=True, eq=False)
class StoredRun:
    folder: Path
    summary: dict[str, Any]
    strict: bool = True
    """False lets the audit read files that have changed, so as to say what is wrong in them."""

    @classmethod
    def open(cls, folder: str | Path, strict: bool = True) -> StoredRun:
        folder = Path(folder)
        if not is_finished(folder):
            begun = (folder / names.LOCK).exists()
            advice = "It is unfinished: run its command again." if begun else "Name the --out of a run."
            raise DataError(f"{folder} has no {names.SUMMARY}. {advice}")
        return cls(folder, read_summary(folder / names.SUMMARY, folder), strict)

    @property
    def files(self) -> Listing:
        return self.summary["files"]

    def is_intact(self, name: str) -> bool:
        path = self.folder / name
        return path.is_file() and self.files.get(name) in (None, file_digest(path))

    def path(self, name: str) -> Path:
        """Of one of the run's files, which must be as it was written."""
        if self.strict and not self.is_intact(name):
            raise DataError(
                f"{self.folder / name} is missing, or has changed since the run wrote it. Restore it, or run it again."
            )
        return self.folder / name

    def saved_model(self, model: str) -> list[Path]:
        """The files from which the model itself is loaded."""
        own = [name for name in self.files if PurePosixPath(name).parent.name == model]
        return [self.path(name) for name in own if any(map(PurePosixPath(name).match, names.SAVED_MODEL))]

    def scores(self, model: str) -> pd.DataFrame:
        return pd.read_parquet(self.path(f"{model}/{names.SCORES}"))

    def _table(self, name: str) -> pd.DataFrame:
        path = self.path(name)
        try:
            return read_csv(path)
        except (OSError, ValueError) as error:
            raise DataError(f"{path} is missing or damaged ({error}). Restore it, or run it again.") from error

    def _model(self, name: str) -> ModelResult:
        tables = {}
        for key, file in names.TABLES.items():
            if f"{name}/{file}" in self.files:
                table = self._table(f"{name}/{file}")
                tables[key] = table.set_index("date") if key in names.BY_DATE else table
        figures = self.summary["models"][name]
        if self.strict and len(tables["returns"]) != figures["days"]:  # all that can be told of format 1
            raise DataError(f"{self.folder / name} has lost some of its days. Restore it, or run it again.")
        return ModelResult(name=name, ruined=figures["ruined"], **tables)

    def settings(self) -> dict[str, Any]:
        table = tomllib.loads(self.path(names.SETTINGS).read_text(encoding="utf-8"))
        return {key: value for key, value in table.items() if key != names.INFERRED}

    def load(self) -> Run:
        return Run(
            name=self.folder.resolve().name,
            models={name: self._model(name) for name in self.summary["models"]},
            market=self._table(names.MARKET).set_index("date"),
            benchmark=self.summary["benchmark"],
            settings=self.settings(),
            data_hashes=self.summary["data_hashes"],
            warnings=tuple(self.summary["warnings"]),
            simulated=self.summary["simulated"],
            folder=self.folder,
        )


def load_run(folder: str | Path) -> Run:
    """Open a finished run. Only JSON, TOML and CSV are read."""
    return StoredRun.open(folder).load()
