"""The models' names, the training recipes, and the settings that choose among them. Free of torch and numpy."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from switchnet.errors import SettingsError
from switchnet.options import Options, option

NETWORKS = ("switching", "resnet", "attention", "ann", "linear")
FORMULAS = ("momentum", "reversal")
SCORES = "scores"


def split_model(model: str) -> tuple[Path | None, str]:
    """The file, if any, and the name under which results appear."""
    file, _, name = model.rpartition(":")
    built_in = (*NETWORKS, *FORMULAS)
    if not file and name in built_in:
        return None, name
    if not (file.endswith(".py") and name.isidentifier()):
        raise SettingsError(f"--model is {model!r}. Use one of: {', '.join(built_in)}, or file.py:Class.")
    if name.lower() in (*built_in, SCORES):
        raise SettingsError(f"--model {model} would share its folder with the built-in {name.lower()}. Rename it.")
    return Path(file), name


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """Everything that decides how one network is fitted. docs/method.md gives the reasons."""

    literal_inputs: bool = False
    """The paper's inputs (cumulated z-scores, levels) in place of normal scores and logs."""
    steps: int = 2_000
    dates: int = 32
    stocks: int = 16
    """A batch is `stocks` rows from each of `dates` dates."""
    rate: float = 3e-3
    rate_decay: float | None = None
    """The rate's factor every 100 steps. Without one the rate follows a cosine to zero."""
    weight_decay: float = 0.5
    penalty: float = 0.0
    """Lambda of equation 13 at the first step."""
    penalty_decay: float = 0.999
    memory: float = 0.999
    """Adam's beta 2."""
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
            rate=min(self.rate * max(pace, 1), Recipe.rate),
            rate_decay=self.rate_decay**pace,
            penalty_decay=self.penalty_decay**pace,
            memory=max(self.memory**pace, 0.9),
        )


_PAPER = Recipe(
    literal_inputs=True,
    steps=22_000,
    rate=1e-3,
    rate_decay=0.995,
    weight_decay=0.0,
    penalty=50.0,
    dropout=0.5,
    drop_everywhere=True,
    market_noise=0.1,
    validation=0.1,
    ensemble=1,
)
RECIPES = {
    "default": Recipe(),
    "enhanced": Recipe(ensemble=8),
    "paper": _PAPER,
    "slides": replace(_PAPER, steps=100_000, rate=1e-4, dropout=0.0),
}
TUNED_PRESETS, TUNED_FROM, TUNED_TO = ("default", "enhanced"), date(2013, 1, 1), date(2017, 6, 30)
_EXCEPTIONS: dict[tuple[str, str], Recipe] = {
    # With dropout 0.5 on each of 22 layers, scores are all but constant.
    ("paper", "attention"): replace(_PAPER, dropout=0.1),
    ("paper", "ann"): replace(_PAPER, dropout=0.1),
    ("slides", "switching"): replace(RECIPES["slides"], steps=120_000, rate=3e-4),
}


@dataclass(frozen=True, kw_only=True)
class Training(Options):
    """How networks are fitted."""

    preset: str = option("default", str, "The recipe, and the trading terms that go with it.", choices=tuple(RECIPES))
    train_years: int = option(5, int, "Years of history behind each yearly fit.", low=1, high=100)
    seed: int = option(0, int, "Decides every random draw.", low=0, high=10**9)
    ensemble: int | None = option(None, int, "Networks averaged in each fit (default: the preset's).", low=1, high=256)
    steps: int | None = option(None, int, "Training steps (default: the preset's).", low=1, high=10**7)
    device: str = option("auto", str, "Where networks run.", choices=("auto", "cpu", "cuda", "mps"))

    def recipe(self, model: str) -> Recipe:
        recipe = _EXCEPTIONS.get((self.preset, model), RECIPES[self.preset])
        return replace(recipe.lasting(self.steps or recipe.steps), ensemble=self.ensemble or recipe.ensemble)

    def seeds(self, model: str) -> range:
        """The ensemble's own seeds. Those of two values of `seed` never overlap."""
        return range(1000 * self.seed, 1000 * self.seed + self.recipe(model).ensemble)
