"""From the strategy's parameters to settings. Every setting of `run` is one, and None means not given."""

from __future__ import annotations

import copy
import difflib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from switchnet.errors import SettingsError
from switchnet.feeds.backtrader_feeds import INDEX, VIX
from switchnet.feeds.filters import Universe
from switchnet.feeds.sources import Sources
from switchnet.models.forecaster import Forecaster
from switchnet.models.recipes import Training
from switchnet.models.registry import BUILT_IN
from switchnet.options import declared
from switchnet.runners.reopening import choose_models, stored_settings
from switchnet.runners.run_folder.reading import StoredRun
from switchnet.runners.settings import IN_MEMORY, Settings, convert, resolve_settings
from switchnet.strategies.terms import Terms

PARAMETERS = ("run", "forecaster", "terms", "ignore", "progress", *declared(Settings))
_THE_BROKERS = ("cost_bps", "capital", "engine")
"""Terms that count only if they are given as parameters."""
_OF_THE_MODEL = ("model", "scores", "blend", *declared(Training))
_KEPT_OF_A_RUN = ("feature_lag", "feature_max_age", "market_lag", "no_short", INDEX, VIX)
"""The data options that are part of a run's method. Of the last two, only a stand-in is."""


@dataclass(frozen=True, eq=False)
class Choices:
    settings: Settings
    run: StoredRun | None
    forecaster: Forecaster | None
    series: dict[str, str]
    """Names that were given to the feeds of the index and VIX, by role."""
    sectors: Mapping[str, str] | None
    trading_days: np.ndarray | None

    @property
    def name(self) -> str:
        """Of the model that is traded. A blend comes after its parts."""
        return list(self.settings.models)[-1]


def refuse_unknown(names: Collection[str], known: Collection[str]) -> None:
    for name in names:
        near = difflib.get_close_matches(name, known, n=1)
        advice = f"Use {near[0]}." if near else "Its parameters are the settings of switchnet run."
        raise SettingsError(f"The strategy has no parameter {name!r}. {advice}")


def _is_stand_in(role: str, value: object) -> bool:
    return isinstance(value, str) and value in declared(Sources)[role].words


def _of_terms(terms: Terms | None) -> dict[str, Any]:
    if terms is None:
        return {}
    if not isinstance(terms, Terms):
        raise SettingsError(f"terms is {terms!r}. Give switchnet.Terms(...), or each setting as a parameter.")
    return {key: vars(terms)[key] for key in declared(Terms) if key not in _THE_BROKERS}


def _of_run(run: StoredRun, given: dict[str, Any]) -> Settings:
    """Its fits and terms. Its data and its end are not the feeds'."""
    model, period = given.pop("model", None), convert({key: given.pop(key, None) for key in ("start", "end")})
    settings = stored_settings(run, given, Terms, Universe, Sources, "scores", "device", "trials")
    kept = {key for key in _KEPT_OF_A_RUN if key not in (INDEX, VIX) or _is_stand_in(key, vars(settings)[key])}
    blank = {key: value for key, value in vars(Sources()).items() if key not in kept | given.keys()}
    settings = replace(settings, **{**blank, "end": None, "inferred": (), **period})
    return choose_models(settings, model or next(iter(settings.models)))


def _of_forecaster(forecaster: Forecaster, given: dict[str, Any]) -> tuple[Settings, Forecaster]:
    """Settings that describe it as far as it can tell, and a copy on any filters that were given."""
    if not isinstance(forecaster, Forecaster):
        raise SettingsError(f"forecaster is {forecaster!r}. Give Forecaster.load(folder), or use model= or run=.")
    if fixed := [key for key in _OF_THE_MODEL if key in given]:
        raise SettingsError(f"forecaster= is fitted already, so {fixed[0]} cannot change. Use model= in its place.")
    recipe = {key: value for key, value in vars(forecaster.recipe).items() if key in declared(Training)}
    settings = resolve_settings(**vars(forecaster.universe) | (recipe if forecaster.kind.trained else {}) | given)
    if forecaster.source in BUILT_IN:
        settings = replace(settings, **convert({"model": {forecaster.name: forecaster.source}}))
    else:
        settings = replace(settings, scores={forecaster.name: IN_MEMORY})
    forecaster = copy.copy(forecaster)
    forecaster.universe = settings.only(Universe)
    return settings, forecaster


def _of_model(given: dict[str, Any]) -> Settings:
    settings = resolve_settings(
        **given if given.keys() & {"model", "scores", "blend"} else given | {"model": "switching"}
    )
    if len(settings.models) > 1 and not settings.blend:
        raise SettingsError("A strategy trades one model. Compare several with optstrategy, or join them with blend=.")
    return settings


def choose(parameters: Mapping[str, Any]) -> Choices:
    given = {key: value for key in declared(Settings) if (value := parameters[key]) is not None}
    for key in given.keys() & {"data", "prices"}:
        raise SettingsError(f"The strategy takes prices from its feeds. Use switchnet.add_feeds(cerebro, {key}=...).")
    if given.get("engine", "feeds") != "feeds":
        raise SettingsError("In your own Cerebro the engine is its feeds and its broker. Leave engine out.")
    if parameters["run"] is not None and parameters["forecaster"] is not None:
        raise SettingsError("run= and forecaster= each bring a model. Give one.")
    series = {role: given.pop(role) for role in (INDEX, VIX) if role in given and not _is_stand_in(role, given[role])}
    sectors = dict(given.pop("sectors")) if isinstance(given.get("sectors"), Mapping | pd.Series) else None
    days = None
    if not isinstance(given.get("calendar", ""), str):
        days = np.unique(pd.DatetimeIndex(given.pop("calendar")).tz_localize(None).to_numpy("datetime64[D]"))
    given = _of_terms(parameters["terms"]) | given | {"engine": "feeds"}
    run, forecaster = None, parameters["forecaster"]
    if parameters["run"] is not None:
        run = StoredRun.open(parameters["run"])
        settings = _of_run(run, given)
    elif forecaster is not None:
        settings, forecaster = _of_forecaster(forecaster, given)
    else:
        settings = _of_model(given)
    return Choices(settings, run, forecaster, series, sectors, days)
