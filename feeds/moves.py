"""What the screen made of a market's large moves and exits, as tables and warnings."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from switchnet.feeds.bars import MAX_MISSING, MAX_MOVE, MONTH
from switchnet.feeds.market import Market
from switchnet.feeds.tickers import some


def move_table(market: Market, rows: np.ndarray, columns: np.ndarray, moves: np.ndarray, problem: str) -> pd.DataFrame:
    tickers = np.array(market.tickers, dtype=object)[columns]
    return pd.DataFrame({"date": market.dates[rows], "ticker": tickers, "move": moves, "problem": problem})


def examples(suspects: pd.DataFrame) -> str:
    first = [f"{row.ticker} {row.move:+,.0%} on {row.date:%Y-%m-%d}" for row in suspects.head(3).itertuples()]
    return ", ".join(first) + (f" and {len(suspects) - 3:,} more" if len(suspects) > 3 else "")


def large_moves(market: Market, least: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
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
    rows, columns, ratios = large_moves(market, least)
    return move_table(market, rows, columns, ratios - 1, "large move, booked")


def bad_ticks(market: Market) -> pd.DataFrame:
    """The bars that were held back."""
    bars = market.bars
    rows, columns = np.nonzero((market.adjusted > 0) & ~bars.live & (bars.age > 0))
    moves = market.adjusted[rows, columns] / bars.mark[rows, columns] - 1
    return move_table(market, rows, columns, moves, "held back")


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


def screen_warnings(market: Market) -> Iterator[str]:
    yield from _exits(market)
    if len(ticks := bad_ticks(market)):
        yield f"Moves beyond a factor of {MAX_MOVE:g} were held back unless a next bar agreed: {examples(ticks)}."
