"""How a setting is declared, and the settings that concern data.

A setting is one dataclass field. Its flag, its TOML key and its row in the docs follow from that field.
This module stays free of numpy and pandas, so that `--help` is instant.
"""

from __future__ import annotations

import math
from dataclasses import Field, dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from switchnet.feeds.errors import SettingsError

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = "str | Path | pd.DataFrame | pd.Series"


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


@dataclass(frozen=True, kw_only=True)
class Sources(Options):
    """Where the data is. From Python, a table may stand in place of a path."""

    data: str | Path | None = option(None, Path, "Folder with prices, index, vix, sectors and factors.")
    prices: Source | None = option(None, Path, "Stock prices: one table, or a folder of per-ticker files.")
    index: Source | None = option(None, Path, "Daily closes of the S&P 500 or another market index.")
    vix: Source | None = option(None, Path, "Daily closes of VIX.")
    sectors: Source | None = option(None, Path, "Table of ticker and sector.")
    factors: Source | None = option(None, Path, "Daily factor returns, for alpha.")
    members: Source | None = option(None, Path, "Index membership by date. Only members are traded.")
    columns: tuple[str, ...] = option((), tuple, "What a column holds, as ROLE=HEADER, such as adj_close=PX_LAST.")
    date_format: str | None = option(None, str, "How ambiguous dates are written, such as %d/%m/%Y.")


@dataclass(frozen=True, kw_only=True)
class Universe(Options):
    """Which stocks may be scored and traded on a day."""

    min_price: float = option(5.0, float, "Traded price that a stock must exceed.", low=0)
    min_cap: float = option(1e9, float, "Market cap that a stock must exceed, where the data has caps.", low=0)
    min_volume: float = option(1e6, float, "Least median daily dollar volume, where the data has no caps.", low=0)
    max_names: int = option(2000, int, "Keep this many of the largest or, without caps, most liquid stocks.", low=2)
