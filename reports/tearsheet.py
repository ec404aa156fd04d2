"""One model's QuantStats tear sheet, inside our own offline page.

The usual way round QuantStats' blindness to a first-day loss is a leading return of zero, but that extra day changes
its annual return, Sharpe and volatility. So it gets the returns as they are, and the few functions that go wrong are
replaced for the length of the call. That, like pyplot, is not safe across threads: use processes.
"""

from __future__ import annotations

import logging
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import matplotlib
import pandas as pd
from markupsafe import Markup
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from switchnet.files import atomic
from switchnet.reports.html.layout import TEMPLATES, render
from switchnet.reports.stats.performance import (
    FIGURES,
    annual_return,
    days_a_year,
    drawdown,
    return_figures,
    total_return,
    varies,
)
from switchnet.reports.words import MISSING

# Importing QuantStats restyles matplotlib for the whole process. Keep its style for its own charts.
with matplotlib.rc_context():
    import quantstats

    _STYLE: Any = {key: value for key, value in matplotlib.rcParams.copy().items() if key != "backend"}
    _STYLE |= {"svg.fonttype": "none", "svg.hashsalt": "switchnet", "text.usetex": False, "interactive": False}

_ROWS = {
    "Cumulative Return": "total_return",
    "CAGR": "annual_return",
    "All-time (ann.)": "annual_return",
    "Sharpe": "sharpe",
    "Volatility (ann.)": "volatility",
    "Max Drawdown": "max_drawdown",
}
_TRAILING_MONTHS = {"3M": 3, "6M": 6, "1Y": 12, "3Y (ann.)": 36, "5Y (ann.)": 60, "10Y (ann.)": 120}
_LONG_WEEKEND = pd.Timedelta(days=4)
_LEAST_BETA = 0.2
"""The Treynor ratio divides by beta. Nearer to zero than this, it shows only the noise in beta."""
_STILL_OPEN = "not yet"
_NO_METADATA = dict.fromkeys(("Date", "Creator", "Format", "Type"))
"""Without its date and web addresses, an SVG is the same on every run."""

_metrics = quantstats.reports.metrics
_html_table = quantstats.reports._html_table
_drawdown_details = quantstats.stats.drawdown_details
_monthly_returns = quantstats.stats.monthly_returns
_r_squared = quantstats.stats.r_squared
_percent = FIGURES["annual_return"]


def _trailing_returns(returns: pd.Series, year: float) -> dict[str, float]:
    """By row, for the periods that the run covers. QuantStats takes what there is, and 35 months for three years."""
    rows = {}
    for row, months in _TRAILING_MONTHS.items():
        eve = returns.index[-1] - pd.DateOffset(months=months)
        if returns.index[0] <= eve + _LONG_WEEKEND:
            days = returns[returns.index > eve]
            rows[row] = annual_return(days, year) if row.endswith("(ann.)") else total_return(days)
    return rows


def _mended_rows(returns: pd.Series, year: float) -> dict[str, str]:
    """One column's text, for the rows that QuantStats gets wrong or that must tie with the report."""
    figures = return_figures(returns, year)
    rows = {row: FIGURES[key](figures[key]) for row, key in _ROWS.items()}
    rows |= {row: _percent(value) for row, value in _trailing_returns(returns, year).items()}
    # QuantStats has 252 days a year in this one row, whatever it is told.
    time_in_market = quantstats.stats.exposure(returns)
    rows["Risk-Adjusted Return"] = _percent(figures["annual_return"] / time_in_market if time_in_market else None)
    falls = drawdown(returns)
    if falls.iloc[-1] < 0 and (falls.loc[falls.idxmin() :] < 0).all():
        rows["Max DD Period End"] = _STILL_OPEN
    return rows


def _mended_metrics(returns: pd.Series, benchmark: pd.Series, **options: Any) -> pd.DataFrame:
    year = options["periods_per_year"]
    table = _metrics(returns, benchmark, **options)
    # Few fonts have the small percent sign.
    table = table.rename({"CAGR\N{SMALL PERCENT SIGN}": "CAGR", "Information Ratio": "Information Ratio (daily)"})
    for column, series in (("Strategy", returns), ("Benchmark", benchmark)):
        for row, text in _mended_rows(series, year).items():
            table.loc[table.index == row, column] = text
        if not varies(series):  # These divide by a deviation that is only rounding error.
            table.loc[table.index.str.contains("Sharpe|Risk-Return|Serenity"), column] = MISSING
    # These two compare the strategy with the benchmark, and QuantStats repeats them as the benchmark's own.
    table.loc[table.index.isin(["R^2", "Information Ratio (daily)"]), "Benchmark"] = "-"
    # "Expected Yearly" counts a part year as a whole one. CAGR is the figure that it means.
    dropped = ["Expected Yearly", *(_TRAILING_MONTHS.keys() - _trailing_returns(returns, year).keys())]
    beta = quantstats.stats.greeks(returns, benchmark)["beta"]
    if abs(beta) < _LEAST_BETA:
        dropped.append("Treynor Ratio")
    else:  # QuantStats divides the whole run's return, and not a year's.
        table.loc[table.index == "Treynor Ratio", "Strategy"] = _percent(annual_return(returns, year) / beta)
    return table[~table.index.isin(dropped)]


def _table_with_true_recoveries(days: pd.DatetimeIndex, table: pd.DataFrame, *layout: bool) -> str:
    """Under "Recovered" QuantStats puts a drawdown's last day below the peak, even if that is the run's last."""
    if "Recovered" in table:
        dates = list(days.strftime("%Y-%m-%d"))
        day_after = dict(zip(dates, [*dates[1:], _STILL_OPEN], strict=True))
        table = table.assign(Recovered=table["Recovered"].map(day_after))
    return _html_table(table, *layout)


def _months_of_the_run(returns: pd.Series, **options: Any) -> pd.DataFrame:
    """[year, month] for the heat map, with a blank where QuantStats has zero for a month outside the run."""
    table = _monthly_returns(returns, **options)
    traded = pd.crosstab(returns.index.year, returns.index.month).reindex(columns=range(1, 13), fill_value=0)
    return table.where(traded.to_numpy() > 0)


def _drawdowns_from_the_start(falls: pd.Series | pd.DataFrame) -> pd.DataFrame:
    """QuantStats sees a drawdown begin only after a day with none."""
    eve = falls.index[:1] - pd.Timedelta(days=1)
    return _drawdown_details(falls.reindex(eve.append(falls.index), fill_value=0.0))


def _r_squared_if_defined(returns: pd.Series, benchmark: pd.Series, **options: Any) -> float:
    return _r_squared(returns, benchmark, **options) if varies(returns) else math.nan


def _mend_ticks(figure: Figure, years: list[int]) -> None:
    """QuantStats cuts percentages short (5% reads 4%), and under pandas 3.1 names each year's bar for the next."""
    axes = figure.axes[0]
    for axis in (axes.xaxis, axes.yaxis):
        formatter = axis.get_major_formatter()
        if isinstance(formatter, FuncFormatter) and str(formatter(0, 0)).endswith("%"):
            axis.set_major_formatter(lambda value, _: f"{round(value * 100, 2):z,g}%")
    if figure.get_suptitle().startswith("EOY"):
        places = [round(bar.get_center()[0]) for bar in axes.containers[0]]
        every = 1 + len(years) // 12
        axes.set_xticks(places[::every], map(str, years[::every]), rotation=0, ha="center")
        axes.set(xlim=(places[0] - 0.5, places[-1] + 0.5))


def _save(years: list[int], **target: Any) -> None:
    """Narrow enough to read on a phone. A tight layout and pyplot's `savefig` would draw it three more times."""
    figure = pyplot.gcf()
    _mend_ticks(figure, years)
    height = figure.get_figheight()
    figure.set_figwidth(6.6)
    figure.subplots_adjust(left=0.12, right=0.98, bottom=0.65 / height, top=1 - 0.6 / height)
    figure.savefig(**target, metadata=_NO_METADATA)


@contextmanager
def _mended_quantstats(days: pd.DatetimeIndex) -> Iterator[None]:
    backend = pyplot.get_backend()
    with (
        matplotlib.rc_context(_STYLE),
        warnings.catch_warnings(action="ignore"),  # Short or flat returns leave many of its ratios undefined.
        patch.object(logging.getLogger("matplotlib.font_manager"), "disabled", True),  # It insists on Arial.
        patch.object(quantstats.reports, "metrics", _mended_metrics),
        patch.object(quantstats.reports, "_html_table", partial(_table_with_true_recoveries, days)),
        patch.object(quantstats.stats, "drawdown_details", _drawdowns_from_the_start),
        patch.object(quantstats.stats, "monthly_returns", _months_of_the_run),
        patch.object(quantstats.stats, "r_squared", _r_squared_if_defined),
        patch.object(quantstats.plots, "log_returns"),  # Its "log" scale is linear up to 200%, so it is left out.
        patch.object(Figure, "tight_layout"),
        patch.object(pyplot, "savefig", partial(_save, days.year.unique().tolist())),
    ):
        pyplot.switch_backend("svg")
        try:
            yield
        finally:
            pyplot.switch_backend(backend)


def write_tearsheet(
    path: Path, name: str, returns: pd.Series, benchmark: pd.Series, benchmark_name: str, simulated: bool
) -> None:
    """`benchmark` has the run's dates, which set the length of a year. Those that follow ruin are left out."""
    year = int(days_a_year(benchmark.index))
    benchmark = benchmark.reindex(returns.index)
    if returns.empty or returns.isna().any() or benchmark.isna().any():
        raise ValueError(f"The tear sheet of {name} needs its return and the benchmark's on each of its days.")
    days = pd.DatetimeIndex(returns.index).tz_localize(None).normalize()
    with atomic(path) as scratch, _mended_quantstats(days):
        # Names never enter QuantStats, which does not escape them and reads a pair of $ as mathematics.
        quantstats.reports.html(
            pd.Series(returns.to_numpy(float), days, name="Strategy"),
            pd.Series(benchmark.to_numpy(float), days, name="Benchmark"),
            match_dates=False,
            periods_per_year=year,
            template_path=TEMPLATES / "quantstats.html",
            output=scratch,
        )
        page = render(
            "tearsheet.html",
            title=f"Tear sheet: {name}",
            subtitle=f"Strategy: {name}, net of costs. Benchmark: {benchmark_name}. A year is {year} days.",
            simulated=simulated,
            ruined=f"{days[-1]:%Y-%m-%d}" if total_return(returns) <= -1 else None,
            sheet=Markup(scratch.read_text(encoding="utf-8")),
        )
        scratch.write_text(page, encoding="utf-8")
