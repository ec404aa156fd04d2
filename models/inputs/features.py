"""A model's inputs on one day (section 4.1), from a window of bars that ends on that day.

Training, the backtest and tomorrow's orders all call `day_inputs`, one day at a time, so none can see a later bar.

Inputs come in named groups. A saved fit lists the names of its own, and is always scored with those. So a group's
meaning never changes: another meaning is another name.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from switchnet.feeds.bars import HISTORY, MONTH, Bars
from switchnet.feeds.calendar import DAY, USUAL_YEAR
from switchnet.models.inputs import user
from switchnet.models.inputs.groups import Group, Today
from switchnet.models.inputs.wide import SEASON_YEARS, WIDE_GROUPS
from switchnet.models.ranks import normal_scores, z_scores
from switchnet.models.recipes import Recipe

DAILY, MONTHLY = slice(0, 20), slice(20, 32)
"""Columns of the returns: daily lags 1 to 20, then monthly lags 2 to 13."""
_PRICE_ROWS = -1 - np.r_[0:MONTH, MONTH : HISTORY + 1 : MONTH]
"""The closes between those returns, newest first."""
_VIX_DAYS, _PREMIUM_MONTHS = 23, 6
_LEAST_VARIANCE = 1e-6
"""An index that stands still for a month must not give a log of zero."""


def _returns(today: Today) -> np.ndarray:
    prices = today.bars.mark[_PRICE_ROWS].take(today.stocks, axis=1)
    if today.paper_inputs:
        return z_scores(np.vstack([prices[DAILY] / prices[MONTH], prices[MONTHLY] / prices[-1]])).T
    return normal_scores(prices[:-1] / prices[1:] - 1).T


def _january(today: Today) -> np.ndarray:
    middle_of_holding_month = (today.bars.dates[-1] + 14 * DAY).item()
    return np.full((len(today.stocks), 1), middle_of_holding_month.month == 1)


def variance_inputs(index: np.ndarray | None, vix: np.ndarray | None, paper_inputs: bool) -> np.ndarray:
    """Variances of months t-2 to t-13, 23 days of VIX squared, and risk premiums of t-1 to t-6, newest first.

    All are annual variances: levels if `paper_inputs`, else logs. NaN where the series are absent or too short.
    """
    if index is None or vix is None or len(index) <= HISTORY:
        return np.full(len(MARKET_GROUPS["variance"].columns), np.nan, np.float32)
    squares = np.diff(np.log(index[-HISTORY - 1 :]))[::-1] ** 2
    realised = USUAL_YEAR * squares.reshape(-1, MONTH).mean(axis=1)
    implied = (vix[: -_PREMIUM_MONTHS * MONTH : -1] / 100) ** 2
    if not paper_inputs:
        realised, implied = np.log(np.maximum(realised, _LEAST_VARIANCE)), np.log(implied)
    premiums = implied[::MONTH] - realised[:_PREMIUM_MONTHS]
    return np.concatenate([realised[1:], implied[:_VIX_DAYS], premiums], dtype=np.float32)


def _variance(today: Today) -> np.ndarray:
    return variance_inputs(today.bars.index, today.bars.vix, today.paper_inputs)


def _lags(name: str, first: int, last: int) -> tuple[str, ...]:
    return tuple(f"{name}_{lag}" for lag in range(first, last + 1))


PAPER_GROUPS = {
    "returns": Group(_lags("day", 1, 20) + _lags("month", 2, 13), _returns),
    "january": Group(("january",), _january),
}
STOCK_GROUPS = PAPER_GROUPS | WIDE_GROUPS
MARKET_GROUPS = {
    "variance": Group(
        _lags("variance", 2, 13) + _lags("vix", 1, _VIX_DAYS) + _lags("premium", 1, _PREMIUM_MONTHS), _variance
    ),
}


@dataclass(frozen=True)
class InputSpec:
    """Which inputs a fit reads, in order.

    >>> len(InputSpec().stock_columns), len(InputSpec().market_columns)
    (33, 41)
    """

    paper_inputs: bool = False
    """Cumulated, z-scored returns and variances in levels, in place of normal scores and logs."""
    stock: tuple[str, ...] = tuple(PAPER_GROUPS)
    market: tuple[str, ...] = ("variance",)
    features: tuple[str, ...] = ()
    market_features: tuple[str, ...] = ()
    """The user's own columns, which follow the groups."""

    @classmethod
    def for_data(cls, bars: Bars, recipe: Recipe) -> InputSpec:
        """The recipe's inputs that the data can give, and every feature that the user has given."""
        groups = STOCK_GROUPS if recipe.inputs == "wide" else PAPER_GROUPS
        has_volume = bars.dollar_volume is not None
        return cls(
            paper_inputs=recipe.paper_inputs,
            stock=tuple(name for name, group in groups.items() if has_volume or not group.needs_volume),
            features=() if bars.features is None else bars.features.columns,
            market_features=() if bars.market_features is None else bars.market_features.columns,
        )

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> InputSpec:
        tuples: dict[str, Any] = {key: tuple(value) for key, value in stored.items() if isinstance(value, list)}
        return cls(**stored | tuples)

    @property
    def lookback(self) -> int:
        """The most earlier days that any of them reads. A stock needs only HISTORY of them to be scored."""
        groups = [*(STOCK_GROUPS[name] for name in self.stock), *(MARKET_GROUPS[name] for name in self.market)]
        return max(group.lookback for group in groups)

    @property
    def stock_columns(self) -> list[str]:
        return [*(column for name in self.stock for column in STOCK_GROUPS[name].columns), *self.features]

    @property
    def market_columns(self) -> list[str]:
        return [*(column for name in self.market for column in MARKET_GROUPS[name].columns), *self.market_features]


def left_out(bars: Bars, recipe: Recipe) -> list[str]:
    """What the recipe asks for and cannot have, a sentence each."""
    notes, years = [], (bars.dates[-1] - bars.dates[0]) // (365 * DAY)
    if recipe.inputs == "wide" and bars.dollar_volume is None:
        count = sum(len(group.columns) for group in WIDE_GROUPS.values() if group.needs_volume)
        notes.append(f"The data has no volume, so the {count} inputs that are made of it are left out.")
    if recipe.inputs == "wide" and years < SEASON_YEARS:
        notes.append(f"The seasonal input reads up to {SEASON_YEARS} earlier years, and this data has only {years}.")
    if recipe.label == "residual" and bars.sectors is None:
        notes.append("The data has no sectors, so the residual label allows for beta and volatility alone.")
    if recipe.label != "residual" and recipe.momentum_prior:
        notes.append("--momentum-prior is left out, as it is a part of --label residual.")
    return notes


@dataclass(frozen=True)
class Inputs:
    """One day's."""

    stocks: np.ndarray
    """Columns of the bars."""
    stock: np.ndarray
    """float32 [stock, input], normalised across `stocks`."""
    market: np.ndarray
    """float32 [input], not yet scaled."""


def day_inputs(bars: Bars, stocks: np.ndarray, spec: InputSpec) -> Inputs:
    today = Today(bars, stocks, spec.paper_inputs)
    market = [MARKET_GROUPS[name].build(today) for name in spec.market]
    if spec.market_features:
        market.append(user.market_features(bars, spec.market_features))
    if not len(stocks):
        return Inputs(stocks, np.empty((0, len(spec.stock_columns)), np.float32), np.hstack(market, dtype=np.float32))
    stock = [STOCK_GROUPS[name].build(today) for name in spec.stock]
    if spec.features:
        stock.append(user.stock_features(bars, stocks, spec.features))
    return Inputs(stocks, np.hstack(stock, dtype=np.float32), np.hstack(market, dtype=np.float32))
