"""How well a day's scores ranked what happened next, before any trading."""

from __future__ import annotations

import numpy as np

from switchnet.models.inputs.labels import above_median
from switchnet.models.ranks import half_ranks, z_scores

DECILES = 10
COLUMNS = ("rank_ic", "cross_entropy", "names", *(f"decile_{number + 1}" for number in range(DECILES)))


def rank_ics(scores: np.ndarray, returns: np.ndarray) -> np.ndarray:
    """Spearman's correlation of each row of `scores` with `returns`. A constant row gives 0."""
    ranks = z_scores(half_ranks(np.vstack([returns, scores])).astype(np.float64))
    return np.einsum("ks,s->k", ranks[1:], ranks[0]) / len(returns)


def cross_entropy(logits: np.ndarray, returns: np.ndarray) -> float:
    """Of the members' mean logit, against the labels (equation 13 without its penalty)."""
    logit = logits.mean(axis=0)
    return float(np.mean(np.logaddexp(0, logit) - logit * above_median(returns)))


def signal_row(scores: np.ndarray, logits: np.ndarray | None, returns: np.ndarray) -> list[float]:
    """One day's values of COLUMNS."""
    decile = (half_ranks(scores[None])[0].astype(np.int64) + 1) * DECILES // (2 * len(scores))
    counts = np.bincount(decile, minlength=DECILES)
    excess = np.bincount(decile, returns - returns.mean(), DECILES) / np.where(counts, counts, np.nan)
    loss = np.nan if logits is None else cross_entropy(logits, returns)
    return [rank_ics(scores, returns)[0], loss, len(scores), *excess]
