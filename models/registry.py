"""What each value of `--model` stands for. No other file tells the kinds of model apart by name.

This module loads neither numpy nor torch, so that `--help` is instant.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from switchnet.errors import SettingsError


@dataclass(frozen=True)
class Kind:
    name: str
    """As a saved model's manifest has it."""
    forecaster: str
    """Its `Forecaster` class, which is imported on first use: torch takes seconds to load."""
    trained: bool = False


NETWORK = Kind("network", "switchnet.models.neural.ensemble:NetworkForecaster", trained=True)
FORMULA = Kind("formula", "switchnet.models.baselines:Formula")
TABLE = Kind("table", "switchnet.models.baselines:ScoreTable")
KINDS = {kind.name: kind for kind in (NETWORK, FORMULA, TABLE)}

BUILT_IN = {
    "switching": NETWORK,
    "resnet": NETWORK,
    "attention": NETWORK,
    "ann": NETWORK,
    "linear": NETWORK,
    "momentum": FORMULA,
    "reversal": FORMULA,
}
SCORES = "scores"
"""The name under which the table of `--scores` is reported."""


@dataclass(frozen=True)
class Model:
    """A model as it was asked for."""

    name: str
    """What its results and its folder are called."""
    kind: Kind
    file: Path | None = None
    """The user's file that defines a class of that name."""

    def __str__(self) -> str:
        return self.name if self.file is None else f"{self.file}:{self.name}"


def parse_model(text: str) -> Model:
    """From a built-in name, or from file.py:Class.

    >>> parse_model("momentum").kind.name, parse_model("nets/mine.py:Gated").name
    ('formula', 'Gated')
    """
    if text in BUILT_IN:
        return Model(text, BUILT_IN[text])
    file, _, name = text.rpartition(":")
    if not (file.endswith(".py") and name.isidentifier()):
        raise SettingsError(f"--model is {text!r}. Use one of: {', '.join(BUILT_IN)}, or file.py:Class.")
    if name.lower() in (*BUILT_IN, SCORES):
        raise SettingsError(f"--model {text} would share its folder with the built-in {name.lower()}. Rename it.")
    return Model(name, NETWORK, Path(file))
