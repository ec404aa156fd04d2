"""Numbers for the exhibits on stocks: four backtests of each model, and the switch under several seeds."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from switchnet.errors import DataError
from switchnet.feeds.bars import MONTH
from switchnet.models.baselines import Formula, ScoreTable
from switchnet.models.fitted import Fitted
from switchnet.models.folds import new_year
from switchnet.models.forecaster import Forecaster
from switchnet.models.inputs.features import Inputs
from switchnet.models.recipes import FORMULAS
from switchnet.models.sensitivity import sensitivities
from switchnet.models.signal import rank_ics
from switchnet.reports.paper.published import INSIDE, OUTSIDE
from switchnet.reports.paper.returns import Strategy
from switchnet.reports.paper.switch import SwitchStudy
from switchnet.reports.results import ModelResult
from switchnet.reports.stats.holdings import by_sector
from switchnet.runners.experiment import Experiment
from switchnet.runners.scoring import score_days
from switchnet.strategies.backtest import backtest
from switchnet.strategies.portfolio import fewest_stocks
from switchnet.strategies.schedule import turns
from switchnet.threads import thread_map

MASK_SEEDS = 5


def windows(experiment: Experiment) -> pd.DataFrame:
    """Columns year, phase, first and last."""
    dates, tested, rows = experiment.market.dates, experiment.job.days, []
    for fold in experiment.folds:
        test = range(max(fold.cutoff + 1, tested.start), new_year(experiment.bars, fold.year + 1))
        phases = {"train": fold.train, "validate": fold.validate, "test": test}
        rows += [(fold.year, phase, dates[days[0]], dates[days[-1]]) for phase, days in phases.items() if days]
    return pd.DataFrame(rows, columns=["year", "phase", "first", "last"])


def names_by_sector(experiment: Experiment) -> pd.Series:
    """On the first day of 2017, as slide 21 has it, or on the test day nearest to that."""
    days, bars = experiment.job.days, experiment.bars
    day = min(max(new_year(bars, 2017), days[0]), days[-1])
    sectors = [] if bars.sectors is None else bars.sectors[experiment.members[day]]
    return pd.Series(sectors, dtype="str").value_counts().rename(str(bars.dates[day]))


def own_window(experiment: Experiment) -> range:
    """The rows on which the first fit trades in sample: from its first month end with a universe, to its cutoff."""
    fold, dates = experiment.folds[0], experiment.bars.dates
    ends = dates.searchsorted(list(turns(dates[fold.train.start : fold.cutoff + 1], 1)))
    thin = [day for day in ends if len(experiment.members[day]) < fewest_stocks(experiment.settings)]
    if not len(ends := ends[ends > max(thin, default=0)]):
        raise DataError(
            f"The universe is too small to trade at the last month end before {dates[fold.cutoff]}, so there is no "
            "in-sample period. Supply more stocks, or move --start."
        )
    return range(ends[0] + 1, fold.cutoff + 1)


def _book(experiment: Experiment, model: Forecaster, signal: pd.DataFrame, days: range, within: str) -> ModelResult:
    ledger = backtest(experiment.market, model, replace(experiment.settings, rank_within=within), days)
    sectors = by_sector(experiment.market, ledger.fills, ledger.returns)
    parts = {"returns": ledger.returns, "weights": ledger.weights, "fills": ledger.fills, "sectors": sectors}
    return ModelResult(name=model.name, signal=signal, ruined=ledger.ruined, **parts)


def _in_sample(experiment: Experiment, model: Fitted) -> tuple[ScoreTable, pd.DataFrame]:
    """The first fit's scores on its own window, and their signal. `Fitted` itself refuses days that it has seen."""
    fold, data, market = experiment.folds[0], experiment.dataset, experiment.market
    days = range(fold.train.start, fold.cutoff + 1)
    advance = experiment.track(f"Scoring {model.name} in sample", len(days))
    with model.scoring():
        scored = score_days(
            market, days, lambda day: model.predict(model.fits[0], data.inputs(day)), [], set(), advance
        )
    labelled = scored.signal.loc[: market.dates[fold.cutoff - MONTH]]  # later labels end in the test year
    return ScoreTable(scored.scores, experiment.universe, model.name), labelled


def trade(experiment: Experiment, inside: range) -> tuple[Strategy, Strategy, list[str]]:
    """Strategies 1 and 2, and the warnings that `run` would give. `inside` is the in-sample period."""
    first: dict[str, dict[str, ModelResult]] = {OUTSIDE: {}, INSIDE: {}}
    second: dict[str, dict[str, ModelResult]] = {OUTSIDE: {}, INSIDE: {}}
    reason = "The data has no sectors. Give --sectors." * (experiment.market.sectors is None)
    notes: list[str] = []
    for model in [experiment.forecaster(name) for name in experiment.settings.models]:
        assert isinstance(model, Fitted)
        outcome, (table, signal) = experiment.trade(model, experiment.score(model)), _in_sample(experiment, model)
        first[OUTSIDE][model.name] = outcome.result
        first[INSIDE][model.name] = _book(experiment, table, signal, inside, "universe")
        notes += outcome.warnings
        if reason:
            continue
        try:
            second[OUTSIDE][model.name] = _book(experiment, model, outcome.result.signal, experiment.job.days, "sector")
            second[INSIDE][model.name] = _book(experiment, table, signal, inside, "sector")
        except DataError as error:  # sectors that are too small to rank must not cost the other exhibits
            reason = str(error)
    return Strategy(first), Strategy(reason=reason) if reason else Strategy(second), notes


def _leans(experiment: Experiment, model: Fitted, day: int) -> pd.DataFrame:
    bars, inputs = experiment.bars.through(day), experiment.dataset.inputs(day)
    fit = model.fit_for(bars.dates[-1])

    def logits_of(given: Inputs) -> np.ndarray:
        assert fit is not None
        return np.asarray(model.predict(fit, given).logits)

    columns, logits = sensitivities(logits_of, inputs), logits_of(inputs)
    for name in FORMULAS:
        signal = Formula(name, experiment.universe).score(bars, inputs.stocks)
        assert signal is not None
        columns[name] = rank_ics(logits, signal.scores)
    return pd.DataFrame({"date": experiment.market.dates[day], "seed": model.seeds, **columns})


def study_switch(experiment: Experiment) -> SwitchStudy:
    """Extra seeds are fitted for this alone. Those that were traded come from the cache."""
    settings, data, market = experiment.settings, experiment.dataset, experiment.market
    wider = replace(settings, ensemble=max(len(settings.seeds("switching")), MASK_SEEDS))
    model = Experiment(replace(experiment.job, settings=wider), experiment.track, experiment.memo).fit(
        "switching", experiment.folds
    )
    days = data.usable(range(experiment.folds[0].train.start, len(market.dates)))
    # A fit serves from its cutoff on, and the first also serves its own window.
    parts = np.split(days, days.searchsorted([fold.cutoff for fold in experiment.folds[1:]]))
    with model.scoring():
        by_fit = [model.masks(fit, data.market[part]) for fit, part in zip(model.fits, parts, strict=True) if len(part)]
        leans = thread_map(lambda day: _leans(experiment, model, day), data.usable(experiment.scored_days)[::5])
    masks = np.concatenate([np.asarray(mask, float) for mask in by_fit], axis=1)
    dates = market.dates[days].rename("date")
    return SwitchStudy(
        masks={seed: pd.DataFrame(mask, dates) for seed, mask in zip(model.seeds, masks, strict=True)},
        vix=pd.Series(market.vix, market.dates).reindex(dates),
        first_decision=market.dates[experiment.scored_days.start],
        leans=pd.concat(leans, ignore_index=True),
    )
