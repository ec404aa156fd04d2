"""From target weights and a held book to whole-share orders at traded prices."""

from __future__ import annotations

import numpy as np
import pandas as pd

from switchnet.errors import DataError
from switchnet.feeds.bars import Bars
from switchnet.models.forecaster import Forecast


def without_shorts(weights: np.ndarray, banned: np.ndarray) -> np.ndarray:
    """Drop the banned shorts and enlarge the others, so that the book stays dollar neutral."""
    allowed = weights.copy()
    allowed[banned] = np.maximum(allowed[banned], 0)
    short = allowed < 0
    if not short.any():
        raise DataError("--no-short bans every stock of the short leg. Shorten the list.")
    allowed[short] *= weights[weights < 0].sum() / allowed[short].sum()
    return allowed


def order_list(
    bars: Bars, weights: np.ndarray, forecast: Forecast, held: np.ndarray, capital: float
) -> tuple[pd.DataFrame, list[str]]:
    """The orders, those that raise cash first, and notes on what got none. Crossing zero takes two orders."""
    live, notes = bars.live[-1], []
    prices = bars.traded[-1].astype(str).astype(float)  # the shortest decimal that the float32 stands for
    target = np.where(live, np.round(weights * capital / prices), held)
    scores = np.full(len(held), np.nan)
    scores[forecast.stocks] = forecast.scores
    long, short = np.maximum(target, 0) - np.maximum(held, 0), np.maximum(-target, 0) - np.maximum(-held, 0)
    sides = {"sell": -long, "short": short, "cover": -short, "buy": long}
    rows = [
        (bars.tickers[stock], side, int(shares[stock]), prices[stock], weights[stock], scores[stock])
        for side, shares in sides.items()
        for stock in np.flatnonzero(shares >= 1)
    ]
    left_out = {
        "are halted or have a close in doubt that day, so they get no order until they trade again": ~live
        & ((held != 0) | (weights != 0)),
        "round to no shares at this capital": live & (weights != 0) & (target == 0),
        "are held in fractions of a share, which stay": held != np.round(held),
    }
    for reason, which in left_out.items():
        if which.any():
            notes.append(f"{which.sum()} stocks {reason}: {', '.join(bars.tickers[which][:20])}.")
    return pd.DataFrame(rows, columns=["ticker", "side", "shares", "price", "weight", "score"]), notes
