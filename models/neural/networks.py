"""The five networks, each written once for any number of members.

`forward` takes stock inputs [member, input, row] and market inputs [member, input, date], where row r belongs to
date r % dates, and gives logits [member, row].
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from switchnet.models.inputs.features import InputSpec
from switchnet.models.neural.layers import Block, Dense, Drop, StackedLinear, keep
from switchnet.models.recipes import Recipe


class Network(nn.Module):
    """Every tensor of the state is split evenly among the members along its first axis."""

    uses_market = False
    capturable = True
    """Whether a step may be recorded as a CUDA graph."""
    stackable = True

    def __init__(self, members: int, inputs: InputSpec, recipe: Recipe) -> None:
        super().__init__()
        self.size = members

    def initialise(self, generators: Sequence[np.random.Generator]) -> None:
        """Draw each member's weights from its own generator, in the range that torch's Linear uses."""
        for layer in self.modules():
            if isinstance(layer, StackedLinear):
                bound = layer.weight.shape[2] ** -0.5
                drawn = np.stack([random.uniform(-bound, bound, layer.weight.shape[1:]) for random in generators])
                layer.weight.data.copy_(torch.from_numpy(drawn))

    def mask(self, market: Tensor, drop: Drop = keep) -> Tensor | None:
        """The switch's weights, if the network has one."""
        return None

    def member_state(self, member: int) -> dict[str, Tensor]:
        return {name: tensor.chunk(self.size)[member].cpu().clone() for name, tensor in self.state_dict().items()}

    def load_members(self, states: Sequence[dict[str, Tensor]]) -> None:
        self.load_state_dict({name: torch.cat([state[name] for state in states]) for name in states[0]})


class Blocks(nn.ModuleList):
    def __init__(self, members: int, width: int, blocks: int, recipe: Recipe, skip: bool = True) -> None:
        super().__init__(Block(members, width, recipe.drop_everywhere, skip) for _ in range(blocks))

    def forward(self, x: Tensor, drop: Drop) -> Tensor:
        for block in self:
            x = block(x, drop)
        return x


class Linear(Network):
    """Logistic regression."""

    def __init__(self, members: int, inputs: InputSpec, recipe: Recipe) -> None:
        super().__init__(members, inputs, recipe)
        self.head = StackedLinear(members, len(inputs.stock_columns), 1)

    def forward(self, stock: Tensor, market: Tensor, drop: Drop = keep) -> Tensor:
        return self.head(stock).squeeze(1)


class ResNet(Network):
    """The main module alone: the control that tests the paper's claim."""

    blocks, skip = 3, True

    def __init__(self, members: int, inputs: InputSpec, recipe: Recipe) -> None:
        super().__init__(members, inputs, recipe)
        count, self.width = len(inputs.stock_columns), recipe.width
        # A skip adds a block's input to its output, so inputs of another number are first mapped to the width.
        self.embed = nn.Identity() if count == self.width else StackedLinear(members, count, self.width)
        self.head = StackedLinear(members, self.width, 1)
        self.main = Blocks(members, self.width, recipe.depth or self.blocks, recipe, self.skip)

    def hidden(self, stock: Tensor, market: Tensor, drop: Drop) -> Tensor:
        return self.main(stock, drop)

    def forward(self, stock: Tensor, market: Tensor, drop: Drop = keep) -> Tensor:
        return self.head(self.hidden(self.embed(stock), market, drop)).squeeze(1)


class PlainNetwork(ResNet):
    """22 layers with no skips."""

    blocks, skip = 11, False


class SwitchingResNet(ResNet):
    """Stock features reweighted by the state of the market (equations 14 to 16)."""

    uses_market = True

    def __init__(self, members: int, inputs: InputSpec, recipe: Recipe) -> None:
        super().__init__(members, inputs, recipe)
        count = len(inputs.market_columns)
        self.switch = Blocks(members, count, 3, recipe)
        self.to_mask = StackedLinear(members, count, self.width)

    def mask(self, market: Tensor, drop: Drop = keep) -> Tensor:
        """Weights that sum to one over features: [member, feature, date]."""
        return self.to_mask(self.switch(market, drop)).softmax(dim=1)

    def hidden(self, stock: Tensor, market: Tensor, drop: Drop) -> Tensor:
        mask = self.mask(market, drop) * self.width  # so that a uniform mask changes nothing
        return (self.main(stock, drop).unflatten(2, (-1, market.shape[2])) * mask.unsqueeze(2)).flatten(2)


class AttentionResNet(ResNet):
    """Eleven blocks. Every other one is reweighted by a mask made from its own input (equations 1 to 10)."""

    blocks = 11

    def __init__(self, members: int, inputs: InputSpec, recipe: Recipe) -> None:
        super().__init__(members, inputs, recipe)
        masks = range(0, len(self.main), 2)
        self.attend = nn.ModuleList(Dense(members, self.width) for _ in masks)
        self.to_mask = nn.ModuleList(StackedLinear(members, self.width, self.width) for _ in masks)

    def hidden(self, stock: Tensor, market: Tensor, drop: Drop) -> Tensor:
        x = stock
        for depth, block in enumerate(self.main):
            out = block(x, drop)
            if depth % 2 == 0:
                mask = self.to_mask[depth // 2](self.attend[depth // 2](x)).softmax(dim=1)
                out = out * mask * self.width
            x = out
        return x


ARCHITECTURES: dict[str, type[Network]] = {
    "switching": SwitchingResNet,
    "resnet": ResNet,
    "attention": AttentionResNet,
    "ann": PlainNetwork,
    "linear": Linear,
}
