"""The exhibits on the fits themselves: their windows (Figure 4) and their cross-entropy (Table I)."""

from __future__ import annotations

from dataclasses import replace

import pandas as pd

from switchnet.reports.html import charts
from switchnet.reports.html.charts import PALETTE, Labels
from switchnet.reports.html.layout import Chart, Section, Table
from switchnet.reports.paper.claims import Claim, Interval
from switchnet.reports.paper.exhibits import COLOURS, Exhibit, Part, exhibit_of, skipped
from switchnet.reports.paper.published import CROSS_ENTROPY, INSIDE, OUTSIDE
from switchnet.reports.paper.returns import Strategy
from switchnet.reports.stats.performance import FIGURES, Figure

_PHASE_COLOURS = {"train": PALETTE[0], "validate": PALETTE[1], "test": PALETTE[2]}
_BETTER_PREDICTORS = {
    INSIDE: (("ann", "attention"), ("attention", "linear")),
    OUTSIDE: (("attention", "ann"), ("attention", "linear")),
}
"""By sample: each model that Table I has predict better, with the one that it beats."""


def _windows_chart(windows: pd.DataFrame) -> Chart:
    """Each window is a level line from its first day to its last, at the height of its test year."""
    segments, colours = {}, {}
    for window in windows.to_dict("records"):
        name = f"{window['phase']} {window['year']}"
        ends = pd.Index([window["first"], window["last"]]).unique()
        segments[name] = pd.Series(window["year"], ends)
        colours[name] = _PHASE_COLOURS[window["phase"]]
    chart = charts.lines(Labels("Days of each fit", "Date", "Test year"), pd.DataFrame(segments), colours, level=None)
    return replace(chart, legend=_PHASE_COLOURS)


def _windows_table(windows: pd.DataFrame) -> Table:
    cells = pd.DataFrame(
        {
            "Fit": windows["year"].astype(str) + ", " + windows["phase"],
            "First day": windows["first"].dt.strftime("%Y-%m-%d"),
            "Last day": windows["last"].dt.strftime("%Y-%m-%d"),
        }
    )
    return Table("Their dates", cells.set_index("Fit"))


def windows_exhibit(windows: pd.DataFrame | str) -> Exhibit:
    """`windows` has the columns year, phase, first and last. A string is the reason that there are none."""
    title = "The rolling windows (Figure 4)"
    if isinstance(windows, str):
        return skipped(title, windows)
    text = (
        "Each year has a fresh fit. A label spans 20 days, so the gaps keep every label out of the next period. "
        "The paper trains on five years, the last tenth for validation, and tests on 2013 to June 2017."
    )
    return Exhibit(Section(title, text, [_windows_chart(windows), _windows_table(windows)]), {"windows": windows})


def _daily_cross_entropy(strategy: Strategy, sample: str) -> pd.DataFrame:
    """[day, model]."""
    books = strategy.books.get(sample, {})
    return pd.DataFrame({name: book.signal["cross_entropy"] for name, book in books.items()})


def _cross_entropy_claims(strategy: Strategy) -> list[Claim]:
    claims = []
    for sample, pairs in _BETTER_PREDICTORS.items():
        daily = _daily_cross_entropy(strategy, sample)
        for winner, loser in pairs:
            both_ran = winner in daily and loser in daily
            claim = Claim(
                f"{sample.capitalize()}, {winner} predicts better than {loser}",
                Figure("Gap in cross-entropy", ".4f"),
                ours=Interval.of_overlapping_days(daily[loser] - daily[winner]) if both_ran else Interval(),
                published=CROSS_ENTROPY[sample][loser] - CROSS_ENTROPY[sample][winner],
            )
            claims.append(claim)
    return claims


def cross_entropy_exhibit(strategy: Strategy) -> Exhibit:
    title = "Cross-entropy (Table I)"
    claims = _cross_entropy_claims(strategy)
    if not strategy.books:
        return skipped(title, strategy.reason, claims)
    numbers = pd.DataFrame(index=pd.Index(list(strategy.books[OUTSIDE]), name="model"))
    for sample in (INSIDE, OUTSIDE):
        numbers[sample] = _daily_cross_entropy(strategy, sample).mean()
        numbers[f"{sample} (paper)"] = CROSS_ENTROPY[sample]
    cells = numbers.map(FIGURES["cross_entropy"]).rename(columns=str.capitalize).rename_axis("Model")
    table = Table("Mean cross-entropy", cells, colours=COLOURS, wide=True)
    text = (
        "Lower is better, and a coin scores 0.6931. In sample is the first year's fit on its own window, "
        "validation days included. Each figure is the mean of daily means."
    )
    return exhibit_of(title, text, [Part(table, "cross_entropy", numbers)], claims)
