"""`--model lightgbm`: gradient-boosted trees, saved as LightGBM's own text, which holds no code."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from switchnet.errors import SettingsError
from switchnet.files import write_text
from switchnet.models.estimators.rows import Estimator, Learned
from switchnet.models.fits import Ensemble, damaged
from switchnet.models.inputs.features import Inputs
from switchnet.threads import cores

try:
    import lightgbm
except ImportError as error:
    raise SettingsError('lightgbm needs the extra of that name. Install it with: pip install ".[lightgbm]"') from error

TREES = 200
OPTIONS = {
    "learning_rate": 0.05,
    "feature_fraction": 0.5,
    "max_bin": 63,
    "deterministic": True,  # on any number of cores, if the layout is not left for LightGBM to choose by the clock
    "force_row_wise": True,  # the other layout gives the same trees, and takes half as long again
    "verbose": -1,
}
LEAVES_OF_LEAST_SIZE, FEWEST_IN_LEAF = 400, 20
"""Returns are nearly all noise, so a leaf must hold a fixed share of the rows."""
OBJECTIVES = {"median": "binary", "residual": "regression"}
_ROWS_PER_THREAD = 50_000
"""With fewer, threads spend longer waiting for each other than they save."""
_ENDING = ".json"


class Forest(Ensemble):
    def __init__(self, members: Sequence[Learned]) -> None:
        self._members = members

    def logits(self, inputs: Inputs) -> np.ndarray:
        # Days are scored on threads of their own.
        return np.array([own.model.predict(own.table(inputs), raw_score=True, num_threads=1) for own in self._members])

    def save(self, stem: Path) -> None:
        members = [{"scaler": own.scaler.tolist(), "trees": own.model.model_to_string()} for own in self._members]
        write_text(stem.with_suffix(_ENDING), json.dumps(members))


class BoostedTrees(Estimator):
    def environment(self) -> str:
        return f"{super().environment()}, lightgbm {lightgbm.__version__}"

    def learn(self, table: np.ndarray, labels: np.ndarray, seed: int) -> Any:
        options = OPTIONS | {
            "objective": OBJECTIVES[self.recipe.label],
            "min_data_in_leaf": max(len(table) // LEAVES_OF_LEAST_SIZE, FEWEST_IN_LEAF),
            "seed": seed % 2**31,
            "num_threads": min(cores(), len(table) // _ROWS_PER_THREAD + 1),
        }
        return lightgbm.train(options, lightgbm.Dataset(table, labels), TREES)

    def to_bytes(self, model: Any) -> bytes:
        return model.model_to_string().encode()

    def from_bytes(self, content: bytes) -> Any:
        return lightgbm.Booster(model_str=content.decode())

    def ensemble(self, members: Sequence[Learned]) -> Ensemble:
        return Forest(members)

    def read_ensemble(self, stem: Path) -> Ensemble:
        path = stem.with_suffix(_ENDING)
        try:
            stored = [(own["trees"].encode(), own["scaler"]) for own in json.loads(path.read_bytes())]
            return Forest([Learned(self.from_bytes(trees), np.array(scaler, "f"), path) for trees, scaler in stored])
        except (OSError, ValueError, LookupError, lightgbm.basic.LightGBMError) as error:
            raise damaged(path, error) from error
