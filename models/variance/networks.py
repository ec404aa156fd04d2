"""The switching module alone, as a forecaster of variance: the six networks of Table IV, and their fitting.

Each network's input noise is chosen on the last quarter of the training days. It is then fitted on all of them.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from switchnet.models.fits import Member
from switchnet.models.folds import Period
from switchnet.models.inputs.dataset import Dataset
from switchnet.models.inputs.features import InputSpec
from switchnet.models.neural.batches import scale
from switchnet.models.neural.devices import choose_device, one_thread
from switchnet.models.neural.fitting import Trainer
from switchnet.models.neural.layers import Dense, Drop, StackedLinear, keep
from switchnet.models.neural.networks import Blocks, Network
from switchnet.models.recipes import Recipe, Training
from switchnet.models.variance.sample import Sample, Split
from switchnet.progress import Track, silent

RECIPE = Recipe(paper_inputs=True, steps=500, dates=256, stocks=1, stock_noise=0.0, weight_decay=0.1, ensemble=5)
INPUTS = InputSpec(paper_inputs=True, stock=())
NOISES = (0.1, 0.3, 1.0)


class VarianceNetwork(Network):
    """Market inputs [member, input, date] to a variance [member, date], through `depth` hidden layers."""

    uses_market = True
    depth, residual = 1, False

    def __init__(self, members: int, inputs: InputSpec, recipe: Recipe) -> None:
        super().__init__(members, inputs, recipe)
        width = len(inputs.market_columns)
        blocks, plain = (self.depth // 2, 0) if self.residual else (0, self.depth)
        self.blocks = Blocks(members, width, blocks, recipe)
        self.plain = nn.ModuleList(Dense(members, width) for _ in range(plain))
        self.head = StackedLinear(members, width, 1)

    def forward(self, stock: Tensor, market: Tensor, drop: Drop = keep) -> Tensor:
        x = self.blocks(market, drop)
        for layer in self.plain:
            x = drop(layer(x))
        return self.head(x).squeeze(1)


NETWORKS: dict[str, type[VarianceNetwork]] = {
    f"{depth}-layer {kind}": type(f"{kind}{depth}", (VarianceNetwork,), {"depth": depth, "residual": kind == "ResNet"})
    for kind, depths in (("ANN", (1, 2, 3)), ("ResNet", (2, 4, 6)))
    for depth in depths
}


@dataclass(frozen=True, eq=False)
class VarianceFit:
    forecasts: np.ndarray
    """[seed, row of the sample]."""
    noise: float


@dataclass(frozen=True, eq=False)
class _Fitter:
    sample: Sample
    recipe: Recipe
    seeds: Sequence[int]
    device: torch.device
    advance: Callable[[int], None]

    def forecasts(self, network: type[Network], train: range, noise: float) -> np.ndarray:
        """[seed, row]. The trainer is handed the training rows and no others."""
        target, rows = self.sample.target[train], np.arange(len(train))
        centre, spread = target.mean(), target.std() or 1.0
        data = Dataset(
            starts=np.arange(len(train) + 1),
            stocks=np.zeros(len(train), np.int32),
            stock=np.zeros((len(train), 0), np.float32),
            market=self.sample.inputs[train],
            targets=((target - centre) / spread).astype(np.float32)[None],
        )
        members = [Member(seed, Period(0), rows, rows[:0]) for seed in self.seeds]
        recipe = replace(self.recipe, market_noise=noise)
        trainer = Trainer(network, INPUTS, recipe, self.device, mse_loss)
        trained = trainer.train(data, members, self.advance)
        stack = network(len(trained), INPUTS, recipe).eval()
        stack.load_members([member.state for member in trained])
        market = scale(torch.tensor(self.sample.inputs.T)[None], torch.stack([member.scaler for member in trained]))
        with one_thread(), torch.inference_mode():
            return np.maximum(centre + spread * stack(market[:, :0], market.contiguous()).double().numpy(), 0)

    def tuned(self, network: type[Network], train: range) -> VarianceFit:
        inner = Split.purged(train.start, train[len(train) * 3 // 4 :])

        def error(noise: float) -> float:
            misses = self.forecasts(network, inner.train, noise) - self.sample.target
            return float(np.square(misses[:, inner.test]).mean())

        noise = min(NOISES, key=error)
        return VarianceFit(self.forecasts(network, train, noise), noise)


def fit_networks(sample: Sample, train: range, training: Training, track: Track = silent) -> dict[str, VarianceFit]:
    """Of `training`, the seed, the steps, the number of seeds and the device count."""
    recipe = RECIPE.lasting(training.steps or RECIPE.steps)
    seeds = replace(training, ensemble=training.ensemble or RECIPE.ensemble).seeds("variance")
    device = choose_device(training.device)
    advance = track("Training the variance networks", len(NETWORKS) * (len(NOISES) + 1) * len(seeds) * recipe.steps)
    fitter = _Fitter(sample, recipe, seeds, device, advance)
    return {name: fitter.tuned(network, train) for name, network in NETWORKS.items()}
