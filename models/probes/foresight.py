"""Whether a user's own numbers know more about the coming returns than anything honest does.

A table made outside the product cannot be refitted on cut data, so this is the only test of it for a leak.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from switchnet.feeds.bars import MONTH, Bars
from switchnet.models.signal import rank_ics

NEXT_DAYS = 5
IMPLAUSIBLE_IC = 0.2
"""Honest signals stay below 0.1, for a day's return or for a month's."""
_STANDARD_ERRORS = 4
"""With few stocks and days, a high IC may be chance."""
_SPANS = {f"the return of day {day} after them": (day - 1, day) for day in range(1, NEXT_DAYS + 1)} | {
    f"the next {days} days' return": (0, days) for days in (NEXT_DAYS, MONTH)
}


@dataclass(frozen=True)
class Foresight:
    """The span of coming returns with which some values are most clearly correlated."""

    span: str
    rank_ic: float
    implausible: bool


def foresight(bars: Bars, days: Iterable[tuple[int, np.ndarray, np.ndarray]], count: int = 1) -> list[Foresight]:
    """For each of `count` columns. Each of `days` is a row of the bars, its stocks and values [column, stock]."""
    starts, ends = np.array(list(_SPANS.values())).T
    sums, weights = np.zeros((len(_SPANS), count)), np.zeros(len(_SPANS))
    for day, stocks, values in days:
        for span in np.flatnonzero(day + ends < len(bars.dates)) if len(stocks) > 1 else ():
            before, after = bars.mark[day + starts[span], stocks], bars.mark[day + ends[span], stocks]
            returns = np.divide(after, before, out=np.ones(len(stocks)), where=before > 0)
            sums[span] += (len(stocks) - 1) * rank_ics(values, returns)
            weights[span] += len(stocks) - 1
    weights = np.maximum(weights, 1)
    ics = sums / weights[:, None]
    # By chance a rank IC has a variance of 1 / (stocks - 1). Days whose spans overlap may be no better than one.
    errors = np.sqrt((ends - starts) / weights)
    excess = np.abs(ics) / np.maximum(IMPLAUSIBLE_IC, _STANDARD_ERRORS * errors)[:, None]
    return [
        Foresight(list(_SPANS)[span], float(ics[span, column]), bool(excess[span, column] > 1))
        for column, span in enumerate(excess.argmax(axis=0))
    ]
