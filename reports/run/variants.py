"""The models on one page, best first, each with the label, colour and figures that every section uses."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from switchnet.reports.html.charts import GREY, assign_colours
from switchnet.reports.results import ModelResult, Run
from switchnet.reports.stats.performance import summarise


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
    def net(self) -> pd.Series:
        return self.model.returns["net"]

    @property
    def year(self) -> float:
        return self.model.year

    @property
    def judged(self) -> bool:
        """A ruined model's Sharpe stops at its ruin and may even be positive, so it enters no test and never leads."""
        return not self.model.ruined and self.figures["sharpe"] is not None


def ranked(variants: Sequence[Variant]) -> list[Variant]:
    """Fill in figures and colours, and sort by Sharpe."""
    summarised = [replace(variant, figures=summarise(variant.model)) for variant in variants]
    summarised.sort(key=lambda variant: -variant.figures["sharpe"] if variant.judged else math.inf)
    palette = assign_colours([variant.model.name for variant in summarised])
    return [replace(variant, colour=colour) for variant, colour in zip(summarised, palette, strict=True)]


def colours(variants: Sequence[Variant]) -> dict[str, str]:
    return {variant.label: variant.colour for variant in variants}


def columns(variants: Sequence[Variant], measure: Callable[[Variant], pd.Series]) -> pd.DataFrame:
    """A column per variant."""
    return pd.DataFrame({variant.label: measure(variant) for variant in variants})


def rows(variants: Sequence[Variant], measure: Callable[[Variant], Any]) -> pd.DataFrame:
    """A row per variant, from a dict or Series of its figures."""
    labels = pd.Index([variant.label for variant in variants], name="Model")
    return pd.DataFrame([dict(measure(variant)) for variant in variants], index=labels)
