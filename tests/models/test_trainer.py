"""The stacked trainer against ordinary torch modules, written here from the paper's equations."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from support import experiment, small_market
from torch import nn
from torch.nn import functional

from switchnet.models.fits import Member
from switchnet.models.folds import Period
from switchnet.models.inputs.features import InputSpec
from switchnet.models.neural import fitting, trainer
from switchnet.models.neural.batches import Batches, Resident
from switchnet.models.neural.fitting import Trainer
from switchnet.models.neural.networks import ARCHITECTURES
from switchnet.models.neural.trainer import LEARNING, MEASURING, MEASURING_BATCHES, WEIGHTS, schedule, train_stack
from switchnet.models.recipes import PRESETS, Recipe

CPU = torch.device("cpu")
TRIAL = experiment(small_market())
DATA = TRIAL.walk.dataset(InputSpec())
cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


def members(*seeds):
    days = DATA.usable(TRIAL.walk.folds[0].train)
    return [Member(seed, Period(2016), days[:-30], days[-30:]) for seed in seeds]


class Plain(nn.Module):
    """One network on [row, feature], with the weights of one member of a stack."""

    def __init__(self, kind, state):
        super().__init__()
        self.kind, self.layers = kind, nn.ModuleDict()
        for name in [key.removesuffix(".weight") for key in state if key.endswith(".weight")]:
            weight, normed = state[f"{name}.weight"][0], f"{name}.scale" in state
            linear = nn.Linear(*weight.T.shape, bias=not normed)
            linear.weight.data.copy_(weight)
            if not normed:
                nn.init.zeros_(linear.bias)
            norm = [nn.BatchNorm1d(len(weight), momentum=None)] if normed else []
            self.layers[name.replace(".", "_")] = nn.Sequential(linear, *norm)

    def block(self, name, x, drop):
        branch = self.layers[f"{name}_second"](drop(functional.leaky_relu(self.layers[f"{name}_first"](x), 0.2)))
        return functional.leaky_relu(branch if self.kind == "ann" else branch + x, 0.2)

    def forward(self, x, market, drop=lambda x: x):
        if self.kind == "switching":
            for depth in range(3):
                market = self.block(f"switch_{depth}", market, drop)
        for depth in range({"linear": 0, "resnet": 3, "switching": 3}.get(self.kind, 11)):
            before, x = x, self.block(f"main_{depth}", x, drop)
            if self.kind == "attention" and depth % 2 == 0:
                hidden = functional.leaky_relu(self.layers[f"attend_{depth // 2}"](before), 0.2)
                x = x * self.layers[f"to_mask_{depth // 2}"](hidden).softmax(1) * 33
        if self.kind == "switching":
            x = x * self.layers["to_mask"](market).softmax(1).repeat(len(x) // len(market), 1) * 33
        return self.layers["head"](x)[:, 0]


@pytest.mark.parametrize(
    ("kind", "recipe"),
    [
        *((kind, Recipe(steps=4, learning_rate=1e-4)) for kind in ARCHITECTURES),
        ("switching", Recipe(steps=10, learning_rate=1e-3, weight_decay=5)),
        ("resnet", replace(PRESETS["paper"].recipe, steps=10, penalty=0.01, drop_everywhere=False, validation=0)),
    ],
)
def test_a_member_computes_and_learns_as_a_plain_network_does(kind, recipe):
    stack, resident = members(5, 6, 7), Resident(DATA, CPU)
    network = ARCHITECTURES[kind](3, InputSpec(), recipe)
    network.initialise([member.generator(WEIGHTS) for member in stack])
    plain, batches = Plain(kind, network.member_state(1)), Batches(resident, stack, recipe)
    optimiser = torch.optim.AdamW(plain.parameters(), weight_decay=recipe.weight_decay)

    def loss(draw):
        stock, market, drop, target = batches.gather(draw)
        logits = plain(stock[1].T, market[1].T, lambda x: drop(x.T[None])[0].T)
        return functional.binary_cross_entropy_with_logits(logits, target[1])

    def predict():
        stock, market, *_ = batches.gather(next(batches.draws(1, 9))[0], noisy=False)
        return network.eval()(stock, market)[1].detach(), plain.eval()(stock[1].T, market[1].T).detach()

    untrained = predict()
    torch.testing.assert_close(*untrained)
    plain.train()
    losses = []
    for draw, (rate, penalty) in zip(next(batches.draws(recipe.steps, LEARNING)), schedule(recipe), strict=True):
        optimiser.param_groups[0]["lr"] = rate
        optimiser.zero_grad()
        losses.append(loss(draw))
        (losses[-1] + penalty * sum(w.square().sum() for w in plain.parameters() if w.ndim == 2)).backward()
        optimiser.step()
    for layer in plain.modules():
        if isinstance(layer, nn.BatchNorm1d):
            layer.reset_running_stats()
    for draw in next(batches.draws(MEASURING_BATCHES, MEASURING)):
        loss(draw)

    trained = train_stack(network, resident, stack, recipe)[1]
    ours, theirs = predict()
    assert trained.curve[0, 1].item() == pytest.approx(torch.stack(losses).mean().item(), abs=1e-4)
    assert (ours - theirs).abs().mean() < 0.02 * (ours - untrained[0]).abs().mean()


def test_the_papers_schedule_decays_the_rate_every_hundred_steps_and_the_penalty_every_step():
    assert schedule(PRESETS["paper"].recipe)[200] == pytest.approx([1e-3 * 0.995**2, 50 * 0.999**200])


def train_members(network, data, stack, recipe, device):
    return Trainer(network, InputSpec(), recipe, device).train(data, stack)


def same(first, second):
    return all(torch.equal(first.state[name], second.state[name]) for name in first.state)


@pytest.mark.parametrize("kind", ["switching", "attention"])
def test_weights_depend_on_the_seed_and_not_on_the_stack_or_the_cores(kind, monkeypatch):
    arguments = Recipe(steps=8), CPU
    many = train_members(ARCHITECTURES[kind], DATA, members(0, 1, 2, 3, 4), *arguments)
    monkeypatch.setattr(fitting, "cores", lambda: 1)
    few = train_members(ARCHITECTURES[kind], DATA, members(9, 1), *arguments)
    assert same(few[1], many[1])
    assert not same(many[0], many[1])


def test_batches_come_only_from_a_members_own_days():
    (member,), recipe = members(0), Recipe()
    draws = next(Batches(Resident(DATA, CPU), [member], recipe).draws(100, LEARNING))[:, 0].numpy()
    days, rows = draws[:, : recipe.dates], draws[:, recipe.dates : -1]
    assert set(days.ravel()) == set(member.train)
    assert np.array_equal(DATA.starts.searchsorted(rows, side="right") - 1, np.tile(days, recipe.stocks))


def test_a_stack_filled_to_a_fixed_width_gives_the_same_members(monkeypatch):
    arguments = ARCHITECTURES["resnet"], DATA, members(0, 1, 2, 3), Recipe(steps=3), CPU
    free = train_members(*arguments)
    monkeypatch.setitem(fitting.FILLED_STACK, "cpu", 3)
    assert all(same(*pair) for pair in zip(free, train_members(*arguments), strict=True))


@cuda
@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_cuda_graph_learns_as_the_cpu_does(preset):
    recipe = replace(PRESETS[preset].recipe, steps=5, learning_rate=1e-4)
    network = ARCHITECTURES["switching"]
    cpu, gpu = (train_members(network, DATA, members(0, 1), recipe, torch.device(d))[1] for d in ("cpu", "cuda"))
    torch.testing.assert_close(gpu.curve, cpu.curve, atol=1e-3, rtol=0, equal_nan=True)
    assert (gpu.state["head.weight"] - cpu.state["head.weight"]).abs().mean() < 2e-5


@cuda
def test_cuda_results_do_not_depend_on_the_other_members():
    network, arguments = ARCHITECTURES["switching"], (Recipe(steps=150), torch.device("cuda"))
    alone = train_members(network, DATA, members(1), *arguments)
    assert same(alone[0], train_members(network, DATA, members(0, 2, 1), *arguments)[2])


@cuda
def test_training_on_cuda_leaves_the_callers_random_state_alone(tmp_path):
    (tmp_path / "net.py").write_text(
        "import torch\nclass Net(torch.nn.Linear):\n    def __init__(self, stock, market): super().__init__(stock, 1)\n"
        "    def forward(self, stock, market): return super().forward(torch.dropout(stock, 0.5, self.training))\n"
    )
    before, trial = torch.cuda.get_rng_state(), experiment(small_market(), model=[f"{tmp_path}/net.py:Net", "linear"])
    scores = [trial.score(trial.forecaster(name, cached=False)).scores for name in ("Net", "linear", "Net")]
    assert torch.equal(before, torch.cuda.get_rng_state())
    assert scores[0].equals(scores[2])


@cuda
def test_a_step_that_cannot_be_captured_says_so_and_learns_the_same():
    class WaitsForTheGpu(ARCHITECTURES["resnet"]):
        def forward(self, stock, *rest):
            stock.sum().item()
            return super().forward(stock, *rest)

    arguments = DATA, members(0), Recipe(steps=20), torch.device("cuda")
    with pytest.warns(UserWarning, match="could not capture"):
        (eager,) = train_members(WaitsForTheGpu, *arguments)
    (captured,) = train_members(ARCHITECTURES["resnet"], *arguments)
    torch.testing.assert_close(eager.state, captured.state)


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_a_step_never_reads_a_value_back_from_the_device(kind, monkeypatch):
    """That would break a CUDA graph. The meta device holds no values, so there it is an error."""
    monkeypatch.setattr(trainer, "adamw", lambda *_, **__: None)  # it has no fused kernel there
    recipe, meta = PRESETS["paper"].recipe, torch.device("meta")
    batches = Batches(Resident(DATA, meta), members(0, 1), recipe)
    stack = trainer.Stack(
        ARCHITECTURES[kind](2, InputSpec(), recipe), batches, functional.binary_cross_entropy_with_logits
    )
    stack.step(next(batches.draws(1, LEARNING))[0], torch.ones((), device=meta), torch.ones((), device=meta))
    assert all(weight.grad.is_meta for weight in stack.network.parameters())


def test_a_recipe_that_keeps_its_best_ends_with_the_weights_that_validated_best():
    recipe = Recipe(steps=500, validation=0.1, keep_best=True, rate_decay=1.0, dropout=0, weight_decay=0, stock_noise=0)
    (kept,) = train_members(ARCHITECTURES["resnet"], DATA, members(0), recipe, CPU)
    best = int(kept.curve[kept.curve[:, 2].argmin(), 0])
    assert best < recipe.steps  # it overfits
    (stopped,) = train_members(
        ARCHITECTURES["resnet"], DATA, members(0), replace(recipe, steps=best, keep_best=False), CPU
    )
    torch.testing.assert_close(kept.state, stopped.state, atol=0, rtol=0)
