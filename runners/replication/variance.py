"""Numbers for the exhibit on the variance forecast."""

from __future__ import annotations

import pandas as pd

from switchnet.errors import DataError
from switchnet.feeds import load
from switchnet.feeds.simulated import simulate
from switchnet.feeds.sources import Sources
from switchnet.models.recipes import Training
from switchnet.models.variance.networks import fit_networks
from switchnet.models.variance.sample import Sample, Split, baselines
from switchnet.options import flag
from switchnet.progress import Track
from switchnet.reports.paper.variance import VarianceStudy


class NoSeriesError(DataError):
    """The index or VIX was not given."""


def index_and_vix(given: Sources) -> tuple[pd.Series, pd.Series]:
    """On their own dates. As in a run, the simulated market serves only when no data at all is named."""
    if not given.given:
        market = simulate()
        return pd.Series(market.index, market.dates), pd.Series(market.vix, market.dates)
    sources = load.resolve(given)
    if sources.index is None or sources.vix is None:
        lacking = " and ".join(flag(role) for role in ("index", "vix") if vars(sources)[role] is None)
        raise NoSeriesError(f"This needs the index and VIX. Give {lacking}.")
    reading = sources.date_format, sources.columns
    return load.read_series(sources.index, "index", *reading), load.read_series(sources.vix, "vix", *reading)


def study_variance(sample: Sample, split: Split, training: Training, progress: Track) -> VarianceStudy:
    fits = fit_networks(sample, split.train, training, progress)
    forecasts = {name: values[None] for name, values in baselines(sample, split.train).items()}
    forecasts |= {name: fit.forecasts for name, fit in fits.items()}
    return VarianceStudy(sample, split, forecasts, {name: fit.noise for name, fit in fits.items()})
