"""Counts, lists, dates, p-values and rules, as the pages write them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

MISSING = "n/a"
"""Stands for a figure that is undefined."""
_RULES = {
    "weighting": ("deciles", "weighted by score over risk"),
    "rank_within": ("universe", "ranked within sectors"),
    "neutralize": (False, "with sector, beta and volatility taken out of the scores"),
    "buffer": (0, "with a buffer of {:.0%}"),
    "max_weight": (0, "at most {:.1%} in a stock"),
    "max_participation": (0, "trading at most {:.1%} of a day's volume"),
    "target_volatility": (0, "scaled to a volatility of {:.0%}"),
    "tranches": (1, "in {} tranches"),
}
"""Each setting's value when it is off, and its words when it is on."""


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


def whose(name: str) -> str:
    """
    >>> whose("linear"), whose("scores")
    ("linear's", "scores'")
    """
    return f"{name}'" if name.endswith("s") else f"{name}'s"


def span(days: pd.Index) -> str:
    return f"{days[0]:%Y-%m-%d} to {days[-1]:%Y-%m-%d}"


def p_value(p: float) -> str:
    if math.isnan(p):
        return MISSING
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def dollars(amount: float) -> str:
    """To two figures.

    >>> dollars(1e7), dollars(2.53e9), dollars(254_000)
    ('$10m', '$2.5bn', '$250,000')
    """
    amount = float(f"{amount:.2g}")
    for size, unit in ((1e9, "bn"), (1e6, "m")):
        if amount >= size:
            return f"${amount / size:,.10g}{unit}"
    return f"${amount:,.0f}"


def trading_rules(settings: Mapping[str, Any]) -> str:
    """How a run's scores became weights. A setting that it does not record has its default.

    >>> trading_rules({"long": 1.0, "short": 0.0, "top": 30, "rebalance": "weekly"})
    'long the top 30 by score (100% of equity), rebalanced weekly'
    """
    get = settings.get
    share = f"{get('top'):,}" if get("top") else f"{get('quantile', 0.1) * 100:g}%"
    ends = (
        ("the better half", "the worse half")
        if get("weighting") == "risk"
        else (f"the top {share}", f"the bottom {share}")
    )
    legs = [
        f"{side} {end} by score ({size * 100:g}% of equity)"
        for side, end in zip(("long", "short"), ends, strict=True)
        if (size := get(side, 0.5))
    ]
    parts = ["weighted by the user's own function" if get("portfolio") else " and ".join(legs)]
    parts += [words.format(get(key)) for key, (usual, words) in _RULES.items() if get(key, usual) != usual]
    schedule = get("rebalance", "monthly")
    parts.append("rebalanced on the scores' own dates" if schedule == "scores" else f"rebalanced {schedule}")
    return ", ".join(parts)
