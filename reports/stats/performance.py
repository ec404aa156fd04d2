"""The headline figures, and how each is printed.

The terminal, summary.json, the report and the tear sheets all take them from here, so they cannot disagree.
Returns are daily decimals, indexed by date. A figure that is undefined is NaN, or None in a summary.

`year` is the number of trading days in a year. Left out, it is measured on the returns' own dates, so give the whole
run's for a selection of its days.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd

from switchnet.feeds.calendar import USUAL_YEAR, year_length
from switchnet.reports.words import MISSING

_ROUNDING = 1e-14
"""Returns that differ by less than this are the same return."""
_FEWEST_DAYS_IN_A_YEAR = 15
"""The Sharpe of a shorter stub could be anything, and would count as a whole year in the mean of the years."""


class Backtest(Protocol):
    """What a summary is made from. `results.ModelResult` describes each part."""

    @property
    def returns(self) -> pd.DataFrame: ...
    @property
    def signal(self) -> pd.DataFrame: ...
    @property
    def ruined(self) -> bool: ...
    @property
    def year(self) -> float: ...
    @property
    def exposure(self) -> float: ...
    @property
    def active(self) -> pd.Series: ...


@dataclass(frozen=True)
class Figure:
    """A figure's label and number format. Call it to print a value.

    >>> Figure("Return", ".2%")(0.28643), Figure("Sharpe", ".2f")(None)
    ('28.64%', 'n/a')
    """

    label: str
    spec: str
    unit: str = ""

    def __call__(self, value: float | None) -> str:
        return MISSING if value is None or not math.isfinite(value) else f"{value:z{self.spec}}{self.unit}"


FIGURES = {
    "annual_return": Figure("Annual return", ".2%"),
    "volatility": Figure("Volatility", ".2%"),
    "sharpe": Figure("Sharpe", ".2f"),
    "sharpe_yearly_mean": Figure("Mean yearly Sharpe", ".2f"),
    "max_drawdown": Figure("Max drawdown", ".2%"),
    "rank_ic": Figure("Rank IC", ".3f"),
    "turnover": Figure("Annual turnover", ".1f", "x"),
    "total_return": Figure("Total return", ".2%"),
    "gross_sharpe": Figure("Gross Sharpe", ".2f"),
    "cross_entropy": Figure("Cross-entropy", ".4f"),
}
ACTIVE_FIGURES = {
    "information_ratio": Figure("Information ratio", ".2f"),
    "active_return": Figure("Active return", ".2%"),
    "tracking_error": Figure("Tracking error", ".2%"),
}
"""Of a book that is not dollar neutral."""
HEADLINE = ("annual_return", "volatility", "sharpe", "sharpe_yearly_mean", "max_drawdown", "rank_ic", "turnover")
"""The keys of FIGURES that a table of models shows, in order."""


def days_a_year(dates: pd.Index) -> float:
    """An index that is not of dates is taken to count US trading days."""
    return year_length(dates.tz_localize(None)) if isinstance(dates, pd.DatetimeIndex) else USUAL_YEAR


def varies(returns: pd.Series) -> bool:
    """False for constant returns, whose computed deviation is rounding error and not zero."""
    return len(returns) > 1 and bool(np.ptp(returns.to_numpy()) > _ROUNDING)


def growth(returns: pd.Series) -> pd.Series:
    """What 1 invested before the first day is worth at each close."""
    return (1 + returns).cumprod()


def drawdown(returns: pd.Series) -> pd.Series:
    """The fall from the highest earlier value, the starting capital included."""
    value = growth(returns)
    return value / value.cummax().clip(lower=1) - 1


def total_return(returns: pd.Series) -> float:
    return float((1 + returns).prod(min_count=1)) - 1


def annual_return(returns: pd.Series, year: float | None = None) -> float:
    """Compounded. After ruin it is -100%."""
    if returns.empty:
        return math.nan
    year = year or days_a_year(returns.index)
    return float(np.power(max(1 + total_return(returns), 0), year / len(returns))) - 1


def volatility(returns: pd.Series, year: float | None = None) -> float:
    return float(returns.std()) * math.sqrt(year or days_a_year(returns.index))


def sharpe(returns: pd.Series, year: float | None = None) -> float:
    """Annualised mean over deviation. For a book whose cash earns interest, give it the `excess` returns."""
    if not varies(returns):
        return math.nan
    year = year or days_a_year(returns.index)
    return float(returns.mean()) * year / volatility(returns, year)


def excess(returns: pd.DataFrame) -> pd.Series:
    """From a ledger's table: net, less the risk-free rate if the book's cash earned it."""
    return returns["net"] - returns.get("risk_free", 0)


def return_figures(returns: pd.Series, year: float, risk_free: pd.Series | float = 0) -> dict[str, float]:
    """The figures that need nothing but a series of returns."""
    return {
        "annual_return": annual_return(returns, year),
        "volatility": volatility(returns, year),
        "sharpe": sharpe(returns - risk_free, year),
        "max_drawdown": float(drawdown(returns).min()),
        "total_return": total_return(returns),
    }


def by_year(returns: pd.Series, year: float) -> pd.DataFrame:
    """A row per calendar year: `return` (not annualised), `sharpe` (NaN for a stub) and `days`."""
    rows = {}
    for calendar_year, days in returns.groupby(pd.DatetimeIndex(returns.index).year):
        rows[calendar_year] = {
            "return": total_return(days),
            "sharpe": sharpe(days, year) if len(days) >= _FEWEST_DAYS_IN_A_YEAR else math.nan,
            "days": len(days),
        }
    return pd.DataFrame.from_dict(rows, orient="index", columns=["return", "sharpe", "days"]).rename_axis("year")


def summarise(model: Backtest) -> dict[str, float | int | bool | None]:
    """Every key of FIGURES, and of ACTIVE_FIGURES if the book has a benchmark to beat, then days, months and ruined.

    Turnover is the value bought plus the value sold in a year, as a multiple of equity.
    """
    net, over_cash, year = model.returns["net"], excess(model.returns), model.year
    signal = model.signal.reindex(columns=["rank_ic", "cross_entropy"]).astype(float).mean()
    figures = {
        **return_figures(net, year, model.returns.get("risk_free", 0)),
        **signal.to_dict(),
        "sharpe_yearly_mean": by_year(over_cash, year)["sharpe"].mean(),
        "turnover": model.returns["turnover"].mean() * year,
        "gross_sharpe": sharpe(over_cash + model.returns["cost"], year),
    }
    figures = {key: figures[key] for key in FIGURES}
    if model.exposure:
        active = model.active
        figures["information_ratio"] = sharpe(active, year)
        figures["active_return"], figures["tracking_error"] = active.mean() * year, volatility(active, year)
    return {
        **{key: float(value) if math.isfinite(value) else None for key, value in figures.items()},
        "days": len(net),
        "months": pd.DatetimeIndex(net.index).to_period("M").nunique(),
        "ruined": bool(model.ruined),
    }
