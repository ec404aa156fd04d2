"""What each value of `--model` stands for. No other file tells the kinds of model apart by name.

This module loads neither numpy nor torch, so that `--help` is instant.
"""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from switchnet.errors import SettingsError
from switchnet.models.own.objects import LABEL, label_of


@dataclass(frozen=True)
class Kind:
    name: str
    """As a saved model's manifest has it."""
    forecaster: str
    """Its `Forecaster` class, which is imported on first use: torch takes seconds to load."""
    trained: bool = False


NETWORK = Kind("network", "switchnet.models.neural.ensemble:NetworkForecaster", trained=True)
BOOSTED = Kind("lightgbm", "switchnet.models.estimators.boosting:BoostedTrees", trained=True)
ESTIMATOR = Kind("estimator", "switchnet.models.estimators.own:OwnEstimator", trained=True)
OWN = Kind("own", "switchnet.models.own_model:Own", trained=True)
"""A user's model that has yet to be loaded. It turns out to be a NETWORK or an ESTIMATOR."""
FORMULA = Kind("formula", "switchnet.models.baselines:Formula")
TABLE = Kind("table", "switchnet.models.baselines:ScoreTable")
BLEND = Kind("blend", "switchnet.models.blend:Blend")
KINDS = {kind.name: kind for kind in (NETWORK, BOOSTED, ESTIMATOR, FORMULA, TABLE, BLEND)}

BUILT_IN = {
    "switching": NETWORK,
    "resnet": NETWORK,
    "attention": NETWORK,
    "ann": NETWORK,
    "linear": NETWORK,
    "lightgbm": BOOSTED,
    "momentum": FORMULA,
    "reversal": FORMULA,
}
SCORES = "scores"
"""The name under which a table of `--scores` is reported, unless it is given another."""
NAME = re.compile(r"\w(?:[\w -]{0,58}\w)?")
"""A model's name is also that of its folder."""


@dataclass(frozen=True)
class Model:
    """A model as it was asked for."""

    name: str
    """What its results and its folder are called."""
    kind: Kind
    source: str = ""
    """A built-in's name, a name within `file`, or the label of an object from Python."""
    file: Path | None = None

    def __str__(self) -> str:
        where = self.source if self.file is None else f"{self.file}:{self.source}"
        return where if self.name == self.source else f"{self.name}={where}"

    @property
    def is_own(self) -> bool:
        """Whether it runs a user's code."""
        return self.kind.trained and (self.file is not None or self.source not in BUILT_IN)

    def of_kind(self, kind: Kind) -> Model:
        return replace(self, kind=kind)


def check_name(name: str, given: str) -> None:
    """For a name of the user's choosing. `given` says where it stood."""
    if not NAME.fullmatch(name):
        raise SettingsError(f"{given} has the name {name!r}. Use up to 60 letters, digits, spaces, _ and -.")
    if name.lower() in (*BUILT_IN, SCORES, BLEND.name):
        raise SettingsError(f"{given} would share its folder with the built-in {name.lower()}. Rename it.")


def split_name(text: str) -> tuple[str, str]:
    """NAME=REST in its two parts. The name is blank if there is none.

    >>> split_name("value=v.csv"), split_name("runs/lr=3/v.csv")
    (('value', 'v.csv'), ('', 'runs/lr=3/v.csv'))
    """
    name, _, rest = text.partition("=")
    return (name, rest) if rest and NAME.fullmatch(name) and not Path(text.partition("/")[0]).exists() else ("", text)


def parse_model(text: str) -> Model:
    """From a built-in name, file.py:Name or an object's label, each with an optional NAME= before it.

    >>> parse_model("momentum").kind.name, parse_model("nets/mine.py:Gated").name, parse_model("a=ann").source
    ('formula', 'Gated', 'ann')
    """
    name, where = split_name(text)
    file, _, inner = where.rpartition(":")
    if where in BUILT_IN:
        model = Model(name or where, BUILT_IN[where], where)
    elif name and LABEL.fullmatch(where):
        model = Model(name, OWN, where)
    elif file.endswith(".py") and inner.isidentifier():
        model = Model(name or inner, OWN, inner, Path(file))
    else:
        raise SettingsError(f"--model is {text!r}. Use one of: {', '.join(BUILT_IN)}, or file.py:Class.")
    if model.name != where:
        check_name(model.name, f"--model {text}" if model.file else f"The model {model.name}")
    return model


def model_texts(given: Any) -> list[str]:
    """What `model=` takes from Python, as `parse_model` reads it: texts, and dicts of names to texts or objects."""
    if isinstance(given, str | Path):
        return [str(given)]
    if isinstance(given, list | tuple):
        return [text for item in given for text in model_texts(item)]
    if not isinstance(given, Mapping):
        raise SettingsError(f'model is {given!r}. Give it a name for the results, as model={{"mine": ...}}.')
    for name, thing in given.items():
        if not isinstance(thing, str) or thing != name:
            check_name(str(name), f"The model {name}")
    return [f"{name}={each if isinstance(each, str) else label_of(each)}" for name, each in given.items()]


def parse_blend(text: str) -> dict[str, float]:
    """Each part's weight.

    >>> parse_blend("switching=0.7, momentum=0.3")
    {'switching': 0.7, 'momentum': 0.3}
    """
    parts = [part.partition("=") for part in text.split(",")]
    try:
        weights = {name.strip(): float(weight) for name, _, weight in parts}
    except ValueError:
        weights = {}
    if len(weights) < max(len(parts), 2) or not all(math.isfinite(weight) and weight for weight in weights.values()):
        raise SettingsError(
            f"--blend is {text!r}. Give two or more models, once each, with weights that are not 0, "
            "as switching=0.7,momentum=0.3."
        )
    return weights
