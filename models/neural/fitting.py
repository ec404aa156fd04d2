"""Training any number of members: they are dealt into stacks, which run on the CPU's threads or on a GPU."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

from switchnet.errors import SettingsError
from switchnet.models.fits import Member
from switchnet.models.inputs.dataset import Dataset
from switchnet.models.inputs.features import InputSpec
from switchnet.models.neural.batches import Resident
from switchnet.models.neural.devices import one_thread, own_random_state
from switchnet.models.neural.networks import Network
from switchnet.models.neural.trainer import Loss, Trained, train_stack
from switchnet.models.recipes import Recipe
from switchnet.threads import cores, thread_map

CPU_STACK = 20
"""The most members in a CPU stack: more gain nothing. A member's result is the same in any of them."""
FILLED_STACK = {"cuda": 40}
"""A GPU's rounding depends on the stack's shape, so its stacks are always filled to this many members."""
LOSSES: dict[str, Loss] = {"median": functional.binary_cross_entropy_with_logits, "residual": functional.mse_loss}
"""By label."""


@dataclass(frozen=True)
class Trainer:
    network: type[Network]
    inputs: InputSpec
    recipe: Recipe
    device: torch.device
    loss: Loss = LOSSES["median"]

    def train(
        self,
        data: Dataset,
        members: Sequence[Member],
        advance: Callable[[int], None] = lambda steps: None,
        keep: Callable[[Member, Trained], None] = lambda member, trained: None,
    ) -> list[Trained]:
        """`advance` counts member-steps, and `keep` is given each member as soon as its stack is done."""
        filled = FILLED_STACK.get(self.device.type, 0) if self.network.stackable else 1
        threads = 1 if filled else cores()
        stacks = threads * math.ceil(len(members) / (threads * (filled or CPU_STACK)))
        groups = [slots for slots in np.array_split(np.arange(len(members)), stacks) if len(slots)]
        stopped = threading.Event()  # tells the other threads of an error or a Ctrl-C

        def train_group(slots: np.ndarray) -> list[Trained]:
            def report(steps: int) -> None:
                if stopped.is_set():
                    raise InterruptedError
                advance(steps * len(slots))

            own = [members[slot] for slot in slots]
            stack = own + [own[0]] * (filled - len(own))
            network = self.network(len(stack), self.inputs, self.recipe)
            results = train_stack(network, resident, stack, self.recipe, report, self.loss)[: len(own)]
            for member, trained in zip(own, results, strict=True):
                keep(member, trained)
            return results

        try:
            resident = Resident(data, self.device)
            with one_thread(), own_random_state():
                # A new thread would lose the caller's choice of GPU.
                done = map(train_group, groups) if filled else thread_map(train_group, groups, threads)
                return [trained for results in done for trained in results]
        except torch.OutOfMemoryError as error:
            raise SettingsError(
                f"The {self.device} device is out of memory. Lower --max-names, or use --device cpu."
            ) from error
        finally:
            stopped.set()
