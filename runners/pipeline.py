"""A job from start to end, as four plain steps: `check`, `fit`, `evaluate` and `write`.

All that can be refused is refused in the first. Every fit is made, and cached, before any backtest, so that no later
fault can cost any training. Only the last step touches the run folder.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from switchnet.errors import DataError
from switchnet.feeds.beside.benchmark import benchmark_returns
from switchnet.feeds.hashes import data_hashes
from switchnet.models.baselines import ScoreTable
from switchnet.models.blend import Blend
from switchnet.models.folds import Period, make_fold, periods_of
from switchnet.models.forecaster import SHAPING, Forecaster
from switchnet.models.inputs.features import left_out
from switchnet.models.probes.decay import decay
from switchnet.models.probes.importance import importance
from switchnet.models.recipes import Training
from switchnet.models.registry import BLEND, Model
from switchnet.models.scoring import Alone, Scored, score
from switchnet.models.walkforward import WalkForward
from switchnet.options import flag
from switchnet.progress import Track, silent
from switchnet.reports.book_notes import book_notes
from switchnet.reports.book_tables import with_book_tables
from switchnet.reports.results import ModelResult, Run
from switchnet.reports.stats.performance import excess, sharpe
from switchnet.runners.job import Job
from switchnet.runners.memo import Memo
from switchnet.runners.run_folder.claiming import claim
from switchnet.runners.run_folder.unsaved import Unsaved
from switchnet.runners.run_folder.writing import Outcome
from switchnet.runners.trust import remember
from switchnet.strategies.backtest import backtest
from switchnet.strategies.ledger import Ledger
from switchnet.strategies.portfolio import check_universe, target_weights
from switchnet.threads import thread_map


class Clock:
    """Seconds spent in each phase of a run."""

    def __init__(self) -> None:
        self.seconds = dict.fromkeys(("load", "features", "train", "backtest", "report"), 0.0)

    @contextmanager
    def timing(self, phase: str) -> Iterator[None]:
        began = time.perf_counter()
        yield
        self.seconds[phase] += time.perf_counter() - began


@dataclass(frozen=True, eq=False)
class Plan:
    """A job that has passed its checks."""

    job: Job
    walk: WalkForward
    forecasters: list[Forecaster]
    hashes: dict[str, str]
    """Of the data, and of the user's own scores and code."""


def walk_for(job: Job, periods: Sequence[Period] | None = None, memo: Memo | None = None) -> WalkForward:
    """With a fold for each of the periods; by default, for each that is tested, if any model is trained."""
    bars, recipe = job.market.bars, job.settings.recipe()
    if periods is None:
        periods = periods_of(bars.dates[job.days.start :], recipe) if job.settings.trains else ()
    arguments = job.universe, job.scored_days, [make_fold(bars, period, recipe) for period in periods], recipe.target
    return (memo or Memo()).get("walk", arguments, lambda: WalkForward(bars, *arguments))


def unfitted(job: Job, model: Model) -> Forecaster:
    if model.name in job.scores:
        return ScoreTable(job.scores[model.name], job.universe, model.name)
    if model.kind is BLEND:
        return Blend(job.settings.blend_weights, job.universe)
    forecaster = Forecaster.create(model, job.universe, job.settings.only(Training), job.market.bars)
    remember(model, forecaster.code_files)
    return forecaster


def hashes_of(job: Job, forecasters: Sequence[Forecaster], memo: Memo) -> dict[str, str]:
    hashes = dict(memo.get("hashes", job.days.stop, lambda: data_hashes(job.market)))
    for own in forecasters:
        if own.digest:
            hashes[f"code of {own.name}" if own.kind.trained else own.name] = own.digest[:16]
    return hashes


def check_books(job: Job, walk: WalkForward, forecaster: Forecaster) -> None:
    """Refuse a rebalance at which no book could be formed."""
    bars = job.market.bars
    for day in job.decisions:
        if forecaster.history:  # its scores may not exist yet, but its universe does
            check_universe(bars.through(day), walk.universes[day], job.settings)
        elif not job.settings.portfolio and (forecast := forecaster.forecast(bars.through(day))) is not None:
            target_weights(bars.through(day), forecast, job.settings, forecaster.name)


def _in_turn(forecasters: Sequence[Forecaster], step: Callable[[Forecaster], Forecaster]) -> list[Forecaster]:
    """Take each through the step. A blend is made of those before it, as they came out."""
    done: dict[str, Forecaster] = {}
    for forecaster in forecasters:
        done[forecaster.name] = step(forecaster.made_of(done))
    return list(done.values())


def _unused_settings(job: Job, forecasters: Sequence[Forecaster]) -> list[str]:
    """A warning for each that was given and that no model of the run heeds."""
    heeded = {key for forecaster in forecasters for key in forecaster.heeds}
    given = [key for key in SHAPING if vars(job.settings)[key] is not None]
    given += [key for key in ("features", "market_features") if job.settings.tables(key)]
    return [f"No model of this run uses {flag(key)}." for key in given if key not in heeded]


def check(job: Job, memo: Memo | None = None) -> Plan:
    """Refuse now whatever would stop the job after training. A `memo` may be shared by jobs on the same data."""
    memo = memo or Memo()
    forecasters = _in_turn([unfitted(job, model) for model in job.settings.models.values()], lambda each: each)
    walk = walk_for(job, memo=memo)
    benchmark_returns(job.market, job.scored_days.start)
    lacking = left_out(job.market.bars, job.settings.recipe()) if job.settings.trains else []
    job = replace(job, warnings=(*job.warnings, *lacking, *_unused_settings(job, forecasters)))
    for forecaster in forecasters:
        forecaster.check(walk)
        check_books(job, walk, forecaster)
    return Plan(job, walk, forecasters, hashes_of(job, forecasters, memo))


def fit(plan: Plan, track: Track = silent) -> list[Forecaster]:
    return _in_turn(plan.forecasters, lambda each: each.fit(plan.walk, track))


def score_and_probe(plan: Plan, forecaster: Forecaster, track: Track = silent) -> Scored:
    scored = score(forecaster, plan.walk, plan.job.decisions, track)
    return replace(scored, decay=decay(plan.walk.bars, scored.scores), importance=importance(forecaster, plan.walk))


def _scored(plan: Plan, forecaster: Forecaster, track: Track, memo: Memo | None) -> Scored:
    job, model = plan.job, (forecaster.source, forecaster.digest)
    causes = model, job.settings.only(Training), job.universe, plan.walk.scored, job.decisions
    return (memo or Memo()).get(("scores", forecaster.name), causes, lambda: score_and_probe(plan, forecaster, track))


def evaluate(plan: Plan, forecaster: Forecaster, track: Track = silent, memo: Memo | None = None) -> Outcome:
    """Score every day, and trade."""
    return trade(plan.job, forecaster, _scored(plan, forecaster, track, memo))


def trade(job: Job, forecaster: Forecaster, scored: Scored, recorded: bool = False) -> Outcome:
    """The strategy asks the model at each rebalance. If `recorded`, it is told what the model said when scored."""
    asked = scored.decided if recorded and scored.decided and job.settings.engine == "panel" else forecaster
    return outcome_of(job, forecaster, scored, backtest(job.market, asked, job.settings, job.days))


def outcome_of(job: Job, forecaster: Forecaster, scored: Scored, ledger: Ledger) -> Outcome:
    # Only a book that measures risk spends its time in numpy. On any other, threads would wait for each other.
    threads = None if job.settings.neutralize or job.settings.weighting == "risk" else 1
    seeds = thread_map(lambda alone: (alone.seed, alone.rank_ic, _sharpe_alone(job, alone)), scored.alone, threads)
    result = ModelResult(
        name=forecaster.name,
        returns=ledger.returns,
        weights=ledger.weights,
        fills=ledger.fills,
        signal=scored.signal,
        decay=scored.decay,
        importance=scored.importance,
        read_scores=scored.scores.copy,
        mask=scored.mask,
        seeds=pd.DataFrame(seeds, columns=["seed", "rank_ic", "sharpe"]) if seeds else None,
        training=scored.training,
        ruined=ledger.ruined,
    )
    warnings = (*book_notes(forecaster.name, job.market, ledger), *forecaster.notes)
    return Outcome(with_book_tables(result, job.market), scored.scores, ledger.dropped, warnings, forecaster.save)


def _sharpe_alone(job: Job, alone: Alone) -> float:
    terms = replace(job.settings, engine="panel")
    try:
        return sharpe(excess(backtest(job.market, alone.decided, terms, job.days).returns))
    except DataError:  # one member's constant scores must not stop the ensemble's run
        return np.nan


def _unsaved(plan: Plan, outcomes: Sequence[Outcome], name: str, clock: Clock) -> Unsaved:
    job, market = plan.job, plan.job.market
    label, benchmark = benchmark_returns(market, job.scored_days.start)
    table = pd.DataFrame({"benchmark": benchmark}, market.dates[job.days.start :].rename("date"))
    if market.vix is not None:
        table["vix"] = market.vix[job.days.start :]
    run = Run(
        name=name,
        models={outcome.result.name: outcome.result for outcome in outcomes},
        market=table if market.factors is None else table.join(market.factors),
        benchmark=label,
        settings=job.settings.plain(),
        data_hashes=plan.hashes,
        warnings=(*job.warnings, *(note for outcome in outcomes for note in outcome.warnings)),
        simulated=market.simulated,
    )
    device = "cuda" if any(forecaster.trains_on_gpu() for forecaster in plan.forecasters) else "cpu"
    settings = job.settings
    return Unsaved(run, outcomes, settings.inferred, settings.files, settings.in_memory, device, clock.seconds)


def assemble(plan: Plan, outcomes: Sequence[Outcome], name: str, clock: Clock) -> Run:
    return _unsaved(plan, outcomes, name, clock).kept()


def claimed(job: Job, out: Path, overwrite: bool) -> AbstractContextManager[Path]:
    """Holds `out` for this job, and yields the place to `write` in."""
    return claim(out, list(job.settings.models), overwrite, job.settings.files)


def write(plan: Plan, outcomes: Sequence[Outcome], out: Path, staging: Path, clock: Clock) -> Run:
    return _unsaved(plan, outcomes, out.resolve().name, clock).write(out, staging)


def carry_out(
    job: Job,
    out: Path | None,
    overwrite: bool = False,
    track: Track = silent,
    memo: Memo | None = None,
    clock: Clock | None = None,
) -> Run:
    """All four steps. With no `out`, nothing is written. Jobs with one `memo` share their inputs and forecasts."""
    clock = clock or Clock()
    with clock.timing("features"):
        plan = check(job, memo)
    with nullcontext() if out is None else claimed(job, out, overwrite) as staging:
        with clock.timing("train"):
            fitted = fit(plan, track)
        with clock.timing("backtest"):
            scores = [_scored(plan, forecaster, track, memo) for forecaster in fitted]
            if memo is None:  # no later job will read the inputs, and the books need their room
                plan.walk.forget_inputs()
            outcomes = [trade(plan.job, *pair, recorded=memo is not None) for pair in zip(fitted, scores, strict=True)]
        if out is None or staging is None:
            return assemble(plan, outcomes, "run", clock)
        return write(plan, outcomes, out, staging, clock)
