"""The audit's placebos: a network fed what should be useless must do no better than chance."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.special import stdtr

from switchnet.feeds.bars import MONTH
from switchnet.models.fitted import Fit, Fitted
from switchnet.models.inputs.labels import forward_returns
from switchnet.models.neural.batches import Member
from switchnet.models.neural.devices import choose_device
from switchnet.models.neural.fitting import train_members
from switchnet.models.signal import rank_ics
from switchnet.runners.experiment import Experiment

SHUFFLES = 8
LEVEL = 0.001
LEAST_IC = 0.01
"""Below this, a tilt that all the shuffles happen to share is no sign of a leak."""
_TOO_SHORT = "The run is too short to have 20-day returns."


def _judged_days(experiment: Experiment) -> np.ndarray:
    """Every fifth day: neighbours share most of their future."""
    return experiment.dataset.usable(experiment.scored_days[:-MONTH])[::5]


def shuffled_labels(experiment: Experiment, name: str) -> tuple[bool, str]:
    """Fit the first fold on labels shuffled within each day. Is the out-of-sample IC still significantly positive?

    One such network leans on some input by chance, so its IC can be far from zero. Only their mean must not be.
    """
    data, fold, bars = experiment.dataset, experiment.folds[0], experiment.bars
    if not len(days := _judged_days(experiment)):
        return False, _TOO_SHORT
    random, rows = np.random.default_rng(experiment.settings.seed), data.starts[fold.cutoff]
    targets = np.tile(data.target[:rows], (SHUFFLES, 1))
    for day in data.usable(range(fold.train.start, fold.cutoff)):
        random.permuted(targets[:, data.rows(day)], axis=1, out=targets[:, data.rows(day)])
    train, validate = data.usable(fold.train), data.usable(fold.validate)
    members = [Member(shuffle, fold.year, train, validate, shuffle * rows) for shuffle in range(SHUFFLES)]
    network, recipe = experiment.networks[name], experiment.settings.recipe(name)
    device = choose_device(experiment.settings.device)
    advance = experiment.track(f"Training {name} on shuffled labels", SHUFFLES * recipe.steps)
    trained = train_members(network, replace(data, target=targets.ravel()), members, recipe, device, advance)
    fit = Fit.of(fold, bars, trained)
    model = Fitted(name, experiment.universe, network, recipe, range(SHUFFLES), [fit], device)
    with model.scoring():
        forecasts = ((day, model.predict(fit, data.inputs(day))) for day in days)
        ics = np.mean([rank_ics(f.logits, forward_returns(bars, day, f.stocks)) for day, f in forecasts], axis=0)  # type: ignore[arg-type]
    error = max(ics.std(ddof=1) / np.sqrt(SHUFFLES), 1e-12)
    p = float(stdtr(SHUFFLES - 1, -ics.mean() / error))
    failed = p < LEVEL and ics.mean() > LEAST_IC
    return failed, f"Over {SHUFFLES} shuffles the mean rank IC is {ics.mean():.3f} (one-sided p = {p:.3f})."


def wrong_dates(experiment: Experiment, model: Fitted) -> str:
    """Score each day with another day's market inputs. What the IC loses is what the switch was adding."""
    data, bars = experiment.dataset, experiment.bars
    if not len(days := _judged_days(experiment)):
        return _TOO_SHORT
    others, ics = np.random.default_rng(experiment.settings.seed).permutation(days), []
    with model.scoring():
        for day, other in zip(days, others, strict=True):
            fit, inputs = model.fit_for(bars.dates[day]), data.inputs(day)
            assert fit is not None
            scores = [model.predict(fit, replace(inputs, market=data.market[at])).scores for at in (day, other)]
            ics.append(rank_ics(np.stack(scores), forward_returns(bars, day, inputs.stocks)))
    right, wrong = np.mean(ics, axis=0)
    return f"The rank IC is {right:.3f} with the right market inputs, and {wrong:.3f} with another day's."
