"""Whether a user's own numbers know more about the coming returns than anything honest does.

A table made outside the product cannot be refitted on cut data, so this is the only test of it for a leak.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from switchnet.feeds.bars import MONTH, Bars
from switchnet.feeds.beside.stand_ins import equal_index
from switchnet.feeds.features import FeatureTable
from switchnet.models.ranks import half_ranks

NEXT_DAYS = 5
IMPLAUSIBLE_IC = 0.2
"""Honest signals stay below 0.1, for a day's return or for a month's."""
_STANDARD_ERRORS = 4
"""With few stocks and days, a high IC may be chance."""
_SPANS = {f"the return of day {day} after them": (day - 1, day) for day in range(1, NEXT_DAYS + 1)} | {
    f"the next {days} days' return": (0, days) for days in (NEXT_DAYS, MONTH)
}
_STARTS, _ENDS = np.array(list(_SPANS.values())).T
_SAMPLED_DAYS = 400


@dataclass(frozen=True)
class Foresight:
    """The span of coming returns with which some values are most clearly correlated."""

    span: str
    rank_ic: float
    implausible: bool


def _centred_ranks(values: np.ndarray) -> np.ndarray:
    """Ranks among each row's finite values, as z-scores. The others, and a constant row, get 0."""
    known = np.isfinite(values)
    counts = known.sum(axis=1, keepdims=True)
    centred = (half_ranks(np.where(known, values, np.inf)) - (counts - 1.0)) * known
    deviation = np.sqrt(np.square(centred).sum(axis=1, keepdims=True) / np.maximum(counts, 1))
    return centred / np.where(deviation > 0, deviation, 1)


def _verdicts(ics: np.ndarray, samples: np.ndarray) -> list[Foresight]:
    """Both are [span, column]."""
    # By chance a rank IC has a variance of 1 / samples. Days whose spans overlap may be no better than one.
    errors = np.sqrt((_ENDS - _STARTS)[:, None] / np.maximum(samples, 1))
    excess = np.abs(ics) / np.maximum(IMPLAUSIBLE_IC, _STANDARD_ERRORS * errors)
    return [
        Foresight(list(_SPANS)[span], float(ics[span, column]), bool(excess[span, column] > 1))
        for column, span in enumerate(excess.argmax(axis=0))
    ]


def foresight(bars: Bars, days: Iterable[tuple[int, np.ndarray, np.ndarray]], count: int = 1) -> list[Foresight]:
    """For each of `count` columns. Each of `days` is a row of the bars, its stocks and values [column, stock].

    A value may be NaN. A column is judged only where it has values, so a thin one cannot hide.
    """
    sums, samples = np.zeros((2, len(_SPANS), count))
    for day, stocks, values in days:
        spans = np.flatnonzero(day + _ENDS < len(bars.dates))
        if len(stocks) < 2 or not len(spans):
            continue
        before, after = (bars.mark[np.ix_(day + rows[spans], stocks)] for rows in (_STARTS, _ENDS))
        returns = np.divide(after, before, out=np.ones(before.shape), where=before > 0)
        known = np.isfinite(values).sum(axis=1)
        weight = np.maximum(known - 1, 0)
        sums[spans] += _centred_ranks(returns) @ _centred_ranks(values).T * weight / np.maximum(known, 1)
        samples[spans] += weight
    return _verdicts(sums / np.maximum(samples, 1), samples)


def _fresh_values(
    bars: Bars, table: FeatureTable, universes: Mapping[int, np.ndarray]
) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """Each value on the first day that it is used, when what it leaks is still to come."""
    fresh = {day: table.rows[day, stocks] > table.rows[max(day - 1, 0), stocks] for day, stocks in universes.items()}
    days = [day for day, mask in fresh.items() if np.count_nonzero(mask) > 1]
    for at in np.unique(np.linspace(0, len(days) - 1, min(len(days), _SAMPLED_DAYS)).astype(int)):
        day, stocks = days[at], universes[days[at]]
        yield day, stocks, np.where(fresh[day], table.on(day, stocks).T, np.nan)


def _market_foresight(table: FeatureTable, days: np.ndarray, index: np.ndarray) -> Foresight:
    """A series is judged over time, by its level and by its change, against the stocks' mean return."""
    days = days[(days > 0) & (days + _ENDS.max() < len(index))]
    days = days[table.rows[days, 0] > table.rows[days - 1, 0]]
    if len(days) < 3:
        return Foresight(next(iter(_SPANS)), 0.0, False)
    level = table.values[table.rows[days, 0], 0]
    returns = index[days + _ENDS[:, None]] / index[days + _STARTS[:, None]]
    ics = _centred_ranks(returns) @ _centred_ranks(np.stack([level, np.diff(level, prepend=np.nan)])).T / len(days)
    found = _verdicts(ics, np.full(ics.shape, len(days) - 1))
    return max(found, key=lambda each: (each.implausible, abs(each.rank_ic)))


def feature_foresight(bars: Bars, universes: Mapping[int, np.ndarray]) -> dict[str, Foresight]:
    """For each of the user's features, on the days and stocks of `universes`. The market's are named as such."""
    found: dict[str, Foresight] = {}
    for table in () if bars.features is None else bars.features.tables:
        found |= zip(
            table.columns, foresight(bars, _fresh_values(bars, table, universes), len(table.columns)), strict=True
        )
    if bars.market_features is not None:
        days, index = np.array(list(universes)), equal_index(bars)
        for table in bars.market_features.tables:
            found[f"{table.columns[0]} (of the market)"] = _market_foresight(table, days, index)
    return found
