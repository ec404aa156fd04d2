"""`run` and `compare`: from settings to a finished run folder, and from finished runs to one page."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from switchnet.errors import SettingsError
from switchnet.progress import Track, silent
from switchnet.reports.results import Run
from switchnet.runners import store
from switchnet.runners.experiment import Experiment, Outcome
from switchnet.runners.inputs import open_market, prepare
from switchnet.runners.settings import resolve_settings
from switchnet.runners.sheets import Sheets
from switchnet.runners.trust import remember

Step = tuple[Outcome, Callable[[Path], None]]
"""A model's outcome, and the function that saves the model itself into a folder."""


def run(
    out: str | Path | None = None,
    *,
    config: str | Path | None = None,
    overwrite: bool = False,
    progress: Track = silent,
    **settings: Any,
) -> Run:
    """Train, backtest and, if `out` is given, write the run folder.

    `settings` are the options of `switchnet run`, such as `prices=frame, model=["switching"], cost_bps=10`.
    """
    began, resolved = time.perf_counter(), resolve_settings(config, **settings)
    if out is not None:
        store.check_free(Path(out), list(resolved.models), overwrite)
    experiment = Experiment(prepare(*open_market(resolved)), progress)
    experiment.timings["load"] = time.perf_counter() - began  # type: ignore[assignment]
    return carry_out(experiment, None if out is None else Path(out), overwrite)


def carry_out(experiment: Experiment, out: Path | None, overwrite: bool = False) -> Run:
    experiment.check()
    remember(experiment.settings)

    def steps() -> Iterable[Step]:
        # Every fit comes first and goes to the cache, so that no later fault can cost any training.
        for forecaster in [experiment.forecaster(name) for name in experiment.settings.models]:
            yield experiment.trade(forecaster, experiment.score(forecaster)), forecaster.save

    if out is None:
        return experiment.assemble("run", [outcome for outcome, _ in steps()])
    return publish(experiment, out, steps(), overwrite)


def publish(experiment: Experiment, out: Path, steps: Iterable[Step], overwrite: bool) -> Run:
    """Write each model as it comes, then the pages, then the summary."""
    settings, names, outcomes = experiment.settings.plain(), list(experiment.settings.models), []
    with store.claim(out, settings, names, overwrite):
        if store.is_finished(out):  # the old run gives way only once the new one has its results
            steps = list(steps)
            store.clear(out, settings)
        shell = experiment.assemble(out.resolve().name, [])
        with experiment.timed("report"), Sheets(len(names)) as sheets:
            store.write_market(out, shell)
            for outcome, save in steps:
                save(out / outcome.result.name)
                store.write_model(out / outcome.result.name, outcome)
                sheets.draw(out, outcome.result.name, shell.benchmark, shell.simulated)
                outcomes.append(outcome)
            from switchnet.reports.run.page import write_report

            result = replace(experiment.assemble(shell.name, outcomes), folder=out)
            write_report(result, out / store.REPORT)
        store.finish(out, result, experiment.timings, experiment.device)
    return result


def compare(runs: Sequence[str | Path | Run], out: str | Path, trials: int | None = None) -> pd.DataFrame:
    """Write one page across finished runs, and return its table. `out` is an .html file, or a folder for report.html.

    `trials` is the number of variants tried, if more than are shown.
    """
    from switchnet.reports.run.page import write_comparison

    path = store.page_path(out)
    if path.name == store.REPORT and store.is_finished(path.parent):
        raise SettingsError(f"{path} is a finished run's own report. Choose another --out.")
    loaded = [item if isinstance(item, Run) else store.load_run(item) for item in runs]
    return write_comparison(loaded, path, trials).assign(simulated=any(item.simulated for item in loaded))
