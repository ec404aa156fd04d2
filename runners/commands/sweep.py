"""`sweep`: a TOML grid of runs, here or on a Ray cluster, ending in one comparison."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import pandas as pd

from switchnet.errors import SettingsError
from switchnet.feeds.filters import Universe
from switchnet.feeds.sources import Sources
from switchnet.files import write_csv
from switchnet.options import declared, setting_names
from switchnet.progress import Track, silent
from switchnet.runners import pipeline
from switchnet.runners.job import open_market, prepare
from switchnet.runners.memo import Memo
from switchnet.runners.outputs import Output
from switchnet.runners.run_folder.claiming import check_free
from switchnet.runners.run_folder.listing import is_finished
from switchnet.runners.run_folder.names import REPORT
from switchnet.runners.run_folder.reading import StoredRun, load_run
from switchnet.runners.settings import Settings, convert, read_toml, resolve_settings
from switchnet.runners.variants.cluster import run_on_ray
from switchnet.runners.variants.comparing import write_page
from switchnet.runners.variants.grid import grid
from switchnet.version import __version__

TABLE = "comparison.csv"
_SLOWEST_FIRST = setting_names("preset", Universe, "start", "end", "train_years", "seed")
"""The order in which axes vary, so that runs which share their inputs or their fits follow one another."""


def read_grid(file: Path) -> dict[str, Settings]:
    """Top-level keys are settings of every run. Each key of [grid] lists the values to try."""
    table = read_toml(file)
    axes = table.pop("grid", None)
    try:
        if not isinstance(axes, dict) or not axes or not all(isinstance(values, list) for values in axes.values()):
            raise SettingsError("It needs a [grid] table of lists, such as seed = [0, 1].")
        axes = {key.replace("-", "_"): values for key, values in axes.items()}
        if varied := axes.keys() & declared(Sources).keys():
            raise SettingsError(f"All its runs share one set of data. Move {min(varied)} above [grid].")
        axes = {key: axes[key] for key in _SLOWEST_FIRST if key in axes} | axes
        return {name: resolve_settings(**convert(table | cell, file.parent)) for name, cell in grid(axes).items()}
    except SettingsError as error:
        raise SettingsError(f"{file}: {error}") from error


def sweep(
    file: str | Path, out: str | Path, *, ray: str | None = None, overwrite: bool = False, progress: Track = silent
) -> pd.DataFrame:
    """Write a run folder for each cell under `out`, then report.html and comparison.csv. Finished cells are kept."""
    out, cells = Path(out), read_grid(Path(file))
    opened, market = open_market(next(iter(cells.values())))
    output, memo, pending = Output("sweep", overwrite, [Path(file), *opened.files]), Memo(), {}
    for name in (REPORT, TABLE):
        output.check(out / name)
    for name, settings in cells.items():
        job = prepare(replace(settings, **vars(opened.only(Sources))), market, memo)
        hashes = pipeline.check(job, memo).hashes
        if overwrite or not _is_done(out / name, job.settings, hashes):
            check_free(out / name, list(settings.models), overwrite, job.settings.files)
            pending[out / name] = job
    advance = progress("Runs of the sweep", len(pending))
    if ray is None:
        for folder, job in pending.items():
            pipeline.carry_out(job, folder, overwrite, progress, memo)
            advance(1)
    elif pending:
        run_on_ray(ray, pending, overwrite, advance)
    table = write_page([load_run(out / name) for name in cells], out / REPORT, output)
    output.write(out / TABLE, lambda path: write_csv(path, table))
    return table


def _is_done(folder: Path, settings: Settings, hashes: dict[str, str]) -> bool:
    """Finished by this release, with these settings, this data, and the same scores and code from the user."""
    if not is_finished(folder):
        return False
    run = StoredRun.open(folder)
    same_release = run.summary["versions"]["switchnet"] == __version__
    return same_release and run.settings() == settings.plain() and run.summary["data_hashes"] == hashes
