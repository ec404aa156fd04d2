"""Reopening a finished run's settings and data, for the commands that work on one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from switchnet.errors import SettingsError
from switchnet.feeds.market import Market
from switchnet.models.baselines import ScoreTable
from switchnet.models.recipes import SCORES, split_model
from switchnet.options import Options, flag
from switchnet.runners import store
from switchnet.runners.inputs import data_hashes
from switchnet.runners.settings import Settings, convert, resolve_settings
from switchnet.runners.trust import require_trust


def stored_settings(folder: Path, changes: Mapping[str, Any], *allowed: type[Options] | str) -> Settings:
    """The run's settings, with `changes`, which may touch only the `allowed` groups and keys."""
    store.read_summary(folder)
    keys = {key for item in allowed for key in ([item] if isinstance(item, str) else [f.name for f in fields(item)])}
    if refused := sorted(convert(changes).keys() - keys):
        raise SettingsError(f"{flag(refused[0])} cannot change for a finished run. Start a new one.")
    settings = resolve_settings(folder / store.SETTINGS, **changes)
    if settings.scores is not None and changes.get("scores") is None:
        return replace(settings, scores=folder / SCORES / ScoreTable.FILE)
    return settings


def choose_models(settings: Settings, asked: str | Sequence[str] | None, needs_code: bool = True) -> Settings:
    """Narrow a run to some of its models (default: all). One asked for as file.py:Class takes that code."""
    chosen = {}
    for model in [asked] if isinstance(asked, str) else asked or settings.models:
        name = model if model in settings.models else split_model(model)[1]
        if name not in settings.models:
            raise SettingsError(f"The run has no model {name}. It has: {', '.join(settings.models)}.")
        if name == model and name in settings.networks and needs_code:
            require_trust(settings.models[name])
        chosen[name] = settings.models[name] if name == model else model
    scores = settings.scores if chosen.pop(SCORES, None) else None
    return replace(settings, model=convert({"model": list(chosen.values())})["model"], scores=scores)


def changed_data(folder: Path, market: Market) -> list[str]:
    """Which of the inputs that decide scores differ from the run's."""
    then, now = store.read_summary(folder)["data_hashes"], data_hashes(market)
    return [role for role in ("prices", "index", "vix", "members") if then.get(role) != now.get(role)]
