"""A named group of inputs, and the one day's view of the bars from which it is built."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from switchnet.feeds.bars import HISTORY, Bars

_TINY = 1e-6
"""The least divisor: a price or a volume may stand still for a year."""


def root_mean_square(panel: np.ndarray) -> np.ndarray:
    """Of each column, and never zero."""
    return np.maximum(np.sqrt(np.einsum("ds,ds->s", panel, panel) / len(panel)), _TINY)


class Year:
    """The last HISTORY days of some stocks. Panels are float32 [day, stock], oldest day first."""

    def __init__(self, bars: Bars, stocks: np.ndarray) -> None:
        self.dates = bars.dates[-HISTORY:]
        self.prices = bars.mark[-HISTORY - 1 :].take(stocks, axis=1).astype(np.float32)
        """With the close before the first day."""
        self.returns = np.log(self.prices[1:] / self.prices[:-1])
        market = self.returns.mean(axis=1)
        self.beta = np.einsum("d,ds->s", market, self.returns) / max(np.square(market).sum(), _TINY)
        """To the stocks' mean."""
        self.residuals = self.returns - market[:, None] * self.beta
        """Returns less beta times that mean, in each stock's own deviations."""
        self.residuals /= root_mean_square(self.residuals)


class Today:
    """The bars up to a day, and that day's universe."""

    def __init__(self, bars: Bars, stocks: np.ndarray, paper_inputs: bool = False) -> None:
        self.bars, self.stocks, self.paper_inputs = bars, stocks, paper_inputs
        self._year: Year | None = None

    @property
    def year(self) -> Year:
        """Made once, for all the groups that ask. In Python 3.11 a cached_property would make threads take turns."""
        if self._year is None:
            self._year = Year(self.bars, self.stocks)
        return self._year


@dataclass(frozen=True)
class Group:
    columns: tuple[str, ...]
    build: Callable[[Today], np.ndarray]
    """Gives [stock, column], or [column] for the market."""
    lookback: int = HISTORY
    """The most earlier days that it reads."""
    needs_volume: bool = False
