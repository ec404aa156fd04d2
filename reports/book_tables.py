"""The tables of a result that need the prices: who earned what, and what trading more would cost.

They are made from the fills, while the market is still at hand. `ModelResult` describes each.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from switchnet.feeds.market import NO_SECTOR, Market
from switchnet.feeds.universe import median_volume
from switchnet.reports.results import ModelResult
from switchnet.reports.stats.drawdowns import share_of_peak, worst_falls
from switchnet.reports.stats.holdings import Holdings, holdings, in_stocks, opening_equity
from switchnet.strategies.ledger import DELISTED, OUTSIDE
from switchnet.strategies.risk import impact_cost


@dataclass(frozen=True, eq=False)
class _Days:
    """[day of the returns, traded stock], over the day's opening equity."""

    stocks: pd.DataFrame
    """The ticker and sector of each column."""
    weights: np.ndarray
    """Of the night before."""
    gains: np.ndarray


def with_book_tables(result: ModelResult, market: Market) -> ModelResult:
    """The result with its `stocks`, `drawdowns` and, where the market allows, `sectors` and `impact`."""
    returns, fills = result.returns, in_stocks(market, result.fills)
    if fills.empty or returns.empty:
        return result
    book = holdings(market, fills, returns)
    days = _days(market, book, fills, returns)
    is_long = (days.weights > 0) | ((days.weights == 0) & (book.shares[1:] >= 0))
    stocks = days.stocks.assign(
        long=days.gains.sum(axis=0, where=is_long),
        short=days.gains.sum(axis=0, where=~is_long),
        weight=np.nan if result.ruined else book.shares[-1] * book.marks[-1] / returns["equity"].iloc[-1],
        volume=np.nan,
    )
    if market.dollar_volume is not None:
        last = market.bars.through(market.dates.get_loc(returns.index[-1]))
        stocks["volume"] = median_volume(last, book.stocks).astype(float)
    return replace(
        result,
        stocks=stocks.sort_values("ticker", ignore_index=True),
        sectors=None if market.sectors is None else _by_sector(days, returns.index),
        drawdowns=_in_drawdowns(days, returns["net"]),
        impact=None if market.dollar_volume is None else _impact(market, fills, returns),
    )


def _days(market: Market, book: Holdings, fills: pd.DataFrame, returns: pd.DataFrame) -> _Days:
    tickers, opening = pd.Index(np.array(market.tickers)[book.stocks]), opening_equity(returns)
    sectors = NO_SECTOR if market.sectors is None else np.array(market.sectors)[book.stocks]
    held = book.shares[:-1] / opening[:, None]
    weights, gains = held * book.marks[:-1], np.diff(book.marks, axis=0)
    gains *= held
    # A user's own orders are filled at any price, and gain or lose from there to the close.
    outside = fills[(fills["reason"] == OUTSIDE) & (fills["date"] >= returns.index[0])]
    rows, columns = returns.index.get_indexer(outside["date"]), tickers.get_indexer(outside["ticker"])
    to_close = outside["shares"] * book.marks[rows + 1, columns] - outside["value"]
    np.add.at(gains, (rows, columns), to_close.to_numpy() / opening[rows])
    return _Days(pd.DataFrame({"ticker": tickers, "sector": sectors}), weights, gains)


def _by_sector(days: _Days, dates: pd.Index) -> pd.DataFrame:
    sector, names = pd.factorize(days.stocks["sector"], sort=True)
    member = np.eye(len(names))[sector]

    def months(values: np.ndarray) -> pd.api.typing.Resampler:
        return pd.DataFrame(values @ member, dates, names).resample("ME")

    table = {
        "gross": months(days.gains).sum(),
        "names": months(days.weights != 0).mean(),
        "weight": months(days.weights).mean(),
    }
    long = pd.DataFrame({key: values.unstack() for key, values in table.items()})
    return long.rename_axis(["sector", "date"]).reset_index()


def _in_drawdowns(days: _Days, net: pd.Series) -> pd.DataFrame | None:
    tables = []
    for fall in worst_falls(net):
        gains = share_of_peak(net, fall).to_numpy() @ days.gains[net.index.slice_indexer(fall.first, fall.trough)]
        tables.append(days.stocks.assign(date=fall.first, gross=gains)[gains != 0])
    return pd.concat(tables, ignore_index=True)[["date", "ticker", "sector", "gross"]] if tables else None


def _impact(market: Market, fills: pd.DataFrame, returns: pd.DataFrame) -> pd.DataFrame:
    trades = fills[fills["reason"] != DELISTED]
    stocks, values = pd.Index(market.tickers).get_indexer(trades["ticker"]), trades["value"].to_numpy()
    first, dollars = market.dates.get_loc(returns.index[0]), np.zeros(len(returns))
    for day, own in trades.groupby(market.dates.get_indexer(trades["date"])).indices.items():
        # With no lag, the first trades are on the eve of the first day, and count in it.
        dollars[max(day - first, 0)] += impact_cost(market.bars.through(day), stocks[own], values[own], 1).sum()
    return pd.DataFrame({"impact": dollars / opening_equity(returns)}, returns.index)[dollars > 0]
