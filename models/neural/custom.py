"""A user's own `torch.nn.Module`, named as file.py:Class, dressed as a stacked network."""

from __future__ import annotations

import hashlib
import inspect
import sys
import sysconfig
import types
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from switchnet.errors import SettingsError
from switchnet.models.inputs.features import MARKET_INPUTS, STOCK_INPUTS
from switchnet.models.neural.layers import Drop, keep
from switchnet.models.neural.networks import ARCHITECTURES, Network
from switchnet.models.recipes import Recipe, split_model

_CONTRACT = (
    f"It must be a torch.nn.Module, built as Class({STOCK_INPUTS}, {MARKET_INPUTS}), "
    "whose forward(stock, market) gives one logit a row."
)


class Custom(Network):
    uses_market = True
    capturable = False
    stackable = False  # its dropout draws from torch's global generator, which members would have to share
    module: type[nn.Module]

    def __init__(self, members: int, recipe: Recipe) -> None:
        super().__init__(members, recipe)
        with torch.random.fork_rng(devices=[]):
            self.members = nn.ModuleList(self.module(STOCK_INPUTS, MARKET_INPUTS) for _ in range(members))

    def initialise(self, generators: Sequence[np.random.Generator]) -> None:
        for slot, random in enumerate(generators):
            torch.manual_seed(int(random.integers(2**62)))
            self.members[slot] = self.module(STOCK_INPUTS, MARKET_INPUTS)

    def member_state(self, member: int) -> dict[str, Tensor]:
        return {name: value.cpu().contiguous().clone() for name, value in self.members[member].state_dict().items()}

    def load_members(self, states: Sequence[dict[str, Tensor]]) -> None:
        for member, state in zip(self.members, states, strict=True):
            member.load_state_dict(state)

    def forward(self, stock: Tensor, market: Tensor, drop: Drop = keep) -> Tensor:
        rows = stock.shape[2]
        stock, market = stock.mT.contiguous(), market.mT.repeat(1, rows // market.shape[2], 1)
        return torch.stack([member(stock[k], market[k]).reshape(rows) for k, member in enumerate(self.members)])


def architecture(model: str) -> type[Network]:
    """The network of a built-in name, or of file.py:Class after a check on a dummy batch."""
    path, name = split_model(model)
    if path is None:
        return ARCHITECTURES[name]
    try:
        module = _run_file(path)
        if not hasattr(module, name):
            raise LookupError(f"the file defines no {name}")
        network = type(name, (Custom,), {"module": getattr(module, name), "source": _source_digest(module, set())})
        with torch.random.fork_rng(devices=[]):
            _try_dummy_batch(network.module(STOCK_INPUTS, MARKET_INPUTS))  # type: ignore[attr-defined]
    except Exception as error:
        raise SettingsError(f"--model {model} failed: {type(error).__name__}: {error}. {_CONTRACT}") from error
    return network


def _run_file(path: Path) -> types.ModuleType:
    # Compiled from its text: a cached .pyc can be older than an edit made in the same second.
    module = types.ModuleType(f"switchnet_user_{path.stem}")
    module.__file__, sys.modules[module.__name__] = str(path.resolve()), module
    sys.path.insert(0, folder := str(path.resolve().parent))
    try:
        exec(compile(path.read_bytes(), module.__file__, "exec", dont_inherit=True), vars(module))
    finally:
        sys.path.remove(folder)
    return module


def _source_digest(module: types.ModuleType, seen: set[str]) -> str:
    """Of the file and what it imports from outside Python's own folders, so that an edit to any of them refits."""
    file = getattr(module, "__file__", None)
    installed = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
    if not file or file in seen or (seen and file.startswith(installed)):
        return ""
    seen.add(file)
    values = {name: value for name, value in vars(module).items() if not name.startswith("__")}
    constants = {name: value for name, value in values.items() if isinstance(value, int | float | str | tuple)}
    imported = filter(None, map(inspect.getmodule, values.values()))
    parts = [repr(constants), *(_source_digest(other, seen) for other in imported)]
    return hashlib.sha256(Path(file).read_bytes() + "".join(parts).encode()).hexdigest()


def _try_dummy_batch(network: nn.Module, rows: int = 64) -> None:
    if not isinstance(network, nn.Module):
        raise TypeError("it is not a torch.nn.Module")
    stock, market = torch.randn(rows, STOCK_INPUTS), torch.randn(rows, MARKET_INPUTS)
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
