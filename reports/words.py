"""Counts, lists, dates and p-values, as the pages write them."""

from __future__ import annotations

import math
from collections.abc import Sequence

import pandas as pd

MISSING = "n/a"
"""Stands for a figure that is undefined."""


def counted(number: int, noun: str) -> str:
    """
    >>> counted(1, "day"), counted(1130, "day")
    ('1 day', '1,130 days')
    """
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def listed(names: Sequence[str], most: int = 3) -> str:
    """
    >>> listed(["a"]), listed(["a", "b", "c"]), listed(["a", "b", "c", "d"])
    ('a', 'a, b and c', 'a and 3 others')
    """
    if len(names) == 1:
        return names[0]
    if len(names) > most:
        return f"{names[0]} and {counted(len(names) - 1, 'other')}"
    return f"{', '.join(names[:-1])} and {names[-1]}"


def span(days: pd.Index) -> str:
    return f"{days[0]:%Y-%m-%d} to {days[-1]:%Y-%m-%d}"


def p_value(p: float) -> str:
    if math.isnan(p):
        return MISSING
    return "<0.001" if p < 0.001 else f"{p:.3f}"
