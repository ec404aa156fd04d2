"""On which days the strategy asks its forecaster for scores, and the target weights that come of them."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from datetime import date

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from switchnet.feeds.bars import Bars
from switchnet.feeds.calendar import DAY, nyse_days
from switchnet.feeds.universe import eligible
from switchnet.models.forecaster import Forecaster
from switchnet.strategies.portfolio import Tranches, check_needs, fewest_stocks
from switchnet.strategies.schedule import turns
from switchnet.strategies.terms import Terms


class Decisions:
    """Without a `calendar` the trading days are New York's. Without a `start` the first day with a forecast is."""

    def __init__(
        self, forecaster: Forecaster, terms: Terms, calendar: ArrayLike | None, start: date | str | None
    ) -> None:
        self._forecaster, self._terms, self._calendar, self._start = forecaster, terms, calendar, start
        self._tranches = Tranches(terms, forecaster.name)
        self._turns: deque[tuple[np.datetime64, range]] | None = None
        self.begun = False
        """Whether the first decision's day has come."""

    def decide(self, today: np.datetime64, history: Callable[[], Bars]) -> np.ndarray | None:
        """A target weight for every stock, or None on a day that keeps the book."""
        periods = self._periods_ended(today)
        if not periods:
            return None
        bars = history()
        if not self.begun:
            check_needs(bars, self._terms)
            if self._warming_up(bars):
                return None
        forecast = self._forecaster.forecast(bars)
        if forecast is not None or self._start is not None:
            self.begun = True
        return None if forecast is None else self._tranches.rebalance(bars, forecast, periods)

    def _warming_up(self, bars: Bars) -> bool:
        """Whether too few stocks have the history that the forecaster needs, and nobody asked to start yet."""
        if self._start is not None or not self._forecaster.history:
            return False
        return len(eligible(bars, self._forecaster.universe)) < fewest_stocks(self._terms)

    def _periods_ended(self, today: np.datetime64) -> list[int]:
        """Those that end today, and any that ended on a day when no feed had a bar."""
        if self._turns is None:
            self._turns = deque(turns(self._trading_days(today), self._terms).items())
        periods: list[int] = []
        while self._turns and self._turns[0][0] <= today:
            _, ended = self._turns.popleft()
            periods += ended
        return periods

    def _trading_days(self, first: np.datetime64) -> np.ndarray:
        if self._calendar is None:
            days = nyse_days(first, max(first, np.datetime64("today")) + 366 * DAY)
        else:
            days = np.unique(pd.DatetimeIndex(self._calendar).tz_localize(None).to_numpy("datetime64[D]"))
        if self._start is not None:
            first = max(first, np.datetime64(pd.Timestamp(self._start).date()))
        return days[days >= first]
