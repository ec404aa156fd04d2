"""A network of your own, beside a built-in one:

switchnet run --model examples/own_model.py:GatedLinear --model linear
"""

import torch
from torch import Tensor, nn


class GatedLinear(nn.Module):
    """A linear model of the stock inputs whose coefficients move with the market."""

    def __init__(self, stock_inputs: int, market_inputs: int) -> None:
        super().__init__()
        self.steady = nn.Linear(stock_inputs, 1)
        self.moving = nn.Linear(stock_inputs, 1)
        self.regime = nn.Linear(market_inputs, 1)

    def forward(self, stock: Tensor, market: Tensor) -> Tensor:
        """[row, 33] and [row, 41] to one logit a row."""
        return self.steady(stock) + self.moving(stock) * torch.tanh(self.regime(market))
