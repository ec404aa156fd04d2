"""From the columns that a file has to total-return prices, traded prices, dollar volumes, caps and delistings.

Returns come from the first of: an adjusted close; a column of total returns; a close with adjustment factors;
a close with dividends and splits; a close alone.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from switchnet.feeds.calendar import USUAL_YEAR
from switchnet.feeds.names.directory import Spell
from switchnet.feeds.names.tickers import some
from switchnet.feeds.readers.grid import Grid
from switchnet.feeds.readers.prices import adjustments
from switchnet.feeds.readers.prices.adjustments import SPLIT_SIZED, later, positive_or, previous
from switchnet.feeds.readers.prices.securities import common_stocks, ticker_spells
from switchnet.feeds.readers.vendors import Vendor

SPLIT_ROLES = ("split", "price_divisor", "price_multiplier", "adjustment", "reference_close")
"""A table with one of these says where its splits are."""
NUMBERS = (
    *("close", "adj_close", "traded", "total_return", "delisting_return", "delisting_code", "dividend", *SPLIT_ROLES),
    *("dividend_factor", "dollar_volume", "volume", "cap", "shares_outstanding"),
)
FAILURE_RETURN = -0.3
"""The usual estimate of what a failed firm's holders lost, where CRSP has no delisting return."""

_WHOLE_FACTORS = ("price_multiplier", "adjustment", "reference_close")
_REPLACES = {
    "adj_close": ("total_return", "price_divisor", "dividend_factor", "dividend", *_WHOLE_FACTORS),
    "total_return": ("dividend_factor", "dividend", *_WHOLE_FACTORS),
    "price_multiplier": ("adjustment", "reference_close", "price_divisor", "dividend_factor", "dividend", "split"),
    "price_divisor": ("split", "adjustment"),
    "adjustment": ("split",),
    "dividend_factor": ("dividend",),
    "dollar_volume": ("volume",),
    "cap": ("shares_outstanding",),
}
_YEARS_WITH_A_SPLIT = 1000
"""Stock-years that are sure to hold a split. One or two stocks in a hundred split each year."""
_MOST_UNQUOTED = 0.02
"""The share of bars that may lack their traded price, in data that is said to have it."""
_SAMPLE_STEP = 21


@dataclass(frozen=True, kw_only=True)
class Stocks:
    dates: pd.DatetimeIndex
    about: pd.DataFrame
    """By ticker: `id` (blank if none), `sector`, and `basis`, what says that it is adjusted: "declared", "vendor" or
    "unknown"."""
    panels: Mapping[str, np.ndarray]
    """[date, stock], named as the Market's fields are."""
    delistings: pd.DataFrame
    """date, ticker, total_return; and `priced`, whether the stock has a bar that day."""
    spells: Sequence[Spell]
    traded_known: bool
    notes: list[str]


def useful(roles: Collection[str], vendor: Vendor) -> list[str]:
    """The roles worth reading, of those that a table has."""
    spare = {other for role in roles for other in _REPLACES.get(role, ())}
    if "adj_close" in roles and vendor.close != "split-adjusted":
        spare.add("split")
    return [role for role in roles if role not in spare]


def _hides_its_splits(close: np.ndarray, adjusted: np.ndarray) -> bool:
    """Whether a close parts from the adjusted close by dividends, but by no split, where there must have been some."""
    ratios = close[::_SAMPLE_STEP] / adjusted[::_SAMPLE_STEP]
    steps = np.abs(np.log(ratios[1:] / ratios[:-1]))
    years = np.count_nonzero(np.isfinite(steps)) * _SAMPLE_STEP / USUAL_YEAR
    dividends, splits = np.count_nonzero(steps > 1e-3), np.count_nonzero(steps > 2 * SPLIT_SIZED)
    # Spin-offs look like splits here, but are far rarer.
    return bool(years > _YEARS_WITH_A_SPLIT and dividends > 0 and splits < years / _YEARS_WITH_A_SPLIT)


def _traded(grid: Grid, close: np.ndarray, adjusted: np.ndarray, vendor: Vendor) -> tuple[np.ndarray, bool]:
    """The price as traded, or the nearest to it; and whether it is the real one."""
    if "traded" in grid:
        return grid.panel("traded", np.float32), True
    if "close" not in grid:
        return close, False
    if vendor.close in ("split-adjusted", "fully adjusted"):
        if "split" not in grid:
            return close, False
        traded = close * later(positive_or(grid.panel("split"), 1), np.multiply)
        if vendor.close == "fully adjusted" and "dividend" in grid:  # the inverse of Yahoo's factors, 1 - D/P
            traded *= 1 + later(positive_or(grid.panel("dividend") / previous(close), 0), np.add)
        return traded, True
    if vendor.close == "traded" or any(role in grid for role in SPLIT_ROLES):
        return close, True
    return close, ("adj_close" in grid or "total_return" in grid) and not _hides_its_splits(close, adjusted)


def _split_adjusted(close: np.ndarray, adjusted: np.ndarray) -> np.ndarray:
    """The adjusted close with its later dividends put back."""
    ratios = adjusted / close
    steps = positive_or(ratios / previous(ratios), 1)
    return adjusted * later(np.where(np.abs(np.log(steps)) < SPLIT_SIZED, steps, 1), np.multiply)


def _is_failure(codes: np.ndarray) -> np.ndarray:
    """By CRSP's delisting codes. Those from 501 to 519 are moves to another exchange."""
    return (codes == 500) | ((codes >= 520) & (codes < 600))


def _delistings(grid: Grid, adjusted: np.ndarray, notes: list[str]) -> pd.DataFrame:
    exits: dict[tuple[int, int], float] = {}
    if "delisting_return" in grid:
        exits = {(row, stock): value for row, stock, value in zip(*grid.cells("delisting_return"), strict=True)}
    if "delisting_code" in grid:
        rows, stocks, codes = grid.cells("delisting_code")
        marked = np.full(len(grid.keys), -1)  # some exports repeat the code on every row, and the last counts
        np.maximum.at(marked, stocks[_is_failure(codes)], rows[_is_failure(codes)])
        marked[[stock for _, stock in exits]] = -1
        failed = []
        for stock in np.flatnonzero(marked >= 0).tolist():
            row = marked[stock]
            if np.isnan(adjusted[row + 1 :, stock]).all() and np.isnan(adjusted[-1, stock]):
                exits[row, stock] = FAILURE_RETURN
                failed.append(grid.tickers[stock])
        if failed:
            notes.append(f"Failures with no delisting return are given the usual {FAILURE_RETURN:.0%}: {some(failed)}.")
    rows, stocks = np.array(list(exits), int).reshape(-1, 2).T
    return pd.DataFrame(
        {
            "date": grid.dates[rows],
            "ticker": pd.Index(grid.tickers, dtype=object)[stocks],
            "total_return": np.array(list(exits.values()), float),
            "priced": adjusted[rows, stocks] > 0,
        }
    )


def _adjusted(grid: Grid, close: np.ndarray, vendor: Vendor, notes: list[str]) -> np.ndarray:
    if "adj_close" in grid:
        adjusted = grid.panel("adj_close")
        if lacking := np.count_nonzero(np.isnan(adjusted) & ~np.isnan(close)):
            notes.append(f"Rows with a close but no adjusted close ({lacking:,}) count as no bar.")
        return adjusted
    if "total_return" in grid:
        return adjustments.compounded(grid, close, vendor, notes)
    if vendor.close == "fully adjusted":
        adjustments.refuse_unapplied_dividends(grid, close)
        return close
    return adjustments.with_actions(grid, close, vendor, notes)


def _basis(grid: Grid, vendor: Vendor, panels: Mapping[str, np.ndarray]) -> str:
    if any(role in grid for role in ("adj_close", "total_return", *SPLIT_ROLES)):
        return "declared"
    if "traded" in grid and np.allclose(panels["adjusted"], panels["traded"], equal_nan=True):
        return "unknown"  # it may have been exported with no adjustment
    return "vendor" if vendor.close.endswith("adjusted") else "unknown"


def derive(grid: Grid, vendor: Vendor) -> Stocks:
    notes: list[str] = []
    grid = common_stocks(grid, notes)
    grid.refuse_shifted_dates()
    gives_returns = "adj_close" not in grid and "total_return" not in grid
    role = next(role for role in ("close", "traded", "adj_close") if role in grid)
    close = grid.panel(role, np.float64 if gives_returns else np.float32)
    adjusted = _adjusted(grid, close, vendor, notes)
    traded, known = _traded(grid, close, adjusted, vendor)
    priced = ~np.isnan(adjusted)
    if unquoted := np.count_nonzero(priced & np.isnan(traded)):
        if unquoted > _MOST_UNQUOTED * np.count_nonzero(priced):
            known = False
        close = positive_or(close, adjusted).astype(close.dtype)
        traded = positive_or(traded, close)
    panels = {"adjusted": adjusted, "traded": traded.astype(np.float32, copy=False)}
    # Most vendors adjust volume as they adjust the close, so the product is the dollars traded.
    per_share = _split_adjusted(close, adjusted) if vendor.adjusts_volume and "volume" in grid else close
    for name, count, price in (("dollar_volume", "volume", per_share), ("cap", "shares_outstanding", panels["traded"])):
        if name in grid:
            panels[name] = grid.panel(name, np.float32)
        elif count in grid:
            panels[name] = grid.panel(count, np.float32)
            panels[name] *= price
    about = {
        "id": grid.keys if "id" in grid else "",
        "sector": grid.label_of_stocks("sector", newest=False),
        "basis": _basis(grid, vendor, panels),
    }
    return Stocks(
        dates=grid.dates,
        about=pd.DataFrame(about, pd.Index(grid.tickers, dtype=object)),
        panels=panels,
        delistings=_delistings(grid, adjusted, notes),
        spells=ticker_spells(grid),
        traded_known=known,
        notes=notes,
    )
