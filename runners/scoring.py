"""A forecaster's scores on every day of a period, and how good they were."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from switchnet.feeds.bars import MONTH
from switchnet.feeds.market import Market
from switchnet.models.forecaster import Forecast
from switchnet.models.inputs.labels import forward_returns
from switchnet.models.signal import COLUMNS, rank_ics, signal_row
from switchnet.threads import thread_map

SEEDS_SHOWN = 5
"""Members of an ensemble that are also judged alone."""


@dataclass(frozen=True, eq=False)
class Scored:
    scores: pd.DataFrame
    """date, ticker, score."""
    signal: pd.DataFrame
    mask: pd.DataFrame | None = None
    training: pd.DataFrame | None = None
    alone: dict[int, tuple[float, pd.DataFrame]] = field(default_factory=dict)
    """By seed: its rank IC, and its scores on the decision days."""


def _table(market: Market, days: dict[int, tuple[np.ndarray, np.ndarray]]) -> pd.DataFrame:
    stocks, scores = zip(*days.values(), (np.empty(0, int), np.empty(0)), strict=True)
    return pd.DataFrame({
        "date": market.dates[list(days)].repeat([len(part) for part in stocks[:-1]]),
        "ticker": pd.array(market.tickers, dtype="str").take(np.concatenate(stocks)),
        "score": np.concatenate(scores),
    })  # fmt: skip


def score_days(
    market: Market,
    days: range,
    forecast_on: Callable[[int], Forecast | None],
    seeds: list[int],
    decisions: set[int],
    advance: Callable[[int], None],
) -> Scored:
    """`seeds` are those of a network's members, or empty."""
    seeds = seeds[:SEEDS_SHOWN] if len(seeds) > 1 else []
    bars, scores, members, rows, member_ics = market.bars, {}, {}, {}, {}

    def judge(day: int) -> None:
        forecast = forecast_on(day)
        advance(1)
        if forecast is None or len(forecast.stocks) < 2:
            return
        scores[day] = forecast.stocks, forecast.scores
        logits = None if forecast.logits is None or not seeds else forecast.logits[: len(seeds)].copy()
        if logits is not None and day in decisions:
            members[day] = logits
        if day + MONTH < len(bars.dates):
            returns = forward_returns(bars, day, forecast.stocks)
            rows[day] = signal_row(forecast.scores, forecast.logits, returns)
            member_ics[day] = np.empty(0) if logits is None else rank_ics(logits, returns)

    thread_map(judge, days)
    judged = sorted(rows)
    signal = pd.DataFrame([rows[day] for day in judged], market.dates[judged].rename("date"), list(COLUMNS), float)
    ics = pd.DataFrame([member_ics[day] for day in judged], columns=seeds, dtype=float).mean()
    alone = {
        seed: (ics[seed], _table(market, {day: (scores[day][0], members[day][slot]) for day in sorted(members)}))
        for slot, seed in enumerate(seeds)
    }
    return Scored(_table(market, dict(sorted(scores.items()))), signal, alone=alone)
