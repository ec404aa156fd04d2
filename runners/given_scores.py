"""A user's scores, put on trading days and on the rebalances.

Each rebalance takes the newest scores, which may be a few days old at most. So no book is ever held, and counted,
for want of newer scores: a gap is refused, and the test ends where the scores do.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from switchnet.errors import DataError
from switchnet.feeds.market import Market
from switchnet.feeds.readers.scores import Scores, read_scores
from switchnet.feeds.sources import Source
from switchnet.models.manifest import GIVEN
from switchnet.models.registry import SCORES
from switchnet.runners.settings import Settings

MAX_AGE = 5
"""Trading days for which scores may decide a rebalance after their own date, so that weekly ones always can."""
MOVED = "Scores on"
"""How the warning of scores dated on closed days begins."""


@dataclass(frozen=True, eq=False)
class GivenScores:
    flag: str
    """How messages name it."""
    table: pd.DataFrame
    """date (as given), ticker, score, and `used_on`: the trading day at whose close they decide."""
    days: np.ndarray
    """The rows of the market that have scores, ascending."""
    notes: tuple[str, ...]

    def source_days(self, decisions: Sequence[int]) -> np.ndarray:
        """For each decision, the row of the scores that it takes, or -1."""
        newest = np.r_[-1, self.days][self.days.searchsorted(decisions, side="right")]
        return np.where(np.asarray(decisions) - newest <= MAX_AGE, newest, -1)

    def for_decisions(self, market: Market, decisions: Sequence[int]) -> GivenScores:
        """With a copy of the newest scores on each decision that has none of its own, where they are fresh enough."""
        pairs = zip(decisions, self.source_days(decisions), strict=True)
        carried = {day: source for day, source in pairs if source not in (day, -1)}
        if not carried:
            return self
        by_day = self.table.groupby("used_on")
        copies = [by_day.get_group(market.dates[old]).assign(used_on=market.dates[day]) for day, old in carried.items()]
        oldest = max(day - source for day, source in carried.items())
        note = (
            f"{len(carried)} rebalances have no scores of their own day in {self.flag}, "
            f"and take ones up to {oldest} days older."
        )
        return replace(self, table=pd.concat([self.table, *copies], ignore_index=True), notes=(*self.notes, note))


def _read(source: Source, settings: Settings, market: Market) -> Scores:
    if isinstance(source, Path) and source.name == GIVEN:  # a run's own copy, with our headers and names
        return read_scores(source, market, dated=False)
    return read_scores(source, market, settings.columns, settings.date_format)


def refuse_closed_days_at_no_lag(settings: Settings, which: str) -> None:
    if not settings.lag:
        raise DataError(
            f"--scores has {which}, which is no trading day, and --lag 0 would trade it at an earlier close. "
            "Date the scores on trading days, or use --lag 1."
        )


def _on_trading_days(name: str, source: Source, settings: Settings, market: Market) -> GivenScores:
    """A closed day's scores stand in for the trading day before, unless it has its own. Only the newest count."""
    scores = _read(source, settings, market)
    table, notes = scores.table, list(scores.notes)
    dates = pd.DatetimeIndex(table["date"].unique()).sort_values()
    dates = dates[(dates >= market.dates[0]) & (dates <= market.dates[-1])]
    rows = market.dates.searchsorted(dates, side="right") - 1
    closed = dates != market.dates[rows]
    chosen = dict(zip(rows[closed], dates[closed], strict=True)) | dict(zip(rows[~closed], dates[~closed], strict=True))
    if moved := [f"{date:%Y-%m-%d}" for row, date in chosen.items() if date != market.dates[row]]:
        refuse_closed_days_at_no_lag(settings, moved[0])
        notes.append(f"{MOVED} {len(moved)} closed days, such as {moved[0]}, decide the trading day before.")
    used_on = pd.Series(market.dates[list(chosen)], pd.DatetimeIndex(list(chosen.values())))
    table = table[table["date"].isin(used_on.index)].reset_index(drop=True)
    table["used_on"] = used_on.reindex(table["date"]).to_numpy()
    return GivenScores(
        "--scores" if name == SCORES else f"--scores {name}", table, np.array(sorted(chosen), int), tuple(notes)
    )


def read_given(settings: Settings, market: Market) -> dict[str, GivenScores]:
    """Each of the user's tables, by the name of its model."""
    return {name: _on_trading_days(name, source, settings, market) for name, source in (settings.scores or {}).items()}


def with_score_dates(settings: Settings, market: Market, given: Mapping[str, GivenScores]) -> Settings:
    """Under `--rebalance scores`, every model of the run decides on each day that any table has."""
    if settings.rebalance != "scores":
        return settings
    days = np.unique(np.concatenate([scores.days for scores in given.values()]))
    if not len(days):
        raise DataError("--scores has no date within the prices, so --rebalance scores has none to trade on.")
    return replace(settings, score_dates=tuple(market.bars.dates[days].tolist()))
