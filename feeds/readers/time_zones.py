"""Dates that a change of time zone has moved by a day. Midnight on Monday in Tokyo is still Sunday in UTC."""

from __future__ import annotations

import numpy as np

from switchnet.feeds.calendar import DAY, SUNDAY_EXCHANGES, fitting_calendar, nyse_days

_MOST = 0.8
"""A shift moves every week. Holidays and gaps make a few weeks of any market look moved."""


def _has(dates: np.ndarray, present: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """[wanted date, stock]: whether the stock has an entry that day."""
    rows = dates.searchsorted(wanted).clip(max=len(dates) - 1)
    return present[rows] & (dates[rows] == wanted)[:, None]


def _fits_a_sunday_exchange(dates: np.ndarray) -> bool:
    if np.isin(dates + DAY, nyse_days(dates[0], dates[-1] + DAY)).all():
        return False
    return fitting_calendar(dates) in SUNDAY_EXCHANGES


def shifted_date(dates: np.ndarray, present: np.ndarray) -> tuple[int, int] | None:
    """The row and column of a weekend entry that belongs to a weekday, if the table has such entries.

    `present` is [date, stock]. A shifted week starts on a Sunday and lacks its Friday and Saturday, or ends on a
    Saturday and lacks its Sunday and Monday. A seven-day market lacks none, and weekly data has no weekdays.
    """
    for weekday, inward in (("Sun", DAY), ("Sat", -DAY)):
        rows = np.flatnonzero(np.is_busday(dates, weekmask=weekday))
        if len(rows) < 2:
            continue
        edges = dates[rows]
        midweek = _has(dates, present, edges + 2 * inward) & _has(dates, present, edges + 3 * inward)
        far_end = _has(dates, present, edges + 5 * inward) | _has(dates, present, edges + 6 * inward)
        weeks = present[rows] & midweek
        moved = weeks & ~far_end
        shifted = moved.sum(axis=0) >= np.maximum(2, _MOST * weeks.sum(axis=0))
        # In a market that is open at weekends, a new or thin listing may miss a few days by chance.
        if 2 * moved.sum() > weeks.sum() and shifted.any() and not _fits_a_sunday_exchange(dates):
            stock = int(shifted.argmax())
            return int(rows[moved[:, stock].argmax()]), stock
    return None
