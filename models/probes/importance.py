"""Which inputs a trained model's scores come from. A fit is asked only for logits, so any learner will do."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from switchnet.models.fits import Fit
from switchnet.models.forecaster import Forecaster
from switchnet.models.inputs.features import DAILY, MARKET_GROUPS, MONTHLY, STOCK_GROUPS, Inputs, InputSpec
from switchnet.models.ranks import z_scores
from switchnet.models.walkforward import WalkForward
from switchnet.threads import thread_map

SAMPLED_DAYS, SAMPLED_STOCKS = 60, 200
_LEAST_PATHS = 2000
"""Orders of the inputs that one stock's drivers are averaged over. A small universe is walked several times."""


@dataclass(frozen=True)
class InputGroup:
    label: str
    columns: range
    of_market: bool = False


def input_groups(spec: InputSpec) -> list[InputGroup]:
    """The spec's groups, with the returns split into days and months, and each of the user's features alone."""
    stock = []
    for name in spec.stock:
        if name == "returns":
            stock += [("daily returns", DAILY.stop - DAILY.start), ("monthly returns", MONTHLY.stop - MONTHLY.start)]
        else:
            stock.append((name.replace("_", " "), len(STOCK_GROUPS[name].columns)))
    stock += [(f"feature {name}", 1) for name in spec.features]
    market = [(f"market {name.replace('_', ' ')}", len(MARKET_GROUPS[name].columns)) for name in spec.market]
    market += [(f"market feature {name}", 1) for name in spec.market_features]
    groups = []
    for sizes, of_market in ((stock, False), (market, True)):
        first = 0
        for label, size in sizes:
            groups.append(InputGroup(label, range(first, first + size), of_market))
            first += size
    return groups


def importance(forecaster: Forecaster, walk: WalkForward) -> pd.DataFrame | None:
    """Columns date, group and importance, on evenly spaced days. None for a model with no fits.

    A group's inputs are swapped for those of other stocks on another day. Its importance is one less the correlation
    of the scores before and after: for independent inputs, the share of the scores' variance that needs the group.
    """
    if not forecaster.fits:
        return None
    data, dates = walk.dataset(forecaster.inputs), walk.bars.dates
    fits = {day: fit for day in data.usable(walk.scored).tolist() if (fit := forecaster.fit_for(dates[day]))}
    if len(fits) < 2:
        return None
    days = np.array(list(fits))[np.unique(np.linspace(0, len(fits) - 1, SAMPLED_DAYS).round().astype(int))]
    groups = [group for group in input_groups(forecaster.inputs) if forecaster.uses_market or not group.of_market]

    def on_day(place: int) -> np.ndarray:
        random = np.random.default_rng(place)
        other = days[(place + random.integers(1, len(days))) % len(days)]
        return _losses(fits[days[place]], data.inputs(days[place]), data.inputs(other), groups, random)

    with forecaster.scoring():
        losses = thread_map(on_day, range(len(days)))
    return pd.DataFrame(
        {
            "date": dates[days].astype("datetime64[ns]").repeat(len(groups)),
            "group": [group.label for group in groups] * len(days),
            "importance": np.concatenate(losses),
        }
    )


def _losses(
    fit: Fit, today: Inputs, other: Inputs, groups: list[InputGroup], random: np.random.Generator
) -> np.ndarray:
    """One day's importance of each group. Those of stocks come first."""
    rows = random.permutation(len(today.stocks))[:SAMPLED_STOCKS]
    stocks, own = today.stocks[rows], today.stock[rows]
    donors = other.stock[random.integers(len(other.stocks), size=len(rows))]
    versions = [own, *(_with(own, donors, group.columns) for group in groups if not group.of_market)]
    stacked = Inputs(np.tile(stocks, len(versions)), np.vstack(versions), today.market)
    logits = np.hsplit(fit.logits(stacked), len(versions))
    for group in groups:
        if group.of_market:
            logits.append(fit.logits(Inputs(stocks, own, _with(today.market, other.market, group.columns))))
    before, *after = z_scores(np.array([z_scores(members).mean(axis=0) for members in logits]))
    return np.square(np.array(after) - before).mean(axis=1) / 2  # one less their correlation, and exactly 0 if equal


def _with(own: np.ndarray, other: np.ndarray, columns: range) -> np.ndarray:
    mixed = own.copy()
    mixed[..., columns] = other[..., columns]
    return mixed


def drivers(fit: Fit, inputs: Inputs, row: int) -> np.ndarray:
    """Each stock input's part in the score of one row of the day's `inputs`. The parts add up to the score.

    They are Shapley values against the day's universe, whose mean score is zero: every stock is turned into this one,
    an input at a time in a random order, and each input is credited with the mean change that it made.
    """
    logits = fit.logits(inputs)
    deviation = logits.std(axis=1, keepdims=True)
    scale = np.divide(1, deviation, out=np.zeros_like(deviation), where=deviation > 0)
    repeats = -(-_LEAST_PATHS // len(inputs.stocks))
    walkers = Inputs(np.tile(inputs.stocks, repeats), np.tile(inputs.stock, (repeats, 1)), inputs.market)
    paths, width = walkers.stock.shape
    orders = np.random.default_rng(0).permuted(np.tile(np.arange(width), (paths, 1)), axis=1)
    parts, before = np.zeros(width), np.tile((logits * scale).mean(axis=0), repeats)
    for columns in orders.T:
        walkers.stock[np.arange(paths), columns] = inputs.stock[row, columns]
        after = (fit.logits(walkers) * scale).mean(axis=0)
        parts += np.bincount(columns, after - before, width)
        before = after
    return parts / paths
