"""`paper`: every exhibit of the paper that the data allows. One that it does not allow is given its reason instead."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from switchnet.errors import DataError, SettingsError
from switchnet.feeds import load
from switchnet.feeds.sources import Sources
from switchnet.models.recipes import PRESETS, Training
from switchnet.models.variance.networks import RECIPE
from switchnet.models.variance.sample import Sample, Split, build_sample, split_sample
from switchnet.options import flag, setting_names
from switchnet.progress import Track, silent
from switchnet.reports.paper.fits import cross_entropy_exhibit, windows_exhibit
from switchnet.reports.paper.published import MODELS, TEST_MONTHS
from switchnet.reports.paper.returns import returns_exhibit, sectors_exhibit
from switchnet.reports.paper.switch import switch_exhibit
from switchnet.reports.paper.variance import VarianceStudy, variance_exhibit
from switchnet.runners import pipeline
from switchnet.runners.documenting import lists_settings
from switchnet.runners.job import open_market, prepare
from switchnet.runners.keywords import RunKeywords
from switchnet.runners.replication.publishing import Publisher, Replication
from switchnet.runners.replication.stocks import StockStudy, study_stocks
from switchnet.runners.replication.variance import NoSeriesError, index_and_vix, study_variance
from switchnet.runners.settings import Settings, read_toml, resolve_settings
from switchnet.strategies.terms import Terms

_NO_DEPARTURE = ("seed", "device", "steps", "capital", "engine")
"""Settings that may be anything in a replication. Fewer steps get a warning of their own."""


@lists_settings
def paper(
    out: str | Path,
    *,
    config: str | Path | None = None,
    overwrite: bool = False,
    progress: Track = silent,
    **settings: Unpack[RunKeywords],
) -> Replication:
    """Write every exhibit of the paper that the data allows, with the published figures beside ours.

    `settings` are the options of `switchnet paper`, such as `data="folder", steps=200`. The preset is `paper`.
    """
    chosen = _paper_settings(config, dict(settings))
    publisher, sample = Publisher("paper", out, overwrite, chosen), _variance_sample(chosen)
    if not chosen.given or load.resolve(chosen.only(Sources)).prices is not None:
        plan = _plan(chosen)
        stocks, departures = study_stocks(plan, progress), _departures(plan.job.settings)
        shown = plan.job.settings.plain() | {f"hash of {role}": value for role, value in plan.hashes.items()}
        if isinstance(stocks.switch, str):
            departures.append(f"switching was left out. {stocks.switch}")
    elif isinstance(sample, str):
        raise DataError(
            f"No exhibit can be made without prices (--prices or --data) but the variance forecast. {sample}"
        )
    else:
        stocks, departures, shown = (
            StockStudy.skipped("The data has no stock prices. Give --prices."),
            [],
            chosen.plain(),
        )
    exhibits = [
        returns_exhibit(stocks.first),
        cross_entropy_exhibit(stocks.first),
        switch_exhibit(stocks.switch),
        variance_exhibit(_variance(sample, chosen, progress)),
        sectors_exhibit(stocks.second, stocks.names_by_sector),
        windows_exhibit(stocks.windows),
    ]
    return publisher.publish("The paper's exhibits", exhibits, shown, departures, stocks.warnings)


def _paper_settings(config: str | Path | None, given: dict[str, Any]) -> Settings:
    if given.get("preset") is None and (config is None or "preset" not in read_toml(Path(config))):
        given = given | {"preset": "paper"}
    settings = resolve_settings(config, **given)
    if PRESETS[settings.preset].terms.get("label") == settings.label:
        raise SettingsError(
            f"The exhibits need the paper's label, and --preset {settings.preset} learns another. Use another preset."
        )
    fixed = {
        "model": bool(settings.model),
        "scores": bool(settings.scores),
        "blend": bool(settings.blend),
        "rebalance": settings.rebalance != "monthly",
        "rank_within": settings.rank_within != "universe",
        "label": settings.label != "median",
        "refit": settings.refit != "yearly",
    }
    for key, is_set in fixed.items():
        if is_set:
            raise SettingsError(f"The paper fixes its own models, labels, folds and rankings. Leave out {flag(key)}.")
    return settings


def _plan(settings: Settings) -> pipeline.Plan:
    settings, market = open_market(settings)
    switchable = market.index is not None and market.vix is not None
    models = tuple(name for name in MODELS if switchable or name != "switching")
    return pipeline.check(prepare(replace(settings, model=models), market))


def _variance_sample(settings: Settings) -> tuple[Sample, Split] | str:
    """Or the reason that there is none. Series that cannot be read are still an error."""
    try:
        series = index_and_vix(settings.only(Sources))
    except NoSeriesError as error:
        return str(error)
    try:
        sample = build_sample(*series)
        return sample, split_sample(sample)
    except DataError as error:
        return str(error)


def _variance(sample: tuple[Sample, Split] | str, settings: Settings, progress: Track) -> VarianceStudy | str:
    if isinstance(sample, str):
        return sample
    steps = min(settings.steps or RECIPE.steps, RECIPE.steps)  # these small networks are never trained for longer
    return study_variance(*sample, Training(seed=settings.seed, device=settings.device, steps=steps), progress)


def _departures(settings: Settings) -> list[str]:
    ours, papers, notes = settings.plain(), resolve_settings(preset="paper").plain(), []
    keys = [key for key in setting_names(Training, Terms) if key not in _NO_DEPARTURE]
    if other := [f"{flag(key)} {ours[key]}" for key in keys if key in ours and ours[key] != papers.get(key)]:
        notes.append(f"These settings are not the paper's: {', '.join(other)}.")
    first, last = f"{settings.start:%Y-%m}", f"{settings.end:%Y-%m}"
    if (first, last) != TEST_MONTHS:
        notes.append(
            f"The stocks are tested from {first} to {last}. "
            f"The published figures are for {TEST_MONTHS[0]} to {TEST_MONTHS[1]}."
        )
    return notes
