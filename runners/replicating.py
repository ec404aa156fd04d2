"""`paper` and `volatility`: from settings to a page of the paper's exhibits, with each table as a CSV file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import pandas as pd

from switchnet.errors import DataError, SettingsError
from switchnet.feeds import load
from switchnet.feeds.simulated import simulate
from switchnet.feeds.sources import Sources
from switchnet.files import write_csv, write_text
from switchnet.models.neural.devices import choose_device
from switchnet.models.recipes import Training
from switchnet.models.variance.networks import RECIPE, fit_networks
from switchnet.models.variance.sample import Sample, Split, baselines, build_sample, split_sample
from switchnet.options import flag
from switchnet.progress import Track, silent
from switchnet.reports.paper.claims import claims_table
from switchnet.reports.paper.exhibits import Exhibit, render_exhibits
from switchnet.reports.paper.fits import cross_entropy_exhibit, windows_exhibit
from switchnet.reports.paper.published import MODELS, TEST_MONTHS
from switchnet.reports.paper.returns import Strategy, returns_exhibit, sectors_exhibit
from switchnet.reports.paper.switch import switch_exhibit
from switchnet.reports.paper.variance import VarianceStudy, variance_exhibit
from switchnet.runners import paper_stocks, store
from switchnet.runners.experiment import Experiment
from switchnet.runners.inputs import open_market, prepare
from switchnet.runners.settings import Settings, convert, read_toml, resolve_settings

TABLES = "tables"
_LISTING = ".written"
_VARIANCE_SETTINGS = (
    "data",
    "index",
    "vix",
    "columns",
    "date_format",
    "start",
    "end",
    "seed",
    "ensemble",
    "steps",
    "device",
)
_PAPER_TERMS = {"preset": "paper", "train_years": 5, "quantile": 0.1, "lag": 0, "cost_bps": 5, "tranches": 1}
_PAPER_TERMS |= {"neutralize": False, "borrow_bps": 0, "impact": 0, "ensemble": 1}
_PAPER_TERMS |= {"weighting": "deciles", "target_volatility": 0}


@dataclass(frozen=True, eq=False)
class Replication:
    tables: dict[str, pd.DataFrame]
    """By the name of their CSV file."""
    warnings: tuple[str, ...]
    """How the pass departs from the paper, what was skipped, and the limits of the data."""
    simulated: bool

    @property
    def claims(self) -> pd.DataFrame:
        """Columns claim, verdict, measure, published, ours, low, high and short_of_published."""
        return self.tables["claims"]


def _check_free(out: Path, overwrite: bool) -> None:
    if any(path.is_file() for path in (out / TABLES, out, *out.parents)):
        raise SettingsError(f"--out {out} is a file, lies under one or holds one named {TABLES}. Name another folder.")
    if (out / store.SETTINGS).exists() or store.is_finished(out):
        raise SettingsError(f"{out} holds a run. Choose another --out.")
    if not overwrite and (clashes := [name for name in (store.REPORT, TABLES) if (out / name).exists()]):
        raise SettingsError(f"{out} already has {clashes[0]}. Choose another --out, or add --overwrite.")


def _write(out: Path, page: str, tables: dict[str, pd.DataFrame]) -> None:
    """The page goes first and comes last, so that it never stands beside another pass's tables."""
    folder = out / TABLES
    (out / store.REPORT).unlink(missing_ok=True)
    earlier = (folder / _LISTING).read_text(encoding="utf-8").split() if (folder / _LISTING).exists() else []
    for path in folder.glob("*.csv"):
        if path.stem in earlier:  # the user's own files stay
            path.unlink()
    write_text(folder / _LISTING, "\n".join(tables))
    for name, table in tables.items():
        write_csv(folder / f"{name}.csv", table)
    write_text(out / store.REPORT, page)


@dataclass(frozen=True, eq=False)
class _Pass:
    """What both commands do before and after their own work."""

    out: Path | None
    overwrite: bool
    settings: Settings

    def __post_init__(self) -> None:
        choose_device(self.settings.device)
        if self.out is not None:
            _check_free(self.out, self.overwrite)

    @property
    def simulated(self) -> bool:
        """As in a run, the simulated market serves only when no data at all is named."""
        return not self.settings.plain().keys() & {setting.name for setting in fields(Sources)}

    def publish(
        self,
        title: str,
        exhibits: Sequence[Exhibit],
        departures: list[str],
        limits: Sequence[str],
        shown: dict[str, Any],
    ) -> Replication:
        if self.settings.steps:
            departures.insert(
                0, f"Not the full replication: --steps {self.settings.steps} replaces the recipes' own length."
            )
        tables = {"claims": claims_table([claim for exhibit in exhibits for claim in exhibit.claims])}
        tables |= {name: table for exhibit in exhibits for name, table in exhibit.tables.items()}
        if self.out is not None:
            _check_free(self.out, self.overwrite)  # training takes long enough for another pass to have finished
            _write(self.out, render_exhibits(title, exhibits, departures, limits, shown, self.simulated), tables)
        skips = [f"{part.title}: {part.text}" for part in (exhibit.section for exhibit in exhibits) if not part.blocks]
        return Replication(tables, (*departures, *skips, *limits), self.simulated)

    def series(self) -> tuple[pd.Series, pd.Series] | str:
        """The index and VIX on their own dates, or the reason that they are not to be had."""
        if self.simulated:
            market = simulate()
            return pd.Series(market.index, market.dates), pd.Series(market.vix, market.dates)
        sources = load.resolve(self.settings.only(Sources))
        if sources.index is None or sources.vix is None:
            lacking = " and ".join(flag(role) for role in ("index", "vix") if getattr(sources, role) is None)
            return f"This needs the index and VIX. Give {lacking}."
        reading = sources.date_format, sources.columns
        return load.read_series(sources.index, "index", *reading), load.read_series(sources.vix, "vix", *reading)


def _forecast(sample: Sample, split: Split, training: Training, progress: Track) -> VarianceStudy:
    fits = fit_networks(sample, split.train, training, progress)
    forecasts = {name: values[None] for name, values in baselines(sample, split.train).items()}
    forecasts |= {name: fit.forecasts for name, fit in fits.items()}
    return VarianceStudy(sample, split, forecasts, {name: fit.noise for name, fit in fits.items()})


def volatility(
    out: str | Path | None = None,
    *,
    config: str | Path | None = None,
    overwrite: bool = False,
    progress: Track = silent,
    **settings: Any,
) -> Replication:
    """Forecast the index's variance with the models of Table IV, HAR and VIX. If `out` is given, write the page.

    `settings` are the options of `switchnet volatility`, such as `index=series, vix=series, start="2015-01-01"`.
    """
    if unused := [key for key in convert(settings) if key not in _VARIANCE_SETTINGS]:
        raise SettingsError(f"{flag(unused[0])} plays no part in the variance forecast. Leave it out.")
    this = _Pass(None if out is None else Path(out), overwrite, resolve_settings(config, **settings))
    if isinstance(series := this.series(), str):
        raise DataError(series)
    sample = build_sample(*series)
    split = split_sample(sample, this.settings.start, this.settings.end)
    exhibit = variance_exhibit(_forecast(sample, split, this.settings.only(Training), progress))
    shown = {key: value for key, value in this.settings.plain().items() if key in _VARIANCE_SETTINGS}
    return this.publish("The variance forecast", [exhibit], [], (), shown)


def _paper_settings(config: str | Path | None, given: dict[str, Any]) -> Settings:
    if given.get("preset") is None and (config is None or "preset" not in read_toml(Path(config))):
        given = given | {"preset": "paper"}
    settings = resolve_settings(config, **given)
    for key, value in (("model", ()), ("scores", None), ("rank_within", "universe")):
        if not isinstance(chosen := getattr(settings, key), type(value)) or chosen != value:
            raise SettingsError(f"The paper fixes its own models and rankings. Leave out {flag(key)}.")
    return settings


def _departures(settings: Settings) -> list[str]:
    notes = []
    given = settings.plain()
    if other := [f"{flag(key)} {given[key]}" for key, own in _PAPER_TERMS.items() if given.get(key, own) != own]:
        notes.append(f"These settings are not the paper's: {', '.join(other)}.")
    if (months := (f"{settings.start:%Y-%m}", f"{settings.end:%Y-%m}")) != TEST_MONTHS:
        notes.append(
            f"The stocks are tested from {months[0]} to {months[1]}. "
            f"The published figures are for {TEST_MONTHS[0]} to {TEST_MONTHS[1]}."
        )
    return notes


def _open_stocks(settings: Settings, progress: Track) -> Experiment:
    settings, market = open_market(settings)
    switchable = market.index is not None and market.vix is not None
    models = tuple(name for name in MODELS if switchable or name != "switching")
    experiment = Experiment(prepare(replace(settings, model=models), market), progress)
    experiment.check()
    return experiment


def paper(
    out: str | Path,
    *,
    config: str | Path | None = None,
    overwrite: bool = False,
    progress: Track = silent,
    **settings: Any,
) -> Replication:
    """Write every exhibit of the paper that the data allows, with the published figures beside ours.

    `settings` are the options of `switchnet paper`, such as `data="folder", steps=200`. The preset is `paper`.
    """
    this = _Pass(Path(out), overwrite, _paper_settings(config, settings))
    chosen, series = this.settings, this.series()
    variance: tuple[Sample, Split] | str
    try:
        variance = series if isinstance(series, str) else ((sample := build_sample(*series)), split_sample(sample))
    except DataError as error:
        variance = str(error)

    if this.simulated or load.resolve(chosen.only(Sources)).prices is not None:
        experiment = _open_stocks(chosen, progress)
        first, second, notes = paper_stocks.trade(experiment, paper_stocks.own_window(experiment))
        switch = series if isinstance(series, str) else paper_stocks.study_switch(experiment)
        windows, names = paper_stocks.windows(experiment), paper_stocks.names_by_sector(experiment)
        departures, limits = _departures(experiment.settings), [*experiment.job.warnings, *notes]
        shown = experiment.settings.plain() | {f"hash of {role}": value for role, value in experiment.hashes.items()}
        if isinstance(series, str):
            departures.append(f"switching was left out. {series}")
    elif isinstance(variance, str):
        raise DataError(
            f"No exhibit can be made without prices (--prices or --data) but the variance forecast. {variance}"
        )
    else:
        switch = windows = "The data has no stock prices. Give --prices."
        first = second = Strategy(reason=switch)
        names, departures, limits, shown = pd.Series(), [], [], chosen.plain()

    # --steps shortens these small networks, and never lengthens them to suit the large ones.
    training = Training(seed=chosen.seed, device=chosen.device, steps=min(chosen.steps or RECIPE.steps, RECIPE.steps))
    exhibits = [
        returns_exhibit(first),
        cross_entropy_exhibit(first),
        switch_exhibit(switch),
        variance_exhibit(variance if isinstance(variance, str) else _forecast(*variance, training, progress)),
        sectors_exhibit(second, names),
        windows_exhibit(windows),
    ]
    return this.publish("The paper's exhibits", exhibits, departures, limits, shown)
