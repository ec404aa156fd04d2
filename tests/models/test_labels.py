"""The residual label, against a plain regression."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import ANY_STOCK, small_market

from switchnet.feeds.universe import eligible
from switchnet.models.inputs.features import left_out
from switchnet.models.inputs.labels import labels
from switchnet.models.recipes import Recipe, Target

MARKET, DAY = small_market(), 400
STOCKS = eligible(MARKET.bars.through(DAY), ANY_STOCK)
STOCKS = STOCKS[MARKET.bars.age[DAY + 30, STOCKS] > 0]
CLOSES = pd.DataFrame(MARKET.adjusted[:, STOCKS]).ffill()


def normal(values):
    return stats.norm.ppf((values.rank() - 0.5) / len(values))


@pytest.mark.parametrize(("horizon", "prior", "sectors"), [(20, 0, True), (5, 0.1, True), (20, 0.02, False)])
def test_it_is_the_risk_scaled_return_from_the_fill_less_sector_beta_and_volatility(horizon, prior, sectors):
    past = CLOSES.pct_change().iloc[DAY - 251 : DAY + 1]
    market, volatility = past.mean(axis=1), (past**2).mean() ** 0.5
    earned = CLOSES.iloc[DAY + 1 + horizon] / CLOSES.iloc[DAY + 1]
    scaled = stats.zscore((earned - earned.mean()) / volatility.clip(lower=volatility.quantile(0.05))).clip(-3, 3)
    scaled += prior * normal(CLOSES.iloc[DAY - 20] / CLOSES.iloc[DAY - 260])
    groups = pd.get_dummies(np.array(MARKET.sectors)[STOCKS]) if sectors else np.ones(len(STOCKS))
    risks = np.column_stack([groups, normal(market @ past), normal(volatility)])
    bars = MARKET.bars if sectors else replace(MARKET.bars, sectors=None)
    ours = labels(bars, DAY, STOCKS, Target("residual", horizon, prior))
    assert ours == pytest.approx(scaled - risks @ np.linalg.lstsq(risks, scaled)[0], abs=1e-6)


@pytest.mark.parametrize("label", ["median", "residual"])
def test_it_reads_to_the_end_of_its_span_and_no_further(label):
    target = Target(label, 10)
    whole = labels(MARKET.bars, DAY, STOCKS, target)
    assert np.array_equal(labels(MARKET.bars.through(DAY + target.span), DAY, STOCKS, target), whole)
    assert whole.any()
    assert not labels(MARKET.bars.through(DAY + target.span - 1), DAY, STOCKS, target).any()


def test_a_prior_that_the_median_label_cannot_take_is_named():
    assert "--momentum-prior is left out" in left_out(MARKET.bars, Recipe(momentum_prior=0.02))[0]
