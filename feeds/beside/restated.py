"""Prices that a vendor has changed since a run read them."""

from __future__ import annotations

import numpy as np
import pandas as pd

from switchnet.feeds.market import Market

_ROUNDING = 0.002
"""Adjusted prices that are downloaded again differ by up to about this much."""


def restated_stocks(market: Market, seen: pd.DataFrame) -> list[str]:
    """`seen` has date, ticker and price: adjusted closes as they were. A split rescales all, so only ratios count."""
    rows, columns = market.dates.get_indexer(seen["date"]), pd.Index(market.tickers).get_indexer(seen["ticker"])
    present = (rows >= 0) & (columns >= 0)
    scale = np.log(market.adjusted[rows[present], columns[present]] / seen["price"][present])
    by_stock = scale.groupby(seen["ticker"][present], observed=True)
    changed = (by_stock.max() - by_stock.min() > _ROUNDING) | (by_stock.count() < by_stock.size())
    return sorted(changed.index[changed])
