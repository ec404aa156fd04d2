"""What every trained forecaster shares: folds in, dated fits out, and scores only from a fit that has not seen the day.

A learner subclasses `Fitted`, and says how to train ensembles and how to read one back.
"""

from __future__ import annotations

import copy
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Self

import numpy as np

from switchnet.errors import DataError, SettingsError
from switchnet.feeds.bars import HISTORY, Bars
from switchnet.feeds.filters import Universe
from switchnet.feeds.universe import eligible
from switchnet.models.fits import Ensemble, Fit, Member
from switchnet.models.folds import Period
from switchnet.models.forecaster import Daily, Forecast, Forecaster
from switchnet.models.inputs.dataset import Dataset
from switchnet.models.inputs.features import Inputs, InputSpec, day_inputs
from switchnet.models.inputs.user import refuse_unknown_market_features
from switchnet.models.manifest import FIT, Manifest
from switchnet.models.own.files import UserCode
from switchnet.models.recipes import Recipe, Training
from switchnet.models.registry import Model
from switchnet.models.walkforward import WalkForward
from switchnet.progress import Track, silent

_DATES = ("first_day", "last_day", "seen_through")


class Fitted(Forecaster):
    code: UserCode | None = None
    """The user's own, which a subclass loads when it is made."""

    def __init__(self, model: Model, universe: Universe, inputs: InputSpec, recipe: Recipe, device: str) -> None:
        super().__init__(model.name, universe, model.source)
        self.kind, self.inputs, self.recipe, self.device = model.kind, inputs, recipe, device
        self.gives_logits = recipe.label == "median"

    @abstractmethod
    def train(self, data: Dataset, folds: Sequence[Sequence[Member]], track: Track, cached: bool) -> list[Ensemble]:
        """An ensemble for each fold's members."""

    @abstractmethod
    def read_ensemble(self, stem: Path) -> Ensemble:
        """What `Ensemble.save` wrote."""

    @property
    def heeds(self) -> set[str]:
        return {"features", "market_features"} if self.uses_market else {"features"}

    def use_code(self, code: UserCode) -> None:
        self.code, self.digest, self.code_files = code, code.digest, code.files

    @classmethod
    def unfitted(cls, model: Model, universe: Universe, training: Training, bars: Bars) -> Self:
        recipe = training.recipe(model.source)
        made = cls(model, universe, InputSpec.for_data(bars, recipe), recipe, training.device)
        made.seeds = training.seeds(model.source)
        return made

    @classmethod
    def read(cls, model: Model, universe: Universe, folder: Path, manifest: Manifest, device: str) -> Self:
        made = cls(model, universe, InputSpec.from_json(manifest["inputs"]), Recipe(**manifest["recipe"]), device)
        if made.code is not None and not made.code.matches(manifest["code"], manifest["format"]):
            raise SettingsError(f"{model} has changed since {folder} was fitted. Restore its code, or run it again.")
        made.seeds = manifest["seeds"]
        periods = [Period(int(entry["year"]), int(entry.get("month", 1))) for entry in manifest["fits"]]
        made.fits = [
            Fit(
                period=period,
                ensemble=made.read_ensemble(folder / FIT.format(period)),
                **{key: np.datetime64(entry[key]) for key in _DATES},
            )
            for entry, period in zip(manifest["fits"], periods, strict=True)
        ]
        return made

    def save_parts(self, folder: Path) -> Manifest:
        for fit in self.fits:
            fit.ensemble.save(folder / FIT.format(fit.period))
        return {
            "inputs": asdict(self.inputs),
            "recipe": asdict(self.recipe),
            "seeds": list(self.seeds),
            "code": self.digest,
            "fits": [fit.period._asdict() | {key: str(vars(fit)[key]) for key in _DATES} for fit in self.fits],
        }

    def check(self, walk: WalkForward) -> None:
        bars = walk.bars
        lacking = [flag for flag, closes in (("--index", bars.index), ("--vix", bars.vix)) if closes is None]
        if self.uses_market and lacking:
            raise DataError(
                f"{self.name} reads the market's state, and needs {' and '.join(lacking)}. "
                "Add that, or choose another --model."
            )
        data = walk.dataset(self.inputs)
        for fold in walk.folds:
            if not len(data.usable(fold.train)) or (fold.validate and not len(data.usable(fold.validate))):
                raise DataError(
                    f"No stocks pass the universe's filters in the years before {fold.period}, so {self.name} has "
                    "nothing to learn from. Loosen --min-price, --min-cap, --min-volume or --members, or move --start."
                )
        days = data.usable(walk.span)
        if self.uses_market:
            refuse_unknown_market_features(self.name, self.inputs.market_features, bars.dates[days], data.market[days])
        unknown = days[~np.isfinite(data.market[days]).all(axis=1)]
        if self.uses_market and len(unknown):
            raise DataError(
                f"{self.name} needs the index and VIX from {bars.dates[unknown[0] - HISTORY]}, but one of them starts "
                "later. Give a longer --index and --vix, or a later --start."
            )

    def lacks(self, periods: Iterable[Period]) -> list[Period]:
        return sorted(set(periods) - {fit.period for fit in self.fits if not fit.ensemble.lost})

    def fit(self, walk: WalkForward, track: Track = silent, cached: bool = True) -> Self:
        folds = [fold for fold in walk.folds if self.lacks([fold.period])]
        if not folds:
            return self
        data, dates = walk.dataset(self.inputs), walk.bars.dates
        members = [
            [
                Member(seed, fold.period, data.usable(fold.train), data.usable(fold.validate), slot % len(data.targets))
                for slot, seed in enumerate(self.seeds)
            ]
            for fold in folds
        ]
        fits = [
            Fit(fold.period, dates[fold.train[0]], dates[fold.train[-1]], dates[fold.cutoff], ensemble)
            for fold, ensemble in zip(folds, self.train(data, members, track, cached), strict=True)
        ]
        fitted = copy.copy(self)
        fitted.fits = [fit for _, fit in sorted({fit.period: fit for fit in [*self.fits, *fits]}.items())]
        fitted.made_with = self.made_with or self.environment()
        return fitted

    def forecast(self, bars: Bars) -> Forecast | None:
        fit = self.fit_for(bars.dates[-1])
        if fit is None or len(bars.dates) <= HISTORY:
            return None
        with self.scoring():
            return self._predict(fit, day_inputs(bars, eligible(bars, self.universe), self.inputs), bars.dates[-1])

    def daily(self, walk: WalkForward) -> Daily:
        data, dates = walk.dataset(self.inputs), walk.bars.dates

        def forecast(day: int) -> Forecast | None:
            fit = self.fit_for(dates[day])
            return None if fit is None else self._predict(fit, data.inputs(day), dates[day])

        return forecast

    def _predict(self, fit: Fit, inputs: Inputs, date: np.datetime64) -> Forecast:
        if not len(inputs.stocks):
            return Forecast(inputs.stocks, np.empty(0))
        if self.uses_market and not np.isfinite(inputs.market).all():
            refuse_unknown_market_features(
                self.name, self.inputs.market_features, np.array([date]), inputs.market[None]
            )
            raise DataError(
                f"{self.name} needs the index and VIX on {date} and the {HISTORY} trading days before it. "
                "Supply both, without long gaps."
            )
        return Forecast.of_members(inputs.stocks, fit.logits(inputs))
