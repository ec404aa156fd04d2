"""From settings to a job: the market, the user's scores and the out-of-sample period. What cannot work is refused."""

from __future__ import annotations

from dataclasses import dataclass, replace

import pandas as pd

from switchnet.errors import SettingsError
from switchnet.feeds import load
from switchnet.feeds.beside.adding import with_beside
from switchnet.feeds.calendar import NEW_YORK
from switchnet.feeds.filters import Universe
from switchnet.feeds.market import Market
from switchnet.feeds.simulated import simulate
from switchnet.feeds.sources import Sources
from switchnet.models.recipes import tuning_behind
from switchnet.options import flag
from switchnet.runners.given_scores import read_given, with_score_dates
from switchnet.runners.memo import Memo
from switchnet.runners.period import decision_rows, tested_days
from switchnet.runners.settings import IN_MEMORY, Settings
from switchnet.strategies.portfolio import check_needs


@dataclass(frozen=True, eq=False)
class Job:
    """Settings with every path and date filled in, and the data that they name."""

    settings: Settings
    market: Market
    """Cut at the end of the period."""
    days: range
    """The out-of-sample rows."""
    scores: dict[str, pd.DataFrame]
    """The user's tables, by the name of their model."""
    warnings: tuple[str, ...]

    @property
    def universe(self) -> Universe:
        return self.settings.only(Universe)

    @property
    def scored_days(self) -> range:
        """The first decision is on the row before the first day that is tested."""
        return range(self.days.start - 1, self.days.stop)

    @property
    def decisions(self) -> list[int]:
        return decision_rows(self.market, self.scored_days, self.settings)


def open_market(settings: Settings) -> tuple[Settings, Market]:
    """The simulated market runs only when no data at all is named."""
    for key, source in settings.sources:
        if isinstance(source, str) and source == IN_MEMORY:
            raise SettingsError(f"This run's {key} came from a table in Python, which is not stored. Give {flag(key)}.")
    sources = settings.only(Sources)
    if sources.data is None and sources.prices is None:
        if named := [key for key in sources.given if key not in ("calendar", "no_short")]:
            raise SettingsError(f"{flag(named[0])} was given without prices. Add --prices or --data.")
        market = simulate(calendar=sources.calendar or NEW_YORK)
        return settings, with_beside(market, load.resolve(sources)) if sources.given else market
    sources = load.resolve(sources)
    return replace(settings, **vars(sources)), load.load_market(sources)


def with_price_filter(settings: Settings, market: Market) -> tuple[Settings, list[str]]:
    """A price that is adjusted for later splits tells of the future, so it is filtered only if the user asks."""
    if market.traded_known:
        return settings, []
    cause = "The prices are adjusted for later splits, and those that were traded are unknown"
    if "min_price" in settings.inferred:
        return replace(settings, min_price=0.0), [f"{cause}, so stocks are not filtered by price."]
    if settings.min_price:
        return settings, [f"{cause}, so --min-price {settings.min_price:g} lets those splits choose the stocks."]
    return settings, []


def _tuning_notes(settings: Settings, market: Market) -> list[str]:
    assert settings.start and settings.end
    built_in = [model.source for model in settings.models.values() if not model.is_own]
    tuning = None if market.simulated else tuning_behind(settings.preset, built_in, settings.start, settings.end)
    if tuning is None:
        return []
    return [
        f"The {settings.preset} preset was chosen from {tuning.trials} variants on US stocks from {tuning.start:%Y-%m} "
        f"to {tuning.end:%Y-%m}, so its results in those months are flattered. The deflated Sharpe counts them."
    ]


def prepare(settings: Settings, whole: Market, memo: Memo | None = None, *, fitted: bool = False) -> Job:
    """`fitted` says that the models need no years to train on."""
    settings, notes = with_price_filter(settings, whole)
    given = read_given(settings, whole)
    settings = with_score_dates(settings, whole, given)
    days, on_days = tested_days(settings, whole, given.values(), fitted)
    last = whole.dates[days[-1]]
    market = whole if days.stop == len(whole.dates) else (memo or Memo()).get("cut", last, lambda: whole.until(last))
    settings = replace(settings, start=whole.dates[days.start].date(), end=last.date())
    decisions = decision_rows(market, range(days.start - 1, days.stop), settings)
    given = {name: scores.for_decisions(whole, decisions) for name, scores in given.items()}
    notes += on_days + [note for scores in given.values() for note in scores.notes]
    notes += check_needs(market.bars, settings) + _tuning_notes(settings, market)
    tables = {name: scores.table for name, scores in given.items()}
    return Job(settings, market, days, tables, (*market.warnings, *notes))
