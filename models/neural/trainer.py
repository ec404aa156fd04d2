"""The one trainer: it fits a stack of networks together, on a CPU or a GPU.

1. Each member draws its weights and its batches from its own seed and fold.
2. A step gathers a batch for every member, sums their losses and takes one fused AdamW step.
   On CUDA the whole step is captured once as a graph, then replayed.
3. A few more batches measure the batch-norm statistics. The last step's weights are kept or, if the recipe says so,
   those that validated best.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.optim.adamw import adamw

from switchnet.models.fits import Member
from switchnet.models.neural.batches import BLOCK, Batches, Resident
from switchnet.models.neural.layers import Dense
from switchnet.models.neural.networks import Network
from switchnet.models.recipes import Recipe

VALIDATE_EVERY = 10_000
CHECKPOINTS = 50
"""Validations in a fit that keeps its best."""
MEASURING_BATCHES = 32
_WARM_UP_STEPS = 3
"""CUDA's libraries set themselves up in the first steps, which a graph cannot record."""
_PADDING = 64
"""The optimiser rounds a vector's last few values differently. Without spare values at the end, a member's result
would depend on its place in the stack."""
WEIGHTS, LEARNING, MEASURING, VALIDATING = range(4)
"""Separate streams of random draws, so that none shifts another."""

Loss = Callable[..., Tensor]


@dataclass(frozen=True)
class Trained:
    """One finished member, on the CPU."""

    state: dict[str, Tensor]
    scaler: Tensor
    """[2, input]: the mean and the deviation of the market inputs."""
    curve: Tensor
    """[block, 3]: step, mean training loss since the last entry, and validation loss or NaN."""


def schedule(recipe: Recipe) -> np.ndarray:
    """[step, 2]: the learning rate and the penalty."""
    step = np.arange(recipe.steps)
    if recipe.rate_decay is None:
        shape = (1 + np.cos(np.pi * step / recipe.steps)) / 2
    else:
        shape = recipe.rate_decay ** (step / 100)
    penalty = recipe.penalty * recipe.penalty_decay**step
    return np.stack(
        [recipe.learning_rate * shape, np.where(penalty > 1e-20, penalty, 0)], axis=1
    )  # subnormals are slow


class Stack:
    """A network of many members, with its optimiser's state."""

    def __init__(self, network: Network, batches: Batches, loss: Loss) -> None:
        device = batches.resident.device
        self.network, self.batches, self.loss = network.to(device).train(), batches, loss
        named = {name: value for name, value in network.named_parameters() if value.requires_grad}
        sizes = [value.numel() for value in named.values()]
        # Parameters and gradients are views of one vector each, so that the optimiser makes one call.
        self.flat, self.gradient, self.average, self.square, self.penalised = (
            torch.zeros(sum(sizes) + _PADDING, device=device) for _ in range(5)
        )
        parts = (vector[:-_PADDING].split(sizes) for vector in (self.flat, self.gradient, self.penalised))
        for (name, value), part, gradient, penalised in zip(named.items(), *parts, strict=True):
            value.data, value.grad = part.view_as(value).copy_(value.detach()), gradient.view_as(value)
            penalised.fill_(name.endswith("weight") and value.ndim > 1)
        self.count = torch.zeros((), device=device)
        self.total = torch.zeros(len(batches.members), device=device)

    def losses(self, draw: Tensor, noisy: bool = True) -> Tensor:
        *arguments, target = self.batches.gather(draw, noisy)
        return self.loss(self.network(*arguments), target, reduction="none").mean(dim=1)

    def step(self, draw: Tensor, rate: Tensor, penalty: Tensor) -> None:
        recipe, losses = self.batches.recipe, self.losses(draw)
        self.gradient.zero_()
        losses.sum().backward()
        with torch.no_grad():
            self.total += losses
            if recipe.penalty:
                self.gradient += self.flat * self.penalised * (2 * penalty)
            adamw(
                [self.flat], [self.gradient], [self.average], [self.square], [], [self.count],
                fused=True, capturable=rate.is_cuda, amsgrad=False, maximize=False,
                lr=rate, beta1=0.9, beta2=recipe.beta2, eps=1e-8, weight_decay=recipe.weight_decay,
            )  # fmt: skip

    def captured(self, *example: Tensor) -> Callable[..., None]:
        """`step` as one CUDA graph, or as it is if it cannot be captured."""
        static = [tensor.clone() for tensor in example]
        state = [self.flat, self.average, self.square, self.count, self.total]
        saved = [tensor.clone() for tensor in state]
        side, main, graph = torch.cuda.Stream(), torch.cuda.current_stream(), torch.cuda.CUDAGraph()
        side.wait_stream(main)
        with torch.cuda.stream(side):
            for _ in range(_WARM_UP_STEPS):
                self.step(*static)
        main.wait_stream(side)
        for tensor, before in zip(state, saved, strict=True):  # the warm-up must not count as training
            tensor.copy_(before)
        try:
            # The outer block restores the stream if capture fails. The mode lets the caller's threads use the GPU.
            with torch.cuda.stream(main), torch.cuda.graph(graph, capture_error_mode="thread_local"):
                self.step(*static)
        except RuntimeError as error:
            reason = str(error).partition("\n")[0]
            warnings.warn(f"CUDA could not capture a step as a graph, so training is slower: {reason}", stacklevel=1)
            return self.step

        def replay(*arguments: Tensor) -> None:
            for tensor, value in zip(static, arguments, strict=True):
                tensor.copy_(value)
            graph.replay()

        return replay

    @torch.no_grad()
    def measure(self) -> Tensor:
        """Set the batch-norm statistics for today's weights, and return each member's validation loss."""
        for layer in self.network.modules():
            if isinstance(layer, Dense):
                layer.passes = 0
        for draw in chain.from_iterable(self.batches.draws(MEASURING_BATCHES, MEASURING)):
            self.losses(draw)
        if not self.batches.recipe.validation:
            return torch.full_like(self.total, torch.nan)
        self.network.eval()
        draws = chain.from_iterable(self.batches.draws(BLOCK, VALIDATING, validate=True))
        losses = torch.stack([self.losses(draw, noisy=False) for draw in draws], dim=1).mean(dim=1)
        self.network.train()
        return losses


class _Best:
    """Each member's state at the lowest validation loss that was offered."""

    def __init__(self, network: Network) -> None:
        self._network, self._losses = network, dict[int, float]()
        self.states: dict[int, dict[str, Tensor]] = {}

    def offer(self, losses: Tensor) -> None:
        for member, loss in enumerate(losses.tolist()):
            if member not in self.states or loss < self._losses[member]:
                self.states[member], self._losses[member] = self._network.member_state(member), loss


def train_stack(
    network: Network,
    resident: Resident,
    members: Sequence[Member],
    recipe: Recipe,
    advance: Callable[[int], None] = lambda steps: None,
    loss: Loss = functional.binary_cross_entropy_with_logits,
) -> list[Trained]:
    """Fit a network of len(members) members. `advance` is told of each block of steps, and may raise to stop."""
    network.initialise([member.generator(WEIGHTS) for member in members])
    batches = Batches(resident, members, recipe)
    stack = Stack(network, batches, loss)
    rates, penalties = torch.tensor(schedule(recipe), dtype=torch.float32, device=resident.device).unbind(dim=1)
    step: Callable[..., None] = stack.step
    every = BLOCK * math.ceil(recipe.steps / CHECKPOINTS / BLOCK) if recipe.keep_best else VALIDATE_EVERY
    done, curve, best = 0, [], _Best(network)
    for block in batches.draws(recipe.steps, LEARNING):
        if not done and block.is_cuda and network.capturable:
            step = stack.captured(block[0], rates[0], penalties[0])
        for draw in block:
            step(draw, rates[done], penalties[done])
            done += 1
        due = done == recipe.steps or (recipe.validation and done % every == 0)
        validation = stack.measure() if due else torch.full_like(stack.total, torch.nan)
        if done == recipe.steps or (due and recipe.keep_best):
            best.offer(validation)
        curve.append(torch.stack([torch.full_like(validation, done), stack.total / len(block), validation], dim=1))
        stack.total.zero_()
        advance(len(block))
    curves, scalers = torch.stack(curve, dim=1).cpu(), batches.scalers.cpu()
    return [Trained(best.states[k], scalers[k].clone(), curves[k].clone()) for k in range(len(members))]
