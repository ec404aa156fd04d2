"""A finished run's settings, models and data, for the commands that work on one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from switchnet.errors import SettingsError
from switchnet.feeds.market import Market
from switchnet.models.forecaster import Forecaster
from switchnet.models.manifest import GIVEN
from switchnet.models.registry import SCORES, TABLE, Model, parse_model
from switchnet.options import Options, flag, setting_names
from switchnet.runners.given_scores import MOVED, refuse_closed_days_at_no_lag
from switchnet.runners.job import Job, data_hashes
from switchnet.runners.pipeline import unfitted
from switchnet.runners.run_folder import names
from switchnet.runners.run_folder.reading import StoredRun
from switchnet.runners.settings import Settings, convert, resolve_settings
from switchnet.runners.trust import require_trust


def stored_settings(run: StoredRun, changes: Mapping[str, Any], *allowed: type[Options] | str) -> Settings:
    """The run's settings, with `changes`, which may touch only the `allowed` groups and keys."""
    changes = convert(changes)
    if refused := sorted(changes.keys() - set(setting_names(*allowed))):
        raise SettingsError(f"{flag(refused[0])} cannot change for a finished run. Start a new one.")
    # Whatever the data, the run's fits serve from its own start.
    settings = resolve_settings(run.path(names.SETTINGS), start=run.settings()["start"], **changes)
    if settings.scores is None or "scores" in changes:
        return settings
    if run.summary["format"] == 1 and any(note.startswith(MOVED) for note in run.summary["warnings"]):
        refuse_closed_days_at_no_lag(settings, "a date")  # that format kept only the days that they were moved to
    return replace(settings, scores=run.path(f"{SCORES}/{GIVEN}").absolute())


def choose_models(settings: Settings, asked: str | Sequence[str] | None, needs_code: bool = True) -> Settings:
    """Narrow a run to some of its models (default: all). One asked for as file.py:Class takes that code."""
    chosen: dict[str, Model] = {}
    for text in [asked] if isinstance(asked, str) else asked or settings.models:
        model = settings.models.get(text) or parse_model(text)
        if model.name not in settings.models:
            raise SettingsError(f"The run has no model {model.name}. It has: {', '.join(settings.models)}.")
        if text in settings.models and needs_code:
            require_trust(model)
        chosen[model.name] = model
    models = convert({"model": [str(model) for model in chosen.values() if model.kind is not TABLE]})["model"]
    return replace(settings, model=models, scores=settings.scores if SCORES in chosen else None)


def stored_forecaster(run: StoredRun, job: Job, model: Model) -> Forecaster:
    """The model as the run saved it, on the job's universe. A user's table is the job's own."""
    if model.kind is TABLE:
        return unfitted(job, model)
    run.saved_model(model.name)
    forecaster = Forecaster.load(run.folder / model.name, model=str(model))
    forecaster.universe, forecaster.device = job.universe, job.settings.device
    return forecaster


def changed_data(run: StoredRun, market: Market) -> list[str]:
    """Which of the inputs that decide scores differ from the run's."""
    then, now = run.summary["data_hashes"], data_hashes(market)
    return [role for role in ("prices", "index", "vix", "members") if then.get(role) != now.get(role)]
