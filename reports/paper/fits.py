"""The exhibits on the fits themselves: their windows (Figure 4) and their cross-entropy (Table I)."""

from __future__ import annotations

from dataclasses import replace

import pandas as pd

from switchnet.reports.html import charts
from switchnet.reports.html.charts import PALETTE, Labels
from switchnet.reports.html.layout import Chart, Section, Table
from switchnet.reports.paper.claims import Claim
from switchnet.reports.paper.exhibits import Exhibit, daily_gap, skipped
from switchnet.reports.paper.published import CROSS_ENTROPY, INSIDE, OUTSIDE
from switchnet.reports.paper.returns import COLOURS, Strategy
from switchnet.reports.stats.performance import FIGURES, Figure

_PHASES = dict(zip(("train", "validate", "test"), PALETTE, strict=False))
_ORDERS = (
    (INSIDE, "ann", "attention"),
    (INSIDE, "attention", "linear"),
    (OUTSIDE, "attention", "ann"),
    (OUTSIDE, "attention", "linear"),
)


def windows_exhibit(windows: pd.DataFrame | str) -> Exhibit:
    """`windows` has the columns year, phase, first and last. A string is the reason that there are none."""
    title = "The rolling windows (Figure 4)"
    if isinstance(windows, str):
        return skipped(title, windows)
    rows = list(windows.itertuples(index=False, name=None))
    bars = {f"{phase} {year}": pd.Series(year, pd.Index([first, last]).unique()) for year, phase, first, last in rows}
    colours = {name: _PHASES[name.split()[0]] for name in bars}
    chart = charts.lines(Labels("Days of each fit", "Date", "Test year"), pd.DataFrame(bars), colours, level=None)
    cells = pd.DataFrame(
        [(f"{first:%Y-%m-%d}", f"{last:%Y-%m-%d}") for *_, first, last in rows],
        pd.Index([f"{year}, {phase}" for year, phase, *_ in rows], name="Fit"),
        ["First day", "Last day"],
    )
    blocks: list[Chart | Table] = [replace(chart, legend=_PHASES), Table("Their dates", cells)]
    text = (
        "Each year has a fresh fit. A label spans 20 days, so the gaps keep every label out of the next period. "
        "The paper trains on five years, the last tenth for validation, and tests on 2013 to June 2017."
    )
    return Exhibit(Section(title, text, blocks), {"windows": windows})


def cross_entropy_exhibit(strategy: Strategy) -> Exhibit:
    title = "Cross-entropy (Table I)"
    daily = {
        sample: pd.DataFrame(
            {name: book.signal["cross_entropy"] for name, book in strategy.books.get(sample, {}).items()}
        )
        for sample in (INSIDE, OUTSIDE)
    }
    claims = [
        Claim(
            f"{sample.capitalize()}, {winner} predicts better than {loser}",
            Figure("Gap in cross-entropy", ".4f"),
            daily_gap(daily[sample].reindex(columns=[winner, loser]).diff(axis="columns")[loser]),
            CROSS_ENTROPY[sample][loser] - CROSS_ENTROPY[sample][winner],
        )
        for sample, winner, loser in _ORDERS
    ]
    if not strategy.books:
        return skipped(title, strategy.reason, claims)
    table = pd.DataFrame(index=daily[OUTSIDE].columns)
    for sample, days in daily.items():
        table[sample], table[f"{sample} (paper)"] = days.mean(), CROSS_ENTROPY[sample]
    cells = table.map(FIGURES["cross_entropy"]).rename(columns=str.capitalize).rename_axis("Model")
    text = (
        "Lower is better, and a coin scores 0.6931. In sample is the first year's fit on its own window, "
        "validation days included. Each figure is the mean of daily means."
    )
    blocks = [Table("Mean cross-entropy", cells, colours=COLOURS, wide=True)]
    return Exhibit(Section(title, text, blocks), {"cross_entropy": table.rename_axis("model").reset_index()}, claims)
