"""Figure 6 and its correlations: the mask against VIX, and whether the scores really turn to reversal."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from switchnet.models.inputs.features import DAILY, MONTHLY
from switchnet.reports.html import charts
from switchnet.reports.html.charts import PALETTE, SOFT, Labels
from switchnet.reports.html.layout import Chart, Section, Table, formatted
from switchnet.reports.paper.claims import Claim, Interval
from switchnet.reports.paper.exhibits import Exhibit, skipped
from switchnet.reports.paper.published import MASK_CORRELATIONS
from switchnet.reports.significance import MIN_PERIODS, newey_west
from switchnet.reports.stats import regimes
from switchnet.reports.stats.performance import Figure, varies

_TITLE = "The switch (Figure 6, slide 46)"
_UNITS = {"reversal": DAILY.start + 16, "momentum": MONTHLY.start + 1}
"""The slides' two units: those in line with daily lag 17 and monthly lag 3."""
_SIGNS = {"reversal": 1, "momentum": -1}
"""How the paper has each move with VIX."""
_LEANS = {
    "reversal": Figure("Correlation with reversal", ".3f"),
    "momentum": Figure("Correlation with momentum", ".3f"),
    "daily": Figure("Response to daily returns", ".2f"),
    "monthly": Figure("Response to monthly returns", ".2f"),
}
_NOUNS = {"vix": "VIX", "reversal": "its reversal weight"}
_PAIRS = {pair: " and ".join(pair).replace("vix", "VIX") for pair in MASK_CORRELATIONS}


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
        return pd.DataFrame({"vix": self.vix, **{name: self.masks[seed][unit] for name, unit in _UNITS.items()}})

    def correlations(self, since: pd.Timestamp | None = None) -> pd.DataFrame:
        """[seed, pair]."""
        matrices = {seed: self.paths(seed).loc[since:].corr() for seed in self.masks}
        return pd.DataFrame(
            {label: {seed: m.loc[pair] for seed, m in matrices.items()} for pair, label in _PAIRS.items()}
        )


def lean_slope(leans: pd.DataFrame, vix: pd.Series, signal: str) -> Interval:
    """The change in the lean, in the paper's direction, for 10 points of VIX. Days are alike, so it is on months."""
    days = leans.groupby("date")[[signal]].mean().assign(vix=vix)
    months = days.resample("ME").mean().dropna()
    if len(months) < MIN_PERIODS or not (varies(months["vix"]) and varies(months[signal])):
        return Interval()
    fit = newey_west(
        _SIGNS[signal] * months[signal].to_numpy(), np.column_stack([np.ones(len(months)), months["vix"] / 10])
    )
    return Interval.around(float(fit.params[1]), float(fit.bse[1]), len(months) - 1)


def _claims(study: SwitchStudy | None) -> list[Claim]:
    claims = []
    for pair, printed in MASK_CORRELATIONS.items():
        seeds = np.sign(printed) * study.correlations()[_PAIRS[pair]].dropna() if study else pd.Series(dtype=float)
        figure = Figure(f"{'Their' if printed > 0 else 'Minus their'} correlation, as a mean over seeds", ".0%")
        text = f"The mask's {pair[1]} weight {'rises' if printed > 0 else 'falls'} as {_NOUNS[pair[0]]} rises"
        claims.append(Claim(text, figure, Interval.around(seeds.mean(), seeds.sem(), len(seeds)), abs(printed)))
    for signal, way, change in (("reversal", "towards", "Rise"), ("momentum", "away from", "Fall")):
        figure = Figure(f"{change} in their rank correlation with it, for 10 points of VIX", ".3f")
        slope = lean_slope(study.leans, study.vix, signal) if study else Interval()
        claims.append(Claim(f"The scores lean {way} {signal} when VIX is high", figure, slope))
    return claims


def _by_seed(study: SwitchStudy) -> pd.DataFrame:
    shifts = pd.DataFrame({seed: regimes.mask_shift(mask) for seed, mask in study.masks.items()})
    slopes = {seed: lean_slope(days, study.vix, "reversal").value for seed, days in study.leans.groupby("seed")}
    return study.correlations().assign(weight_moved=shifts.mean(), reversal_slope=pd.Series(slopes)).rename_axis("seed")


def _by_regime(study: SwitchStudy) -> pd.DataFrame:
    days = study.leans.groupby("date")[list(_LEANS)].mean().assign(vix=study.vix)
    regime = np.searchsorted(regimes.vix_bounds(days["vix"]), days["vix"])
    return days.groupby(regime).mean().rename(index=dict(enumerate(regimes.REGIMES))).rename_axis("vix_third")


def switch_exhibit(study: SwitchStudy | str) -> Exhibit:
    """A string in place of the study is the reason that there is none."""
    if isinstance(study, str):
        return skipped(_TITLE, study, _claims(None))
    paths, seeds, thirds = study.paths(next(iter(study.masks))), _by_seed(study), _by_regime(study)
    pairs = pd.DataFrame({
        "published": pd.Series({label: MASK_CORRELATIONS[pair] for pair, label in _PAIRS.items()}),
        "all_days": study.correlations().iloc[0],
        "out_of_sample": study.correlations(study.first_decision).iloc[0],
    }).rename_axis("pair")  # fmt: skip
    percent = {"published": "Paper", "all_days": "Ours, all days", "out_of_sample": "Ours, out of sample"}
    spread = {label: Figure(label, ".0%") for label in _PAIRS.values()} | {
        "weight_moved": Figure("Weight moved from an even mask", ".0%"),
        "reversal_slope": Figure("Lean to reversal, per 10 of VIX", ".3f"),
    }
    note = f"An even mask gives each 3%. Up to {study.first_decision:%Y-%m-%d} the first fit is in sample."
    weights = Labels("The first seed's two weights", "Date", "Share of the mask", True, note)
    periods = "The mask's figures are for all days, and the lean of the scores is out of sample."
    responses = (
        f"Means of {len(seeds)} seeds, on every fifth test day. Correlations are of ranks. "
        "A response is the score's move, in deviations, as all of a group's inputs rise by one: reversal makes the "
        "daily one negative, and momentum the monthly one positive."
    )
    blocks: list[Chart | Table] = [
        charts.lines(weights, paths[list(_UNITS)], dict(zip(_UNITS, PALETTE, strict=False))),
        charts.lines(Labels("VIX", "Date", "Points"), paths[["vix"]].rename(columns=str.upper), {"VIX": SOFT}),
        Table(
            "Correlations of the first seed's weights",
            formatted(pairs, {key: Figure(label, ".0%") for key, label in percent.items()}).rename_axis("Pair"),
            wide=True,
        ),
        Table("Seed by seed", formatted(seeds, spread).rename_axis("Seed"), periods, wide=True),
        Table(
            "What the scores lean on, by third of VIX",
            formatted(thirds, {"vix": Figure("Mean VIX", ".1f"), **_LEANS}).rename_axis("VIX"),
            responses,
            wide=True,
        ),
    ]
    text = (
        "The slides call one hidden unit reversal (daily lag 17) and one momentum (monthly lag 3). A unit mixes "
        "all the inputs, and each year and seed mixes them afresh, so the last table asks the scores themselves."
    )
    tables = {"mask_weights": paths, "mask_correlations": pairs, "mask_seeds": seeds, "sensitivity": thirds}
    return Exhibit(
        Section(_TITLE, text, blocks), {k: table.reset_index() for k, table in tables.items()}, _claims(study)
    )
