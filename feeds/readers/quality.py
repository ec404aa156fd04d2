"""What looks wrong in a market, and what its data cannot do. Nothing here changes a number."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from switchnet.feeds.bars import MAX_MISSING, MAX_MOVE, MONTH
from switchnet.feeds.market import Market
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


def _listed(market: Market, rows: np.ndarray, columns: np.ndarray, moves: np.ndarray, problem: str) -> pd.DataFrame:
    tickers = np.array(market.tickers, dtype=object)[columns]
    return pd.DataFrame({"date": market.dates[rows], "ticker": tickers, "move": moves, "problem": problem})


def examples(suspects: pd.DataFrame) -> str:
    first = [f"{row.ticker} {row.move:+,.0%} on {row.date:%Y-%m-%d}" for row in suspects.head(3).itertuples()]
    return ", ".join(first) + (f" and {len(suspects) - 3:,} more" if len(suspects) > 3 else "")


def _large_moves(market: Market, least: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Row, column and price ratio of each booked move beyond a factor of `least`."""
    mark, age = market.bars.mark, market.bars.age
    found = [(np.zeros(0, int), np.zeros(0, int), np.zeros(0))]
    for start in range(1, len(mark), 256):  # in blocks, so that no second panel is held
        now = mark[start : start + 256]
        before = mark[start - 1 :][: len(now)]
        rows, columns = np.nonzero(((now > least * before) | (least * now < before)) & (age[start : start + 256] > 1))
        found.append((rows + start, columns, now[rows, columns] / before[rows, columns]))
    rows, columns, ratios = map(np.concatenate, zip(*found, strict=True))
    return rows, columns, ratios


def booked_moves(market: Market, least: float) -> pd.DataFrame:
    rows, columns, ratios = _large_moves(market, least)
    return _listed(market, rows, columns, ratios - 1, "large move, booked")


def bad_ticks(market: Market) -> pd.DataFrame:
    """The bars that were held back."""
    bars = market.bars
    rows, columns = np.nonzero((market.adjusted > 0) & ~bars.live & (bars.age > 0))
    moves = market.adjusted[rows, columns] / bars.mark[rows, columns] - 1
    return _listed(market, rows, columns, moves, "held back")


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
    rows, columns, ratios = _large_moves(market, 2 * math.exp(-_BESIDE))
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
    return _listed(market, rows[near], columns[near], ratios[near] - 1, "looks like a split"), plain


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


def _exits(market: Market) -> Iterator[str]:
    bars = market.bars
    ended = int(np.count_nonzero(bars.age[-1] == 0))
    if not ended and len(market.dates) > MONTH and len(market.tickers) > 1:
        yield "No stock ever delists, so the data holds survivors only. This biases every result."
    elif ended and not market.delistings:
        yield f"The data has no delisting returns, so stocks that end early ({ended:,}) are closed at their last price."
    recent = market.adjusted[-MONTH - 1 :]
    if len(recent) > MONTH and (
        still := [market.tickers[k] for k in np.flatnonzero((recent == recent[0]).all(axis=0))]
    ):
        yield f"Prices that have stood still for {MONTH} days, as if filled forward after a delisting: {some(still)}."
    if late := [market.tickers[stock] for day, stock in market.delistings if day and not bars.age[day - 1, stock]]:
        yield f"Delisting returns not booked, as they follow {MAX_MISSING} or more missing bars: {some(late)}."


def data_warnings(market: Market) -> Iterator[str]:
    yield from _coverage(market)
    yield from _exits(market)
    if len(ticks := bad_ticks(market)):
        yield f"Moves beyond a factor of {MAX_MOVE:g} were held back unless a next bar agreed: {examples(ticks)}."
    dates = market.dates
    if len(holes := np.flatnonzero(np.diff(dates.to_numpy()) > np.timedelta64(10, "D"))):
        spans = [f"{dates[at]:%Y-%m-%d} to {dates[at + 1]:%Y-%m-%d}" for at in holes]
        yield f"No stock has a price between the ends of {some(spans)}. Each such gap counts as one day."
    spellings = defaultdict(list)
    for ticker in market.tickers:
        spellings[plain_ticker(ticker).rstrip(".")].append(ticker)
    if twins := [" and ".join(group) for group in spellings.values() if len(group) > 1]:
        yield f"Read as different stocks, though only punctuation sets them apart: {some(twins)}."
