"""`audit`: tests of a finished run, on its own data and models, that a leak or a slip in the books would fail."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple, Unpack

import numpy as np
import pandas as pd

from switchnet.errors import DataError, SettingsError
from switchnet.feeds.beside.coverage import feature_tables
from switchnet.feeds.calendar import USUAL_YEAR
from switchnet.feeds.names.tickers import some
from switchnet.feeds.sources import Sources
from switchnet.models.folds import periods_of
from switchnet.models.forecaster import Forecaster
from switchnet.models.probes import placebos
from switchnet.models.probes.foresight import feature_foresight, foresight
from switchnet.models.registry import TABLE
from switchnet.models.walkforward import WalkForward
from switchnet.progress import Track, silent
from switchnet.reports.results import ModelResult, Run, summarise
from switchnet.reports.stats.reconcile import TOLERANCE, ledger_fault
from switchnet.reports.words import counted
from switchnet.runners.cerebro.reporting import OWN_CEREBRO
from switchnet.runners.documenting import lists_settings
from switchnet.runners.job import Job, open_market, prepare
from switchnet.runners.keywords import StoredKeywords
from switchnet.runners.pipeline import walk_for
from switchnet.runners.reopening import changed_data, choose_models, stored_forecaster, stored_settings
from switchnet.runners.run_folder.reading import StoredRun
from switchnet.runners.settings import to_date
from switchnet.strategies.backtest import backtest
from switchnet.strategies.ledger import OUTSIDE

PASS, FAIL, NOTE = "pass", "FAIL", "note"
_SAME_WEIGHT = 1e-12


class Finding(NamedTuple):
    check: str
    result: str
    detail: str


@dataclass(frozen=True, eq=False)
class Audit:
    table: pd.DataFrame
    """model, check, result (pass, FAIL or note), detail."""
    simulated: bool

    @property
    def passed(self) -> bool:
        return bool((self.table["result"] != FAIL).all())


@dataclass(frozen=True, eq=False)
class _Period:
    """The run's job, whole or cut short, with the inputs that its models share."""

    job: Job
    walk: WalkForward

    @classmethod
    def of(cls, job: Job) -> _Period:
        return cls(job, walk_for(job))

    def refitted_weights(self, forecaster: Forecaster, track: Track) -> pd.DataFrame:
        job, again = self.job, forecaster.afresh().fit(self.walk, track, cached=False)
        return backtest(job.market, again, replace(job.settings, engine="panel"), job.days).weights


@lists_settings
def audit(
    run: str | Path | Run,
    *,
    model: Any = None,
    cut: date | str | None = None,
    portfolio: Any = None,
    progress: Track = silent,
    **data: Unpack[StoredKeywords],
) -> Audit:
    """Test a finished run. `data` are for data that has moved. No fit comes from the cache."""
    stored = StoredRun.open(run, strict=False)
    results = stored.load()
    changes = {**data, "portfolio": portfolio}
    settings = choose_models(stored_settings(stored, changes, Sources, "portfolio", "device"), model)
    own_period = {key: results.settings[key] for key in ("end", "min_price")}
    settings, market = open_market(replace(settings, **own_period, inferred=()))
    if changed := changed_data(stored, market.until(pd.Timestamp(own_period["end"]))):
        raise DataError(f"The {' and '.join(changed)} differ from those that {run} ran on. Give the run's own --data.")
    job = prepare(settings, market)
    whole, short, rows = _Period.of(job), _Period.of(_cut_short(job, cut)), []
    on_features = [_features_cut(whole, short), _features_foresight(whole)] if _has_features(job) else []
    own_cerebro = any(OWN_CEREBRO in note for note in results.warnings)
    for name, own in job.settings.models.items():
        result, forecaster = results.models[name], stored_forecaster(stored, job, own)
        findings = [
            _files(stored, name),
            _ledger(stored, job, result, own_cerebro),
            _summary(stored, result),
        ]
        if own.kind is TABLE:
            findings.append(_foresight(job, forecaster))
        else:
            findings.append(_look_ahead(whole, short, forecaster, result, own_cerebro, progress))
        if forecaster.inputs.features or forecaster.inputs.market_features:
            findings += on_features
        if own.kind.trained:
            findings += [_fold_dates(job, forecaster, result), *_placebos(whole, forecaster, progress)]
        rows += [(name, *finding) for finding in findings]
    return Audit(pd.DataFrame(rows, columns=["model", *Finding._fields]), results.simulated)


def _cut_short(job: Job, cut: date | str | None) -> Job:
    """By default the data ends one day after the second fit's first decision, where a leaking label shows most."""
    dates, days = job.market.bars.dates, job.days
    if cut is None:
        second_or_only = periods_of(dates[days.start :], job.settings.recipe())[:2][-1]
        day = dates[max(second_or_only.opening(job.market.bars), days.start)]
    else:
        day = np.datetime64(to_date("cut", cut))
    if not dates[days.start] <= day <= dates[-1]:
        raise SettingsError(f"--cut {day} is outside the run, {dates[days.start]} to {dates[-1]}. Move it.")
    market = job.market.until(pd.Timestamp(day))
    return replace(job, market=market, days=range(days.start, len(market.dates)))


def _files(stored: StoredRun, model: str) -> Finding:
    own = [name for name in stored.files if name.startswith(f"{model}/") or "/" not in name]
    if changed := [name for name in own if not stored.is_intact(name)]:
        return Finding("files", FAIL, f"Missing, or changed since the run: {', '.join(changed)}.")
    if None in stored.files.values():
        return Finding("files", NOTE, "All are there. A run of format 1 has no digests to hold them to.")
    return Finding("files", PASS, f"All {len(own)} are as the run wrote them.")


def _ledger(stored: StoredRun, job: Job, result: ModelResult, own_cerebro: bool) -> Finding:
    if (result.fills["reason"] == OUTSIDE).any():
        return Finding("ledger", NOTE, "It holds orders of the user's own, which its settings cannot rebuild.")
    fault = ledger_fault(job.market, job.settings, job.days, result.returns, result.weights, result.fills)
    if fault is None:
        detail = f"{len(result.fills):,} fills and the prices rebuild all {len(result.returns):,} days."
        return Finding("ledger", PASS, detail)
    if stored.summary["format"] == 1 and fault.rules_may_explain:
        detail = (
            "Its tables agree with each other, but its books followed an earlier release's rules for halts and "
            f"large moves. By today's: {fault.sentence} Run it again to have them checked."
        )
        return Finding("ledger", NOTE, detail)
    if own_cerebro:
        return Finding("ledger", NOTE, f"A user's own broker set the fills. By the settings alone: {fault.sentence}")
    return Finding("ledger", FAIL, fault.sentence)


def _summary(run: StoredRun, result: ModelResult) -> Finding:
    """Format 1 took every year as 252 days."""
    stored, written_in = run.summary["models"][result.name], run.summary["format"]
    for key, value in summarise(result if written_in > 1 else replace(result, run_year=USUAL_YEAR)).items():
        if not np.isclose(np.array(value, float), np.array(stored.get(key), float), TOLERANCE, 0, equal_nan=True):
            return Finding("summary", FAIL, f"summary.json has {key} {stored.get(key)}, but the tables give {value}.")
    return Finding("summary", PASS, "summary.json follows from the stored tables.")


def _changed_weights(whole: pd.DataFrame, short: pd.DataFrame, cut: pd.Timestamp) -> pd.DataFrame:
    both = whole[whole["date"] < cut].merge(short, "outer", ["date", "ticker"])
    return both[~(np.abs(both["weight_x"] - both["weight_y"]) <= _SAME_WEIGHT)]


def _look_ahead(
    whole: _Period, short: _Period, forecaster: Forecaster, result: ModelResult, own_cerebro: bool, track: Track
) -> Finding:
    cut, again = short.job.market.dates[-1], short.refitted_weights(forecaster, track)
    opening, books = f"With the data cut at {cut:%Y-%m-%d}", counted(again["date"].nunique(), "earlier book")
    changed = _changed_weights(result.weights, again, cut)
    if changed.empty:
        return Finding("look-ahead", PASS, f"{opening}, no weight changes in {books}.")
    cause = "The run was traded in a user's own Cerebro, whose weights its settings do not give" if own_cerebro else ""
    if forecaster.made_with != (here := forecaster.environment()):
        cause = f"The run was made with {forecaster.made_with}, and cannot be refitted exactly with {here}"
    if cause:  # it explains a difference from the run, but not one between two refits made here
        changed = _changed_weights(whole.refitted_weights(forecaster, track), again, cut)
        if changed.empty:
            return Finding(
                "look-ahead", NOTE, f"{cause}. {opening}, no weight changes in {books} of a refit made here."
            )
    detail = f"{opening}, {len(changed)} earlier weights change, from {changed['date'].min():%Y-%m-%d}."
    return Finding("look-ahead", FAIL, f"{detail} Later data reached them.")


def _foresight(job: Job, table: Forecaster) -> Finding:
    bars = job.market.bars
    forecasts = ((day, table.forecast(bars.through(day))) for day in job.scored_days)
    (found,) = foresight(bars, ((day, given.stocks, given.scores[None]) for day, given in forecasts if given))
    measure = f"rank IC of {found.rank_ic:.3f} with {found.span}"
    if found.implausible:
        return Finding("look-ahead", FAIL, f"A {measure} is not plausible: the scores seem to hold what they predict.")
    return Finding("look-ahead", NOTE, f"Scores from a file cannot be refitted. Their {measure} is plausible.")


def _has_features(job: Job) -> bool:
    return bool(job.market.features or job.market.market_features)


def _features_cut(whole: _Period, short: _Period) -> Finding:
    """The cut market joins its features anew, from the rows that were known by its last day and no others."""
    cut = short.job.market.bars.dates[-1]
    pairs = zip(feature_tables(whole.job.market), feature_tables(short.job.market), strict=True)
    for (read, joined), (_, again) in pairs:
        if not np.array_equal(joined.rows[: len(again.rows)], again.rows):
            return Finding("feature dates", FAIL, f"Rows of {read.name} from after {cut} were used by that day.")
    return Finding("feature dates", PASS, f"Without the rows from after {cut}, every day up to it has the same values.")


def _features_foresight(whole: _Period) -> Finding:
    found = feature_foresight(whole.job.market.bars, whole.walk.universes)
    name = max(found, key=lambda name: (found[name].implausible, abs(found[name].rank_ic)))
    measure = f"{name} has a rank IC of {found[name].rank_ic:.3f} with {found[name].span}"
    if suspects := [name for name, each in found.items() if each.implausible]:
        remedy = "Date each row by the day on which it was known, or raise --feature-lag."
        return Finding("features", FAIL, f"Too good to be true: {some(suspects, 5)}. {measure}. {remedy}")
    return Finding("features", PASS, f"None of {len(found)} predicts implausibly well. At most, {measure}.")


def _fold_dates(job: Job, forecaster: Forecaster, result: ModelResult) -> Finding:
    bars = job.market.bars
    for fit in forecaster.fits:
        label_end = bars.dates.searchsorted(fit.last_day) + forecaster.recipe.target.span
        first_decision = fit.period.opening(bars) - 1
        if not label_end <= bars.dates.searchsorted(fit.seen_through) <= first_decision:
            detail = f"The {fit.period} fit has rows up to {fit.last_day}, whose labels end after its first decision."
            return Finding("fold dates", FAIL, detail)
    if forecaster.fit_for(result.weights["date"].to_numpy("datetime64[D]").min()) is None:
        return Finding("fold dates", FAIL, "The first book is older than every fit.")
    fits = counted(len(forecaster.fits), "fit")
    return Finding("fold dates", PASS, f"In {fits}, every label ends by the first decision.")


def _placebos(whole: _Period, forecaster: Forecaster, track: Track) -> Iterator[Finding]:
    walk, seed = whole.walk, whole.job.settings.seed
    if not len(placebos.judged_days(forecaster, walk)):
        yield Finding("shuffled labels", NOTE, "The run is too short to have the returns that its labels span.")
        return
    shuffled = placebos.shuffled_labels(forecaster, walk, seed, track)
    detail = f"the mean rank IC is {shuffled.rank_ic:.3f} (one-sided p = {shuffled.p:.3f})"
    yield Finding("shuffled labels", FAIL if shuffled.leaks else PASS, f"Over {placebos.SHUFFLES} shuffles {detail}.")
    if forecaster.uses_market:
        right, wrong = placebos.wrong_dates(forecaster, walk, seed)
        detail = f"The rank IC is {right:.3f} with the right market inputs, and {wrong:.3f} with another day's."
        yield Finding("wrong dates", NOTE, detail)
