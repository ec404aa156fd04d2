"""Layers that hold many independent networks at once. Activations are [member, feature, row].

Members share no parameter, statistic or gradient: each computes what it would alone.
"""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

SLOPE = 0.2
EPSILON = 1e-5

Drop = Callable[[Tensor], Tensor]
"""Applies dropout. The trainer supplies one for each step."""


def keep(x: Tensor) -> Tensor:
    """No dropout."""
    return x


class StackedLinear(nn.Module):
    def __init__(self, members: int, inputs: int, outputs: int, bias: bool = True) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(members, outputs, inputs))
        self.bias = nn.Parameter(torch.zeros(members, outputs, 1)) if bias else None

    def forward(self, x: Tensor) -> Tensor:
        return torch.bmm(self.weight, x) if self.bias is None else torch.baddbmm(self.bias, self.weight, x)


class Dense(StackedLinear):
    """A square linear map, batch norm, an optional skip, and leaky ReLU. Its vectors are [member x feature].

    Steps that learn keep no running statistics. Those are the mean over the passes made in training mode
    without gradients since `passes` was last zeroed, so they describe the finished weights.
    """

    mean: Tensor
    variance: Tensor

    def __init__(self, members: int, width: int) -> None:
        super().__init__(members, width, width, bias=False)
        self.scale = nn.Parameter(torch.ones(members * width))
        self.shift = nn.Parameter(torch.zeros(members * width))
        self.register_buffer("mean", torch.zeros(members * width))
        self.register_buffer("variance", torch.ones(members * width))
        self.channels, self.passes = members * width, 0

    def forward(self, x: Tensor, skip: Tensor | None = None) -> Tensor:
        shape, count = x.shape, self.channels
        mapped = torch.bmm(self.weight, x).view(1, count, shape[2])
        if self.training and torch.is_grad_enabled():
            # One group per channel is batch norm, and this kernel is five times as fast on a CPU.
            out = torch.native_group_norm(mapped, self.scale, self.shift, 1, count, shape[2], count, EPSILON)[0]
        else:
            self.passes += self.training
            affine, momentum = (self.scale, self.shift), 1 / max(self.passes, 1)
            out = functional.batch_norm(mapped, self.mean, self.variance, *affine, self.training, momentum, EPSILON)
        if skip is not None:
            out += skip.reshape(1, count, shape[2])
        return functional.leaky_relu_(out, SLOPE).view(shape)


class Block(nn.Module):
    """Two layers. The skip, if any, joins before the second activation (equations 5 to 9)."""

    def __init__(self, members: int, width: int, drop_output: bool, skip: bool = True) -> None:
        super().__init__()
        self.first, self.second = Dense(members, width), Dense(members, width)
        self.drop_output, self.skip = drop_output, skip

    def forward(self, x: Tensor, drop: Drop) -> Tensor:
        out = self.second(drop(self.first(x)), x if self.skip else None)
        return drop(out) if self.drop_output else out
