"""Forecasters that need no training: two formulas, and a table of the user's own scores."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from switchnet.feeds.bars import HISTORY, MONTH, Bars
from switchnet.feeds.filters import Universe
from switchnet.feeds.universe import eligible
from switchnet.files import write_parquet
from switchnet.models.forecaster import Forecast, Forecaster
from switchnet.models.recipes import SCORES


class Formula(Forecaster):
    """`momentum` is the return over months t-13 to t-2. `reversal` is minus the last 20 days' return."""

    def forecast(self, bars: Bars) -> Forecast | None:
        return self.score(bars, eligible(bars, self.universe))

    def score(self, bars: Bars, stocks: np.ndarray) -> Forecast | None:
        if len(bars.dates) <= HISTORY:
            return None
        today, month_ago, year_before = (bars.mark[-1 - days, stocks] for days in (0, MONTH, HISTORY))
        return Forecast(stocks, month_ago / year_before - 1 if self.name == "momentum" else 1 - today / month_ago)


class ScoreTable(Forecaster):
    """Scores known at the close of their date. A day with none has no forecast; an older score is never reused."""

    FILE = "given.parquet"
    history = 0

    def __init__(self, table: pd.DataFrame, universe: Universe, name: str = SCORES) -> None:
        """`table` has date, ticker (spelt as the prices spell it) and score."""
        super().__init__(name, universe)
        self.table = table
        dates = table["date"].to_numpy("datetime64[D]")
        order = np.argsort(dates, kind="stable")
        codes, self._names = pd.factorize(table["ticker"])
        self.dates, self._codes, self._scores = dates[order], codes[order], table["score"].to_numpy(float)[order]
        self._lookup: tuple[np.ndarray | None, np.ndarray] = None, codes

    @classmethod
    def read(cls, path: Path, universe: Universe, name: str = SCORES) -> ScoreTable:
        return cls(pd.read_parquet(path), universe, name)

    def _save_parts(self, folder: Path) -> dict[str, Any]:
        write_parquet(folder / self.FILE, self.table)
        return {}

    def forecast(self, bars: Bars) -> Forecast | None:
        rows = slice(*self.dates.searchsorted([bars.dates[-1], bars.dates[-1] + 1]))
        if rows.start == rows.stop:
            return None
        if self._lookup[0] is not bars.tickers:
            self._lookup = bars.tickers, pd.Index(bars.tickers).get_indexer(self._names)
        scores = np.full(len(bars.tickers) + 1, np.nan)  # unknown tickers land in the spare slot
        scores[self._lookup[1][self._codes[rows]]] = self._scores[rows]
        stocks = eligible(bars, self.universe, np.isfinite(scores[:-1]))
        return Forecast(stocks, scores[stocks])
