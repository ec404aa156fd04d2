"""From the columns that a file has to total-return prices, traded prices, dollar volumes and caps.

Returns come from the first of: an adjusted close; a column of total returns; a close with adjustment factors;
a close with dividends and splits; a close alone.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from switchnet.errors import DataError
from switchnet.feeds.readers.grid import Grid
from switchnet.feeds.readers.vendors import Vendor

NUMBERS = (
    *("close", "adj_close", "traded", "total_return", "delisting_return", "dividend", "split"),
    *("price_divisor", "dividend_factor", "dollar_volume", "volume", "cap", "shares_outstanding"),
)
LABELS = ("ticker", "id", "share_class", "delisted", "sector")

_REPLACES = {
    "adj_close": ("total_return", "price_divisor", "dividend_factor", "dividend"),
    "total_return": ("price_divisor", "dividend_factor", "dividend", "split"),
    "price_divisor": ("split",),
    "dividend_factor": ("dividend",),
    "dollar_volume": ("volume",),
    "cap": ("shares_outstanding",),
}
_NO_TRADED_PRICE = "The prices are not as traded, so later splits move stocks across the price filter."


@dataclass(frozen=True)
class Stocks:
    """Panels [date, stock], named as the Market's fields are."""

    dates: pd.DatetimeIndex
    about: pd.DataFrame
    """By ticker: `id`, `sector`, and `basis`, what says that it is adjusted: "declared", "vendor" or "unknown"."""
    panels: Mapping[str, np.ndarray]
    delistings: pd.DataFrame
    """date, ticker, total_return; and `priced`, whether the stock has a bar that day."""
    notes: list[str] = field(default_factory=list)


def useful(roles: Collection[str], vendor: Vendor) -> list[str]:
    """The roles worth reading, of those that a table has."""
    spare = {other for role in roles for other in _REPLACES.get(role, ())}
    if "adj_close" in roles and vendor.close != "split-adjusted":
        spare.add("split")
    return [role for role in roles if role not in spare]


def _previous(prices: np.ndarray) -> np.ndarray:
    """Each stock's last price before each day."""
    previous = np.full_like(prices, np.nan)
    for day in range(1, len(prices)):
        previous[day] = np.where(np.isnan(prices[day - 1]), previous[day - 1], prices[day - 1])
    return previous


def _filled(values: np.ndarray, blank: float) -> np.ndarray:
    return np.where(values > 0, values, blank)


def _later(steps: np.ndarray, operation: np.ufunc) -> np.ndarray:
    """The sum or product of the rows after each row."""
    after = np.full_like(steps, operation.identity)
    after[:-1] = operation.accumulate(steps[:0:-1], axis=0)[::-1]
    return after


def _compounded(name: str, grid: Grid, close: np.ndarray, notes: list[str]) -> np.ndarray:
    returns = grid.panel("total_return")
    step = max(1, len(close) // 200)
    told, seen = returns[1::step], close[1::step] / close[:-1:step] - 1
    both = np.isfinite(told + seen)
    # Percents, or the next day's return, would pass every other check.
    if both.sum() > 4 and np.median(np.abs(told - seen)[both]) > 0.3 * np.median(np.abs(seen[both])) + 1e-3:
        raise DataError(
            f"{name}: the returns do not follow the closes. Each must be a decimal (0.01 for 1%), on the day it was "
            "earned. Mend them, or leave them out with --columns total_return=."
        )
    priced, unknown = ~np.isnan(close), np.isnan(returns)
    returns[unknown] = 0
    returns += 1
    adjusted = np.multiply.accumulate(returns, axis=0, out=returns)
    lost = priced[1:] & priced[:-1] & unknown[1:]
    if count := np.count_nonzero(lost):
        notes.append(f"Rows with a price but no return ({count:,}) count as no bar, and their day's move is lost.")
        priced[1:] &= ~lost
    adjusted[~priced] = np.nan
    return adjusted


def _with_actions(name: str, grid: Grid, close: np.ndarray, vendor: Vendor, notes: list[str]) -> np.ndarray:
    """Adjust a traded close for the dividends and splits beside it."""
    adjusted = close.copy()
    if "price_divisor" in grid:
        adjusted /= _filled(grid.panel("price_divisor"), np.nan)
    if "split" in grid and vendor.close != "split-adjusted":
        splits = _filled(grid.panel("split"), 1)
        large = np.abs(np.log(splits)) > 0.3
        move = (close / _previous(close))[large]
        if 2 * np.sum(np.abs(np.log(move)) < np.abs(np.log(move * splits[large]))) > len(move):
            raise DataError(
                f"{name}: the close does not fall by each split (2 for two-for-one), so it may be adjusted already. "
                "Give --columns split= if it lacks only dividends, or --columns adj_close=HEADER if it has them too."
            )
        adjusted *= np.multiply.accumulate(splits, axis=0)
    if "dividend_factor" in grid:
        adjusted *= _filled(grid.panel("dividend_factor"), 1)
    elif "dividend" in grid:
        adjusted *= np.multiply.accumulate(1 + _filled(grid.panel("dividend") / close, 0), axis=0)
        notes.append("Dividends were added to the close. If it has them already, give --columns adj_close=HEADER.")
    elif vendor.close == "unknown" and "split" not in grid and "price_divisor" not in grid:
        notes.append("Nothing says that the close includes dividends. If it does not, returns leave them out.")
    else:
        notes.append("The prices have no dividends, so returns leave them out.")
    return adjusted


def _traded(grid: Grid, close: np.ndarray, vendor: Vendor, notes: list[str]) -> np.ndarray:
    """The price as traded, undoing the vendor's adjustments where the file lists them."""
    if "traded" in grid:
        traded = grid.panel("traded", np.float32)
        return np.where(np.isnan(traded), close, traded)
    if vendor.close in ("split-adjusted", "fully adjusted") and "split" in grid:
        traded = close * _later(_filled(grid.panel("split"), 1), np.multiply)
        if vendor.close == "fully adjusted" and "dividend" in grid:  # the inverse of Yahoo's factors, 1 - D/P
            traded *= 1 + _later(_filled(grid.panel("dividend") / _previous(close), 0), np.add)
        return traded
    beside = any(role in grid for role in ("adj_close", "total_return", "split", "price_divisor"))
    if not ("close" in grid and (vendor.close == "traded" or (vendor.close == "unknown" and beside))):
        notes.append(_NO_TRADED_PRICE)
    return close


def derive(name: str, grid: Grid, vendor: Vendor) -> Stocks:
    notes: list[str] = []
    declared = "adj_close" in grid or "total_return" in grid
    close = grid.panel(
        next(r for r in ("close", "traded", "adj_close") if r in grid), np.float32 if declared else float
    )
    if "adj_close" in grid:
        adjusted = grid.panel("adj_close")
        if lacking := np.count_nonzero(np.isnan(adjusted) & ~np.isnan(close)):
            notes.append(f"Rows with a close but no adjusted close ({lacking:,}) count as no bar.")
        np.copyto(close, adjusted, where=np.isnan(close), casting="same_kind")
    elif "total_return" in grid:
        adjusted = _compounded(name, grid, close, notes)
    else:
        adjusted = close if vendor.close == "fully adjusted" else _with_actions(name, grid, close, vendor, notes)
    panels = {"adjusted": adjusted, "traded": _traded(grid, close, vendor, notes).astype(np.float32, copy=False)}
    # Vendors adjust volume as they adjust the close, so their product is the dollars traded.
    for panel, count, price in (("dollar_volume", "volume", close), ("cap", "shares_outstanding", panels["traded"])):
        if panel in grid:
            panels[panel] = grid.panel(panel, np.float32)
        elif count in grid:
            panels[panel] = grid.panel(count, np.float32)
            panels[panel] *= price
    if declared or "split" in grid or "price_divisor" in grid:
        basis = "declared"
    else:
        basis = "vendor" if vendor.close.endswith("adjusted") else "unknown"
    rows = stocks = np.zeros(0, int)
    last_returns = np.zeros(0)
    if "delisting_return" in grid:
        rows, stocks, last_returns = grid.cells("delisting_return")
    tickers = pd.Index(grid.tickers, dtype=object)
    return Stocks(
        grid.dates,
        pd.DataFrame(
            {"id": grid.keys, "sector": grid.label_of_stocks("sector", newest=False), "basis": basis}, tickers
        ),
        panels,
        pd.DataFrame(
            {
                "date": grid.dates[rows],
                "ticker": tickers[stocks],
                "total_return": last_returns,
                "priced": adjusted[rows, stocks] > 0,
            }
        ),
        notes,
    )
