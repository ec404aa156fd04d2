"""Table IV: how well each model forecasts the index's variance."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from switchnet.models.variance.sample import HAR, HORIZON, LAST_MONTH, LEAST_SQUARES, VIX, Sample, Split
from switchnet.reports.html import charts
from switchnet.reports.html.charts import PALETTE, SOFT, Labels
from switchnet.reports.html.layout import Chart, Section, Table, formatted
from switchnet.reports.paper.claims import Claim, Interval
from switchnet.reports.paper.exhibits import Exhibit, daily_gap, skipped
from switchnet.reports.paper.published import INSIDE, OUTSIDE, R_SQUARED
from switchnet.reports.run.verdict import counted
from switchnet.reports.stats.performance import Figure

_TITLE = "Forecasting the index's variance (Table IV)"
_BEST = "6-layer ResNet"
_CLAIMS = {
    (_BEST, LAST_MONTH): "The 6-layer ResNet forecasts variance better than last month's value",
    (_BEST, LEAST_SQUARES): "The 6-layer ResNet forecasts variance better than least squares",
    (_BEST, "2-layer ANN"): "The 6-layer ResNet forecasts variance better than the 2-layer ANN",
    (_BEST, "2-layer ResNet"): "The 6-layer ResNet forecasts variance better than the 2-layer one",
    ("2-layer ANN", "3-layer ANN"): "A third plain layer makes the variance forecast worse",
    (_BEST, HAR): "The 6-layer ResNet forecasts variance better than HAR (our baseline)",
    (_BEST, VIX): "The 6-layer ResNet forecasts variance better than VIX (our baseline)",
}
_COLUMNS = {
    "out_of_sample": Figure("Out of sample", ".0%"),
    "published_out_of_sample": Figure("Out of sample (paper)", ".0%"),
    "worst_seed": Figure("Worst seed", ".0%"),
    "best_seed": Figure("Best seed", ".0%"),
    "against_test_mean": Figure("Against the test mean", ".0%"),
    "in_sample": Figure("In sample", ".0%"),
    "published_in_sample": Figure("In sample (paper)", ".0%"),
    "noise": Figure("Input noise", ".1f"),
}


@dataclass(frozen=True, eq=False)
class VarianceStudy:
    sample: Sample
    split: Split
    forecasts: Mapping[str, np.ndarray]
    """[seed, row of the sample]. A model with no network has one seed."""
    noises: Mapping[str, float]

    @property
    def long_run(self) -> np.ndarray:
        """The expanding mean, on the test days."""
        first, test = self.split.train.start, self.split.test
        return self.sample.long_run(first)[test.start - first : test.stop - first]

    def errors(self, name: str, rows: range, benchmark: np.ndarray | float) -> np.ndarray:
        """[seed, day]: squared errors over the benchmark's mean one, so that R² is one less their mean."""
        target = self.sample.target[rows]
        return np.square(self.forecasts[name][:, rows] - target) / (np.square(benchmark - target).mean() or np.nan)

    def span(self, rows: range) -> str:
        return f"{self.sample.dates[rows[0]]:%Y-%m-%d} to {self.sample.dates[rows[-1]]:%Y-%m-%d}"


def _r_squared(study: VarianceStudy) -> pd.DataFrame:
    train, test, target = study.split.train, study.split.test, study.sample.target
    rows = {}
    for name in (*R_SQUARED.index, HAR, VIX):
        seeds = 1 - study.errors(name, test, study.long_run).mean(axis=1)
        rows[name] = {
            "out_of_sample": seeds.mean(),
            **({"worst_seed": seeds.min(), "best_seed": seeds.max()} if name in study.noises else {}),
            "against_test_mean": 1 - study.errors(name, test, target[test].mean()).mean(),
            "in_sample": 1 - study.errors(name, train, target[train].mean()).mean(),
            "noise": study.noises.get(name, np.nan),
        }
    table = pd.DataFrame.from_dict(rows, orient="index").reindex(list(rows)).rename_axis("model")
    return table.assign(published_in_sample=R_SQUARED[INSIDE], published_out_of_sample=R_SQUARED[OUTSIDE])[[*_COLUMNS]]


def _claims(study: VarianceStudy | None) -> list[Claim]:
    claims, printed = [], R_SQUARED[OUTSIDE]
    for (winner, loser), text in _CLAIMS.items():
        gap = Interval()
        if study:
            ours, theirs = (study.errors(name, study.split.test, study.long_run) for name in (winner, loser))
            gap = daily_gap(pd.Series(theirs.mean(axis=0) - ours.mean(axis=0), study.sample.dates[study.split.test]))
        claims.append(
            Claim(text, Figure("Gap in out-of-sample R²", ".1%"), gap, printed[winner] - printed.get(loser, np.nan))
        )
    return claims


def variance_exhibit(study: VarianceStudy | str) -> Exhibit:
    """A string in place of the study is the reason that there is none."""
    if isinstance(study, str):
        return skipped(_TITLE, study, _claims(None))
    table, test = _r_squared(study), study.split.test
    means = {name: study.forecasts[name][:, test].mean(axis=0) for name in table.index}
    daily = pd.DataFrame(
        {"Realised": study.sample.target[test], "Expanding mean": study.long_run, **means},
        study.sample.dates[test].rename("date"),
    )
    colours = {"Realised": SOFT, _BEST: PALETTE[0], HAR: PALETTE[1], "Expanding mean": PALETTE[2]}
    har = study.errors(HAR, test, study.long_run).mean()
    leads = {name: 100 * (har - study.errors(name, test, study.long_run).mean(axis=1)) for name in study.noises}
    note = (
        "Out of sample, R² is against the expanding mean, as in the slides. A crisis in the training years lifts that "
        "mean and flatters every model, so R² against the test days' own mean is shown too. In sample it is against "
        f"the training days' mean. A network's R² is the mean over {counted(len(leads[_BEST]), 'seed')}."
    )
    blocks: list[Chart | Table] = [
        Table("R²", formatted(table, _COLUMNS).rename_axis("Model"), note, wide=True),
        charts.lines(
            Labels("Forecasts on the test days", "Date", f"Volatility of the next {HORIZON} days", True),
            daily[list(colours)].pow(0.5),
            colours,
            level=None,
        ),
        charts.spreads(
            Labels(
                "Each network's lead over HAR",
                "Points of out-of-sample R²",
                "",
                note="A tick is one seed, and the dot is their mean.",
            ),
            {name: seeds.mean() for name, seeds in leads.items()},
            {name: sorted(seeds) for name, seeds in leads.items()},
            dict.fromkeys(leads, PALETTE[0]),
        ),
    ]
    text = (
        f"The switching module alone forecasts the index's mean squared log return over the next {HORIZON} days. "
        f"Trained on {study.span(study.split.train)} and tested on {study.span(test)}. "
        "The paper trains on 2005 to 2014 and tests on 2015 to 2017."
    )
    tables = {"variance": table.reset_index(), "variance_forecasts": daily.reset_index()}
    return Exhibit(Section(_TITLE, text, blocks), tables, _claims(study))
