"""Is it luck? Intervals and tests on series of returns. What cannot be estimated is NaN.

`year` is the number of trading days in a year. Left out, it is measured on the returns' own dates.

The regression and the bootstrap are a few lines of numpy, because statsmodels and arch take longer to import than a
page takes to make. The tests hold them to both.
"""

from __future__ import annotations

import math
from functools import lru_cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr

from switchnet.feeds.bars import MONTH
from switchnet.feeds.calendar import USUAL_YEAR
from switchnet.reports.stats.performance import days_a_year, sharpe, varies

LEVEL = 0.05
MIN_DAYS = 60
"""Daily returns are too far from normal for fewer to be judged."""
MIN_PERIODS = 12
"""The fewest observations in a test of a mean: a year, if they are months."""
_RESAMPLES = 2000
_FLAT = 1e-9
"""A resample whose variance is less than this share of the returns' holds only equal days, and has no Sharpe."""


class Estimate(NamedTuple):
    """A value, its Newey-West t statistic, and the two-sided p-value of its being zero."""

    value: float
    t: float = math.nan
    p: float = math.nan


class Regression(NamedTuple):
    slopes: np.ndarray
    errors: np.ndarray
    r_squared: float


def newey_west(values: np.ndarray, regressors: np.ndarray) -> Regression:
    """Least squares on [row, regressor], with errors that allow for autocorrelation and changing variance."""
    rows, count = regressors.shape
    lags = int(4 * (rows / 100) ** (2 / 9))  # Newey and West's own rule of thumb
    inverse = np.linalg.pinv(regressors)
    slopes = inverse @ values
    residuals = values - regressors @ slopes
    pulls = inverse * residuals  # [slope, row]: how far each row moves each slope
    variance = np.square(pulls).sum(axis=1)
    for lag in range(1, lags + 1):
        variance += 2 * (1 - lag / (lags + 1)) * (pulls[:, lag:] * pulls[:, :-lag]).sum(axis=1)
    r_squared = 1 - residuals.var() / values.var() if values.var() else math.nan
    return Regression(slopes, np.sqrt(variance * rows / (rows - count)), float(r_squared))


def mean_test(series: pd.Series) -> Estimate:
    """Test that the mean is zero. The value is the mean per period, be that a day or a month."""
    series = series.dropna()
    if len(series) < MIN_PERIODS or not varies(series):
        return Estimate(float(series.mean()))
    fit = newey_west(series.to_numpy(), np.ones((len(series), 1)))
    t = float(fit.slopes[0] / fit.errors[0])
    return Estimate(float(fit.slopes[0]), t, 2 * float(stdtr(len(series) - 1, -abs(t))))


def paired_test(first: pd.Series, second: pd.Series) -> Estimate:
    """Test that two series have the same mean, on the dates that both have. The value is first less second."""
    return mean_test(first - second)


def _sharpe_terms(returns: pd.Series, year: float) -> pd.Series:
    """A series whose mean is the annual Sharpe, and has the Sharpe's sampling error (the delta method)."""
    if not varies(returns):
        return returns * math.nan
    daily = sharpe(returns, year) / math.sqrt(year)
    score = (returns - returns.mean()) / returns.std()
    return (daily + score - daily / 2 * (score**2 - (score**2).mean())) * math.sqrt(year)


def paired_sharpe_test(first: pd.Series, second: pd.Series, years: tuple[float, float] | None = None) -> Estimate:
    """Test that two daily series have the same Sharpe, so that neither wins merely by taking more risk."""
    first_year, second_year = years or (days_a_year(first.index), days_a_year(second.index))
    first, second = first.dropna().align(second.dropna(), join="inner")
    return paired_test(_sharpe_terms(first, first_year), _sharpe_terms(second, second_year))


def overlapping_mean_test(daily: pd.Series, horizon: int = MONTH) -> Estimate:
    """Test the mean of a daily figure that looks `horizon` days ahead, such as the rank IC.

    Neighbouring days share nearly all of their future, so the test is on the means of as many months as that spans.
    """
    dates = pd.DatetimeIndex(daily.index)
    spans = daily.groupby((12 * dates.year + dates.month - 1) // math.ceil(horizon / (MONTH + 1))).mean()
    return mean_test(spans)._replace(value=float(daily.mean()))


def alpha(returns: pd.Series, factors: pd.DataFrame, year: float | None = None) -> pd.Series:
    """Regress on the days that have every factor: yearly `alpha`, its `t`, `r_squared`, `days` and each loading.

    With too few days, or factors that repeat each other, there is only `days`.
    """
    year = year or days_a_year(returns.index)
    factors = factors.reindex(returns.index).dropna()
    returns = returns.loc[factors.index]
    design = np.column_stack([np.ones(len(factors)), factors])
    if len(returns) < MIN_DAYS or not varies(returns) or np.linalg.matrix_rank(design) < design.shape[1]:
        return pd.Series({"days": len(returns)})
    fit = newey_west(returns.to_numpy(), design)
    figures = {"alpha": fit.slopes[0] * year, "t": fit.slopes[0] / fit.errors[0], "r_squared": fit.r_squared}
    return pd.Series(figures | {"days": len(returns)} | dict(zip(factors, fit.slopes[1:], strict=True)))


def bonferroni(p: float, comparisons: int) -> float:
    """A p-value that allows for having looked at `comparisons` tests, however they depend on each other."""
    return float(np.minimum(p * comparisons, 1))


@lru_cache(maxsize=1)
def _resample_weights(days: int, seed: int) -> np.ndarray:
    """Each day's share of each resample: [resample, day]. All the models of a page reuse it."""
    block = round(days ** (1 / 3))
    starts = np.random.default_rng(seed).integers(days, size=(_RESAMPLES, math.ceil(days / block), 1))
    drawn = (starts + np.arange(block)).reshape(_RESAMPLES, -1)[:, :days] % days
    return np.array([np.bincount(resample, minlength=days) for resample in drawn]) / days


def sharpe_interval(returns: pd.Series, seed: int = 0, year: float | None = None) -> tuple[float, float]:
    """The 95% percentile interval of the annual Sharpe, from a circular block bootstrap of daily returns."""
    days = len(returns)
    if days < MIN_DAYS or not varies(returns):
        return math.nan, math.nan
    year = year or days_a_year(returns.index)
    # One product gives every resample's first two moments, about the mean of the whole series.
    centred = (returns - returns.mean()).to_numpy()
    shift, square = (_resample_weights(days, seed) @ np.column_stack([centred, centred**2])).T
    variance = (square - shift**2) * days / (days - 1)
    defined = variance > _FLAT * returns.var()
    ratios = (returns.mean() + shift[defined]) / np.sqrt(variance[defined] / year)
    low, high = np.quantile(ratios, [LEVEL / 2, 1 - LEVEL / 2])
    return float(low), float(high)


def luckiest_sharpe(days: int, trials: int, year: float = USUAL_YEAR) -> float:
    """The expected best annual Sharpe of `trials` independent strategies that have no skill."""
    if trials == 1:
        return 0.0
    quantile, gamma = NormalDist().inv_cdf, np.euler_gamma
    best = (1 - gamma) * quantile(1 - 1 / trials) + gamma * quantile(1 - 1 / (trials * math.e))
    return best * math.sqrt(year / (days - 1))


def deflated_sharpe(returns: pd.Series, trials: int) -> float:
    """Bailey and López de Prado's confidence, from 0 to 1, that the true Sharpe is above `luckiest_sharpe`.

    They take the spread of Sharpes from the trials. A handful of trials cannot estimate it, and a sweep of near
    copies would shrink it to nothing, so this takes the spread that luck alone gives.
    """
    days = len(returns)
    if days < MIN_DAYS or not varies(returns):
        return math.nan
    year = 1  # the confidence is the same in any unit, so these Sharpes are daily
    error = float(_sharpe_terms(returns, year).std()) / math.sqrt(days - 1)  # it grows with negative skew and fat tails
    return NormalDist().cdf((sharpe(returns, year) - luckiest_sharpe(days, trials, year)) / error)
