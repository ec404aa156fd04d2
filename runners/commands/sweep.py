"""`sweep`: a TOML grid of runs, here or on a Ray cluster, ending in one comparison."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from switchnet.errors import SettingsError
from switchnet.feeds.filters import Universe
from switchnet.feeds.sources import ROLES, Sources
from switchnet.files import write_csv
from switchnet.options import declared, setting_names
from switchnet.progress import Track, silent
from switchnet.runners import pipeline
from switchnet.runners.job import Job, open_market, prepare
from switchnet.runners.memo import Memo
from switchnet.runners.outputs import Output
from switchnet.runners.run_folder.claiming import check_free
from switchnet.runners.run_folder.listing import is_finished
from switchnet.runners.run_folder.names import REPORT
from switchnet.runners.run_folder.reading import StoredRun, load_run
from switchnet.runners.run_folder.sheets import warm_up
from switchnet.runners.settings import Settings, convert, read_toml, resolve_settings
from switchnet.runners.variants.cluster import run_on_ray
from switchnet.runners.variants.comparing import write_page
from switchnet.runners.variants.grid import grid
from switchnet.version import __version__

TABLE = "comparison.csv"
_SLOWEST_FIRST = setting_names(Sources, "preset", Universe, "start", "end", "train_years", "seed")
"""The order in which axes vary, so that runs which share their inputs or their fits follow one another."""


def _cells(table: Mapping[str, Any], base: Path) -> dict[str, Settings]:
    shared = dict(table)
    axes = shared.pop("grid", None)
    if not isinstance(axes, dict) or not axes or not all(isinstance(each, list | range) for each in axes.values()):
        raise SettingsError("A sweep needs a [grid] table of lists, such as seed = [0, 1].")
    axes = {key.replace("-", "_"): values for key, values in axes.items()}
    if varied := axes.keys() & {"data", "prices"}:
        raise SettingsError(f"All its runs share one set of prices. Move {min(varied)} above [grid].")
    axes = {key: axes[key] for key in _SLOWEST_FIRST if key in axes} | axes
    return {name: resolve_settings(**convert(shared | cell, base)) for name, cell in grid(axes).items()}


def read_grid(file: Path) -> dict[str, Settings]:
    """Top-level keys are settings of every run. Each key of [grid] lists the values to try."""
    table = read_toml(file)
    try:
        return _cells(table, file.parent)
    except SettingsError as error:
        raise SettingsError(f"{file}: {error}") from error


def _data_named(settings: Settings) -> list[object]:
    """Tables count by their identity, since they cannot be compared."""
    tables = [id(table) for role in ROLES for table in settings.tables(role) if not isinstance(table, str | Path)]
    stored = settings.plain()
    return [tables, *(stored.get(key) for key in declared(Sources))]


class _Shared:
    """What cells in a row on the same data share. It is dropped when the data changes."""

    def __init__(self) -> None:
        self._newest = Memo()

    def memo(self, settings: Settings) -> Memo:
        return self._newest.get("memo", _data_named(settings), Memo)

    def job(self, settings: Settings) -> Job:
        memo = self.memo(settings)
        opened, market = memo.get("market", None, lambda: open_market(settings))
        return prepare(replace(settings, **vars(opened.only(Sources))), market, memo)

    def checked(self, settings: Settings) -> tuple[Settings, dict[str, str]]:
        """The job's settings and hashes. The job itself is let go, as it would keep each variant's data in memory."""
        job = self.job(settings)
        return job.settings, pipeline.check(job, self.memo(settings)).hashes


def sweep(
    file: str | Path | Mapping[str, Any],
    out: str | Path,
    *,
    ray: str | None = None,
    overwrite: bool = False,
    progress: Track = silent,
) -> pd.DataFrame:
    """Write a run folder for each cell under `out`, then report.html and comparison.csv. Finished cells are kept.

    `file` is a TOML file, or a dict like it: `{"data": "folder", "grid": {"seed": [0, 1]}}`.
    """
    cells, inputs = (_cells(file, Path()), []) if isinstance(file, Mapping) else (read_grid(Path(file)), [Path(file)])
    out, shared, pending = Path(out), _Shared(), dict[Path, Settings]()
    for name, settings in cells.items():
        resolved, hashes = shared.checked(settings)
        inputs += resolved.files
        if overwrite or not _is_done(out / name, resolved, hashes):
            check_free(out / name, list(settings.models), overwrite, resolved.files)
            pending[out / name] = settings
    output = Output("sweep", overwrite, list(set(inputs)))
    for name in (REPORT, TABLE):
        output.check(out / name)
    advance = progress("Runs of the sweep", len(pending))
    if pending:
        if ray is None:
            _run_here(pending, shared, overwrite, progress, advance)
        else:
            run_on_ray(ray, {folder: shared.job(settings) for folder, settings in pending.items()}, overwrite, advance)
    table = write_page([load_run(out / name) for name in cells], out / REPORT, output)
    output.write(out / TABLE, lambda path: write_csv(path, table))
    return table


def _run_here(
    cells: Mapping[Path, Settings], shared: _Shared, overwrite: bool, track: Track, advance: Callable[[int], None]
) -> None:
    """Each cell is written while the next is traded, since writing mostly waits for the disk and the tear sheets."""
    with ThreadPoolExecutor(1) as writer:
        writing: Future[Any] = writer.submit(warm_up)
        for folder, settings in cells.items():
            run = pipeline.carry_out(shared.job(settings), None, track=track, memo=shared.memo(settings))
            writing.result()
            writing = writer.submit(run.save, folder, overwrite=overwrite)
            advance(1)
        writing.result()


def _is_done(folder: Path, settings: Settings, hashes: dict[str, str]) -> bool:
    """Finished by this release, with these settings, this data, and the same scores and code from the user."""
    if not is_finished(folder):
        return False
    run = StoredRun.open(folder)
    same_release = run.summary["versions"]["switchnet"] == __version__
    return same_release and run.settings() == settings.plain() and run.summary["data_hashes"] == hashes
