"""`replay`: a finished run's models traded on other terms or other data, with no training."""

from __future__ import annotations

import itertools
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from switchnet.errors import SettingsError
from switchnet.feeds.sources import Sources
from switchnet.files import atomic
from switchnet.models.baselines import ScoreTable
from switchnet.models.forecaster import MANIFEST, Forecaster
from switchnet.progress import Track, silent
from switchnet.reports.results import Run
from switchnet.runners import store
from switchnet.runners.experiment import Experiment, Memo
from switchnet.runners.inputs import open_market, prepare
from switchnet.runners.running import Step, compare, publish
from switchnet.runners.scoring import Scored
from switchnet.runners.stored import changed_data, choose_models, stored_settings
from switchnet.strategies.terms import Terms

MAX_VARIANTS = 1000


def grid(axes: dict[str, Sequence[Any]]) -> dict[str, dict[str, Any]]:
    """Every combination, under a folder name made of the values that vary."""
    count = 1
    for key, values in axes.items():
        if not values or len(set(map(repr, values))) < len(values):
            raise SettingsError(f"{key} must list at least one value, and each only once.")
        if (count := count * len(values)) > MAX_VARIANTS:
            raise SettingsError(f"That is more than {MAX_VARIANTS:,} variants. List fewer values.")
    cells = [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]
    names = [
        "_".join(f"{key}-{_word(cell[key])}" for key in axes if len(axes[key]) > 1)[:120] or "run" for cell in cells
    ]
    if len({name.lower() for name in names}) < len(names):
        names = [f"{number + 1}_{name}" for number, name in enumerate(names)]
    return dict(zip(names, cells, strict=True))


def _word(value: Any) -> str:
    if isinstance(value, list | tuple):
        return "+".join(map(_word, value))
    text = f"{value:g}" if isinstance(value, float) else Path(str(value)).name.rpartition(":")[2]
    return "".join(letter if letter.isalnum() or letter in ".-" else "-" for letter in text)


def replay(
    run: str | Path,
    out: str | Path | None = None,
    *,
    model: str | Sequence[str] | None = None,
    overwrite: bool = False,
    progress: Track = silent,
    **changes: Any,
) -> list[Run]:
    """Trade the run's models once for each combination of `changes`, such as `cost_bps=[0, 20], lag=2`.

    One combination makes `out` a run folder. Several make a run folder each under it, beside one report.html.
    """
    folder, terms = Path(run), {setting.name for setting in fields(Terms)}
    listed = {key: value for key, value in changes.items() if key in terms and value is not None}
    cells = grid({key: value if isinstance(value, list | tuple) else [value] for key, value in listed.items()})
    variants = {
        name: stored_settings(folder, changes | cell, Terms, Sources, "end", "device") for name, cell in cells.items()
    }
    targets = {name: out and (Path(out) / name if len(cells) > 1 else Path(out)) for name in cells}
    for name, target in targets.items():
        if target and target.resolve() == folder.resolve():
            raise SettingsError(f"--out is the run itself, {folder}. Choose another folder.")
        if target:
            store.check_free(target, list(variants[name].models), overwrite)
    opened, market = open_market(next(iter(variants.values())))
    source, memo, results = store.load_run(folder), Memo(), []
    sources = vars(opened.only(Sources))
    if changes.get("end") is None and any(changes.get(key) is not None for key in ("data", "prices")):
        sources["end"] = None  # new data is traded to its own end
    jobs = {name: prepare(replace(settings, **sources), market) for name, settings in variants.items()}
    then = source.settings["end"]
    changed = changed_data(folder, market.until(pd.Timestamp(then)))
    for name, job in jobs.items():
        rescore, last = bool(changed) or job.settings.end != then, job.market.dates[-1]
        note = f"The data is not what {source.name} ran on, and its fits were not renewed."
        warnings = job.warnings + (note,) * (bool(changed) or last.year > then.year)
        job = replace(job, settings=choose_models(job.settings, model, needs_code=rescore), warnings=warnings)
        experiment = Experiment(job, progress, memo)
        steps = _steps(experiment, source, folder, rescore)
        if target := targets[name]:
            results.append(publish(experiment, target, steps, overwrite))
        else:
            results.append(experiment.assemble(name, [outcome for outcome, _ in steps]))
    if out and len(results) > 1:
        compare(results, out)
    return results


def _steps(experiment: Experiment, source: Run, folder: Path, rescore: bool) -> Iterator[Step]:
    """On the run's own data its stored daily scores are what its models would say, so no model is loaded."""
    for name, model in experiment.settings.models.items():
        if rescore:
            forecaster = Forecaster.load(folder / name, experiment.settings.device, model)
            scored = experiment.score(forecaster)
        else:
            old, table = source.models[name], pd.read_parquet(folder / name / store.SCORES_FILE)
            forecaster = ScoreTable(table, experiment.universe, name)
            scored = Scored(table, old.signal, old.mask, old.training)
        yield experiment.trade(forecaster, scored), partial(_copy_model, folder / name)


def _copy_model(source: Path, target: Path) -> None:
    for path in (source / MANIFEST, *source.glob("fit-*.safetensors"), *source.glob(ScoreTable.FILE)):
        with atomic(target / path.name) as scratch:
            shutil.copyfile(path, scratch)
