"""Table IV: how well each model forecasts the index's variance."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from switchnet.models.variance.sample import HAR, HORIZON, LAST_MONTH, LEAST_SQUARES, VIX, Sample, Split
from switchnet.reports.html import charts
from switchnet.reports.html.charts import PALETTE, SOFT, Labels
from switchnet.reports.html.layout import Table, formatted
from switchnet.reports.paper.claims import Claim, Interval
from switchnet.reports.paper.exhibits import Exhibit, Part, exhibit_of, skipped
from switchnet.reports.paper.published import INSIDE, OUTSIDE, R_SQUARED
from switchnet.reports.stats.performance import Figure
from switchnet.reports.words import counted, span

_MODELS = (*R_SQUARED.index, HAR, VIX)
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
"""By the model that should forecast better, and the one that it should beat."""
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
    """The input noise that each network was trained with. Only networks are in it."""

    @property
    def long_run(self) -> np.ndarray:
        """The expanding mean, on the test days."""
        first, test = self.split.train.start, self.split.test
        return self.sample.long_run(first)[test.start - first : test.stop - first]

    def errors(self, name: str, rows: range, benchmark: np.ndarray | float) -> np.ndarray:
        """[seed, day]: squared errors over the benchmark's mean squared error, so that R² is one less their mean."""
        target = self.sample.target[rows]
        benchmark_error = np.square(benchmark - target).mean()
        if benchmark_error == 0:  # nothing is left to explain, and R² is undefined
            benchmark_error = np.nan
        return np.square(self.forecasts[name][:, rows] - target) / benchmark_error

    def test_errors(self, name: str) -> np.ndarray:
        """`errors` out of sample, against the expanding mean, as in the slides."""
        return self.errors(name, self.split.test, self.long_run)


def _lead(study: VarianceStudy, winner: str, loser: str) -> Interval:
    """How much higher the winner's R² is, out of sample."""
    daily = study.test_errors(loser).mean(axis=0) - study.test_errors(winner).mean(axis=0)
    return Interval.of_overlapping_days(pd.Series(daily, study.sample.dates[study.split.test]))


def _claims(study: VarianceStudy | None) -> list[Claim]:
    published = R_SQUARED[OUTSIDE]
    return [
        Claim(
            text,
            Figure("Gap in out-of-sample R²", ".1%"),
            ours=Interval() if study is None else _lead(study, winner, loser),
            published=published[winner] - published.get(loser, np.nan),
        )
        for (winner, loser), text in _CLAIMS.items()
    ]


def _r_squared_row(study: VarianceStudy, name: str) -> dict[str, float]:
    train, test, target = study.split.train, study.split.test, study.sample.target
    seeds = 1 - study.test_errors(name).mean(axis=1)
    row = {
        "out_of_sample": seeds.mean(),
        "against_test_mean": 1 - study.errors(name, test, target[test].mean()).mean(),
        "in_sample": 1 - study.errors(name, train, target[train].mean()).mean(),
    }
    if name in study.noises:
        row |= {"worst_seed": seeds.min(), "best_seed": seeds.max(), "noise": study.noises[name]}
    return row


def _r_squared(study: VarianceStudy) -> Part:
    numbers = pd.DataFrame([_r_squared_row(study, name) for name in _MODELS], pd.Index(_MODELS, name="model"))
    numbers = numbers.assign(published_in_sample=R_SQUARED[INSIDE], published_out_of_sample=R_SQUARED[OUTSIDE])
    note = (
        "Out of sample, R² is against the expanding mean, as in the slides. A crisis in the training years lifts that "
        "mean and flatters every model, so R² against the test days' own mean is shown too. In sample it is against "
        f"the training days' mean. A network's R² is the mean over {counted(len(study.forecasts[_BEST]), 'seed')}."
    )
    table = Table("R²", formatted(numbers, _COLUMNS).rename_axis("Model"), note, wide=True)
    return Part(table, "variance", numbers[list(_COLUMNS)])


def _forecasts(study: VarianceStudy) -> Part:
    test = study.split.test
    means = {name: study.forecasts[name][:, test].mean(axis=0) for name in _MODELS}
    variances = pd.DataFrame(
        {"Realised": study.sample.target[test], "Expanding mean": study.long_run, **means},
        study.sample.dates[test].rename("date"),
    )
    colours = {"Realised": SOFT, _BEST: PALETTE[0], HAR: PALETTE[1], "Expanding mean": PALETTE[2]}
    labels = Labels("Forecasts on the test days", "Date", f"Volatility of the next {HORIZON} days", percent=True)
    chart = charts.lines(labels, variances[list(colours)].pow(0.5), colours, level=None)
    return Part(chart, "variance_forecasts", variances)


def _leads_over_har(study: VarianceStudy) -> Part:
    har = study.test_errors(HAR).mean()
    leads = {name: 100 * (har - study.test_errors(name).mean(axis=1)) for name in study.noises}
    note = "A tick is one seed, and the dot is their mean."
    chart = charts.spreads(
        Labels("Each network's lead over HAR", "Points of out-of-sample R²", "", note=note),
        centres={name: seeds.mean() for name, seeds in leads.items()},
        points={name: sorted(seeds) for name, seeds in leads.items()},
        colours=dict.fromkeys(leads, PALETTE[0]),
    )
    return Part(chart)


def variance_exhibit(study: VarianceStudy | str) -> Exhibit:
    """A string in place of the study is the reason that there is none."""
    title = "Forecasting the index's variance (Table IV)"
    if isinstance(study, str):
        return skipped(title, study, _claims(None))
    dates = study.sample.dates
    text = (
        f"The switching module alone forecasts the index's mean squared log return over the next {HORIZON} days. "
        f"Trained on {span(dates[study.split.train])} and tested on {span(dates[study.split.test])}. "
        "The paper trains on 2005 to 2014 and tests on 2015 to 2017."
    )
    return exhibit_of(title, text, [_r_squared(study), _forecasts(study), _leads_over_har(study)], _claims(study))
