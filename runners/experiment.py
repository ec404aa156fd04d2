"""One job, computed in memory: inputs, walk-forward fits, daily scores, backtests. Nothing here writes a run."""

from __future__ import annotations

import hashlib
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd

from switchnet.errors import DataError
from switchnet.feeds.calendar import year_of
from switchnet.feeds.filters import Universe
from switchnet.models.baselines import Formula, ScoreTable
from switchnet.models.folds import Fold, has_history, make_fold
from switchnet.models.forecaster import Forecast, Forecaster
from switchnet.models.inputs.dataset import Dataset, build_dataset, universes
from switchnet.models.recipes import FORMULAS, RECIPES, SCORES, Training, split_model
from switchnet.options import flag
from switchnet.progress import Track, silent
from switchnet.reports.results import ModelResult, Run
from switchnet.reports.stats.holdings import by_sector
from switchnet.reports.stats.performance import sharpe
from switchnet.runners.inputs import Job, data_hashes
from switchnet.runners.scoring import Scored, score_days
from switchnet.strategies.backtest import backtest
from switchnet.strategies.portfolio import check_size, target_weights
from switchnet.strategies.schedule import turns
from switchnet.threads import thread_map

if TYPE_CHECKING:
    from switchnet.models.fitted import Fitted
    from switchnet.models.neural.networks import Network

Value = TypeVar("Value")


class Memo:
    """Keeps the newest value of each kind, so that jobs in a row which differ only in later steps share the earlier."""

    def __init__(self) -> None:
        self._slots: dict[Hashable, tuple[Any, Any]] = {}

    def get(self, kind: Hashable, key: Any, compute: Callable[[], Value]) -> Value:
        if kind not in self._slots or self._slots[kind][0] != key:
            self._slots.pop(kind, None)  # free the old value first
            self._slots[kind] = key, compute()
        return self._slots[kind][1]


@dataclass(frozen=True, eq=False)
class Outcome:
    """One model's result, with the parts that are stored but not reported."""

    result: ModelResult
    scores: pd.DataFrame
    dropped: pd.DataFrame
    warnings: tuple[str, ...]


class Experiment:
    """A `memo` may be shared by jobs on the same data."""

    def __init__(self, job: Job, track: Track = silent, memo: Memo | None = None) -> None:
        self.job, self.settings, self.market, self.bars = job, job.settings, job.market, job.market.bars
        self.track, self.memo, self.universe = track, memo or Memo(), job.settings.only(Universe)
        self.scored_days = range(job.days.start - 1, job.days.stop)
        ends = turns(self.bars.dates[self.scored_days.start :], self.settings.tranches)
        self.decisions = self.bars.dates.searchsorted(list(ends)).tolist()
        self.device = "cpu"
        self.timings: Counter[str] = Counter()

    @contextmanager
    def timed(self, phase: str) -> Iterator[None]:
        """Time spent in an inner phase counts there alone."""
        began, counted = time.perf_counter(), self.timings.total()
        yield
        self.timings[phase] += time.perf_counter() - began - (self.timings.total() - counted)  # type: ignore[assignment]

    @cached_property
    def folds(self) -> list[Fold]:
        years = range(year_of(self.bars.dates[self.job.days.start]), year_of(self.bars.dates[-1]) + 1)
        validation = RECIPES[self.settings.preset].validation
        return [make_fold(self.bars, year, self.settings.train_years, validation) for year in years]

    @property
    def _span(self) -> tuple[Universe, range]:
        first = self.folds[0].train.start if self.settings.networks else self.scored_days.start
        return self.universe, range(first, self.job.days.stop)

    @property
    def members(self) -> dict[int, np.ndarray]:
        with self.timed("features"):
            return self.memo.get("members", self._span, lambda: universes(self.bars, *self._span))

    @property
    def dataset(self) -> Dataset:
        literal = RECIPES[self.settings.preset].literal_inputs
        with self.timed("features"):
            return self.memo.get(
                "dataset", (self._span, literal), lambda: build_dataset(self.bars, self.members, literal)
            )

    @cached_property
    def networks(self) -> dict[str, type[Network]]:
        from switchnet.models.neural.custom import architecture
        from switchnet.models.neural.devices import choose_device

        self.device = choose_device(self.settings.device).type
        return {name: architecture(model) for name, model in self.settings.networks.items()}

    def check(self) -> None:
        """Refuse now whatever would stop the job after training."""
        settings = self.settings
        self.check_history()
        if self.job.scores is not None:
            table = self.forecaster(SCORES)
            for bars in map(self.bars.through, self.decisions):
                if (forecast := table.forecast(bars)) is not None:
                    target_weights(bars, forecast, settings, SCORES)
        if settings.models.keys() - {SCORES}:
            for day in self.decisions:
                check_size(len(self.members[day]), self.bars.dates[day], settings)

    def check_history(self) -> None:
        """Refuse data on which a network's folds cannot be fitted."""
        for name in self.settings.networks:
            from switchnet.models.neural.fitting import check_folds

            uses_market = self.networks[name].uses_market
            if uses_market and (lacking := [role for role in ("index", "vix") if getattr(self.market, role) is None]):
                flags = " and ".join(map(flag, lacking))
                raise DataError(
                    f"{name} reads the market's state, and needs {flags}. Add that, or choose another --model."
                )
            if not has_history(self.bars, self.folds[0].year, self.settings.train_years):
                raise DataError(
                    f"The prices are too short to fit {name} for {self.folds[0].year}. Supply more history."
                )
            check_folds(name, self.bars, self.dataset, self.folds, uses_market)

    @cached_property
    def hashes(self) -> dict[str, str]:
        """Of the data, and of the user's own scores and code."""
        hashes = dict(self.memo.get("hashes", self.job.days.stop, lambda: data_hashes(self.market)))
        if self.job.scores is not None:
            hashes[SCORES] = f"{pd.util.hash_pandas_object(self.job.scores, index=False).sum():016x}"
        for file, name in map(split_model, self.settings.networks.values()):
            if file is not None and file.is_file():
                hashes[f"code of {name}"] = hashlib.sha256(file.read_bytes()).hexdigest()[:16]
        return hashes

    def forecaster(self, name: str) -> Forecaster:
        if name == SCORES:
            return ScoreTable(self.job.scores, self.universe)
        if name in FORMULAS:
            return Formula(name, self.universe)
        return self.memo.get(("fitted", name), self._recipe(name), lambda: self.fit(name, self.folds))

    def _recipe(self, name: str) -> Hashable:
        return self.settings.models[name], self.settings.only(Training), self._span, self.job.days

    def fit(self, name: str, folds: list[Fold], cached: bool = True) -> Fitted:
        from switchnet.models.neural.fitting import fit

        with self.timed("train"):
            arguments = self.bars, self.dataset, folds, self.settings, self.universe, self.track, cached
            return fit(name, self.networks[name], *arguments)

    def score(self, forecaster: Forecaster) -> Scored:
        """Daily scores. They come from the code that the strategy calls, given the inputs already built."""
        if isinstance(forecaster, ScoreTable):
            return self._score(forecaster, lambda day: forecaster.forecast(self.bars.through(day)))
        key, members = (self._recipe(forecaster.name), self.decisions), self.members
        if isinstance(forecaster, Formula):
            return self._score(forecaster, lambda day: forecaster.score(self.bars.through(day), members[day]))
        return self.memo.get(("scored", forecaster.name), key, lambda: self._score_network(forecaster))  # type: ignore[arg-type]

    def _score(self, forecaster: Forecaster, forecast_on: Callable[[int], Forecast | None]) -> Scored:
        advance = self.track(f"Scoring {forecaster.name}", len(self.scored_days))
        with self.timed("backtest"), forecaster.scoring():
            seeds = getattr(forecaster, "seeds", [])
            return score_days(self.market, self.scored_days, forecast_on, seeds, set(self.decisions), advance)

    def _score_network(self, model: Fitted) -> Scored:
        data = self.dataset
        fits = {day: fit for day in self.scored_days if (fit := model.fit_for(self.bars.dates[day]))}
        scored = self._score(model, lambda day: model.predict(fits[day], data.inputs(day)))
        with model.scoring():
            by_fit = [(fit, [day for day in fits if fits[day] is fit]) for fit in model.fits]
            masks = [
                found[0] for fit, days in by_fit if days and (found := model.masks(fit, data.market[days])) is not None
            ]
        mask = None
        if masks:
            mask = pd.DataFrame(np.concatenate(masks), self.market.dates[list(fits)].rename("date"), dtype=float)
            mask.columns = [f"unit_{unit + 1}" for unit in mask.columns]
        return replace(scored, mask=mask, training=model.curves())

    def trade(self, forecaster: Forecaster, scored: Scored) -> Outcome:
        name, settings = forecaster.name, self.settings
        with self.timed("backtest"):
            ledger = backtest(self.market, forecaster, settings, self.job.days)
            sharpes = thread_map(lambda alone: self._sharpe_alone(alone[1]), scored.alone.values())
            seeds = [(seed, alone[0], own) for (seed, alone), own in zip(scored.alone.items(), sharpes, strict=True)]
            result = ModelResult(
                name=name,
                returns=ledger.returns,
                weights=ledger.weights,
                fills=ledger.fills,
                signal=scored.signal,
                sectors=by_sector(self.market, ledger.fills, ledger.returns),
                mask=scored.mask,
                seeds=pd.DataFrame(seeds, columns=["seed", "rank_ic", "sharpe"]) if seeds else None,
                training=scored.training,
                ruined=ledger.ruined,
            )
        notes = []
        if ledger.ruined:
            notes.append(f"{name} was ruined on {ledger.returns.index[-1]:%Y-%m-%d}, and its backtest ends there.")
        elif kept := len(self.decisions) - ledger.weights["date"].nunique():
            notes.append(f"{name} has no scores at {kept} of {len(self.decisions)} rebalances, and kept its book.")
        if len(ledger.dropped):
            notes.append(f"{name}: {len(ledger.dropped)} orders met no bar and were dropped.")
        if name in settings.networks and (used := settings.recipe(name).dropout) != RECIPES[settings.preset].dropout:
            notes.append(f"{name} uses a dropout of {used:g}: with the preset's own, its 22 layers learn nothing.")
        return Outcome(result, scored.scores, ledger.dropped, tuple(notes))

    def _sharpe_alone(self, scores: pd.DataFrame) -> float:
        member, terms = ScoreTable(scores, self.universe), replace(self.settings, engine="panel")
        try:
            return sharpe(backtest(self.market, member, terms, self.job.days).returns["net"])
        except DataError:  # one member's constant scores must not stop the ensemble's run
            return np.nan

    def assemble(self, name: str, outcomes: list[Outcome]) -> Run:
        market, days = self.market, self.scored_days
        if market.index is not None and np.isfinite(market.index[days.start]):
            label, benchmark = "Index", market.index[days.start + 1 :] / market.index[days.start : -1] - 1
        else:
            marks, held = self.bars.mark[days.start :], self.bars.age[days.start : -1] > 0
            moves = np.divide(marks[1:], marks[:-1], out=np.ones(held.shape), where=held) - 1
            label, benchmark = "Equal-weighted stocks", moves.sum(axis=1) / np.maximum(held.sum(axis=1), 1)
        table = pd.DataFrame({"benchmark": benchmark}, market.dates[days.start + 1 :].rename("date"))
        if market.vix is not None:
            table["vix"] = market.vix[days.start + 1 :]
        return Run(
            name=name,
            models={outcome.result.name: outcome.result for outcome in outcomes},
            market=table if market.factors is None else table.join(market.factors),
            benchmark=label,
            settings=self.settings.plain(),
            data_hashes=self.hashes,
            warnings=(*self.job.warnings, *(note for outcome in outcomes for note in outcome.warnings)),
            simulated=market.simulated,
        )
