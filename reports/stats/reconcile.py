"""The audit's check of a ledger: equity is rebuilt from the fills and the prices alone."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from switchnet.feeds.calendar import USUAL_YEAR
from switchnet.feeds.market import Market
from switchnet.reports.stats.holdings import Holdings, holdings
from switchnet.strategies.book import cash_rates
from switchnet.strategies.ledger import DELISTED, RETRIED
from switchnet.strategies.risk import most_traded, recent_year
from switchnet.strategies.terms import Terms

TOLERANCE = 1e-9


class Fault(NamedTuple):
    sentence: str
    rules_may_explain: bool = False
    """Whether the first release's rules for halts, far closes and the length of a year give other books by then."""


def ledger_fault(
    market: Market, terms: Terms, days: range, returns: pd.DataFrame, weights: pd.DataFrame, fills: pd.DataFrame
) -> Fault | None:
    """The first way in which the tables contradict each other, the terms or the prices. `days` were tested."""
    dates = market.dates[days.start - 1 :][: len(returns) + 1]
    ruined = bool((returns["equity"] <= 0).any())
    if not returns.index.equals(dates[1:]) or (len(returns) < len(days) and not ruined):
        return Fault("returns.csv does not have one row for each trading day.")
    if not (fills["date"].isin(dates).all() and fills["ticker"].isin(market.tickers).all()):
        return Fault("fills.csv has a date or a ticker that the run's prices lack.")
    gap = _first_gap(_gaps_within_tables(terms, returns, fills))
    if gap is not None:
        return Fault(gap.sentence)
    rebuilt = _Rebuilt(market, terms, dates, fills, holdings(market, fills, returns))
    gap = _first_gap(
        {
            "equity differs from the fills'": (returns["equity"] - rebuilt.equity[1:]) / rebuilt.scale[1:],
            "a stock was traded when it could not be": rebuilt.untradable_fills(),
            "a fill is larger than --max-participation allows": (rebuilt.shares_of_limit - 1).clip(lower=0),
            "a fill misses its target weight": rebuilt.missed_targets(weights),
        }
    )
    return None if gap is None else Fault(gap.sentence, rebuilt.needed_special_rules(gap.date))


class _Gap(NamedTuple):
    date: pd.Timestamp
    sentence: str


def _first_gap(gaps: dict[str, pd.Series]) -> _Gap | None:
    """Each series is by date, and should be zero."""
    for fault, gap in gaps.items():
        wrong = gap[~(gap.abs() <= TOLERANCE)]
        if len(wrong):
            return _Gap(wrong.index[0], f"On {wrong.index[0]:%Y-%m-%d}, {fault} (by {wrong.iloc[0]:.2g}).")
    return None


def _gaps_within_tables(terms: Terms, returns: pd.DataFrame, fills: pd.DataFrame) -> dict[str, pd.Series]:
    extra = fills["cost"] - fills["value"].abs() * terms.cost_bps / 1e4
    miscosted = extra.clip(upper=0) if terms.impact else extra
    growth = returns["equity"] / returns["equity"].shift(fill_value=terms.capital) - 1
    return {
        "the net return differs from the change in equity": returns["net"] - growth,
        "net is not gross less cost": returns["net"] - returns["gross"] + returns["cost"] - returns.get("interest", 0),
        "the legs do not add up to gross": returns["gross"] - returns["long"] - returns["short"],
        "a fill's cost is not the stated rate": miscosted.set_axis(fills["date"]) / terms.capital,
    }


class _Rebuilt:
    """The accounts that follow from the fills, on `dates`: the first decision's day and those of the returns."""

    def __init__(
        self, market: Market, terms: Terms, dates: pd.DatetimeIndex, fills: pd.DataFrame, book: Holdings
    ) -> None:
        self._bars, self._terms, self._dates, self._fills, self._book = market.bars, terms, dates, fills, book
        self._first = market.dates.get_loc(dates[0])
        self._rows = dates.get_indexer(fills["date"])
        self._columns = pd.Index(self._bars.tickers[book.stocks]).get_indexer(fills["ticker"])
        self._values = book.shares * book.marks
        self._years = self._year_lengths()
        short = -np.minimum(self._values, 0).sum(axis=1)
        borrow = np.r_[0, (short * terms.borrow_bps / 1e4 / self._years)[:-1]]
        paid = np.bincount(self._rows, (fills["value"] + fills["cost"]).to_numpy(float), len(dates))
        rates = cash_rates(market, terms) or {}
        accrued = np.cumprod([1, *(1 + rates.get(date, 0.0) for date in dates[1:].to_numpy("datetime64[D]"))])
        self._cash = accrued * (terms.capital - np.cumsum((paid + borrow) / accrued))
        self.equity = self._cash + self._values.sum(axis=1)
        self.scale = np.maximum(self.equity, terms.capital)
        self.shares_of_limit = self._shares_of_limit()

    def _shares_of_limit(self) -> pd.Series:
        """Each fill over the most that could be traded that day: 1 if it was cut down to that, and 0 with no limit."""
        shares, sizes = np.zeros(len(self._fills)), self._fills["value"].abs().to_numpy()
        if self._terms.max_participation:
            for row, own in self._fills.groupby(self._rows).indices.items():
                bars, stocks = self._bars.through(self._first + row), self._book.stocks[self._columns[own]]
                with np.errstate(divide="ignore", invalid="ignore"):
                    shares[own] = sizes[own] / most_traded(bars, stocks, self._terms.max_participation)
        return pd.Series(np.where(self._fills["reason"] == DELISTED, 0, shares), self._fills["date"])

    def _year_lengths(self) -> np.ndarray:
        """For each night's borrow fee, as measured at the last trade."""
        years = np.full(len(self._dates), float(USUAL_YEAR))
        if self._terms.borrow_bps:
            for row in np.unique(self._rows):
                years[row:] = recent_year(self._bars.dates[: self._first + row + 1])
        return years

    def untradable_fills(self) -> pd.Series:
        """1 for an exit of a stock that is still listed, and for any other fill of one with no trusted close."""
        cells = self._first + self._rows, self._book.stocks[self._columns]
        possible = np.where(self._fills["reason"] == DELISTED, self._bars.age[cells] == 0, self._bars.live[cells])
        return pd.Series(~possible, self._fills["date"], float)

    def _sizing_equity(self, row: int) -> float:
        """Before that day's trades and fees, and without the closes that were in doubt."""
        if row == 0:
            return self._terms.capital
        trusted = self._bars.quotes(self._first + row).trusted_marks()[self._book.stocks]
        return max(self._cash[row - 1] + self._book.shares[row - 1] @ trusted, 0)

    def missed_targets(self, weights: pd.DataFrame) -> pd.Series:
        """What each order left in its stock, less the target: that of `lag` days before or, if retried, the last."""
        ordered = (self._fills["reason"] != DELISTED).to_numpy()
        orders, rows, columns = self._fills[ordered], self._rows[ordered], self._columns[ordered]
        decided = pd.Series(self._dates[np.maximum(rows - self._terms.lag, 0)], orders.index)
        decisions = pd.DatetimeIndex(weights["date"].unique()).union(self._dates[:1])
        retried = orders["reason"] == RETRIED
        decided[retried] = decisions[decisions.searchsorted(decided[retried], side="right") - 1]
        keys = pd.MultiIndex.from_arrays([decided, orders["ticker"]])
        targets = weights.set_index(["date", "ticker"])["weight"].reindex(keys, fill_value=0).to_numpy()
        equity = np.zeros(len(self._dates))
        for row in np.unique(rows):
            equity[row] = self._sizing_equity(row)
        missed = (self._values[rows, columns] - targets * equity[rows]) / self.scale[rows]
        cut_short = (self.shares_of_limit.to_numpy()[ordered] >= 1 - TOLERANCE) & (missed * orders["value"] < 0)
        return pd.Series(np.where(cut_short, 0, missed), orders["date"])

    def needed_special_rules(self, until: pd.Timestamp) -> bool:
        """Whether by that day a traded stock had been halted or in doubt, or a fee had met a year of other length."""
        count = self._dates.get_loc(until) + 1
        rows, stocks = slice(self._first, self._first + count), self._book.stocks
        frozen = (self._bars.age[rows, stocks] > 0) & ~self._bars.live[rows, stocks]
        return bool(frozen.any() or (self._years[:count] != USUAL_YEAR).any())
