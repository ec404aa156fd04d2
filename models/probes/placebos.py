"""The audit's placebos: a model fed what should be useless must do no better than chance."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtr

from switchnet.models.forecaster import Forecast, Forecaster
from switchnet.models.inputs.labels import forward_returns
from switchnet.models.signal import rank_ics
from switchnet.models.walkforward import WalkForward
from switchnet.progress import Track

SHUFFLES = 8
LEVEL = 0.001
LEAST_IC = 0.01
"""Below this, a tilt that all the shuffles happen to share is no sign of a leak."""


@dataclass(frozen=True)
class Shuffled:
    rank_ic: float
    """The mean over the shuffles."""
    p: float
    """One-sided."""

    @property
    def leaks(self) -> bool:
        return self.p < LEVEL and self.rank_ic > LEAST_IC


def judged_days(forecaster: Forecaster, walk: WalkForward) -> np.ndarray:
    """Every fifth day whose forward return is known: neighbours share most of their future."""
    return walk.dataset(forecaster.inputs).usable(walk.scored[: -walk.target.horizon])[::5]


def shuffled_labels(forecaster: Forecaster, walk: WalkForward, seed: int, track: Track) -> Shuffled:
    """Fit the first fold on labels shuffled within each day. Is the out-of-sample IC still significantly positive?

    One such model leans on some input by chance, so its IC can be far from zero. Only their mean must not be.
    """
    data, fold, random = walk.dataset(forecaster.inputs), walk.folds[0], np.random.default_rng(seed)
    targets = np.tile(data.targets[:, : data.starts[fold.cutoff]], (SHUFFLES, 1))
    for day in data.usable(range(fold.train.start, fold.cutoff)):
        random.permuted(targets[:, data.rows(day)], axis=1, out=targets[:, data.rows(day)])
    shuffled = walk.using([fold], forecaster.inputs, replace(data, targets=targets))
    (fit,) = forecaster.afresh(range(SHUFFLES)).fit(shuffled, track, cached=False).fits

    def member_ics(day: int) -> np.ndarray:
        inputs = data.inputs(day)
        return rank_ics(fit.logits(inputs), forward_returns(walk.bars, day, inputs.stocks, walk.target.horizon))

    with forecaster.scoring():
        ics = np.mean([member_ics(day) for day in judged_days(forecaster, walk)], axis=0)
    error = max(ics.std(ddof=1) / np.sqrt(SHUFFLES), 1e-12)
    return Shuffled(float(ics.mean()), float(stdtr(SHUFFLES - 1, -ics.mean() / error)))


def wrong_dates(forecaster: Forecaster, walk: WalkForward, seed: int) -> tuple[float, float]:
    """The rank IC with the right market inputs, and with another day's. The gap is what the switch adds."""
    data, days = walk.dataset(forecaster.inputs), judged_days(forecaster, walk)

    def rank_ic(day: int, market_day: int) -> float:
        fit, inputs = forecaster.fit_for(walk.bars.dates[day]), data.inputs(day)
        assert fit is not None
        forecast = Forecast.of_members(inputs.stocks, fit.logits(replace(inputs, market=data.market[market_day])))
        return rank_ics(forecast.scores[None], forward_returns(walk.bars, day, inputs.stocks, walk.target.horizon))[0]

    others = np.random.default_rng(seed).permutation(days)
    with forecaster.scoring():
        return float(np.mean(list(map(rank_ic, days, days)))), float(np.mean(list(map(rank_ic, days, others))))
