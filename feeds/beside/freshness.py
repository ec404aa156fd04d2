"""Whether a market's data reaches the day on which orders are decided."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np
import pandas as pd

from switchnet.errors import DataError, SettingsError
from switchnet.feeds.beside.coverage import overdue
from switchnet.feeds.calendar import DAY, nyse_days, today_at, trading_days
from switchnet.feeds.market import Market

_LEAST_UPDATED = 0.8
"""If a smaller share of yesterday's stocks has a bar today, the update was cut short."""


def at_close(market: Market, day: np.datetime64 | None) -> Market:
    """The market at the close of `day`, unless its prices stop short of that. By default, the last that has ended."""
    last = market.bars.dates[-1]
    if day is None:
        day = last if market.simulated else max(today_at(market.calendar) - DAY, last)
    if day > last and len(missed := trading_days(market.calendar, last + DAY, day)):
        raise DataError(
            f"The prices are stale: they end on {last}, and the market traded on {missed[-1]}. "
            f"Update them, or ask for that day's book with --as-of {last}."
        )
    if day < market.bars.dates[0]:
        raise SettingsError(f"--as-of {day} is before the prices begin, on {market.bars.dates[0]}. Move it.")
    market = market if day >= last else market.until(pd.Timestamp(day))
    priced = np.isfinite(market.adjusted[-2:]).sum(axis=1)
    if priced[-1] < _LEAST_UPDATED * priced[0]:
        raise DataError(
            f"The prices are stale: {priced[0]} stocks had a bar the day before {market.bars.dates[-1]}, "
            f"and only {priced[-1]} on it. Finish the update, or give an earlier --as-of."
        )
    return market


def refuse_stale_series(market: Market) -> None:
    """The index and VIX need the newest close that can be used, whether they are the market's own or New York's."""
    dates, lag = market.bars.dates, market.market_lag
    latest = dates[-lag] - DAY if lag else dates[-1]
    needed = min(dates[-1 - lag], nyse_days(latest - 15 * DAY, latest)[-1])
    for role, last in market.last_close.items():
        if last < needed:
            raise DataError(f"--{role} is stale: it ends on {last:%Y-%m-%d}, before {needed}. Update it.")


def refuse_stale_features(market: Market, columns: Collection[str]) -> None:
    """Of the features, only `columns` matter."""
    for rows, sentence in overdue(market):
        if not set(rows.columns).isdisjoint(columns):
            raise DataError(f"The features are stale on {market.bars.dates[-1]}: {sentence}. Update it.")
