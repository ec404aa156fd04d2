"""What each member of a stack sees at each step: its rows, the noise on them, and the dropout masks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from switchnet.models.fits import Member
from switchnet.models.inputs.dataset import Dataset
from switchnet.models.neural.layers import Drop, keep
from switchnet.models.recipes import Recipe

BLOCK = 100
"""Steps whose rows are drawn at once."""
_POOL_OFFSETS = 2**18
"""The places in a pool at which a step may start: enough that few steps of a fit share one."""
_CUT_SHIFT = 67
"""Each cut within a step starts this much further on, so that no two layers get the same values in the same place."""
_USUAL_CUTS = 64
"""More dropout masks than any network asks for in a step at its own depth."""


def scale(market: Tensor, scalers: Tensor) -> Tensor:
    """Standardise [member, input, date] by [member, 2, input]."""
    return (market - scalers[:, 0, :, None]) / scalers[:, 1, :, None]


class Pool:
    """Random values drawn once and cut at a new offset each step, which costs far less than drawing them afresh.

    The values and the offsets are the same in every stack. Members differ in the rows that meet them.
    """

    def __init__(self, values: np.ndarray, device: torch.device) -> None:
        self._windows = torch.tensor(values, dtype=torch.float32, device=device).unfold(
            0, len(values) - _POOL_OFFSETS, 1
        )

    def move(self, offset: Tensor) -> None:
        """Start a step. The offset is a tensor, so that a CUDA graph reads a new one on each replay."""
        self._window, self._cursor = self._windows.index_select(0, offset)[0], 0

    def like(self, x: Tensor) -> Tensor:
        """The next [feature, row] cut."""
        self._cursor += _CUT_SHIFT
        return self._window[self._cursor : self._cursor + x.shape[1] * x.shape[2]].view(x.shape[1:])


class Resident:
    """A dataset on the device that trains on it."""

    def __init__(self, data: Dataset, device: torch.device) -> None:
        self.data, self.device = data, device
        self.stock, self.market, self.targets = (
            torch.from_numpy(array).to(device) for array in (data.stock, data.market, data.targets)
        )


class Batches:
    """A step's draw is [member, date + row + 1] integers: the days, the rows, and the pools' offset."""

    def __init__(self, resident: Resident, members: Sequence[Member], recipe: Recipe) -> None:
        self.resident, self.members, self.recipe = resident, members, recipe
        self.scalers = torch.tensor(np.stack([m.scaler(resident.data) for m in members]), device=resident.device)
        rows = resident.data.targets.shape[1]
        self._target_offsets = torch.tensor([[m.version * rows] for m in members], device=resident.device)
        random = np.random.default_rng(0)
        widest = max(resident.data.stock.shape[1], resident.data.market.shape[1], recipe.width)
        cuts = _USUAL_CUTS + 2 * (recipe.depth or 0)
        size = _POOL_OFFSETS + _CUT_SHIFT * cuts + widest * recipe.dates * recipe.stocks
        self._noise = Pool(random.standard_normal(size), resident.device)
        self._masks = Pool((random.random(size) >= recipe.dropout) / (1 - recipe.dropout), resident.device)

    def draws(self, steps: int, purpose: int, validate: bool = False) -> Iterator[Tensor]:
        """Yield [step, member, draw] for each block of steps."""
        starts, dates, stocks = self.resident.data.starts, self.recipe.dates, self.recipe.stocks
        generators = [member.generator(purpose) for member in self.members]
        offsets = np.random.default_rng(purpose)
        for done in range(0, steps, BLOCK):
            block = np.empty((BLOCK, len(self.members), dates * (stocks + 1) + 1), np.int64)
            for slot, (member, random) in enumerate(zip(self.members, generators, strict=True)):
                days = random.choice(member.validate if validate else member.train, (BLOCK, 1, dates))
                within = random.random((BLOCK, stocks, dates)) * (starts[days + 1] - starts[days])
                block[:, slot, :dates] = days[:, 0]
                block[:, slot, dates:-1] = (starts[days] + within.astype(np.int64)).reshape(BLOCK, -1)
            block[:, :, -1] = offsets.integers(_POOL_OFFSETS, size=(BLOCK, 1))
            yield torch.from_numpy(block[: steps - done]).to(self.resident.device)

    def gather(self, draw: Tensor, noisy: bool = True) -> tuple[Tensor, Tensor, Drop, Tensor]:
        """A network's three arguments, and the targets [member, row]."""
        resident, recipe = self.resident, self.recipe
        days, rows = draw[:, : recipe.dates], draw[:, recipe.dates : -1]
        stock, market = _take(resident.stock, rows), scale(_take(resident.market, days), self.scalers)
        target = resident.targets.take(rows + self._target_offsets)
        if not noisy:
            return stock, market, keep, target
        for pool in (self._noise, self._masks):
            pool.move(draw[0, -1:])
        stock.add_(self._noise.like(stock), alpha=recipe.stock_noise)
        market.add_(self._noise.like(market), alpha=recipe.market_noise)
        return stock, market, self._drop if recipe.dropout else keep, target

    def _drop(self, x: Tensor) -> Tensor:
        return x * self._masks.like(x)


def _take(table: Tensor, rows: Tensor) -> Tensor:
    """Rows [member, row] of a table, as [member, feature, row]."""
    return table.index_select(0, rows.flatten()).unflatten(0, rows.shape).transpose(1, 2).contiguous()
