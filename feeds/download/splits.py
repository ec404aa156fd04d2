"""Yahoo's splits: mending those that it lists and did not apply, and taking them all back out of the closes.

Yahoo restates each close in today's shares, so its history should pass through a split with no jump. Now and then the
earlier prices were left as they were, or restated twice. The jump that remains would be booked as a return.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

SMALLEST = 1.2
"""The jump of a smaller split cannot be told from an ordinary day's move."""
UNMISTAKABLE = 3
"""Yahoo sometimes restates only the last days before a split. From this ratio up, they are searched too."""
LAST_DAYS = 5
CLOSE_MATCH = math.log(1.15)
"""How near a jump must be to the split's ratio for the rarer faults: restated twice, or from the wrong day."""


@dataclass(frozen=True, eq=False)
class Mended:
    bars: pd.DataFrame
    days: list[pd.Timestamp]
    """The dates of the splits that needed it."""


def _false_jumps(prices: np.ndarray, row: int, ratio: float) -> dict[int, float]:
    """The part of each row's move that is the split's, for a split whose first new price is at `row`."""
    size = abs(math.log(ratio))
    if size < math.log(SMALLEST) or not 0 < row < len(prices):
        return {}
    first = max(row - LAST_DAYS, 1) if size >= math.log(UNMISTAKABLE) else row
    jumps = {}
    for day in range(first, row + 1):
        for jump in (1 / ratio, ratio):
            # Stocks move a lot on the day of a large reverse split, so the usual fault is given more room.
            usual_fault = day == row and jump == 1 / ratio
            room = size / 3 if usual_fault else min(size / 3, CLOSE_MATCH)
            if abs(math.log(prices[day] / prices[day - 1] / jump)) < room:
                jumps[day] = jump
    return jumps


def mend(bars: pd.DataFrame, splits: pd.Series) -> Mended:
    """`bars` has positive Close and Adj Close, and Volume. `splits` is new shares for each old one, by date."""
    columns = {name: bars[name].to_numpy(float, copy=True) for name in ("Close", "Adj Close", "Volume")}
    days = set()
    for day, ratio in splits.items():
        for name in ("Close", "Adj Close"):  # one may have been restated without the other
            for row, jump in _false_jumps(columns[name], bars.index.searchsorted(day), ratio).items():
                columns[name][:row] *= jump
                if name == "Close":
                    columns["Volume"][:row] /= jump
                days.add(day)
    return Mended(bars.assign(**columns), sorted(days))


def as_traded(bars: pd.DataFrame, splits: pd.Series) -> pd.DataFrame:
    """`close` and `volume` in each day's own shares, and `adj_close`."""
    later_splits = np.ones(len(bars))
    for day, ratio in splits.items():
        later_splits[bars.index < day] *= ratio
    prices = pd.DataFrame(
        {
            "close": bars["Close"] * later_splits,
            "adj_close": bars["Adj Close"],
            "volume": (bars["Volume"] / later_splits).round(),
        }
    )
    return prices.set_axis(prices.index.as_unit("ns").rename("date"))
