"""Sections on what the portfolios earned, and where it came from."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd

from switchnet.reports.html import charts
from switchnet.reports.html.charts import Labels
from switchnet.reports.html.layout import Chart, Section, Table, formatted
from switchnet.reports.run.variants import (
    Variant,
    colours,
    columns,
    contenders_first,
    have_benchmark,
    ratio_of,
    rows,
    with_benchmarks,
)
from switchnet.reports.significance import MIN_DAYS, alpha
from switchnet.reports.stats import attribution, regimes
from switchnet.reports.stats.performance import FIGURES, Figure, by_year, excess
from switchnet.reports.words import counted

_rate, _ratio = FIGURES["annual_return"], FIGURES["sharpe"]
_WHOLE_YEAR = 0.95
"""A calendar year with less than this share of a year's trading days is called a part year."""
_YEARS_IN_HALF_A_PAGE = 6


def uncompounded(variants: Sequence[Variant]) -> str:
    days = " or ".join(dict.fromkeys(f"{variant.year:g}" for variant in variants))
    return f"Yearly rates are {days} times the daily mean, so they differ a little from the compounded annual return."


def years(variants: Sequence[Variant]) -> Section:
    palette, ratio = colours(variants), ratio_of(variants).label
    net = {variant: by_year(variant.net, variant.year) for variant in variants}
    returns = columns(variants, lambda variant: net[variant]["return"])
    ratios = columns(variants, lambda variant: by_year(variant.active, variant.year)["sharpe"])
    days = columns(variants, lambda variant: net[variant]["days"]).max(axis="columns")
    whole = _WHOLE_YEAR * min(variant.year for variant in variants)
    parts = [f"{year} has {counted(int(count), 'day')}" for year, count in days.items() if count < whole]
    note = f"Part years are not annualised: {', '.join(parts)}." if parts else ""
    first, wide = contenders_first(variants)[0], len(returns) > _YEARS_IN_HALF_A_PAGE
    own, hurdle, best = net[first]["return"], "made money", "Its best"
    if first.model.exposure:
        own = own - by_year(first.net - first.active, first.year)["return"]
        hurdle, best = "beat its benchmark", "Against it, its best"
    shown, shades = with_benchmarks(variants, returns, lambda daily: by_year(daily, first.year)["return"])
    blocks: list[Chart | Table] = [
        charts.bars(Labels("Return by year", "Year", "Return", percent=True), shown, shades),
        charts.bars(Labels(f"{ratio} by year", "Year", ratio), ratios, palette),
        Table("Return", shown.T.map(_rate).rename_axis("Model"), note, shades, wide=wide),
        Table(ratio, ratios.T.map(_ratio).rename_axis("Model"), "", palette, wide=wide),
    ]
    answer = f"{first.label} {hurdle} in {(own > 0).sum()} of {counted(len(own), 'calendar year')}."
    if len(own) > 1:
        answer += f" {best} was {own.idxmax()} ({own.max():+.2%}), and its worst {own.idxmin()} ({own.min():+.2%})."
    return Section("Which years earned it?", "After costs. Look for a result that rests on one year.", blocks, answer)


def legs(variants: Sequence[Variant]) -> Section:
    palette = colours(variants)

    def daily(column: str) -> pd.DataFrame:
        return columns(variants, lambda variant: variant.model.returns[column])

    def chart(title: str, unit: str, values: pd.DataFrame) -> Chart:
        return charts.lines(Labels(title, "Date", unit, percent=True), values, palette)

    rates = {"long": "Long", "short": "Short", "gross": "Gross", "cost": "Costs", "borrow": "of which borrow"}
    rates |= {
        "interest": "Interest",
        "net": "Net",
        "long_exposure": "Mean long exposure",
        "short_exposure": "Mean short exposure",
    }
    values = rows(variants, lambda variant: attribution.legs(variant.model.returns, variant.year))
    cells = formatted(values, {key: Figure(label, _rate.spec) for key, label in rates.items() if key in values})
    exposure = daily("long_exposure") + daily("short_exposure")
    traded = daily("turnover").resample("ME").sum(min_count=1)
    blocks: list[Chart | Table] = [
        Table("A year's return, in parts", cells, uncompounded(variants), palette, wide=True),
        chart("Long leg", "Summed daily return", daily("long").cumsum()),
        chart("Net exposure", "Long less short, over equity", exposure),
    ]
    text = "With no short leg, most of the return is the market's."
    if daily("short").any(axis=None):
        blocks.insert(2, chart("Short leg", "Summed daily return", daily("short").cumsum()))
        text = "Each leg carries the market's move, with opposite signs. Only their sum shows skill."
    if len(traded) > 1:
        blocks.append(chart("Turnover by month", "Traded, over equity", traded))
    return Section("Legs, turnover and exposure", text, blocks)


def factors(variants: Sequence[Variant]) -> Section:
    title, first = "What is left after known risks?", contenders_first(variants)[0]
    if all(len(variant.net) < MIN_DAYS for variant in variants):
        return Section(title, f"A regression needs {MIN_DAYS} days.")

    def fitted(regressors: dict[Variant, pd.DataFrame]) -> pd.DataFrame:
        return rows(list(regressors), lambda each: alpha(excess(each.model.returns), regressors[each], each.year))

    def table(name: str, values: pd.DataFrame, loadings: dict[str, str], note: str) -> Table:
        figures = {"alpha": Figure("Alpha a year", _rate.spec), "t": Figure("t", ".2f")}
        figures |= {key: Figure(label, ".2f") for key, label in loadings.items() if key in values}
        figures |= {"r_squared": Figure("R²", ".2f"), "days": Figure("Days", ",.0f")}
        cells = formatted(values.reindex(columns=list(figures)), figures)
        return Table(name, cells, note, colours(variants), wide=True)

    benchmarks = "; ".join(dict.fromkeys(variant.run.benchmark for variant in variants))
    values = {"the market": fitted({variant: variant.market[["benchmark"]] for variant in variants})}
    blocks = [table("After the market", values["the market"], {"benchmark": "Beta"}, f"Benchmark: {benchmarks}.")]
    text = "The return after costs that known risks leave unexplained. A t between -2 and 2 could well be luck."
    known = {variant: attribution.factor_returns(variant.market) for variant in variants}
    if known := {variant: returns for variant, returns in known.items() if not returns.empty}:
        values["factors"] = fitted(known)
        note = "A factor's column is the loading on it. Days that the factor file lacks are left out."
        blocks.append(table("After factors", values["factors"], attribution.RISKS, note))
    else:
        text += " There are no factor returns for these dates: --factors adds size, value, momentum and reversal."
    own = {risks: fits.reindex([first.label], columns=["alpha", "t"]).iloc[0] for risks, fits in values.items()}
    left = [
        f"{_rate(fit['alpha'])} a year after {risks} (t = {_ratio(fit['t'])})"
        for risks, fit in own.items()
        if fit.notna().all()
    ]
    return Section(title, text, blocks, f"{first.label} has an alpha of {', and '.join(left)}." if left else "")


def vix_regimes(variants: Sequence[Variant]) -> Section:
    title = "Calm and stressed markets"
    vix = {variant: variant.run.market["vix"] for variant in variants if "vix" in variant.run.market}
    vix = {variant: closes for variant, closes in vix.items() if closes.count() >= MIN_DAYS}
    if not vix:
        return Section(title, f"This needs {MIN_DAYS} days of VIX.")
    variants, palette = list(vix), colours(variants)
    split = {variant: regimes.by_regime(variant.active, closes, variant.year) for variant, closes in vix.items()}
    ratio, kind = ratio_of(variants).label, "active return" if have_benchmark(variants) else "return"
    cuts = dict.fromkeys("{:.1f} and {:.1f}".format(*regimes.vix_bounds(closes)) for closes in vix.values())
    cells = rows(variants, lambda variant: split[variant]["return"]).map(_rate)
    sharpes = columns(variants, lambda variant: split[variant]["sharpe"])
    blocks: list[Chart | Table] = [
        charts.bars(Labels(f"{ratio} by VIX regime", "VIX at the previous close", ratio), sharpes, palette),
        Table(f"Yearly rate of {kind} by VIX regime", cells, uncompounded(variants), palette),
    ]
    text = f"Days are split into thirds by the previous close of VIX, at {'; or '.join(cuts)}. After costs."
    return Section(title, text, blocks)


def sectors(variants: Sequence[Variant]) -> Section:
    def contributions(variant: Variant) -> pd.Series:
        return attribution.by_sector(variant.model.sectors, len(variant.net), variant.year)

    values = columns(variants, contributions).dropna(axis="columns", how="all")
    if values.empty:
        return Section("Sectors", "There are no returns by sector. They need --sectors, and a run's full period.")
    values = values.fillna(0).sort_values(values.columns[0], ascending=False)
    cells = pd.concat([values, values.sum().to_frame("All sectors").T]).map(_rate).rename_axis("Sector")
    table = Table("Contribution to a year's gross return", cells, uncompounded(variants), colours(variants), wide=True)
    return Section("Sectors", "Both legs together, before costs.", [table])
