"""When a table's rows may be used: how long each holds, and whether they are dated before anyone knew them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from switchnet.errors import DataError
from switchnet.feeds.calendar import DAY
from switchnet.feeds.features import FeatureRows
from switchnet.feeds.readers.features.keys import Keys
from switchnet.feeds.sources import Sources
from switchnet.feeds.tables.dates import to_days
from switchnet.feeds.tables.spill import take

DEFAULT_LAG = 1
MAX_AGES = {10: 30, 45: 100, 135: 200, np.inf: 550}
"""The most days between a table's rows -> the days for which one holds: up to weekly, monthly, quarterly, yearly."""
_SAMPLED_STOCKS = 100
"""Enough to show how a table is dated."""
_SOONEST_PUBLISHED = 15
"""Trading days after a period's end."""
_MONTHLY, _QUARTERLY = 28, 80
"""The least days between two figures of such a period."""
_BEFORE_END, _AFTER_END = 6, 4
"""Days from a month's end. A fiscal year may end on a Saturday, and a daily table shows the figure on Monday."""
_MOST = 0.8
"""Of the figures. Reports cluster round month ends too, but far less."""


def dated_by_period(stocks: np.ndarray, dates: np.ndarray, values: np.ndarray) -> str | None:
    """How a column is dated, if by the period that it describes. The arrays are sorted by stock, and then by date.

    Only a value's first row counts, as a table may repeat a quarter's figure on every day.
    """
    filled = ~np.isnan(values)
    stocks, dates, values = stocks[filled], dates[filled], values[filled]
    changes = 1 + np.flatnonzero((stocks[1:] == stocks[:-1]) & (values[1:] != values[:-1]))
    gaps = np.diff(dates[changes])[np.diff(stocks[changes]) == 0] / DAY
    if not len(gaps):
        gaps = (dates[changes] - dates[changes - 1]) / DAY
    if not len(gaps) or np.median(gaps) < _MONTHLY:
        return None
    months = dates[changes].astype("datetime64[M]")
    day_of_month = (dates[changes] - months) / DAY + 1
    days_left = (months + np.timedelta64(1, "M") - dates[changes]) / DAY - 1
    if np.mean(day_of_month == 1) >= _MOST:
        return "the first day of each period"
    near_end = (days_left <= _BEFORE_END) | (day_of_month <= _AFTER_END)
    return "quarter or year ends" if np.median(gaps) >= _QUARTERLY and near_end.mean() >= _MOST else None


def _sample(stocks: np.ndarray) -> np.ndarray:
    """The rows of some stocks, by stock and then in their own order."""
    present = np.flatnonzero(np.bincount(stocks))
    chosen = np.flatnonzero(np.isin(stocks, present[:: -(-len(present) // _SAMPLED_STOCKS)], kind="table"))
    return chosen[np.argsort(stocks[chosen], kind="stable")]


def _check_dating(name: str, columns: Iterable[tuple[str, np.ndarray]], keys: Keys, lag: int | None) -> list[str]:
    """Refuse figures that are dated by their period, unless the user has said when they were known."""
    if (keys.known > keys.days).any():
        return []
    for column, own in columns:
        if dating := dated_by_period(keys.stocks, to_days(keys.days), own):
            problem = f"{name}: {column} is dated at {dating}, when such a figure is not yet known"
            if lag is None:
                raise DataError(
                    f"{problem}. Add a column available, with the day on which each row was published; or give "
                    "--feature-lag, such as 63 trading days for company accounts."
                )
            return [f"{problem}, and --feature-lag is only {lag}."] if lag < _SOONEST_PUBLISHED else []
    return []


def timed_rows(
    name: str, columns: Sequence[str], keys: Keys, values: np.ndarray, sources: Sources, notes: list[str]
) -> FeatureRows:
    """`values` are [key, column]."""
    chosen = _sample(keys.stocks)
    sample = keys.only(chosen)
    sampled = ((column, take(values, chosen, at)) for at, column in enumerate(columns))
    notes += _check_dating(name, sampled, sample, sources.feature_lag)
    gaps = np.diff(sample.days)[np.diff(sample.stocks) == 0]
    spacing = round(np.median(gaps[gaps > 0])) if gaps.any() else 365
    usual_age = next(age for most, age in MAX_AGES.items() if spacing <= most)
    values.flags.writeable = False
    return FeatureRows(
        name=name,
        columns=tuple(columns),
        values=values,
        stocks=keys.stocks,
        known=to_days(keys.known),
        lag=DEFAULT_LAG if sources.feature_lag is None else sources.feature_lag,
        max_age=usual_age if sources.feature_max_age is None else sources.feature_max_age,
        spacing=spacing,
    )
