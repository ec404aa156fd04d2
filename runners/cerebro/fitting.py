"""The strategy's model: made once there is history enough, and fitted whenever it is due, as a run's would be."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

import numpy as np
from filelock import FileLock

from switchnet import cache
from switchnet.errors import SettingsError
from switchnet.feeds.backtrader_feeds import INDEX, VIX
from switchnet.feeds.bars import HISTORY, Bars
from switchnet.feeds.calendar import next_day, year_of
from switchnet.feeds.universe import eligible
from switchnet.models.folds import FEWEST_STOCKS, Period, has_history
from switchnet.models.forecaster import Forecast, Forecaster
from switchnet.progress import Track
from switchnet.runners.cerebro.delivered import Delivered
from switchnet.runners.cerebro.parameters import Choices
from switchnet.runners.job import Job, prepare
from switchnet.runners.pipeline import unfitted
from switchnet.runners.reopening import refit, stored_forecaster
from switchnet.strategies.portfolio import check_needs, fewest_stocks

_LOCK_DIGITS = 3
"""Locks are never removed, so unlike fits they share a few thousand names."""


@contextmanager
def _alone(*causes: object) -> Iterator[None]:
    """The processes of an `optstrategy` wait here for the first to fit, and then find its fit in the cache."""
    path = cache.cache_folder() / "locks" / cache.entry(*causes).name[:_LOCK_DIGITS]
    with ExitStack() as held:
        with suppress(OSError):  # a cache that cannot be written has nothing to wait for
            path.parent.mkdir(parents=True, exist_ok=True)
            held.enter_context(FileLock(path))
        yield


def _planned(choices: Choices, data: Delivered) -> Job:
    """The job on the days to come, as far as their dates can tell."""
    settings, known = replace(choices.settings, **vars(data.sources)), data.known
    if choices.forecaster is None:
        return prepare(settings, known, fitted=choices.run is not None)
    dates = known.bars.dates
    start = 0 if settings.start is None else int(dates.searchsorted(np.datetime64(settings.start)))
    stop = len(dates) if settings.end is None else int(dates.searchsorted(np.datetime64(settings.end), side="right"))
    notes = (*known.warnings, *check_needs(known.bars, settings))
    return Job(settings, known, range(max(start, 1), stop), {}, notes)


class Fitter:
    def __init__(self, choices: Choices, data: Delivered, track: Track, picks_stocks: bool) -> None:
        """If the strategy `picks_stocks` by its terms, it waits for enough of them to fill its legs."""
        self._choices, self._data, self._track = choices, data, track
        self.plan = _planned(choices, data)
        self._fewest = fewest_stocks(self.plan.settings) if picks_stocks else 1
        self._forecaster: Forecaster | None = None
        self._periods: set[Period] = set()  # those in which it has scored
        self.notes: list[str] = []

    def __getstate__(self) -> dict[str, object]:
        """`optstrategy` pickles a finished strategy. A user's own code may not load elsewhere, so it stays behind."""
        has_own_code = any(model.is_own for model in self.plan.settings.models.values())
        return vars(self) | ({"_forecaster": None} if has_own_code else {})

    @property
    def forecaster(self) -> Forecaster | None:
        """With its fits so far. One that stayed behind is made again, from the cache."""
        if self._forecaster is None and self._periods:
            self._forecaster = self._up_to_date(self._made(self.job(), self._data.history()), self._periods)
        return self._forecaster

    def job(self, first: np.datetime64 | None = None) -> Job:
        """On all that has been delivered. It is tested from `first`, or from tomorrow."""
        market = self._data.market()
        dates = market.bars.dates
        days = range(len(dates) if first is None else int(dates.searchsorted(first)), len(dates))
        own = [note for note in self.plan.warnings if note not in self._data.known.warnings]
        notes = dict.fromkeys([*market.warnings, *own, *self.notes])
        return Job(self.plan.settings, market, days, self.plan.scores, tuple(notes))

    def forecast(self, bars: Bars) -> Forecast | None:
        """None until there is history enough."""
        tomorrow = next_day(bars.dates[-1], self._data.known.bars.dates, self._data.known.calendar)
        forecaster = self.forecaster
        if forecaster is None:
            if not self._is_ready(bars, tomorrow):
                return None
            forecaster = self._made(self.job(), bars)
        period = Period.of(tomorrow, self.plan.settings.recipe())
        if period not in self._periods:
            self._forecaster = forecaster = self._up_to_date(forecaster, {period})
            self._periods.add(period)
            bars = self._data.history()  # making a job has found the features in the feeds' lines
        return forecaster.forecast(bars)

    def _is_ready(self, bars: Bars, tomorrow: np.datetime64) -> bool:
        choices, settings = self._choices, self.plan.settings
        if choices.forecaster is not None:
            needs_history = choices.forecaster.history and settings.start is None
            return not needs_history or len(eligible(bars, self.plan.universe)) >= self._fewest
        if not settings.model_texts:
            return True
        years = settings.train_years if settings.trains and choices.run is None else 0
        if has_history(bars, Period(year_of(tomorrow)), years):
            return True
        if choices.settings.start is not None and choices.run is None:
            raise SettingsError(f"start={choices.settings.start} is too early: {self.lack()}")
        return False

    def lack(self) -> str:
        """Why no decision could be made."""
        settings = self.plan.settings
        if self._choices.forecaster is not None:
            return (
                f"{self._choices.name} needs {self._fewest} stocks that pass its filters and have {HISTORY} days of "
                "history, on a rebalance day for which it has a fit or scores. Give longer feeds, or looser filters."
            )
        years = f"{settings.train_years} calendar years to train on, then " if self._trains else ""
        remedy = "Give longer feeds, or lower train_years." if self._trains else "Give longer feeds."
        stocks = min(FEWEST_STOCKS, len(self._data.known.tickers))
        return f"{stocks} stocks need {HISTORY} days for their inputs, then {years}a January to start in. {remedy}"

    @property
    def _trains(self) -> bool:
        return self.plan.settings.trains and self._choices.run is None

    def _made(self, job: Job, bars: Bars) -> Forecaster:
        run, models, made = self._choices.run, job.settings.models, dict[str, Forecaster]()
        if self._choices.forecaster is not None:
            forecaster = self._choices.forecaster
        elif run is not None:
            by_sector = job.settings.neutralize and "sectors" in run.summary["data_hashes"]
            if by_sector and bars.sectors is None:
                raise SettingsError(f"{run.folder} neutralises by sector, and the feeds have none. Give sectors=.")
            forecaster = stored_forecaster(run, job, models[self._choices.name])
        else:
            for name, model in models.items():
                forecaster = made[name] = unfitted(job, model).made_of(made)
        for role in (INDEX, VIX):
            if forecaster.uses_market and vars(bars)[role] is None:
                raise SettingsError(
                    f'No feed is named "{role}", and {forecaster.name} reads the market\'s state. Add one, name yours '
                    f'with {role}="NAME", or ask for a stand-in with index="equal", vix="realized".'
                )
            if forecaster.uses_market and vars(job.market)[role] is None:
                raise SettingsError(f"The stocks are from add_feeds, so the {role} must be too. Give it {role}=.")
        return forecaster

    def _up_to_date(self, forecaster: Forecaster, periods: set[Period]) -> Forecaster:
        for period in forecaster.lacks(periods) if self._choices.forecaster is None else ():
            if self._trains or has_history(self._data.history(), period, self.plan.settings.train_years):
                with _alone(forecaster.name, forecaster.digest, forecaster.recipe, forecaster.seeds, period):
                    forecaster = refit(forecaster, self.job(), [period], self._track)
            else:
                note = f"The feeds are too short to fit {forecaster.name} for {period}, so it keeps the run's last fit."
                self.notes.append(note)
                warnings.warn(note, stacklevel=1)
        return forecaster
