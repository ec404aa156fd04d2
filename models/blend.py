"""A weighted sum of other forecasters' normal scores, for the stocks that all of them score."""

from __future__ import annotations

import copy
import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import reduce
from pathlib import Path

import numpy as np

from switchnet.feeds.bars import Bars
from switchnet.feeds.filters import Universe
from switchnet.models.folds import Period
from switchnet.models.forecaster import Daily, Forecast, Forecaster
from switchnet.models.manifest import Manifest
from switchnet.models.ranks import normal_scores
from switchnet.models.registry import BLEND, Model
from switchnet.models.walkforward import WalkForward
from switchnet.progress import Track, silent


class Blend(Forecaster):
    """It is of use only once it is `made_of` its parts, which are models of the same run."""

    kind = BLEND
    parts: Sequence[Forecaster] = ()

    def __init__(self, weights: Mapping[str, float], universe: Universe) -> None:
        super().__init__(BLEND.name, universe)
        self.weights = dict(weights)

    @classmethod
    def read(cls, model: Model, universe: Universe, folder: Path, manifest: Manifest, device: str) -> Blend:
        return cls(manifest["parts"], universe)

    def save_parts(self, folder: Path) -> Manifest:
        return {"parts": self.weights}

    def made_of(self, others: Mapping[str, Forecaster]) -> Blend:
        blend = copy.copy(self)
        blend.parts = parts = [others[name] for name in self.weights]
        blend.history, blend.uses_market = max(part.history for part in parts), any(part.uses_market for part in parts)
        # The trained models of a run all read the same inputs, on the same folds.
        if trained := next((part for part in parts if part.kind.trained), None):
            blend.inputs, blend.recipe = trained.inputs, trained.recipe
        mix = self.weights, [(part.source, part.digest) for part in parts]
        blend.digest = hashlib.sha256(repr(mix).encode()).hexdigest()
        blend.made_with = _each_once(part.made_with or part.environment() for part in parts)
        return blend

    def _of(self, parts: Iterable[Forecaster]) -> Blend:
        return self.made_of({part.name: part for part in parts})

    def environment(self) -> str:
        return _each_once(part.environment() for part in self.parts)

    def lacks(self, periods: Iterable[Period]) -> list[Period]:
        wanted = list(periods)
        return sorted({period for part in self.parts for period in part.lacks(wanted)})

    def check(self, walk: WalkForward) -> None:
        for part in self.parts:
            part.check(walk)

    def fit(self, walk: WalkForward, track: Track = silent, cached: bool = True) -> Blend:
        return self._of(part.fit(walk, track, cached) for part in self.parts)

    def afresh(self, seeds: Sequence[int] | None = None) -> Blend:
        return self._of(part.afresh(seeds) for part in self.parts)

    @contextmanager
    def scoring(self) -> Iterator[None]:
        with ExitStack() as stack:
            for part in self.parts:
                stack.enter_context(part.scoring())
            yield

    def forecast(self, bars: Bars) -> Forecast | None:
        return self._mix([part.forecast(bars) for part in self.parts])

    def daily(self, walk: WalkForward) -> Daily:
        dailies = [part.daily(walk) for part in self.parts]
        return lambda day: self._mix([daily(day) for daily in dailies])

    def _mix(self, of_parts: Sequence[Forecast | None]) -> Forecast | None:
        forecasts = [forecast for forecast in of_parts if forecast is not None]
        if len(forecasts) < len(of_parts):
            return None
        stocks = reduce(np.intersect1d, [forecast.stocks for forecast in forecasts])
        if not len(stocks):
            return Forecast(stocks, np.empty(0))
        scores = np.stack([forecast.scores[forecast.stocks.searchsorted(stocks)] for forecast in forecasts])
        weights = np.array(list(self.weights.values()))
        return Forecast(stocks, (weights[:, None] * normal_scores(scores)).sum(axis=0) / np.abs(weights).sum())


def _each_once(texts: Iterable[str]) -> str:
    return "; ".join(dict.fromkeys(texts))
