"""`orders`: the trades that take a real book to a run's target on a given day. It contacts no broker."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple, Unpack

import numpy as np
import pandas as pd

from switchnet.errors import DataError, SettingsError
from switchnet.feeds.beside.freshness import at_close, refuse_stale_features, refuse_stale_series
from switchnet.feeds.beside.restated import restated_stocks
from switchnet.feeds.calendar import DAY, next_day, trading_days
from switchnet.feeds.hashes import prices_hash
from switchnet.feeds.market import Market
from switchnet.feeds.names.directory import NO_STOCK
from switchnet.feeds.names.tickers import match_tickers, some
from switchnet.feeds.readers.positions import Positions, read_positions
from switchnet.feeds.sources import Source, Sources
from switchnet.files import write_csv
from switchnet.models.folds import Period
from switchnet.models.forecaster import Forecast, Forecaster
from switchnet.progress import Track, silent
from switchnet.reports.results import Run
from switchnet.runners.documenting import lists_settings
from switchnet.runners.given_scores import read_given, with_score_dates
from switchnet.runners.job import Job, open_market, with_price_filter
from switchnet.runners.keywords import OrdersKeywords
from switchnet.runners.outputs import Output
from switchnet.runners.reopening import choose_models, refit, stored_forecaster, stored_settings
from switchnet.runners.run_folder.names import SETTINGS
from switchnet.runners.run_folder.reading import StoredRun
from switchnet.runners.settings import Settings, resolve_settings, to_date
from switchnet.strategies.ledger import DELISTED
from switchnet.strategies.orders import LARGE, held_book, order_list
from switchnet.strategies.portfolio import Tranches, check_needs
from switchnet.strategies.rules.limits import Held
from switchnet.strategies.schedule import period, turns
from switchnet.strategies.terms import Lots


@dataclass(frozen=True, eq=False, repr=False)
class Orders:
    table: pd.DataFrame
    """ticker, side, shares, price, weight, score, held, wanted, value, cost, participation, flag."""
    as_of: date
    model: str
    notes: tuple[str, ...]
    gross: float
    net: float
    """Of the book once the orders are filled, as shares of the capital."""
    turnover: float
    """The value bought plus the value sold, as a share of the capital."""
    cost: float
    """In dollars, at the run's commission and impact."""
    next_rebalance: date | None
    """None if the run follows the dates of its scores, and they have no later one."""

    def text(self) -> str:
        return (
            f"{len(self.table)} orders from {self.model}, as of the close of {self.as_of}\n"
            f"Gross {self.gross:.1%}, net {round(self.net, 3) + 0:+.1%}, turnover {self.turnover:.1%}, "
            f"estimated cost {self.cost:,.0f}\nNext rebalance: {self.next_rebalance or 'when there are new scores'}"
        )

    def __repr__(self) -> str:
        return self.text()


@lists_settings
def orders(
    run: str | Path | Run,
    capital: float,
    *,
    as_of: date | str | None = None,
    positions: Source | None = None,
    ignore: str | Iterable[str] = (),
    lot: float = Lots.lot,
    min_trade: float = Lots.min_trade,
    model: Any = None,
    portfolio: Any = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    progress: Track = silent,
    **data: Unpack[OrdersKeywords],
) -> Orders:
    """Decide at the close of `as_of` (default: the data's last day, which must be current) with the run's first model.

    `portfolio` and the settings default to the run's own.
    """
    stored, lots = StoredRun.open(run), Lots(lot=lot, min_trade=min_trade)
    changeable = Sources, "scores", "portfolio", "device", "capital"
    settings = stored_settings(stored, {**data, "capital": capital, "portfolio": portfolio}, *changeable)
    settings = replace(settings, benchmark=None)  # only reports need it, so it need not be up to date
    settings, whole = open_market(choose_models(settings, model or next(iter(settings.models))))
    name = _one_model(settings)
    statement = [Path(positions)] if isinstance(positions, str | Path) else []
    output = Output("orders", overwrite, [*settings.files, *statement, *_run_inputs(stored)])
    if out is not None:
        output.check(Path(out))
    market = at_close(whole, None if as_of is None else np.datetime64(to_date("as_of", as_of)))
    _refuse_adjusted_prices(whole, market)
    held, ignored = _holdings(positions, market, settings, [ignore] if isinstance(ignore, str) else list(ignore))
    book = _target(stored, settings, name, whole, market, held_book(market.bars, held.shares, capital), progress)
    notes = [*book.notes, *held.notes]
    if wanted := list(market.bars.tickers[ignored & (book.weights != 0)]):
        notes.append(
            f"The book wants {some(wanted, 5)}, which --ignore leaves alone. No other stock takes their place."
        )
    listed = order_list(market.bars, np.where(ignored, 0, book.weights), book.forecast, held.shares, settings, lots)
    table = _flagged(listed.table, stored, name, whole, notes)
    if out is not None:
        output.write(Path(out), lambda path: write_csv(path, table))
    return Orders(
        table=table,
        as_of=market.dates[-1].date(),
        model=name,
        notes=(*notes, *listed.notes),
        gross=float(np.abs(listed.after).sum()),
        net=float(listed.after.sum()),
        turnover=float(table["value"].sum() / capital),
        cost=float(table["cost"].sum()),
        next_rebalance=book.next_rebalance,
    )


def _holdings(
    positions: Source | None, market: Market, settings: Settings, ignore: list[str]
) -> tuple[Positions, np.ndarray]:
    """The positions but for the ignored ones, and a mask of the ignored stocks."""
    held = Positions(np.zeros(len(market.tickers)), [])
    if positions is not None:
        held = read_positions(positions, market, settings.columns, ignore)
    stocks = market.directory.by_name(ignore)
    is_held = match_tickers(ignore, held.ignored) != NO_STOCK
    if unknown := [ticker for ticker, known in zip(ignore, is_held | (stocks != NO_STOCK), strict=True) if not known]:
        raise SettingsError(f"--ignore names {some(unknown)}, which is in neither the prices nor --positions. Mend it.")
    ignored = np.isin(np.arange(len(market.tickers)), stocks)
    return replace(held, shares=np.where(ignored, 0, held.shares)), ignored


def _flagged(table: pd.DataFrame, stored: StoredRun, name: str, whole: Market, notes: list[str]) -> pd.DataFrame:
    """With a `flag` for orders that are large against volume, or in a stock whose prices have been restated."""
    large, run = table["participation"] > LARGE, stored.load()
    if large.any():
        named = some(list(table["ticker"][large].unique()), 10)
        notes.append(f"Orders above {LARGE:.0%} of the median daily volume are flagged large: {named}.")
    end, fills, restated = pd.Timestamp(run.settings["end"]), run.models[name].fills, []
    if whole.dates[-1] < end or prices_hash(whole.until(end)) != run.data_hashes["prices"]:
        restated = restated_stocks(whole, fills[fills["reason"] != DELISTED])
        changed = f"The prices up to {end:%Y-%m-%d} are not those that the run read"
        notes.append(
            f"{changed}. Returns have been restated for {some(restated, 10)}, whose orders are flagged."
            if restated
            else f"{changed}, but no return between its trades has changed. A new dividend, split or listing does that."
        )
    flags = {"large": large, "restated": table["ticker"].isin(restated)}
    words = [" ".join(word for word, rows in flags.items() if rows[row]) for row in table.index]
    return table.assign(flag=pd.Series(words, table.index, str))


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
    next_rebalance: date | None
    notes: list[str]


def _target(
    stored: StoredRun, settings: Settings, name: str, whole: Market, market: Market, held: Held, track: Track
) -> _Target:
    """The book that the backtest would aim for on the last day of `market`, which is a cut of `whole`."""
    settings, notes = with_price_filter(settings, market)
    notes = [*market.warnings, *notes, *check_needs(market.bars, settings)]
    given = read_given(settings, whole)
    settings = with_score_dates(settings, whole, given)
    days = _calendar(whole)
    schedule = _schedule(days, market.bars.dates[-1], settings)
    decisions = _decisions(market.bars.dates, schedule, settings)
    if market.bars.dates[-1] not in schedule:
        notes.append(f"{market.bars.dates[-1]} is not a rebalance day of the run, so this is the book if it were.")
    given = {name: scores.for_decisions(whole, list(decisions)) for name, scores in given.items()}
    notes += [note for scores in given.values() for note in scores.notes]
    scores = {name: scores.table for name, scores in given.items()}
    job = Job(settings, market, range(min(decisions) + 1, len(market.dates)), scores, ())
    forecaster = stored_forecaster(stored, job, settings.models[name])
    _refuse_stale(forecaster, market)
    held_from = [next_day(market.bars.dates[day], days, market.calendar) for day in decisions]
    if due := forecaster.lacks(Period.of(date, settings.recipe()) for date in held_from):
        forecaster = refit(forecaster, job, due, track)
        notes.append(f"{forecaster.name} was due for a refit, and was fitted for {' and '.join(map(str, due))}.")
    tranches, (*earlier, today) = Tranches(settings, forecaster.name), decisions
    for day in earlier:
        tranches.renew(market.bars.through(day), _forecast(forecaster, market, day), decisions[day])
    forecast = _forecast(forecaster, market, today)
    weights = tranches.rebalance(market.bars, forecast, decisions[today], held)
    notes += tranches.misses.notes(forecaster.name, settings)
    coming = [date.fromisoformat(str(day)) for day in schedule if day > market.bars.dates[-1]]
    return _Target(weights, forecast, min(coming, default=None), notes)


def _forecast(forecaster: Forecaster, market: Market, day: int) -> Forecast:
    forecast = forecaster.forecast(market.bars.through(day))
    if forecast is None:
        raise DataError(
            f"{forecaster.name} has no scores for {market.bars.dates[day]}. Give newer --scores, or another --as-of."
        )
    return forecast


def _calendar(market: Market) -> np.ndarray:
    """The market's own days, and the exchange's beyond them for long enough to hold any next rebalance."""
    dates = market.bars.dates
    coming = next_day(dates[-1], dates, market.calendar)
    return np.r_[dates, trading_days(market.calendar, coming, coming + 120 * DAY)]


def _schedule(days: np.ndarray, today: np.datetime64, settings: Settings) -> dict[np.datetime64, range]:
    """The run's rebalance days, with their periods."""
    first = int(days.searchsorted(np.datetime64(settings.start))) - 1
    if first < 0 or today < days[first]:
        raise SettingsError(f"{today} is before the run's first decision, on the eve of {settings.start}.")
    return turns(days[first:], settings)


def _decisions(dates: np.ndarray, schedule: dict[np.datetime64, range], settings: Settings) -> dict[int, range]:
    """The rows whose decisions make up the book on the last of `dates`, with their periods."""
    due, now = (
        {day: periods for day, periods in schedule.items() if day <= dates[-1]},
        int(period(dates[-1:], settings)[0]),
    )
    due.setdefault(dates[-1], range(now, now + 1))
    return {int(dates.searchsorted(day)): due[day] for day in list(due)[-settings.tranches :]}


def _refuse_stale(forecaster: Forecaster, market: Market) -> None:
    if forecaster.uses_market:
        refuse_stale_series(market)
        refuse_stale_features(market, forecaster.inputs.market_features)
    refuse_stale_features(market, forecaster.inputs.features)
