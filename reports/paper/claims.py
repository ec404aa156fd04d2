"""The one rule by which each of the paper's claims is judged, on our estimate's 90% interval."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd
from scipy.stats import t as student

from switchnet.reports.significance import Estimate
from switchnet.reports.stats.performance import MISSING, Figure

HOLDS, FAILS, UNTOLD = "holds", "does not hold", "cannot be told"
LEVEL = 0.10
"""That of the paper's own tests."""
RULE = (
    "Each claim is a figure that should be above zero. It holds if our whole 90% interval is above zero, does not hold "
    "if it is all below, and otherwise cannot be told. Where the interval also rules out the published size, the line "
    "says so, and the claim of a Sharpe then does not hold. No allowance is made for the number of claims."
)


@dataclass(frozen=True)
class Interval:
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


@dataclass(frozen=True)
class Claim:
    text: str
    figure: Figure
    """What is measured."""
    ours: Interval
    published: float = math.nan
    about_size: bool = False

    @property
    def short(self) -> bool:
        """Whether the published size is ruled out."""
        return bool(self.ours.high < self.published)

    @property
    def verdict(self) -> str:
        if self.ours.high < 0 or (self.about_size and self.short):
            return FAILS
        return HOLDS if self.ours.low > 0 else UNTOLD

    @property
    def span(self) -> str:
        return (
            MISSING if math.isnan(self.ours.low) else f"{self.figure(self.ours.low)} to {self.figure(self.ours.high)}"
        )


def claims_table(claims: Sequence[Claim]) -> pd.DataFrame:
    rows = [
        (claim.text, claim.verdict, claim.figure.label, claim.published, *vars(claim.ours).values(), claim.short)
        for claim in claims
    ]
    columns = ["claim", "verdict", "measure", "published", "ours", "low", "high", "short_of_published"]
    return pd.DataFrame(rows, columns=columns)
