"""`orders`: the trades that take a real book to a run's target on a given day. It contacts no broker."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from switchnet.errors import DataError, SettingsError
from switchnet.feeds import load
from switchnet.feeds.calendar import next_day, nyse_days, year_of
from switchnet.feeds.market import Market
from switchnet.feeds.sources import Source, Sources
from switchnet.files import write_csv
from switchnet.models.folds import make_fold
from switchnet.models.forecaster import Forecaster
from switchnet.models.recipes import SCORES
from switchnet.progress import Track, silent
from switchnet.runners.experiment import Experiment
from switchnet.runners.inputs import Job, align_scores, open_market
from switchnet.runners.settings import Settings, to_date
from switchnet.runners.stored import choose_models, stored_settings
from switchnet.strategies.orders import order_list, without_shorts
from switchnet.strategies.portfolio import Tranches, check_needs
from switchnet.strategies.schedule import period, turns


@dataclass(frozen=True, eq=False)
class Orders:
    table: pd.DataFrame
    """ticker, side, shares, price, weight, score."""
    as_of: date
    model: str
    notes: tuple[str, ...]


def orders(
    run: str | Path,
    capital: float,
    *,
    as_of: date | str | None = None,
    positions: Source | None = None,
    no_short: Source | None = None,
    model: str | None = None,
    out: str | Path | None = None,
    progress: Track = silent,
    **data: Any,
) -> Orders:
    """Decide at the close of `as_of` (default: the data's last day, which must be current) with the run's first model.

    `data` are the data options of `run`, and `scores` and `device`; they default to the run's own.
    """
    folder = Path(run)
    settings = stored_settings(folder, data | {"capital": capital}, Sources, "scores", "device", "capital")
    settings = choose_models(settings, model or next(iter(settings.models)))
    if out and any(
        isinstance(p, str | Path) and Path(p).resolve() == Path(out).resolve() for p in (positions, no_short)
    ):
        raise SettingsError(f"--out {out} is also an input, and would be lost. Name another file.")
    held = pd.Series(dtype=float) if positions is None else load.read_positions(positions)
    banned = [] if no_short is None else load.read_tickers(no_short)
    settings, whole = open_market(settings)
    market, (name,) = _cut(whole, as_of), settings.models
    bars, notes = market.bars, [*market.warnings, *check_needs(market.bars, settings)]
    decisions, scheduled = _decisions(whole, market, settings)
    if not scheduled:
        notes.append(f"{bars.dates[-1]} is not a rebalance day of the run, so this is the book if it were.")
    forecaster = _forecaster(folder, settings, whole, market, list(decisions), progress, notes)
    tranches = Tranches(settings, name)
    for day, periods in decisions.items():
        if (forecast := forecaster.forecast(bars.through(day))) is not None:
            weights = tranches.rebalance(bars.through(day), forecast, periods)
    if forecast is None:
        raise DataError(f"{name} has no scores for {bars.dates[-1]}. Give newer --scores, or another --as-of.")
    columns = load.match_tickers(list(held.index), market.tickers)
    if (columns < 0).any():
        unknown = ", ".join(held.index[columns < 0][:5])
        raise DataError(f"--positions holds {unknown}, which the prices lack. Add their prices, or remove those rows.")
    shares = np.bincount(columns, held.to_numpy(), len(market.tickers))
    banned_columns = load.match_tickers(banned, market.tickers)
    weights = without_shorts(weights, banned_columns[banned_columns >= 0])
    table, skipped = order_list(bars, weights, forecast, shares, settings.capital)
    if out is not None:
        write_csv(Path(out), table)
    return Orders(table, bars.dates[-1].item(), name, (*notes, *skipped))


def _cut(market: Market, as_of: date | str | None) -> Market:
    """The market at the close of `as_of`, unless its prices stop short of that."""
    last = market.bars.dates[-1]
    if as_of is None:
        yesterday = np.datetime64(pd.Timestamp.now("America/New_York").date()) - 1
        day = last if market.simulated else max(yesterday, last)
    else:
        day = np.datetime64(to_date("as_of", as_of))
    if day > last and len(missed := nyse_days(last + 1, day)):
        raise DataError(
            f"The prices are stale: they end on {last}, and the market traded on {missed[-1]}. "
            f"Update them, or ask for that day's book with --as-of {last}."
        )
    if day < market.bars.dates[0]:
        raise SettingsError(f"--as-of {day} is before the prices begin, on {market.bars.dates[0]}. Move it.")
    market = market.until(pd.Timestamp(day))
    live = market.bars.live[-2:].sum(axis=1)
    if live[-1] < 0.8 * live[0]:
        raise DataError(
            f"The prices are stale: {live[0]} stocks had a bar the day before {market.bars.dates[-1]}, "
            f"and only {live[-1]} on it. Finish the update, or give an earlier --as-of."
        )
    return market


def _decisions(whole: Market, market: Market, settings: Settings) -> tuple[dict[int, range], bool]:
    """The rows whose decisions make up today's book, with their periods, and whether today's is on the schedule."""
    dates, count = market.bars.dates, settings.tranches
    first = int(dates.searchsorted(np.datetime64(settings.start))) - 1
    if first < 0 or next_day(dates[first], whole.bars.dates) < np.datetime64(settings.start):
        raise SettingsError(f"{dates[-1]} is before the run's first decision, the month end before {settings.start}.")
    due = turns(np.append(dates[first:], next_day(dates[-1], whole.bars.dates)), count)
    now, scheduled = int(period(dates[-1:], count)[0]), dates[-1] in due
    due.setdefault(dates[-1], range(now, now + 1))
    # Scores from a file may skip turns, and an older book then stays.
    needed = list(due)[0 if settings.scores is not None else -count :]
    return {int(dates.searchsorted(day)): due[day] for day in needed}, scheduled


def _forecaster(
    folder: Path, settings: Settings, whole: Market, market: Market, days: list[int], track: Track, notes: list[str]
) -> Forecaster:
    """The run's model, with a fresh fit for any year that it lacks."""
    name, model = next(iter(settings.models.items()))
    dates = market.bars.dates
    scores = align_scores(settings, whole)[0] if name == SCORES else None
    experiment = Experiment(Job(settings, market, range(days[0] + 1, len(dates)), scores, ()), track)
    if name not in settings.networks:
        return experiment.forecaster(name)
    fitted: Any = Forecaster.load(folder / name, settings.device, model)
    for role in ("index", "vix") if fitted.uses_market else ():
        if (last := market.last_close.get(role, market.dates[-1])) < market.dates[-1]:
            raise DataError(f"--{role} is stale: it ends on {last:%Y-%m-%d}, before {dates[-1]}. Update it.")
    years = {year_of(next_day(dates[day], whole.bars.dates)) for day in days}
    if not (due := sorted(years - {fit.year for fit in fitted.fits})):
        return fitted
    experiment.folds = [make_fold(market.bars, year, settings.train_years, fitted.recipe.validation) for year in due]
    experiment.check_history()
    notes.append(f"{name} was due for a refit, and was fitted for {' and '.join(map(str, due))}.")
    return fitted.extended(experiment.fit(name, experiment.folds))
