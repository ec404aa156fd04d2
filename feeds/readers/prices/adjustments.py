"""Total-return prices from a close and the columns beside it. Panels are [date, stock], with NaN for no value."""

from __future__ import annotations

import numpy as np

from switchnet.errors import DataError
from switchnet.feeds.names.tickers import some
from switchnet.feeds.readers.grid import Grid
from switchnet.feeds.readers.prices.splits import WHOLE_SPLITS, distance
from switchnet.feeds.readers.vendors import Vendor

SPLIT_SIZED = 0.15
"""A larger log step in an adjustment is a split, and a smaller one a dividend."""
_ROUNDING = 1e-3
"""Log returns that are closer than this are the same."""
_USUAL_DIVIDEND = 0.05


def previous(prices: np.ndarray) -> np.ndarray:
    """Each stock's last value before each day."""
    before = np.full_like(prices, np.nan)
    for day in range(1, len(prices)):
        before[day] = np.where(np.isnan(prices[day - 1]), before[day - 1], prices[day - 1])
    return before


def positive_or(values: np.ndarray, blank: float | np.ndarray) -> np.ndarray:
    return np.where(values > 0, values, blank)


def later(steps: np.ndarray, operation: np.ufunc) -> np.ndarray:
    """The sum or product of the rows after each row."""
    after = np.full_like(steps, operation.identity)
    after[:-1] = operation.accumulate(steps[:0:-1], axis=0)[::-1]
    return after


def _levels(grid: Grid, role: str) -> np.ndarray:
    """A cumulative factor, whose blanks mean no change. Where a split hides in a blank stretch, they mean no bar."""
    levels = positive_or(grid.panel(role), np.nan)
    before, after = previous(levels), previous(levels[::-1])[::-1]
    carried = positive_or(before, positive_or(after, 1))
    carried[np.abs(np.log(after / before)) > SPLIT_SIZED] = np.nan
    return positive_or(levels, carried)


def _multiplier(grid: Grid, close: np.ndarray) -> np.ndarray:
    """A factor whose header does not say whether it multiplies or divides. The close's own jumps tell."""
    levels = np.where(np.isnan(close), np.nan, _levels(grid, "adjustment"))
    steps = np.log(levels / previous(levels))
    splits = np.abs(steps) > SPLIT_SIZED
    if not splits.any():  # each dividend raises a multiplier
        return levels if np.nansum(steps) >= 0 else 1 / levels
    moves = np.log(close / previous(close))[splits]
    for power in (1, -1):
        if np.mean(np.abs(moves + power * steps[splits]) < np.abs(moves)) > 0.8:
            return levels**power
    raise DataError(
        f"{grid.name}: the close does not jump where the adjustment factor does, so the factor cannot be applied. If "
        "the close is adjusted already, give --columns adj_close=HEADER. If the column holds each split's new shares "
        "for one old, give --columns split=HEADER."
    )


def _split_shares(grid: Grid, close: np.ndarray) -> np.ndarray:
    """The shares that one first share has become."""
    splits = positive_or(grid.panel("split"), 1)
    large = np.abs(np.log(splits)) > 2 * SPLIT_SIZED
    move = (close / previous(close))[large]
    if 2 * np.sum(np.abs(np.log(move)) < np.abs(np.log(move * splits[large]))) > len(move):
        raise DataError(
            f"{grid.name}: the close does not fall by each split (2 for two-for-one), so it may be adjusted already. "
            "Give --columns split= if it lacks only dividends, or --columns adj_close=HEADER if it has them too."
        )
    return np.multiply.accumulate(splits, axis=0)


def _without_splits(grid: Grid, close: np.ndarray, vendor: Vendor) -> np.ndarray:
    if "price_divisor" in grid:
        return close / _levels(grid, "price_divisor")
    if "split" in grid and vendor.close != "split-adjusted":
        return close * _split_shares(grid, close)
    return close


def with_actions(grid: Grid, close: np.ndarray, vendor: Vendor, notes: list[str]) -> np.ndarray:
    """Adjust a close for the dividends and splits beside it."""
    if "price_multiplier" in grid:
        return close * _levels(grid, "price_multiplier")
    if "reference_close" in grid:
        return close * np.multiply.accumulate(positive_or(previous(close) / grid.panel("reference_close"), 1), axis=0)
    if "adjustment" in grid:
        return _with_adjustment(grid, close)
    adjusted = _without_splits(grid, close, vendor)
    if "dividend_factor" in grid:
        return adjusted * _levels(grid, "dividend_factor")
    if "dividend" in grid:
        notes.append("Dividends were added to the close. If it has them already, give --columns adj_close=HEADER.")
        return adjusted * np.multiply.accumulate(1 + positive_or(grid.panel("dividend") / close, 0), axis=0)
    if vendor.close == "unknown" and "split" not in grid and "price_divisor" not in grid:
        notes.append("Nothing says that the close includes dividends. If it does not, returns leave them out.")
    else:
        notes.append("The prices have no dividends, so returns leave them out.")
    return adjusted


def _holds_dividends(factor: np.ndarray, paid: np.ndarray) -> bool:
    """Whether a factor steps when dividends are `paid`: on the day or the next, since vendors date them either way."""
    stepped = np.abs(np.log(factor / previous(factor))) > _ROUNDING / 10
    stepped[:-1] |= stepped[1:]
    return not paid[1:-1].any() or bool(stepped[1:-1][paid[1:-1]].mean() > 0.5)


def _with_adjustment(grid: Grid, close: np.ndarray) -> np.ndarray:
    """Apply a factor, and the dividends beside it if it holds only splits."""
    factor = _multiplier(grid, close)
    if "dividend" in grid:
        yields = positive_or(grid.panel("dividend") / close, 0)
        if not _holds_dividends(factor, yields > _ROUNDING):
            factor = factor * np.multiply.accumulate(1 + yields, axis=0)
    return close * factor


def refuse_unapplied_dividends(grid: Grid, close: np.ndarray) -> None:
    """A vendor's close is taken to hold the dividends, but its user may have exported it without them."""
    if "traded" in grid and "dividend" in grid:
        paid = grid.panel("dividend") / close > _ROUNDING
        if not _holds_dividends(close / grid.panel("traded"), paid):
            raise DataError(
                f"{grid.name}: the close leaves out the dividends that are listed beside it. Export it adjusted for "
                "total return, or do without them: --columns dividend=."
            )


def _refuse_unrelated(name: str, returns: np.ndarray, close: np.ndarray) -> None:
    """Percents, or the next day's return, would pass every other check."""
    step = max(1, len(close) // 200)
    told, seen = returns[1::step], close[1::step] / close[:-1:step] - 1
    both = np.isfinite(told + seen)
    if both.sum() > 4 and np.median(np.abs(told - seen)[both]) > 0.3 * np.median(np.abs(seen[both])) + _ROUNDING:
        raise DataError(
            f"{name}: the returns do not follow the closes. Each must be a decimal (0.01 for 1%), on the day it was "
            "earned. Mend them, or leave them out with --columns total_return=."
        )


def _restore_lost_moves(grid: Grid, growth: np.ndarray, blank: np.ndarray, vendor: Vendor, notes: list[str]) -> None:
    """Mend `growth` from the closes where a return is `blank`, or follows missing rows and does not span them."""
    close = grid.panel("close" if "close" in grid else "traded")
    priced = ~np.isnan(close)
    listed = np.logical_or.accumulate(priced, axis=0)
    rows, stocks = np.nonzero(priced[1:] & listed[:-1] & (blank[1:] | ~priced[:-1]))
    if not len(rows):
        return
    rows += 1
    last_priced = np.maximum.accumulate(np.where(priced, np.arange(len(close), dtype=np.int32)[:, None], 0), axis=0)
    before = last_priced[rows - 1, stocks]
    close, index = _without_splits(grid, close, vendor), np.multiply.accumulate(growth, axis=0)
    lost = np.log(close[rows, stocks] / close[before, stocks] * index[before, stocks] / index[rows, stocks])
    unexplained, stated = np.abs(lost) > _ROUNDING, ~blank[rows, stocks]
    like_split = stated & (distance(lost, np.append(WHOLE_SPLITS, -WHOLE_SPLITS)) < _ROUNDING)
    if vendor.returns_span_halts:
        unexplained &= ~like_split & ~(stated & (lost < 0) & (lost > -_USUAL_DIVIDEND))
    elif like_split.any() and "split" not in grid and "price_divisor" not in grid:
        at = like_split.argmax()
        raise DataError(
            f"{grid.name}: {grid.tickers[stocks[at]]} has no row before {grid.dates[rows[at]]:%Y-%m-%d}, and its close "
            f"moves {np.expm1(lost[at]):+.0%} more than its return. Add the missing row, or a split column."
        )
    mended = unexplained | (~stated & np.isfinite(lost))
    growth[rows[mended], stocks[mended]] *= np.exp(lost[mended])
    if unexplained.any():
        largest = np.flatnonzero(unexplained)[np.argsort(-np.abs(lost[unexplained]))]
        days = grid.dates[rows].strftime("%Y-%m-%d")
        cases = [f"{grid.tickers[stocks[k]]} {np.expm1(lost[k]):+.1%} on {days[k]}" for k in largest]
        notes.append(f"Where a return is missing, the move of the close is booked: {some(cases)}.")


def compounded(grid: Grid, close: np.ndarray, vendor: Vendor, notes: list[str]) -> np.ndarray:
    """An index of each stock's total returns."""
    growth = grid.panel("total_return")
    _refuse_unrelated(grid.name, growth, close)
    blank = np.isnan(growth)
    growth[blank] = 0
    growth += 1
    _restore_lost_moves(grid, growth, blank, vendor, notes)
    adjusted = np.multiply.accumulate(growth, axis=0, out=growth)
    adjusted[np.isnan(close)] = np.nan
    return adjusted
