"""What a finished run holds, in memory. Reports are made from this alone, so they need no prices."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Protocol

import pandas as pd

from switchnet.errors import DataError
from switchnet.models.registry import split_name
from switchnet.reports.stats.performance import FIGURES, days_a_year, excess, summarise
from switchnet.reports.words import counted, span

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NEUTRAL = 0.05
"""A book whose legs differ by less than this share of equity is dollar neutral."""
_NOTEBOOK = "switchnet.reports.run.notebook"
"""It is built on this module, and so is loaded on use."""


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class ModelResult:
    """One model's backtest. Daily tables are indexed by `date`; rates are decimals."""

    name: str
    returns: pd.DataFrame
    """Each out-of-sample day, as fractions of the previous day's equity: net = gross - cost, gross = long + short,
    `borrow` (a part of cost) and `turnover` (value bought plus value sold). Then, at the close: `equity` in dollars,
    and `long_exposure` and `short_exposure` (negative) as fractions of it. After ruin there are no rows, and the
    last `net` is -1 or less. If the cash earned the day's `risk_free` rate, `net` includes that `interest`."""
    weights: pd.DataFrame
    """Columns date (of the decision), ticker, weight."""
    fills: pd.DataFrame
    """Columns date, ticker, value, cost, reason, shares, price."""
    signal: pd.DataFrame
    """Each scored day whose 20-day return is known: rank_ic, cross_entropy (NaN unless the scores are a model's),
    names, and decile_1 (lowest scores) to decile_10: the mean 20-day return less the universe's."""
    sectors: pd.DataFrame | None = None
    """Columns sector, date (month end), gross (that month's summed daily contributions), names (mean number held)
    and, from format 2, weight (mean, long less short)."""
    stocks: pd.DataFrame | None = None
    """Each stock ever held: ticker, sector, its summed daily contributions while `long` and while `short`, and at the
    last close its `weight` and its median daily dollar `volume`."""
    drawdowns: pd.DataFrame | None = None
    """Columns date (the first day of one of the worst falls), ticker, sector, gross: what the stock earned from then
    to the trough, over the peak's equity."""
    impact: pd.DataFrame | None = None
    """Each day with trades: the `impact` that they would pay at a coefficient of 1, as a fraction of equity."""
    decay: pd.DataFrame | None = None
    """Columns horizon (in days), rank_ic (with the return over it), spread (the top decile's daily gain on the bottom
    one, since the horizon before)."""
    importance: pd.DataFrame | None = None
    """Columns date, group, importance: one less the scores' correlation with those from another day's such inputs."""
    mask: pd.DataFrame | None = None
    """Each scored day: unit_1 to unit_33, the switch's weights for the first seed. They sum to 1."""
    seeds: pd.DataFrame | None = None
    """Columns seed, rank_ic, sharpe: each member of the ensemble traded alone."""
    training: pd.DataFrame | None = None
    """Columns year, seed, step, loss, validation_loss (mostly NaN)."""
    read_scores: Callable[[], pd.DataFrame] | None = None
    ruined: bool = False
    run_year: float | None = None
    """Set by the `Run` that holds it, so that ruin, or a cut to fewer dates, leaves its year as it was."""
    benchmark: pd.Series | None = None
    """The run's, also set by it."""
    mandate: float = 0.0
    """Long less short, if the run's settings fix it. Also set by the run."""
    source: str = ""
    """Its name or, if it was renamed as in `a=switching`, what it stands for. Also set by the run."""

    @property
    def year(self) -> float:
        """Trading days in a year, by which every rate is annualised."""
        return self.run_year or days_a_year(self.returns.index)

    @cached_property
    def exposure(self) -> float:
        """Long less short, as a share of equity: its mandate, or else the mean of its targets. 0 if it is neutral."""
        if self.mandate or self.benchmark is None or self.weights.empty:
            return self.mandate
        net = round(float(self.weights["weight"].sum()) / self.weights["date"].nunique(), 2)
        return net if abs(net) >= _NEUTRAL else 0.0

    @cached_property
    def active(self) -> pd.Series:
        """The net return less that of holding `exposure` in the benchmark and the rest in cash. It is what is tested.

        For a dollar-neutral book it is the net return, and for a fully invested one, that less the benchmark's.
        """
        if self.benchmark is None or not self.exposure:
            return excess(self.returns)
        premium = self.benchmark.reindex(self.returns.index) - self.returns.get("risk_free", 0)
        return excess(self.returns) - self.exposure * premium

    @property
    def scores(self) -> pd.DataFrame:
        """Columns date, ticker, score, for every scored day. A stored run reads them from its folder each time."""
        if self.read_scores is None:
            raise DataError(f"The scores of {self.name} were not kept, or their file is gone. Run it again.")
        return self.read_scores()

    def __repr__(self) -> str:
        tables = [name for name, table in vars(self).items() if isinstance(table, pd.DataFrame)]
        if self.read_scores:
            tables.append("scores")
        sharpe = FIGURES["sharpe"](summarise(self)["sharpe"])
        return f"<ModelResult {self.name}: Sharpe {sharpe}. Tables: {', '.join(tables)}>"


class Keeper(Protocol):
    """What holds the rest of a run, such as its fits. `runners.run_folder` has one for a folder and one for memory."""

    @property
    def folder(self) -> Path: ...
    @property
    def summary(self) -> dict[str, Any]: ...
    @property
    def in_memory(self) -> Mapping[str, Any]:
        """The settings that were Python objects, of which a folder holds no copy."""

    def save(self, out: Path, overwrite: bool) -> Run: ...


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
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
    keeper: Keeper | None = None

    def __post_init__(self) -> None:
        year, benchmark = days_a_year(self.market.index), self.market["benchmark"]
        get = self.settings.get
        mandate = 0 if get("portfolio") or get("target_volatility") else round(get("long", 0) - get("short", 0), 9)
        sources, shared = dict(map(split_name, get("model", ()))), {"benchmark": benchmark, "mandate": mandate}
        models = {
            name: replace(model, run_year=model.run_year or year, source=sources.get(name, name), **shared)
            for name, model in self.models.items()
        }
        object.__setattr__(self, "models", models)  # the class is frozen

    @property
    def summary(self) -> pd.DataFrame:
        """A row for each model, with the figures of summary.json."""
        rows = {name: summarise(model) for name, model in self.models.items()}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")

    def kept_by(self) -> Keeper:
        if self.keeper is None:
            raise DataError(f"{self!r} holds results alone, and no fits. Use the Run of switchnet.run or load_run.")
        return self.keeper

    def save(self, out: str | Path, *, overwrite: bool = False) -> Run:
        """Write the run folder, pages and all, and return the run as it is stored there."""
        return self.kept_by().save(Path(out), overwrite)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Each model's cumulative return after costs, in the report's colours, on matplotlib's axes."""
        return resolve_name(_NOTEBOOK).plot(self, ax)

    def _repr_html_(self) -> str:
        return resolve_name(_NOTEBOOK).html(self)

    def __repr__(self) -> str:
        sharpes = ", ".join(f"{name} {FIGURES['sharpe'](value)}" for name, value in self.summary["sharpe"].items())
        data = "simulated data, " if self.simulated else ""
        warnings = counted(len(self.warnings), "warning")
        return f"<Run {self.name}: {data}{span(self.market.index)}, {warnings}. Sharpe: {sharpes}>"
