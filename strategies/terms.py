"""The settings that turn scores into trades. Free of numpy, so that `--help` is instant."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date

from switchnet.errors import SettingsError
from switchnet.options import Options, option

WEEKDAYS = 5
_MOST_TRANCHES = {"weekly": WEEKDAYS, "daily": 1, "scores": 1}


@dataclass(frozen=True, kw_only=True)
class Terms(Options):
    """Portfolio rules and frictions."""

    quantile: float = option(0.1, float, "The share of the universe in each leg.", low=0.001, high=0.5)
    rank_within: str = option("universe", str, "Where stocks are ranked.", choices=("universe", "sector"))
    neutralize: bool = option(False, bool, "Remove sector, beta and volatility from the scores.")
    weighting: str = option(
        "deciles", str, "Equal legs, or every stock by score over risk.", choices=("deciles", "risk")
    )
    target_volatility: float = option(0.0, float, "Yearly volatility to scale the book to; 0 is off.", low=0, high=1)
    rebalance: str = option(
        "monthly",
        str,
        "Decide at the end of each such period, or on each date of --scores.",
        choices=("monthly", "weekly", "daily", "quarterly", "scores"),
    )
    tranches: int = option(1, int, "Equal books, rebalanced in turn through that period.", low=1, high=20)
    lag: int = option(1, int, "Trading days from a decision to its fill at the close.", low=0, high=15)
    cost_bps: float = option(5.0, float, "Cost of each trade, in basis points of its value.", low=0, high=1000)
    borrow_bps: float = option(0.0, float, "Yearly fee on short market value, in basis points.", low=0, high=10_000)
    impact: float = option(0.0, float, "Coefficient of square-root market impact; about 1 is usual.", low=0, high=100)
    capital: float = option(1e6, float, "Starting equity, in dollars.", low=1, high=1e13)
    engine: str = option("panel", str, "One feed for all stocks, or one for each.", choices=("panel", "feeds"))
    score_dates: tuple[date, ...] = ()
    """The trading days of `rebalance="scores"`, ascending. Without them the forecaster is asked every day."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.tranches > (most := _MOST_TRANCHES.get(self.rebalance, self.tranches)):
            raise SettingsError(
                f"--rebalance {self.rebalance} has no room for {self.tranches} tranches. Give --tranches {most}."
            )
