"""Numbers for the exhibits on stocks: four backtests of each model, and the switch under several seeds."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from switchnet.errors import DataError
from switchnet.models.baselines import FORMULAS, ScoreTable
from switchnet.models.folds import Period
from switchnet.models.forecaster import Forecast, Forecaster
from switchnet.models.probes.sensitivity import sensitivities
from switchnet.models.scoring import Scored, score_days
from switchnet.models.signal import rank_ics
from switchnet.options import flag
from switchnet.progress import Track
from switchnet.reports.paper.published import INSIDE, OUTSIDE
from switchnet.reports.paper.returns import Strategy
from switchnet.reports.paper.switch import SwitchStudy
from switchnet.reports.results import ModelResult
from switchnet.runners import pipeline
from switchnet.runners.pipeline import Plan
from switchnet.strategies.portfolio import fewest_stocks
from switchnet.strategies.schedule import turns
from switchnet.strategies.terms import Terms
from switchnet.threads import thread_map

MASK_SEEDS = 5
_SLIDE_21_YEAR = 2017
_LEAN_EVERY = 5
"""Days between measurements of the scores' lean: neighbours tell little that is new."""


@dataclass(frozen=True, eq=False)
class StockStudy:
    """A text in place of a part is the reason that it is missing."""

    first: Strategy
    second: Strategy
    switch: SwitchStudy | str
    windows: pd.DataFrame | str
    names_by_sector: pd.Series = field(default_factory=pd.Series)
    warnings: tuple[str, ...] = ()

    @classmethod
    def skipped(cls, reason: str) -> StockStudy:
        return cls(Strategy(reason=reason), Strategy(reason=reason), reason, reason)


def study_stocks(plan: Plan, track: Track) -> StockStudy:
    job, inside = plan.job, _own_window(plan)
    models = {forecaster.name: forecaster for forecaster in pipeline.fit(plan, track)}
    outcomes = {name: pipeline.evaluate(plan, model, track) for name, model in models.items()}
    tested = {name: Scored(outcome.scores, outcome.result.signal) for name, outcome in outcomes.items()}
    seen = {name: _in_sample(plan, model, track) for name, model in models.items()}
    results = {name: outcome.result for name, outcome in outcomes.items()}
    if "switching" in models:
        switch: SwitchStudy | str = _study_switch(plan, models["switching"], track)
    else:
        lacking = " and ".join(flag(role) for role in ("index", "vix") if vars(job.market)[role] is None)
        switch = f"This needs the index and VIX. Give {lacking}."
    return StockStudy(
        first=Strategy({OUTSIDE: results, INSIDE: _books(plan, seen, inside, "universe")}),
        second=_within_sectors(plan, tested, seen, inside),
        switch=switch,
        windows=_windows(plan),
        names_by_sector=_names_by_sector(plan),
        warnings=(*job.warnings, *(note for outcome in outcomes.values() for note in outcome.warnings)),
    )


def _windows(plan: Plan) -> pd.DataFrame:
    """Columns year, phase, first and last."""
    market, rows = plan.job.market, []
    for fold in plan.walk.folds:
        test = range(max(fold.cutoff + 1, plan.job.days.start), Period(fold.period.year + 1).opening(market.bars))
        for phase, days in {"train": fold.train, "validate": fold.validate, "test": test}.items():
            if days:
                rows.append((fold.period.year, phase, market.dates[days[0]], market.dates[days[-1]]))
    return pd.DataFrame(rows, columns=["year", "phase", "first", "last"])


def _names_by_sector(plan: Plan) -> pd.Series:
    """On the first day of the year that slide 21 shows, or on the test day nearest to that."""
    days, bars = plan.job.days, plan.walk.bars
    day = min(max(Period(_SLIDE_21_YEAR).opening(bars), days[0]), days[-1])
    sectors = [] if bars.sectors is None else bars.sectors[plan.walk.universes[day]]
    return pd.Series(sectors, dtype="str").value_counts().rename(str(bars.dates[day]))


def _own_window(plan: Plan) -> range:
    """The rows on which the first fit trades in sample: from its first month end with a universe, to its cutoff."""
    fold, dates = plan.walk.folds[0], plan.walk.bars.dates
    ends = dates.searchsorted(list(turns(dates[fold.train.start : fold.cutoff + 1], Terms())))
    thin = [day for day in ends if len(plan.walk.universes[day]) < fewest_stocks(plan.job.settings)]
    ends = ends[ends > max(thin, default=0)]
    if not len(ends):
        raise DataError(
            f"The universe is too small to trade at the last month end before {dates[fold.cutoff]}, so there is no "
            "in-sample period. Supply more stocks, or move --start."
        )
    return range(ends[0] + 1, fold.cutoff + 1)


def _in_sample(plan: Plan, model: Forecaster, track: Track) -> Scored:
    """The first fit's scores on its own window, which the forecaster itself refuses to give."""
    fold, data = plan.walk.folds[0], plan.walk.dataset(model.inputs)
    days = range(fold.train.start, fold.cutoff + 1)

    def forecast(day: int) -> Forecast | None:
        inputs = data.inputs(day)
        return Forecast.of_members(inputs.stocks, model.fits[0].logits(inputs)) if len(inputs.stocks) else None

    with model.scoring():
        scored = score_days(model, plan.walk, days, forecast, track(f"Scoring {model.name} in sample", len(days)))
    last_labelled = plan.job.market.dates[fold.cutoff - plan.walk.target.horizon]  # later labels end in the test year
    return Scored(scored.scores, scored.signal.loc[:last_labelled])


def _books(plan: Plan, scores: dict[str, Scored], days: range, rank_within: str) -> dict[str, ModelResult]:
    job = replace(plan.job, settings=replace(plan.job.settings, rank_within=rank_within), days=days)
    return {
        name: pipeline.trade(job, ScoreTable(scored.scores, job.universe, name), scored).result
        for name, scored in scores.items()
    }


def _within_sectors(plan: Plan, tested: dict[str, Scored], seen: dict[str, Scored], inside: range) -> Strategy:
    if plan.job.market.sectors is None:
        return Strategy(reason="The data has no sectors. Give --sectors.")
    try:
        return Strategy(
            {OUTSIDE: _books(plan, tested, plan.job.days, "sector"), INSIDE: _books(plan, seen, inside, "sector")}
        )
    except DataError as error:  # sectors that are too small to rank must not cost the other exhibits
        return Strategy(reason=str(error))


def _leans(plan: Plan, model: Forecaster, day: int) -> pd.DataFrame:
    bars, inputs = plan.walk.bars.through(day), plan.walk.dataset(model.inputs).inputs(day)
    fit = model.fit_for(bars.dates[-1])
    assert fit is not None
    columns, logits = sensitivities(fit.logits, inputs), fit.logits(inputs)
    for name, formula in FORMULAS.items():
        columns[name] = rank_ics(logits, formula(bars, inputs.stocks))
    return pd.DataFrame({"date": plan.job.market.dates[day], "seed": model.seeds, **columns})


def _study_switch(plan: Plan, traded: Forecaster, track: Track) -> SwitchStudy:
    """Extra seeds are fitted for this alone. Those that were traded come from the cache."""
    walk, market, first_seed = plan.walk, plan.job.market, traded.seeds[0]
    model = traded.afresh(range(first_seed, first_seed + max(len(traded.seeds), MASK_SEEDS))).fit(walk, track)
    data = walk.dataset(model.inputs)
    days = data.usable(walk.span)
    # A fit serves from its cutoff on, and the first also serves its own window.
    served = np.split(days, days.searchsorted([fold.cutoff for fold in walk.folds[1:]]))
    with model.scoring():
        by_fit = [fit.ensemble.masks(data.market[own]) for fit, own in zip(model.fits, served, strict=True) if len(own)]
        leans = thread_map(lambda day: _leans(plan, model, day), data.usable(walk.scored)[::_LEAN_EVERY])
    masks = np.concatenate([np.asarray(mask, float) for mask in by_fit], axis=1)
    dates = market.dates[days].rename("date")
    return SwitchStudy(
        masks={seed: pd.DataFrame(mask, dates) for seed, mask in zip(model.seeds, masks, strict=True)},
        vix=pd.Series(market.vix, market.dates).reindex(dates),
        first_decision=market.dates[walk.scored.start],
        leans=pd.concat(leans, ignore_index=True),
    )
