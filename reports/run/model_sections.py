"""Sections on the models themselves: their scores, the switch, their seeds and their training."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd

from switchnet.feeds.bars import MONTH
from switchnet.reports.html import charts
from switchnet.reports.html.charts import SOFT, Labels
from switchnet.reports.html.layout import Chart, Section, Table, formatted
from switchnet.reports.run.variants import Variant, colours, columns, rows, tables
from switchnet.reports.significance import overlapping_mean_test
from switchnet.reports.stats import regimes
from switchnet.reports.stats.performance import FIGURES, Figure

_DECILES = {f"decile_{number}": number for number in range(1, 11)}
_HALF_YEAR = pd.Timedelta(days=182)
_HALF_OPAQUE = "80"
"""The last two digits of a colour written #rrggbbaa."""


def _trailing_rank_ic(variants: Sequence[Variant]) -> pd.DataFrame:
    daily = columns(variants, lambda variant: variant.model.signal["rank_ic"])
    trailing = daily.rolling(_HALF_YEAR).mean().where(daily.notna())
    # The first means rest on fewer days, and would set the chart's scale. Only a short run needs them.
    first, last = trailing.index[[0, -1]]
    return trailing.loc[first + _HALF_YEAR :] if last - first > 2 * _HALF_YEAR else trailing


def signal(variants: Sequence[Variant]) -> Section:
    title = "How well the scores rank"
    variants = [variant for variant in variants if variant.figures["rank_ic"] is not None]
    if not variants:
        return Section(title, "No scored day has a known return to be judged by.")
    palette = colours(variants)
    horizons = {variant: variant.run.settings.get("horizon", MONTH) for variant in variants}
    horizon = " or ".join(map(str, sorted(set(horizons.values()))))
    deciles = columns(variants, lambda variant: variant.model.signal[list(_DECILES)].mean()).rename(_DECILES)

    def row(variant: Variant) -> dict[str, float]:
        daily, steps = variant.model.signal["rank_ic"].dropna(), deciles[variant.label]
        return variant.figures | {
            "t": overlapping_mean_test(daily, horizons[variant]).t,
            "positive": (daily > 0).mean(),
            "spread": steps[10] - steps[1],
            "scored": len(daily),
        }

    figures = {
        "rank_ic": FIGURES["rank_ic"],
        "t": Figure("t", ".2f"),
        "positive": Figure("Days above zero", ".0%"),
        "spread": Figure("Top less bottom decile", ".2%"),
        "cross_entropy": FIGURES["cross_entropy"],
        "scored": Figure("Days scored", ",.0f"),
    }
    over_time = Labels("Rank IC over time", "Date", "Mean of the last six months")
    by_decile = Labels("Return by decile", "Decile (10 scores highest)", f"{horizon}-day excess return", percent=True)
    note = "The t statistic needs 12 months, or 12 horizons if those are longer. A coin's cross-entropy is 0.6931."
    blocks: list[Chart | Table] = [
        charts.lines(over_time, _trailing_rank_ic(variants), palette),
        charts.bars(by_decile, deciles, palette),
        Table("Over the whole period", formatted(rows(variants, row), figures), note, palette, wide=True),
    ]
    text = (
        f"Rank IC is the rank correlation of a day's scores with the next {horizon} days' returns. "
        "Decile returns are over the universe's mean, before costs."
    )
    return Section(title, text, blocks)


def switch(variants: Sequence[Variant]) -> Section | None:
    title = "The switch"
    variant = next((variant for variant in variants if variant.model.mask is not None), None)
    if variant is None or variant.model.mask is None:
        return None
    mask, vix = variant.model.mask, variant.run.market.get("vix", pd.Series(dtype=float))
    correlations = regimes.mask_correlations(mask, vix, variant.run.settings.get("refit") == "quarterly")
    if correlations.empty:
        return Section(title, "This needs a month of VIX, and a mask that moves.")
    paths = pd.DataFrame({"VIX": vix, "Weight moved": regimes.mask_shift(mask)}).dropna()
    note = f"On average the switch moves {paths['Weight moved'].mean():.0%} of the weight away from an even mask."
    over_time = Labels("How far the mask is from even, and VIX", "Date", "Standard deviations", note=note)
    ranks = correlations.quantile([1, 0.75, 0.25, 0], axis="columns").T
    ranks.columns = ["Highest unit", "Upper quartile", "Lower quartile", "Lowest unit"]
    note = "Each fit is a fresh network with its own units. VIX is one of its inputs, so some link is expected."
    by_year = Labels("Each unit's weight against VIX", "Fit", "Rank correlation", note=note)
    pale_grey = SOFT + _HALF_OPAQUE
    shades = dict(zip(ranks, (variant.colour, variant.colour + _HALF_OPAQUE, pale_grey, SOFT), strict=True))
    standardised = (paths - paths.mean()) / paths.std()
    blocks = [
        charts.lines(over_time, standardised, {"VIX": pale_grey, "Weight moved": variant.colour}),
        charts.bars(by_year, ranks, shades),
    ]
    text = (
        f"{variant.label} reweights its hidden units by the state of the market. These are its first seed's weights. "
        "A unit mixes many inputs, so none of them is simply momentum or reversal."
    )
    return Section(title, text, blocks)


def seeds(variants: Sequence[Variant]) -> Section | None:
    members = {variant: table for variant in variants if (table := variant.model.seeds) is not None and len(table) > 1}
    if not members:
        return None

    def chart(key: str) -> Chart:
        centres = {variant.label: variant.figures[key] for variant in members if variant.figures[key] is not None}
        points = {variant.label: sorted(table[key].dropna()) for variant, table in members.items()}
        labels = Labels(f"{FIGURES[key].label} by seed", FIGURES[key].label, "")
        return charts.spreads(labels, centres, points, colours(variants))

    text = (
        "A tick is one seed traded alone, and the dot is the ensemble. Trust no gap that is smaller than this spread."
    )
    return Section("Spread across seeds", text, [chart("sharpe"), chart("rank_ic")])


def training(variants: Sequence[Variant]) -> Section | None:
    logs = tables(variants, lambda model: model.training)
    if not logs:
        return None
    blocks = []
    for key, title in (("loss", "Training loss"), ("validation_loss", "Validation loss")):
        curves = pd.DataFrame({variant.label: log.groupby("step")[key].mean() for variant, log in logs.items()})
        curves = curves.dropna(axis="columns", how="all")
        if not curves.empty:
            blocks.append(charts.lines(Labels(title, "Step", "Loss"), curves, colours(variants), level=None))
    text = "The mean over fits and seeds. A model can rank well while its loss barely falls."
    return Section("Training", text, blocks)
