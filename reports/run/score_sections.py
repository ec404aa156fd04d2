"""Sections on the scores: how long they last, what they are made from, and how alike the models' are."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import pandas as pd

from switchnet.reports.html import charts
from switchnet.reports.html.charts import PALETTE, Labels
from switchnet.reports.html.layout import Chart, Section, Table
from switchnet.reports.run.variants import (
    Variant,
    colours,
    columns,
    contenders_first,
    first_and_folded,
    have_benchmark,
    tables,
)
from switchnet.reports.stats import regimes
from switchnet.reports.stats.performance import FIGURES, Figure
from switchnet.reports.words import counted, listed, whose

_GROUPS_SHOWN = 12
_LEAST_NAMED = 0.01
_DATES_COMPARED = 24
_BP = 1e4
_share, _correlation = Figure("", ".0%"), Figure("", ".2f")


def _ages(horizons: Sequence[int]) -> list[str]:
    """
    >>> _ages([1, 5, 10])
    ['1', '2-5', '6-10']
    """
    spans = itertools.pairwise([0, *horizons])
    return [str(last) if last == before + 1 else f"{before + 1}-{last}" for before, last in spans]


def decay(variants: Sequence[Variant]) -> Section | None:
    known = {
        each: table.set_index("horizon").rename(int) for each, table in tables(variants, lambda m: m.decay).items()
    }
    if not known:
        return None
    variants, palette = list(known), colours(variants)
    ics = columns(variants, lambda variant: known[variant]["rank_ic"])
    spreads = columns(variants, lambda variant: known[variant]["spread"] * _BP).set_axis(_ages(list(ics.index)))
    cells = ics.T.map(FIGURES["rank_ic"]).rename(columns=lambda days: counted(days, "day")).rename_axis("Model")
    by_horizon = Labels("Rank IC by horizon", "Days of return", "Rank IC")
    by_age = Labels("Top less bottom decile, as the scores age", "Days since the scores", "Basis points a day")
    blocks: list[Chart | Table] = [
        charts.lines(by_horizon, ics, palette, dots=ics),
        charts.bars(by_age, spreads, palette),
        Table("Rank IC with the return over the next", cells, "", palette, wide=True),
    ]
    first, answer = contenders_first(variants)[0], ""
    if len(own := spreads[first.label].dropna()) > 1:
        later = listed([f"{own[ages]:z.1f} over days {ages}" for ages in own.index[1:][::-2][:2][::-1]])
        at_first = f"{own.iloc[0]:z.1f} bp a day on its bottom one at first"
        answer = f"{whose(first.label)} top decile gains {at_first}, then {later}."
    text = (
        "From the close of each scored day, before costs and any lag. The rank IC is with the whole return up to a "
        "horizon, and the bars show when that return comes."
    )
    return Section("How fast does the signal decay?", text, blocks, answer)


def _by_regime(variant: Variant, table: pd.DataFrame) -> pd.DataFrame:
    """[group, regime], the most important first."""
    values = {"All days": table.groupby("group")["importance"].mean()}
    vix = variant.run.market.get("vix", pd.Series(dtype=float)).dropna()
    if len(vix):
        (calm, stressed), on_day = regimes.vix_bounds(vix), table["date"].map(vix)
        for name, days in (("Calm", on_day <= calm), ("Stress", on_day > stressed)):
            values[name] = table[days].groupby("group")["importance"].mean()
    shares = pd.DataFrame(values).dropna(axis="columns", how="all")
    return shares.sort_values("All days", ascending=False).rename_axis("Inputs")


def _importance_blocks(variant: Variant, shares: pd.DataFrame) -> list[Chart | Table]:
    shades = {"All days": variant.colour, "Calm": PALETTE[-1], "Stress": PALETTE[3]}
    top = shares.head(_GROUPS_SHOWN)
    note = f"The table has all {len(shares)} groups." if len(top) < len(shares) else ""
    labels = Labels(f"{variant.label}: importance", "Share of the scores' variance", "", percent=True, note=note)
    chart = charts.side_bars(labels, top[["Calm", "Stress"]] if top.shape[1] == len(shades) else top, shades)
    note = "Groups that act together each get the credit, so the shares may add up to more than 100%."
    return [chart, Table(f"{variant.label}: importance by group", shares.map(_share), note)]


def importance(variants: Sequence[Variant]) -> Section | None:
    shares = {each: _by_regime(each, table) for each, table in tables(variants, lambda m: m.importance).items()}
    if not shares:
        return None
    first, blocks, folded = first_and_folded({each: _importance_blocks(each, table) for each, table in shares.items()})
    leaders: list[str] = []
    for group, own in shares[first].head(2).iterrows():
        if leaders and own["All days"] < _LEAST_NAMED:
            break
        split = f"{_share(own['Calm'])} in calm, {_share(own['Stress'])} in stress" if len(own) == 3 else ""
        leaders.append(f"{group} ({split or _share(own['All days'])})")
    answer = f"{first.label} depends most on {', then on '.join(leaders)}."
    text = (
        "How much the scores change when a group of inputs is swapped for another day's, on a sample of days and "
        "stocks. It says what a model uses, and not whether that pays. Calm and stress are VIX's lowest and highest "
        "thirds."
    )
    return Section("What does the model look at?", text, blocks, answer, folded)


def _score_correlations(variants: Sequence[Variant]) -> pd.DataFrame:
    """The mean rank correlation, on some of the first variant's decision days. Empty unless two have scores."""
    scored = [variant for variant in variants if variant.model.read_scores and len(variant.model.weights)]
    if len(scored) < 2:
        return pd.DataFrame()
    decisions = pd.DatetimeIndex(scored[0].model.weights["date"].unique())
    decisions = decisions[decisions.isin(scored[0].run.market.index) | (len(decisions) == 1)]
    dates = decisions[:: max(-(-len(decisions) // _DATES_COMPARED), 1)]

    def sample(variant: Variant) -> pd.Series:
        scores = variant.model.scores
        starts, stops = (scores["date"].searchsorted(dates, side) for side in ("left", "right"))
        rows = [scores.iloc[start:stop] for start, stop in zip(starts, stops, strict=True)]
        return pd.concat([scores.iloc[:0], *rows]).set_index(["date", "ticker"])["score"]

    daily = columns(scored, sample).groupby("date").corr(method="spearman")
    return daily.groupby(level=-1, sort=False).mean() if len(daily) else pd.DataFrame()


def _matrix(title: str, values: pd.DataFrame, palette: dict[str, str], note: str) -> Table:
    """Columns go by their rows' numbers, since names may be of any length."""
    numbered = [f"{number}. {label}" for number, label in enumerate(values.index, 1)]
    cells = pd.DataFrame(
        values.map(_correlation).to_numpy(), pd.Index(numbered, name="Model"), range(1, len(values) + 1)
    )
    return Table(title, cells, note, dict(zip(numbered, map(palette.__getitem__, values.index), strict=True)))


def likeness(variants: Sequence[Variant]) -> Section | None:
    if len(variants) < 2:
        return None
    returns, palette = columns(variants, lambda variant: variant.active).corr(), colours(variants)
    kind = "Daily active returns" if have_benchmark(variants) else "Daily returns"
    blocks = [_matrix("Correlation of returns", returns, palette, f"{kind}, after costs.")]
    if len(scores := _score_correlations(variants)):
        note = f"The mean rank correlation across stocks, on up to {_DATES_COMPARED} days of decision."
        blocks.append(_matrix("Correlation of scores", scores, palette, note))
    first, answer = contenders_first(variants)[0].label, ""
    if len(others := returns[first].drop(first).dropna()):
        most, least = (
            f"{whose(label)} ({_correlation(others[label])})" for label in (others.idxmax(), others.idxmin())
        )
        answer = f"{whose(first)} returns are most like {most}, and least like {least}."
        if len(others) == 1:
            answer = (
                f"The returns of {first} and {others.index[0]} have a correlation of {_correlation(others.iloc[0])}."
            )
    text = "Two models near 1 are one bet. Those near 0, or below, would diversify each other."
    return Section("Are the models different?", text, blocks, answer)
