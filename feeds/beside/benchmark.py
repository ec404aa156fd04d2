"""What the reports compare a book with."""

from __future__ import annotations

import numpy as np

from switchnet.errors import DataError
from switchnet.feeds.market import Market
from switchnet.feeds.moves import equal_weighted_returns


def benchmark_returns(market: Market, first: int) -> tuple[str, np.ndarray]:
    """Its name, and its return on each day after row `first`: the user's, or else the index's, or else the stocks'."""
    closes = market.index if market.benchmark is None else market.benchmark
    if closes is not None and np.isfinite(closes[first]):
        return "Benchmark" if market.own_benchmark else "Index", closes[first + 1 :] / closes[first:-1] - 1
    if market.own_benchmark:
        raise DataError(f"--benchmark starts after the test does, on {market.bars.dates[first]}. Give a longer one.")
    return "Equal-weighted stocks", equal_weighted_returns(market.bars, first)
