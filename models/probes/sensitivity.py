"""What a fitted network's scores respond to. A hidden unit mixes its inputs, so the mask alone cannot say."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from switchnet.models.inputs.features import DAILY, MONTHLY, Inputs

GROUPS = {"daily": DAILY, "monthly": MONTHLY}
NUDGE = 0.1


def sensitivities(logits_of: Callable[[Inputs], np.ndarray], inputs: Inputs) -> dict[str, np.ndarray]:
    """For each group of stock inputs, each member's mean change in logit when all of the group rise by one deviation.

    `logits_of` gives [member, stock]. Changes are in deviations of the member's own logits, so that fits compare.
    """
    logits = logits_of(inputs)
    spread, found = logits.std(axis=1), {}
    for name, columns in GROUPS.items():
        nudged = inputs.stock.copy()
        nudged[:, columns] += NUDGE
        change = (logits_of(replace(inputs, stock=nudged)) - logits).mean(axis=1)
        found[name] = change / NUDGE / np.where(spread > 0, spread, np.nan)
    return found
