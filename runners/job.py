"""From settings to a job: the market, the user's scores and the out-of-sample period. What cannot work is refused."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from switchnet.errors import DataError, SettingsError
from switchnet.feeds import load
from switchnet.feeds.bars import HISTORY
from switchnet.feeds.filters import Universe
from switchnet.feeds.market import Market
from switchnet.feeds.simulated import simulate
from switchnet.feeds.sources import Sources
from switchnet.models.folds import first_test_day
from switchnet.models.recipes import PRESETS
from switchnet.models.registry import SCORES, TABLE
from switchnet.options import flag
from switchnet.runners.given_scores import MAX_AGE, GivenScores, read_given
from switchnet.runners.memo import Memo
from switchnet.runners.settings import IN_MEMORY, Settings
from switchnet.strategies.portfolio import check_needs
from switchnet.strategies.schedule import turns


@dataclass(frozen=True, eq=False)
class Job:
    """Settings with every path and date filled in, and the data that they name."""

    settings: Settings
    market: Market
    """Cut at the end of the period."""
    days: range
    """The out-of-sample rows."""
    scores: dict[str, pd.DataFrame]
    """The user's tables, by the name of their model."""
    warnings: tuple[str, ...]

    @property
    def universe(self) -> Universe:
        return self.settings.only(Universe)

    @property
    def scored_days(self) -> range:
        """The first decision is on the row before the first day that is tested."""
        return range(self.days.start - 1, self.days.stop)

    @property
    def decisions(self) -> list[int]:
        return _decisions(self.market, self.scored_days, self.settings.tranches)


def _decisions(market: Market, days: range, tranches: int) -> list[int]:
    dates = market.bars.dates
    return [int(dates.searchsorted(date)) for date in turns(dates[days.start : days.stop], tranches)]


def open_market(settings: Settings) -> tuple[Settings, Market]:
    """The simulated market runs only when no data at all is named."""
    for key, source in settings.sources:
        if isinstance(source, str) and source == IN_MEMORY:
            raise SettingsError(f"This run's {key} came from a table in Python, which is not stored. Give {flag(key)}.")
    sources = settings.only(Sources)
    if not sources.given:
        return settings, simulate()
    if sources.data is None and sources.prices is None:
        raise SettingsError(f"{flag(sources.given[0])} was given without prices. Add --prices or --data.")
    sources = load.resolve(sources)
    return replace(settings, **vars(sources)), load.load_market(sources)


def data_hashes(market: Market) -> dict[str, str]:
    """Of what was read, so that saving a file another way changes nothing."""
    days, delistings = market.dates.to_numpy("datetime64[D]").astype(int), sorted(market.delistings.items())
    parts: dict[str, tuple[object, ...]] = {
        "prices": (days, market.tickers, delistings, market.adjusted, market.traded, market.dollar_volume, market.cap),
        "index": (market.index,),
        "vix": (market.vix,),
        "sectors": (market.sectors,),
        "members": (market.member,),
        "factors": (None if market.factors is None else market.factors.to_csv(),),
    }
    return {role: _digest(values) for role, values in parts.items() if values[0] is not None}


def _digest(values: tuple[object, ...]) -> str:
    digest = hashlib.sha256()
    for value in values:
        digest.update(np.ascontiguousarray(value).data if isinstance(value, np.ndarray) else repr(value).encode())
    return digest.hexdigest()[:16]


def with_price_filter(settings: Settings, market: Market) -> tuple[Settings, list[str]]:
    """A price that is adjusted for later splits tells of the future, so it is filtered only if the user asks."""
    if market.traded_known:
        return settings, []
    cause = "The prices are adjusted for later splits, and those that were traded are unknown"
    if "min_price" in settings.inferred:
        return replace(settings, min_price=0.0), [f"{cause}, so stocks are not filtered by price."]
    if settings.min_price:
        return settings, [f"{cause}, so --min-price {settings.min_price:g} lets those splits choose the stocks."]
    return settings, []


def _span(market: Market) -> str:
    return f"{market.dates[0]:%Y-%m-%d} to {market.dates[-1]:%Y-%m-%d}"


def _earliest_for_models(market: Market, years: int) -> int:
    day = first_test_day(market.bars, years)
    if day is None:
        training = f"{years} calendar years of training, then " if years else ""
        remedy = "Supply more, or lower --train-years." if years > 1 else "Supply more."
        raise DataError(
            f"The prices run from {_span(market)}, which is too little history: these models need {HISTORY} days for "
            f"their inputs, then {training}a January to test from. {remedy}"
        )
    return day


def _earliest_for_scores(market: Market, given: GivenScores) -> int:
    month_ends = np.array(_decisions(market, range(len(market.dates)), 1), int)
    served = month_ends[given.source_days(list(month_ends)) >= 0]
    if not len(served):
        raise DataError(
            f"--scores has no score on, or within {MAX_AGE} trading days before, a month's last trading day from "
            f"{_span(market)}. Date them at month ends."
        )
    return int(served[0]) + 1


def _first_day(settings: Settings, market: Market, earliest: int, notes: list[str]) -> int:
    """The test opens on a month's first trading day, since the first decision is a month end."""
    if settings.start is None:
        return earliest
    dates = market.bars.dates
    asked = int(dates.searchsorted(np.datetime64(settings.start)))
    if asked < earliest:
        raise SettingsError(f"--start {settings.start} is too early for this data. The earliest is {dates[earliest]}.")
    months = dates.astype("datetime64[M]")
    first = int(months.searchsorted(months[asked - 1], side="right"))
    if asked < first < len(dates):
        notes.append(f"--start {settings.start} is in mid-month, so the test opens on {dates[first]}.")
    return first


def _days(settings: Settings, market: Market, first: int, notes: list[str]) -> range:
    dates, end = market.bars.dates, settings.end
    stop = len(dates) if end is None else int(dates.searchsorted(np.datetime64(end), side="right"))
    if not stop:
        raise SettingsError(f"--end {end} is before the prices begin, on {dates[0]}. Move it.")
    if first >= stop:
        opening = f"opens on {dates[first]}" if first < len(dates) else "would open after the data ends"
        raise SettingsError(
            f"No day is left to test up to {dates[stop - 1]}: the test {opening}. Move --start or --end."
        )
    if end is not None and np.busday_count(dates[-1], end) > 3:  # more than a holiday could explain
        notes.append(f"The prices end on {dates[-1]}, before --end {end}.")
    return range(first, stop)


def _while_scored(settings: Settings, market: Market, days: range, given: GivenScores, notes: list[str]) -> range:
    """The days up to the first rebalance after the scores end. One before that with no scores is refused."""
    decisions = _decisions(market, range(days.start - 1, days.stop), settings.tranches)
    unserved = [day for day, source in zip(decisions, given.source_days(decisions), strict=True) if source < 0]
    if not unserved:
        return days
    dates, later = market.bars.dates, given.days[(given.days > unserved[0]) & (given.days < days.stop)]
    if len(later) or unserved[0] < days.start:
        schedule = "each month end" if settings.tranches == 1 else f"each turn of the {settings.tranches} --tranches"
        raise DataError(
            f"--scores has nothing for {len(unserved)} of {len(decisions)} rebalances, first on {dates[unserved[0]]}. "
            f"Give scores on, or within {MAX_AGE} trading days before, {schedule}; or move --start or --end."
        )
    notes.append(f"--scores has nothing for the rebalance of {dates[unserved[0]]} or after, so the test ends there.")
    return range(days.start, unserved[0] + 1)


def _tuning_notes(settings: Settings, market: Market) -> list[str]:
    tuned = PRESETS[settings.preset].tuned_on
    if tuned is None or "switching" not in settings.models or market.simulated:
        return []
    assert settings.start and settings.end
    if settings.start > tuned[1] or settings.end < tuned[0]:
        return []
    return [
        f"The {settings.preset} preset was chosen on US stocks from {tuned[0]:%Y-%m} to {tuned[1]:%Y-%m}, "
        "so its results in those months are flattered."
    ]


def prepare(settings: Settings, whole: Market, memo: Memo | None = None, *, fitted: bool = False) -> Job:
    """If the models are `fitted` already, they need no years to train on, and the test opens as early as it can."""
    settings, notes = with_price_filter(settings, whole)
    given = {} if settings.scores is None else {SCORES: read_given(settings.scores, settings, whole)}
    limits = [_earliest_for_scores(whole, scores) for scores in given.values()]
    if any(model.kind is not TABLE for model in settings.models.values()):
        limits.append(_earliest_for_models(whole, settings.train_years if settings.trains and not fitted else 0))
    if fitted and settings.start is not None:
        settings = replace(settings, start=max(settings.start, whole.bars.dates[max(limits)].item()))
    days = _days(settings, whole, _first_day(settings, whole, max(limits), notes), notes)
    for scores in given.values():
        days = _while_scored(settings, whole, days, scores, notes)
    last = whole.dates[days[-1]]
    market = whole if days.stop == len(whole.dates) else (memo or Memo()).get("cut", last, lambda: whole.until(last))
    settings = replace(settings, start=whole.dates[days.start].date(), end=last.date())
    decisions = _decisions(market, range(days.start - 1, days.stop), settings.tranches)
    given = {name: scores.for_decisions(whole, decisions) for name, scores in given.items()}
    notes += [note for scores in given.values() for note in scores.notes]
    notes += check_needs(market.bars, settings) + _tuning_notes(settings, market)
    tables = {name: scores.table for name, scores in given.items()}
    return Job(settings, market, days, tables, (*market.warnings, *notes))
