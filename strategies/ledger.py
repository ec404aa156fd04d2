"""The books of one backtest: what was decided, what was traded and what each day earned."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

REBALANCE, RETRIED, DELISTED, OUTSIDE = "rebalance", "retried", "delisted", "outside"
REASONS = (REBALANCE, RETRIED, DELISTED, OUTSIDE)
"""An order filled on its day, one filled later, a stock's exit, and an order that someone else gave the broker.

Arrays hold a reason's place in this list.
"""


@dataclass(frozen=True, eq=False)
class Ledger:
    returns: pd.DataFrame
    """By date: net, gross, cost, long, short, equity, borrow, turnover, long_exposure, short_exposure.

    Where cash earns or pays the risk-free rate, also interest and risk_free. Where cash was added, also deposit.
    """
    weights: pd.DataFrame
    """date, ticker, weight."""
    fills: pd.DataFrame
    """date, ticker, value, cost, reason, shares, price. Shares and price are in total-return units."""
    dropped: pd.DataFrame
    """date, ticker, weight: targets due on that date that were never reached, as the stock could not be traded.

    An order to close a position is not among them: it is never given up.
    """
    ruined: bool
    notes: tuple[str, ...] = ()
    """Where the limits did not allow the book that was asked for."""


class Day(NamedTuple):
    """One day's accounts, in dollars."""

    equity: float
    long_gain: float
    short_gain: float
    cost: float
    """Commissions, slippage, impact, the borrow fee and whatever else the broker charged."""
    borrow: float
    interest: float
    """Earned on cash."""
    deposit: float
    traded: float
    long_value: float
    short_value: float

    def revalued(self, long_value: float, short_value: float) -> Day:
        """The same day, had the legs closed at these values."""
        more_long, more_short = long_value - self.long_value, short_value - self.short_value
        return self._replace(
            equity=self.equity + more_long + more_short,
            long_gain=self.long_gain + more_long,
            short_gain=self.short_gain + more_short,
            long_value=long_value,
            short_value=short_value,
        )


class Weights(NamedTuple):
    """Some stocks' shares of equity on one day."""

    date: np.datetime64
    stocks: np.ndarray
    weights: np.ndarray

    def only(self, which: np.ndarray) -> Weights:
        return Weights(self.date, self.stocks[which], self.weights[which])


class Fills(NamedTuple):
    """The trades of one day."""

    date: np.datetime64
    stocks: np.ndarray
    shares: np.ndarray
    prices: np.ndarray
    costs: np.ndarray
    reasons: np.ndarray


@dataclass(frozen=True, eq=False)
class Journal:
    """Collects records as the strategy runs, and turns them into a `Ledger`."""

    tickers: np.ndarray
    risk_free: Mapping[np.datetime64, float] | None
    dates: list[np.datetime64] = field(default_factory=list)
    days: list[Day] = field(default_factory=list)
    targets: list[Weights] = field(default_factory=list)
    fills: list[Fills] = field(default_factory=list)
    dropped: list[Weights] = field(default_factory=list)

    def forget_days(self) -> None:
        self.dates.clear()
        self.days.clear()

    def ledger(self) -> Ledger:
        returns = _returns(self.dates, self.days, self.risk_free)
        return Ledger(
            returns=returns,
            weights=self._weights_table(self.targets),
            fills=self._fills_table(),
            dropped=self._weights_table([orders.only(orders.weights != 0) for orders in self.dropped]),
            ruined=bool((returns["equity"] <= 0).any()),
        )

    def _dates_and_tickers(self, records: Sequence[Weights | Fills]) -> dict[str, object]:
        dates = np.array([record.date for record in records], "datetime64[ns]")
        stocks = _joined([record.stocks for record in records], int)
        return {
            "date": dates.repeat([len(record.stocks) for record in records]),
            "ticker": pd.array(self.tickers, dtype="str").take(stocks),
        }

    def _weights_table(self, records: Sequence[Weights]) -> pd.DataFrame:
        weights = _joined([record.weights for record in records], float)
        return pd.DataFrame({**self._dates_and_tickers(records), "weight": weights})

    def _fills_table(self) -> pd.DataFrame:
        shares = _joined([day.shares for day in self.fills], float)
        prices = _joined([day.prices for day in self.fills], float)
        reasons = _joined([day.reasons for day in self.fills], int)
        columns = {
            "value": shares * prices,
            "cost": _joined([day.costs for day in self.fills], float),
            "reason": pd.array(REASONS, dtype="str").take(reasons),
            "shares": shares,
            "price": prices,
        }
        table = pd.DataFrame(self._dates_and_tickers(self.fills) | columns)
        return table if shares.all() else table[shares != 0].reset_index(drop=True)


def _joined(parts: list[np.ndarray], kind: type) -> np.ndarray:
    return np.concatenate(parts, dtype=kind) if parts else np.empty(0, kind)


def _returns(
    dates: Sequence[np.datetime64], days: Sequence[Day], risk_free: Mapping[np.datetime64, float] | None
) -> pd.DataFrame:
    """Each day's dollars as shares of equity.

    The first of `days` is the first decision's own, and gets no row. What it traded, with no lag, counts on the next.
    """
    table = np.fromiter(chain.from_iterable(days), float).reshape(-1, len(Day._fields))
    dollars = dict(zip(Day._fields, table.T, strict=True))
    opening = dollars["equity"][:-1] + dollars["deposit"][1:]
    opening[:1] += dollars["cost"][:1]
    for name in ("cost", "traded"):
        dollars[name][1:2] += dollars[name][:1]

    def of_opening(name: str) -> np.ndarray:
        return dollars[name][1:] / opening

    long, short, cost = of_opening("long_gain"), of_opening("short_gain"), of_opening("cost")
    equity = dollars["equity"][1:]
    solvent = np.where(equity > 0, equity, np.nan)
    columns = {
        "net": long + short - cost,
        "gross": long + short,
        "cost": cost,
        "long": long,
        "short": short,
        "equity": equity,
        "borrow": of_opening("borrow"),
        "turnover": of_opening("traded"),
        "long_exposure": dollars["long_value"][1:] / solvent,
        "short_exposure": dollars["short_value"][1:] / solvent,
    }
    if risk_free is not None:
        columns["interest"] = of_opening("interest")
        columns["risk_free"] = np.array([risk_free.get(date, 0.0) for date in dates[1:]])
        columns["net"] += columns["interest"]
    if dollars["deposit"][1:].any():
        columns["deposit"] = dollars["deposit"][1:]
    return pd.DataFrame(columns, index=pd.DatetimeIndex(np.array(dates[1:], "datetime64[ns]"), name="date"))
