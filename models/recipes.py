"""The training recipes, and the settings that choose among them. Free of torch and numpy."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

from switchnet.options import Options, declared, option


@dataclass(frozen=True)
class Target:
    """What is learned."""

    label: str = "median"
    horizon: int = 20
    momentum_prior: float = 0.0
    """Added to a residual label for each deviation of a stock's momentum."""

    @property
    def span(self) -> int:
        """Trading days from a decision to its label's end. A residual label starts at the fill, a day later."""
        return self.horizon + 1 if self.label == "residual" else self.horizon


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """Everything that decides how one model is fitted. docs/method.md gives the reasons."""

    inputs: str = "paper"
    """Which stock inputs: the paper's 33, or those and the wide ones."""
    paper_inputs: bool = False
    """The paper's scaling (cumulated z-scores, levels) in place of normal scores and logs."""
    label: str = Target.label
    horizon: int = Target.horizon
    momentum_prior: float = Target.momentum_prior
    train_years: int = 5
    window: str = "rolling"
    refit: str = "yearly"
    width: int = 33
    """Units in each hidden layer on the stock inputs."""
    depth: int | None = None
    """Blocks of two such layers. None is the network's own number."""
    steps: int = 2_000
    dates: int = 32
    stocks: int = 16
    """A batch is `stocks` rows from each of `dates` dates."""
    learning_rate: float = 3e-3
    rate_decay: float | None = None
    """The rate's factor every 100 steps. Without one the rate follows a cosine to zero."""
    weight_decay: float = 0.5
    penalty: float = 0.0
    """Lambda of equation 13 at the first step."""
    penalty_decay: float = 0.999
    beta2: float = 0.999
    dropout: float = 0.1
    drop_everywhere: bool = False
    """On every hidden layer, not only inside the residual branch."""
    stock_noise: float = 0.1
    market_noise: float = 1.0
    validation: float = 0.0
    """The share of the window's dates that is held out."""
    keep_best: bool = False
    """Keep the weights that validated best, and not the last."""
    ensemble: int = 4

    @property
    def target(self) -> Target:
        return Target(self.label, self.horizon, self.momentum_prior)

    def lasting(self, steps: int) -> Recipe:
        """The same schedule in another number of steps. docs/method.md says why the paper's needs rescaling."""
        pace = self.steps / steps
        if self.rate_decay is None or pace == 1:
            return replace(self, steps=steps)
        return replace(
            self,
            steps=steps,
            learning_rate=min(self.learning_rate * max(pace, 1), Recipe.learning_rate),
            rate_decay=self.rate_decay**pace,
            penalty_decay=self.penalty_decay**pace,
            beta2=max(self.beta2**pace, 0.9),
        )


_PAPER = Recipe(
    paper_inputs=True,
    steps=22_000,
    learning_rate=1e-3,
    rate_decay=0.995,
    weight_decay=0.0,
    penalty=50.0,
    dropout=0.5,
    drop_everywhere=True,
    market_noise=0.1,
    validation=0.1,
    ensemble=1,
)
_SLIDES = replace(_PAPER, steps=100_000, learning_rate=1e-4, dropout=0.0, keep_best=True)
_DEEP_PAPER = replace(_PAPER, dropout=0.1)
"""With a dropout of 0.5 on each of 22 layers, scores are all but constant."""


@dataclass(frozen=True)
class Tuning:
    """The period of US data on which a preset was chosen, and how many variants were looked at."""

    start: date
    end: date
    trials: int


_FIRST_TUNING = Tuning(date(2013, 1, 1), date(2017, 6, 30), trials=125)


@dataclass(frozen=True)
class Preset:
    recipe: Recipe
    terms: Mapping[str, Any] = field(default_factory=dict)
    """The settings that go with it."""
    exceptions: Mapping[str, Recipe] = field(default_factory=dict)
    """Models that take another recipe."""
    tuning: Tuning | None = None


PRESETS = {
    "default": Preset(Recipe(), tuning=_FIRST_TUNING),
    "enhanced": Preset(
        Recipe(ensemble=8),
        terms={"inputs": "wide", "label": "residual", "momentum_prior": 0.02, "window": "expanding"}
        | {"neutralize": True, "tranches": 4, "weighting": "risk", "target_volatility": 0.03},
        tuning=Tuning(date(2007, 1, 1), date(2023, 12, 31), trials=305),
    ),
    "paper": Preset(_PAPER, terms={"lag": 0}, exceptions={"attention": _DEEP_PAPER, "ann": _DEEP_PAPER}),
    "slides": Preset(
        _SLIDES, terms={"lag": 0}, exceptions={"switching": replace(_SLIDES, steps=120_000, learning_rate=3e-4)}
    ),
}


@dataclass(frozen=True, kw_only=True)
class Training(Options):
    """How models are fitted."""

    preset: str = option("default", str, "The recipe, and the settings that go with it.", choices=tuple(PRESETS))
    inputs: str = option(
        Recipe.inputs, str, "The paper's, or also trend, risk, seasons and volume.", choices=("paper", "wide")
    )
    label: str = option(
        Recipe.label, str, "Learn who beats the median, or the return less its risks.", choices=("median", "residual")
    )
    horizon: int = option(Recipe.horizon, int, "Trading days that a label and the rank IC span.", low=1, high=125)
    momentum_prior: float = option(
        Recipe.momentum_prior, float, "Added to a residual label for each deviation of momentum.", low=0, high=1
    )
    train_years: int = option(
        Recipe.train_years, int, "Years of history behind each fit; the least, if the window expands.", low=1, high=100
    )
    window: str = option(
        Recipe.window, str, "Train on those years, or on all before.", choices=("rolling", "expanding")
    )
    refit: str = option(Recipe.refit, str, "How often a model is fitted afresh.", choices=("yearly", "quarterly"))
    seed: int = option(0, int, "Decides every random draw.", low=0, high=10**9)
    ensemble: int | None = option(None, int, "Networks averaged in each fit (default: the preset's).", low=1, high=256)
    steps: int | None = option(None, int, "Training steps (default: the preset's).", low=1, high=10**7)
    width: int | None = option(None, int, "Units in a hidden layer (default: the preset's).", low=1, high=1024)
    depth: int | None = option(None, int, "Blocks of two layers (default: the network's own).", low=1, high=100)
    learning_rate: float | None = option(None, float, "At the first step (default: the preset's).", low=1e-8, high=1)
    dropout: float | None = option(None, float, "Share of units dropped (default: the preset's).", low=0, high=0.95)
    weight_decay: float | None = option(None, float, "AdamW's (default: the preset's).", low=0, high=100)
    device: str = option("auto", str, "Where networks are trained.", choices=("auto", "cpu", "cuda"))

    def recipe(self, model: str = "") -> Recipe:
        preset = PRESETS[self.preset]
        recipe = preset.exceptions.get(model, preset.recipe)
        chosen = {key: vars(self)[key] for key in declared(Training).keys() & vars(recipe).keys()}
        rescaled = recipe.lasting(self.steps or recipe.steps)
        return replace(rescaled, **{key: value for key, value in chosen.items() if value is not None})

    def seeds(self, model: str) -> range:
        """The ensemble's own seeds. Those of two values of `seed` never overlap."""
        return range(1000 * self.seed, 1000 * self.seed + self.recipe(model).ensemble)


def _overruled(given: Mapping[str, Any]) -> set[str]:
    """The settings of a preset that would forbid one of those given, or undo it."""
    keys = set()
    if given.get("top") or given.get("buffer") or given.get("portfolio"):
        keys |= {"weighting", "tranches"}
    if given.get("rebalance") in ("daily", "scores"):
        keys.add("tranches")
    if "long" in given or "short" in given:
        keys.add("target_volatility")
    if given.get("label") == "median":
        keys.add("momentum_prior")
    return keys


def with_preset(given: Mapping[str, Any]) -> dict[str, Any]:
    """Some settings, over those that their preset brings and that agree with them."""
    preset, overruled = PRESETS.get(str(given.get("preset", "default"))), _overruled(given)
    brought = {key: value for key, value in preset.terms.items() if key not in overruled} if preset else {}
    return {**brought, **given}


def tuning_behind(preset: str, models: Collection[str], start: date, end: date) -> Tuning | None:
    """The search that flatters a test of these models on real data from `start` to `end`, if one does.

    >>> tuning_behind("default", ["switching"], date(2016, 1, 4), date(2020, 12, 31)).trials
    125
    >>> tuning_behind("default", ["switching"], date(2018, 1, 2), date(2020, 12, 31))
    """
    tuning = PRESETS[preset].tuning
    if tuning is None or "switching" not in models or start > tuning.end or end < tuning.start:
        return None
    return tuning
