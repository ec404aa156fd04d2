"""What was held each day, rebuilt from the fills and the prices, and where the gains came from."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from switchnet.feeds.market import Market


@dataclass(frozen=True, eq=False)
class Holdings:
    """[day, traded stock], from the first decision's day to the last of the returns."""

    stocks: np.ndarray
    marks: np.ndarray
    shares: np.ndarray
    """At the close, after the day's fills."""


def holdings(market: Market, fills: pd.DataFrame, dates: pd.Index) -> Holdings:
    """Only each fill's date, ticker and value are used. One at a price of zero is a total loss, and moves no share."""
    first, last = market.dates.get_indexer(dates[[0, -1]])
    column, names = pd.factorize(fills["ticker"])
    stocks = pd.Index(market.tickers).get_indexer(names)
    marks = market.bars.mark[first - 1 : last + 1].take(stocks, axis=1)
    row = market.dates.get_indexer(fills["date"]) - first + 1
    traded, prices = np.zeros(marks.shape), marks[row, column]
    np.add.at(traded, (row, column), fills["value"].to_numpy() / np.where(prices > 0, prices, np.inf))
    shares = traded.cumsum(axis=0)
    for day, stock in zip(row[prices == 0], column[prices == 0], strict=True):
        shares[day:, stock] -= shares[day, stock]
    return Holdings(stocks, marks, shares)


def by_sector(market: Market, fills: pd.DataFrame, returns: pd.DataFrame) -> pd.DataFrame | None:
    """Columns sector, date (month end), gross and names. Over sectors, `gross` adds up to the month's daily sum."""
    if market.sectors is None or fills.empty:
        return None
    book = holdings(market, fills, returns.index)
    sector, names = pd.factorize(np.array(market.sectors)[book.stocks], sort=True)
    member = np.eye(len(names))[sector]
    gains = (book.shares[:-1] * np.diff(book.marks, axis=0)) @ member
    equity = returns["equity"].to_numpy()
    before = np.r_[equity[0] / (1 + returns["net"].iloc[0]), equity[:-1]]
    held = np.abs(book.shares[:-1] * book.marks[:-1]) > 1e-10 * before[:, None]
    daily = {"gross": gains / before[:, None], "names": held @ member}
    months = {key: pd.DataFrame(values, returns.index, names).resample("ME") for key, values in daily.items()}
    table = pd.DataFrame({"gross": months["gross"].sum().unstack(), "names": months["names"].mean().unstack()})
    return table.rename_axis(["sector", "date"]).reset_index()
