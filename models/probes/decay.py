"""How long a day's scores go on ranking what follows."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from switchnet.feeds.bars import Bars
from switchnet.models.inputs.labels import forward_returns
from switchnet.models.ranks import half_ranks
from switchnet.models.signal import DECILES
from switchnet.threads import thread_map

HORIZONS = (1, 5, 10, 20, 40, 60)
_CELLS_AT_ONCE = 30_000
"""Scores ranked in one call: enough to spread its overhead, and few enough to stay in the processor's cache."""

_Day = tuple[int, np.ndarray, np.ndarray]
"""A row of the bars, its stocks and their scores."""


def decay(bars: Bars, scores: pd.DataFrame) -> pd.DataFrame | None:
    """From date, ticker and score, sorted by date. A row for each horizon that some day's future is known for.

    `rank_ic` is with the return over the next `horizon` days. `spread` is what the top decile gained on the bottom
    one, a day, between the horizon before and this one. Both are means over the days.
    """
    days = list(_days(bars, scores))
    if not days:
        return None
    size = max(_CELLS_AT_ONCE // max(len(stocks) for _, stocks, _ in days), 1)
    blocks = thread_map(lambda first: _judged(bars, days[first : first + size]), range(0, len(days), size))
    means = {key: pd.DataFrame(np.vstack([block[key] for block in blocks])).mean() for key in ("rank_ic", "spread")}
    table = pd.DataFrame({"horizon": np.array(HORIZONS, float), **means}).dropna(subset="rank_ic")
    return None if table.empty else table


def _days(bars: Bars, scores: pd.DataFrame) -> Iterator[_Day]:
    codes, names = pd.factorize(scores["ticker"])
    stocks, values = pd.Index(bars.tickers).get_indexer(names)[codes], scores["score"].to_numpy()
    starts = scores["date"].searchsorted(bars.dates.astype("datetime64[ns]")).tolist()
    for day, (start, stop) in enumerate(zip(starts, [*starts[1:], len(scores)], strict=True)):
        if stop - start > 1:
            yield day, stocks[start:stop], values[start:stop]


def _judged(bars: Bars, days: list[_Day]) -> dict[str, np.ndarray]:
    """Each figure as [day, horizon], NaN where the data ends too soon."""
    counts = np.array([len(stocks) for _, stocks, _ in days])[:, None]
    real = np.arange(counts.max()) < counts
    known = np.array([day for day, _, _ in days])[:, None] + HORIZONS < len(bars.dates)

    def padded(rows: list[np.ndarray]) -> np.ndarray:
        values = np.full(real.shape, np.inf, np.float32)  # the padding ranks last, and so moves no other rank
        values[real] = np.concatenate(rows)
        return values

    def unit_length(ranks: np.ndarray) -> np.ndarray:
        centred = (ranks - (counts - 1.0)) * real
        length = np.sqrt(np.einsum("ds,ds->d", centred, centred))[:, None]
        return centred / np.where(length > 0, length, 1)

    ranks = half_ranks(padded([scores for _, _, scores in days]))
    decile = (ranks + 1) * DECILES // (2 * counts)
    top, bottom = real & (decile == DECILES - 1), decile == 0
    with np.errstate(invalid="ignore"):  # a tie, or too few stocks, can leave a decile empty
        book = top / top.sum(axis=1, keepdims=True) - bottom / bottom.sum(axis=1, keepdims=True)
    by_score, ics, gains = unit_length(ranks), [], []
    for horizon in HORIZONS:
        returns = padded([forward_returns(bars, day, stocks, horizon) for day, stocks, _ in days])
        ics.append(np.einsum("ds,ds->d", by_score, unit_length(half_ranks(returns))))
        gains.append(np.einsum("ds,ds->d", book, np.where(real, returns, 0)))
    spreads = np.diff(np.transpose(gains), prepend=0) / np.diff(HORIZONS, prepend=0)
    return {"rank_ic": np.where(known, np.transpose(ics), np.nan), "spread": np.where(known, spreads, np.nan)}
