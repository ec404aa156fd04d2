"""From settings to the market, the user's scores and the out-of-sample period, refusing what cannot work."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from switchnet.errors import DataError, SettingsError
from switchnet.feeds import load
from switchnet.feeds.bars import HISTORY
from switchnet.feeds.market import Market
from switchnet.feeds.simulated import simulate
from switchnet.feeds.sources import Sources
from switchnet.models.folds import first_test_day
from switchnet.models.recipes import SCORES, TUNED_FROM, TUNED_PRESETS, TUNED_TO
from switchnet.options import flag
from switchnet.runners.settings import IN_MEMORY, Settings
from switchnet.strategies.portfolio import check_needs
from switchnet.strategies.schedule import turns


@dataclass(frozen=True, eq=False)
class Job:
    """Settings with every path and date filled in, and the data that they name."""

    settings: Settings
    market: Market
    """Cut at the end of the period."""
    days: range
    """The out-of-sample rows."""
    scores: pd.DataFrame | None
    warnings: tuple[str, ...]


def open_market(settings: Settings) -> tuple[Settings, Market]:
    """The simulated market runs only when no data at all is named."""
    for key, value in vars(settings).items():
        if isinstance(value, str) and value == IN_MEMORY:
            raise SettingsError(f"This run's {key} came from a table in Python, which is not stored. Give {flag(key)}.")
    sources = settings.only(Sources)
    given = [key for key, value in vars(sources).items() if value is not None and (key != "columns" or value)]
    if not given:
        return settings, simulate()
    if sources.data is None and sources.prices is None:
        raise SettingsError(f"{flag(given[0])} was given without prices. Add --prices or --data.")
    sources = load.resolve(sources)
    return replace(settings, **vars(sources)), load.load_market(sources)


def data_hashes(market: Market) -> dict[str, str]:
    """Of what was read, so that saving a file another way changes nothing."""
    prices = market.dates.to_numpy("datetime64[D]").astype(int), market.tickers, sorted(market.delistings.items())
    parts: dict[str, tuple[Any, ...]] = {
        "prices": (*prices, market.adjusted, market.traded, market.dollar_volume, market.cap),
        "index": (market.index,),
        "vix": (market.vix,),
        "sectors": (market.sectors,),
        "members": (market.member,),
        "factors": (None if market.factors is None else market.factors.to_csv(),),
    }
    hashes = {}
    for role, values in parts.items():
        if values[0] is not None:
            digest = hashlib.sha256()
            for value in values:
                digest.update(
                    np.ascontiguousarray(value).data if isinstance(value, np.ndarray) else repr(value).encode()
                )
            hashes[role] = digest.hexdigest()[:16]
    return hashes


def align_scores(settings: Settings, market: Market) -> tuple[pd.DataFrame, list[str]]:
    """The user's scores, on the market's tickers and trading days."""
    table, notes = load.read_scores(settings.scores, settings.date_format), []
    codes, names = pd.factorize(table["ticker"])
    columns = load.match_tickers(list(names), market.tickers)
    if (columns < 0).all():
        raise DataError(f"No ticker of --scores (such as {names[0]}) is in the prices. Spell them as the prices do.")
    if unknown := list(names[columns < 0]):
        notes.append(f"{len(unknown)} tickers of --scores have no prices and are left out: {', '.join(unknown[:5])}.")
    dates = table["date"].to_numpy("datetime64[D]")
    rows = market.bars.dates.searchsorted(dates, side="right") - 1
    kept = (columns[codes] >= 0) & (rows >= 0) & (dates <= market.bars.dates[-1])
    closed = dates != market.bars.dates[rows]
    # A weekend's scores stand in for the trading day before, unless it has its own. Only the newest count.
    newest = pd.Series(np.where(closed, dates, np.datetime64("2200-01-01"))).where(kept).groupby(rows).transform("max")
    kept &= np.where(closed, newest.to_numpy("datetime64[D]") == dates, True)
    if len(moved := np.unique(dates[kept & closed])):
        if not settings.lag:
            raise DataError(
                f"--scores has {moved[0]}, which is no trading day, and --lag 0 would trade it at an earlier close. "
                "Date the scores on trading days, or use --lag 1."
            )
        notes.append(f"Scores on {len(moved)} closed days, such as {moved[0]}, decide the trading day before.")
    tickers = pd.array(market.tickers, dtype="str").take(columns[codes][kept])
    return pd.DataFrame(
        {"date": market.dates[rows[kept]], "ticker": tickers, "score": table["score"].to_numpy()[kept]}
    ), notes


def _earliest(settings: Settings, market: Market, scores: pd.DataFrame | None) -> int:
    earliest, span = 1, f"{market.dates[0]:%Y-%m-%d} to {market.dates[-1]:%Y-%m-%d}"
    if settings.models.keys() - {SCORES}:
        years = settings.train_years if settings.networks else 0
        if (day := first_test_day(market.bars, years)) is None:
            training = f"{years} calendar years of training, then " if years else ""
            raise DataError(
                f"The prices run from {span}, which is too little history: these models need {HISTORY} days for "
                f"their inputs, then {training}a January to test from. Supply more"
                + (", or lower --train-years." if years > 1 else ".")
            )
        earliest = day
    if scores is not None:
        scored = np.intersect1d(list(turns(market.bars.dates, 1)), scores["date"].to_numpy("datetime64[D]"))
        if not len(scored):
            raise DataError(
                f"--scores has no score on a month's last trading day from {span}. Date them at month ends."
            )
        earliest = max(earliest, int(market.bars.dates.searchsorted(scored[0])) + 1)
    return earliest


def prepare(settings: Settings, market: Market) -> Job:
    """Work out the period. It opens on a month's first trading day, since the first decision is a month end."""
    whole, scores = market, None
    notes: list[str] = []
    if settings.end is not None and pd.Timestamp(settings.end) < market.dates[-1]:
        market = market.until(pd.Timestamp(settings.end))
    if not len(market.dates):
        raise SettingsError(f"--end {settings.end} is before the prices begin, on {whole.dates[0]:%Y-%m-%d}. Move it.")
    if settings.scores is not None:
        scores, notes = align_scores(settings, whole)
    dates, first = market.bars.dates, _earliest(settings, whole, scores)
    if settings.start is not None:
        start = np.datetime64(settings.start)
        asked = int(whole.bars.dates.searchsorted(start))
        if asked < first:
            raise SettingsError(
                f"--start {start} is too early for this data. The earliest is {whole.bars.dates[first]}."
            )
        months = whole.bars.dates.astype("datetime64[M]")
        first = int(months.searchsorted(months[asked - 1], side="right"))
        if asked < first < len(dates):
            notes.append(f"--start {start} is in mid-month, so the test opens on {dates[first]}.")
    if first >= len(dates):
        opening = (
            f"opens on {whole.bars.dates[first]}" if first < len(whole.dates) else "would open after the data ends"
        )
        raise SettingsError(f"No day is left to test up to {dates[-1]}: the test {opening}. Move --start or --end.")
    if settings.end is not None and np.busday_count(dates[-1], settings.end) > 3 and market is whole:
        notes.append(f"The prices end on {dates[-1]}, before --end {settings.end}.")
    notes += check_needs(market.bars, settings)
    tuned = settings.preset in TUNED_PRESETS and "switching" in settings.models and not market.simulated
    if tuned and dates[first] <= TUNED_TO and dates[-1] >= TUNED_FROM:
        notes.append(
            f"The {settings.preset} preset was chosen on US stocks from {TUNED_FROM:%Y-%m} to {TUNED_TO:%Y-%m}, "
            "so its results in those months are flattered."
        )
    settings = replace(settings, start=dates[first].item(), end=dates[-1].item())
    return Job(settings, market, range(first, len(dates)), scores, (*market.warnings, *notes))
