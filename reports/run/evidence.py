"""Every test behind a page's verdict, each allowing for the number of its kind that could have been picked."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from switchnet.models.recipes import tuning_behind
from switchnet.reports import significance
from switchnet.reports.results import Run
from switchnet.reports.run.variants import Variant, have_benchmark, ranked, rows
from switchnet.reports.significance import LEVEL, MIN_DAYS, Estimate
from switchnet.reports.stats.performance import excess

_MOST_PAIRS = 15
"""Six models make this many. With more, only the leader is tested against the rest."""


@dataclass(frozen=True)
class Finding:
    """A variant against a rival's ratio or, with no rival, against an active return of zero."""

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
    tuned: int
    """Those of the trials that chose a preset."""
    headline: pd.DataFrame
    """A row per variant: its summary, sharpe_low, sharpe_high and deflated_sharpe (of the active returns). If any has
    a benchmark to beat, each also has an information_ratio, information_ratio_low and information_ratio_high."""
    against_zero: list[Finding]
    against_baseline: list[Finding]
    between: list[Finding]
    """Pairs of models other than momentum: all of them, or if there are many, the leader's."""

    @property
    def key(self) -> str:
        """The column of `headline` that the variants are ranked and tested by."""
        return "information_ratio" if have_benchmark(self.variants) else "sharpe"


def _headline_row(variant: Variant, trials: int, with_benchmark: bool) -> dict[str, float]:
    row = {key: math.nan if value is None else value for key, value in variant.figures.items()}
    series = {"sharpe": excess(variant.model.returns)}
    if with_benchmark:
        series["information_ratio"] = variant.active
        row.setdefault("information_ratio", row["sharpe"])
    for key, returns in series.items():
        ends = significance.sharpe_interval(returns, year=variant.year) if variant.judged else (math.nan, math.nan)
        row[f"{key}_low"], row[f"{key}_high"] = ends
    row["deflated_sharpe"] = significance.deflated_sharpe(variant.active, trials) if variant.judged else math.nan
    return row


def _duel(variant: Variant, rival: Variant, comparisons: int) -> Finding:
    gap = significance.paired_sharpe_test(variant.active, rival.active, (variant.year, rival.year))
    return Finding(variant, rival, gap, comparisons)


def _tuned(run: Run) -> int:
    """The variants that were tried on the run's own dates in choosing its preset."""
    if run.simulated or "preset" not in run.settings:
        return 0
    first, last = run.market.index[[0, -1]].date
    tuning = tuning_behind(run.settings["preset"], [model.source for model in run.models.values()], first, last)
    return 0 if tuning is None else tuning.trials


def weigh_runs(runs: Sequence[Run]) -> Evidence:
    """Of runs on the same days, as their page has it."""
    variants = [
        Variant(name if len(runs) == 1 else f"{name} ({run.name})", run, model, None)
        for run in runs
        for name, model in run.models.items()
    ]
    return weigh(ranked(variants))


def weigh(variants: Sequence[Variant], trials: int | None = None) -> Evidence:
    """`variants` are ranked. More were looked at if `trials` or a run's own says so, and in choosing any preset."""
    runs = dict.fromkeys(variant.run for variant in variants)
    tried = max(len(variants), trials or 0, *(run.settings.get("trials") or 0 for run in runs))
    tuned, with_benchmark = max(map(_tuned, runs)), have_benchmark(variants)
    tested = [variant for variant in variants if variant.judged and len(variant.net) >= MIN_DAYS]
    baselines = [variant for variant in tested if variant.is_baseline]
    contenders = [variant for variant in tested if not variant.is_baseline]
    entrants = tried - sum(variant.is_baseline for variant in variants)

    def baseline_for(variant: Variant) -> Variant:
        """Momentum on the same data and terms, or failing that the hardest one to beat."""
        return next((baseline for baseline in baselines if baseline.run is variant.run), baselines[0])

    pairs = list(itertools.combinations(contenders, 2))
    if len(pairs) > _MOST_PAIRS:
        pairs = [(contenders[0], rival) for rival in contenders[1:]]
    looked_at, rivals = tried + tuned, entrants + tuned
    return Evidence(
        variants,
        looked_at,
        tuned,
        headline=rows(variants, lambda variant: _headline_row(variant, looked_at, with_benchmark)),
        against_zero=[Finding(variant, None, significance.mean_test(variant.active), looked_at) for variant in tested],
        against_baseline=[_duel(variant, baseline_for(variant), rivals) for variant in contenders if baselines],
        # The leader was picked after the fact, so its pairs answer for all the pairs there are.
        between=[_duel(variant, rival, math.comb(entrants, 2) + tuned) for variant, rival in pairs],
    )
