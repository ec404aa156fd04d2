"""What a finished run holds, in memory. Reports are made from this alone, so they need no prices."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from switchnet.reports.stats.performance import days_a_year, summarise


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelResult:
    """One model's backtest. Daily tables are indexed by `date`; rates are decimals."""

    name: str
    returns: pd.DataFrame
    """Each out-of-sample day, as fractions of the previous day's equity: net = gross - cost, gross = long + short,
    `borrow` (a part of cost) and `turnover` (value bought plus value sold). Then, at the close: `equity` in dollars,
    and `long_exposure` and `short_exposure` (negative) as fractions of it. After ruin there are no rows, and the
    last `net` is -1 or less."""
    weights: pd.DataFrame
    """Columns date (of the decision), ticker, weight."""
    fills: pd.DataFrame
    """Columns date, ticker, value, cost, reason, shares, price."""
    signal: pd.DataFrame
    """Each scored day whose 20-day return is known: rank_ic, cross_entropy (NaN unless the scores are a model's),
    names, and decile_1 (lowest scores) to decile_10: the mean 20-day return less the universe's."""
    sectors: pd.DataFrame | None = None
    """Columns sector, date (month end), gross (that month's summed daily contributions), names (mean number held)."""
    mask: pd.DataFrame | None = None
    """Each scored day: unit_1 to unit_33, the switch's weights for the first seed. They sum to 1."""
    seeds: pd.DataFrame | None = None
    """Columns seed, rank_ic, sharpe: each member of the ensemble traded alone."""
    training: pd.DataFrame | None = None
    """Columns year, seed, step, loss, validation_loss (mostly NaN)."""
    ruined: bool = False
    run_year: float | None = None
    """Set by the `Run` that holds it, so that ruin, or a cut to fewer dates, leaves its year as it was."""

    @property
    def year(self) -> float:
        """Trading days in a year, by which every rate is annualised."""
        return self.run_year or days_a_year(self.returns.index)


@dataclass(frozen=True, eq=False, kw_only=True)
class Run:
    """Several models on the same data and terms."""

    name: str
    models: dict[str, ModelResult]
    market: pd.DataFrame
    """Each out-of-sample day: `benchmark` (a daily return), and where the data has them `vix` (that day's close)
    and the factors mkt_rf, smb, hml, rmw, cma, mom, st_rev, rf (NaN on days that their file lacks)."""
    benchmark: str
    """What `market.benchmark` is, in words, such as "Index" or "Equal-weighted stocks"."""
    settings: dict[str, Any] = field(default_factory=dict)
    """Every resolved setting, by its TOML key (cost_bps, lag, preset, seed, ...)."""
    data_hashes: dict[str, str] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    simulated: bool = False
    folder: Path | None = None
    """Where the run is stored. A model's tear sheet is folder/NAME/tearsheet.html."""

    def __post_init__(self) -> None:
        year = days_a_year(self.market.index)
        models = {name: replace(model, run_year=model.run_year or year) for name, model in self.models.items()}
        object.__setattr__(self, "models", models)  # the class is frozen

    @property
    def summary(self) -> pd.DataFrame:
        """A row for each model, with the figures of summary.json."""
        rows = {name: summarise(model) for name, model in self.models.items()}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")
