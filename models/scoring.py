"""A forecaster's scores on every day of a period, and how good they were."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np
import pandas as pd

from switchnet.feeds.bars import Bars
from switchnet.models.baselines import Recorded
from switchnet.models.forecaster import Daily, Forecast, Forecaster
from switchnet.models.inputs.labels import forward_returns
from switchnet.models.signal import COLUMNS, cross_entropy, judge
from switchnet.models.walkforward import WalkForward
from switchnet.progress import Track, silent
from switchnet.threads import thread_map

SEEDS_SHOWN = 5
"""Members of an ensemble that are also judged alone."""


@dataclass(frozen=True, eq=False)
class Alone:
    """One member of an ensemble, judged by itself."""

    seed: int
    rank_ic: float
    decided: Recorded


@dataclass(frozen=True, eq=False)
class Scored:
    """`scores` has date, ticker and score. `ModelResult` describes the other tables."""

    scores: pd.DataFrame
    signal: pd.DataFrame
    mask: pd.DataFrame | None = None
    training: pd.DataFrame | None = None
    decay: pd.DataFrame | None = None
    importance: pd.DataFrame | None = None
    decided: Recorded | None = None
    """The forecasts of the decision days."""
    alone: list[Alone] = field(default_factory=list)


def _index(bars: Bars, days: Collection[int]) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(bars.dates[list(days)].astype("datetime64[ns]"), name="date")


def _table(bars: Bars, forecasts: Mapping[int, Forecast]) -> pd.DataFrame:
    ordered = dict(sorted(forecasts.items()))
    stocks = np.concatenate([np.empty(0, int), *(forecast.stocks for forecast in ordered.values())])
    return pd.DataFrame(
        {
            "date": _index(bars, ordered).repeat([len(forecast.stocks) for forecast in ordered.values()]),
            "ticker": pd.array(bars.tickers, dtype="str").take(stocks),
            "score": np.concatenate([np.empty(0), *(forecast.scores for forecast in ordered.values())]),
        }
    )


def _with_members(forecast: Forecast | None, count: int) -> Forecast | None:
    """Without the logits of the members after the first `count`."""
    if forecast is None or forecast.logits is None:
        return forecast
    return replace(forecast, logits=forecast.logits[:count].copy())


def score_days(
    forecaster: Forecaster,
    walk: WalkForward,
    days: range,
    daily: Daily,
    advance: Callable[[int], None],
    seeds: Collection[int] = (),
    decisions: Collection[int] = (),
) -> Scored:
    """`seeds` name the first members, which are also judged alone. The forecasts of the `decisions` are recorded."""
    bars, horizon = walk.bars, walk.target.horizon
    forecasts: dict[int, Forecast] = {}
    of_decisions: dict[np.datetime64, Forecast | None] = {}
    rows: dict[int, list[float]] = {}
    member_ics: dict[int, np.ndarray] = {}

    def score_day(day: int) -> None:
        forecast = daily(day)
        advance(1)
        if day in decisions:
            of_decisions[bars.dates[day]] = _with_members(forecast, len(seeds))
        if forecast is None or len(forecast.stocks) < 2:
            return
        stocks = forecast.stocks
        forecasts[day] = Forecast(stocks, forecast.scores)  # every day's logits would fill the memory
        logits = np.empty((0, len(stocks))) if forecast.logits is None else forecast.logits[: len(seeds)]
        if day + horizon < len(bars.dates):
            returns = forward_returns(bars, day, stocks, horizon)
            loss = np.nan
            if forecaster.gives_logits and forecast.logits is not None:
                loss = cross_entropy(forecast.logits, returns)
            rows[day], member_ics[day] = judge(forecast.scores, logits, returns, loss)

    thread_map(score_day, days)
    judged = sorted(rows)
    signal = pd.DataFrame([rows[day] for day in judged], _index(bars, judged), list(COLUMNS), float)
    ics = pd.DataFrame([member_ics[day] for day in judged], columns=list(seeds), dtype=float).mean()
    decided = Recorded(forecaster.name, forecaster.universe, of_decisions)
    alone = [Alone(seed, ics[seed], decided.member(slot)) for slot, seed in enumerate(seeds)]
    return Scored(_table(bars, forecasts), signal, decided=decided, alone=alone)


def score(forecaster: Forecaster, walk: WalkForward, decisions: Collection[int] = (), track: Track = silent) -> Scored:
    seeds = forecaster.seeds[:SEEDS_SHOWN] if len(forecaster.seeds) > 1 else ()
    daily, advance = forecaster.daily(walk), track(f"Scoring {forecaster.name}", len(walk.scored))
    with forecaster.scoring():
        scored = score_days(forecaster, walk, walk.scored, daily, advance, seeds, set(decisions))
        return replace(scored, mask=_mask(forecaster, walk), training=_curves(forecaster))


def _mask(forecaster: Forecaster, walk: WalkForward) -> pd.DataFrame | None:
    """The first member's switch on each scored day."""
    parts = []
    for fit, served in groupby(walk.scored, lambda day: forecaster.fit_for(walk.bars.dates[day])):
        days = list(served)
        masks = None if fit is None else fit.ensemble.masks(walk.dataset(forecaster.inputs).market[days])
        if masks is not None:
            units = [f"unit_{unit + 1}" for unit in range(masks.shape[2])]
            parts.append(pd.DataFrame(masks[0], _index(walk.bars, days), units, float))
    return pd.concat(parts) if parts else None


def _curves(forecaster: Forecaster) -> pd.DataFrame | None:
    parts = []
    for fit in forecaster.fits:
        curves = fit.ensemble.curves()
        if curves is None:
            return None
        for seed, (step, loss, validation) in zip(forecaster.seeds, curves.astype(float).mT, strict=True):
            columns = {"step": step.astype(int), "loss": loss, "validation_loss": validation}
            parts.append(pd.DataFrame({"year": fit.period.year, "seed": seed, **columns}))
    return pd.concat(parts, ignore_index=True) if parts else None
