"""What the strategy calls: something that scores stocks from a window of bars, and can be saved and loaded."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from switchnet.errors import DataError
from switchnet.feeds.bars import HISTORY, Bars
from switchnet.feeds.filters import Universe
from switchnet.files import write_text
from switchnet.models.recipes import FORMULAS, SCORES

MANIFEST = "model.json"
FORMAT = 1


@dataclass(frozen=True)
class Forecast:
    """One day's scores. Higher is better."""

    stocks: np.ndarray
    """Columns of the bars."""
    scores: np.ndarray
    logits: np.ndarray | None = None
    """[member, stock], from a network."""


class Forecaster(ABC):
    history = HISTORY
    """Earlier days that a forecast needs."""
    uses_market = False

    def __init__(self, name: str, universe: Universe) -> None:
        self.name, self.universe = name, universe

    @abstractmethod
    def forecast(self, bars: Bars) -> Forecast | None:
        """Score the universe on the last day of `bars`. None means that it has no view, and the book is kept."""

    @contextmanager
    def scoring(self) -> Iterator[None]:
        """Wrap calls made from several threads."""
        yield

    def save(self, folder: Path) -> None:
        universe = {setting.name: getattr(self.universe, setting.name) for setting in fields(Universe)}
        manifest = {"format": FORMAT, "name": self.name, "universe": universe, **self._save_parts(folder)}
        write_text(folder / MANIFEST, json.dumps(manifest, indent=2))

    def _save_parts(self, folder: Path) -> dict[str, Any]:
        return {}

    @staticmethod
    def load(folder: str | Path, device: str = "auto", model: str | None = None) -> Forecaster:
        """Open one model's folder of a run, such as runs/real/switching.

        No code is taken from the folder. For a network of your own, name it again: `model="file.py:Class"`.
        """
        from switchnet.models.baselines import Formula, ScoreTable

        folder = Path(folder)
        try:
            manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
        except (OSError, ValueError) as error:
            raise DataError(f"{folder} holds no readable {MANIFEST}. Name a model's folder, as RUN/NAME.") from error
        if manifest["format"] > FORMAT:
            raise DataError(f"{folder} was written by a later switchnet. Upgrade to open it.")
        name, universe = manifest["name"], Universe(**manifest["universe"])
        if name in FORMULAS:
            return Formula(name, universe)
        if name == SCORES:
            return ScoreTable.read(folder / ScoreTable.FILE, universe)
        from switchnet.models.fitted import Fitted

        return Fitted.read(folder, manifest, universe, device, model)
