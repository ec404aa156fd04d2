"""The days that are tested: from the first that history, scores and `--start` allow, to the last that has scores."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from switchnet.errors import DataError, SettingsError
from switchnet.feeds.bars import HISTORY, MONTH
from switchnet.feeds.market import Market
from switchnet.models.folds import first_test_day
from switchnet.runners.given_scores import MAX_AGE, GivenScores
from switchnet.runners.settings import Settings
from switchnet.strategies.schedule import turns
from switchnet.strategies.terms import Terms

_LONG_GAP = 3
"""Times the usual gap between score dates, beyond which one is pointed out."""
_OTHER_SCHEDULE = "use --rebalance scores to trade on the table's own dates"


def decision_rows(market: Market, days: range, terms: Terms) -> list[int]:
    dates = market.bars.dates
    return dates.searchsorted(np.array(list(turns(dates[days.start : days.stop], terms)), dates.dtype)).tolist()


def _period_ends(market: Market, terms: Terms) -> np.ndarray:
    """The rows on which a test may take its first decision: the last of a month, or of the schedule's own period."""
    return np.array(decision_rows(market, range(len(market.dates)), replace(terms, tranches=1)), int)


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


def _earliest_for_scores(settings: Settings, market: Market, given: GivenScores) -> int:
    ends = _period_ends(market, settings)
    served = ends[given.source_days(list(ends)) >= 0]
    if not len(served):
        raise DataError(
            f"{given.flag} has no score on, or within {MAX_AGE} trading days before, any rebalance from "
            f"{_span(market)}. Date them at the ends of {settings.rebalance} periods, or {_OTHER_SCHEDULE}."
        )
    return int(served[0]) + 1


def _first_day(settings: Settings, market: Market, earliest: int, fitted: bool, notes: list[str]) -> int:
    """The test opens on the day after a period's end, which is its first decision."""
    dates = market.bars.dates
    asked = earliest if settings.start is None else int(dates.searchsorted(np.datetime64(settings.start)))
    if asked < earliest and not fitted:
        raise SettingsError(f"--start {settings.start} is too early for this data. The earliest is {dates[earliest]}.")
    openings = np.append(_period_ends(market, settings) + 1, len(dates))
    first = int(openings[openings.searchsorted(max(asked, earliest))])
    if settings.start is not None and earliest <= asked < first < len(dates):
        notes.append(f"--start {settings.start} is between two rebalances, so the test opens on {dates[first]}.")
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
    decisions = decision_rows(market, range(days.start - 1, days.stop), settings)
    unserved = [day for day, source in zip(decisions, given.source_days(decisions), strict=True) if source < 0]
    if not unserved:
        return days
    dates, later = market.bars.dates, given.days[(given.days > unserved[0]) & (given.days < days.stop)]
    if len(later) or unserved[0] < days.start:
        turn = (
            f"{settings.rebalance} rebalance"
            if settings.tranches == 1
            else f"turn of the {settings.tranches} --tranches"
        )
        other = "run the tables apart" if settings.score_dates else _OTHER_SCHEDULE
        raise DataError(
            f"{given.flag} has nothing for {len(unserved)} of {len(decisions)} rebalances, first on "
            f"{dates[unserved[0]]}. Give scores on, or within {MAX_AGE} trading days before, each {turn}; "
            f"or move --start or --end; or {other}."
        )
    first = dates[unserved[0]]
    notes.append(f"{given.flag} has nothing for the rebalance of {first} or after, so the test ends there.")
    return range(days.start, unserved[0] + 1)


def _to_last_score_date(settings: Settings, market: Market, days: range, notes: list[str]) -> range:
    """Under `--rebalance scores`, the last book is held for as long as the others usually were."""
    dates = market.bars.dates
    rows = dates.searchsorted(np.array(settings.score_dates, dates.dtype))
    usual = int(np.median(np.diff(rows))) if len(rows) > 1 else MONTH
    tested = rows[(rows >= days.start - 1) & (rows < days.stop)]
    gaps = np.diff(tested, append=min(days.stop - 1, rows[-1]))
    if gaps.max() > _LONG_GAP * usual:
        day = dates[tested[gaps.argmax()]]
        notes.append(f"The book of {day} is held for {gaps.max()} trading days, where the others last about {usual}.")
    last = int(rows[-1]) + max(usual, settings.lag + 1)
    if last >= days.stop - 1:
        return days
    notes.append(f"The last scores are of {dates[rows[-1]]}, so the test ends on {dates[last]}, when more were due.")
    return range(days.start, last + 1)


def tested_days(
    settings: Settings, market: Market, given: Collection[GivenScores], fitted: bool
) -> tuple[range, list[str]]:
    """The out-of-sample rows, and notes on how they differ from those that were asked for.

    If the models are `fitted` already, they need no years to train on, and the test opens as early as it can.
    """
    limits, notes = [_earliest_for_scores(settings, market, scores) for scores in given], list[str]()
    if any(model.source for model in settings.models.values()):
        limits.append(_earliest_for_models(market, settings.train_years if settings.trains and not fitted else 0))
    days = _days(settings, market, _first_day(settings, market, max(limits), fitted, notes), notes)
    for scores in given:
        days = _while_scored(settings, market, days, scores, notes)
    if settings.score_dates:
        days = _to_last_score_date(settings, market, days, notes)
    return days, notes
