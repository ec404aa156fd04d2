"""`volatility`: the paper's Table IV alone."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from switchnet.errors import SettingsError
from switchnet.feeds.sources import Sources
from switchnet.models.recipes import Training
from switchnet.models.variance.sample import build_sample, split_sample
from switchnet.options import flag
from switchnet.progress import Track, silent
from switchnet.reports.paper.variance import variance_exhibit
from switchnet.runners.replication.publishing import Publisher, Replication
from switchnet.runners.replication.variance import index_and_vix, study_variance
from switchnet.runners.settings import convert, resolve_settings

_USED = {"data", "index", "vix", "columns", "date_format", "start", "end", "seed", "ensemble", "steps", "device"}


def volatility(
    out: str | Path | None = None,
    *,
    config: str | Path | None = None,
    overwrite: bool = False,
    progress: Track = silent,
    **settings: Any,
) -> Replication:
    """Forecast the index's variance with the models of Table IV, HAR and VIX. If `out` is given, write the page.

    `settings` are the options of `switchnet volatility`, such as `index=series, vix=series, start="2015-01-01"`.
    """
    if unused := [key for key in convert(settings) if key not in _USED]:
        raise SettingsError(f"{flag(unused[0])} plays no part in the variance forecast. Leave it out.")
    chosen = resolve_settings(config, **settings)
    publisher = Publisher("volatility", out, overwrite, chosen)
    sample = build_sample(*index_and_vix(chosen.only(Sources)))
    study = study_variance(sample, split_sample(sample, chosen.start, chosen.end), chosen.only(Training), progress)
    shown = {key: value for key, value in chosen.plain().items() if key in _USED}
    return publisher.publish("The variance forecast", [variance_exhibit(study)], shown)
