"""How a setting is declared.

A setting is one dataclass field. Its flag, its TOML key and its row in the docs follow from that field.
This module stays free of numpy and pandas, so that `--help` is instant.
"""

from __future__ import annotations

import math
from dataclasses import Field, dataclass, field, fields
from typing import Any

from switchnet.errors import SettingsError


def option(
    default: Any,
    kind: type,
    help: str,
    *,
    choices: tuple[str, ...] = (),
    low: float = -math.inf,
    high: float = math.inf,
) -> Any:
    """Declare a setting. `kind` is bool, int, float, str, Path, date, or tuple for a repeatable string."""
    return field(default=default, metadata={"kind": kind, "help": help, "choices": choices, "low": low, "high": high})


def flag(name: str) -> str:
    """The command-line spelling of a setting."""
    return "--" + name.replace("_", "-")


def _check(setting: Field[Any], value: Any) -> None:
    kind, choices, low, high = (setting.metadata[key] for key in ("kind", "choices", "low", "high"))
    if choices and value not in choices:
        raise SettingsError(f"{flag(setting.name)} is {value!r}. Use one of: {', '.join(choices)}.")
    if kind is bool and not isinstance(value, bool):
        raise SettingsError(f"{flag(setting.name)} is {value!r}. Use true or false.")
    if kind in (int, float):
        numeric = hasattr(value, "__index__" if kind is int else "__float__") and not isinstance(value, bool)
        if not (numeric and math.isfinite(value) and low <= value <= high):
            span = f"from {low:g} to {high:g}" if math.isfinite(high) else f"of at least {low:g}"
            raise SettingsError(f"{flag(setting.name)} is {value!r}. Use a {'whole ' * (kind is int)}number {span}.")


@dataclass(frozen=True, kw_only=True)
class Options:
    """A group of settings, checked when it is made."""

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = getattr(self, setting.name)
            if value is not None or setting.default is not None:
                _check(setting, value)
