"""The first screen's curves and table, and the section that shows the tests behind the verdict."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd

from switchnet.reports.html import charts
from switchnet.reports.html.charts import GREY, Labels
from switchnet.reports.html.layout import Chart, Section, Table, formatted
from switchnet.reports.run.evidence import BASELINE, Evidence, Finding
from switchnet.reports.run.variants import Variant, colours, columns
from switchnet.reports.stats.performance import FIGURES, HEADLINE, Figure, growth
from switchnet.reports.words import MISSING, counted, p_value

_sharpe = FIGURES["sharpe"]


def net_curves(variants: Sequence[Variant]) -> Chart:
    values = columns(variants, lambda variant: growth(variant.net) - 1)
    rest = sum(variant.colour == GREY for variant in variants)
    note = f"In grey: {counted(rest, 'more variant')}." if rest else ""
    labels = Labels("Return after costs", "Date", "Cumulative return", percent=True, note=note)
    return charts.lines(labels, values, colours(variants))


def _interval(figures: pd.Series) -> str:
    if figures["ruined"]:
        return "ruined"
    if pd.isna(figures["sharpe_low"]):
        return MISSING
    return f"{_sharpe(figures['sharpe_low'])} to {_sharpe(figures['sharpe_high'])}"


def headline_table(evidence: Evidence, variants: Sequence[Variant], title: str) -> Table:
    values = evidence.headline.loc[[variant.label for variant in variants]]
    cells = formatted(values, {key: FIGURES[key] for key in HEADLINE})
    # Sharpe and its doubts come first, so that a phone shows them without scrolling.
    doubts = formatted(values, {"sharpe": _sharpe, "deflated_sharpe": Figure("Deflated Sharpe", ".0%")})
    doubts.insert(1, "95% interval", [_interval(figures) for _, figures in values.iterrows()])
    links = {variant.label: variant.link for variant in variants if variant.link}
    note = (
        f"After costs. Deflated Sharpe is the confidence that a Sharpe is more than the luck of "
        f"{counted(evidence.trials, 'trial')}: look for 95%. Turnover is value bought plus sold, over equity."
    )
    if links:
        note += " A name opens its tear sheet."
    return Table(title, doubts.join(cells.drop(columns=_sharpe.label)), note, colours(variants), links, wide=True)


def _reading(finding: Finding) -> str:
    if finding.ahead:
        return "ahead"
    return "behind" if finding.behind else "could be luck"


def _findings_table(findings: Sequence[Finding], corner: str) -> pd.DataFrame:
    rows = {}
    for finding in findings:
        label, row = finding.variant.label, {"Reading": _reading(finding)}
        if finding.rival:
            label += f" vs {finding.rival.label}"
            row["Sharpe gap"] = _sharpe(finding.estimate.value)
        rows[label] = row | {
            "p adjusted": p_value(finding.p),
            "p alone": p_value(finding.estimate.p),
            "Comparisons": f"{finding.comparisons:,}",
            "t": _sharpe(finding.estimate.t),
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis(corner)


def luck(evidence: Evidence, shown: Sequence[Variant]) -> Section | None:
    tested = [finding for finding in evidence.against_zero if finding.variant in shown]
    if not tested:
        return None
    table = evidence.headline.loc[[finding.variant.label for finding in tested]]
    ends = dict(zip(table.index, table[["sharpe_low", "sharpe_high"]].to_numpy().tolist(), strict=True))
    labels = Labels("Sharpe and its 95% interval", "Sharpe", "", note="Intervals make no allowance for comparisons.")
    blocks: list[Chart | Table] = [
        charts.spreads(labels, table["sharpe"].to_dict(), ends, colours(shown)),
        Table("Mean return against zero", _findings_table(tested, "Model"), colours=colours(shown)),
    ]
    duels = [finding for finding in evidence.against_baseline if finding.variant in shown or finding.ahead]
    duels += [finding for finding in evidence.between if finding.rival in shown]
    if duels:
        note = ""
        if evidence.against_baseline and evidence.between:
            note = f"Tests against {BASELINE} count the other models as comparisons. "
            note += "The rest count every pair of those."
        blocks.append(Table("One Sharpe against another", _findings_table(duels, "Pair"), note, wide=True))
    text = (
        "Newey-West tests on daily returns after costs. The more comparisons one looks at, the likelier a fluke, "
        "so each p-value is multiplied by their number. A result counts if it is then below 0.05."
    )
    return Section("Is it luck?", text, blocks)
