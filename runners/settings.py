"""Every setting of a run, and how defaults, the preset, a TOML file and flags combine, in that order."""

from __future__ import annotations

import difflib
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Any, SupportsFloat, SupportsIndex, TypeVar

from switchnet.errors import SettingsError
from switchnet.feeds.filters import Universe
from switchnet.feeds.sources import ROLES, Source, Sources
from switchnet.models.recipes import PRESETS, Training, with_preset
from switchnet.models.registry import (
    BLEND,
    BUILT_IN,
    NETWORK,
    SCORES,
    TABLE,
    Model,
    check_name,
    model_texts,
    parse_blend,
    parse_model,
    split_name,
)
from switchnet.options import Options, declared, flag, option
from switchnet.runners.run_folder.names import INFERRED, SETTINGS_HEADER
from switchnet.strategies.terms import Terms

DEFAULT_MODELS = ("switching", "linear", "momentum")
IN_MEMORY = "(a table passed from Python)"
"""What a run's stored settings say in place of a path."""
INFERABLE = ("start", "end", "min_price")
"""Settings that the data decides, unless the user does."""

Group = TypeVar("Group", bound=Options)


@dataclass(frozen=True, kw_only=True)
class Scope(Options):
    """What is tested, and when."""

    model: tuple[str, ...] = option(
        (), tuple, f"{', '.join(BUILT_IN)} or file.py:Name. Repeatable (default: {', '.join(DEFAULT_MODELS)})."
    )
    scores: Mapping[str, Source] | None = option(
        None, Path, "Table of date, ticker and score, reported as a model. Repeatable as NAME=PATH.", many=True
    )
    blend: str | None = option(None, str, "A further model that weights the others' scores, as a=0.7,b=0.3.")
    start: date | None = option(None, date, "First out-of-sample day (default: the first January with enough history).")
    end: date | None = option(None, date, "Last out-of-sample day (default: the data's last).")
    trials: int | None = option(
        None, int, "Variants that you have tried in all, for the deflated Sharpe.", low=1, high=10**9
    )


GROUPS: dict[str, type[Options]] = {
    "Data": Sources,
    "Models and period": Scope,
    "Universe": Universe,
    "Training": Training,
    "Trading": Terms,
}
"""By their heading in the docs and in `--help`."""


@dataclass(frozen=True, kw_only=True)
class Settings(Terms, Training, Universe, Scope, Sources):
    inferred: tuple[str, ...] = field(default=INFERABLE, compare=False)
    """Those of INFERABLE that the user left to the data."""

    def __post_init__(self) -> None:
        super().__post_init__()
        names = [parse_model(model).name.lower() for model in self.model] + [name.lower() for name in self.scores or ()]
        if len(set(names)) < len(names):
            raise SettingsError(f"--model names {max(names, key=names.count)} twice. Give each model once.")
        if unknown := self.blend_weights.keys() - (self.models.keys() - {BLEND.name}):
            raise SettingsError(f"--blend names {min(unknown)}, which is no model. Add it with --model or --scores.")
        if self.rebalance == "scores" and not self.scores:
            raise SettingsError("--rebalance scores takes its dates from a table. Give --scores, or another schedule.")
        if self.start and self.end and self.start > self.end:
            raise SettingsError(f"--start {self.start} is after --end {self.end}. Swap them.")

    @property
    def models(self) -> dict[str, Model]:
        """By the name that each has in the results. A blend brings its built-in parts, and comes last."""
        asked = [*self.model, *(name for name in self.blend_weights if name in BUILT_IN)]
        models = [parse_model(text) for text in asked or (() if self.scores else DEFAULT_MODELS)]
        models += [Model(name, TABLE) for name in self.scores or ()]
        if self.blend:
            models.append(Model(BLEND.name, BLEND))
        return {model.name: model for model in models}

    @property
    def model_texts(self) -> tuple[str, ...]:
        """As `--model` would name them."""
        return tuple(str(model) for model in self.models.values() if model.source)

    @property
    def blend_weights(self) -> dict[str, float]:
        return parse_blend(self.blend) if self.blend else {}

    @property
    def trains(self) -> bool:
        return any(model.kind.trained for model in self.models.values())

    @property
    def sources(self) -> list[tuple[str, Source]]:
        """Each path or table that is given, after its setting's name."""
        keys = [key for key, setting in declared(Settings).items() if setting.kind is Path]
        return [(key, source) for key in keys for source in _items(vars(self)[key]) if source is not None]

    @property
    def files(self) -> list[Path]:
        """The files and folders that are read, but for `data`, of which only some files are."""
        paths = [source for key, source in self.sources if key != "data" and isinstance(source, Path)]
        return paths + [model.file for model in self.models.values() if model.file is not None]

    @property
    def in_memory(self) -> dict[str, Any]:
        """The settings that hold tables, of which a run folder has no copy."""
        return {key: vars(self)[key] for key, source in self.sources if not isinstance(source, str | Path)}

    def only(self, group: type[Group]) -> Group:
        return group(**{key: vars(self)[key] for key in declared(group)})

    def plain(self) -> dict[str, Any]:
        """As TOML can hold them. Unset ones are left out."""
        values: dict[str, Any] = {}
        for key, setting in declared(Settings).items():
            value = vars(self)[key]
            if key == "scores" and value:
                named = {name: _stored(source) for name, source in value.items()}
                values[key] = named[SCORES] if named.keys() == {SCORES} else named
            elif setting.many and value:
                values[key] = list(map(_stored, value))
            elif setting.kind is Path and not setting.many and value is not None:
                values[key] = _stored(value)
            elif value is not None and value != ():
                values[key] = list(value) if setting.kind is tuple else value
        values["model"] = list(self.model_texts)
        trained = [model for model in self.models.values() if model.kind.trained]
        for key in ("ensemble", "steps"):
            used = {vars(self.recipe(model.source))[key] for model in trained}
            if len(used) == 1 and all(model.kind is NETWORK for model in trained):  # the preset's are for networks
                values[key] = used.pop()
        return values


def _absolute(path: str | Path, base: Path) -> Path:
    return (base / Path(path).expanduser()).absolute()


def _located(model: Model, base: Path) -> Model:
    return model if model.file is None else replace(model, file=_absolute(model.file, base))


def _items(value: Any) -> list[Any]:
    if isinstance(value, Mapping):
        return list(value.values())
    return list(value) if isinstance(value, list | tuple) else [value]


def _source(key: str, value: Any, base: Path) -> Source:
    if isinstance(value, str) and value in (IN_MEMORY, *declared(Settings)[key].words):
        return value
    if isinstance(value, str | Path):
        return _absolute(value, base)
    if not hasattr(value, "iloc"):
        raise SettingsError(f"{flag(key)} is {value!r}. Give a path or, from Python, a pandas table.")
    return value


def _stored(source: Source) -> str:
    return str(source) if isinstance(source, str | Path) else IN_MEMORY


def _score_tables(given: Any, base: Path) -> dict[str, Source]:
    """From a table or a path, a dict of them by name, or texts such as NAME=PATH."""
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        pairs = [split_name(item) if isinstance(item, str) else ("", item) for item in _items(given)]
    tables = {str(name or SCORES): _source("scores", source, base) for name, source in pairs}
    if len(tables) < len(pairs):
        raise SettingsError("--scores has two tables of one name. Name each, as --scores value=value.csv.")
    for name in tables.keys() - {SCORES}:
        check_name(name, "--scores")
    return tables


def _convert(key: str, value: Any, base: Path) -> Any:
    """A setting in the type that it is kept in, with paths made absolute from `base`."""
    known = declared(Settings)
    if key not in known:
        near = difflib.get_close_matches(key, known, n=1)
        raise SettingsError(
            f"There is no setting {key!r}. " + (f"Use {near[0]}." if near else "See: switchnet run --help")
        )
    kind = known[key].kind
    if key == "model":
        return tuple(str(_located(parse_model(text), base)) for text in model_texts(value))
    if key == "scores":
        return _score_tables(value, base)
    if key == "blend" and isinstance(value, Mapping):
        return ",".join(f"{name}={weight}" for name, weight in value.items())
    if known[key].many:
        return tuple(_source(key, item, base) for item in _items(value))
    if kind is Path:
        return _source(key, value, base)
    if kind is tuple:
        return tuple(map(str, _items(value)))
    if kind is date:
        return to_date(key, value)
    if kind is int and isinstance(value, SupportsIndex) and not isinstance(value, bool):
        return int(value)
    if kind is float and isinstance(value, SupportsFloat) and not isinstance(value, bool):
        return float(value)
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
        text = path.read_text(encoding="utf-8-sig")
        table = tomllib.loads(text)
    except (OSError, ValueError) as error:
        raise SettingsError(f"{path} cannot be read as TOML: {error}. Mend it, or name another file.") from error
    if text.startswith(SETTINGS_HEADER) and INFERRED not in table:  # a run folder of format 1
        table[INFERRED] = {"end": table.get("end")}
        if table.get("device") == "mps":
            table["device"] = "auto"
        if table.get("preset") == "enhanced":  # it was the default recipe, with the settings that the file holds
            table |= {"preset": "default", "ensemble": table.get("ensemble", 8)}
    return table


def _read_config(path: Path) -> tuple[dict[str, Any], set[str]]:
    """A file's settings, and which of them a run took from its data. One that was edited since is the user's."""
    table = read_toml(path)
    inferred = {key for key, value in dict(table.pop(INFERRED, {})).items() if table.get(key) == value}
    try:
        return convert(table, path.parent), inferred
    except SettingsError as error:
        raise SettingsError(f"{path}: {error}") from error


def _of_the_old_folder(stored: Mapping[str, Any]) -> set[str]:
    """The sources that a new `data` folder replaces. A file that the user named outside the old folder stays."""
    prices = stored.get("prices")
    folder = stored.get("data") or (prices.parent if isinstance(prices, Path) else None)

    def is_old(source: Source | None) -> bool:
        return source.parent == folder if isinstance(source, Path) else source == IN_MEMORY

    return {"prices", *(role for role in ROLES if any(map(is_old, _items(stored.get(role)))))}


def _implied_by(preset: str) -> dict[str, Any]:
    """What a run's stored settings repeat of their preset."""
    own = PRESETS.get(preset, PRESETS["default"])
    learned = {key: value for key, value in vars(Training()).items() if key not in ("preset", "seed", "device")}
    defaults = vars(Terms()) | learned
    return defaults | dict(own.terms) | {"ensemble": own.recipe.ensemble, "steps": own.recipe.steps}


def resolve_settings(config: str | Path | None = None, **given: Any) -> Settings:
    """Paths in the file are relative to the file."""
    flags = convert(given)
    stored, inferred = ({}, set()) if config is None else _read_config(Path(config))
    dropped = _of_the_old_folder(stored) if "data" in flags else set()
    if "data" in flags or "prices" in flags:
        dropped |= inferred
    preset = str(flags.get("preset", stored.get("preset", "default")))
    if preset != stored.get("preset", preset):
        dropped |= {key for key, value in _implied_by(str(stored["preset"])).items() if stored.get(key) == value}
    stored = {key: value for key, value in stored.items() if key not in dropped}
    chosen = flags.keys() | (stored.keys() - inferred)
    return Settings(**with_preset(stored | flags), inferred=tuple(key for key in INFERABLE if key not in chosen))
