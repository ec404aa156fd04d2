"""What an exhibit of the paper is, and the page that holds them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from switchnet.reports.html.layout import Section, render
from switchnet.reports.paper.claims import FAILS, HOLDS, RULE, UNTOLD, Claim, Interval
from switchnet.reports.significance import overlapping_mean_test


@dataclass(frozen=True, eq=False)
class Exhibit:
    section: Section
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    """Its numbers, unrounded, by the name of their CSV file."""
    claims: Sequence[Claim] = ()


def skipped(title: str, reason: str, claims: Sequence[Claim] = ()) -> Exhibit:
    return Exhibit(Section(title, f"Skipped. {reason}"), claims=claims)


def daily_gap(gaps: pd.Series) -> Interval:
    """For a daily figure that looks a month ahead."""
    gaps = gaps.dropna()
    if gaps.empty:
        return Interval()
    return Interval.of(overlapping_mean_test(gaps), pd.DatetimeIndex(gaps.index).to_period("M").nunique())


def tally(verdicts: Sequence[str]) -> str:
    count = Counter(verdicts)
    return (
        f"Of {len(verdicts)} claims, {count[HOLDS]} hold{'s' * (count[HOLDS] == 1)}, "
        f"{count[FAILS]} do{'es' * (count[FAILS] == 1)} not and {count[UNTOLD]} cannot be told."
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
