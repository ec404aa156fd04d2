"""Layers that hold many independent networks at once. Activations are [member, feature, row].

Members share no parameter, statistic or gradient: each computes what it would alone.
"""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

SLOPE = 0.2

Drop = Callable[[Tensor], Tensor]
"""Applies dropout. The trainer supplies one for each step."""


def keep(x: Tensor) -> Tensor:
    """No dropout."""
    return x


def activate(x: Tensor) -> Tensor:
    # In place where that is free: under autograd, writing to a view costs a copy on the way back.
    return functional.leaky_relu(x, SLOPE, inplace=not x.requires_grad or x._base is None)


class StackedLinear(nn.Module):
    def __init__(self, members: int, inputs: int, outputs: int, bias: bool = True) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(members, outputs, inputs))
        self.bias = nn.Parameter(torch.zeros(members, outputs, 1)) if bias else None

    def forward(self, x: Tensor) -> Tensor:
        return torch.bmm(self.weight, x) if self.bias is None else torch.baddbmm(self.bias, self.weight, x)


class Dense(StackedLinear):
    """A square linear map, then batch norm.

    Steps that learn keep no running statistics. Those are the mean over the passes made in training mode
    without gradients since `passes` was last zeroed, so they describe the finished weights.
    """

    mean: Tensor
    variance: Tensor

    def __init__(self, members: int, width: int) -> None:
        super().__init__(members, width, width, bias=False)
        self.scale = nn.Parameter(torch.ones(members, width))
        self.shift = nn.Parameter(torch.zeros(members, width))
        self.register_buffer("mean", torch.zeros(members, width))
        self.register_buffer("variance", torch.ones(members, width))
        self.passes = 0

    def forward(self, x: Tensor) -> Tensor:
        channels = super().forward(x).view(1, -1, x.shape[2])
        scale, shift = self.scale.view(-1), self.shift.view(-1)
        if self.training and torch.is_grad_enabled():
            # One group per channel is batch norm, and this kernel is five times as fast on a CPU.
            return torch.group_norm(channels, len(scale), scale, shift).view_as(x)
        self.passes += self.training
        statistics = self.mean.view(-1), self.variance.view(-1)
        momentum = 1 / max(self.passes, 1)
        return functional.batch_norm(channels, *statistics, scale, shift, self.training, momentum).view_as(x)


class Block(nn.Module):
    """Two layers. The skip, if any, joins before the second activation (equations 5 to 9)."""

    def __init__(self, members: int, width: int, drop_output: bool, skip: bool = True) -> None:
        super().__init__()
        self.first, self.second = Dense(members, width), Dense(members, width)
        self.drop_output, self.skip = drop_output, skip

    def forward(self, x: Tensor, drop: Drop) -> Tensor:
        branch = self.second(drop(activate(self.first(x))))
        out = activate(branch + x if self.skip else branch)
        return drop(out) if self.drop_output else out
