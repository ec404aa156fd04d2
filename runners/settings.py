"""Every setting of a run, and how defaults, the preset, a TOML file and flags combine, in that order."""

from __future__ import annotations

import difflib
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from datetime import date
from pathlib import Path
from typing import Any, TypeVar

from switchnet.errors import SettingsError
from switchnet.feeds.filters import Universe
from switchnet.feeds.sources import Source, Sources
from switchnet.models.recipes import FORMULAS, RECIPES, SCORES, Training, split_model
from switchnet.options import Options, flag, option
from switchnet.strategies.terms import Terms

DEFAULT_MODELS = ("switching", "linear", "momentum")
PRESET_TERMS: dict[str, dict[str, Any]] = {
    "enhanced": {"neutralize": True, "tranches": 4, "weighting": "risk", "target_volatility": 0.03},
    "paper": {"lag": 0},
    "slides": {"lag": 0},
}
IN_MEMORY = "(a table passed from Python)"

Group = TypeVar("Group", bound=Options)


@dataclass(frozen=True, kw_only=True)
class Scope(Options):
    """What is tested, and when."""

    model: tuple[str, ...] = option(
        (),
        tuple,
        "switching, resnet, attention, ann, linear, momentum, reversal or file.py:Class. "
        f"Repeatable (default: {', '.join(DEFAULT_MODELS)}).",
    )
    scores: Source | None = option(None, Path, "Table of date, ticker and score, reported as the model scores.")
    start: date | None = option(None, date, "First out-of-sample day (default: the first January with enough history).")
    end: date | None = option(None, date, "Last out-of-sample day (default: the data's last).")


@dataclass(frozen=True, kw_only=True)
class Settings(Terms, Training, Universe, Scope, Sources):
    def __post_init__(self) -> None:
        super().__post_init__()
        names = [split_model(model)[1].lower() for model in self.model]
        if len(set(names)) < len(names):
            raise SettingsError(f"--model names {max(names, key=names.count)} twice. Give each model once.")
        if self.start and self.end and self.start > self.end:
            raise SettingsError(f"--start {self.start} is after --end {self.end}. Swap them.")

    @property
    def models(self) -> dict[str, str]:
        """Each model's name in the results, and how it was asked for."""
        asked = self.model or (DEFAULT_MODELS if self.scores is None else ())
        return {split_model(model)[1]: model for model in asked} | ({} if self.scores is None else {SCORES: SCORES})

    @property
    def networks(self) -> dict[str, str]:
        """Those of `models` that are trained."""
        return {name: model for name, model in self.models.items() if name not in (*FORMULAS, SCORES)}

    def only(self, group: type[Group]) -> Group:
        return group(**{setting.name: getattr(self, setting.name) for setting in fields(group)})

    def plain(self) -> dict[str, Any]:
        """As TOML can hold them. Unset ones are left out."""
        values: dict[str, Any] = {}
        for setting in fields(self):
            value, kind = getattr(self, setting.name), setting.metadata["kind"]
            if kind is Path and value is not None:
                values[setting.name] = str(value) if isinstance(value, str | Path) else IN_MEMORY
            elif value is not None and value != ():
                values[setting.name] = list(value) if kind is tuple else value
        values["model"] = [model for model in self.models.values() if model != SCORES]
        recipes = [self.recipe(name) for name in self.networks]
        for key in ("ensemble", "steps"):
            if len(used := {getattr(recipe, key) for recipe in recipes}) == 1:
                values[key] = used.pop()
        return values


_KINDS = {setting.name: setting.metadata["kind"] for setting in fields(Settings)}


def _convert(key: str, value: Any, base: Path) -> Any:
    """A setting in the type that it is kept in, with paths made absolute from `base`."""
    if key not in _KINDS:
        near = difflib.get_close_matches(key, _KINDS, n=1)
        raise SettingsError(f"There is no setting {key!r}. " + (f"Use {near[0]}." if near else "See run --help."))
    kind = _KINDS[key]
    if kind is Path and isinstance(value, str | Path):
        return value if value == IN_MEMORY else (base / Path(value).expanduser()).absolute()
    if kind is Path and not hasattr(value, "iloc"):
        raise SettingsError(f"{flag(key)} is {value!r}. Give a path or, from Python, a pandas table.")
    if kind is tuple:
        items = [str(item) for item in (value if isinstance(value, list | tuple) else [value])]
        files = [split_model(item) if key == "model" else (None, item) for item in items]
        return tuple(f"{(base / file.expanduser()).absolute()}:{name}" if file else name for file, name in files)
    if kind is date:
        return to_date(key, value)
    if (
        kind in (int, float)
        and hasattr(value, "__index__" if kind is int else "__float__")
        and not isinstance(value, bool)
    ):
        return kind(value)
    return value


def to_date(key: str, value: Any) -> date:
    try:
        day = date.fromisoformat(value) if isinstance(value, str) else date(value.year, value.month, value.day)
    except (ValueError, AttributeError) as error:
        raise SettingsError(f"{flag(key)} is {value!r}. Write a date as 2016-01-31.") from error
    if not 1800 < day.year < 2200:
        raise SettingsError(f"{flag(key)} is {day}. Give a date within the data.")
    return day


def convert(values: Mapping[str, Any], base: Path = Path()) -> dict[str, Any]:
    """Check the keys and types of some settings. None means not given."""
    keyed = {key.replace("-", "_"): value for key, value in values.items() if value is not None}
    return {key: _convert(key, value, base) for key, value in keyed.items()}


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise SettingsError(f"{path} cannot be read as TOML: {error}. Mend it, or name another file.") from error


def resolve_settings(config: str | Path | None = None, **given: Any) -> Settings:
    """Paths in the file are relative to the file."""
    flags, stored = convert(given), {}
    if config is not None:
        table = read_toml(Path(config))
        try:
            stored = convert(table, Path(config).parent)
        except SettingsError as error:
            raise SettingsError(f"{config}: {error}") from error
    if "data" in flags:  # a new folder replaces the file's data; its files are never mixed with the old ones
        stored = {
            key: value for key, value in stored.items() if key not in ("prices", "index", "vix", "sectors", "factors")
        }
    preset = str(flags.get("preset", stored.get("preset", "default")))
    if preset != (before := str(stored.get("preset", preset))):  # what the old preset implied goes with it
        old = RECIPES.get(before, RECIPES["default"])
        implied = vars(Terms(**PRESET_TERMS.get(before, {}))) | {"ensemble": old.ensemble, "steps": old.steps}
        stored = {key: value for key, value in stored.items() if key not in implied or value != implied[key]}
    return Settings(**PRESET_TERMS.get(preset, {}) | stored | flags)
