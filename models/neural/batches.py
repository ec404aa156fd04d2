"""What each member of a stack sees at each step: its rows, the noise on them, and the dropout masks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from switchnet.models.inputs.dataset import Dataset
from switchnet.models.inputs.features import MARKET_INPUTS
from switchnet.models.neural.layers import Drop, keep
from switchnet.models.recipes import Recipe

BLOCK = 100
"""Steps whose rows are drawn at once."""
_OFFSETS, _SHIFT, _CUTS = 2**18, 67, 64


@dataclass(frozen=True, eq=False)
class Member:
    """One network to fit. Its random draws depend on `seed` and `year` alone."""

    seed: int
    year: int
    train: np.ndarray
    """Days of the dataset."""
    validate: np.ndarray
    target_offset: int = 0
    """Where its labels begin in the dataset's, which may hold several versions end to end."""

    def generator(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, self.year, purpose])

    def scaler(self, data: Dataset) -> np.ndarray:
        """[2, 41]: the mean and the deviation of the market inputs over the training days."""
        window = data.market[self.train].astype(np.float64)
        deviation = window.std(axis=0)
        return np.stack([window.mean(axis=0), np.where(deviation > 0, deviation, 1)]).astype(np.float32)


def scale(market: Tensor, scalers: Tensor) -> Tensor:
    """Standardise [member, 41, date] by [member, 2, 41]."""
    return (market - scalers[:, 0, :, None]) / scalers[:, 1, :, None]


class Pool:
    """Random values drawn once and cut at a new offset each step, which costs far less than drawing them afresh.

    The values and the offsets are the same in every stack. Members differ in the rows that meet them.
    """

    def __init__(self, values: np.ndarray, device: torch.device) -> None:
        self._windows = torch.tensor(values, dtype=torch.float32, device=device).unfold(0, len(values) - _OFFSETS, 1)

    def move(self, offset: Tensor) -> None:
        """Start a step. The offset is a tensor, so that a CUDA graph reads a new one on each replay."""
        self._window, self._cursor = self._windows.index_select(0, offset)[0], 0

    def like(self, x: Tensor) -> Tensor:
        """The next [feature, row] cut."""
        self._cursor += _SHIFT
        return self._window[self._cursor : self._cursor + x.shape[1] * x.shape[2]].view(x.shape[1:])


@dataclass(frozen=True, eq=False)
class Resident:
    """A dataset on the device that trains on it."""

    data: Dataset
    device: torch.device

    @cached_property
    def tensors(self) -> tuple[Tensor, ...]:
        arrays = self.data.stock, self.data.market, self.data.target
        return tuple(torch.from_numpy(array).to(self.device) for array in arrays)


class Batches:
    """A step's draw is [member, date + row + 1] integers: the days, the rows, and the pools' offset."""

    def __init__(self, resident: Resident, members: Sequence[Member], recipe: Recipe) -> None:
        self.resident, self.members, self.recipe = resident, members, recipe
        self.scalers = torch.tensor(np.stack([m.scaler(resident.data) for m in members]), device=resident.device)
        self._target_offsets = torch.tensor([[m.target_offset] for m in members], device=resident.device)
        random = np.random.default_rng(0)
        size = _OFFSETS + _SHIFT * _CUTS + MARKET_INPUTS * recipe.dates * recipe.stocks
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
            block[:, :, -1] = offsets.integers(_OFFSETS, size=(BLOCK, 1))
            yield torch.from_numpy(block[: steps - done]).to(self.resident.device)

    def gather(self, draw: Tensor, noisy: bool = True) -> tuple[Tensor, Tensor, Drop, Tensor]:
        """A network's three arguments, and the targets [member, row]."""
        all_stock, all_market, all_target = self.resident.tensors
        recipe = self.recipe
        days, rows = draw[:, : recipe.dates], draw[:, recipe.dates : -1]
        stock, market = _take(all_stock, rows), scale(_take(all_market, days), self.scalers)
        target = all_target.take(rows + self._target_offsets)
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
