"""How much of the market a user's features cover, and how old they are."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from switchnet.feeds.bars import Bars
from switchnet.feeds.calendar import DAY
from switchnet.feeds.features import UNKNOWN, FeatureRows, FeatureTable
from switchnet.feeds.filters import Universe
from switchnet.feeds.market import Market
from switchnet.feeds.universe import eligible

_SAMPLED_DAYS = 300
_SLACK = 5
"""Days by which weekends and holidays may delay a table's next row."""
_THE_MARKET = np.zeros(1, int)


def feature_tables(market: Market) -> Iterator[tuple[FeatureRows, FeatureTable]]:
    """Each table as it was read and as it was joined: the stocks', then the market's."""
    bars = market.bars
    for read, features in ((market.features, bars.features), (market.market_features, bars.market_features)):
        yield from zip(read, () if features is None else features.tables, strict=True)


def _universes(bars: Bars, universe: Universe) -> dict[int, np.ndarray]:
    """On days drawn at random, which keep step with no table's rows. A stock counts from its first bar."""
    days = np.random.default_rng(0).permutation(len(bars.dates))[:_SAMPLED_DAYS].tolist()
    return {day: eligible(bars.through(day), universe, bars.age[day] > 0) for day in days}


def coverage(market: Market, universe: Universe) -> pd.DataFrame:
    """By feature: its file, first and last day of use, the share of the universe's days that have it, and its age.

    Coverage and ages, which are in days since a row became known, are of 300 days at most.
    `limit` is the most days for which one is used.
    """
    dates, found = market.bars.dates, []
    universes = _universes(market.bars, universe) if market.features or market.market_features else {}
    for read, table in feature_tables(market):
        of_market = any(read is other for other in market.market_features)
        cells = {day: _THE_MARKET if of_market else stocks for day, stocks in universes.items()}
        values = np.vstack([table.on(day, stocks) for day, stocks in cells.items()])
        ages = np.concatenate([dates[day] - read.known[table.rows[day, stocks]] for day, stocks in cells.items()]) / DAY
        used = market.dates[(table.rows != UNKNOWN).any(axis=1)]
        for column, known in zip(table.columns, ~np.isnan(values.T), strict=True):
            share, own_ages = known.sum() / max(len(known), 1), pd.Series(ages[known])
            timing = own_ages.median(), own_ages.max(), read.lag, read.max_age
            found.append((column, read.name, used.min(), used.max(), share, *timing))
    columns = ["feature", "file", "first", "last", "coverage", "median_age", "oldest", "lag", "limit"]
    return pd.DataFrame(found, columns=columns)


def overdue(market: Market) -> Iterator[tuple[FeatureRows, str]]:
    """The tables that should have had a newer row by the market's last day, each with a sentence that says so."""
    dates = market.bars.dates
    for read in (*market.features, *market.market_features):
        needed = dates[max(len(dates) - 1 - read.lag, 0)]
        if needed - read.newest > np.timedelta64(round(1.1 * read.spacing) + _SLACK, "D"):
            what = read.name if len(read.columns) > 1 else f"{read.columns[0]} in {read.name}"
            yield read, f"{what} has a row every {read.spacing} days or so, but none after {read.newest}"


def feature_warnings(market: Market) -> Iterator[str]:
    for read, sentence in overdue(market):
        yield f"{sentence}. Its last rows hold for {read.max_age} days, and then it is unknown."


def unused_features(market: Market) -> str | None:
    """A refusal, if a table serves on no day at all."""
    for read, table in feature_tables(market):
        if (table.rows == UNKNOWN).all():
            return (
                f"{read.name} runs from {read.known.min()} to {read.known.max()}, and serves on no day of the prices, "
                f"{market.bars.dates[0]} to {market.bars.dates[-1]}. Give one that covers their dates."
            )
    return None
