"""A user's estimator: anything with `fit(X, y)`, and `predict_proba`, `decision_function` or `predict`.

A fitted one can be kept only as a pickle, which runs code when it is read. So it stays in the user's own cache, and the
run folder names its entry. Where that is gone, as on another machine, the fit is made again.
"""

from __future__ import annotations

import copy
import json
import pickle
import random
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import logit

from switchnet import cache
from switchnet.errors import DataError, SettingsError
from switchnet.feeds.filters import Universe
from switchnet.files import write_text
from switchnet.models.estimators.rows import Estimator, Learned
from switchnet.models.fits import Ensemble, damaged
from switchnet.models.inputs.features import Inputs, InputSpec
from switchnet.models.own.frozen import freeze
from switchnet.models.own_model import load_own
from switchnet.models.recipes import Recipe
from switchnet.models.registry import Model

_CONTRACT = (
    "It must have fit(X, y), and predict(X) or predict_proba(X) that gives one number a row. "
    "A classifier needs --label median."
)
_DUMMY_ROWS = 500
_SUREST = 1e-9
"""A probability of 0 or 1 would have no finite logit."""
_ENDING = ".json"


def _fresh(made: Any, seed: int) -> Any:
    """An unfitted copy. Each `random_state` that the user left unset takes the seed."""
    if isinstance(made, type):
        made = made()
    estimator = made.__sklearn_clone__() if hasattr(made, "__sklearn_clone__") else copy.deepcopy(made)
    if hasattr(estimator, "get_params"):
        unset = [key for key, value in estimator.get_params().items() if key.endswith("random_state") and value is None]
        estimator.set_params(**dict.fromkeys(unset, seed))
    return estimator


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """For code that draws from Python's or numpy's shared generator. The caller's states are put back."""
    states = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(seed)
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])


def _learn(made: Any, table: np.ndarray, labels: np.ndarray, seed: int) -> Any:
    with _seeded(seed % 2**32):
        estimator = _fresh(made, seed % 2**32)
        estimator.fit(table, labels)
    return estimator


def _predict(estimator: Any, table: np.ndarray) -> np.ndarray:
    if hasattr(estimator, "predict_proba"):
        chances = np.asarray(estimator.predict_proba(table), float).reshape(len(table), -1)[:, -1]
        return logit(chances.clip(_SUREST, 1 - _SUREST))
    # A classifier's `predict` gives only 0 and 1, which would rank nothing within either half.
    predict = estimator.decision_function if hasattr(estimator, "decision_function") else estimator.predict
    return np.asarray(predict(table), float).reshape(len(table))


class Estimates(Ensemble):
    def __init__(self, members: Sequence[Learned]) -> None:
        self._members, self._lock = members, threading.Lock()  # the user's code may not be safe across threads
        self.lost = any(member.model is None for member in members)

    def logits(self, inputs: Inputs) -> np.ndarray:
        if self.lost:
            raise DataError(
                "A run folder holds no fitted estimator, and this one is not in your cache. "
                "Make it again with: switchnet run --config RUN/settings.toml"
            )
        with self._lock:
            return np.array([_predict(member.model, member.table(inputs)) for member in self._members])

    def save(self, stem: Path) -> None:
        members = [{"scaler": own.scaler.tolist(), "cached_as": own.entry.name} for own in self._members]
        write_text(stem.with_suffix(_ENDING), json.dumps(members))


class OwnEstimator(Estimator):
    def __init__(self, model: Model, universe: Universe, inputs: InputSpec, recipe: Recipe, device: str) -> None:
        super().__init__(model, universe, inputs, recipe, device)
        code = load_own(model, self._try_out, _CONTRACT)
        self.use_code(code)
        self._made = code.made

    def _try_out(self, made: Any) -> None:
        draws, columns = np.random.default_rng(0), len(self.inputs.stock_columns) + len(self.inputs.market_columns)
        table = draws.standard_normal((_DUMMY_ROWS, columns), np.float32)
        labels = table[:, 0] + draws.standard_normal(_DUMMY_ROWS, np.float32)
        labels = (labels > 0).astype(np.float32) if self.recipe.label == "median" else labels
        with warnings.catch_warnings(action="ignore"):  # of these made-up rows, not of the user's
            first, second = (_learn(made, table.copy(), labels.copy(), 0) for _ in range(2))
            scores = [_predict(estimator, table.copy()) for estimator in (first, second)]
        if not np.isfinite(scores).all():
            raise ValueError("its output is not finite")
        if not np.allclose(scores[0], scores[1]):
            raise ValueError("two fits to the same rows differ, so no result could be repeated: give it a fixed seed")
        self.gives_logits = self.gives_logits and hasattr(first, "predict_proba")

    def environment(self) -> str:
        library = type(self._made).__module__.partition(".")[0]
        version = vars(sys.modules[library]).get("__version__") if library in sys.modules else None
        return f"{super().environment()}, numpy {np.__version__}" + (f", {library} {version}" if version else "")

    def learn(self, table: np.ndarray, labels: np.ndarray, seed: int) -> Any:
        try:
            return _learn(self._made, table, labels, seed)
        except Exception as error:
            raise SettingsError(
                f"{self.name} failed on {len(table):,} rows: {type(error).__name__}: {error}."
            ) from error

    def to_bytes(self, model: Any) -> bytes | None:
        with suppress(Exception):  # what cannot be pickled, such as a connection, may raise anything
            return freeze(model)
        return None

    def from_bytes(self, content: bytes) -> Any:
        # A library of its may be gone, and scikit-learn only warns of a fit by another version.
        with suppress(Exception), warnings.catch_warnings(action="error"):
            return pickle.loads(content)
        return None

    def ensemble(self, members: Sequence[Learned]) -> Ensemble:
        return Estimates(members)

    def read_ensemble(self, stem: Path) -> Ensemble:
        path = stem.with_suffix(_ENDING)
        try:
            stored = [(cache.named(own["cached_as"]), own["scaler"]) for own in json.loads(path.read_bytes())]
        except (OSError, ValueError, LookupError) as error:
            raise damaged(path, error) from error
        return Estimates([Learned(self.recalled(entry), np.array(scaler, "f"), entry) for entry, scaler in stored])
