"""`report`: a run's pages and files, for a strategy that has run in a user's Cerebro."""

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from switchnet.errors import InputError
from switchnet.progress import Track, silent
from switchnet.reports.results import Run
from switchnet.runners import pipeline
from switchnet.runners.cerebro.strategy import SwitchingStrategy
from switchnet.runners.memo import Memo
from switchnet.strategies.ledger import OUTSIDE, Ledger

OWN_CEREBRO = "in a user's own Cerebro, whose broker set the fills and their costs"
"""Part of a warning, by which `audit` knows such a run."""


def _notes(strategy: SwitchingStrategy, ledger: Ledger) -> list[str]:
    own = "" if type(strategy) is SwitchingStrategy else f" by {type(strategy).__name__}, a subclass,"
    notes = [f"This was traded{own} {OWN_CEREBRO}."]
    if outside := int((ledger.fills["reason"] == OUTSIDE).sum()):
        notes.append(f"{outside:,} of its {len(ledger.fills):,} fills were of orders besides the model's.")
    return notes


def report(
    strategy: SwitchingStrategy, out: str | Path | None = None, *, overwrite: bool = False, progress: Track = silent
) -> Run:
    """The result of a strategy that `cerebro.run()` returned. With `out`, it is written there as a run folder."""
    if not isinstance(strategy, SwitchingStrategy):
        raise InputError(
            f"report takes one SwitchingStrategy, not {type(strategy).__name__}. Take it from the list that "
            "cerebro.run() returns; for optstrategy, make the Cerebro with optreturn=False."
        )
    ledger, forecaster, fitter = strategy.ledger, strategy.forecaster, strategy._fitter
    days = ledger.returns.index
    of_the_model = days[days > ledger.weights["date"].min()]  # outside orders may have come first
    if of_the_model.empty or forecaster is None or fitter is None:
        raise InputError("The strategy has not held a book for a day yet, so there is nothing to report.")
    job = fitter.job(days[0].to_datetime64().astype("datetime64[D]"))
    broker = {"capital": strategy.p.capital, "cost_bps": strategy.p.cost_bps}
    settings = replace(job.settings, start=of_the_model[0].date(), end=days[-1].date(), **broker)
    job = replace(job, settings=settings, warnings=(*_notes(strategy, ledger), *job.warnings))
    plan = pipeline.Plan(job, pipeline.walk_for(job, ()), [forecaster], pipeline.hashes_of(job, [forecaster], Memo()))
    with nullcontext() if out is None else pipeline.claimed(job, Path(out), overwrite) as staging:
        scored = pipeline.score_and_probe(plan, forecaster, progress)
        outcomes = [pipeline.outcome_of(job, forecaster, scored, ledger)]
        if out is None or staging is None:
            return pipeline.assemble(plan, outcomes, "run", pipeline.Clock())
        return pipeline.write(plan, outcomes, Path(out), staging, pipeline.Clock())
