"""From scores and holdings to target weights, in `Tranches.rebalance`, for every backtest and for `orders`.

1. The scores are neutralised, if asked.
2. `legs`, or the user's own function, turns them into a book, which is scaled to any target volatility.
3. The tranches' books are netted.
4. `limits` holds the result to every limit at once.
"""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from switchnet.errors import DataError, SettingsError
from switchnet.feeds.bars import Bars
from switchnet.models.forecaster import Forecast
from switchnet.models.inputs.exposures import beta_and_volatility, floored, residuals, sector_numbers
from switchnet.models.ranks import normal_scores
from switchnet.strategies.risk import book_volatility, most_traded
from switchnet.strategies.rules.legs import Standing, equal_weights, risk_weights
from switchnet.strategies.rules.limits import Held, Misses, within_limits
from switchnet.strategies.rules.own_portfolio import own_weights
from switchnet.strategies.terms import Terms

MAX_LEVERAGE = 2.0


def fewest_stocks(terms: Terms) -> int:
    """The smallest universe in which the legs can be filled."""
    if terms.portfolio:
        return 2
    if terms.top:
        return max(terms.top * ((terms.long > 0) + (terms.short > 0)), 2)
    return math.ceil(1 / terms.quantile - 1e-9)


def check_needs(bars: Bars, terms: Terms) -> list[str]:
    """Refuse a rule that the data cannot serve, and return a warning for one that it serves in part."""
    if bars.sectors is None and terms.rank_within == "sector":
        raise SettingsError("--rank-within sector needs each stock's sector. Give --sectors.")
    for rule, value in (("--impact", terms.impact), ("--max-participation", terms.max_participation)):
        if bars.dollar_volume is None and value:
            raise SettingsError(f"{rule} needs volume, and the prices have none. Add a volume column, or drop {rule}.")
    if terms.neutralize and bars.sectors is None:
        return ["The data has no sectors, so scores are neutralised to beta and volatility alone."]
    return []


def _check_size(count: int, date: np.datetime64, terms: Terms) -> None:
    """Refuse a universe of `count` stocks that is too small for the book, whatever their scores."""
    rule, remedy = f"--quantile {terms.quantile:g}", "raise --quantile"
    if terms.top:
        rule, remedy = f"--top {terms.top}", "lower --top"
    if count < fewest_stocks(terms):
        raise DataError(
            f"On {date} only {count} stocks are in the universe, and {rule} needs {fewest_stocks(terms)}. "
            f"Supply more stocks, loosen --min-price, --min-cap or --min-volume, or {remedy}."
        )


def check_universe(bars: Bars, stocks: np.ndarray, terms: Terms) -> None:
    """Refuse a day on which these stocks can make no book, whatever their scores, so even before training."""
    date = bars.dates[-1]
    _check_size(len(stocks), date, terms)
    if terms.rank_within == "sector":
        _groups(sector_numbers(bars, stocks), date, terms)
    if terms.short and bars.no_short is not None and bars.no_short[stocks].all():
        raise DataError(f"On {date} --no-short bans every stock of the universe. For a long-only book, give --short 0.")
    if terms.max_participation and not most_traded(bars, stocks, terms.max_participation).any():
        raise DataError(f"On {date} no stock has any volume, so --max-participation allows no trade. Drop it.")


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


def _standing(bars: Bars, held: Held, terms: Terms) -> Standing:
    """Of every column of the bars."""
    side, stuck = np.sign(held.weights).astype(int), np.zeros(len(bars.tickers), bool)
    if terms.top and terms.max_participation and held.equity > 0:
        stocks = np.flatnonzero(side)
        stuck[stocks] = np.abs(held.weights[stocks]) > most_traded(bars, stocks, terms.max_participation) / held.equity
    banned = np.zeros(len(side), bool) if bars.no_short is None else bars.no_short
    return Standing(side, banned, stuck, {sign: int(np.count_nonzero(side[stuck] == sign)) for sign in (1, -1)})


def _ranked(bars: Bars, forecast: Forecast, terms: Terms, name: str, held: Held) -> np.ndarray:
    """A weight for each stock of the forecast, before any limit."""
    date, stocks, scores = bars.dates[-1], forecast.stocks, forecast.scores
    by_risk, by_sector = terms.weighting == "risk", terms.neutralize or terms.rank_within == "sector"
    sector = sector_numbers(bars, stocks) if by_sector else np.zeros(len(stocks), int)
    if terms.neutralize or by_risk:
        beta, volatility = beta_and_volatility(bars, stocks)
        risk = floored(volatility)
        scores = neutralise(scores, beta, volatility, sector) if terms.neutralize else normal_scores(scores[None])[0]
    if terms.portfolio:
        return own_weights(bars, stocks, scores, terms, held)
    groups = [group for group in _groups(sector, date, terms) if np.ptp(scores[group]) > 0]
    if not groups:
        raise DataError(f"On {date} the scores of {name} are all equal, so they rank nothing. Check the model or file.")
    weights, standing = np.zeros(len(stocks)), _standing(bars, held, terms)
    for group in groups:
        own = scores[group].astype(np.float64)
        if by_risk:
            weights[group] = risk_weights(own, risk[group], terms)
        else:
            weights[group] = equal_weights(own, standing.only(stocks[group]), terms)
    if (terms.long and weights.max() <= 0) or (terms.short and weights.min() >= 0):
        causes = "tied at its edge, or banned by --no-short"
        raise DataError(f"On {date} {name} has no stock for a leg of --top {terms.top}: all are {causes}. Raise --top.")
    return weights / len(groups)


def _at_target_volatility(bars: Bars, weights: np.ndarray, terms: Terms) -> np.ndarray:
    recent = book_volatility(bars, weights)
    return weights * min(terms.target_volatility / recent, MAX_LEVERAGE) if recent > 0 else weights


def _nothing(bars: Bars, terms: Terms) -> Held:
    return Held(np.zeros(len(bars.tickers)), terms.capital)


def target_weights(
    bars: Bars, forecast: Forecast, terms: Terms, name: str, held: Held | None = None, misses: Misses | None = None
) -> np.ndarray:
    """One tranche's book: a weight for every column of `bars`, on its last day."""
    check_universe(bars, forecast.stocks, terms)
    weights = np.zeros(len(bars.tickers))
    weights[forecast.stocks] = _ranked(bars, forecast, terms, name, held or _nothing(bars, terms))
    if terms.target_volatility:  # of the book as the limits will shape it
        weights = _at_target_volatility(bars, within_limits(bars, weights, terms), terms)
    if terms.tranches == 1:  # `Tranches.rebalance` limits it, knowing what is held
        return weights
    return within_limits(bars, weights, terms, misses=misses)


class Tranches:
    """Equal books that take turns. The target is their mean, so their trades are netted."""

    def __init__(self, terms: Terms, name: str) -> None:
        self._terms, self._name = terms, name
        self._books: np.ndarray | None = None
        self._last_date = np.datetime64("NaT", "D")
        self.misses = Misses()

    def renew(self, bars: Bars, forecast: Forecast, periods: Iterable[int], held: Held | None = None) -> np.ndarray:
        """Decide the tranches of those periods (all, the first time), and return the mean of all."""
        weights = target_weights(bars, forecast, self._terms, self._name, held, self.misses)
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

    def rebalance(self, bars: Bars, forecast: Forecast, periods: Iterable[int], held: Held | None = None) -> np.ndarray:
        """As `renew`, and as near to that as one trade from what is `held` may go. None stands for all in cash."""
        held = held or _nothing(bars, self._terms)
        held = held._replace(weights=np.where(bars.age[-1] > 0, held.weights, 0))  # an exit closes itself
        return within_limits(bars, self.renew(bars, forecast, periods, held), self._terms, held, self.misses)
