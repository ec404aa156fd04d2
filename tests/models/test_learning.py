"""What the networks find in simulated markets whose signals are known."""

import pytest
from support import experiment, small_market

from switchnet.models.neural.networks import ARCHITECTURES


def rank_ics(market, models, **settings):
    trial = experiment(market, model=models, **{"ensemble": 1, "train_years": 2} | settings)
    return [trial.score(trial.forecaster(name)).signal["rank_ic"].mean() for name in models]


def wide_market(**signals):
    return small_market(stocks=400, last="2017-12-29", **signals)


@pytest.mark.parametrize("preset", ["default", "paper", "slides"])
def test_every_network_learns_a_steady_signal_under_every_preset(preset):
    market = wide_market(steady=0.06, switch=0)
    assert min(rank_ics(market, list(ARCHITECTURES), preset=preset, steps=400, end="2017-06-30")) > 0.08


def test_only_the_switch_finds_a_signal_that_depends_on_the_regime():
    switching, resnet = rank_ics(wide_market(steady=0, switch=0.08), ["switching", "resnet"], steps=500)
    assert switching > 0.08
    assert switching > resnet + 0.05


def test_the_switch_finds_nothing_in_noise():
    assert abs(rank_ics(wide_market(steady=0, switch=0), ["switching"], steps=500)[0]) < 0.025
