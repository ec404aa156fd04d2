"""The audit's check of a ledger: equity is rebuilt from the fills and the prices alone."""

from __future__ import annotations

import numpy as np
import pandas as pd

from switchnet.feeds.calendar import USUAL_YEAR
from switchnet.feeds.market import Market
from switchnet.reports.stats.holdings import holdings
from switchnet.strategies.ledger import REBALANCE
from switchnet.strategies.terms import Terms

TOLERANCE = 1e-9


def ledger_fault(
    market: Market, terms: Terms, days: range, returns: pd.DataFrame, weights: pd.DataFrame, fills: pd.DataFrame
) -> str | None:
    """The first way in which the tables contradict the prices, the targets or the terms. `days` were tested."""
    dates = market.dates[days.start - 1 :][: len(returns) + 1]
    ruined = bool((returns["equity"] <= 0).any())
    if not returns.index.equals(dates[1:]) or (len(returns) < len(days) and not ruined):
        return "returns.csv does not have one row for each trading day."
    if not (fills["date"].isin(dates).all() and fills["ticker"].isin(market.tickers).all()):
        return "fills.csv has a date or a ticker that the run's prices lack."
    book = holdings(market, fills, returns.index)
    values = book.shares * book.marks
    paid = fills.groupby("date")[["value", "cost"]].sum().reindex(dates, fill_value=0)
    borrow = np.r_[0, -np.minimum(values, 0).sum(axis=1)[:-1] * terms.borrow_bps / 1e4 / USUAL_YEAR]
    equity = terms.capital - np.cumsum(paid.sum(axis=1).to_numpy() + borrow) + values.sum(axis=1)
    net = equity[1:] / np.r_[terms.capital, equity[1:-1]] - 1
    extra = fills["cost"] - fills["value"].abs() * terms.cost_bps / 1e4
    miscosted = extra.clip(upper=0) if terms.impact else extra

    # What each rebalance left in each name, against the target decided `lag` days before.
    trades = fills[fills["reason"] == REBALANCE]
    row = dates.get_indexer(trades["date"])
    column = pd.Index(np.array(market.tickers)[book.stocks]).get_indexer(trades["ticker"])
    decided = pd.MultiIndex.from_arrays([dates[np.maximum(row - terms.lag, 0)], trades["ticker"]])
    targets = weights.set_index(["date", "ticker"])["weight"].reindex(decided, fill_value=0).to_numpy()
    reached = values[row, column] / (equity + paid["cost"].to_numpy() + borrow)[row]
    gaps = {
        "equity differs from the fills'": (returns["equity"] - equity[1:]) / np.maximum(equity[1:], terms.capital),
        "the net return differs from the fills'": returns["net"] - net,
        "net is not gross less cost": returns["net"] - returns["gross"] + returns["cost"],
        "the legs do not add up to gross": returns["gross"] - returns["long"] - returns["short"],
        "a fill's cost is not the stated rate": miscosted.set_axis(fills["date"]) / terms.capital,
        "a fill misses its target weight": pd.Series(reached - targets, trades["date"]),
    }
    for fault, gap in gaps.items():
        wrong = gap[~(gap.abs() <= TOLERANCE)]
        if len(wrong):
            return f"On {wrong.index[0]:%Y-%m-%d}, {fault} (by {wrong.iloc[0]:.2g})."
    return None
