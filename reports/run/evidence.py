"""Every test behind a page's verdict, each allowing for the number of its kind that could have been picked."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from switchnet.reports import significance
from switchnet.reports.run.variants import Variant, rows
from switchnet.reports.significance import LEVEL, MIN_DAYS, Estimate

BASELINE = "momentum"
_MOST_PAIRS = 15
"""Six models make this many. With more, only the leader is tested against the rest."""


@dataclass(frozen=True)
class Finding:
    """A variant against a rival's Sharpe or, with no rival, against a return of zero."""

    variant: Variant
    rival: Variant | None
    estimate: Estimate
    comparisons: int

    @property
    def p(self) -> float:
        return significance.bonferroni(self.estimate.p, self.comparisons)

    @property
    def ahead(self) -> bool:
        return self.p < LEVEL and self.estimate.value > 0

    @property
    def behind(self) -> bool:
        return self.p < LEVEL and self.estimate.value < 0


@dataclass(frozen=True)
class Evidence:
    """Each list of findings is in the variants' order, best first."""

    variants: Sequence[Variant]
    trials: int
    headline: pd.DataFrame
    """A row per variant: its summary, sharpe_low, sharpe_high and deflated_sharpe."""
    against_zero: list[Finding]
    against_baseline: list[Finding]
    between: list[Finding]
    """Pairs of models other than momentum: all of them, or if there are many, the leader's."""


def _headline_row(variant: Variant, trials: int) -> dict[str, float]:
    low, high, deflated = math.nan, math.nan, math.nan
    if variant.judged:
        low, high = significance.sharpe_interval(variant.net, year=variant.year)
        deflated = significance.deflated_sharpe(variant.net, trials)
    figures = {key: math.nan if value is None else value for key, value in variant.figures.items()}
    return figures | {"sharpe_low": low, "sharpe_high": high, "deflated_sharpe": deflated}


def _duel(variant: Variant, rival: Variant, comparisons: int) -> Finding:
    gap = significance.paired_sharpe_test(variant.net, rival.net, (variant.year, rival.year))
    return Finding(variant, rival, gap, comparisons)


def weigh(variants: Sequence[Variant], trials: int) -> Evidence:
    """`variants` are ranked, and are some or all of `trials` that were looked at."""
    tested = [variant for variant in variants if variant.judged and len(variant.net) >= MIN_DAYS]
    baselines = [variant for variant in tested if variant.model.name == BASELINE]
    contenders = [variant for variant in tested if variant.model.name != BASELINE]
    entrants = trials - sum(variant.model.name == BASELINE for variant in variants)

    def baseline_for(variant: Variant) -> Variant:
        """Momentum on the same data and terms, or failing that the hardest one to beat."""
        return next((baseline for baseline in baselines if baseline.run is variant.run), baselines[0])

    pairs = list(itertools.combinations(contenders, 2))
    if len(pairs) > _MOST_PAIRS:
        pairs = [(contenders[0], rival) for rival in contenders[1:]]
    return Evidence(
        variants,
        trials,
        headline=rows(variants, lambda variant: _headline_row(variant, trials)),
        against_zero=[Finding(variant, None, significance.mean_test(variant.net), trials) for variant in tested],
        against_baseline=[_duel(variant, baseline_for(variant), entrants) for variant in contenders if baselines],
        # The leader was picked after the fact, so its pairs answer for all the pairs there are.
        between=[_duel(variant, rival, math.comb(entrants, 2)) for variant, rival in pairs],
    )
