"""The training recipes, and the settings that choose among them. Free of torch and numpy."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

from switchnet.options import Options, option


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """Everything that decides how one network is fitted. docs/method.md gives the reasons."""

    paper_inputs: bool = False
    """The paper's inputs (cumulated z-scores, levels) in place of normal scores and logs."""
    width: int = 33
    """Units in each hidden layer on the stock inputs."""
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
    ensemble: int = 4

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
_SLIDES = replace(_PAPER, steps=100_000, learning_rate=1e-4, dropout=0.0)
_DEEP_PAPER = replace(_PAPER, dropout=0.1)
"""With a dropout of 0.5 on each of 22 layers, scores are all but constant."""
_FIRST_TUNING = date(2013, 1, 1), date(2017, 6, 30)


@dataclass(frozen=True)
class Preset:
    recipe: Recipe
    terms: Mapping[str, Any] = field(default_factory=dict)
    """The trading terms that go with it."""
    exceptions: Mapping[str, Recipe] = field(default_factory=dict)
    """Models that take another recipe."""
    tuned_on: tuple[date, date] | None = None
    """The period of US data on which it was chosen."""


PRESETS = {
    "default": Preset(Recipe(), tuned_on=_FIRST_TUNING),
    "enhanced": Preset(
        Recipe(ensemble=8),
        terms={"neutralize": True, "tranches": 4, "weighting": "risk", "target_volatility": 0.03},
        tuned_on=_FIRST_TUNING,
    ),
    "paper": Preset(_PAPER, terms={"lag": 0}, exceptions={"attention": _DEEP_PAPER, "ann": _DEEP_PAPER}),
    "slides": Preset(
        _SLIDES, terms={"lag": 0}, exceptions={"switching": replace(_SLIDES, steps=120_000, learning_rate=3e-4)}
    ),
}


@dataclass(frozen=True, kw_only=True)
class Training(Options):
    """How networks are fitted."""

    preset: str = option("default", str, "The recipe, and the trading terms that go with it.", choices=tuple(PRESETS))
    train_years: int = option(5, int, "Years of history behind each yearly fit.", low=1, high=100)
    seed: int = option(0, int, "Decides every random draw.", low=0, high=10**9)
    ensemble: int | None = option(None, int, "Networks averaged in each fit (default: the preset's).", low=1, high=256)
    steps: int | None = option(None, int, "Training steps (default: the preset's).", low=1, high=10**7)
    device: str = option("auto", str, "Where networks are trained.", choices=("auto", "cpu", "cuda"))

    def recipe(self, model: str) -> Recipe:
        preset = PRESETS[self.preset]
        recipe = preset.exceptions.get(model, preset.recipe)
        return replace(recipe.lasting(self.steps or recipe.steps), ensemble=self.ensemble or recipe.ensemble)

    def seeds(self, model: str) -> range:
        """The ensemble's own seeds. Those of two values of `seed` never overlap."""
        return range(1000 * self.seed, 1000 * self.seed + self.recipe(model).ensemble)
