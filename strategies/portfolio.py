"""From scores to target weights: +50% in the top of the ranking and -50% in the bottom.

Stocks tied at a leg's edge share its remaining places equally, so names and row order never decide.
A tie wide enough to reach both legs is in neither, unless it is the whole of one end of the ranking.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from switchnet.errors import DataError, SettingsError
from switchnet.feeds.bars import Bars
from switchnet.models.forecaster import Forecast
from switchnet.models.inputs.exposures import beta_and_volatility, floored, residuals, sector_numbers
from switchnet.models.ranks import normal_scores
from switchnet.strategies.risk import book_volatility
from switchnet.strategies.terms import Terms

LEG = 0.5
MAX_LEVERAGE = 2.0


class Held(NamedTuple):
    """The book at a decision's close, before that day's trades."""

    weights: np.ndarray
    """Of every column of the bars, as signed shares of equity."""
    equity: float


def fewest_stocks(terms: Terms) -> int:
    """The smallest universe in which a leg holds one stock."""
    return math.ceil(1 / terms.quantile - 1e-9)


def check_needs(bars: Bars, terms: Terms) -> list[str]:
    """Refuse a rule that the data cannot serve, and return a warning for one that it serves in part."""
    if bars.sectors is None and terms.rank_within == "sector":
        raise SettingsError("--rank-within sector needs each stock's sector. Give --sectors.")
    if bars.dollar_volume is None and terms.impact:
        raise SettingsError("--impact needs volume, and the prices have none. Add a volume column, or drop --impact.")
    if terms.neutralize and bars.sectors is None:
        return ["The data has no sectors, so scores are neutralised to beta and volatility alone."]
    return []


def check_size(count: int, date: np.datetime64, terms: Terms) -> None:
    if count < fewest_stocks(terms):
        raise DataError(
            f"On {date} only {count} stocks are in the universe, and --quantile {terms.quantile:g} needs "
            f"{fewest_stocks(terms)}. Supply more stocks, loosen --min-price, --min-cap or --min-volume, "
            "or raise --quantile."
        )


def _places(scores: np.ndarray, edge: float, size: int) -> np.ndarray:
    """Each stock's part of a leg of `size` places: one above the `edge`, and an equal part of the rest on it."""
    above, tied = scores > edge, scores == edge
    return above + tied * ((size - np.count_nonzero(above)) / np.count_nonzero(tied))


def leg_weights(scores: np.ndarray, quantile: float) -> np.ndarray:
    """Weights that sum to +0.5 and -0.5, for scores that are not all equal."""
    size = max(int(len(scores) * quantile + 1e-9), 1)
    ordered = np.sort(scores)
    low, high = ordered[size - 1], ordered[-size]
    if low < high:
        long, short = _places(scores, high, size), _places(-scores, -low, size)
    else:
        long, short = (scores > high) | (scores == ordered[-1]), (scores < low) | (scores == ordered[0])
    return LEG * (long / long.sum() - short / short.sum())


def risk_weights(scores: np.ndarray, volatility: np.ndarray) -> np.ndarray:
    """Each stock's score, less their mean, over its volatility. The legs sum to +0.5 and -0.5."""
    raw = (scores - scores.mean()) / volatility
    return LEG * raw / np.where(raw > 0, raw[raw > 0].sum(), -raw[raw < 0].sum())


def neutralise(scores: np.ndarray, beta: np.ndarray, volatility: np.ndarray, sector: np.ndarray) -> np.ndarray:
    """What is left of the scores' normal ranks after least squares on sector (numbered), beta and volatility."""
    return residuals(normal_scores(scores[None])[0], beta, volatility, sector)


def _groups(sector: np.ndarray, date: np.datetime64, terms: Terms) -> list[np.ndarray]:
    """The sets of stocks that are ranked against each other."""
    if terms.rank_within != "sector":
        return [np.arange(len(sector))]
    large = np.flatnonzero(np.bincount(sector) >= max(fewest_stocks(terms) / 2, 2))
    if not len(large):
        raise DataError(f"On {date} no sector has enough stocks to rank. Use broader sectors, or raise --quantile.")
    return [np.flatnonzero(sector == number) for number in large]


def _at_target_volatility(bars: Bars, weights: np.ndarray, target: float) -> np.ndarray:
    recent = book_volatility(bars, weights)
    return weights * min(target / recent, MAX_LEVERAGE) if recent > 0 else weights


def target_weights(bars: Bars, forecast: Forecast, terms: Terms, name: str) -> np.ndarray:
    """A weight for every column of `bars`, on its last day. Every portfolio rule of `Terms` is applied here."""
    date, stocks, scores = bars.dates[-1], forecast.stocks, forecast.scores
    check_size(len(stocks), date, terms)
    by_risk, by_sector = terms.weighting == "risk", terms.neutralize or terms.rank_within == "sector"
    sector = sector_numbers(bars, stocks) if by_sector else np.zeros(len(stocks), int)
    if terms.neutralize or by_risk:
        beta, volatility = beta_and_volatility(bars, stocks)
        risk = floored(volatility)
        scores = neutralise(scores, beta, volatility, sector) if terms.neutralize else normal_scores(scores[None])[0]
    groups = [group for group in _groups(sector, date, terms) if np.ptp(scores[group]) > 0]
    if not groups:
        raise DataError(f"On {date} the scores of {name} are all equal, so they rank nothing. Check the model or file.")
    weights = np.zeros(len(bars.tickers))
    for group in groups:
        own = scores[group].astype(np.float64)
        weights[stocks[group]] = risk_weights(own, risk[group]) if by_risk else leg_weights(own, terms.quantile)
    weights /= len(groups)
    if terms.target_volatility:
        weights = _at_target_volatility(bars, weights, terms.target_volatility)
    return weights


class Tranches:
    """Equal books that take turns. The target is their mean, so their trades are netted."""

    def __init__(self, terms: Terms, name: str) -> None:
        self._terms, self._name = terms, name
        self._books: np.ndarray | None = None
        self._last_date = np.datetime64("NaT", "D")

    def rebalance(self, bars: Bars, forecast: Forecast, periods: Iterable[int], held: Held | None = None) -> np.ndarray:
        """Renew the tranches of those periods (all, the first time) and return the whole target."""
        weights = target_weights(bars, forecast, self._terms, self._name)
        if self._books is None:
            self._books = np.tile(weights, (self._terms.tranches, 1))
        else:
            # A stock that has exited since the last turn leaves every tranche, even if its ticker is back.
            days_since = len(bars.dates) - bars.dates.searchsorted(self._last_date, side="right")
            self._books[:, bars.age[-1] <= days_since] = 0
            self._books[[period % self._terms.tranches for period in periods]] = weights
        self._last_date = bars.dates[-1]
        target = self._books.mean(axis=0)
        return np.where(np.abs(target) > 1e-15, target, 0)  # opposite holdings cancel only up to rounding
