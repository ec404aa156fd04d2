"""A user's own `torch.nn.Module`, dressed as a stacked network."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from switchnet.models.inputs.features import InputSpec
from switchnet.models.neural.layers import Drop, keep
from switchnet.models.neural.networks import Network
from switchnet.models.own.files import UserCode
from switchnet.models.own_model import load_own
from switchnet.models.recipes import Recipe
from switchnet.models.registry import Model

_DUMMY_ROWS = 64


class Custom(Network):
    uses_market = True
    capturable = False
    stackable = False  # its dropout draws from torch's global generator, which members would have to share
    module: type[nn.Module]

    def __init__(self, members: int, inputs: InputSpec, recipe: Recipe) -> None:
        super().__init__(members, inputs, recipe)
        self._sizes = len(inputs.stock_columns), len(inputs.market_columns)
        with torch.random.fork_rng(devices=[]):
            self.members = nn.ModuleList(self.module(*self._sizes) for _ in range(members))

    def initialise(self, generators: Sequence[np.random.Generator]) -> None:
        for slot, random in enumerate(generators):
            seed = int(random.integers(2**62))
            torch.default_generator.manual_seed(seed)  # torch.manual_seed would reach every GPU
            if torch.cuda.is_initialized():
                torch.cuda.manual_seed(seed)
            self.members[slot] = self.module(*self._sizes)

    def member_state(self, member: int) -> dict[str, Tensor]:
        return {name: value.cpu().contiguous().clone() for name, value in self.members[member].state_dict().items()}

    def load_members(self, states: Sequence[dict[str, Tensor]]) -> None:
        for member, state in zip(self.members, states, strict=True):
            member.load_state_dict(state)

    def forward(self, stock: Tensor, market: Tensor, drop: Drop = keep) -> Tensor:
        rows = stock.shape[2]
        stock, market = stock.mT.contiguous(), market.mT.repeat(1, rows // market.shape[2], 1)
        return torch.stack([member(stock[k], market[k]).reshape(rows) for k, member in enumerate(self.members)])


def load_network(model: Model, inputs: InputSpec) -> tuple[type[Network], UserCode]:
    """The class, once it has passed a check on a dummy batch, and its code."""
    sizes = len(inputs.stock_columns), len(inputs.market_columns)
    contract = (
        f"It must be a torch.nn.Module, built as Class{sizes}, whose forward(stock, market) gives one logit a row."
    )
    with torch.random.fork_rng(devices=[]):
        code = load_own(model, lambda made: _try_dummy_batch(made, *sizes), contract)
    return type(model.name, (Custom,), {"module": code.made}), code


def _try_dummy_batch(made: object, stock_inputs: int, market_inputs: int) -> None:
    if not isinstance(made, type):
        raise TypeError("it is an instance, and each fit must begin from new weights, so pass its class")
    network = made(stock_inputs, market_inputs)
    rows = _DUMMY_ROWS
    stock, market = torch.randn(rows, stock_inputs), torch.randn(rows, market_inputs)
    logits = network(stock, market)
    if tuple(logits.shape) not in ((rows,), (rows, 1)):
        raise ValueError(f"{rows} rows gave an output of shape {tuple(logits.shape)}")
    if not logits.isfinite().all():
        raise ValueError("its output is not finite")
    if not logits.requires_grad:
        raise ValueError("its output depends on no parameter, so it cannot learn (--scores takes a fixed signal)")
    logits.sum().backward()
    network.eval()
    if not torch.equal(network(stock, market), network(stock, market)):
        raise ValueError("its output is random in eval mode")
