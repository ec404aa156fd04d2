"""`dataset`: the inputs, labels and folds of a run, in pandas, for research outside it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd

from switchnet.models.folds import Fold
from switchnet.models.inputs.features import InputSpec
from switchnet.runners.documenting import lists_settings
from switchnet.runners.job import open_market, prepare
from switchnet.runners.keywords import RunKeywords
from switchnet.runners.pipeline import walk_for
from switchnet.runners.settings import resolve_settings


@dataclass(frozen=True, eq=False, repr=False)
class Tables:
    inputs: pd.DataFrame
    """By date and ticker, for each day's universe: what was known at that close."""
    market: pd.DataFrame
    """By date, not yet scaled."""
    labels: pd.Series
    """By date and ticker: what happened next. NaN where the data ends sooner."""
    folds: pd.DataFrame
    """For each fit, the first and last date that it trains on, validates on and scores."""
    warnings: tuple[str, ...]
    simulated: bool

    def __repr__(self) -> str:
        rows, columns = self.inputs.shape
        of = "simulated data: " if self.simulated else ""
        return f"<Tables of {of}{rows:,} rows, {columns} + {self.market.shape[1]} inputs, {len(self.folds)} folds>"


def _fold_table(folds: tuple[Fold, ...], scored: range, dates: pd.DatetimeIndex) -> pd.DataFrame:
    stops = [*(fold.cutoff for fold in folds[1:]), scored.stop]
    rows = {}
    for fold, stop in zip(folds, stops, strict=True):
        phases = {"train": fold.train, "validate": fold.validate, "test": range(max(fold.cutoff, scored.start), stop)}
        rows[str(fold.period)] = {
            f"{phase}_{side}": dates[days[end]] if days else pd.NaT
            for phase, days in phases.items()
            for side, end in (("start", 0), ("end", -1))
        }
    return pd.DataFrame.from_dict(rows, orient="index").astype(dates.dtype).rename_axis("period")


@lists_settings
def dataset(*, config: str | Path | None = None, **settings: Unpack[RunKeywords]) -> Tables:
    """The very rows that a run with these settings would train on and score. Its models make no difference."""
    any_trained = replace(resolve_settings(config, **settings), model=("linear",), blend=None)
    job = prepare(*open_market(any_trained))
    walk, dates = walk_for(job), job.market.dates.rename("date")
    spec = InputSpec.for_data(job.market.bars, job.settings.recipe())
    data = walk.dataset(spec)
    day = np.arange(len(dates)).repeat(np.diff(data.starts))
    index = pd.MultiIndex([dates, list(job.market.tickers)], [day, data.stocks], names=["date", "ticker"])
    index = index.remove_unused_levels()
    known = day + walk.target.span < len(dates)
    return Tables(
        inputs=pd.DataFrame(data.stock, index, spec.stock_columns, copy=False),
        market=pd.DataFrame(data.market, dates, spec.market_columns).iloc[walk.span.start :],
        labels=pd.Series(np.where(known, data.targets[0], np.float32("nan")), index, name="label"),
        folds=_fold_table(walk.folds, walk.scored, dates),
        warnings=job.warnings,
        simulated=job.market.simulated,
    )
