"""From target weights and a held book to orders in lots, at traded prices."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from switchnet.feeds.bars import MAX_HALT, Bars
from switchnet.feeds.names.tickers import some
from switchnet.feeds.universe import median_volume
from switchnet.models.forecaster import Forecast
from switchnet.strategies.risk import impact_cost, most_traded
from switchnet.strategies.rules.limits import Held
from switchnet.strategies.terms import Lots, Terms

LARGE = 0.05
"""An order above this share of a stock's median daily volume is flagged."""
_DECIMALS = 8
"""Of a share: the smallest lot, and more than rounding can spoil."""
_NAMED = 20


def _within(shares: np.ndarray, lot: float) -> np.ndarray:
    """The whole lots in these shares."""
    return np.round(np.trunc(np.round(shares / lot, 6)) * lot, _DECIMALS)


class OrderList(NamedTuple):
    table: pd.DataFrame
    after: np.ndarray
    """The weight of each stock once the orders are filled."""
    notes: list[str]


def last_prices(bars: Bars) -> np.ndarray:
    """Each stock's newest traded price, which a halted one keeps. 0 for one that has exited."""
    newest = pd.DataFrame(bars.traded[-MAX_HALT:]).ffill().to_numpy()[-1]
    newest = newest.astype(str).astype(float)  # the shortest decimal that the float32 stands for
    return np.where(bars.age[-1] > 0, np.nan_to_num(newest), 0)


def held_book(bars: Bars, shares: np.ndarray, capital: float) -> Held:
    return Held(shares * last_prices(bars) / capital, capital)


def _wanted(
    bars: Bars, weights: np.ndarray, held: np.ndarray, prices: np.ndarray, terms: Terms, lot: float
) -> np.ndarray:
    """The nearest whole lots that keep the limits. A stock that cannot be traded stays as it is."""
    stocks = np.flatnonzero(bars.live[-1] & ((weights != 0) | (held != 0)))
    price, now = prices[stocks], held[stocks]
    shares = np.round(np.round(weights[stocks] * terms.capital / price / lot) * lot, _DECIMALS)
    if terms.max_weight:
        most = _within(terms.max_weight * terms.capital / price, lot)
        shares = shares.clip(-most, most)
    if terms.max_participation:
        most = _within(most_traded(bars, stocks, terms.max_participation) / price, lot)
        shares = shares.clip(now - most, now + most)
    wanted = held.copy()
    wanted[stocks] = shares
    return wanted


def _with_costs(table: pd.DataFrame, bars: Bars, stocks: np.ndarray, terms: Terms) -> pd.DataFrame:
    """A stock's two orders, where it crosses zero, count as one trade against its volume."""
    value = (table["shares"] * table["price"]).to_numpy()
    traded = np.bincount(stocks, value)[stocks]
    cost, volume = value * terms.cost_bps / 1e4, np.full(len(stocks), np.nan)
    if bars.dollar_volume is not None:
        volume = median_volume(bars, stocks).astype(float)
    if terms.impact and len(stocks):
        cost += impact_cost(bars, stocks, traded, terms.impact) * value / traded
    with np.errstate(divide="ignore"):
        share = traded / volume
    return table.assign(value=value.round(2), cost=cost.round(2), participation=share.round(6))


def order_list(
    bars: Bars, weights: np.ndarray, forecast: Forecast, held: np.ndarray, terms: Terms, lots: Lots
) -> OrderList:
    """The orders, those that raise cash first, and notes on what got none. Crossing zero takes two orders."""
    live, prices, lot = bars.live[-1], last_prices(bars), lots.lot
    wanted = _wanted(bars, weights, held, prices, terms, lot)
    long, short = np.maximum(wanted, 0) - np.maximum(held, 0), np.maximum(-wanted, 0) - np.maximum(-held, 0)
    sides = np.array(["sell", "short", "cover", "buy"])
    sizes = _within(np.maximum([-long, short, -short, long], 0), lot)  # [side, stock]
    small = (sizes > 0) & (sizes * prices < lots.min_trade)
    sizes[small] = 0
    side, stocks = np.nonzero(sizes)
    scores = np.full(len(held), np.nan)
    scores[forecast.stocks] = forecast.scores
    whole = float(lot).is_integer()
    table = pd.DataFrame(
        {
            "ticker": bars.tickers[stocks],
            "side": sides[side],
            "shares": sizes[side, stocks].astype(int if whole else float),
            "price": prices[stocks],
            "weight": weights[stocks],
            "score": scores[stocks],
            "held": held[stocks],
            "wanted": wanted[stocks] + 0.0,  # never -0.0
        }
    )
    left_out = {
        "have no price or a close in doubt that day, so they get no order until they trade again": ~live
        & ((held != 0) | (weights != 0)),
        "round to no shares at this capital": live & (weights != 0) & (wanted == 0),
        f"are held in fractions of a {'share' if lot == 1 else 'lot'}, which stay": ~np.isclose(
            held, _within(held, lot), rtol=0, atol=10**-_DECIMALS
        ),
        "need more than one day's trade to come within the limits, so order again tomorrow": live
        & (np.abs(weights * terms.capital - wanted * prices) > 2 * lot * prices),
        "have an order below --min-trade, which is left out": small.any(axis=0),
    }
    notes = [
        f"Stocks that {reason}: {some(list(bars.tickers[which]), _NAMED)}."
        for reason, which in left_out.items()
        if which.any()
    ]
    after = held + np.array([-1, -1, 1, 1]) @ sizes
    return OrderList(_with_costs(table, bars, stocks, terms), after * prices / terms.capital, notes)
