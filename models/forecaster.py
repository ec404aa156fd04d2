"""The one type that every caller sees: something that scores stocks from a window of bars.

A forecaster is made unfitted by `Forecaster.create`, or opened by `Forecaster.load`. `fit` returns one with more fits,
and changes nothing. One that needs no training has no fits, and passes through every step as it is.
"""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from pkgutil import resolve_name
from types import MappingProxyType
from typing import Any, Self

import numpy as np

from switchnet.errors import SettingsError
from switchnet.feeds.bars import HISTORY, Bars
from switchnet.feeds.filters import Universe
from switchnet.files import write_text
from switchnet.models.fits import Fit
from switchnet.models.folds import Period
from switchnet.models.inputs.features import InputSpec
from switchnet.models.manifest import MANIFEST, Manifest, manifest_text, read_manifest
from switchnet.models.ranks import z_scores
from switchnet.models.recipes import Recipe, Training
from switchnet.models.registry import KINDS, Kind, Model, model_texts, parse_model
from switchnet.models.walkforward import WalkForward
from switchnet.options import declared
from switchnet.progress import Track, silent
from switchnet.version import __version__


@dataclass(frozen=True)
class Forecast:
    """One day's scores. Higher is better."""

    stocks: np.ndarray
    """Columns of the bars, ascending."""
    scores: np.ndarray
    logits: np.ndarray | None = None
    """[member, stock], from a trained model."""

    @classmethod
    def of_members(cls, stocks: np.ndarray, logits: np.ndarray) -> Forecast:
        """Each member's logits are z-scored across stocks, then averaged."""
        return cls(stocks, z_scores(logits).mean(axis=0), logits)


SHAPING = ("width", "depth", "dropout", "learning_rate", "weight_decay")
"""Settings that apply to some kinds of network alone."""

Daily = Callable[[int], Forecast | None]
"""The forecast for a row of the bars."""


class Forecaster(ABC):
    kind: Kind
    history = HISTORY
    """Earlier days that a forecast needs."""
    uses_market = False
    inputs = InputSpec()
    recipe = Recipe()
    gives_logits = False
    """Whether its members' outputs are the log odds of beating the median."""
    seeds: Sequence[int] = ()
    """Of each fit's members."""
    fits: Sequence[Fit] = ()
    """Oldest first."""
    digest = ""
    """Of the user's own code or table, if it has one."""
    code_files: Mapping[str, str] = MappingProxyType({})
    """The digest of each file of that code, by its path."""
    notes: Sequence[str] = ()
    """Sentences to show with its results."""
    device = "auto"
    """Where any further fit is trained."""
    made_with = ""
    """The `environment` in which it was fitted, once it has been."""

    def __init__(self, name: str, universe: Universe, source: str = "") -> None:
        self.name, self.universe, self.source = name, universe, source or name

    @staticmethod
    def create(model: Model, universe: Universe, training: Training, bars: Bars) -> Forecaster:
        """Unfitted, with inputs for the kinds of data that `bars` have. A user's own code is loaded and tried here."""
        return resolve_name(model.kind.forecaster).unfitted(model, universe, training, bars)

    @staticmethod
    def load(folder: str | Path, device: str = "auto", model: Any = ()) -> Forecaster:
        """Open one model's folder of a run, such as runs/real/switching.

        No code is taken from the folder. For a model of your own, name it again: `model="file.py:Class"`, or
        `model={"name": object}`. It scores on the CPU unless `device` is "cuda". Further fits are trained on `device`.
        """
        folder = Path(folder)
        manifest = read_manifest(folder)
        saved = Model(manifest["name"], KINDS[manifest["kind"]], manifest["source"])
        if saved.is_own:
            saved = _named_again(saved, model, folder)
        universe = Universe(**manifest["universe"])
        forecaster = resolve_name(saved.kind.forecaster).read(saved, universe, folder, manifest, device)
        forecaster.made_with = manifest["made_with"]
        parts = {name: Forecaster.load(folder.parent / name, device, model) for name in manifest.get("parts", ())}
        return forecaster.made_of(parts)

    @abstractmethod
    def forecast(self, bars: Bars) -> Forecast | None:
        """Score the universe on the last day of `bars`. None means that it has no view."""

    def daily(self, walk: WalkForward) -> Daily:
        """`forecast` for any scored day of the walk, from what the walk has already built."""
        return lambda day: self.forecast(walk.bars.through(day))

    def scoring(self) -> AbstractContextManager[None]:
        """Wrap calls made from several threads, and any call of a fit."""
        return nullcontext()

    @property
    def heeds(self) -> set[str]:
        """Those of SHAPING, `features` and `market_features` that change its scores."""
        return set()

    def made_of(self, others: Mapping[str, Forecaster]) -> Self:
        """With the run's other models, by name, in place of any that it is built from."""
        return self

    def check(self, walk: WalkForward) -> None:  # noqa: B027
        """Refuse, before any training, what would fail in it."""

    def lacks(self, periods: Iterable[Period]) -> list[Period]:
        """Those of the periods for which it has yet to be fitted."""
        return []

    def fit(self, walk: WalkForward, track: Track = silent, cached: bool = True) -> Self:
        """With a fit for each of the walk's folds, beside those that it has."""
        return self

    def afresh(self, seeds: Sequence[int] | None = None) -> Self:
        """The same recipe and inputs with no fits, and with other seeds if they are given."""
        blank = copy.copy(self)
        blank.fits, blank.seeds, blank.made_with = (), self.seeds if seeds is None else seeds, ""
        return blank

    def fit_for(self, date: np.datetime64) -> Fit | None:
        """The newest fit that has seen nothing after `date`."""
        count = bisect_right(self.fits, date, key=lambda fit: fit.seen_through)
        return self.fits[count - 1] if count else None

    def trains_on_gpu(self) -> bool:
        return False

    def environment(self) -> str:
        """Whatever must be the same for a fit made here and now to be repeated to the bit."""
        return f"switchnet {__version__}"

    def save(self, folder: Path) -> None:
        manifest = {
            "name": self.name,
            "kind": self.kind.name,
            "source": self.source,
            "made_with": self.made_with or self.environment(),
            "universe": {key: vars(self.universe)[key] for key in declared(Universe)},
        }
        write_text(folder / MANIFEST, manifest_text(manifest | self.save_parts(folder)))

    def save_parts(self, folder: Path) -> Manifest:
        """Write its own files, and return its own entries of the manifest."""
        return {}


def _named_again(saved: Model, given: Any, folder: Path) -> Model:
    """The user's model, with the code that `given` names for it. An object's label may still find it without."""
    for model in map(parse_model, model_texts(given or ())):
        if model.name == saved.name:
            return model.of_kind(saved.kind)
    if saved.source.isidentifier():
        wanted = replace(saved, file=Path("file.py"))
        raise SettingsError(f"{folder} is a user's own model, and a run holds no code. Name it: {wanted}.")
    return saved
