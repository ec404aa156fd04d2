"""Which of a file's dates are trading days, and which of its tickers are stocks."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from switchnet.errors import DataError
from switchnet.feeds.calendar import NEW_YORK, WEEKDAYS, fitting_calendar, trading_days
from switchnet.feeds.names.tickers import some
from switchnet.feeds.readers.prices.returns import Stocks
from switchnet.feeds.readers.vendors import is_index

_RECENT = 5


def days_text(dates: pd.DatetimeIndex) -> str:
    return some(list(dates.strftime("%Y-%m-%d")))


def _closed(days: np.ndarray, stray: np.ndarray, calendar: str | None) -> np.ndarray:
    """Those of the stray days on which the exchange was closed. The other days say which exchange it is."""
    if calendar is None:
        fitting = None if stray.all() else fitting_calendar(days[~stray])
        calendar = NEW_YORK if fitting is None or fitting == WEEKDAYS else fitting
    return stray & ~np.isin(days, trading_days(calendar, days[stray][0], days[stray][-1]))


def _real_days(
    dates: pd.DatetimeIndex, adjusted: np.ndarray, counts: np.ndarray, calendar: str | None, notes: list[str]
) -> np.ndarray:
    """Rows to keep. A day goes if the exchange was closed, and half the stocks lack a price or no price moved."""
    rows = np.flatnonzero(counts)
    counts = counts[rows]
    # The first row has no past to be compared with.
    usual = pd.Series(counts).rolling(_RECENT, min_periods=1).max().shift(fill_value=counts[:_RECENT].max()).to_numpy()
    thin = 2 * counts <= usual
    frozen = np.zeros(len(rows), bool)
    for at in range(1, len(rows)):
        today, before = adjusted[rows[at]], adjusted[rows[at - 1]]
        frozen[at] = not ((today > before).any() or (today < before).any())
    # One or two prices stand still by chance, and on a real day.
    stray = thin | (frozen & (counts > 2))
    if stray.any():
        stray = _closed(dates[rows].to_numpy("datetime64[D]"), stray, calendar)
    if stray.any():
        notes.append(f"Left out, as the market was closed and few prices moved: {days_text(dates[rows[stray]])}.")
    if (few := thin & ~stray & (usual > 4)).any():
        notes.append(f"Half of the stocks or more have no price on {days_text(dates[rows[few]])}.")
    return rows[~stray]


def tidy(name: str, stocks: Stocks, calendar: str | None) -> Stocks:
    """Drop indices, tickers with no price and days that were not traded."""
    notes, tickers, adjusted = list(stocks.notes), stocks.about.index, stocks.panels["adjusted"]
    priced = ~np.isnan(adjusted)
    keep = priced.any(axis=0)
    if not keep.any():
        raise DataError(f"{name} has dates but no prices. Name the column that holds them with --columns close=HEADER.")
    if empty := [ticker for ticker in tickers[~keep] if ticker]:
        notes.append(f"Left out for having no prices: {some(empty)}.")
    indices = keep & np.array([is_index(ticker) for ticker in tickers])
    if indices.any() and (keep & ~indices).any():
        notes.append(f"Left out for being an index, not a stock: {some(list(tickers[indices]))}.")
        keep &= ~indices
    priced &= keep
    counts = priced.sum(axis=1)
    exits = stocks.delistings[~stocks.delistings["priced"] & stocks.delistings["ticker"].isin(tickers[keep])]
    np.add.at(counts, stocks.dates.get_indexer(exits["date"]), 1)
    rows = _real_days(stocks.dates, adjusted, counts, calendar, notes)
    if keep.all() and len(rows) == len(stocks.dates):
        return replace(stocks, notes=notes)
    panels = {role: np.ascontiguousarray(panel[np.ix_(rows, keep)]) for role, panel in stocks.panels.items()}
    return replace(stocks, dates=stocks.dates[rows], about=stocks.about[keep], panels=panels, notes=notes)


def dated_delistings(stocks: Stocks) -> dict[tuple[int, int], float]:
    """By row and column. One on the row of the last price was not known at that close, so it is the next day's."""
    table = stocks.delistings
    dates = pd.DatetimeIndex(table["date"])
    rows = np.where(table["priced"], stocks.dates.searchsorted(dates, "right"), stocks.dates.searchsorted(dates))
    columns = stocks.about.index.get_indexer(table["ticker"])
    cells = zip(rows.tolist(), columns.tolist(), table["total_return"].tolist(), strict=True)
    return {(row, column): value for row, column, value in cells if row < len(stocks.dates) and column >= 0}
