"""Sections on what the books held: the stocks, the exposures and the drawdowns.

Each shows its first model in full, and folds the others away.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from switchnet.feeds.market import NO_SECTOR
from switchnet.reports.html import charts
from switchnet.reports.html.charts import PALETTE, Labels
from switchnet.reports.html.layout import Blocks, Chart, Section, Table, formatted
from switchnet.reports.run.variants import (
    Variant,
    colours,
    first_and_folded,
    rows,
    tables,
)
from switchnet.reports.stats import attribution
from switchnet.reports.stats.drawdowns import share_of_peak, worst_falls
from switchnet.reports.stats.performance import FIGURES, Figure, drawdown, excess, total_return
from switchnet.reports.words import counted, whose

_rate, _signed = FIGURES["annual_return"], "{:+z.2%}".format
_NAMES_SHOWN, _CULPRITS_SHOWN = 8, 3
_BETA_WINDOW = 126
_ROUNDING = 1e-9


def _concentration(stocks: pd.DataFrame) -> dict[str, float]:
    weights = stocks["weight"]
    shares = weights.abs() / (weights.abs().sum() or math.nan)
    return {
        "longs": (weights > 0).sum(),
        "shorts": (weights < 0).sum(),
        "long": weights.clip(lower=0).sum(),
        "short": weights.clip(upper=0).sum(),
        "largest": weights.abs().max(),
        "top_ten": shares.nlargest(10).sum(min_count=1),
        "effective": 1 / np.square(shares).sum(min_count=1),
    }


def _stock_table(title: str, stocks: pd.DataFrame, figures: dict[str, Figure], note: str = "") -> Table:
    cells = formatted(stocks, figures).set_axis(pd.Index(stocks["ticker"], name="Stock"))
    if (stocks["sector"] != NO_SECTOR).any():
        cells["Sector"] = stocks["sector"].to_numpy()
    return Table(title, cells, note)


def _yearly(variant: Variant, stocks: pd.DataFrame) -> pd.DataFrame:
    """With `long`, `short` and their `total` as yearly rates, the largest total first."""
    legs = stocks[["long", "short"]] * variant.year / len(variant.net)
    return stocks.assign(**legs, total=legs.sum(axis="columns")).sort_values("total", ascending=False)


def _stock_tables(variant: Variant, stocks: pd.DataFrame) -> list[Table]:
    held = stocks[stocks["weight"].abs() > 0].sort_values("weight", key=abs, ascending=False, kind="stable")
    lists = {f"the largest {side}": held[held["weight"] * sign > 0] for side, sign in (("longs", 1), ("shorts", -1))}
    lists = {title: side for title, side in lists.items() if len(side)}
    if len(lists) == 1 and len(held) > _NAMES_SHOWN:
        lists["the next largest"] = held.iloc[_NAMES_SHOWN:]
    weight = {"weight": Figure("Weight", ".2%")}
    blocks = [
        _stock_table(f"{variant.label}: {title}", side.head(_NAMES_SHOWN), weight) for title, side in lists.items()
    ]
    stocks = _yearly(variant, stocks)
    best, worst = stocks[stocks["total"] > 0].head(_NAMES_SHOWN), stocks[stocks["total"] < 0][::-1].head(_NAMES_SHOWN)
    rest, gross = stocks.drop([*best.index, *worst.index]), variant.model.returns["gross"].mean() * variant.year
    parts = {"the best": best["total"].sum(), "the worst": worst["total"].sum()}
    parts[counted(len(rest), "other stock")] = rest["total"].sum()
    if abs(outside := gross - sum(parts.values())) > _ROUNDING:
        parts["trades in other feeds"] = outside
    note = f"Of a gross return of {_rate(gross)} a year: {', '.join(f'{k} {_signed(v)}' for k, v in parts.items())}."
    figures = {"total": Figure("A year", ".2%")}
    if stocks["long"].any() and stocks["short"].any():
        figures |= {"long": Figure("Long", ".2%"), "short": Figure("Short", ".2%")}
    blocks.append(_stock_table(f"{variant.label}: who made the most", best, figures, note))
    return [*blocks, _stock_table(f"{variant.label}: who lost the most", worst, figures)]


def holdings(variants: Sequence[Variant]) -> Section | None:
    stocks = tables(variants, lambda model: model.stocks)
    if not stocks:
        return None
    figures = {
        "longs": Figure("Longs", ",.0f"),
        "shorts": Figure("Shorts", ",.0f"),
        "long": Figure("Long leg", ".1%"),
        "short": Figure("Short leg", ".1%"),
        "largest": Figure("Largest position", ".2%"),
        "top_ten": Figure("Top ten's share", ".1%"),
        "effective": Figure("Effective names", ",.0f"),
    }
    values = rows(list(stocks), lambda variant: _concentration(stocks[variant]))
    note = "Effective names is the number of equal positions that would be as concentrated."
    summary = Table("Concentration", formatted(values, figures), note, colours(variants), wide=True)
    first, blocks, folded = first_and_folded({each: _stock_tables(each, table) for each, table in stocks.items()})
    sides = [counted(count, side) for side in ("long", "short") if (count := values.at[first.label, f"{side}s"])]
    book, earned = values.loc[first.label], _yearly(first, stocks[first])
    answer = f"{first.label} holds {' and '.join(sides) or 'nothing'}"
    if book["largest"] > 0:
        answer += f", none above {_rate(book['largest'])} of equity"
    best, worst = (f"{row['ticker']} ({_signed(row['total'])} a year)" for row in (earned.iloc[0], earned.iloc[-1]))
    text = (
        f"Positions are those at the close of {first.net.index[-1]:%Y-%m-%d}. A stock's contribution is its gain "
        "before costs over the whole period, as a yearly share of equity."
    )
    answer += f". Its best stock was {best}, and its worst {worst}."
    return Section("What do we hold, and who made or lost the money?", text, [summary, *blocks], answer, folded)


def _betas(variant: Variant) -> pd.DataFrame:
    factors = attribution.factor_returns(variant.market).dropna()
    if factors.empty or len(factors) <= _BETA_WINDOW:
        factors = variant.market[["benchmark"]]
    return attribution.rolling_betas(excess(variant.model.returns), factors, _BETA_WINDOW)


def _sector_weights(variant: Variant) -> pd.DataFrame:
    sectors, stocks = variant.model.sectors, variant.model.stocks
    if sectors is None or stocks is None:
        return pd.DataFrame()
    weights = sectors.groupby("sector")["weight"].agg(["mean", "min", "max"])
    weights.insert(0, "now", stocks.groupby("sector")["weight"].sum(min_count=1))
    return weights.sort_values("now", ascending=False).rename_axis("Sector")


def exposures(variants: Sequence[Variant]) -> Section:
    title, shades = (
        "What are we exposed to?",
        dict(zip(attribution.RISKS.values(), PALETTE[-1:] + PALETTE, strict=False)),
    )
    betas = {variant: _betas(variant).rename(columns=attribution.RISKS) for variant in variants}
    weights = {variant: _sector_weights(variant) for variant in variants}
    labels = {"now": "Latest", "mean": "Mean", "min": "Lowest month", "max": "Highest month"}
    by_model: dict[Variant, list[Chart | Table]] = {}
    for variant in variants:
        if len(betas[variant]) > 1:
            words = Labels(f"{variant.label}: rolling betas", "Date", f"Beta over {_BETA_WINDOW} days")
            by_model[variant] = [charts.lines(words, betas[variant], shades)]
        if len(weights[variant]):
            cells = formatted(weights[variant], {key: Figure(label, ".1%") for key, label in labels.items()})
            by_model.setdefault(variant, []).append(Table(f"{variant.label}: net sector weights", cells))
    if not by_model:
        return Section(title, f"Rolling betas need more than {_BETA_WINDOW} days, and sector weights need --sectors.")
    first, blocks, folded = first_and_folded(by_model)
    largest = []
    if len(betas[first]) > 1:
        now = betas[first].iloc[-1]
        risk = now.abs().idxmax()
        largest.append(f"beta is {now[risk]:+z.2f}, to the {risk.lower()}{'' if risk == 'Benchmark' else ' factor'}")
    if len(weights[first]) and weights[first]["now"].notna().any():
        now = weights[first]["now"]
        largest.append(f"net sector weight is {now[now.abs().idxmax()]:+z.1%}, in {now.abs().idxmax()}")
    answer = f"At the end, {whose(first.label)} largest {'; its largest '.join(largest)}." if largest else ""
    text = (
        "Betas are to all the factors together, or without --factors to the benchmark. "
        "A sector's weight is its longs less its shorts, over equity."
    )
    return Section(title, text, blocks, answer, folded)


def _culprits(gains: pd.DataFrame, key: str) -> str:
    losses = gains.groupby(key)["gross"].sum().nsmallest(_CULPRITS_SHOWN)
    return "\n".join(f"{name} {_signed(loss)}" for name, loss in losses.items() if loss < 0) or "none"


def _falls(variant: Variant) -> pd.DataFrame:
    """A row for each of the worst, as text."""
    returns, gains, falls = variant.model.returns, variant.model.drawdowns, {}
    parts = returns.filter(["long", "short", "cost", "interest"]).assign(cost=-returns["cost"])
    parts = parts.rename(columns={"long": "Long leg", "short": "Short leg", "cost": "Costs", "interest": "Interest"})
    for fall in worst_falls(variant.net):
        shares = share_of_peak(variant.net, fall)
        row = {"Depth": _rate(fall.depth), **(shares @ parts.loc[shares.index]).map(_rate)}
        row["Benchmark"] = _rate(total_return(variant.run.market["benchmark"][shares.index]))
        row["Trough"] = f"{fall.trough:%Y-%m-%d}"
        row["Recovered"] = "not yet" if fall.recovered is None else f"{fall.recovered:%Y-%m-%d}"
        if gains is not None:
            own = gains[gains["date"] == fall.first]
            if variant.model.sectors is not None:
                row["Sectors"] = _culprits(own, "sector")
            row["Stocks"] = _culprits(own, "ticker")
        falls[f"{fall.first:%Y-%m-%d}"] = row
    return pd.DataFrame.from_dict(falls, orient="index").rename_axis("From")


def _fall_blocks(variant: Variant, falls: pd.DataFrame) -> Blocks:
    culprits, below = falls.filter(["Sectors", "Stocks"]), drawdown(variant.net).to_frame(variant.label)
    note = "The benchmark's own return is over the same days, and is not a part."
    blocks: list[Chart | Table] = [
        Table(f"{variant.label}: the worst falls, by leg", falls.drop(columns=culprits.columns), note, wide=True),
        charts.lines(Labels("Drawdown", "Date", "Fall from the peak", percent=True), below, colours([variant])),
    ]
    if not culprits.empty:
        blocks.append(Table(f"{variant.label}: who lost the most in each", culprits, prose=True))
    return blocks


def drawdowns(variants: Sequence[Variant]) -> Section:
    title = "Why that drawdown?"
    falls = {variant: table for variant in variants if len(table := _falls(variant))}
    if not falls:
        return Section(title, "There was none.")
    first, blocks, folded = first_and_folded({each: _fall_blocks(each, table) for each, table in falls.items()})
    worst = falls[first].iloc[0]
    answer = f"{whose(first.label)} worst was {worst['Depth']}, from {worst.name} to {worst['Trough']}"
    if first.model.returns["short"].any():
        answer += f": the long leg made {worst['Long leg']} and the short leg {worst['Short leg']}"
    answer += f", while the benchmark made {worst['Benchmark']}."
    text = "Each part is a gain from the peak to the trough, over the peak's equity, so the parts add up to the depth."
    return Section(title, text, blocks, answer, folded)
