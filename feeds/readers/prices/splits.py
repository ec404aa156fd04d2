"""Splits that a close was not adjusted for. Nothing here changes a number: such prices are refused.

A move is taken for a split if all of these hold:

1. It is near a usual ratio, by the measure of the stock's own daily moves, and far beyond those moves.
2. It lasts. A bad tick comes back, and a failing firm's last bar has none after it.
3. The day's trading is ordinary. A crash or a takeover brings a burst of it.

Falls of a third or less are common, so the small ratios need a closer fit and a quieter day.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from switchnet.feeds.market import Market

_WHOLE = np.array([*range(2, 11), 12, 15, 20, 25, 30, 40, 50])
_LARGEST_REVERSE = 20
"""A greater rise is never booked, whatever its cause."""
WHOLE_SPLITS = np.concatenate([-np.log(_WHOLE), np.log(_WHOLE[_WHOLE <= _LARGEST_REVERSE])])
"""Log moves of the price."""
_THREE_FOR_TWO = -np.log([3 / 2])
_RARE_SPLITS = -np.log([5 / 4, 4 / 3, 5 / 2, 2 / 3, 2 / 5])
"""These count only where the volume or the cap bears them out."""
_LEAST_MOVE = 0.18
_DAYS = 15
"""Bars on either side of a move that show what is usual."""
_LASTING = 5
"""Bars on either side that show the price's level. A bad tick of two days does not move their median."""
_BURST, _QUIET = 4.0, 1.5
"""A day's trading over the usual: the least that shows news, and the most that shows none."""
_PENNY = 1.0
"""Below this price, a tick or two can double a stock."""
_STOCKS_AT_ONCE = 256


def distance(moves: np.ndarray, splits: np.ndarray) -> np.ndarray:
    """How far each log move is from the nearest of `splits`."""
    return np.abs(moves[:, None] - splits).min(axis=1)


@dataclass(frozen=True)
class _Moves:
    """Large moves, with the rows of the stock's bars around each: [move, bar], cut off at its first and last bars."""

    market: Market
    stocks: np.ndarray
    rows: np.ndarray

    def around(self, panel: np.ndarray) -> np.ndarray:
        return panel[self.rows, self.stocks[:, None]].astype(float)

    @cached_property
    def levels(self) -> np.ndarray:
        return np.log(self.around(self.market.adjusted))

    @cached_property
    def sizes(self) -> np.ndarray:
        return self.levels[:, _DAYS] - self.levels[:, _DAYS - 1]

    def nearer_to_the_move(self, change: np.ndarray) -> np.ndarray:
        """Whether a log change is more like the price's move than like none."""
        return np.abs(change - self.sizes) < np.abs(change)


def _large_moves(market: Market, stocks: np.ndarray) -> _Moves:
    prices = np.ascontiguousarray(market.adjusted.take(stocks, axis=1).T, np.float32)
    priced = prices > 0
    # All the stocks' bars end to end, so that a halt parts no two neighbours.
    cells, counts = np.flatnonzero(priced), priced.sum(axis=1)
    bars = np.flatnonzero(np.abs(np.diff(np.log(prices[priced]))) > _LEAST_MOVE) + 1
    which = cells[bars] // len(market.dates)
    stops = np.cumsum(counts)[which]
    starts = stops - counts[which]
    window = (bars[:, None] + np.arange(-_DAYS, _DAYS + 1)).clip(starts[:, None], stops[:, None] - 1)
    within = bars > starts  # else the step is from one stock to the next
    return _Moves(market, stocks[which[within]], cells[window[within]] % len(market.dates))


def _lasting(moves: _Moves) -> np.ndarray:
    before, after = moves.levels[:, _DAYS - _LASTING : _DAYS], moves.levels[:, _DAYS : _DAYS + _LASTING]
    day = moves.rows[:, _DAYS]
    delisted = (moves.rows[:, -1] == day) & (day < len(moves.market.dates) - 1)
    return moves.nearer_to_the_move(np.median(after, axis=1) - np.median(before, axis=1)) & ~delisted


@dataclass(frozen=True)
class _Evidence:
    """What volume and caps say of each move. All is False where the data has neither."""

    real: np.ndarray
    busy: np.ndarray
    """More was traded than on a quiet day."""
    more_shares: np.ndarray
    """The number of shares, traded or outstanding, changed as a split would change it."""


def _evidence(moves: _Moves) -> _Evidence:
    market = moves.market
    real, busy, more_shares = (np.zeros(len(moves.stocks), bool) for _ in range(3))
    with np.errstate(divide="ignore", invalid="ignore"):
        if market.dollar_volume is not None:
            dollars = np.nan_to_num(moves.around(market.dollar_volume))
            shares = dollars / np.exp(moves.levels)
            usual_dollars = np.median(dollars[:, :_DAYS], axis=1)
            shares_before, shares_after = np.median(shares[:, :_DAYS], axis=1), np.median(shares[:, _DAYS:], axis=1)
            # After a deep fall, even a burst of shares is few dollars. Unlike a split's extra shares, it fades.
            burst = dollars[:, _DAYS] > _BURST * usual_dollars
            burst |= shares[:, _DAYS] > _BURST * np.maximum(shares_before, shares_after)
            # A reverse split may draw many dollars, but in fewer shares.
            real = burst & (usual_dollars > 0) & (shares[:, _DAYS] > _QUIET * shares_before)
            busy = dollars[:, _DAYS] > _QUIET * usual_dollars
            more_shares = moves.nearer_to_the_move(np.log(shares_before / shares_after))
        if market.cap is not None:
            caps = np.log(moves.around(market.cap))
            change = caps[:, _DAYS] - caps[:, _DAYS - 1]
            more_shares |= np.isfinite(change) & ~moves.nearer_to_the_move(change)
    return _Evidence(real, busy, more_shares)


def _like_splits(moves: _Moves) -> np.ndarray:
    sizes, evidence = moves.sizes, _evidence(moves)
    # Three in four normal moves are within 1.15 deviations. Unlike a mean, this is blind to the split itself.
    deviation = np.quantile(np.abs(np.diff(moves.levels)), 0.75, axis=1) / 1.15
    whole = distance(sizes, WHOLE_SPLITS) < (4 * deviation).clip(0.04, 0.15)
    # Stocks often move far on the day of a reverse split, and none triples on fewer shares than usual.
    whole |= (sizes > np.log(3)) & (sizes < np.log(_LARGEST_REVERSE)) & evidence.more_shares
    whole &= np.abs(sizes) > 5 * deviation
    narrow = (3 * deviation).clip(0.01, 0.04)
    small = distance(sizes, _THREE_FOR_TWO) < narrow
    small |= (distance(sizes, _RARE_SPLITS) < narrow) & evidence.more_shares
    small &= (np.abs(sizes) > 10 * deviation) & ~evidence.busy
    above_pennies = moves.levels[:, _DAYS - 1 : _DAYS + 1].max(axis=1) > np.log(_PENNY)
    return (whole | small) & above_pennies & _lasting(moves) & ~evidence.real


def split_suspects(market: Market, examined: np.ndarray) -> pd.DataFrame:
    """date, ticker, move and problem of the moves that look like splits. `examined` is a mask over stocks."""
    stocks = np.flatnonzero(examined)
    rows, columns, ratios = [], [], []
    for start in range(0, len(stocks), _STOCKS_AT_ONCE):
        moves = _large_moves(market, stocks[start : start + _STOCKS_AT_ONCE])
        found = _like_splits(moves)
        rows += moves.rows[found, _DAYS].tolist()
        columns += moves.stocks[found].tolist()
        prices = moves.around(market.adjusted)[found]
        ratios += (prices[:, _DAYS] / prices[:, _DAYS - 1]).tolist()
    tickers = np.array(market.tickers, dtype=object)[columns]
    table = pd.DataFrame({"date": market.dates[rows], "ticker": tickers, "move": np.array(ratios) - 1})
    return table.assign(problem="looks like a split").sort_values(["date", "ticker"], ignore_index=True)
