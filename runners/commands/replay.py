"""`replay`: a finished run's models traded on other terms or other data, with no training."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from switchnet.errors import SettingsError
from switchnet.feeds.sources import Sources
from switchnet.models.baselines import ScoreTable
from switchnet.models.folds import Period
from switchnet.models.registry import TABLE
from switchnet.models.scoring import Scored
from switchnet.options import declared
from switchnet.progress import Track, silent
from switchnet.reports.results import Run
from switchnet.runners import pipeline
from switchnet.runners.documenting import lists_settings
from switchnet.runners.job import Job, open_market, prepare
from switchnet.runners.keywords import ReplayKeywords
from switchnet.runners.memo import Memo
from switchnet.runners.outputs import Output
from switchnet.runners.reopening import changed_data, choose_models, stored_forecaster, stored_settings
from switchnet.runners.run_folder.claiming import check_free
from switchnet.runners.run_folder.names import REPORT
from switchnet.runners.run_folder.reading import StoredRun
from switchnet.runners.run_folder.sheets import warm_up
from switchnet.runners.run_folder.writing import Outcome, copier
from switchnet.runners.settings import Settings
from switchnet.runners.variants.comparing import write_page
from switchnet.runners.variants.grid import grid
from switchnet.strategies.terms import Terms


@lists_settings
def replay(
    run: str | Path | Run,
    out: str | Path | None = None,
    *,
    model: Any = None,
    overwrite: bool = False,
    progress: Track = silent,
    **changes: Unpack[ReplayKeywords],
) -> list[Run]:
    """Trade the run's models once for each combination of `changes`, such as `cost_bps=[0, 20], lag=2`.

    One combination makes `out` a run folder. Several make a run folder each under it, beside one report.html.
    """
    stored, output = StoredRun.open(run), Output("replay", overwrite)
    source, variants = stored.load(), _variants(stored, model, dict(changes))
    folders = {} if out is None else _free_folders(stored, variants, Path(out), output)
    opened, market = open_market(next(iter(variants.values())))
    other_data, memo = bool(changed_data(stored, market.until(pd.Timestamp(source.settings["end"])))), Memo()
    jobs = {
        name: prepare(replace(settings, **vars(opened.only(Sources))), market, memo, fitted=True)
        for name, settings in variants.items()
    }
    results = []
    for name, job in jobs.items():
        clock = pipeline.Clock()
        with clock.timing("backtest"):
            plan, outcomes = _trade(stored, source, job, model, other_data, progress, memo)
        if name in folders:
            with pipeline.claimed(job, folders[name], overwrite) as staging:
                results.append(pipeline.write(plan, outcomes, folders[name], staging, clock))
        else:
            results.append(pipeline.assemble(plan, outcomes, name, clock))
    if out is not None and len(results) > 1:
        write_page(results, Path(out) / REPORT, output)
    return results


def _variants(stored: StoredRun, model: Any, changes: dict[str, Any]) -> dict[str, Settings]:
    terms = {key: value for key, value in changes.items() if key in declared(Terms) and value is not None}
    cells = grid({key: value if isinstance(value, list | tuple) else [value] for key, value in terms.items()})
    allowed = Terms, Sources, "end", "device"
    return {
        name: choose_models(stored_settings(stored, changes | cell, *allowed), model, needs_code=False)
        for name, cell in cells.items()
    }


def _free_folders(stored: StoredRun, variants: dict[str, Settings], out: Path, output: Output) -> dict[str, Path]:
    folders = {name: out / name if len(variants) > 1 else out for name in variants}
    if len(variants) > 1:
        output.check(out / REPORT)
    for name, folder in folders.items():
        if folder.resolve() == stored.folder.resolve():
            raise SettingsError(f"--out is the run itself, {stored.folder}. Choose another folder.")
        check_free(folder, list(variants[name].models), output.overwrite, variants[name].files)
    warm_up()
    return folders


def _trade(
    stored: StoredRun,
    source: Run,
    job: Job,
    model: Any,
    other_data: bool,
    track: Track,
    memo: Memo,
) -> tuple[pipeline.Plan, list[Outcome]]:
    """On the run's own data and days, its stored scores are what its models would say, so none is loaded."""
    then, last = source.settings["end"], job.market.dates[-1].date()
    rescore = other_data or last != then
    if rescore:
        choose_models(job.settings, model)  # the user's code is about to run, so it must be trusted
    recipe = job.settings.recipe()
    if other_data or Period.of(np.datetime64(last), recipe) > Period.of(np.datetime64(then), recipe):
        note = f"The data is not what {source.name} ran on, and its fits were not renewed."
        job = replace(job, warnings=(*job.warnings, note))
    earlier = {key: value for key, value in source.data_hashes.items() if key.startswith("code of ")}
    tables = [pipeline.unfitted(job, own) for own in job.settings.models.values() if own.kind is TABLE]
    plan = pipeline.Plan(job, pipeline.walk_for(job, (), memo), [], pipeline.hashes_of(job, tables, memo) | earlier)
    outcomes = []
    for name, own in job.settings.models.items():
        if rescore or own.kind is TABLE:
            outcome = pipeline.evaluate(plan, stored_forecaster(stored, job, own), track, memo)
        else:
            old, scores = source.models[name], memo.get(("stored", name), None, partial(stored.scores, name))
            scored = Scored(scores, old.signal, old.mask, old.training, old.decay, old.importance)
            outcome = pipeline.trade(job, ScoreTable(scores, job.universe, name), scored)
        if own.kind is not TABLE:
            outcome = replace(outcome, save_model=copier(stored.saved_model(name)))
        outcomes.append(outcome)
    return plan, outcomes
