"""The same work as one would first write it: plain pandas, a plain torch loop, and one PandasData per stock."""

from __future__ import annotations

import backtrader as bt
import numpy as np
import pandas as pd
import torch
from scipy.special import ndtri
from torch import Tensor, nn
from torch.nn import functional

from switchnet.feeds.market import Market


def inputs_and_labels(market: Market, days: range) -> tuple[np.ndarray, np.ndarray]:
    """The 32 normalised returns and the label of each row. Bad ticks and exits are taken as already screened."""
    bars = market.bars
    close = pd.DataFrame(bars.mark).where(bars.mark > 0)
    allowed = pd.DataFrame(bars.live & (bars.age > 260) & (bars.traded > 5))
    if bars.cap is None:
        size, least = pd.DataFrame(bars.dollar_volume).rolling(60, min_periods=1).median(), 1e6
    else:
        size, least = pd.DataFrame(bars.cap), 1e9
    universe = (size.where(allowed & (size >= least)).rank(axis=1, ascending=False, method="min") <= 2000).iloc[days]
    daily, monthly, kept = close.pct_change(), close.pct_change(20), universe.to_numpy()
    columns = []
    for returns, lag in [*((daily, lag) for lag in range(20)), *((monthly, 20 * back) for back in range(1, 13))]:
        ranks = returns.shift(lag).iloc[days].where(universe).rank(axis=1)
        columns.append(ndtri((ranks - 0.5).div(universe.sum(axis=1), axis=0).to_numpy()[kept]).astype(np.float32))
    ahead = monthly.shift(-20).iloc[days].where(universe)
    return np.stack(columns, axis=1), ahead.gt(ahead.median(axis=1), axis=0).to_numpy()[kept]


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            *(nn.Linear(width, width, bias=False), nn.BatchNorm1d(width), nn.LeakyReLU(0.2), nn.Dropout(0.1)),
            *(nn.Linear(width, width, bias=False), nn.BatchNorm1d(width)),
        )

    def forward(self, x: Tensor) -> Tensor:
        return functional.leaky_relu(self.branch(x) + x, 0.2)


class Switching(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.main = nn.Sequential(*(Block(33) for _ in range(3)))
        self.switch = nn.Sequential(*(Block(41) for _ in range(3)), nn.Linear(41, 33), nn.Softmax(dim=1))
        self.head = nn.Linear(33, 1)

    def forward(self, stock: Tensor, market: Tensor) -> Tensor:
        return self.head(self.main(stock) * self.switch(market) * 33)[:, 0]


class Logistic(nn.Linear):
    def __init__(self) -> None:
        super().__init__(33, 1)

    def forward(self, stock: Tensor, market: Tensor) -> Tensor:
        return super().forward(stock)[:, 0]


def train(network: nn.Module, stock: Tensor, market: Tensor, day: Tensor, label: Tensor, steps: int) -> float:
    """Returns the mean loss of the last 100 steps."""
    optimiser, losses = torch.optim.AdamW(network.parameters(), 3e-3, weight_decay=0.1), []
    cosine = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        rows = torch.randint(len(stock), (512,), device=stock.device)
        own, state = stock[rows], market[day[rows]]
        logits = network(own + 0.1 * torch.randn_like(own), state + torch.randn_like(state))
        loss = functional.binary_cross_entropy_with_logits(logits, label[rows])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        cosine.step()
        losses.append(loss.detach())
    return torch.stack(losses[-100:]).mean().item()


def decile_weights(scores: pd.DataFrame) -> pd.DataFrame:
    ranks, size = scores.rank(axis=1), scores.shape[1] // 10
    return ((ranks > scores.shape[1] - size).astype(float) - (ranks <= size)) * 0.5 / size


class Rebalance(bt.Strategy):
    params = (("weights", None),)

    def start(self) -> None:
        self.targets = {date.date(): row for date, row in self.p.weights.iterrows()}

    def next(self) -> None:
        if (weights := self.targets.get(self.datetime.date())) is not None:
            equity = self.broker.getvalue()
            for feed, weight in zip(self.datas, weights, strict=True):
                if size := weight * equity / feed.close[0] - self.getposition(feed).size:
                    (self.buy if size > 0 else self.sell)(feed, size=abs(size))


def backtrader_equity(closes: pd.DataFrame, scores: pd.DataFrame) -> float:
    """The final equity of deciles filled at the decision's close."""
    cerebro = bt.Cerebro(stdstats=False)
    for name, close in closes.items():
        bars = pd.DataFrame(dict.fromkeys(("open", "high", "low", "close"), close))
        cerebro.adddata(bt.feeds.PandasData(dataname=bars), name=name)
    cerebro.broker = bt.brokers.BackBroker(cash=1e6, coc=True, checksubmit=False)
    cerebro.broker.setcommission(commission=0.0005)
    cerebro.addstrategy(Rebalance, weights=decile_weights(scores))
    cerebro.run()
    return cerebro.broker.getvalue()
