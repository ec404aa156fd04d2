"""What the screen made of a market's large moves and exits, as tables and warnings."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from switchnet.feeds.bars import MAX_HALT, MONTH, Bars
from switchnet.feeds.doubts import FAR, MAX_MOVE, NEW_SHARE, within
from switchnet.feeds.market import Market
from switchnet.feeds.names.tickers import some

BAD_TICK, SUCCESSOR = "did not last, not booked", "a new share, not booked"
_BLOCK = 256
"""Rows that are searched at a time, so that no second panel is held."""
_ENDED = 5
"""A stock with no trade in this many last days has ended early, as far as the data shows."""


class Moves(NamedTuple):
    rows: np.ndarray
    columns: np.ndarray
    ratios: np.ndarray
    """Of the new price to the old."""


def move_table(
    market: Market, rows: np.ndarray, columns: np.ndarray, moves: np.ndarray, problem: str | np.ndarray
) -> pd.DataFrame:
    tickers = np.array(market.tickers, dtype=object)[columns]
    return pd.DataFrame({"date": market.dates[rows], "ticker": tickers, "move": moves, "problem": problem})


def examples(suspects: pd.DataFrame) -> str:
    first = [f"{row.ticker} {row.move:+,.0%} on {row.date:%Y-%m-%d}" for row in suspects.head(3).itertuples()]
    return ", ".join(first) + (f" and {len(suspects) - 3:,} more" if len(suspects) > 3 else "")


def large_moves(market: Market, least: float) -> Moves:
    """Each move of the marks beyond a factor of `least`, on the day that it is booked. Exits are left out."""
    mark, age = market.bars.mark, market.bars.age
    found = [Moves(np.zeros(0, int), np.zeros(0, int), np.zeros(0))]
    for start in range(1, len(mark), _BLOCK):
        now = mark[start : start + _BLOCK]
        before = mark[start - 1 :][: len(now)]
        large = (now > least * before) | (least * now < before)
        rows, columns = np.nonzero(large & (age[start : start + _BLOCK] > 1))
        found.append(Moves(rows + start, columns, now[rows, columns] / before[rows, columns]))
    return Moves(*map(np.concatenate, zip(*found, strict=True)))


def booked_moves(market: Market, least: float) -> pd.DataFrame:
    moves = large_moves(market, least)
    return move_table(market, moves.rows, moves.columns, moves.ratios - 1, "large move, booked")


def booked_returns(market: Market) -> pd.DataFrame:
    """date, ticker, total_return, by ticker and date: a row for each day that a stock can be traded or its mark moves.

    A first day has no row, and a delisting return has one.
    """
    bars = market.bars
    mark = bars.mark.copy()
    mark[-1] = bars.quotes(-1).final_marks()
    booked = bars.live.copy()
    booked[1:] |= mark[1:] != mark[:-1]
    for day, stock in market.delistings:
        booked[day, stock] = True
    stocks, before = np.nonzero((booked[1:] & (bars.age[:-1] > 0)).T)
    return pd.DataFrame(
        {
            "date": market.dates[before + 1],
            "ticker": pd.Categorical.from_codes(stocks, list(market.tickers)),
            "total_return": mark[before + 1, stocks] / mark[before, stocks] - 1,
        }
    )


def first_seen(market: Market, ticker: str, booked: pd.Timestamp) -> pd.Timestamp:
    """The day on which a move that was booked on that date first showed in the closes, if it was held back."""
    bars, stock, row = market.bars, market.tickers.index(ticker), market.dates.get_loc(booked)
    price = bars.quotes(row).final_marks()[stock]
    while row > 0:
        close = bars.quotes(row - 1).final_marks()[stock]
        if close == bars.mark[row - 1, stock] or not within(MAX_MOVE, close, price):
            break
        row -= 1
    return market.dates[row]


def _fate(market: Market, row: int, stock: int) -> str | None:
    """Why a close that was held back on that row was never booked, or None if it was."""
    bars, close, mark = market.bars, market.adjusted[row, stock], market.bars.mark[row, stock]
    too_high = close > NEW_SHARE * mark
    for later in range(row + 1, len(bars.dates)):
        now = bars.mark[later, stock]
        if (later, stock) in market.delistings:
            break
        if within(FAR, now, close) or (now > close) == (close > mark):  # the mark has reached the close, or passed it
            return None
        if bars.live[later, stock]:
            return BAD_TICK
        if not bars.age[later, stock]:
            return SUCCESSOR if too_high else BAD_TICK
    return SUCCESSOR if too_high else None  # nothing came to contradict it


def bad_ticks(market: Market) -> pd.DataFrame:
    """date, ticker, move, problem: the closes that no backtest books. One that lasts for days is listed once."""
    bars, found = market.bars, []
    listed: dict[int, tuple[float, bool]] = {}  # stock -> the mark that its last entry left, and whether upward
    for row, doubts in enumerate(bars.doubts):
        listed = {doubt.stock: listed[doubt.stock] for doubt in doubts if doubt.stock in listed}
        for stock, _, _ in doubts:
            close, mark = market.adjusted.item(row, stock), bars.mark.item(row, stock)
            if close > 0 and close != mark and listed.get(stock) != (mark, close > mark):
                listed[stock] = mark, close > mark
                found.append((row, stock, close / mark - 1, _fate(market, row, stock)))
    table = pd.DataFrame(found, columns=["row", "stock", "move", "problem"]).dropna()
    rows, stocks = table["row"].to_numpy(int), table["stock"].to_numpy(int)
    return move_table(market, rows, stocks, table["move"].to_numpy(float), table["problem"].to_numpy(str))


def equal_weighted_returns(bars: Bars, first: int) -> np.ndarray:
    """The daily returns, after row `first`, of equal amounts in every listed stock.

    A stock is brought back to its share only when it can be traded, so a bad tick leaves no profit.
    """
    returns, bought_at = np.zeros(len(bars.dates) - first - 1), bars.quotes(first).trusted_marks()
    for day in range(first, len(bars.dates) - 1):
        np.putmask(bought_at, bars.live[day], bars.mark[day])
        shares = np.divide(1, bought_at, out=np.zeros(len(bought_at)), where=bars.age[day] > 0)
        after = bars.mark[day + 1] if day + 2 < len(bars.dates) else bars.quotes(-1).final_marks()
        if shares.any():
            returns[day - first] = shares @ after / (shares @ bars.mark[day]) - 1
    return returns


def _exits(market: Market) -> Iterator[str]:
    bars = market.bars
    ended = np.count_nonzero((bars.age[-1] == 0) | ~bars.live[-_ENDED:].any(axis=0))
    if not ended and len(market.dates) > MONTH and len(market.tickers) > 1:
        yield "No stock ever delists, so the data holds survivors only. This biases every result."
    elif ended and not market.delistings:
        yield (
            f"The data has no delisting returns, so stocks that end early ({ended:,}) keep their last price, "
            f"and are closed at it after {MAX_HALT} trading days."
        )
    recent = market.adjusted[-MONTH - 1 :]
    still = [market.tickers[stock] for stock in np.flatnonzero((recent == recent[0]).all(axis=0) & bars.live[-1])]
    if still and len(recent) > MONTH:
        yield (
            f"Prices that have stood still for {MONTH} days, as if filled forward after a delisting: {some(still)}. "
            "They are traded as they stand; a volume of 0 would mark a halt."
        )
    late = [
        market.tickers[stock]
        for day, stock in market.delistings
        if day and not bars.age[day - 1, stock] and bars.mark[day - 1, stock] == bars.mark[day, stock]
        if market.delistings[day, stock]
    ]
    if late:
        yield (
            f"Delisting returns not booked, as the stock was closed already (after {MAX_HALT} days with no bar, "
            f"or on an earlier one): {some(late)}."
        )


def screen_warnings(market: Market) -> Iterator[str]:
    yield from _exits(market)
    ticks = bad_ticks(market)
    sentences = {
        BAD_TICK: "Closes that did not last were taken for bad ticks, and are not booked",
        SUCCESSOR: f"Rises beyond {NEW_SHARE:g} times were taken for new shares, and are not booked",
    }
    for problem, found in ticks.groupby("problem"):
        yield f"{sentences[problem]}: {examples(found)}."
