"""The two exhibits on returns, and their claims.

Strategy 1 ranks the whole universe (Tables II, III and VI, Figure 5). Strategy 2, from the slides, ranks within groups.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from switchnet.reports.paper import return_parts
from switchnet.reports.paper.claims import Claim, Interval
from switchnet.reports.paper.exhibits import Exhibit, Part, exhibit_of, skipped
from switchnet.reports.paper.published import BY_YEAR, INSIDE, MEAN, OUTSIDE, published_gap
from switchnet.reports.paper.return_parts import PAIRS, Books, monthly_gaps
from switchnet.reports.significance import mean_test
from switchnet.reports.stats.performance import Figure, by_year

_GAP_OUTSIDE = Figure("Gap in return a year, out of sample", ".2%")
_GAP_INSIDE = Figure("Gap in return a year, in sample", ".2%")


@dataclass(frozen=True, eq=False)
class Strategy:
    """Every model's backtest under one way of ranking, by sample. Without any, `reason` says why."""

    books: Mapping[str, Books] = field(default_factory=dict)
    reason: str = ""

    def gap(self, winner: str, loser: str, sample: str = OUTSIDE, year: str | None = None) -> Interval:
        """How much more the winner earns a year, over the whole sample or in one calendar year."""
        months = monthly_gaps(self.books.get(sample, {}), winner, loser)
        if year is not None:
            months = months.loc[year:year]
        return Interval.of(mean_test(months), len(months))

    def mean_yearly_sharpe(self, model: str) -> Interval:
        """Out of sample. The variance of one year's Sharpe is about a whole year's days over the days that it has."""
        book = self.books.get(OUTSIDE, {}).get(model)
        if book is None:
            return Interval()
        years = by_year(book.returns["net"], book.year).dropna()
        if years.empty:
            return Interval()
        variances = book.year / years["days"]
        error = math.sqrt(variances.sum()) / len(years)
        return Interval.around(years["sharpe"].mean(), error, years["days"].sum())


def _claims_out_of_sample(strategy: Strategy) -> list[Claim]:
    claims = [
        Claim(
            "switching earns the published Sharpe",
            Figure("Mean yearly Sharpe, out of sample", ".2f"),
            ours=strategy.mean_yearly_sharpe("switching"),
            published=BY_YEAR["sharpe", OUTSIDE].loc[MEAN, "switching"],
            about_size=True,
        )
    ]
    for winner, loser in PAIRS:
        text = f"{winner} beats {loser}"
        if loser == "resnet":
            text += ", the same network with no switch (our control)"
        claims.append(Claim(text, _GAP_OUTSIDE, strategy.gap(winner, loser), published_gap(winner, loser)))
    claims.append(
        Claim(
            "switching beats attention in 2016",
            _GAP_OUTSIDE,
            ours=strategy.gap("switching", "attention", year="2016"),
            published=published_gap("switching", "attention", year="2016"),
        )
    )
    return claims


def _claims_in_sample(strategy: Strategy) -> list[Claim]:
    published = BY_YEAR["return", INSIDE].mean()
    return [
        Claim(
            f"In sample, {winner} earns more than {loser}",
            _GAP_INSIDE,
            ours=strategy.gap(winner, loser, INSIDE),
            published=published[winner] - published[loser],
        )
        for winner, loser in (("ann", "attention"), ("attention", "linear"))
    ]


def _parts(strategy: Strategy, beside_paper: bool) -> list[Part]:
    """What both strategies show. `beside_paper` adds the published figures, which only Strategy 1 has."""
    outside, inside = strategy.books[OUTSIDE], strategy.books[INSIDE]
    return [
        return_parts.profit(outside, OUTSIDE),
        return_parts.profit(inside, INSIDE),
        return_parts.headline(outside),
        return_parts.yearly_returns(outside, OUTSIDE, beside_paper),
        return_parts.yearly_sharpes(outside, OUTSIDE, beside_paper),
        return_parts.t_tests(outside, beside_paper),
        return_parts.yearly_returns(inside, INSIDE, beside_paper),
        return_parts.yearly_sharpes(inside, INSIDE, beside_paper),
    ]


def returns_exhibit(strategy: Strategy) -> Exhibit:
    title = "Returns (Tables II, III and VI, Figure 5)"
    claims = _claims_out_of_sample(strategy) + _claims_in_sample(strategy)
    if not strategy.books:
        return skipped(title, strategy.reason, claims)
    text = (
        "Strategy 1 ranks the whole universe at each month end, buys the top and shorts the bottom. "
        "resnet is switching with no switch: the control that the paper lacks."
    )
    return exhibit_of(title, text, _parts(strategy, beside_paper=True), claims, prefix="strategy1_")


def sectors_exhibit(strategy: Strategy, names: pd.Series) -> Exhibit:
    """`names` counts each sector's stocks in the universe on one day. That day is the Series' name."""
    title = "Strategy 2: ranking within industry groups (slides 21 and 27 to 32)"
    claims = [
        Claim(f"Ranked within groups, attention beats {loser}", _GAP_OUTSIDE, strategy.gap("attention", loser))
        for loser in ("ann", "linear")
    ]
    if not strategy.books:
        return skipped(title, strategy.reason, claims)
    parts = _parts(strategy, beside_paper=False)
    parts += [return_parts.groups(books, sample, names) for sample, books in strategy.books.items()]
    text = (
        "The groups are the sectors of the data, where the slides use 24 GICS industry groups. "
        "Our copy of the slides lacks their tables for this strategy, so no figure is quoted."
    )
    return exhibit_of(title, text, parts, claims, prefix="strategy2_")
