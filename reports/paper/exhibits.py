"""What an exhibit of the paper is, and the page that holds them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from switchnet.reports.html.charts import assign_colours
from switchnet.reports.html.layout import Chart, Section, Table, render
from switchnet.reports.paper.claims import FAILS, HOLDS, RULE, UNTOLD, Claim
from switchnet.reports.paper.published import MODELS

COLOURS = dict(zip(MODELS, assign_colours(MODELS), strict=True))


@dataclass(frozen=True, eq=False)
class Part:
    """A chart or table on the page and, if it has a CSV file, that file's name and unrounded numbers."""

    block: Chart | Table
    file: str = ""
    numbers: pd.DataFrame | None = None
    """Its index becomes the file's first column."""


@dataclass(frozen=True, eq=False)
class Exhibit:
    section: Section
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    """Its numbers, unrounded, by the name of their CSV file."""
    claims: Sequence[Claim] = ()


def skipped(title: str, reason: str, claims: Sequence[Claim] = ()) -> Exhibit:
    return Exhibit(Section(title, f"Skipped. {reason}"), claims=claims)


def exhibit_of(title: str, text: str, parts: Sequence[Part], claims: Sequence[Claim], prefix: str = "") -> Exhibit:
    """`prefix` starts the name of each CSV file."""
    tables = {prefix + part.file: part.numbers.reset_index() for part in parts if part.numbers is not None}
    return Exhibit(Section(title, text, [part.block for part in parts]), tables, claims)


def tally(verdicts: Sequence[str]) -> str:
    """
    >>> tally([HOLDS, FAILS, FAILS])
    'Of 3 claims, 1 holds, 2 do not and 0 cannot be told.'
    """
    count = Counter(verdicts)
    hold = "holds" if count[HOLDS] == 1 else "hold"
    do = "does" if count[FAILS] == 1 else "do"
    return (
        f"Of {len(verdicts)} claims, {count[HOLDS]} {hold}, {count[FAILS]} {do} not and {count[UNTOLD]} cannot be told."
    )


def render_exhibits(
    title: str,
    exhibits: Sequence[Exhibit],
    departures: Sequence[str],
    limits: Sequence[str],
    settings: Mapping[str, Any],
    simulated: bool,
) -> str:
    """`departures` say how this pass differs from a full replication, and `limits` what is amiss with the data."""
    claims = [claim for exhibit in exhibits for claim in exhibit.claims]
    return render(
        "paper.html",
        title=title,
        subtitle="Wang and Wang, Residual Switching Network for Portfolio Optimization: their figures beside ours.",
        simulated=simulated,
        departures=departures,
        tally=tally([claim.verdict for claim in claims]),
        rule=RULE,
        claims=claims,
        marks={HOLDS: "holds", FAILS: "fails", UNTOLD: "untold"},
        sections=[exhibit.section for exhibit in exhibits],
        limits=limits,
        settings=settings,
    )
