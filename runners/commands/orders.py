"""`orders`: the trades that take a real book to a run's target on a given day. It contacts no broker."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from switchnet.errors import DataError, SettingsError
from switchnet.feeds.calendar import DAY, next_day, nyse_days
from switchnet.feeds.market import Market
from switchnet.feeds.readers.lists import Banned, read_no_short
from switchnet.feeds.readers.positions import Positions, read_positions
from switchnet.feeds.sources import Source, Sources
from switchnet.files import write_csv
from switchnet.models.folds import Period
from switchnet.models.forecaster import Forecast, Forecaster
from switchnet.progress import Track, silent
from switchnet.runners.given_scores import read_given, with_score_dates
from switchnet.runners.job import Job, open_market, with_price_filter
from switchnet.runners.outputs import Output
from switchnet.runners.reopening import choose_models, refit, stored_forecaster, stored_settings
from switchnet.runners.run_folder.names import SETTINGS
from switchnet.runners.run_folder.reading import StoredRun
from switchnet.runners.settings import Settings, resolve_settings, to_date
from switchnet.strategies.orders import order_list, without_shorts
from switchnet.strategies.portfolio import Tranches, check_needs
from switchnet.strategies.schedule import period, turns

_LEAST_UPDATED = 0.8
"""If a smaller share of yesterday's stocks has a bar today, the update was cut short."""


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
    model: Any = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    progress: Track = silent,
    **data: Any,
) -> Orders:
    """Decide at the close of `as_of` (default: the data's last day, which must be current) with the run's first model.

    `data` are the data options of `run`, and `scores` and `device`; they default to the run's own.
    """
    stored = StoredRun.open(run)
    settings = stored_settings(stored, data | {"capital": capital}, Sources, "scores", "device", "capital")
    settings, whole = open_market(choose_models(settings, model or next(iter(settings.models))))
    name = _one_model(settings)
    lists = [Path(source) for source in (positions, no_short) if isinstance(source, str | Path)]
    output = Output("orders", overwrite, [*settings.files, *lists, *_run_inputs(stored)])
    if out is not None:
        output.check(Path(out))
    market = _cut(whole, as_of)
    _refuse_adjusted_prices(whole, market)
    held, banned = Positions(np.zeros(len(market.tickers)), []), Banned(np.zeros(0, np.intp), [])
    if positions is not None:
        held = read_positions(positions, market, settings.columns)
    if no_short is not None:
        banned = read_no_short(no_short, market, settings.columns)
    book = _target(stored, settings, name, whole, market, progress)
    weights = without_shorts(book.weights, banned.stocks)
    table, skipped = order_list(market.bars, weights, book.forecast, held.shares, settings.capital)
    if out is not None:
        output.write(Path(out), lambda path: write_csv(path, table))
    notes = (*book.notes, *held.notes, *banned.notes, *skipped)
    return Orders(table, market.dates[-1].date(), name, notes)


def _one_model(settings: Settings) -> str:
    """A blend's parts come with it, and it is the last."""
    if len(settings.models) > 1 and not settings.blend:
        raise SettingsError(f"Orders follow one model, not {' and '.join(settings.models)}. Name one.")
    return list(settings.models)[-1]


def _run_inputs(stored: StoredRun) -> list[Path]:
    """The files that the run itself read, such as its scores, of which only a copy is read here."""
    return resolve_settings(stored.path(SETTINGS)).files


def _refuse_adjusted_prices(whole: Market, market: Market) -> None:
    """Shares are counted at the last price of `market`, so it must be one that was quoted."""
    if market.traded_known or market.ends_as_traded:
        return
    if whole.ends_as_traded:
        raise DataError(
            f"The closes of {market.dates[-1]:%Y-%m-%d} may be adjusted for later splits, so they are not the traded "
            f"prices that orders need. Only the newest are: use --as-of {whole.dates[-1]:%Y-%m-%d}. If every close is "
            "as traded, say so with --columns traded=HEADER ('traded=*' for a wide table)."
        )
    raise DataError(
        "The prices have only an adjusted close, and orders need the traded price to count shares. Add a close "
        "column, even if only the newest day has one."
    )


class _Target(NamedTuple):
    weights: np.ndarray
    forecast: Forecast
    """Today's."""
    notes: list[str]


def _target(stored: StoredRun, settings: Settings, name: str, whole: Market, market: Market, track: Track) -> _Target:
    """The book that the backtest would aim for on the last day of `market`, which is a cut of `whole`."""
    settings, notes = with_price_filter(settings, market)
    notes = [*market.warnings, *notes, *check_needs(market.bars, settings)]
    given = read_given(settings, whole)
    settings = with_score_dates(settings, whole, given)
    decisions, scheduled = _decisions(whole, market, settings)
    if not scheduled:
        notes.append(f"{market.bars.dates[-1]} is not a rebalance day of the run, so this is the book if it were.")
    given = {name: scores.for_decisions(whole, list(decisions)) for name, scores in given.items()}
    notes += [note for scores in given.values() for note in scores.notes]
    scores = {name: scores.table for name, scores in given.items()}
    job = Job(settings, market, range(min(decisions) + 1, len(market.dates)), scores, ())
    forecaster = stored_forecaster(stored, job, settings.models[name])
    _refuse_stale_series(forecaster, market)
    held_from = [next_day(market.bars.dates[day], whole.bars.dates) for day in decisions]
    if due := forecaster.lacks(Period.of(date, settings.recipe()) for date in held_from):
        forecaster = refit(forecaster, job, due, track)
        notes.append(f"{forecaster.name} was due for a refit, and was fitted for {' and '.join(map(str, due))}.")
    tranches = Tranches(settings, forecaster.name)
    for day, periods in decisions.items():
        bars = market.bars.through(day)
        forecast = forecaster.forecast(bars)
        if forecast is None:
            raise DataError(
                f"{forecaster.name} has no scores for {bars.dates[-1]}. Give newer --scores, or another --as-of."
            )
        target = _Target(tranches.rebalance(bars, forecast, periods), forecast, notes)
    return target


def _cut(market: Market, as_of: date | str | None) -> Market:
    """The market at the close of `as_of`, unless its prices stop short of that."""
    last = market.bars.dates[-1]
    if as_of is None:
        yesterday = np.datetime64(pd.Timestamp.now("America/New_York").date()) - DAY
        day = last if market.simulated else max(yesterday, last)
    else:
        day = np.datetime64(to_date("as_of", as_of))
    if day > last and len(missed := nyse_days(last + DAY, day)):
        raise DataError(
            f"The prices are stale: they end on {last}, and the market traded on {missed[-1]}. "
            f"Update them, or ask for that day's book with --as-of {last}."
        )
    if day < market.bars.dates[0]:
        raise SettingsError(f"--as-of {day} is before the prices begin, on {market.bars.dates[0]}. Move it.")
    market = market.until(pd.Timestamp(day))
    priced = np.isfinite(market.adjusted[-2:]).sum(axis=1)
    if priced[-1] < _LEAST_UPDATED * priced[0]:
        raise DataError(
            f"The prices are stale: {priced[0]} stocks had a bar the day before {market.bars.dates[-1]}, "
            f"and only {priced[-1]} on it. Finish the update, or give an earlier --as-of."
        )
    return market


def _decisions(whole: Market, market: Market, settings: Settings) -> tuple[dict[int, range], bool]:
    """The rows whose decisions make up today's book, with their periods, and whether today's is on the schedule."""
    dates, count = market.bars.dates, settings.tranches
    first = int(dates.searchsorted(np.datetime64(settings.start))) - 1
    if first < 0 or next_day(dates[first], whole.bars.dates) < np.datetime64(settings.start):
        raise SettingsError(f"{dates[-1]} is before the run's first decision, on the eve of {settings.start}.")
    due = turns(np.append(dates[first:], next_day(dates[-1], whole.bars.dates)), settings)
    now, scheduled = int(period(dates[-1:], settings)[0]), dates[-1] in due
    due.setdefault(dates[-1], range(now, now + 1))
    return {int(dates.searchsorted(day)): due[day] for day in list(due)[-count:]}, scheduled


def _refuse_stale_series(forecaster: Forecaster, market: Market) -> None:
    for role, last in market.last_close.items():
        if forecaster.uses_market and last < market.dates[-1]:
            raise DataError(
                f"--{role} is stale: it ends on {last:%Y-%m-%d}, before {market.bars.dates[-1]}. Update it."
            )
