"""One model's tear sheet: QuantStats' tables and series, inside our own offline page.

QuantStats' own charts are not used. They take matplotlib a second a sheet, and several of their axes are mislabelled.

The usual way round QuantStats' blindness to a first-day loss is a leading return of zero, but that extra day changes
its annual return, Sharpe and volatility. So it gets the returns as they are, and the two functions that go wrong are
replaced for the length of the call. That is not safe across threads: use processes.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import matplotlib
import pandas as pd

from switchnet.files import write_text
from switchnet.reports import tearsheet_charts
from switchnet.reports.html.layout import Table, render
from switchnet.reports.stats.drawdowns import worst_falls
from switchnet.reports.stats.performance import (
    FIGURES,
    Figure,
    annual_return,
    days_a_year,
    drawdown,
    return_figures,
    total_return,
    varies,
)
from switchnet.reports.words import MISSING, span

with matplotlib.rc_context():  # importing QuantStats would restyle matplotlib for the whole process
    import quantstats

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
_FALLS_LISTED = 10
_OVER_CASH = "Sharpe|Sortino|Omega|Alpha"
"""The rows that take the risk-free rate off, if the book earns it."""

_drawdown_details = quantstats.stats.drawdown_details
_r_squared = quantstats.stats.r_squared
_percent, _points = FIGURES["annual_return"], Figure("", ".2f")


def _trailing_returns(returns: pd.Series, year: float) -> dict[str, float]:
    """By row, for the periods that the run covers. QuantStats takes what there is, and 35 months for three years."""
    rows = {}
    for row, months in _TRAILING_MONTHS.items():
        eve = returns.index[-1] - pd.DateOffset(months=months)
        if returns.index[0] <= eve + _LONG_WEEKEND:
            days = returns[returns.index > eve]
            rows[row] = annual_return(days, year) if row.endswith("(ann.)") else total_return(days)
    return rows


def _mended_rows(returns: pd.Series, year: float, risk_free: pd.Series) -> dict[str, str]:
    """One column's text, for the rows that QuantStats gets wrong or that must tie with the report."""
    figures = return_figures(returns, year, risk_free)
    rows = {row: FIGURES[key](figures[key]) for row, key in _ROWS.items()}
    rows |= {row: _percent(value) for row, value in _trailing_returns(returns, year).items()}
    # QuantStats has 252 days a year in this one row, whatever it is told.
    time_in_market = quantstats.stats.exposure(returns)
    rows["Risk-Adjusted Return"] = _percent(figures["annual_return"] / time_in_market if time_in_market else None)
    falls = drawdown(returns)
    # QuantStats drops the return's sign, so that a loss looks like a recovery.
    rows["Recovery Factor"] = _points(total_return(returns) / -falls.min() if falls.min() < 0 else None)
    if falls.iloc[-1] < 0 and (falls.loc[falls.idxmin() :] < 0).all():
        rows["Max DD Period End"] = _STILL_OPEN
    return rows


def _metrics(both: pd.DataFrame, year: int) -> pd.DataFrame:
    """As text, with an empty row between groups."""
    options = {"mode": "full", "display": False, "sep": True, "internal": "True", "match_dates": False}
    returns, benchmark = both["Strategy"].copy(), both["Benchmark"].copy()
    table = quantstats.reports.metrics(returns, benchmark, periods_per_year=year, prepare_returns=False, **options)
    # Few fonts have the small percent sign.
    names = {"CAGR\N{SMALL PERCENT SIGN}": "CAGR", "Information Ratio": "Information Ratio (daily)"}
    return table.drop(["Start Period", "End Period"]).rename(names).rename_axis("Metric").astype(object)


def _mended_metrics(both: pd.DataFrame, year: int, risk_free: pd.Series) -> pd.DataFrame:
    table, returns, benchmark = _metrics(both, year), both["Strategy"], both["Benchmark"]
    if risk_free.any():  # QuantStats takes only one rate for the whole period
        rows = table.index.str.contains(_OVER_CASH)
        table.loc[rows] = _metrics(both.sub(risk_free, axis="index"), year).loc[rows].to_numpy()
        table.loc["Risk-Free Rate"] = _percent(annual_return(risk_free, year))
    for column, series in both.items():
        for row, text in _mended_rows(series, year, risk_free).items():
            table.loc[table.index == row, column] = text
        if not varies(series):  # These divide by a deviation that is only rounding error.
            table.loc[table.index.str.contains("Sharpe|Risk-Return|Serenity"), column] = MISSING
    # These two compare the strategy with the benchmark, and QuantStats repeats them as the benchmark's own.
    table.loc[table.index.isin(["R^2", "Information Ratio (daily)"]), "Benchmark"] = "-"
    # "Expected Yearly" counts a part year as a whole one. CAGR is the figure that it means.
    # "Risk of Ruin" is a formula for even bets, and gives 0% for any run, even a ruined one.
    dropped = ["Expected Yearly", "Risk of Ruin", *(_TRAILING_MONTHS.keys() - _trailing_returns(returns, year).keys())]
    beta = quantstats.stats.greeks(returns, benchmark)["beta"]
    if abs(beta) < _LEAST_BETA:
        dropped.append("Treynor Ratio")
    else:  # QuantStats divides the whole run's return, and not a year's.
        premium = annual_return(returns, year) - annual_return(risk_free, year)
        table.loc[table.index == "Treynor Ratio", "Strategy"] = _percent(premium / beta)
    return table[~table.index.isin(dropped)]


def _falls(returns: pd.Series) -> pd.DataFrame:
    """QuantStats would call a drawdown recovered on its last day below the peak, even if that is the run's last."""
    rows = {
        f"{fall.first:%Y-%m-%d}": [
            _STILL_OPEN if fall.recovered is None else f"{fall.recovered:%Y-%m-%d}",
            _points(100 * fall.depth),
            f"{(fall.last - fall.first).days + 1:,}",
        ]
        for fall in worst_falls(returns, _FALLS_LISTED)
    }
    return pd.DataFrame.from_dict(rows, "index", columns=["Recovered", "Drawdown", "Days"]).rename_axis("Started")


def _rolling(both: pd.DataFrame, year: int, risk_free: pd.Series) -> dict[str, pd.DataFrame]:
    """By the chart's title. Most are over half a year."""
    stats, half = quantstats.stats, math.ceil(year / 2)
    options: dict[str, Any] = {"rolling_period": half, "periods_per_year": year}
    returns, over_cash = both["Strategy"], both["Strategy"] - risk_free
    betas = {
        name: stats.rolling_greeks(returns, both["Benchmark"], days)["beta"]
        for name, days in (("6 months", half), ("12 months", year))
    }
    return {
        "Rolling beta to the benchmark": pd.DataFrame(betas),
        "Rolling volatility, 6 months": both.apply(stats.rolling_volatility, **options),
        "Rolling Sharpe, 6 months": stats.rolling_sharpe(over_cash, **options).to_frame("Strategy"),
        "Rolling Sortino, 6 months": stats.rolling_sortino(over_cash, **options).to_frame("Strategy"),
    }


def _drawdowns_from_the_start(falls: pd.Series | pd.DataFrame) -> pd.DataFrame:
    """QuantStats sees a drawdown begin only after a day with none."""
    eve = falls.index[:1] - pd.Timedelta(days=1)
    return _drawdown_details(falls.reindex(eve.append(falls.index), fill_value=0.0))


def _r_squared_if_defined(returns: pd.Series, benchmark: pd.Series, **options: Any) -> float:
    return _r_squared(returns, benchmark, **options) if varies(returns) else math.nan


@contextmanager
def _mended_quantstats() -> Iterator[None]:
    with (
        warnings.catch_warnings(action="ignore"),  # Short or flat returns leave many of its ratios undefined.
        patch.object(quantstats.stats, "drawdown_details", _drawdowns_from_the_start),
        patch.object(quantstats.stats, "r_squared", _r_squared_if_defined),
    ):
        yield


def write_tearsheet(
    path: Path,
    name: str,
    returns: pd.Series,
    benchmark: pd.Series,
    benchmark_name: str,
    simulated: bool,
    risk_free: pd.Series | float = 0.0,
) -> None:
    """`benchmark` has the run's dates, which set the length of a year. Those that follow ruin are left out."""
    year = int(days_a_year(benchmark.index))
    # Names never enter QuantStats, which takes its columns' labels from them.
    both = pd.DataFrame({"Strategy": returns, "Benchmark": benchmark, "rate": risk_free}, returns.index, dtype=float)
    if both.empty or both.isna().any(axis=None):
        raise ValueError(f"The tear sheet of {name} needs its return and the benchmark's on each of its days.")
    both.index = pd.DatetimeIndex(both.index).tz_localize(None).normalize().rename(None)
    rate = both.pop("rate")
    with _mended_quantstats():
        metrics, rolling = _mended_metrics(both, year, rate), _rolling(both, year, rate)
    yearly = both.groupby(both.index.year.rename("Year")).agg(total_return)
    by_year = (100 * yearly[["Benchmark", "Strategy"]]).map(_points)
    by_year["Won"] = (yearly["Strategy"] >= yearly["Benchmark"]).map({True: "yes", False: "no"})
    cash = "The Sharpe, Sortino, Omega and alpha are over the" if rate.any() else "There is no"
    page = render(
        "tearsheet.html",
        title=f"Tear sheet: {name}",
        subtitle=f"Strategy: {name}, net of costs. Benchmark: {benchmark_name}. A year is {year} days.",
        simulated=simulated,
        ruined=f"{both.index[-1]:%Y-%m-%d}" if total_return(returns) <= -1 else None,
        note=f"{span(both.index)}. Made with QuantStats {quantstats.__version__}, compounded. {cash} risk-free rate.",
        tables=[
            Table("Key performance metrics", metrics),
            Table("Return by year (%)", by_year),
            Table("Worst drawdowns (%)", _falls(both["Strategy"])),
        ],
        charts=tearsheet_charts.all_of(both, yearly, rolling),
    )
    write_text(path, page)
