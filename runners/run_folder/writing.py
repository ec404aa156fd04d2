"""Writing a run's files. summary.json comes last, and lists all the others with their digests."""

from __future__ import annotations

import platform
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import tomli_w

from switchnet.files import atomic, file_digest, write_csv, write_parquet, write_text
from switchnet.reports.results import ModelResult, Run, summarise
from switchnet.reports.run import page
from switchnet.runners.run_folder import names
from switchnet.runners.run_folder.listing import summary_text
from switchnet.runners.run_folder.sheets import drawing_sheets
from switchnet.version import __version__

_LIBRARIES = ("backtrader", "numpy", "pandas", "quantstats", "torch")


@dataclass(frozen=True, eq=False)
class Outcome:
    """One model's result, with the parts that are stored but not reported."""

    result: ModelResult
    scores: pd.DataFrame
    dropped: pd.DataFrame
    warnings: tuple[str, ...]
    save_model: Callable[[Path], None]

    def __getstate__(self) -> dict[str, Any]:
        """A user's network cannot be pickled, so a pickled `Run` takes its files along instead."""
        with TemporaryDirectory() as scratch:
            self.save_model(Path(scratch))
            return vars(self) | {"save_model": copier(Path(scratch).iterdir())}


def copier(paths: Iterable[Path]) -> Callable[[Path], None]:
    """Reads the files now, and writes them into the folder that it is later called with."""
    return partial(_write_files, {path.name: path.read_bytes() for path in paths})


def _write_files(files: Mapping[str, bytes], folder: Path) -> None:
    for name, content in files.items():
        with atomic(folder / name) as scratch:
            scratch.write_bytes(content)


def _write_model(folder: Path, outcome: Outcome) -> None:
    outcome.save_model(folder)
    for key, file in names.TABLES.items():
        table = vars(outcome.result)[key]
        if table is not None:
            write_csv(folder / file, table.reset_index() if key in names.BY_DATE else table)
    write_csv(folder / names.DROPPED, outcome.dropped)
    write_parquet(folder / names.SCORES, outcome.scores)


def write_tables(folder: Path, run: Run, outcomes: Sequence[Outcome], inferred: Sequence[str]) -> None:
    """All but the pages and the summary. `inferred` names the settings that the data decided."""
    settings: dict[str, Any] = run.settings | {names.INFERRED: {key: run.settings[key] for key in inferred}}
    write_text(folder / names.SETTINGS, f"{names.SETTINGS_HEADER}\n{tomli_w.dumps(settings)}")
    write_csv(folder / names.MARKET, run.market.reset_index())
    for outcome in outcomes:
        _write_model(folder / outcome.result.name, outcome)


def write_results(folder: Path, run: Run, outcomes: Sequence[Outcome], inferred: Sequence[str]) -> None:
    """All but the summary."""
    with drawing_sheets(folder, run):
        write_tables(folder, run, outcomes, inferred)
        page.write_report(run, folder / names.REPORT)


def write_summary(folder: Path, run: Run, timings: Mapping[str, float], device: str) -> None:
    versions = {"switchnet": __version__, "python": platform.python_version()}
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    summary = {
        "format": names.FORMAT,
        "versions": versions | {library: version(library) for library in _LIBRARIES},
        "device": device,
        "simulated": run.simulated,
        "benchmark": run.benchmark,
        "data_hashes": run.data_hashes,
        "warnings": run.warnings,
        "timings": {phase: round(seconds, 3) for phase, seconds in timings.items()},
        "models": {name: summarise(model) for name, model in run.models.items()},
        "files": {path.relative_to(folder).as_posix(): file_digest(path) for path in files},
    }
    write_text(folder / names.SUMMARY, summary_text(summary))
