"""The run folder, a stored format. summary.json is written last: a folder without it is an unfinished run."""

from __future__ import annotations

import itertools
import json
import platform
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import tomli_w
from filelock import FileLock, Timeout

from switchnet import __version__
from switchnet.errors import DataError, SettingsError
from switchnet.files import read_csv, write_csv, write_parquet, write_text
from switchnet.reports.results import ModelResult, Run
from switchnet.reports.stats.performance import summarise
from switchnet.runners.settings import read_toml

if TYPE_CHECKING:
    from switchnet.runners.experiment import Outcome

FORMAT = 1
SUMMARY, SETTINGS, REPORT, MARKET = "summary.json", "settings.toml", "report.html", "market.csv"
SCORES_FILE, TEARSHEET = "scores.parquet", "tearsheet.html"
_HEADER = "# A switchnet run. Repeat it with: switchnet run --config settings.toml\n"
_BY_DATE, _OTHER = ("returns", "signal", "mask"), ("weights", "fills", "sectors", "seeds", "training")
_MODEL_FILES = (
    *(f"{table}.csv" for table in (*_BY_DATE, *_OTHER, "dropped")),
    *(SCORES_FILE, TEARSHEET, "given.parquet", "fit-*.safetensors", ".*.part", "model.json"),
)


def is_finished(folder: Path) -> bool:
    return (folder / SUMMARY).exists()


def unused(path: Path, taken: Callable[[Path], bool]) -> Path:
    """`path`, or the first of NAME-2, NAME-3, ... that is not taken."""
    numbered = (path.with_name(f"{path.name}-{number}") for number in itertools.count(2))
    return next(candidate for candidate in itertools.chain([path], numbered) if not taken(candidate))


def page_path(out: str | Path) -> Path:
    return Path(out) if Path(out).suffix.lower() in (".html", ".htm") else Path(out) / REPORT


def _is_ours(folder: Path) -> bool:
    return (folder / SETTINGS).is_file() and (folder / SETTINGS).read_bytes().startswith(_HEADER.strip().encode())


def check_free(folder: Path, models: list[str], overwrite: bool) -> None:
    """Refuse a folder in which a finished run, or a file that is not a run's, would be lost."""
    if any(path.is_file() for path in (folder, *folder.parents)):
        raise SettingsError(f"--out {folder} is a file, or lies under one. Name a folder.")
    if _is_ours(folder):
        if is_finished(folder) and not overwrite:
            raise SettingsError(f"{folder} holds a finished run. Choose another --out, or add --overwrite.")
    elif clashes := [name for name in (SUMMARY, SETTINGS, REPORT, MARKET, *models) if (folder / name).exists()]:
        raise SettingsError(f"{folder} has a {clashes[0]} that is not from a run. Choose another --out.")


@contextmanager
def claim(folder: Path, settings: Mapping[str, Any], models: list[str], overwrite: bool) -> Iterator[None]:
    """Hold the folder against other runs. A finished run in it stays whole until `clear` is called."""
    check_free(folder, models, overwrite)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout as error:
        raise SettingsError(f"Another run is writing to {folder}. Wait for it, or choose another --out.") from error
    with lock:
        check_free(folder, models, overwrite)
        if not is_finished(folder):
            clear(folder, settings)
        yield


def clear(folder: Path, settings: Mapping[str, Any]) -> None:
    """Remove an earlier run's files, and only those, then write the new settings."""
    if _is_ours(folder):
        for path in (folder / SUMMARY, folder / REPORT, folder / MARKET, *folder.glob(".*.part")):
            path.unlink(missing_ok=True)
        for model in [manifest.parent for manifest in folder.glob("*/model.json") if not manifest.parent.is_symlink()]:
            for path in [path for pattern in _MODEL_FILES for path in model.glob(pattern)]:
                path.unlink()
            with suppress(OSError):  # the user has put files of their own there
                model.rmdir()
    write_text(folder / SETTINGS, _HEADER + tomli_w.dumps(settings))


def write_model(folder: Path, outcome: Outcome) -> None:
    for name in (*_BY_DATE, *_OTHER):
        if (table := getattr(outcome.result, name)) is not None:
            write_csv(folder / f"{name}.csv", table.reset_index() if name in _BY_DATE else table)
    write_csv(folder / "dropped.csv", outcome.dropped)
    write_parquet(folder / SCORES_FILE, outcome.scores)


def write_market(folder: Path, run: Run) -> None:
    write_csv(folder / MARKET, run.market.reset_index())


def finish(folder: Path, run: Run, timings: Mapping[str, float], device: str) -> None:
    libraries = ("backtrader", "numpy", "pandas", "quantstats", "torch")
    summary = {
        "format": FORMAT,
        "versions": {
            "switchnet": __version__,
            "python": platform.python_version(),
            **{k: version(k) for k in libraries},
        },
        "device": device,
        "simulated": run.simulated,
        "benchmark": run.benchmark,
        "data_hashes": run.data_hashes,
        "warnings": run.warnings,
        "timings": {
            key: round(timings.get(key, 0.0), 3) for key in ("load", "features", "train", "backtest", "report")
        },
        "models": {name: summarise(model) for name, model in run.models.items()},
    }
    write_text(folder / SUMMARY, json.dumps(summary, indent=2, allow_nan=False) + "\n")


def read_summary(folder: Path) -> dict[str, Any]:
    if not is_finished(folder):
        advice = "It is unfinished: run its command again." if _is_ours(folder) else "Name the --out of a run."
        raise DataError(f"{folder} has no {SUMMARY}. {advice}")
    try:
        summary = json.loads((folder / SUMMARY).read_text(encoding="utf-8"))
        if summary["format"] > FORMAT:
            raise DataError(f"{folder} was written by a later switchnet. Upgrade to open it.")
        if not all(name.isidentifier() for name in summary["models"]):
            raise KeyError("models")
    except (json.JSONDecodeError, KeyError, TypeError) as error:
        raise DataError(f"{folder / SUMMARY} is damaged, or is not a run's. Run it again.") from error
    return summary


def read_table(path: Path) -> pd.DataFrame:
    try:
        table = read_csv(path)
    except (OSError, ValueError) as error:
        raise DataError(f"{path} is missing or damaged ({error}). Run it again.") from error
    return table.set_index("date") if path.stem in (*_BY_DATE, "market") else table


def load_run(folder: str | Path) -> Run:
    """Open a finished run. Only JSON, TOML and CSV are read."""
    folder = Path(folder)
    summary, models = read_summary(folder), {}
    for name, figures in summary["models"].items():
        paths = {table: folder / name / f"{table}.csv" for table in (*_BY_DATE, *_OTHER)}
        needed = ("returns", "weights", "fills", "signal")
        tables = {table: read_table(path) for table, path in paths.items() if table in needed or path.exists()}
        models[name] = ModelResult(name=name, ruined=figures["ruined"], **tables)
    return Run(
        name=folder.resolve().name,
        models=models,
        market=read_table(folder / MARKET),
        benchmark=summary["benchmark"],
        settings=read_toml(folder / SETTINGS),
        data_hashes=summary["data_hashes"],
        warnings=tuple(summary["warnings"]),
        simulated=summary["simulated"],
        folder=folder,
    )
