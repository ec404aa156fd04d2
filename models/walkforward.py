"""A walk through time: the days that are tested, the folds that serve them, and the inputs of both, built once."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from switchnet.feeds.bars import Bars
from switchnet.feeds.filters import Universe
from switchnet.feeds.universe import eligible
from switchnet.models.folds import Fold
from switchnet.models.inputs.dataset import Dataset, build_dataset
from switchnet.models.inputs.features import InputSpec
from switchnet.models.recipes import Target
from switchnet.threads import thread_map

_PAPERS = Target()


class WalkForward:
    """Days are rows of `bars`. `scored` are those that get scores; `folds` is empty if nothing is to be fitted."""

    def __init__(
        self, bars: Bars, universe: Universe, scored: range, folds: Sequence[Fold] = (), target: Target = _PAPERS
    ) -> None:
        self.bars, self.universe, self.scored, self.folds = bars, universe, scored, tuple(folds)
        self.target = target
        self._universes: dict[int, np.ndarray] = {}
        self._datasets: dict[InputSpec, Dataset] = {}

    @property
    def span(self) -> range:
        """Every day that is learned from or scored."""
        return range(min([self.scored.start, *(fold.train.start for fold in self.folds)]), self.scored.stop)

    @property
    def universes(self) -> dict[int, np.ndarray]:
        """The eligible stocks of each day of the span."""
        if not self._universes:
            found = thread_map(lambda day: eligible(self.bars.through(day), self.universe), self.span)
            self._universes = dict(zip(self.span, found, strict=True))
        return self._universes

    def dataset(self, spec: InputSpec) -> Dataset:
        if spec not in self._datasets:
            self.forget_inputs()  # they take gigabytes, so only the newest is kept
            self._datasets[spec] = build_dataset(self.bars, self.universes, spec, self.target)
        return self._datasets[spec]

    def forget_inputs(self) -> None:
        self._datasets.clear()

    def using(self, folds: Sequence[Fold], spec: InputSpec, dataset: Dataset) -> WalkForward:
        """The same walk with other folds, and with `dataset` standing in for the one that `spec` would give."""
        walk = WalkForward(self.bars, self.universe, self.scored, folds, self.target)
        walk._datasets[spec] = dataset
        return walk
