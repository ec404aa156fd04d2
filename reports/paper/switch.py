"""Figure 6 and its correlations: the mask against VIX, and whether the scores really turn to reversal.

A "lean" is the rank correlation of a day's scores with the plain reversal or momentum signal.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from switchnet.models.inputs.features import DAILY, MONTHLY
from switchnet.reports.html import charts
from switchnet.reports.html.charts import PALETTE, SOFT, Labels
from switchnet.reports.html.layout import Table, formatted
from switchnet.reports.paper.claims import Claim, Interval
from switchnet.reports.paper.exhibits import Exhibit, Part, exhibit_of, skipped
from switchnet.reports.paper.published import MASK_CORRELATIONS, MaskCorrelation
from switchnet.reports.significance import MIN_PERIODS, newey_west
from switchnet.reports.stats import regimes
from switchnet.reports.stats.performance import Figure, varies

_UNITS = {"reversal": DAILY.start + 16, "momentum": MONTHLY.start + 1}
"""The slides' two units: those in line with daily lag 17 and monthly lag 3."""
_WITH_VIX = {"reversal": 1, "momentum": -1}
"""The paper has reversal rise with VIX, and momentum fall."""


@dataclass(frozen=True, eq=False)
class SwitchStudy:
    """Several seeds of `switching`. The first is the one that was traded."""

    masks: dict[int, pd.DataFrame]
    """By seed: [day, unit], from the first fit's window to the last test day."""
    vix: pd.Series
    first_decision: pd.Timestamp
    leans: pd.DataFrame
    """Out of sample: date, seed, the scores' rank correlations with the reversal and momentum signals, and their
    sensitivities to the daily and monthly inputs."""

    def paths(self, seed: int) -> pd.DataFrame:
        """By day: vix, and the weights of the reversal and momentum units."""
        weights = {name: self.masks[seed][unit] for name, unit in _UNITS.items()}
        return pd.DataFrame({"vix": self.vix, **weights})

    def correlations(self, since: pd.Timestamp | None = None) -> pd.DataFrame:
        """A row for each seed, and a column for each of the correlations that the paper prints."""
        rows = {}
        for seed in self.masks:
            matrix = self.paths(seed).loc[since:].corr()
            rows[seed] = {pair.label: matrix.loc[pair.driver, pair.weight] for pair in MASK_CORRELATIONS}
        return pd.DataFrame.from_dict(rows, orient="index")


def lean_slope(leans: pd.DataFrame, vix: pd.Series, signal: str) -> Interval:
    """The change in the lean, in the paper's direction, for 10 points of VIX.

    Neighbouring days are nearly the same, so the regression is on monthly means.
    """
    days = leans.groupby("date")[[signal]].mean().assign(vix=vix)
    months = days.resample("ME").mean().dropna()
    if len(months) < MIN_PERIODS or not varies(months["vix"]) or not varies(months[signal]):
        return Interval()
    regressors = np.column_stack([np.ones(len(months)), months["vix"] / 10])
    fit = newey_west(_WITH_VIX[signal] * months[signal].to_numpy(), regressors)
    slope, error = float(fit.slopes[1]), float(fit.errors[1])
    return Interval.around(slope, error, len(months) - 1)  # the intercept takes one more degree of freedom


def _mask_claim(study: SwitchStudy | None, pair: MaskCorrelation) -> Claim:
    """A claim is a figure above zero, so a correlation that the paper has negative is turned round."""
    if pair.published > 0:
        sign, moves, measure = 1, "rises", "Their correlation"
    else:
        sign, moves, measure = -1, "falls", "Minus their correlation"
    ours = Interval()
    if study is not None:
        seeds = sign * study.correlations()[pair.label].dropna()
        ours = Interval.around(seeds.mean(), seeds.sem(), len(seeds))
    driver = "VIX" if pair.driver == "vix" else f"its {pair.driver} weight"
    text = f"The mask's {pair.weight} weight {moves} as {driver} rises"
    return Claim(text, Figure(f"{measure}, as a mean over seeds", ".0%"), ours, sign * pair.published)


def _lean_claim(study: SwitchStudy | None, signal: str) -> Claim:
    way, change = ("towards", "Rise") if _WITH_VIX[signal] > 0 else ("away from", "Fall")
    return Claim(
        f"The scores lean {way} {signal} when VIX is high",
        Figure(f"{change} in their rank correlation with it, for 10 points of VIX", ".3f"),
        ours=Interval() if study is None else lean_slope(study.leans, study.vix, signal),
    )


def _claims(study: SwitchStudy | None) -> list[Claim]:
    on_the_mask = [_mask_claim(study, pair) for pair in MASK_CORRELATIONS]
    return on_the_mask + [_lean_claim(study, signal) for signal in _WITH_VIX]


def _weights(study: SwitchStudy) -> Part:
    paths = study.paths(next(iter(study.masks)))
    note = f"An even mask gives each 3%. Up to {study.first_decision:%Y-%m-%d} the first fit is in sample."
    labels = Labels("The first seed's two weights", "Date", "Share of the mask", percent=True, note=note)
    colours = {"reversal": PALETTE[0], "momentum": PALETTE[1]}
    return Part(charts.lines(labels, paths[list(colours)], colours), "mask_weights", paths)


def _vix(study: SwitchStudy) -> Part:
    return Part(charts.lines(Labels("VIX", "Date", "Points"), study.vix.to_frame("VIX"), {"VIX": SOFT}))


def _first_seed(study: SwitchStudy) -> Part:
    numbers = pd.DataFrame(
        {
            "published": pd.Series({pair.label: pair.published for pair in MASK_CORRELATIONS}),
            "all_days": study.correlations().iloc[0],
            "out_of_sample": study.correlations(since=study.first_decision).iloc[0],
        }
    )
    figures = {
        "published": Figure("Paper", ".0%"),
        "all_days": Figure("Ours, all days", ".0%"),
        "out_of_sample": Figure("Ours, out of sample", ".0%"),
    }
    cells = formatted(numbers, figures).rename_axis("Pair")
    table = Table("Correlations of the first seed's weights", cells, wide=True)
    return Part(table, "mask_correlations", numbers.rename_axis("pair"))


def _by_seed(study: SwitchStudy) -> Part:
    moved = {seed: regimes.mask_shift(mask).mean() for seed, mask in study.masks.items()}
    slopes = {seed: lean_slope(days, study.vix, "reversal").value for seed, days in study.leans.groupby("seed")}
    numbers = study.correlations().assign(weight_moved=pd.Series(moved), reversal_slope=pd.Series(slopes))
    figures = {pair.label: Figure(pair.label, ".0%") for pair in MASK_CORRELATIONS}
    figures["weight_moved"] = Figure("Weight moved from an even mask", ".0%")
    figures["reversal_slope"] = Figure("Lean to reversal, per 10 of VIX", ".3f")
    note = "The mask's figures are for all days, and the lean of the scores is out of sample."
    table = Table("Seed by seed", formatted(numbers, figures).rename_axis("Seed"), note, wide=True)
    return Part(table, "mask_seeds", numbers.rename_axis("seed"))


def _by_regime(study: SwitchStudy) -> Part:
    figures = {
        "reversal": Figure("Correlation with reversal", ".3f"),
        "momentum": Figure("Correlation with momentum", ".3f"),
        "daily": Figure("Response to daily returns", ".2f"),
        "monthly": Figure("Response to monthly returns", ".2f"),
    }
    days = study.leans.groupby("date")[list(figures)].mean().assign(vix=study.vix)
    third = np.searchsorted(regimes.vix_bounds(days["vix"]), days["vix"])
    numbers = days.groupby(third).mean().rename(index=dict(enumerate(regimes.REGIMES)))
    cells = formatted(numbers, {"vix": Figure("Mean VIX", ".1f"), **figures}).rename_axis("VIX")
    note = (
        f"Means of {len(study.masks)} seeds, on every fifth test day. Correlations are of ranks. "
        "A response is the score's move, in deviations, as all of a group's inputs rise by one: reversal makes the "
        "daily one negative, and momentum the monthly one positive."
    )
    table = Table("What the scores lean on, by third of VIX", cells, note, wide=True)
    return Part(table, "sensitivity", numbers.rename_axis("vix_third"))


def switch_exhibit(study: SwitchStudy | str) -> Exhibit:
    """A string in place of the study is the reason that there is none."""
    title = "The switch (Figure 6, slide 46)"
    if isinstance(study, str):
        return skipped(title, study, _claims(None))
    text = (
        "The slides call one hidden unit reversal (daily lag 17) and one momentum (monthly lag 3). A unit mixes "
        "all the inputs, and each year and seed mixes them afresh, so the last table asks the scores themselves."
    )
    parts = [_weights(study), _vix(study), _first_seed(study), _by_seed(study), _by_regime(study)]
    return exhibit_of(title, text, parts, _claims(study))
