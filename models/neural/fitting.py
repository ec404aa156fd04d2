"""Walk-forward fitting: take what the cache has, deal the rest into stacks, and keep each stack as it finishes."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch

from switchnet.errors import DataError, SettingsError
from switchnet.feeds.bars import HISTORY, Bars
from switchnet.feeds.filters import Universe
from switchnet.models.fitted import Fit, Fitted
from switchnet.models.folds import Fold
from switchnet.models.inputs.dataset import Dataset
from switchnet.models.neural import cache
from switchnet.models.neural.batches import Member, Resident
from switchnet.models.neural.devices import choose_device, one_thread
from switchnet.models.neural.networks import Network
from switchnet.models.neural.trainer import Trained, train_stack
from switchnet.models.recipes import Recipe, Training
from switchnet.progress import Track, silent
from switchnet.threads import cores, thread_map

CPU_WIDTH = 20
"""The most members in a CPU stack: more gain nothing. A member's result is the same in any of them."""
GPU_WIDTH = {"cuda": 40, "mps": 8}
"""A GPU's rounding depends on the stack's shape, so its stacks are always filled to this width."""


def train_members(
    network: type[Network],
    data: Dataset,
    members: Sequence[Member],
    recipe: Recipe,
    device: torch.device,
    advance: Callable[[int], None] = lambda steps: None,
    keep: Callable[[Member, Trained], None] = lambda member, trained: None,
    train: Callable[..., list[Trained]] = train_stack,
) -> list[Trained]:
    """Fit any number of members. `advance` counts member-steps, and `keep` is given each member once it is done."""
    resident, stopped = Resident(data, device), threading.Event()
    padded = GPU_WIDTH.get(device.type, 0) if network.stackable else 1
    threads = 1 if padded else cores()
    stacks = threads * math.ceil(len(members) / (threads * (padded or CPU_WIDTH)))

    def fit(slots: np.ndarray) -> list[Trained]:
        def report(steps: int) -> None:
            if stopped.is_set():
                raise InterruptedError
            advance(steps * len(slots))

        stack = [members[slot] for slot in slots]
        stack += stack[:1] * (padded - len(stack))
        results = train(network(len(stack), recipe), resident, stack, recipe, report)[: len(slots)]
        for member, trained in zip(stack, results, strict=False):
            keep(member, trained)
        return results

    groups = [slots for slots in np.array_split(np.arange(len(members)), stacks or 1) if len(slots)]
    try:
        with one_thread(), torch.random.fork_rng(devices=[]):
            return [trained for results in thread_map(fit, groups, threads) for trained in results]
    except torch.OutOfMemoryError as error:
        raise SettingsError(f"The {device} device is out of memory. Lower --max-names, or use --device cpu.") from error
    finally:
        stopped.set()


def check_folds(name: str, bars: Bars, data: Dataset, folds: Sequence[Fold], uses_market: bool) -> None:
    """Refuse, before any training, what would fail in it."""
    for fold in folds:
        if not all(len(data.usable(days)) for days in (fold.train, fold.validate) if days):
            raise DataError(
                f"No stocks pass the universe's filters in the years before {fold.year}, so {name} has nothing to "
                "learn from. Loosen --min-price, --min-cap, --min-volume or --members, or move --start."
            )
    days = data.usable(range(folds[0].train.start, len(bars.dates)))
    lacking = days[~np.isfinite(data.market[days]).all(axis=1)]
    if uses_market and len(lacking):
        raise DataError(
            f"{name} needs the index and VIX from {bars.dates[lacking[0] - HISTORY]}, but one of them starts later. "
            "Give a longer --index and --vix, or a later --start."
        )


def fit(
    name: str,
    network: type[Network],
    bars: Bars,
    data: Dataset,
    folds: Sequence[Fold],
    training: Training,
    universe: Universe,
    track: Track = silent,
    cached: bool = True,
) -> Fitted:
    """One ensemble for each fold."""
    recipe, seeds, device = training.recipe(name), training.seeds(name), choose_device(training.device)
    hardware = torch.cuda.get_device_name() if device.type == "cuda" else device.type
    alone, entries = replace(recipe, ensemble=1), {}  # a member is the same in an ensemble of any size
    for fold in folds:
        content = data.digest(fold.train), data.digest(fold.validate)
        for seed in seeds:
            member = Member(seed, fold.year, data.usable(fold.train), data.usable(fold.validate))
            entries[member] = cache.entry(name, network.source, alone, seed, fold.year, content, hardware)
    done = {member: trained for member, path in entries.items() if cached and (trained := cache.recall(path))}

    def keep(member: Member, trained: Trained) -> None:
        done[member] = trained
        if cached:
            cache.write_members(entries[member], [trained])

    if missing := [member for member in entries if member not in done]:
        advance = track(f"Training {name} ({len(missing)} of {len(entries)} fits)", len(missing) * recipe.steps)
        train_members(network, data, missing, recipe, device, advance, keep)
    fits = [Fit.of(fold, bars, [done[member] for member in entries if member.year == fold.year]) for fold in folds]
    return Fitted(name, universe, network, recipe, seeds, fits, device)
