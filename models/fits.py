"""What goes into one fit and what comes out of it, whatever the learner."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from switchnet.errors import DataError, InputError
from switchnet.models.folds import Period
from switchnet.models.inputs.dataset import Dataset
from switchnet.models.inputs.features import Inputs
from switchnet.models.inputs.user import market_emphasis


@dataclass(frozen=True, eq=False)
class Member:
    """One model of an ensemble, to be fitted. Its random draws depend on `seed` and `period` alone."""

    seed: int
    period: Period
    train: np.ndarray
    """Days of the dataset."""
    validate: np.ndarray
    version: int = 0
    """Which of the dataset's targets it learns."""

    def generator(self, purpose: int) -> np.random.Generator:
        year, month = self.period
        return np.random.default_rng([self.seed, year, purpose, month - 1])  # a trailing 0 changes no draw

    def scaler(self, data: Dataset) -> np.ndarray:
        """[2, input]: the mean of the market inputs over the training days, and what to divide them by."""
        window = data.market[self.train].astype(np.float64)
        deviation = window.std(axis=0) / market_emphasis(window.shape[1], data.market_features)
        return np.stack([window.mean(axis=0), np.where(deviation > 0, deviation, 1)]).astype(np.float32)


class Ensemble(ABC):
    """The fitted members of one fold."""

    lost = False
    """Whether they were kept outside the run folder and are gone, so that they have to be fitted again."""

    @abstractmethod
    def logits(self, inputs: Inputs) -> np.ndarray:
        """[member, stock]."""

    @abstractmethod
    def save(self, stem: Path) -> None:
        """Write a file of that name, with an ending of its own."""

    def masks(self, market: np.ndarray) -> np.ndarray | None:
        """The switch's weights [member, day, unit] for market inputs [day, input], if there is a switch."""
        return None

    def curves(self) -> np.ndarray | None:
        """[member, entry, 3]: the step, the training loss and the validation loss, if it learned in steps."""
        return None


@dataclass(frozen=True, eq=False)
class Fit:
    """One period's ensemble, stamped with the dates that it has seen."""

    period: Period
    first_day: np.datetime64
    last_day: np.datetime64
    """The first and last day of its training rows."""
    seen_through: np.datetime64
    """No label or input of the fit comes from after this day's close."""
    ensemble: Ensemble

    def logits(self, inputs: Inputs) -> np.ndarray:
        logits = self.ensemble.logits(inputs).astype(np.float64)
        if not np.isfinite(logits).all():
            raise InputError(f"The {self.period} fit gives scores that are not finite: it diverged.")
        return logits


def damaged(path: Path, error: Exception) -> DataError:
    """For a fit's file that cannot be read."""
    return DataError(f"{path} is missing or damaged ({error}). Restore it, or run it again.")
