"""The first screen's curves and table, and the section that shows the tests behind the verdict."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd

from switchnet.reports.html import charts
from switchnet.reports.html.charts import GREY, Labels
from switchnet.reports.html.layout import Chart, Section, Table, formatted
from switchnet.reports.run.evidence import Evidence, Finding
from switchnet.reports.run.variants import (
    BASELINE,
    Variant,
    colours,
    columns,
    have_benchmark,
    ratio_of,
    ratio_word,
    with_benchmarks,
)
from switchnet.reports.stats.performance import ACTIVE_FIGURES, FIGURES, HEADLINE, Figure, growth
from switchnet.reports.words import MISSING, counted, listed, p_value

_sharpe = FIGURES["sharpe"]
_WITH_BENCHMARK = (*ACTIVE_FIGURES, "annual_return", "sharpe", "max_drawdown", "rank_ic", "turnover")


def curves(variants: Sequence[Variant]) -> tuple[pd.DataFrame, dict[str, str]]:
    """Cumulative returns and their colours, with the benchmark if a book is judged against it."""
    values = columns(variants, lambda variant: growth(variant.net) - 1)
    return with_benchmarks(variants, values, lambda daily: growth(daily) - 1)


def net_curves(variants: Sequence[Variant]) -> Chart:
    rest = sum(variant.colour == GREY for variant in variants)
    note = f"In pale grey: {counted(rest, 'more variant')}." if rest else ""
    return charts.lines(Labels("Return after costs", "Date", "Cumulative return", True, note), *curves(variants))


def _interval(figures: pd.Series, key: str) -> str:
    if figures["ruined"]:
        return "ruined"
    if pd.isna(figures[f"{key}_low"]):
        return MISSING
    return f"{_sharpe(figures[f'{key}_low'])} to {_sharpe(figures[f'{key}_high'])}"


def headline_cells(values: pd.DataFrame) -> pd.DataFrame:
    """Rows of `Evidence.headline`, as text. The ratio and its doubts come first, so that a phone shows them."""
    key, *others = _WITH_BENCHMARK if "information_ratio" in values else dict.fromkeys(("sharpe", *HEADLINE))
    figures = FIGURES | ACTIVE_FIGURES
    figures["deflated_sharpe"] = Figure("Deflated Sharpe" if key == "sharpe" else "Deflated ratio", ".0%")
    cells = formatted(values, {name: figures[name] for name in (key, "deflated_sharpe", *others)})
    cells.insert(1, "95% interval", [_interval(row, key) for _, row in values.iterrows()])
    return cells


def headline_table(evidence: Evidence, variants: Sequence[Variant], title: str) -> Table:
    cells = headline_cells(evidence.headline.loc[[variant.label for variant in variants]])
    links = {variant.label: variant.link for variant in variants if variant.link}
    note = (
        f"After costs. {cells.columns[2]} is the confidence that the {ratio_word(evidence.variants)} is more than the "
        f"luck of {counted(evidence.trials, 'trial')}: look for 95%. Turnover is value bought plus sold, over equity."
    )
    if links:
        note += " A name opens its tear sheet."
    return Table(title, cells, note, colours(variants), links, wide=True)


def _reading(finding: Finding) -> str:
    if finding.ahead:
        return "ahead"
    return "behind" if finding.behind else "could be luck"


def _findings_table(findings: Sequence[Finding], corner: str, ratio: str = "") -> pd.DataFrame:
    rows = {}
    for finding in findings:
        label, row = finding.variant.label, {"Reading": _reading(finding)}
        if finding.rival:
            label += f" vs {finding.rival.label}"
            row[f"{ratio} gap"] = _sharpe(finding.estimate.value)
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
    key, ratio = evidence.key, ratio_of(evidence.variants).label
    nothing = "the benchmark's" if have_benchmark(evidence.variants) else "zero"
    ends = dict(zip(table.index, table[[f"{key}_low", f"{key}_high"]].to_numpy().tolist(), strict=True))
    labels = Labels(f"{ratio} and its 95% interval", ratio, "", note="Intervals make no allowance for comparisons.")
    blocks: list[Chart | Table] = [
        charts.spreads(labels, table[key].to_dict(), ends, colours(shown)),
        Table(f"Mean return against {nothing}", _findings_table(tested, "Model"), colours=colours(shown)),
    ]
    duels = [finding for finding in evidence.against_baseline if finding.variant in shown or finding.ahead]
    duels += [finding for finding in evidence.between if finding.rival in shown]
    if duels:
        note = ""
        if evidence.against_baseline and evidence.between:
            note = f"Tests against {BASELINE} count the other models as comparisons. "
            note += "The rest count every pair of those."
        title = f"One {ratio_word(evidence.variants)} against another"
        blocks.append(Table(title, _findings_table(duels, "Pair", ratio), note, wide=True))
    text = (
        "Newey-West tests on daily returns after costs. The more comparisons one looks at, the likelier a fluke, "
        "so each p-value is multiplied by their number. A result counts if it is then below 0.05."
    )
    passed = [finding.variant.label for finding in tested if finding.ahead]
    answer = f"Probably not, for {listed(passed)}." if passed else "It could be: no return passes the test."
    return Section("Is it luck?", text, blocks, answer)
