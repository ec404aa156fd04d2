"""The charts of a tear sheet. `both` has the daily returns of Strategy and Benchmark."""

from __future__ import annotations

import calendar
from collections.abc import Mapping

import numpy as np
import pandas as pd

from switchnet.reports.html import charts
from switchnet.reports.html.charts import PALETTE, Labels
from switchnet.reports.html.drawing import number_axis
from switchnet.reports.html.layout import Chart
from switchnet.reports.stats.drawdowns import worst_falls
from switchnet.reports.stats.performance import drawdown, growth, varies

_COLOURS = {"Strategy": PALETTE[0], "Benchmark": PALETTE[1], "6 months": PALETTE[0], "12 months": PALETTE[2]}
_PERIODS = {"Day": "D", "Week": "W", "Month": "M", "Quarter": "Q", "Year": "Y"}
_FALLS_SHADED = 5


def _compounded(returns: pd.DataFrame, period: str) -> pd.DataFrame:
    return (1 + returns).groupby(returns.index.to_period(period)).prod() - 1


def _over_time(title: str, unit: str, values: pd.DataFrame, percent: bool = True) -> Chart:
    return charts.lines(Labels(title, "Date", unit, percent), values, _COLOURS)


def _histogram(monthly: pd.DataFrame) -> Chart:
    ticks = number_axis(monthly.to_numpy(), percent=True, most=20).ticks
    step = np.diff(list(ticks))[0]
    bins = (monthly / step).round().astype(int)
    counts = bins.apply(pd.Series.value_counts).reindex(range(bins.min(axis=None), bins.max(axis=None) + 1))
    counts.index = [f"{round(100 * step * number, 9):zg}%" for number in counts.index]
    return charts.bars(Labels("Distribution of monthly returns", "Return, rounded", "Months"), counts, _COLOURS)


def _quantiles(returns: pd.DataFrame) -> Chart:
    totals = {name: _compounded(returns, period)["Strategy"] for name, period in _PERIODS.items()}
    note = "A dot is the median. Ticks are the worst, the quartiles and the best. Part periods count as whole ones."
    return charts.spreads(
        Labels("Return quantiles", "Return", "", percent=True, note=note),
        centres={name: values.median() for name, values in totals.items()},
        points={name: values.quantile([0, 0.25, 0.75, 1]).tolist() for name, values in totals.items()},
        colours=dict.fromkeys(totals, _COLOURS["Strategy"]),
    )


def all_of(both: pd.DataFrame, yearly: pd.DataFrame, rolling: Mapping[str, pd.DataFrame]) -> list[Chart]:
    """One that would be empty is left out."""
    own, monthly, total = both[["Strategy"]], _compounded(both, "M"), "Cumulative return"
    drawn = [_over_time("Cumulative returns", total, growth(both) - 1)]
    if varies(both["Strategy"]) and varies(both["Benchmark"]):
        matched = both * both["Benchmark"].std() / both.std()
        drawn.append(_over_time("Cumulative returns, at the benchmark's volatility", total, growth(matched) - 1))
    drawn += [
        charts.bars(Labels("Return by year", "Year", "Return", percent=True), yearly, _COLOURS),
        _histogram(monthly),
        _over_time("Daily returns", "Return", own),
    ]
    for title, values in rolling.items():
        if len(known := values.where(np.isfinite(values)).dropna(how="all").dropna(axis="columns", how="all")):
            drawn.append(_over_time(title, "", known, percent="volatility" in title))
    falls = [(fall.first, fall.last) for fall in worst_falls(both["Strategy"], _FALLS_SHADED)]
    months = monthly["Strategy"].set_axis([monthly.index.year, monthly.index.month]).unstack()
    months = months.reindex(columns=range(1, 13)).set_axis(calendar.month_abbr[1:], axis="columns")
    return [
        *drawn,
        charts.lines(
            Labels("The worst drawdown periods", "Date", total, True), growth(own) - 1, _COLOURS, shaded=falls
        ),
        _over_time("Underwater", "Fall from the peak", drawdown(own)),
        charts.heat_map("Monthly returns (%)", 100 * months),
        _quantiles(own),
    ]
