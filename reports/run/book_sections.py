"""Sections on what the portfolios earned, and where it came from."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from switchnet.reports.html import charts
from switchnet.reports.html.charts import Labels
from switchnet.reports.html.layout import Chart, Section, Table, formatted
from switchnet.reports.run.variants import Variant, colours, columns, rows
from switchnet.reports.significance import MIN_DAYS, alpha
from switchnet.reports.stats import attribution, costs, regimes
from switchnet.reports.stats.performance import FIGURES, Figure, by_year, drawdown, sharpe
from switchnet.reports.words import counted

_rate, _ratio = FIGURES["annual_return"], FIGURES["sharpe"]
_WHOLE_YEAR = 0.95
"""A calendar year with less than this share of a year's trading days is called a part year."""
_YEARS_IN_HALF_A_PAGE = 6
_USUAL_FEES = (0, 10, 20)
"""Basis points a trade, shown beside the run's own."""


def _uncompounded(variants: Sequence[Variant]) -> str:
    days = " or ".join(dict.fromkeys(f"{variant.year:g}" for variant in variants))
    return f"Yearly rates are {days} times the daily mean, so they differ a little from the compounded annual return."


def years(variants: Sequence[Variant]) -> Section:
    palette, yearly = colours(variants), {variant: by_year(variant.net, variant.year) for variant in variants}
    returns = columns(variants, lambda variant: yearly[variant]["return"])
    sharpes = columns(variants, lambda variant: yearly[variant]["sharpe"])
    days = columns(variants, lambda variant: yearly[variant]["days"]).max(axis="columns")
    whole = _WHOLE_YEAR * min(variant.year for variant in variants)
    parts = [f"{year} has {counted(int(count), 'day')}" for year, count in days.items() if count < whole]
    note = f"Part years are not annualised: {', '.join(parts)}." if parts else ""
    falls = columns(variants, lambda variant: drawdown(variant.net))
    wide = len(returns) > _YEARS_IN_HALF_A_PAGE
    blocks: list[Chart | Table] = [
        charts.bars(Labels("Return by year", "Year", "Return", percent=True), returns, palette),
        charts.lines(Labels("Drawdown", "Date", "Fall from the peak", percent=True), falls, palette),
        Table("Return", returns.T.map(_rate).rename_axis("Model"), note, palette, wide=wide),
        Table("Sharpe", sharpes.T.map(_ratio).rename_axis("Model"), "", palette, wide=wide),
    ]
    return Section("Years and drawdowns", "After costs. Look for a result that rests on a single year.", blocks)


def legs(variants: Sequence[Variant]) -> Section:
    palette = colours(variants)

    def daily(column: str) -> pd.DataFrame:
        return columns(variants, lambda variant: variant.model.returns[column])

    def chart(title: str, unit: str, values: pd.DataFrame) -> Chart:
        return charts.lines(Labels(title, "Date", unit, percent=True), values, palette)

    rates = {"long": "Long", "short": "Short", "gross": "Gross", "cost": "Costs", "borrow": "of which borrow"}
    rates |= {"net": "Net", "long_exposure": "Mean long exposure", "short_exposure": "Mean short exposure"}
    values = rows(variants, lambda variant: attribution.legs(variant.model.returns, variant.year))
    cells = formatted(values, {key: Figure(label, _rate.spec) for key, label in rates.items()})
    exposure = daily("long_exposure") + daily("short_exposure")
    traded = daily("turnover").resample("ME").sum(min_count=1)
    blocks: list[Chart | Table] = [
        Table("A year's return, in parts", cells, _uncompounded(variants), palette, wide=True),
        chart("Long leg", "Summed daily return", daily("long").cumsum()),
        chart("Short leg", "Summed daily return", daily("short").cumsum()),
        chart("Net exposure", "Long less short, over equity", exposure),
    ]
    if len(traded) > 1:
        blocks.append(chart("Turnover by month", "Traded, over equity", traded))
    text = "Each leg carries the market's move, with opposite signs. Only their sum shows skill."
    return Section("Legs, turnover and exposure", text, blocks)


def cost_sensitivity(variants: Sequence[Variant]) -> Section:
    title = "Trading costs"
    paid = {variant: variant.run.settings["cost_bps"] for variant in variants if "cost_bps" in variant.run.settings}
    if not paid:
        return Section(title, "The run does not record its cost per trade.")
    variants, palette = list(paid), colours(variants)

    def sharpes(fees: Sequence[float]) -> pd.DataFrame:
        def at_each_fee(variant: Variant) -> pd.Series:
            nets = {fee: costs.net_at(variant.model.returns, paid[variant], fee) for fee in fees}
            return pd.Series({fee: sharpe(net, variant.year) for fee, net in nets.items()})

        return columns(variants, at_each_fee)

    own = sorted(set(paid.values()))
    table = sharpes(sorted({*_USUAL_FEES, *own}))
    cells = table.T.map(_ratio).rename(columns="{:g} bp".format).rename_axis("Model")
    even = [costs.break_even_bps(variant.model.returns, paid[variant]) for variant in variants]
    cells["Break-even"] = ["none" if np.isnan(fee) else f"{fee:.1f} bp" for fee in even]
    dearest_shown = 1.5 * table.index.max()
    curves = sharpes(np.linspace(0, dearest_shown, num=7).tolist())
    dots = columns(variants, lambda variant: table.loc[[paid[variant]], variant.label])
    labels = Labels("Sharpe against cost", "Cost of each trade (bp)", "Sharpe", note="A dot marks the cost paid.")
    note = "Break-even is the cost at which the Sharpe is zero. None means no profit even when trading is free."
    blocks: list[Chart | Table] = [
        charts.lines(labels, curves, palette, dots=dots),
        Table("Sharpe at each cost", cells, note, palette),
    ]
    return Section(title, "The same trades at other prices. Borrow fees and market impact stay as paid.", blocks)


def factors(variants: Sequence[Variant]) -> Section:
    title = "Alpha"
    if all(len(variant.net) < MIN_DAYS for variant in variants):
        return Section(title, f"A regression needs {MIN_DAYS} days.")

    def table(name: str, regressors: dict[Variant, pd.DataFrame], loadings: dict[str, str], note: str) -> Table:
        values = rows(list(regressors), lambda variant: alpha(variant.net, regressors[variant], variant.year))
        figures = {"alpha": Figure("Alpha a year", _rate.spec), "t": Figure("t", ".2f")}
        figures |= {key: Figure(label, ".2f") for key, label in loadings.items() if key in values}
        figures |= {"r_squared": Figure("R²", ".2f"), "days": Figure("Days", ",.0f")}
        cells = formatted(values.reindex(columns=list(figures)), figures)
        return Table(name, cells, note, colours(variants), wide=True)

    markets = {variant: variant.run.market[["benchmark"]] for variant in variants}
    benchmarks = "; ".join(dict.fromkeys(variant.run.benchmark for variant in variants))
    blocks = [table("After the market", markets, {"benchmark": "Beta"}, f"Benchmark: {benchmarks}.")]
    text = "The return after costs that known risks leave unexplained. A t between -2 and 2 could well be luck."
    known = {variant: attribution.factor_returns(variant.run.market) for variant in variants}
    known = {variant: returns for variant, returns in known.items() if not returns.empty}
    if known:
        note = "A factor's column is the loading on it. Days that the factor file lacks are left out."
        blocks.append(table("After factors", known, {"benchmark": "Benchmark"} | attribution.FACTORS, note))
    else:
        text += " There are no factor returns for these dates: --factors adds size, value, momentum and reversal."
    return Section(title, text, blocks)


def vix_regimes(variants: Sequence[Variant]) -> Section:
    title = "Calm and stressed markets"
    vix = {variant: variant.run.market["vix"] for variant in variants if "vix" in variant.run.market}
    vix = {variant: closes for variant, closes in vix.items() if closes.count() >= MIN_DAYS}
    if not vix:
        return Section(title, f"This needs {MIN_DAYS} days of VIX.")
    variants, palette = list(vix), colours(variants)
    split = {variant: regimes.by_regime(variant.net, closes, variant.year) for variant, closes in vix.items()}
    cuts = dict.fromkeys("{:.1f} and {:.1f}".format(*regimes.vix_bounds(closes)) for closes in vix.values())
    cells = rows(variants, lambda variant: split[variant]["return"]).map(_rate)
    sharpes = columns(variants, lambda variant: split[variant]["sharpe"])
    blocks: list[Chart | Table] = [
        charts.bars(Labels("Sharpe by VIX regime", "VIX at the previous close", "Sharpe"), sharpes, palette),
        Table("Yearly rate of return by VIX regime", cells, _uncompounded(variants), palette),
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
    table = Table("Contribution to a year's gross return", cells, _uncompounded(variants), colours(variants), wide=True)
    return Section("Sectors", "Both legs together, before costs.", [table])
