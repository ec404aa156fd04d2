"""The first screen's curves and table, and the section that shows the tests behind the verdict."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd

from switchnet.reports.html import charts
from switchnet.reports.html.charts import GREY, Labels
from switchnet.reports.html.layout import Chart, Section, Table, formatted
from switchnet.reports.run.evidence import BASELINE, Evidence, Finding
from switchnet.reports.run.variants import Variant, colours, columns
from switchnet.reports.run.verdict import counted, p_value
from switchnet.reports.stats.performance import FIGURES, HEADLINE, MISSING, Figure, growth

_sharpe = FIGURES["sharpe"]


def net_curves(variants: Sequence[Variant]) -> Chart:
    values = columns(variants, lambda variant: growth(variant.net) - 1)
    rest = sum(variant.colour == GREY for variant in variants)
    note = f"In grey: {counted(rest, 'more variant')}." if rest else ""
    return charts.lines(
        Labels("Return after costs", "Date", "Cumulative return", True, note), values, colours(variants)
    )


def headline_table(evidence: Evidence, variants: Sequence[Variant], title: str) -> Table:
    values = evidence.headline.loc[[variant.label for variant in variants]]
    cells = formatted(values, {key: FIGURES[key] for key in HEADLINE})
    intervals = [
        "ruined" if ruined else MISSING if pd.isna(low) else f"{_sharpe(low)} to {_sharpe(high)}"
        for low, high, ruined in zip(values["sharpe_low"], values["sharpe_high"], values["ruined"], strict=True)
    ]
    # Sharpe and its doubts come first, so that a phone shows them without scrolling.
    doubts = formatted(values, {"sharpe": _sharpe, "deflated_sharpe": Figure("Deflated Sharpe", ".0%")})
    doubts.insert(1, "95% interval", intervals)
    links = {variant.label: variant.link for variant in variants if variant.link}
    note = (
        f"After costs. Deflated Sharpe is the confidence that a Sharpe is more than the luck of "
        f"{counted(evidence.trials, 'trial')}: look for 95%. Turnover is value bought plus sold, over equity."
    )
    note += " A name opens its tear sheet." * bool(links)
    return Table(title, doubts.join(cells.drop(columns=_sharpe.label)), note, colours(variants), links, wide=True)


def _findings_table(findings: Sequence[Finding], corner: str) -> pd.DataFrame:
    cells = {
        finding.variant.label + (f" vs {finding.rival.label}" if finding.rival else ""): {
            "Reading": "ahead" if finding.ahead else "behind" if finding.behind else "could be luck",
            **({"Sharpe gap": _sharpe(finding.estimate.value)} if finding.rival else {}),
            "p adjusted": p_value(finding.p),
            "p alone": p_value(finding.estimate.p),
            "Comparisons": f"{finding.comparisons:,}",
            "t": _sharpe(finding.estimate.t),
        }
        for finding in findings
    }
    return pd.DataFrame.from_dict(cells, orient="index").rename_axis(corner)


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
        note = f"Tests against {BASELINE} count the other models as comparisons. The rest count every pair of those."
        note *= bool(evidence.against_baseline and evidence.between)
        blocks.append(Table("One Sharpe against another", _findings_table(duels, "Pair"), note, wide=True))
    text = (
        "Newey-West tests on daily returns after costs. The more comparisons one looks at, the likelier a fluke, "
        "so each p-value is multiplied by their number. A result counts if it is then below 0.05."
    )
    return Section("Is it luck?", text, blocks)
