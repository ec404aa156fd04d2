"""A series of fitted ensembles, each stamped with the last date that it has seen."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from safetensors import SafetensorError
from torch import Tensor

from switchnet.errors import DataError, InputError, SettingsError
from switchnet.feeds.bars import HISTORY, Bars
from switchnet.feeds.filters import Universe
from switchnet.feeds.universe import eligible
from switchnet.models.folds import Fold
from switchnet.models.forecaster import Forecast, Forecaster
from switchnet.models.inputs.features import Inputs, day_inputs
from switchnet.models.neural.batches import scale
from switchnet.models.neural.cache import read_members, write_members
from switchnet.models.neural.custom import architecture
from switchnet.models.neural.devices import choose_device, one_thread
from switchnet.models.neural.networks import Network, SwitchingResNet
from switchnet.models.neural.trainer import Trained
from switchnet.models.ranks import z_scores
from switchnet.models.recipes import NETWORKS, Recipe, split_model


@dataclass(frozen=True)
class Fit:
    """One year's ensemble."""

    year: int
    first_day: np.datetime64
    last_day: np.datetime64
    """The first and last day of its training rows."""
    seen_through: np.datetime64
    """No label or input of the fit comes from after this day's close."""
    members: Sequence[Trained]

    @classmethod
    def of(cls, fold: Fold, bars: Bars, members: Sequence[Trained]) -> Fit:
        return cls(fold.year, bars.dates[fold.train[0]], bars.dates[fold.train[-1]], bars.dates[fold.cutoff], members)


_DATES = ("first_day", "last_day", "seen_through")


class Fitted(Forecaster):
    def __init__(
        self,
        name: str,
        universe: Universe,
        network: type[Network],
        recipe: Recipe,
        seeds: Sequence[int],
        fits: Sequence[Fit],
        device: torch.device,
    ) -> None:
        super().__init__(name, universe)
        self.recipe, self.seeds, self.fits, self.device = recipe, list(seeds), list(fits), device
        self._network, self.uses_market, self.source = network, network.uses_market, network.source
        self._networks: dict[int, tuple[Network, Tensor]] = {}
        for fit in fits:
            stack = network(len(fit.members), recipe)
            stack.load_members([member.state for member in fit.members])
            scalers = torch.stack([member.scaler for member in fit.members])
            self._networks[fit.year] = stack.to(device).eval(), scalers.to(device)

    def extended(self, later: Fitted) -> Fitted:
        """These fits, then those of `later`."""
        return Fitted(
            self.name, self.universe, self._network, self.recipe, self.seeds, self.fits + later.fits, self.device
        )

    def fit_for(self, date: np.datetime64) -> Fit | None:
        """The newest fit that has seen nothing after `date`."""
        return next((fit for fit in reversed(self.fits) if fit.seen_through <= date), None)

    def forecast(self, bars: Bars) -> Forecast | None:
        fit = self.fit_for(bars.dates[-1])
        if fit is None or len(bars.dates) <= HISTORY:
            return None
        inputs = day_inputs(bars, eligible(bars, self.universe), self.recipe.literal_inputs)
        if self.uses_market and not np.isfinite(inputs.market).all():
            raise DataError(
                f"{self.name} needs the index and VIX on {bars.dates[-1]} and the {HISTORY} trading days before it. "
                "Supply both, without long gaps."
            )
        with self.scoring():
            return self.predict(fit, inputs)

    @contextmanager
    def scoring(self) -> Iterator[None]:
        with one_thread():
            yield

    def predict(self, fit: Fit, inputs: Inputs) -> Forecast:
        """Each member's logits are z-scored across stocks, then averaged."""
        if not len(inputs.stocks):
            return Forecast(inputs.stocks, np.empty(0), np.empty((len(fit.members), 0)))
        stock = torch.from_numpy(np.ascontiguousarray(inputs.stock.T)).to(self.device)
        network, market = self._prepare(fit, inputs.market)
        with torch.inference_mode():
            logits = network(stock.expand(len(fit.members), -1, -1), market).cpu().numpy().astype(np.float64)
        if not np.isfinite(logits).all():
            raise InputError(f"{self.name} gives scores that are not finite: its {fit.year} fit diverged.")
        return Forecast(inputs.stocks, z_scores(logits).mean(axis=0), logits)

    def masks(self, fit: Fit, market: np.ndarray) -> np.ndarray | None:
        """The switch's weights [member, day, unit] for market inputs [day, 41], or None if it has no switch."""
        network, scaled = self._prepare(fit, market)
        if not isinstance(network, SwitchingResNet):
            return None
        with torch.inference_mode():
            return network.mask(scaled).mT.cpu().numpy()

    def _prepare(self, fit: Fit, market: np.ndarray) -> tuple[Network, Tensor]:
        network, scalers = self._networks[fit.year]
        return network, scale(torch.tensor(np.atleast_2d(market).T, device=self.device)[None], scalers).contiguous()

    def curves(self) -> pd.DataFrame:
        """Columns year, seed, step, loss and validation_loss."""
        tables = [
            pd.DataFrame(member.curve.numpy(), columns=["step", "loss", "validation_loss"], dtype=float).assign(
                year=fit.year, seed=seed
            )
            for fit in self.fits
            for seed, member in zip(self.seeds, fit.members, strict=True)
        ]
        return pd.concat(tables, ignore_index=True).astype({"step": int}).iloc[:, [3, 4, 0, 1, 2]]

    def _save_parts(self, folder: Path) -> dict[str, Any]:
        for fit in self.fits:
            write_members(folder / f"fit-{fit.year}.safetensors", fit.members)
        fits = [{"year": fit.year, **{key: str(getattr(fit, key)) for key in _DATES}} for fit in self.fits]
        return {"recipe": asdict(self.recipe), "seeds": self.seeds, "source": self.source, "fits": fits}

    @classmethod
    def read(cls, folder: Path, manifest: dict[str, Any], universe: Universe, device: str, model: str | None) -> Fitted:
        name = manifest["name"]
        if name not in NETWORKS and (model is None or split_model(model)[1] != name):
            raise SettingsError(f"{folder} is a user's own network, and a run holds no code. Name it: file.py:{name}.")
        network = architecture(name if name in NETWORKS else str(model))
        if network.source != manifest["source"]:
            raise SettingsError(f"{model} has changed since {folder} was fitted. Restore the file, or run it again.")
        try:
            fits = [
                Fit(
                    year=entry["year"],
                    members=read_members(folder / f"fit-{int(entry['year'])}.safetensors"),
                    **{key: np.datetime64(entry[key]) for key in _DATES},
                )
                for entry in manifest["fits"]
            ]
        except (OSError, SafetensorError) as error:
            raise DataError(f"{folder} has a missing or damaged fit ({error}). Run it again.") from error
        recipe = Recipe(**manifest["recipe"])
        return cls(name, universe, network, recipe, manifest["seeds"], fits, choose_device(device))
