"""What was held each day, rebuilt from the fills and the prices."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from switchnet.feeds.doubts import FAR
from switchnet.feeds.market import Market
from switchnet.feeds.moves import bad_ticks
from switchnet.strategies.ledger import OUTSIDE

BOOKED = "booked"
_DUST = 1e-9
"""A fill that leaves less than this share of itself has closed the position: the rest is rounding."""


@dataclass(frozen=True, eq=False)
class Holdings:
    """[day, traded stock], from the first decision's day to the last of the returns."""

    stocks: np.ndarray
    marks: np.ndarray
    """The prices at which the book was valued."""
    shares: np.ndarray
    """At the close, after the day's fills."""


def opening_equity(returns: pd.DataFrame) -> np.ndarray:
    """Each day's, with any deposit of that morning."""
    opening = returns["equity"].shift() + returns.get("deposit", 0)
    return np.r_[returns["equity"].iloc[0] / (1 + returns["net"].iloc[0]), opening.iloc[1:]]


def _shares_held(marks: np.ndarray, rows: np.ndarray, columns: np.ndarray, values: np.ndarray) -> np.ndarray:
    """[day, stock] from the fills' dollars. A fill at a price of zero is a total loss, and closes the position."""
    prices = marks[rows, columns]
    bought = values / np.where(prices > 0, prices, np.inf)
    by_day = pd.Series(rows).groupby(rows).indices
    shares, held = np.empty(marks.shape), np.zeros(marks.shape[1])
    for day in range(len(marks)):
        if day in by_day:
            own = by_day[day]
            stocks = columns[own]
            np.add.at(held, stocks, bought[own])
            closed = (prices[own] == 0) | (np.abs(held[stocks]) < _DUST * np.abs(bought[own]))
            held[stocks[closed]] = 0
        shares[day] = held
    return shares


def in_stocks(market: Market, fills: pd.DataFrame) -> pd.DataFrame:
    """Without the fills in a user's other feeds, such as a hedge in the index."""
    others = set(fills["ticker"].unique().tolist()).difference(market.tickers)
    return fills[~fills["ticker"].isin(others)] if others else fills


def holdings(market: Market, fills: pd.DataFrame, returns: pd.DataFrame) -> Holdings:
    """Of the strategy's own fills, only the dollars are used, and not the shares that they state."""
    fills = in_stocks(market, fills)
    first, last = market.dates.get_loc(returns.index[0]) - 1, market.dates.get_loc(returns.index[-1])
    columns, names = pd.factorize(fills["ticker"])
    stocks = pd.Index(market.tickers).get_indexer(names)
    rows, values = market.dates.get_indexer(fills["date"]) - first, fills["value"].to_numpy(float)
    marks = market.bars.mark[first : last + 1].take(stocks, axis=1)
    at_marks = values
    if (outside := fills["reason"] == OUTSIDE).any():
        at_marks = np.where(outside, fills["shares"] * marks[rows, columns], values)
    shares = _shares_held(marks, rows, columns, at_marks)

    # The book is valued at the marks, with two exceptions for closes in doubt. They cannot ruin it,
    # and on its last day they are real.
    opening = opening_equity(returns)
    outgoings = (returns["cost"] - returns.get("interest", 0)) * opening - returns.get("deposit", 0)
    spent = np.bincount(rows, values, len(marks)) + np.r_[0, outgoings]
    cash = opening[0] - spent.cumsum()
    worth_next_day = cash[:-1] + np.einsum("ds,ds->d", shares[:-1], marks[1:])
    for day in np.flatnonzero(worth_next_day <= 0):
        trusted = market.bars.quotes(first + day + 1).trusted_marks()[stocks]
        if cash[day] + shares[day] @ trusted <= 0:
            return Holdings(stocks, marks, shares)  # ruined either way
        marks[day + 1] = trusted
    marks[-1] = market.bars.quotes(last).final_marks()[stocks]
    return Holdings(stocks, marks, shares)


def largest_moves(market: Market, fills: pd.DataFrame, returns: pd.DataFrame) -> pd.DataFrame:
    """Days on which a held stock's price moved far, those that matter most first.

    Columns: date, ticker, move, weight (the night before), contribution (to that day's return) and outcome, which is
    BOOKED or says why not. A move that was held back is dated when it was booked.
    """
    book, opening = holdings(market, fills, returns), opening_equity(returns)
    tickers = pd.Index(np.array(market.tickers, dtype=object)[book.stocks])
    before, after = book.marks[:-1], book.marks[1:]
    with np.errstate(divide="ignore", invalid="ignore"):  # before a listing the mark is 0
        ratios = after / before
    days, columns = np.nonzero((ratios > FAR) | (ratios < 1 / FAR))
    booked = pd.DataFrame(
        {"date": returns.index[days], "ticker": tickers[columns], "move": ratios[days, columns] - 1, "outcome": BOOKED}
    )
    others = bad_ticks(market).rename(columns={"problem": "outcome"})
    others = others[others["date"].isin(returns.index) & (tickers.get_indexer(others["ticker"]) >= 0)]
    moves = pd.concat([booked, others], ignore_index=True)
    days, columns = returns.index.get_indexer(moves["date"]), tickers.get_indexer(moves["ticker"])
    moves["weight"] = book.shares[days, columns] * before[days, columns] / opening[days]
    moves = moves[moves["weight"] != 0]
    at_stake = moves["weight"] * moves["move"]
    moves = moves.assign(contribution=at_stake.where(moves["outcome"] == BOOKED, 0.0))
    order = at_stake.abs().sort_values(ascending=False, kind="stable").index
    return moves.loc[order, ["date", "ticker", "move", "weight", "contribution", "outcome"]].reset_index(drop=True)
