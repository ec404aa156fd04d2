"""Sections on what trading costs: at other fees, and with more money."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from switchnet.reports.html import charts
from switchnet.reports.html.charts import Labels
from switchnet.reports.html.layout import Chart, Section, Table
from switchnet.reports.run.variants import (
    Variant,
    colours,
    columns,
    contenders_first,
    ratio_of,
    ratio_word,
    rows,
    tables,
)
from switchnet.reports.stats import costs
from switchnet.reports.stats.capacity import CLOSED, PARTICIPATION, Scaling, days_to_exit
from switchnet.reports.stats.performance import FIGURES, Figure, sharpe
from switchnet.reports.words import dollars, listed, whose

_rate, _ratio = FIGURES["annual_return"], FIGURES["sharpe"]
_USUAL_FEES = (0, 10, 20)
"""Basis points a trade, shown beside the run's own."""
_USUAL_CAPITALS = (1e6, 1e7, 1e8, 1e9)


def cost_sensitivity(variants: Sequence[Variant]) -> Section:
    title, ratio = "What do costs take?", ratio_of(variants).label
    paid = {variant: variant.run.settings["cost_bps"] for variant in variants if "cost_bps" in variant.run.settings}
    if not paid:
        return Section(title, "The run does not record its cost per trade.")
    variants, palette = list(paid), colours(variants)

    tested = {variant: variant.model.returns.assign(net=variant.active) for variant in variants}

    def sharpes(fees: Sequence[float]) -> pd.DataFrame:
        def at_each_fee(variant: Variant) -> pd.Series:
            nets = {fee: costs.net_at(tested[variant], paid[variant], fee) for fee in fees}
            return pd.Series({fee: sharpe(net, variant.year) for fee, net in nets.items()})

        return columns(variants, at_each_fee)

    own = sorted(set(paid.values()))
    table = sharpes(sorted({*_USUAL_FEES, *own}))
    cells = table.T.map(_ratio).rename(columns="{:g} bp".format).rename_axis("Model")
    even = {variant: costs.break_even_bps(tested[variant], paid[variant]) for variant in variants}
    cells["Break-even"] = ["none" if np.isnan(fee) else f"{fee:.1f} bp" for fee in even.values()]
    dearest_shown = 1.5 * table.index.max()
    curves = sharpes(np.linspace(0, dearest_shown, num=7).tolist())
    dots = columns(variants, lambda variant: table.loc[[paid[variant]], variant.label])
    labels = Labels(f"{ratio} against cost", "Cost of each trade (bp)", ratio, note="A dot marks the cost paid.")
    note = f"Break-even is the cost at which the {ratio_word(variants)} is zero. None means no gain even at no cost."
    blocks: list[Chart | Table] = [
        charts.lines(labels, curves, palette, dots=dots),
        Table(f"{ratio} at each cost", cells, note, palette),
    ]
    first = contenders_first(variants)[0]
    yearly = _rate(first.model.returns["cost"].mean() * first.year)
    answer = f"{first.label} pays {yearly} a year, at {paid[first]:g} bp a trade. "
    answer += (
        "It gains nothing even at no cost." if np.isnan(even[first]) else f"It breaks even at {even[first]:.1f} bp."
    )
    return Section(
        title, "The same trades at other prices. Borrow fees and market impact stay as paid.", blocks, answer
    )


def _days(days: float) -> str:
    return "<0.1" if days < 0.1 else Figure("", ",.1f")(days)


def _scalings(variants: Sequence[Variant]) -> dict[Variant, Scaling]:
    return {
        variant: Scaling.of(variant.active, table["impact"], settings["capital"], settings.get("impact", 0))
        for variant, table in tables(variants, lambda model: model.impact).items()
        if "capital" in (settings := variant.run.settings) and variant.judged
    }


def capacity(variants: Sequence[Variant]) -> Section | None:
    title, scalings = "What is the capacity?", _scalings(variants)
    if not scalings:
        lacks_volume = any(variant.model.stocks is not None and variant.model.impact is None for variant in variants)
        return Section(title, "It needs the stocks' volumes, and the prices have none.") if lacks_volume else None
    variants, palette, ratio = list(scalings), colours(variants), ratio_of(variants)
    limits, first = {each: scaling.limit() for each, scaling in scalings.items()}, contenders_first(variants)[0]
    capitals = list(_USUAL_CAPITALS)
    while capitals[-1] < limits[first]:
        capitals = [*capitals[1:], 10 * capitals[-1]]

    def ratios(sizes: Sequence[float]) -> pd.DataFrame:
        return columns(variants, lambda each: pd.Series({k: sharpe(scalings[each].at(k), each.year) for k in sizes}))

    curves = ratios(np.geomspace(capitals[0], capitals[-1], num=13).tolist()).rename(math.log10)
    cells = ratios(capitals).T.map(ratio).rename(columns=dollars).rename_axis("Model")
    cells["Zero at"] = [dollars(limit) if limit > 0 else "none" for limit in limits.values()]
    labels = Labels(f"{ratio.label} against capital", "Capital at the start", ratio.label)
    note = "Half of the return is gone at a quarter of the capital that takes it all."
    blocks: list[Chart | Table] = [
        charts.lines(labels, curves, palette, ticks={math.log10(size): dollars(size) for size in capitals}),
        Table(f"{ratio.label} with impact", cells, note, palette),
    ]
    if stocks := tables(variants, lambda model: model.stocks):
        days = rows(list(stocks), lambda each: {dollars(k): _days(days_to_exit(stocks[each], k)) for k in capitals})
        note = f"To close {CLOSED:.0%} of the latest book, trading {PARTICIPATION:.0%} of each stock's daily volume."
        blocks.append(Table("Days to exit", days, note, palette, wide=True))
    gain = "active return" if first.model.exposure else "return"
    answer = f"None: {first.label} has no {gain} to give up, even before market impact."
    if (limit := limits[first]) > 0:
        answer = (
            f"Impact takes half of {whose(first.label)} {gain} at {dollars(limit / 4)}, and all at {dollars(limit)}."
        )
    coefficients = listed(list(dict.fromkeys(f"{each.run.settings.get('impact') or 1:g}" for each in variants)))
    text = (
        f"The same trades with more money. Each also pays {coefficients} x the stock's daily volatility x the square "
        "root of its share of a day's volume. It is a rule of thumb: trust only the order of magnitude."
    )
    return Section(title, text, blocks, answer)
