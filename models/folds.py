"""Walk-forward folds: a fresh fit for each calendar year, on the years before it.

A fold's cutoff is its year's first decision, the last trading day of the year before. A training label spans
20 days and must end by the cutoff, so the 20 days before it give no rows.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from switchnet.feeds.bars import HISTORY, MONTH, Bars
from switchnet.feeds.calendar import year_of

GRACE_DAYS = 15
"""Inputs may begin this late in a window's first January: a calendar year holds fewer than 260 trading days."""
FEWEST_STOCKS = 10
"""History counts from the day that this many stocks have inputs, not from one long series."""


@dataclass(frozen=True)
class Fold:
    """Days are rows of the market."""

    year: int
    train: range
    validate: range
    cutoff: int


def new_year(bars: Bars, year: int) -> int:
    """The row of the year's first trading day, which may lie past the data."""
    return int(bars.dates.searchsorted(np.datetime64(f"{year:04}-01-01")))


def has_history(bars: Bars, year: int, train_years: int) -> bool:
    """Whether stocks have had their inputs since `train_years` before `year`."""
    opening = new_year(bars, year)
    ready = min(new_year(bars, year - train_years) + GRACE_DAYS, opening - 1)
    if ready < HISTORY:
        return False
    return int(np.count_nonzero(bars.age[ready] > HISTORY)) >= min(FEWEST_STOCKS, len(bars.tickers))


def first_test_day(bars: Bars, train_years: int) -> int | None:
    """The row that opens the first January with enough history, if the data has one."""
    years = range(year_of(bars.dates[0]) + train_years, year_of(bars.dates[-1]) + 1)
    return next((new_year(bars, year) for year in years if has_history(bars, year, train_years)), None)


def make_fold(bars: Bars, year: int, train_years: int, validation: float) -> Fold:
    """The fold for `year`. The last `validation` share of its dates is held out, behind a purge of its own."""
    cutoff = new_year(bars, year) - 1
    days = range(max(new_year(bars, year - train_years), HISTORY), cutoff - MONTH + 1)
    split = len(days) - round(len(days) * validation)
    return Fold(year, days[: split - MONTH + 1] if validation else days, days[split:], cutoff)
