"""What looks wrong in a market, and what its data cannot do. Nothing here changes a number."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from switchnet.feeds.market import Market
from switchnet.feeds.moves import large_moves, move_table, screen_warnings
from switchnet.feeds.tickers import plain_ticker, some

_SPLITS = np.log([2, 3, 4, 5, 10])
_CLOSE, _NEAR, _BESIDE = 0.02, 0.05, 0.15
"""Distances of a day's log return from a split's."""
_BY_CHANCE = 2e-4
"""Moves near a split's ratio that adjusted prices have, per stock, day and unit of distance. Half are falls."""
_PENNY, _DEAR = 3.0, 15.0
"""Below the first price a tick or two can double a stock. Above the second, few halve and many split."""
_NEWS = 4.0
"""A real crash trades this many times the usual dollars. A split does not."""


def _on_news(market: Market, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    if market.dollar_volume is None:
        return np.zeros(len(rows), bool)
    before = market.dollar_volume[(rows[:, None] - np.arange(1, 11)).clip(0), columns[:, None]]
    usual = np.median(np.nan_to_num(before), axis=1)
    return (usual > 0) & (market.dollar_volume[rows, columns] > _NEWS * usual)


def split_suspects(market: Market, examined: np.ndarray) -> tuple[pd.DataFrame, bool]:
    """Lasting moves of a split's size among the `examined` stocks, and whether they are too many for chance.

    Real stocks halve too, but they fall by 45% or 55% just as often. So the moves close to a split's ratio are set
    against those a little further off, and against a base rate for data too small to have any.
    """
    rows, columns, ratios = large_moves(market, 2 * math.exp(-_BESIDE))
    mark, size = market.bars.mark, np.log(ratios)
    before, after = (mark[(rows + step).clip(0, len(mark) - 1), columns] for step in (-3, 2))
    with np.errstate(divide="ignore", invalid="ignore"):
        lasting = (before == 0) | (np.abs(np.log(after / before) - size) < np.abs(size) / 2)
    higher = market.traded[rows, columns] / ratios.clip(max=1)
    fair = examined[columns] & lasting & (higher > _PENNY) & ~_on_news(market, rows, columns)
    distance = np.abs(np.abs(size)[:, None] - _SPLITS).min(axis=1)
    days = np.count_nonzero(market.bars.live, axis=0)[examined].sum()

    def too_many(kind: np.ndarray, rate: float, within: float) -> bool:
        beside = np.sum(kind & (distance >= _NEAR) & (distance < _BESIDE)) / (_BESIDE - _NEAR)
        chance = within * max(beside, rate * days)
        return bool(np.sum(kind & (distance < within)) > 1.5 * chance + 4 * math.sqrt(chance))

    kinds = ((fair, _BY_CHANCE), (fair & (size < 0) & (higher > _DEAR), _BY_CHANCE / 2))
    plain = any(too_many(kind, rate, within) for kind, rate in kinds for within in (_CLOSE, _NEAR))
    near = fair & (distance < _NEAR)
    return move_table(market, rows[near], columns[near], ratios[near] - 1, "looks like a split"), plain


def not_daily(name: str, dates: pd.DatetimeIndex) -> str | None:
    if len(dates) > 3 and (step := np.median(np.diff(dates.to_numpy("datetime64[D]")).astype(int))) > 4:
        return f"{name} has a row every {step:.0f} days. Give daily data; or --date-format, if its dates were misread."
    return None


def _coverage(market: Market) -> Iterator[str]:
    live = market.bars.live
    sizes = {"market cap": market.cap, "volume": market.dollar_volume}
    what, size = next(((what, size) for what, size in sizes.items() if size is not None), ("", None))
    if size is None:
        yield "The data has no market caps and no volume, so stocks are not filtered by size or liquidity."
        return
    if market.cap is None:
        yield "The data has no market caps, so the most liquid stocks stand in for the largest."
    elif (largest := np.fmax.reduce(size, axis=None)) < 2e7:
        yield f"The largest market cap is {largest:,.0f}. Caps must be in dollars, not thousands or millions."
    if (share := np.count_nonzero(live & np.isnan(size)) / np.count_nonzero(live)) > 0.02:
        yield f"{share:.0%} of the prices have no {what}, which keeps those stocks out of the universe."


def data_warnings(market: Market) -> Iterator[str]:
    yield from _coverage(market)
    yield from screen_warnings(market)
    dates = market.dates
    if len(holes := np.flatnonzero(np.diff(dates.to_numpy()) > np.timedelta64(10, "D"))):
        spans = [f"{dates[at]:%Y-%m-%d} to {dates[at + 1]:%Y-%m-%d}" for at in holes]
        yield f"No stock has a price between the ends of {some(spans)}. Each such gap counts as one day."
    spellings = defaultdict(list)
    for ticker in market.tickers:
        spellings[plain_ticker(ticker).rstrip(".")].append(ticker)
    if twins := [" and ".join(group) for group in spellings.values() if len(group) > 1]:
        yield f"Read as different stocks, though only punctuation sets them apart: {some(twins)}."
