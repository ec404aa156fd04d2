"""A simulated market with known signals, for trying the product and for testing it.

The market moves between calm and stressed regimes, which VIX reveals. A stock's expected return holds two signals:

- a steady one, from the months a year back, that any model can learn;
- a switch: the last 20 days' move carries on in calm times (momentum) and turns back under stress (reversal).
  The two regimes are equally common, so a model that ignores the market sees little of it.

Its returns say nothing about real markets.
"""

from __future__ import annotations

import numpy as np
import pandas as pd

from switchnet.feeds.bars import HISTORY, MONTH
from switchnet.feeds.calendar import NEW_YORK, calendar_name, trading_days, year_length
from switchnet.feeds.market import Market

SECTORS = ("Consumer", "Energy", "Finance", "Health", "Industry", "Technology")
WARNING = "SIMULATED DATA: the prices are invented and the signals planted. Give --data for a real test."
_REGIME_DAYS = 80
_NOISE = 0.015


def simulate(
    stocks: int = 400,
    first: str = "2010-11-01",
    last: str = "2019-12-31",
    seed: int = 0,
    steady: float = 0.015,
    switch: float = 0.035,
    calendar: str = NEW_YORK,
) -> Market:
    """`steady` and `switch` are each signal's daily expected return per deviation, as a share of daily noise."""
    random = np.random.default_rng(seed)
    dates = trading_days(calendar, np.datetime64(first), np.datetime64(last))
    days = len(dates)
    spells = random.integers(_REGIME_DAYS // 2, _REGIME_DAYS * 3 // 2, days)
    stressed = np.cumsum(spells).searchsorted(np.arange(days), side="right") % 2 == 1
    volatility = pd.Series(np.where(stressed, 0.24, 0.11)).ewm(span=5).mean().to_numpy()
    market = 0.0003 + volatility / np.sqrt(year_length(dates)) * random.standard_normal(days)

    own = np.zeros((HISTORY + days + 1, stocks))  # each stock's own path, in daily deviations
    for day in range(HISTORY, HISTORY + days):
        recent = (own[day] - own[day - MONTH]) / np.sqrt(MONTH)
        distant = (own[day - 7 * MONTH] - own[day - HISTORY]) / np.sqrt(6 * MONTH)
        lean = -switch if stressed[max(day - HISTORY - 1, 0)] else switch
        own[day + 1] = own[day] + steady * distant + lean * recent + random.standard_normal(stocks)

    sector = random.integers(len(SECTORS), size=stocks)
    logs = own[HISTORY + 1 :] * _NOISE + np.cumsum(market)[:, None] * random.uniform(0.7, 1.3, stocks)
    logs += np.cumsum(random.normal(0, 0.003, (days, len(SECTORS))), axis=0)[:, sector]
    prices = random.uniform(40, 200, stocks) * np.exp(logs)

    fate, when = random.random(stocks), random.integers(days // 10, days - 1, stocks)
    late, dead, row = fate < 0.1, fate > 0.9, np.arange(days)[:, None]
    prices[(late & (row < when)) | (dead & (row >= when)) | (random.random(prices.shape) < 2e-4)] = np.nan
    caps = prices * random.uniform(1e8, 5e8, stocks)
    return Market(
        dates=pd.DatetimeIndex(dates.astype("datetime64[ns]")),
        calendar=calendar_name(calendar),
        tickers=tuple(f"SIM{number:05}" for number in range(stocks)),
        adjusted=prices,
        traded=prices.astype(np.float32),
        dollar_volume=(caps * random.uniform(0.002, 0.01, prices.shape)).astype(np.float32),
        cap=caps.astype(np.float32),
        delistings={(int(when[k]), int(k)): float(random.uniform(-0.3, 0.3)) for k in np.flatnonzero(dead)},
        index=1000 * np.exp(np.cumsum(market)),
        vix=115 * volatility * random.lognormal(0, 0.04, days),
        sectors=tuple(SECTORS[number] for number in sector),
        warnings=(WARNING,),
        simulated=True,
    )
