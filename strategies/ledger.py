"""The books of one backtest: what was decided, what was traded and what each day earned."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

REBALANCE, DELISTED = "rebalance", "delisted"
_DAY = ("equity", "long", "short", "cost", "borrow", "turnover", "long_exposure", "short_exposure")


@dataclass(frozen=True, eq=False)
class Ledger:
    returns: pd.DataFrame
    """By date: net, gross, cost, long, short, equity, borrow, turnover, long_exposure, short_exposure."""
    weights: pd.DataFrame
    """date, ticker, weight."""
    fills: pd.DataFrame
    """date, ticker, value, cost, reason, shares, price. Shares and price are in total-return units."""
    dropped: pd.DataFrame
    """date, ticker, weight: orders that were not filled because the stock had no bar."""
    ruined: bool


class Journal:
    """Collects a ledger as the strategy runs."""

    def __init__(self, tickers: np.ndarray) -> None:
        self._tickers = tickers
        self._dates: list[np.datetime64] = []
        self._days: list[tuple[float, ...]] = []
        self._entries: dict[str, list[tuple[np.datetime64, np.ndarray, tuple[np.ndarray, ...]]]] = {
            table: [] for table in ("weights", "fills", "dropped")
        }

    def day(self, date: np.datetime64, *dollars: float) -> None:
        """Equity, the legs' gains, all costs, the borrow fee, value traded, and the legs' values."""
        self._dates.append(date)
        self._days.append(dollars)

    def enter(self, table: str, date: np.datetime64, stocks: np.ndarray, *columns: np.ndarray) -> None:
        self._entries[table].append((date, stocks, columns))

    def _table(self, table: str, *names: str) -> pd.DataFrame:
        none = np.empty(0)
        entries = self._entries[table] or [(np.datetime64(0, "D"), none.astype(int), (none,) * len(names))]
        dates, stocks, columns = zip(*entries, strict=True)
        return pd.DataFrame({
            "date": np.array(dates, "datetime64[ns]").repeat([len(part) for part in stocks]),
            "ticker": pd.array(self._tickers, dtype="str").take(np.concatenate(stocks)),
            **{name: np.concatenate(parts) for name, parts in zip(names, zip(*columns, strict=True), strict=True)},
        })  # fmt: skip

    def ledger(self) -> Ledger:
        fills = self._table("fills", "value", "cost", "reason", "shares", "price")
        fills["reason"] = pd.array([REBALANCE, DELISTED], dtype="str").take(fills["reason"].to_numpy(int))
        returns = self._returns()
        ruined = bool((returns["equity"] <= 0).any())
        return Ledger(returns, self._table("weights", "weight"), fills, self._table("dropped", "weight"), ruined)

    def _returns(self) -> pd.DataFrame:
        """The first entry is the first decision's own day. What it cost, with no lag, counts on the next."""
        day = dict(zip(_DAY, np.array(self._days).reshape(-1, len(_DAY)).T, strict=True))
        before = (day["equity"] + day["cost"])[:1].tolist() + day["equity"][1:-1].tolist()
        for name in ("cost", "turnover"):
            day[name][1:2] += day[name][:1]
        flows = {name: day[name][1:] / before for name in ("cost", "long", "short", "borrow", "turnover")}
        gross, equity = flows["long"] + flows["short"], day["equity"][1:]
        table = {
            "net": gross - flows["cost"],
            "gross": gross,
            **dict(list(flows.items())[:3]),
            "equity": equity,
            **flows,
        }
        table |= {name: day[name][1:] / np.where(equity > 0, equity, np.nan) for name in _DAY[-2:]}
        return pd.DataFrame(table, index=pd.DatetimeIndex(np.array(self._dates[1:], "datetime64[ns]"), name="date"))
