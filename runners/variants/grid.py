"""Every combination of some settings' values, as `replay` and `sweep` try them."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from switchnet.errors import SettingsError

MAX_VARIANTS = 1000
_LONGEST_NAME = 120


def grid(axes: Mapping[str, Sequence[Any]]) -> dict[str, dict[str, Any]]:
    """Each combination, under a folder name made of the values that vary.

    >>> list(grid({"cost_bps": [0, 2.5], "lag": [1], "capital": [1e7, 1e8]}))[:2]
    ['cost_bps-0_capital-10000000', 'cost_bps-0_capital-100000000']
    """
    for key, values in axes.items():
        if not values or len(set(map(_identity, values))) < len(values):
            raise SettingsError(f"{key} must list at least one value, and each only once.")
    if math.prod(map(len, axes.values())) > MAX_VARIANTS:
        raise SettingsError(f"That is more than {MAX_VARIANTS:,} variants. List fewer values.")
    cells = [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]
    varied = [key for key in axes if len(axes[key]) > 1]
    names = ["_".join(f"{key}-{_word(cell[key])}" for key in varied)[:_LONGEST_NAME] or "run" for cell in cells]
    if len({name.lower() for name in names}) < len(names):
        names = [f"{number + 1}_{name}" for number, name in enumerate(names)]
    return dict(zip(names, cells, strict=True))


def _identity(value: object) -> object:
    """Two tables from Python may print alike."""
    if isinstance(value, list | tuple):
        return tuple(map(_identity, value))
    return id(value) if hasattr(value, "iloc") else repr(value)


def _word(value: object) -> str:
    if hasattr(value, "iloc"):
        return "table"
    if isinstance(value, list | tuple | Mapping):
        return "+".join(map(_word, value))
    value = getattr(value, "__name__", value)
    text = f"{value:.15g}" if isinstance(value, float) else Path(str(value)).name.rpartition(":")[2]
    return "".join(letter if letter.isalnum() or letter in ".-" else "-" for letter in text)
