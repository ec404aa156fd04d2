"""On which days the strategy asks for scores, and the target weights that come of them."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from switchnet.feeds.bars import Bars
from switchnet.models.forecaster import Forecast
from switchnet.strategies.portfolio import Tranches, check_needs
from switchnet.strategies.rules.limits import Held, within_limits
from switchnet.strategies.schedule import turns
from switchnet.strategies.terms import Terms

Rule = Callable[[Forecast], np.ndarray]
"""From today's scores to a target weight for every stock."""


@dataclass
class Decisions:
    terms: Terms
    name: str
    """The model's, for messages."""
    calendar: np.ndarray
    """The trading days, from the first on which to decide."""
    history: Callable[[], Bars]
    forecast: Callable[[Bars], Forecast | None]
    begun: bool = False
    """Whether the first decision has been made. If it is True from the start, that needs no forecast."""
    overrule: Callable[[Forecast, Rule], np.ndarray] | None = None
    """Takes the place of the terms' rule, which it is handed. The limits on each stock still hold."""
    _turns: deque[tuple[np.datetime64, range]] = field(init=False)

    def __post_init__(self) -> None:
        self._turns = deque(turns(self.calendar, self.terms).items())
        self._tranches = Tranches(self.terms, self.name)

    def periods_ended(self, today: np.datetime64) -> list[int]:
        """Those that end today, and any that ended on a day when no feed had a bar."""
        periods: list[int] = []
        while self._turns and self._turns[0][0] <= today:
            _, ended = self._turns.popleft()
            periods += ended
        return periods

    def decide(self, periods: list[int], held: Held) -> np.ndarray | None:
        """A target weight for every stock, or None to keep the book."""
        bars = self.history()
        check_needs(bars, self.terms)
        forecast = self.forecast(bars)
        if forecast is None:
            return None
        self.begun = True

        def rule(scores: Forecast) -> np.ndarray:
            return self._tranches.rebalance(bars, scores, periods, held)

        if self.overrule is None:
            return rule(forecast)
        weights = self.overrule(forecast, rule)
        return within_limits(bars, weights, replace(self.terms, top=0), held, self._tranches.misses)

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(self._tranches.misses.notes(self.name, self.terms))
