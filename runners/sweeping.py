"""`sweep`: a TOML grid of runs, here or on a Ray cluster, ending in one comparison."""

from __future__ import annotations

import logging
import tempfile
from collections.abc import Iterator
from dataclasses import fields, replace
from pathlib import Path

import pandas as pd

from switchnet.errors import SettingsError
from switchnet.feeds.market import Market
from switchnet.feeds.sources import Sources
from switchnet.files import atomic, write_csv
from switchnet.progress import Track, silent
from switchnet.runners import store
from switchnet.runners.experiment import Experiment, Memo
from switchnet.runners.inputs import Job, open_market, prepare
from switchnet.runners.replaying import grid
from switchnet.runners.running import carry_out, compare
from switchnet.runners.settings import Settings, convert, read_toml, resolve_settings
from switchnet.threads import cores

RETRIES = 5


def read_grid(file: Path) -> dict[str, Settings]:
    """Top-level keys are settings of every run. Each key of [grid] lists the values to try."""
    table = read_toml(file)
    axes = table.pop("grid", None)
    try:
        if not isinstance(axes, dict) or not axes or not all(isinstance(values, list) for values in axes.values()):
            raise SettingsError("It needs a [grid] table of lists, such as seed = [0, 1].")
        axes = {key.replace("-", "_"): values for key, values in axes.items()}
        if varied := axes.keys() & {setting.name for setting in fields(Sources)}:
            raise SettingsError(f"All its runs share one set of data. Move {min(varied)} above [grid].")
        # Cells that share their inputs or their fits follow one another.
        order = ["preset", "min_price", "min_cap", "min_volume", "max_names", "start", "end", "train_years", "seed"]
        axes = dict(sorted(axes.items(), key=lambda axis: [*order, axis[0]].index(axis[0])))
        return {name: resolve_settings(**convert(table | cell, file.parent)) for name, cell in grid(axes).items()}
    except SettingsError as error:
        raise SettingsError(f"{file}: {error}") from error


def sweep(
    file: str | Path, out: str | Path, *, ray: str | None = None, overwrite: bool = False, progress: Track = silent
) -> pd.DataFrame:
    """Write a run folder for each cell under `out`, then report.html and comparison.csv. Finished cells are kept."""
    out, cells = Path(out), read_grid(Path(file))
    if store.is_finished(out):
        raise SettingsError(f"{out} holds a finished run. Choose another --out.")
    opened, market = open_market(next(iter(cells.values())))
    memo, pending = Memo(), {}
    for name, settings in cells.items():
        job = prepare(replace(settings, **vars(opened.only(Sources))), market)
        job = replace(job, market=memo.get("cut", job.days.stop, lambda: job.market))  # noqa: B023
        experiment = Experiment(job, memo=memo)
        if overwrite or not _is_done(out / name, experiment):
            store.check_free(out / name, list(settings.models), overwrite)
            experiment.check()
            pending[name] = job
    advance = progress("Runs of the sweep", len(pending))
    if ray is None:
        for name, job in pending.items():
            carry_out(Experiment(job, progress, memo), out / name, overwrite)
            advance(1)
    elif pending:
        for name, files in _on_ray(ray, pending):
            _unpack(out / name, pending[name], files, overwrite)
            advance(1)
    table = compare([out / name for name in cells], out)
    write_csv(out / "comparison.csv", table)
    return table


def _is_done(folder: Path, experiment: Experiment) -> bool:
    """Finished with these settings, this data, and the same scores and code from the user."""
    settings = experiment.settings
    if not store.is_finished(folder) or read_toml(folder / store.SETTINGS) != settings.plain():
        return False
    return store.read_summary(folder)["data_hashes"] == experiment.hashes


def _run_cell(name: str, job: Job, market: Market) -> dict[str, bytes]:
    """On a node. The run comes back as bytes, so the nodes need no shared disk."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / name
        carry_out(Experiment(replace(job, market=market)), folder)
        return {
            path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()
        }


def _unpack(folder: Path, job: Job, files: dict[str, bytes], overwrite: bool) -> None:
    with store.claim(folder, job.settings.plain(), list(job.settings.models), overwrite):
        store.clear(folder, job.settings.plain())
        for name in sorted(files, key=lambda name: name == store.SUMMARY):
            with atomic(folder / name) as scratch:
                scratch.write_bytes(files[name])


def _on_ray(address: str, jobs: dict[str, Job]) -> Iterator[tuple[str, dict[str, bytes]]]:
    """Ray keeps one copy of the market on each node, places the cells, and runs again those whose worker is lost."""
    try:
        import ray
    except ImportError as error:
        raise SettingsError('--ray needs the cluster extra. Install it with: pip install ".[cluster]"') from error
    connected = ray.is_initialized()
    try:
        ray.init(address, ignore_reinit_error=True, logging_level=logging.ERROR)
    except (ConnectionError, ValueError) as error:
        raise SettingsError(f"No Ray cluster answers at {address}. Start one, or mend --ray.") from error
    try:
        smallest = min(
            (cpus for node in ray.nodes() if node["Alive"] and (cpus := node["Resources"].get("CPU"))), default=1
        )
        task, markets, running = ray.remote(_run_cell), {}, {}
        for name, job in jobs.items():
            settings, present = job.settings, "GPU" in ray.cluster_resources()
            if settings.networks and settings.device == "cuda" and not present:
                raise SettingsError("device is cuda, but the Ray cluster has no GPU. Use auto or cpu.")
            gpus = int(present and bool(settings.networks) and settings.device != "cpu")
            if job.days.stop not in markets:
                markets[job.days.stop] = ray.put(job.market)
            placed = task.options(num_cpus=min(smallest, cores()), num_gpus=gpus, max_retries=RETRIES, name=name)
            running[placed.remote(name, replace(job, market=None), markets[job.days.stop])] = name  # type: ignore[arg-type]
        while running:
            (done,), _ = ray.wait(list(running))
            try:
                yield running.pop(done), ray.get(done)
            except ray.exceptions.RayTaskError as error:
                raise error.cause from None
    finally:
        if not connected:
            ray.shutdown()
