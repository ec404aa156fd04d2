"""Ranks across stocks, with ties sharing their mean so that the order of rows never matters."""

from __future__ import annotations

from functools import lru_cache

import numpy as np
from scipy.special import ndtri


def half_ranks(values: np.ndarray) -> np.ndarray:
    """Twice the zero-based mean rank of each finite value in its row, at float32 precision: [row, stock] integers."""
    rows, count = values.shape
    # Sorting one integer that holds both value and position is much faster than argsort.
    bits = (values.astype(np.float32) + np.float32(0)).view(np.int32)  # adding zero turns -0.0 into 0.0
    keys = (bits ^ ((bits >> 31) & 0x7FFFFFFF)).astype(np.int64) << 32
    keys |= np.arange(rows * count).reshape(rows, count)
    keys.sort(axis=1)
    ranks = np.tile(np.arange(0, 2 * count, 2, dtype=np.int32), rows)
    ordered = keys.ravel() >> 32
    tied = np.flatnonzero(ordered[1:] == ordered[:-1])
    tied = tied[(tied + 1) % count > 0]  # each ties with its right neighbour
    if len(tied):
        opens = np.flatnonzero(np.diff(tied, prepend=-2) > 1)
        lengths = np.diff(opens, append=len(tied))
        ranks[tied] = ranks[tied + 1] = np.repeat(ranks[tied[opens]] + lengths, lengths)
    result = np.empty_like(ranks)
    result[keys.ravel() & 0xFFFFFFFF] = ranks
    return result.reshape(rows, count)


@lru_cache(maxsize=256)
def _quantiles(count: int) -> np.ndarray:
    return ndtri(np.arange(1, 2 * count) / (2 * count)).astype(np.float32)


def normal_scores(values: np.ndarray) -> np.ndarray:
    """The standard normal quantile of each value's rank in its row."""
    return _quantiles(values.shape[1]).take(half_ranks(values))


def z_scores(values: np.ndarray) -> np.ndarray:
    """Each row less its mean, over its deviation. A constant row gives zeros."""
    centred = values - values[:, :1]  # exact for a constant row, whose mean may round
    centred = centred - centred.mean(axis=1, keepdims=True)
    deviation = np.sqrt(np.square(centred).mean(axis=1, keepdims=True))
    return centred / np.where(deviation > 0, deviation, 1)


def known_normal_scores(values: np.ndarray) -> np.ndarray:
    """As `normal_scores`, among each row's finite values. The others get 0, the middle.

    >>> known_normal_scores(np.array([[7, np.nan, 3]])).astype(float).round(2).tolist()
    [[0.67, 0.0, -0.67]]
    """
    known = np.isfinite(values)
    ranks = half_ranks(np.where(known, values, np.inf))  # the unknown rank last, and so move no other
    scores = np.zeros(values.shape, np.float32)
    for row, count in enumerate(known.sum(axis=1).tolist()):
        scores[row, known[row]] = _quantiles(count).take(ranks[row, known[row]])
    return scores
