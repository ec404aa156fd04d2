"""A user's features as inputs: a stock's are ranked each day, and the market's are left for the fit to scale."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from switchnet.errors import DataError
from switchnet.feeds.bars import Bars
from switchnet.feeds.features import Features
from switchnet.models.ranks import known_normal_scores

VIX_INPUTS = 23


def _today(features: Features | None, stocks: np.ndarray, columns: Sequence[str], flag: str) -> np.ndarray:
    present = () if features is None else features.columns
    lacking = [column for column in columns if column not in present]
    if features is None or lacking:
        raise DataError(f"The model was fitted on the feature {lacking[0]}, which the data lacks. Give {flag}.")
    return features.today(stocks)[:, [present.index(column) for column in columns]]


def stock_features(bars: Bars, stocks: np.ndarray, columns: Sequence[str]) -> np.ndarray:
    """[stock, column]: normal scores among the stocks that have a value, and 0 for the others."""
    return known_normal_scores(_today(bars.features, stocks, columns, "--features").T).T


def market_features(bars: Bars, columns: Sequence[str]) -> np.ndarray:
    """[column], NaN where unknown."""
    return _today(bars.market_features, np.zeros(1, int), columns, "--market-features")[0]


def market_emphasis(inputs: int, own: int) -> np.ndarray:
    """[input]: the deviation to which each market input is scaled. The last `own` are the user's.

    VIX enters 23 times over, so the noise of training averages out of it. A lone feature would be drowned beside it,
    and lose any comparison. So the user's features together get as much variance as VIX has.
    """
    return np.r_[np.ones(inputs - own), np.full(own, max(VIX_INPUTS / max(own, 1), 1) ** 0.5)]


def refuse_unknown_market_features(model: str, columns: Sequence[str], dates: np.ndarray, inputs: np.ndarray) -> None:
    """`inputs` are the market's, [date, input]. The user's `columns` are the last of them."""
    unknown = np.isnan(inputs[:, inputs.shape[1] - len(columns) :])
    if unknown.any():
        column = int(unknown.any(axis=0).argmax())
        days = dates[unknown[:, column]]
        when = f"on {days[0]}" if len(days) == 1 else f"on {len(days):,} days from {days[0]} to {days[-1]}"
        raise DataError(
            f"{model} needs the market feature {columns[column]} on every day that it learns from or scores, and it is "
            f"unknown {when}. Extend --market-features, raise --feature-max-age, or move --start or --end."
        )
