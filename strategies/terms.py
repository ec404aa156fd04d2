"""The settings that turn scores into trades. Free of numpy, so that `--help` is instant."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import Any

from switchnet.errors import SettingsError
from switchnet.models.own.objects import LABEL, label_of
from switchnet.options import Options, option

WEEKDAYS = 5
_MOST_TRANCHES = {"weekly": WEEKDAYS, "daily": 1, "scores": 1}
_CLASHES = (
    ("portfolio=", ("--top", "--buffer", "--weighting risk", "--tranches", "--rank-within sector"), "it sets the book"),
    ("--top", ("--weighting risk", "--tranches", "--rank-within sector"), "the book would have more stocks"),
    ("--buffer", ("--weighting risk", "--tranches"), "it needs one book, which leaves some stocks out"),
)


def _refuse_other_arguments(portfolio: Callable[..., Any]) -> None:
    try:
        inspect.signature(portfolio).bind("scores", "held", "risk")
    except TypeError as error:
        raise SettingsError(f"portfolio cannot be called with scores, held and risk: {error}. Mend it.") from error


@dataclass(frozen=True, kw_only=True)
class Terms(Options):
    """Portfolio rules and frictions."""

    long: float = option(0.5, float, "The long leg, as a share of equity.", low=0, high=10)
    short: float = option(0.5, float, "The short leg, as a share of equity; 0 is long-only.", low=0, high=10)
    quantile: float = option(0.1, float, "The share of the universe in each leg.", low=0.001, high=0.5)
    top: int = option(0, int, "Stocks in each leg, in place of --quantile; 0 is off.", low=0, high=100_000)
    buffer: float = option(0.0, float, "A held stock stays until it is this share outside its leg.", low=0, high=0.5)
    max_weight: float = option(0.0, float, "The most in one stock, as a share of equity; 0 is off.", low=0, high=1)
    max_participation: float = option(
        0.0, float, "The most of a stock's median daily volume in one trade; 0 is off.", low=0, high=1
    )
    portfolio: Callable[..., Any] | str | None = option(
        None, str, "From Python only: your own function of scores, held and risk that gives the weights."
    )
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
        if callable(self.portfolio):  # its label can be stored with a run, and the function found by it again
            _refuse_other_arguments(self.portfolio)
            object.__setattr__(self, "portfolio", label_of(self.portfolio))
        elif self.portfolio is not None and not LABEL.fullmatch(str(self.portfolio)):
            raise SettingsError(f"portfolio is {self.portfolio!r}. From Python, give a function of scores, held, risk.")
        self._refuse_clashes()

    def _refuse_clashes(self) -> None:
        if not self.long and not self.short:
            raise SettingsError("--long and --short are both 0, so nothing would be held. Raise one.")
        if 0 < self.top * self.max_weight < max(self.long, self.short) - 1e-12:
            raise SettingsError(
                f"--top {self.top} at --max-weight {self.max_weight:g} cannot make up a leg of "
                f"{max(self.long, self.short):.0%} of equity. Raise one of them, or lower --long and --short."
            )
        if not self.top and self.quantile + self.buffer > 0.5 + 1e-12:
            raise SettingsError("--quantile and --buffer add up to more than half of the stocks. Lower one.")
        # Each rule that is in use, and how to turn it off.
        rules = {
            "portfolio=": (self.portfolio, "drop portfolio="),
            "--top": (self.top, "drop --top"),
            "--buffer": (self.buffer, "drop --buffer"),
            "--weighting risk": (self.weighting == "risk", "give --weighting deciles"),
            "--tranches": (self.tranches > 1, "give --tranches 1"),
            "--rank-within sector": (self.rank_within == "sector", "give --neutralize in place of --rank-within"),
        }
        for rule, others, reason in _CLASHES:
            clashing = [other for other in others if rules[other][0]]
            if rules[rule][0] and clashing:
                remedy = f"Either {rules[rule][1]}, or {' and '.join(rules[other][1] for other in clashing)}"
                raise SettingsError(f"{rule} cannot hold with {' or '.join(clashing)}: {reason}. {remedy}.")


@dataclass(frozen=True, kw_only=True)
class Lots(Options):
    """What a broker will take, for `orders`."""

    lot: float = option(1.0, float, "Shares in a lot, such as 100, or 0.001 for fractions.", low=1e-8, high=1e9)
    min_trade: float = option(0.0, float, "The least value of an order, in dollars.", low=0)
