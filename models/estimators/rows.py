"""What estimators share: the table of rows that they learn from, and a cached fit for each member.

The table's columns are the stock inputs and then the market inputs. The latter are standardised over the training days.
"""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from switchnet import cache
from switchnet.feeds.bars import Bars
from switchnet.feeds.filters import Universe
from switchnet.feeds.limits import refuse_past_memory
from switchnet.models.fits import Ensemble, Member
from switchnet.models.fitted import Fitted
from switchnet.models.inputs.dataset import Dataset
from switchnet.models.inputs.features import Inputs
from switchnet.models.recipes import Training
from switchnet.models.registry import Model
from switchnet.progress import Track

DAYS_PER_LABEL = 5
"""Days that give rows, of those that one label spans. The days between them share most of their future."""


@dataclass(frozen=True, eq=False)
class Learned:
    """One fitted member."""

    model: Any
    scaler: np.ndarray
    """[2, input]: the mean and the deviation of the market inputs."""
    entry: Path
    """The file that holds it: in the cache, or in a run folder."""

    def table(self, inputs: Inputs) -> np.ndarray:
        return _rows(inputs, self.scaler)


def _rows(inputs: Inputs, scaler: np.ndarray) -> np.ndarray:
    market = (inputs.market - scaler[0]) / scaler[1]
    return np.hstack([inputs.stock, np.broadcast_to(market, (len(inputs.stocks), len(market)))])


def training_table(data: Dataset, member: Member, horizon: int) -> tuple[np.ndarray, np.ndarray]:
    """float32 inputs [row, column] and labels [row], oldest day first. Members take different days."""
    every = min(math.ceil(horizon / DAYS_PER_LABEL), len(member.train))
    days, scaler = member.train[member.seed % every :: every], member.scaler(data)
    labels = np.concatenate([data.targets[member.version, data.rows(day)] for day in days])
    shape = len(labels), data.stock.shape[1] + data.market.shape[1]
    refuse_past_memory(
        f"An estimator would learn from {shape[0]:,} rows",
        data.stock.nbytes + 4 * math.prod(shape),
        "Lower --max-names or --train-years.",
    )
    table, done = np.empty(shape, np.float32), 0
    for day in days:
        rows = _rows(data.inputs(day), scaler)
        table[done : done + len(rows)] = rows
        done += len(rows)
    return table, labels


class Estimator(Fitted):
    uses_market = True

    @abstractmethod
    def learn(self, table: np.ndarray, labels: np.ndarray, seed: int) -> Any:
        """A fitted model."""

    @abstractmethod
    def to_bytes(self, model: Any) -> bytes | None:
        """None if it cannot be kept."""

    @abstractmethod
    def from_bytes(self, content: bytes) -> Any:
        """None if it cannot be read."""

    @abstractmethod
    def ensemble(self, members: Sequence[Learned]) -> Ensemble: ...

    @classmethod
    def unfitted(cls, model: Model, universe: Universe, training: Training, bars: Bars) -> Self:
        """A preset's ensemble is for networks, whose seeds matter far more."""
        return super().unfitted(model, universe, replace(training, ensemble=training.ensemble or 1), bars)

    def recalled(self, entry: Path) -> Any:
        content = cache.recall(entry)
        return None if content is None else self.from_bytes(content)

    def train(self, data: Dataset, folds: Sequence[Sequence[Member]], track: Track, cached: bool) -> list[Ensemble]:
        code = cache.code_in(Path(__file__).parent)
        shared = self.kind.name, self.digest, self.recipe.target, code, self.environment()
        advance, limit = track(f"Training {self.name}", sum(map(len, folds))), cache.size_limit()

        def learned(member: Member) -> Learned:
            entry = cache.entry(shared, member.seed, data.digest(member.train))
            model = self.recalled(entry) if cached else None
            if model is None:
                model = self.learn(*training_table(data, member, self.recipe.horizon), member.seed)
                if cached and (content := self.to_bytes(model)):
                    cache.keep(entry, content)
            advance(1)
            return Learned(model, member.scaler(data), entry)

        ensembles = [self.ensemble([learned(member) for member in fold]) for fold in folds]
        cache.trim(limit)
        return ensembles
