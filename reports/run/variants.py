"""The models on one page, best first, each with the label, colour and figures that every section uses."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from switchnet.reports.html.charts import GREY, SOFT, assign_colours
from switchnet.reports.html.layout import Blocks
from switchnet.reports.results import ModelResult, Run
from switchnet.reports.stats.performance import ACTIVE_FIGURES, FIGURES, Figure, summarise

BASELINE = "momentum"


@dataclass(frozen=True, eq=False)
class Variant:
    """One model of one run."""

    label: str
    run: Run
    model: ModelResult
    link: str | None
    """The URL of its tear sheet, relative to the page."""
    colour: str = GREY
    figures: dict[str, Any] = field(default_factory=dict)

    @property
    def is_baseline(self) -> bool:
        return self.model.source == BASELINE

    @property
    def net(self) -> pd.Series:
        return self.model.returns["net"]

    @property
    def active(self) -> pd.Series:
        return self.model.active

    @property
    def ratio(self) -> float | None:
        """Of the active returns: the information ratio or, for a dollar-neutral book, the Sharpe."""
        return self.figures.get("information_ratio", self.figures["sharpe"])

    @property
    def market(self) -> pd.DataFrame:
        """The run's, with the benchmark less the risk-free rate if the book's cash earned that."""
        market = self.run.market
        return market.assign(benchmark=market["benchmark"] - self.model.returns.get("risk_free", 0))

    @property
    def year(self) -> float:
        return self.model.year

    @property
    def judged(self) -> bool:
        """A ruined model's Sharpe stops at its ruin and may even be positive, so it enters no test and never leads."""
        return not self.model.ruined and self.ratio is not None


def ranked(variants: Sequence[Variant]) -> list[Variant]:
    """Fill in figures and colours, and sort by `ratio`."""
    summarised = [replace(variant, figures=summarise(variant.model)) for variant in variants]
    summarised.sort(key=lambda variant: -(variant.ratio or 0) if variant.judged else math.inf)
    palette = assign_colours([variant.model.source for variant in summarised])
    return [replace(variant, colour=colour) for variant, colour in zip(summarised, palette, strict=True)]


def have_benchmark(variants: Sequence[Variant]) -> bool:
    return any(variant.model.exposure for variant in variants)


def ratio_of(variants: Sequence[Variant]) -> Figure:
    """What their `ratio` is called. A neutral book's Sharpe is its information ratio against cash."""
    return ACTIVE_FIGURES["information_ratio"] if have_benchmark(variants) else FIGURES["sharpe"]


def ratio_word(variants: Sequence[Variant]) -> str:
    """The same, within a sentence."""
    return "information ratio" if have_benchmark(variants) else "Sharpe"


def contenders_first(variants: Sequence[Variant]) -> list[Variant]:
    """A page is about the best model that is not the baseline, if it has one."""
    return sorted(variants, key=lambda variant: (variant.model.ruined, variant.is_baseline))


def tables(
    variants: Sequence[Variant], table_of: Callable[[ModelResult], pd.DataFrame | None]
) -> dict[Variant, pd.DataFrame]:
    """An optional table, for the variants that have rows of it."""
    return {variant: table for variant in variants if (table := table_of(variant.model)) is not None and len(table)}


def first_and_folded(blocks: Mapping[Variant, Blocks]) -> tuple[Variant, Blocks, dict[str, Blocks]]:
    """The variant that a section is about, its blocks, and the others' by their labels."""
    first, *others = contenders_first(list(blocks))
    return first, blocks[first], {variant.label: blocks[variant] for variant in others}


def colours(variants: Sequence[Variant]) -> dict[str, str]:
    return {variant.label: variant.colour for variant in variants}


def columns(variants: Sequence[Variant], measure: Callable[[Variant], pd.Series]) -> pd.DataFrame:
    """A column per variant."""
    return pd.DataFrame({variant.label: measure(variant) for variant in variants})


def with_benchmarks(
    variants: Sequence[Variant], values: pd.DataFrame, measure: Callable[[pd.Series], pd.Series]
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The variants' columns and colours, then the `measure` of each benchmark that one of them is judged against."""
    runs = dict.fromkeys(variant.run for variant in variants if variant.model.exposure)
    more = {f"Benchmark: {run.benchmark}": measure(run.market["benchmark"]) for run in runs}
    return values.assign(**more), colours(variants) | dict.fromkeys(more, SOFT)


def rows(variants: Sequence[Variant], measure: Callable[[Variant], Any]) -> pd.DataFrame:
    """A row per variant, from a dict or Series of its figures."""
    labels = pd.Index([variant.label for variant in variants], name="Model")
    return pd.DataFrame([dict(measure(variant)) for variant in variants], index=labels)
