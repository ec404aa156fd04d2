"""Series that belong to the whole market: its index, VIX and factor returns."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from switchnet.errors import DataError
from switchnet.feeds.names.tickers import some
from switchnet.feeds.readers.folders import tables_in
from switchnet.feeds.readers.grid import Grid
from switchnet.feeds.readers.layouts import Layout, find_layout, only_role, open_prices, read_entries
from switchnet.feeds.readers.quality import not_daily
from switchnet.feeds.readers.vendors import FACTORS, SERIES, declared_columns, headers_of
from switchnet.feeds.sources import EQUAL, REALIZED, Source
from switchnet.feeds.tables.dates import DateStyle
from switchnet.feeds.tables.headers import Declared, Header, Wanted, key
from switchnet.feeds.tables.opening import Table, open_table, source_name

MAX_GAP = 5
"""Trading days over which the index or VIX is carried forward."""
MAX_STALE = 3
"""Trading days by which it may end before the stocks do."""

Role = Literal["index", "vix", "benchmark"]
_FRENCH_MISSING = (-99.99, -999.0)


def _refuse_sparse(name: str, dates: pd.DatetimeIndex) -> None:
    if not len(dates):
        raise DataError(f"{name} has no rows with a date and a value. Download or export it again.")
    if problem := not_daily(name, dates):
        raise DataError(problem)


def _series_layout(header: Header, role: Role) -> Layout:
    column = header.need(role) if header.wanted.declared.get(role) else header.find(role)
    if column is not None:
        return Layout("one stock", {"close": [column]}, tickers=[role.upper()])
    layout = find_layout(header, ("close", "adj_close"), ("ticker",), role.upper())
    if not layout.numbers and len(header.others(header.date, *layout.labels.values())) != 1:
        raise header.lacks(role)
    best = only_role(header, layout, ("adj_close", "close"))
    return replace(best, numbers={"close": best.numbers["adj_close"]})


def _implausible(series: pd.Series, role: Role) -> str | None:
    """Why these cannot be the role's closes, if they cannot."""
    moves = np.log(series.abs()).diff().abs()
    level = series.median()
    if role == "vix" and level < 2:
        return f"its median is {level:.3g}. Give VIX in points, such as 17.2 for 17.2%."
    if role == "vix" and level > 90:
        return f"its median is {level:,.0f}, which is no VIX. Check that --index and --vix are not swapped."
    if role == "index" and level < 90 and len(series) > 10 and moves.median() > 0.025:
        return f"it moves {moves.median():.0%} a day, as VIX does. Check that --index and --vix are not swapped."
    odd = (series < 2) | (series > 250) if role == "vix" else (series < 0) | (moves > 0.4)
    if odd.any():
        return f"its close on {odd.idxmax():%Y-%m-%d} cannot be {series[odd.idxmax()]:g}. Mend or delete the row."
    return None


def _open_series(source: Source, role: Role, declared: Declared) -> Table:
    """A close that is declared for every table may be only the stocks', so it counts where this one has it."""
    closes = {name: header for name, header in declared.items() if name in ("close", "adj_close")}
    others = {name: header for name, header in declared.items() if name not in closes}
    wanted = Wanted(role, headers_of("date", role, "close", "adj_close", "ticker"), others, series=True)
    table = open_prices(source, wanted)
    present = {name: header for name, header in closes.items() if header and key(header) in table.header.keys}
    return replace(table, header=replace(table.header, wanted=replace(wanted, declared=others | present)))


def read_series(source: Source, role: Role, date_format: str | None = None, columns: Iterable[str] = ()) -> pd.Series:
    """Daily closes of the index, VIX or benchmark, on the table's own dates. `columns` is --columns."""
    if isinstance(source, str) and source in (EQUAL, REALIZED):
        raise DataError(f"--{role} {source} is made from the stocks, and this needs the real {role}. Give its file.")
    table = _open_series(source, role, declared_columns(columns, role))
    name = table.header.source
    grid = Grid(name, [read_entries(table, _series_layout(table.header, role), DateStyle(date_format))])
    grid.refuse_shifted_dates()
    closes = pd.DataFrame(grid.panel("close"), grid.dates, grid.tickers).dropna(axis=1, how="all")
    named = [ticker for ticker in closes if key(ticker) in SERIES[role]] or list(closes)
    if len(named) > 1:
        raise DataError(f"{name} holds {some(named)}. Keep only the {role}, or give --columns {role}=HEADER.")
    series = closes[named].mean(axis=1).rename(role).rename_axis("date")
    series = series[series.notna() & (series != 0)]
    _refuse_sparse(name, series.index)
    if problem := _implausible(series, role):
        raise DataError(f"{name}, read as the {role}: {problem}")
    return series


def delayed(series: pd.Series, dates: pd.DatetimeIndex, lag: int) -> np.ndarray:
    """The newest close known on each of the stocks' dates, if each is first known `lag` trading days after its own."""
    if not lag:
        newest = series.index.searchsorted(dates, side="right") - 1
    else:
        newest = np.r_[np.full(lag - 1, -1), series.index.searchsorted(dates) - 1][: len(dates)]
    return np.where(newest >= 0, series.to_numpy()[newest], np.nan)


def align(series: pd.Series, dates: pd.DatetimeIndex, name: str, lag: int = 0) -> np.ndarray:
    """As `delayed`, for a series that must cover the stocks' dates."""
    newest = series.index.searchsorted(dates, side="right") - 1
    known = newest >= 0
    if not known.any():
        raise DataError(
            f"{name} starts on {series.index[0]:%Y-%m-%d}, after the prices end on {dates[-1]:%Y-%m-%d}. "
            "Give one that covers their dates."
        )
    days_so_far = np.arange(1, len(dates) + 1)
    stale = np.where(known, days_so_far - dates.searchsorted(series.index[newest], side="right"), 0)
    if dates[-1] > series.index[-1] and (stale[-1] > MAX_STALE or dates[0] > series.index[-1]):
        raise DataError(
            f"{name} ends on {series.index[-1]:%Y-%m-%d}, but the prices run to {dates[-1]:%Y-%m-%d}. "
            "Update it, or cut the prices there."
        )
    # A gap that began before the stocks' first date is longer than their rows show.
    long = (stale > MAX_GAP) | (known & (stale == days_so_far) & ((dates - series.index[newest]).days > 10))
    if long.any():
        start = min(newest[long.argmax()], len(series) - 2)
        raise DataError(
            f"{name} has no close between {series.index[start]:%Y-%m-%d} and {series.index[start + 1]:%Y-%m-%d}. "
            f"At most {MAX_GAP} trading days are bridged. Fill the gap."
        )
    return delayed(series, dates, lag)


def _read_factor_table(source: Source, date_format: str | None, declared: Declared) -> pd.DataFrame:
    wanted = Wanted("factors", headers_of("date", *FACTORS), declared, series=True, has_tickers=False)
    table = open_table(source, wanted)
    header = table.header
    found = {role: [column] for role in FACTORS if (column := header.find(role)) is not None}
    if not found.keys() - {"rf"}:
        raise DataError(f"{header.source} has no factors. Head its columns with some of: {', '.join(FACTORS)}.")
    entries = read_entries(table, Layout("one stock", found, tickers=["the table"]), DateStyle(date_format))
    grid = Grid(header.source, [entries])
    grid.refuse_shifted_dates()
    factors = pd.DataFrame({role: grid.panel(role)[:, 0] for role in found}, grid.dates.rename("date"))
    factors = factors.mask(factors.isin(_FRENCH_MISSING)).dropna(how="all")
    _refuse_sparse(header.source, factors.index)
    # A factor moves about 0.3% on a typical day: 0.003 as a decimal, 0.3 as Ken French prints it.
    percent = factors.drop(columns="rf", errors="ignore").abs().median() > 0.03
    if percent.any() and not percent.all():
        mixed = f"{percent.idxmax()} is in percent and {percent.idxmin()} in decimals"
        raise DataError(f"{header.source}: {mixed}. Give all factors in one unit.")
    return factors / 100 if percent.any() else factors


def read_factors(source: Source, date_format: str | None = None, columns: Iterable[str] = ()) -> pd.DataFrame:
    """Daily decimal returns by date. A folder's tables are joined; of a factor in several, the first is taken."""
    folder = isinstance(source, str | Path) and Path(source).is_dir()
    tables = tables_in(Path(source)) if folder else [source]
    if not tables:
        raise DataError(f"{source_name(source, 'factors')} holds no tables. Check the path given for --factors.")
    factors = pd.concat(
        [_read_factor_table(t, date_format, declared_columns(columns, "factors")) for t in tables], axis=1, sort=True
    )
    for role, header in declared_columns(columns, "factors").items():
        if header and role in FACTORS and role not in factors:
            raise DataError(f"{source_name(source, 'factors')} has no {header} column. Mend --columns {role}={header}.")
    return factors.loc[:, ~factors.columns.duplicated()]
