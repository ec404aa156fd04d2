"""Training, per member-step, against a plain torch loop with the same network and batch size.

python benchmarks/training.py                   # 20 members on the CPU
python benchmarks/training.py --device cuda     # 40 members on a GPU
"""

from __future__ import annotations

import numpy as np
import plain
import torch
from common import parser, show, timed

from switchnet.feeds.filters import Universe
from switchnet.feeds.simulated import simulate
from switchnet.models.fits import Member
from switchnet.models.folds import Period
from switchnet.models.inputs.features import InputSpec
from switchnet.models.neural.fitting import Trainer
from switchnet.models.neural.networks import ARCHITECTURES
from switchnet.models.recipes import Recipe
from switchnet.models.walkforward import WalkForward

PLAIN = {"switching": plain.Switching, "linear": plain.Logistic}


def step_times(name: str, device: torch.device, members: int, steps: int) -> tuple[float, float]:
    """Seconds per member-step, ours and plain, once both are seen to learn the same."""
    bars, days = simulate(2000, last="2014-12-31", steady=0.1).bars, range(300, 1000)
    data = WalkForward(bars, Universe(), days).dataset(InputSpec())
    stack = [Member(seed, Period(2015), data.usable(days), data.usable(days)) for seed in range(members)]
    mean, deviation = stack[0].scaler(data)
    day = np.arange(len(data.market)).repeat(np.diff(data.starts))
    arrays = data.stock, (data.market - mean) / deviation, day, data.targets[0]
    tensors = [torch.tensor(array, device=device) for array in arrays]
    plain.train(PLAIN[name]().to(device), *tensors, 20)
    theirs, their_loss = timed(lambda: plain.train(PLAIN[name]().to(device), *tensors, steps), 2)
    trainer = Trainer(ARCHITECTURES[name], InputSpec(), Recipe(steps=steps), device)
    ours, trained = timed(lambda: trainer.train(data, stack), 2)
    our_loss = np.mean([member.curve[-1, 1] for member in trained])
    assert abs(our_loss - their_loss) < 0.01 and our_loss < 0.685, (our_loss, their_loss)
    return ours / members / steps, theirs / steps


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--device", default="cpu", type=torch.device)
    device = options.parse_args().device
    members, steps = (20, 1000) if device.type == "cpu" else (40, 4000)
    ours, theirs = step_times("switching", device, members, steps)
    show(f"Training {members} members on {device}", ours * 1e3, "plain torch", theirs * 1e3, "ms")
