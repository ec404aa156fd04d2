"""What `--inputs wide` adds to the paper's stock inputs. docs/enhanced.md lists them, with what they earn.

Each is a normal score across the day's universe, and 0 where it is unknown. None needs sectors, caps or an index.
A month is 20 trading days, and month 1 is the newest.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from switchnet.errors import DataError
from switchnet.feeds.bars import HISTORY, MONTH
from switchnet.feeds.calendar import DAY
from switchnet.models.inputs.groups import Group, Today, root_mean_square
from switchnet.models.ranks import known_normal_scores, normal_scores

WEEK, QUARTER, HALF_YEAR, YEAR = 5, 3 * MONTH, 6 * MONTH, 12 * MONTH
SEASON_YEARS = 10
_SEASON_DAYS = SEASON_YEARS * 262
"""No calendar of weekdays has more trading days in those years."""
_DAYS_A_MONTH = 365.25 / 12
_LONGEST_HOLIDAY = 14 * DAY
_HEAVY = 1.75
"""Deviations of log volume above its month's mean that mark a day of news: about one day in twenty."""
_SOON = 8
"""Trading days within which a report counts as near."""


def _ranked(*columns: np.ndarray) -> np.ndarray:
    return normal_scores(np.stack(columns)).T


def _anniversaries(dates: np.ndarray, months_ago: Sequence[int]) -> np.ndarray:
    """The row that followed today's date, so many calendar months ago. Those that `dates` lack are left out."""
    then = dates[-1] - (np.array(months_ago) * _DAYS_A_MONTH).astype(int) * DAY
    rows = dates.searchsorted(then, side="right")
    return rows[(dates[rows] - then <= _LONGEST_HOLIDAY) & (rows + MONTH < len(dates))]


def _after_anniversaries(panel: np.ndarray, today: Today, months_ago: Sequence[int], days: int = MONTH) -> np.ndarray:
    """Each stock's sum of a year's panel over the coming `days`, as they were so many months ago."""
    rows = _anniversaries(today.year.dates, months_ago)
    return panel[(rows[:, None] + np.arange(days)).ravel()].sum(axis=0)


def _trend(today: Today) -> np.ndarray:
    prices = today.year.prices
    spans = (0, WEEK), (0, MONTH), (MONTH, HALF_YEAR), (MONTH, YEAR), (HALF_YEAR, YEAR)
    gains = [prices[-1 - end] / prices[-1 - start] for end, start in spans]
    return _ranked(*gains, prices[-1] / prices.max(axis=0), np.sign(today.year.returns).sum(axis=0))


def _residual(today: Today) -> np.ndarray:
    spans = slice(-WEEK, None), slice(-MONTH, None), slice(-QUARTER, -MONTH), slice(-YEAR, -MONTH)
    return _ranked(*(today.year.residuals[span].sum(axis=0) for span in spans))


def _risk(today: Today) -> np.ndarray:
    year = today.year
    month = year.residuals[-MONTH:]
    skew = np.einsum("ds,ds,ds->s", year.residuals, year.residuals, year.residuals)
    best_days = np.sort(month, axis=0)[-3:].sum(axis=0)
    return _ranked(root_mean_square(year.returns), year.beta, root_mean_square(month), best_days, skew)


def _seasons(today: Today) -> np.ndarray:
    bars, stocks, residuals = today.bars, today.stocks, today.year.residuals
    dates, marks = bars.dates[-_SEASON_DAYS:], bars.mark[-_SEASON_DAYS:]
    rows = _anniversaries(dates, range(12, 12 * SEASON_YEARS + 1, 12))[:, None]
    listed = bars.age[-1, stocks] >= len(dates) - rows
    gains = np.divide(marks[rows + MONTH, stocks], marks[rows, stocks], out=np.full(listed.shape, np.nan), where=listed)
    return _ranked(
        _after_anniversaries(residuals, today, [12]),
        _after_anniversaries(residuals, today, [3, 6, 9]),
        known_normal_scores(gains).sum(axis=0),
    )


def _abnormal_volume(today: Today) -> tuple[np.ndarray, np.ndarray]:
    """Log dollar volume [day, stock] less the stock's mean and the day's, 0 where unknown, and who has any."""
    if today.bars.dollar_volume is None:
        raise DataError("The model was fitted on inputs made of volume, which these prices lack. Add a volume column.")
    volume = today.bars.dollar_volume[-HISTORY:].take(today.stocks, axis=1)
    known = volume > 0
    days = known.sum(axis=0, dtype=np.float32)
    logs = np.log(volume, out=np.zeros(volume.shape, np.float32), where=known)
    logs -= logs.sum(axis=0) / np.maximum(days, 1)
    logs *= known
    logs -= logs.sum(axis=1, keepdims=True) / np.maximum(known.sum(axis=1, dtype=np.float32, keepdims=True), 1)
    logs *= known
    return logs, days > 0


def _volume(today: Today) -> np.ndarray:
    volume, has_volume = _abnormal_volume(today)
    week, month, quarter, half_year = (volume[-days:].mean(axis=0) for days in (WEEK, MONTH, QUARTER, HALF_YEAR))
    levels = [week - quarter, month - half_year, quarter, volume[-QUARTER:].std(axis=0)]

    by_month = volume.reshape(-1, MONTH, len(today.stocks))
    surprise = (by_month - by_month.mean(axis=1, keepdims=True)).reshape(volume.shape)
    surprise /= root_mean_square(surprise)
    heavy = today.year.residuals * (surprise > _HEAVY)
    quiet = today.year.residuals[-QUARTER:] - heavy[-QUARTER:]
    moves = [heavy[-days:].sum(axis=0) for days in (MONTH, QUARTER, HISTORY)]
    moves += [quiet[-days:].sum(axis=0) for days in (WEEK, MONTH, QUARTER)]

    # Firms report on much the same dates each quarter, so past spikes foretell the next report.
    spikes, quarters = np.square(np.maximum(surprise - 1, 0)), [3, 6, 9, 12]
    spikes /= root_mean_square(spikes)
    reports = [_after_anniversaries(spikes, today, *when) for when in ((quarters,), ([12],), (quarters, _SOON))]
    return known_normal_scores(np.where(has_volume, np.stack([*levels, *moves, *reports]), np.nan)).T


def _names(prefix: str, endings: str) -> tuple[str, ...]:
    return tuple(f"{prefix}_{ending}" for ending in endings.split())


WIDE_GROUPS = {
    "trend": Group(_names("trend", "week month months_2_6 months_2_12 months_7_12 of_high up_days"), _trend),
    "residual_returns": Group(_names("residual", "week month months_2_3 months_2_12"), _residual),
    "risk": Group(_names("risk", "volatility beta month best_days skew"), _risk),
    "seasons": Group(_names("season", "year quarters decade"), _seasons, lookback=_SEASON_DAYS),
    "volume": Group(
        _names("abnormal_volume", "week month quarter spread")
        + _names("heavy_days", "month quarter year")
        + _names("quiet_days", "week month quarter")
        + _names("spikes", "quarters year soon"),
        _volume,
        needs_volume=True,
    ),
}
