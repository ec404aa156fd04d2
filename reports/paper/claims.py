"""The one rule by which each of the paper's claims is judged, on our estimate's 90% interval."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd
from scipy.stats import t as student

from switchnet.reports.significance import Estimate, overlapping_mean_test
from switchnet.reports.stats.performance import Figure
from switchnet.reports.words import MISSING

HOLDS, FAILS, UNTOLD = "holds", "does not hold", "cannot be told"
LEVEL = 0.10
"""The level of significance that the paper's own tests use."""
RULE = (
    "Each claim is a figure that should be above zero. It holds if our whole 90% interval is above zero, does not hold "
    "if it is all below, and otherwise cannot be told. Where the interval also rules out the published size, the line "
    "says so, and the claim of a Sharpe then does not hold. No allowance is made for the number of claims."
)


@dataclass(frozen=True)
class Interval:
    """An estimate and its 90% interval, by Student's t. What could not be estimated is NaN."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan

    @classmethod
    def around(cls, value: float, error: float, observations: float) -> Interval:
        reach = error * float(student.ppf(1 - LEVEL / 2, observations - 1))
        return cls(value, value - reach, value + reach)

    @classmethod
    def of(cls, estimate: Estimate, observations: int) -> Interval:
        error = abs(estimate.value / estimate.t) if estimate.t else math.nan
        return cls.around(estimate.value, error, observations)

    @classmethod
    def of_overlapping_days(cls, daily: pd.Series) -> Interval:
        """The mean of a daily figure that looks a month ahead. Each month counts as one observation."""
        daily = daily.dropna()
        if daily.empty:
            return cls()
        months = pd.DatetimeIndex(daily.index).to_period("M").nunique()
        return cls.of(overlapping_mean_test(daily), months)


@dataclass(frozen=True)
class Claim:
    text: str
    figure: Figure
    """What is measured."""
    ours: Interval
    published: float = math.nan
    about_size: bool = False
    """Whether the paper claims the published size itself, and not only a figure above zero."""

    @property
    def short_of_published(self) -> bool:
        """Whether the published size is ruled out."""
        return bool(self.ours.high < self.published)

    @property
    def verdict(self) -> str:
        if self.ours.high < 0 or (self.about_size and self.short_of_published):
            return FAILS
        return HOLDS if self.ours.low > 0 else UNTOLD

    @property
    def span(self) -> str:
        if math.isnan(self.ours.low):
            return MISSING
        return f"{self.figure(self.ours.low)} to {self.figure(self.ours.high)}"


def claims_table(claims: Sequence[Claim]) -> pd.DataFrame:
    rows = [
        {
            "claim": claim.text,
            "verdict": claim.verdict,
            "measure": claim.figure.label,
            "published": claim.published,
            "ours": claim.ours.value,
            "low": claim.ours.low,
            "high": claim.ours.high,
            "short_of_published": claim.short_of_published,
        }
        for claim in claims
    ]
    return pd.DataFrame(rows)
