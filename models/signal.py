"""How well a day's scores ranked what happened next, before any trading."""

from __future__ import annotations

import numpy as np

from switchnet.models.inputs.labels import above_median
from switchnet.models.ranks import half_ranks, z_scores

DECILES = 10
COLUMNS = ("rank_ic", "cross_entropy", "names", *(f"decile_{number + 1}" for number in range(DECILES)))


def _correlations(ranks: np.ndarray) -> np.ndarray:
    """Of each later row with the first."""
    scaled = z_scores(ranks.astype(np.float64))
    return np.einsum("ks,s->k", scaled[1:], scaled[0]) / ranks.shape[1]


def rank_ics(scores: np.ndarray, returns: np.ndarray) -> np.ndarray:
    """Spearman's correlation of each row of `scores` with `returns`. A constant row gives 0."""
    return _correlations(half_ranks(np.vstack([returns, scores])))


def cross_entropy(logits: np.ndarray, returns: np.ndarray) -> float:
    """Of the members' mean logit, against the labels (equation 13 without its penalty)."""
    logit = logits.mean(axis=0)
    return float(np.mean(np.logaddexp(0, logit) - logit * above_median(returns)))


def judge(scores: np.ndarray, members: np.ndarray, returns: np.ndarray, loss: float) -> tuple[list[float], np.ndarray]:
    """One day's values of COLUMNS, and the rank IC of each row of `members` alone."""
    ranks = half_ranks(np.vstack([returns, scores, members]))
    ics, decile = _correlations(ranks), (ranks[1].astype(np.int64) + 1) * DECILES // (2 * len(scores))
    counts = np.bincount(decile, minlength=DECILES)
    excess = np.bincount(decile, returns - returns.mean(), DECILES) / np.where(counts, counts, np.nan)
    return [ics[0], loss, len(scores), *excess], ics[1:]
