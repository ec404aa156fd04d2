"""Opening a finished run. Every file is held to its digest in summary.json before it is used."""

from __future__ import annotations

import shutil
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd

from switchnet.errors import DataError
from switchnet.files import atomic, file_digest, read_csv, write_text
from switchnet.reports.results import ModelResult, Run
from switchnet.runners.run_folder import names
from switchnet.runners.run_folder.claiming import claim
from switchnet.runners.run_folder.listing import Listing, is_finished, read_summary, summary_text


@dataclass(frozen=True, eq=False)
class StoredRun:
    folder: Path
    summary: dict[str, Any]
    strict: bool = True
    """False lets the audit read files that have changed, so as to say what is wrong in them."""
    in_memory: Mapping[str, Any] = field(default_factory=dict)
    """The settings that were Python objects, if the run was made in this process."""

    @classmethod
    def open(cls, run: str | Path | Run, strict: bool = True) -> StoredRun:
        """A `Run` keeps the digests that it knew, so another run that has taken its folder is never read for it."""
        if isinstance(run, Run):
            keeper = run.kept_by()
            return cls(keeper.folder, keeper.summary, strict, keeper.in_memory)
        folder = Path(run)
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
        read_scores = partial(self._anchored().scores, name) if (self.folder / name / names.SCORES).exists() else None
        return ModelResult(name=name, ruined=figures["ruined"], read_scores=read_scores, **tables)

    def _anchored(self) -> StoredRun:
        """The same run, wherever the working directory moves."""
        return replace(self, folder=self.folder.absolute())

    def settings(self) -> dict[str, Any]:
        table = tomllib.loads(self.path(names.SETTINGS).read_text(encoding="utf-8"))
        if self.summary["format"] == 1 and table["preset"] == "enhanced":
            table["preset"] = "default"  # that name now stands for another recipe, which was chosen on other dates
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
            keeper=self._anchored(),
        )

    def save(self, out: Path, overwrite: bool) -> Run:
        """Copy the run's own files."""
        if out.resolve() != self.folder.resolve():
            with claim(out, list(self.summary["models"]), overwrite, ()) as staging:
                for name in self.files:
                    with atomic(staging / name) as scratch:
                        shutil.copyfile(self.path(name), scratch)
                write_text(staging / names.SUMMARY, summary_text(self.summary))
        return replace(self, folder=out).load()


def load_run(folder: str | Path | Run) -> Run:
    """Open a finished run. Only JSON, TOML and CSV are read, and Parquet if scores are asked for."""
    return folder if isinstance(folder, Run) else StoredRun.open(folder).load()
