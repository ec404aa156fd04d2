"""How a setting is declared.

A setting is one dataclass field. Its flag, its TOML key and its row in the docs follow from that field.
This module stays free of numpy and pandas, so that `--help` is instant.
"""

from __future__ import annotations

import math
from dataclasses import Field, dataclass, field, fields
from typing import Any, SupportsFloat, SupportsIndex

from switchnet.errors import WORDS, SettingsError


@dataclass(frozen=True)
class Setting:
    default: Any
    kind: type
    """bool, int, float, str, Path, date, or tuple for a repeatable string."""
    help: str
    choices: tuple[str, ...]
    low: float
    high: float
    many: bool
    """Whether a path may be given several times. The value is then a tuple, or for --scores a dict by name."""
    words: tuple[str, ...]
    """What may be said in place of a path."""

    @property
    def shown_default(self) -> str:
        """Blank where there is none, or where the help text explains it."""
        if self.default is None or self.default == ():
            return ""
        return f"{self.default:,.15g}" if self.kind is float else str(self.default).lower()

    @property
    def shown_choices(self) -> str:
        return f" One of: {', '.join(self.choices)}." if self.choices else ""

    @property
    def described(self) -> str:
        return self.help + self.shown_choices + (f" Default: {self.shown_default}." if self.shown_default else "")

    def check(self, name: str, value: Any) -> None:
        if self.choices and value not in self.choices:
            raise SettingsError(f"{flag(name)} is {value!r}. Use one of: {', '.join(self.choices)}.")
        if self.kind is bool and not isinstance(value, bool):
            raise SettingsError(f"{flag(name)} is {value!r}. Use true or false.")
        if self.kind in (int, float) and not self._in_range(value):
            noun = "whole number" if self.kind is int else "number"
            span = f"from {self.low:g} to {self.high:g}" if math.isfinite(self.high) else f"of at least {self.low:g}"
            raise SettingsError(f"{flag(name)} is {value!r}. Use a {noun} {span}.")

    def _in_range(self, value: Any) -> bool:
        numeric = isinstance(value, SupportsIndex if self.kind is int else SupportsFloat)
        return numeric and not isinstance(value, bool) and math.isfinite(value) and self.low <= value <= self.high


def option(
    default: Any,
    kind: type,
    help: str,
    *,
    choices: tuple[str, ...] = (),
    low: float = -math.inf,
    high: float = math.inf,
    many: bool = False,
    words: tuple[str, ...] = (),
) -> Any:
    """Declare a setting."""
    return field(default=default, metadata={"setting": Setting(default, kind, help, choices, low, high, many, words)})


def flag(name: str) -> str:
    """The command-line spelling of a setting."""
    return "--" + name.replace("_", "-")


@dataclass(frozen=True, kw_only=True)
class Options:
    """A group of settings, checked when it is made."""

    def __init_subclass__(cls) -> None:
        for name, value in vars(cls).items():
            if isinstance(value, Field) and (setting := value.metadata.get("setting")):
                WORDS.update((name, word) for word in (*setting.choices, *setting.words))

    def __post_init__(self) -> None:
        for name, setting in declared(type(self)).items():
            value = vars(self)[name]
            if value is not None or setting.default is not None:
                setting.check(name, value)


def declared(group: type[Options]) -> dict[str, Setting]:
    """A group's settings, by name."""
    return {each.name: each.metadata["setting"] for each in fields(group) if each.metadata}


def setting_names(*items: type[Options] | str) -> list[str]:
    """The names in some groups of settings and some single ones."""
    return [name for item in items for name in ([item] if isinstance(item, str) else declared(item))]
