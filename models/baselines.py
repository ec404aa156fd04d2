"""Forecasters that need no training: formulas, a table of the user's own scores, and forecasts already made."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from switchnet.feeds.bars import HISTORY, MONTH, Bars
from switchnet.feeds.calendar import DAY
from switchnet.feeds.filters import Universe
from switchnet.feeds.universe import eligible
from switchnet.files import write_parquet
from switchnet.models.forecaster import Daily, Forecast, Forecaster
from switchnet.models.inputs.exposures import momentum
from switchnet.models.manifest import GIVEN, Manifest
from switchnet.models.recipes import Training
from switchnet.models.registry import FORMULA, SCORES, TABLE, Model
from switchnet.models.walkforward import WalkForward


def reversal(bars: Bars, stocks: np.ndarray) -> np.ndarray:
    """Minus the last month's return."""
    return 1 - bars.mark[-1, stocks] / bars.mark[-1 - MONTH, stocks]


FORMULAS: dict[str, Callable[[Bars, np.ndarray], np.ndarray]] = {"momentum": momentum, "reversal": reversal}


class Formula(Forecaster):
    kind = FORMULA

    @classmethod
    def unfitted(cls, model: Model, universe: Universe, training: Training, bars: Bars) -> Formula:
        return cls(model.name, universe, model.source)

    @classmethod
    def read(cls, model: Model, universe: Universe, folder: Path, manifest: Manifest, device: str) -> Formula:
        return cls(model.name, universe, model.source)

    def forecast(self, bars: Bars) -> Forecast | None:
        return self._score(bars, eligible(bars, self.universe))

    def daily(self, walk: WalkForward) -> Daily:
        universes = walk.universes
        return lambda day: self._score(walk.bars.through(day), universes[day])

    def _score(self, bars: Bars, stocks: np.ndarray) -> Forecast | None:
        return Forecast(stocks, FORMULAS[self.source](bars, stocks)) if len(bars.dates) > HISTORY else None


class ScoreTable(Forecaster):
    """Scores known at the close of their date. A day with none has no forecast."""

    kind = TABLE
    history = 0

    def __init__(self, table: pd.DataFrame, universe: Universe, name: str = SCORES) -> None:
        """`table` has date, ticker (spelt as the prices spell it) and score, and may have `used_on`, the trading day
        on which each row decides, where that is not its date."""
        super().__init__(name, universe, SCORES)
        self.table = table
        dates = table.get("used_on", table["date"]).to_numpy("datetime64[D]")
        order = np.argsort(dates, kind="stable")
        codes, self._names = pd.factorize(table["ticker"])
        self._dates, self._codes, self._scores = dates[order], codes[order], table["score"].to_numpy(float)[order]
        self._matched: tuple[np.ndarray | None, np.ndarray] = None, codes

    @classmethod
    def read(cls, model: Model, universe: Universe, folder: Path, manifest: Manifest, device: str) -> ScoreTable:
        return cls(pd.read_parquet(folder / GIVEN), universe, model.name)

    @cached_property
    def digest(self) -> str:  # type: ignore[override]
        return f"{pd.util.hash_pandas_object(self.table, index=False).sum():016x}"

    def save_parts(self, folder: Path) -> Manifest:
        write_parquet(folder / GIVEN, self.table)
        return {}

    def _columns(self, tickers: np.ndarray) -> np.ndarray:
        """The column of each of the table's tickers, or -1. It is looked up once for a set of bars."""
        if self._matched[0] is not tickers:
            self._matched = tickers, pd.Index(tickers).get_indexer(self._names)
        return self._matched[1]

    def forecast(self, bars: Bars) -> Forecast | None:
        rows = slice(*self._dates.searchsorted([bars.dates[-1], bars.dates[-1] + DAY]))
        if rows.start == rows.stop:
            return None
        scores = np.full(len(bars.tickers) + 1, np.nan)  # unknown tickers land in the spare slot
        scores[self._columns(bars.tickers)[self._codes[rows]]] = self._scores[rows]
        stocks = eligible(bars, self.universe, np.isfinite(scores[:-1]))
        return Forecast(stocks, scores[stocks])


class Recorded(Forecaster):
    """Says again what another forecaster said on the same bars. It may be asked only on the dates that it has."""

    def __init__(self, name: str, universe: Universe, forecasts: Mapping[np.datetime64, Forecast | None]) -> None:
        super().__init__(name, universe)
        self._forecasts = forecasts

    def forecast(self, bars: Bars) -> Forecast | None:
        return self._forecasts[bars.dates[-1]]

    def member(self, slot: int) -> Recorded:
        """What one member of the ensemble said."""
        alone = {
            date: own if own is None or own.logits is None else Forecast(own.stocks, own.logits[slot])
            for date, own in self._forecasts.items()
        }
        return Recorded(self.name, self.universe, alone)
