"""A finished run's settings, models and data, for the commands that work on one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from switchnet.errors import DataError, SettingsError
from switchnet.feeds.hashes import SCORING_ROLES, data_hashes
from switchnet.feeds.market import Market
from switchnet.feeds.sources import Source
from switchnet.models.folds import Period, has_history
from switchnet.models.forecaster import Forecaster
from switchnet.models.manifest import GIVEN
from switchnet.models.registry import BLEND, SCORES, TABLE, Model, model_texts, parse_model
from switchnet.options import Options, flag, setting_names
from switchnet.progress import Track, silent
from switchnet.runners.given_scores import MOVED, refuse_closed_days_at_no_lag
from switchnet.runners.job import Job
from switchnet.runners.pipeline import unfitted, walk_for
from switchnet.runners.run_folder import names
from switchnet.runners.run_folder.reading import StoredRun
from switchnet.runners.settings import IN_MEMORY, Settings, convert, resolve_settings
from switchnet.runners.trust import require_trust


def stored_settings(run: StoredRun, changes: Mapping[str, Any], *allowed: type[Options] | str) -> Settings:
    """The run's settings, with `changes`, which may touch only the `allowed` groups and keys."""
    changes = convert(changes)
    if refused := sorted(changes.keys() - set(setting_names(*allowed))):
        raise SettingsError(f"{flag(refused[0])} cannot change for a finished run. Start a new one.")
    new = changes.pop("scores", {})
    # Whatever the data, the run's fits serve from its own start.
    settings = resolve_settings(run.path(names.SETTINGS), start=run.settings()["start"], **changes)
    not_stored = {key for key, source in settings.sources if isinstance(source, str) and source == IN_MEMORY}
    settings = replace(settings, **{key: tables for key, tables in run.in_memory.items() if key in not_stored})
    return _with_scores(run, settings, new) if settings.scores or new else settings


def _with_scores(run: StoredRun, settings: Settings, new: dict[str, Source]) -> Settings:
    """The run's own copy of each table of scores, unless there is a `new` one of its name."""
    own = settings.scores or {}
    if new.keys() == {SCORES} and len(own) == 1:  # a path with no name, for the run's only table
        new = dict(zip(own, new.values(), strict=True))
    if unknown := new.keys() - own.keys():
        raise SettingsError(f"The run has no table of scores named {min(unknown)}. It has: {', '.join(own) or 'none'}.")
    if not new and run.summary["format"] == 1 and any(note.startswith(MOVED) for note in run.summary["warnings"]):
        refuse_closed_days_at_no_lag(settings, "a date")  # that format kept only the days that they were moved to
    return replace(settings, scores={name: run.path(f"{name}/{GIVEN}").absolute() for name in own} | new)


def choose_models(settings: Settings, asked: Any, needs_code: bool = True) -> Settings:
    """Narrow a run to some of its models (default: all), and to the parts of a blend among them.

    One that is asked for as file.py:Class, or as an object, takes that code.
    """
    known, chosen = settings.models, dict[str, Model]()
    for text in model_texts(asked or list(known)):
        model = known.get(text) or parse_model(text)
        if model.name not in known:
            raise SettingsError(f"The run has no model {model.name}. It has: {', '.join(known)}.")
        if model != (own := known[model.name]) and not (model.is_own and own.is_own):
            raise SettingsError(f"--model {text} is not the run's {own.name}. Name that alone, or start a new run.")
        chosen[model.name] = model
    blended = BLEND.name in chosen
    if blended:
        chosen = {name: known[name] for name in settings.blend_weights} | chosen
    for model in chosen.values():
        if needs_code and model is known[model.name]:
            require_trust(model)
    return replace(
        settings,
        model=convert({"model": [str(model) for model in chosen.values() if model.source]})["model"],
        scores={name: source for name, source in (settings.scores or {}).items() if name in chosen},
        blend=settings.blend if blended else None,
    )


def stored_forecaster(run: StoredRun, job: Job, model: Model) -> Forecaster:
    """The model as the run saved it, on the job's universe. A user's table is the job's own."""
    if model.kind in (TABLE, BLEND):
        parts = job.settings.blend_weights if model.kind is BLEND else {}
        return unfitted(job, model).made_of(
            {name: stored_forecaster(run, job, job.settings.models[name]) for name in parts}
        )
    run.saved_model(model.name)
    forecaster = Forecaster.load(run.folder / model.name, model=str(model))
    forecaster.universe, forecaster.device = job.universe, job.settings.device
    return _without_lost_fits(forecaster, job)


def _without_lost_fits(forecaster: Forecaster, job: Job) -> Forecaster:
    """An estimator's fits are kept only in the cache. Those that the job needs, and that are gone, are made again."""
    bars = job.market.bars
    serving = {fit.period for date in bars.dates[job.scored_days.start :] if (fit := forecaster.fit_for(date))}
    if not (lost := forecaster.lacks(serving)):
        return forecaster
    refitted = refit(forecaster, job, lost)
    refitted.notes = [*forecaster.notes, f"The fits of {forecaster.name} were not in the cache, and were made again."]
    return refitted


def refit(forecaster: Forecaster, job: Job, periods: Sequence[Period], track: Track = silent) -> Forecaster:
    if not has_history(job.market.bars, periods[0], job.settings.train_years):
        raise DataError(f"The prices are too short to fit {forecaster.name} for {periods[0]}. Supply more history.")
    walk = walk_for(job, periods)
    forecaster.check(walk)
    return forecaster.fit(walk, track)


def changed_data(run: StoredRun, market: Market) -> list[str]:
    """Which of the inputs that decide scores differ from the run's."""
    then, now = run.summary["data_hashes"], data_hashes(market)
    return [role for role in SCORING_ROLES if then.get(role) != now.get(role)]
