"""A network as a forecaster: its members come from the cache or the trainer, and score as one stack."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor

from switchnet import cache
from switchnet.feeds.bars import Bars
from switchnet.feeds.filters import Universe
from switchnet.files import atomic
from switchnet.models.fits import Ensemble, Member, damaged
from switchnet.models.fitted import Fitted
from switchnet.models.forecaster import SHAPING
from switchnet.models.inputs.dataset import Dataset
from switchnet.models.inputs.features import Inputs, InputSpec
from switchnet.models.neural.batches import scale
from switchnet.models.neural.custom import load_network
from switchnet.models.neural.devices import choose_device, describe, one_thread
from switchnet.models.neural.fitting import LOSSES, Trainer
from switchnet.models.neural.networks import ARCHITECTURES, Network, ResNet
from switchnet.models.neural.storage import from_bytes, to_bytes
from switchnet.models.neural.trainer import Trained
from switchnet.models.recipes import PRESETS, Recipe, Training
from switchnet.models.registry import Model
from switchnet.models.walkforward import WalkForward
from switchnet.progress import Track

_ENDING = ".safetensors"


class NetworkEnsemble(Ensemble):
    def __init__(self, network: Network, members: Sequence[Trained], device: torch.device) -> None:
        network.load_members([member.state for member in members])
        self.members, self._network, self._device = members, network.to(device).eval(), device
        self._scalers = torch.stack([member.scaler for member in members]).to(device)

    def _scaled(self, market: np.ndarray) -> Tensor:
        """[day, input] as [member, input, day]."""
        return scale(torch.tensor(market.T, device=self._device)[None], self._scalers).contiguous()

    @torch.inference_mode()
    def logits(self, inputs: Inputs) -> np.ndarray:
        stock = torch.from_numpy(np.ascontiguousarray(inputs.stock.T)).to(self._device)
        return self._network(stock.expand(len(self.members), -1, -1), self._scaled(inputs.market[None])).cpu().numpy()

    @torch.inference_mode()
    def masks(self, market: np.ndarray) -> np.ndarray | None:
        mask = self._network.mask(self._scaled(market))
        return None if mask is None else mask.mT.cpu().numpy()

    def curves(self) -> np.ndarray:
        return torch.stack([member.curve for member in self.members]).numpy()

    def save(self, stem: Path) -> None:
        with atomic(stem.with_suffix(_ENDING)) as scratch:
            scratch.write_bytes(to_bytes(self.members))


class NetworkForecaster(Fitted):
    def __init__(self, model: Model, universe: Universe, inputs: InputSpec, recipe: Recipe, device: str) -> None:
        super().__init__(model, universe, inputs, recipe, device)
        if model.is_own:
            self._network, code = load_network(model, inputs)
            self.use_code(code)
        else:
            self._network = ARCHITECTURES[model.source]
        self.uses_market = self._network.uses_market

    @classmethod
    def unfitted(cls, model: Model, universe: Universe, training: Training, bars: Bars) -> Self:
        made = super().unfitted(model, universe, training, bars)
        if training.dropout is None and made.recipe.dropout != PRESETS[training.preset].recipe.dropout:
            reason = "with the preset's own, its 22 layers learn nothing"
            made.notes = [*made.notes, f"{model.name} uses a dropout of {made.recipe.dropout:g}: {reason}."]
        return made

    @property
    def heeds(self) -> set[str]:
        has_blocks = issubclass(self._network, ResNet)
        return super().heeds | set(SHAPING if has_blocks else ("learning_rate", "weight_decay"))

    def scoring(self) -> AbstractContextManager[None]:
        return one_thread()

    def trains_on_gpu(self) -> bool:
        return choose_device(self.device).type == "cuda"

    def environment(self) -> str:
        return f"{super().environment()}, numpy {np.__version__}, {describe(choose_device(self.device))}"

    def check(self, walk: WalkForward) -> None:
        choose_device(self.device)
        super().check(walk)

    def train(self, data: Dataset, folds: Sequence[Sequence[Member]], track: Track, cached: bool) -> list[Ensemble]:
        members, limit = [member for fold in folds for member in fold], cache.size_limit()
        entries = self._cache_entries(data, members) if cached else {}
        done = {member: from_bytes(content)[0] for member, path in entries.items() if (content := cache.recall(path))}

        def keep(member: Member, trained: Trained) -> None:
            done[member] = trained
            if cached:
                cache.keep(entries[member], to_bytes([trained]))

        if missing := [member for member in members if member not in done]:
            title = f"Training {self.name} ({len(missing)} of {len(members)} fits)"
            trainer = Trainer(
                self._network, self.inputs, self.recipe, choose_device(self.device), LOSSES[self.recipe.label]
            )
            trainer.train(data, missing, track(title, len(missing) * self.recipe.steps), keep)
            cache.trim(limit)
        return [self._ensemble([done[member] for member in fold], torch.device("cpu")) for fold in folds]

    def _cache_entries(self, data: Dataset, members: Sequence[Member]) -> dict[Member, Path]:
        # A member is the same in an ensemble of any size, and on any schedule that gives it the same rows.
        alone = replace(self.recipe, ensemble=1, refit="")
        shared = self.source, self.digest, alone, cache.code_in(Path(__file__).parent), self.environment()
        return {
            member: cache.entry(
                shared, member.seed, member.period, data.digest(member.train), data.digest(member.validate)
            )
            for member in members
        }

    def read_ensemble(self, stem: Path) -> Ensemble:
        path = stem.with_suffix(_ENDING)
        try:
            members = from_bytes(path.read_bytes())
        except (OSError, ValueError) as error:
            raise damaged(path, error) from error
        return self._ensemble(members, choose_device("cpu" if self.device == "auto" else self.device))

    def _ensemble(self, members: Sequence[Trained], device: torch.device) -> Ensemble:
        return NetworkEnsemble(self._network(len(members), self.inputs, self.recipe), members, device)
