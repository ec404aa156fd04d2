"""Factors, regimes and costs, each on returns whose answer was planted."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from switchnet.reports.significance import alpha
from switchnet.reports.stats import attribution, costs, regimes


def test_planted_alpha_and_loadings_are_found_on_the_days_that_have_factors(make):
    market = make.run({"m": make.noise(0)}, full=True).market.assign(rmw=np.nan, rf=1e-4)
    net = 2e-4 + 0.3 * market["mkt_rf"] - 0.5 * market["mom"] + make.noise(0) / 1e4
    market.iloc[-100:, market.columns.get_loc("smb")] = np.nan
    fit = alpha(net, attribution.factor_returns(market))
    assert list(fit[["alpha", "mkt_rf", "mom", "hml", "days"]]) == pytest.approx([0.0504, 0.3, -0.5, 0, 404], abs=1e-4)
    assert "rmw" not in fit and "rf" not in fit and "benchmark" not in fit


def test_factors_without_a_market_use_the_benchmark(make):
    market = make.run({"m": make.noise(0)}, full=True).market
    assert list(attribution.factor_returns(market[["benchmark", "smb"]])) == ["smb", "benchmark"]
    assert attribution.factor_returns(market[["benchmark", "vix"]]).empty


def test_a_flat_factor_gives_no_alpha(make):
    net = make.noise(1)
    assert alpha(net, pd.DataFrame({"smb": 0.001}, net.index)).to_dict() == {"days": 504}


def test_a_day_goes_to_the_regime_of_the_close_before_it(make):
    vix = make.series([10, 20, 30] * 30)
    net = make.series([0.03, 0.01, 0.02] * 30)
    table = regimes.by_regime(net, vix, 252)
    assert list(table["return"] / 252) == pytest.approx([0.01, 0.02, 0.03])
    assert list(table["days"]) == [30, 30, 29]


def test_a_unit_that_changes_its_meaning_each_year_is_not_averaged_away(make):
    vix = 20 + 100 * make.noise(0, days=500)
    weight = 0.5 + (vix - 20) / 10 * np.where(vix.index.year == 2013, 1, -1)
    mask = pd.DataFrame({"unit_1": weight, "unit_2": 1 - weight})
    assert regimes.mask_correlations(mask, vix).to_numpy() == pytest.approx(np.array([[1, -1], [-1, 1]]))
    assert list(regimes.mask_shift(mask)) == pytest.approx(list((weight - 0.5).abs()))


@given(st.floats(0, 50), st.floats(0, 50), st.floats(-2, 3))
def test_another_fee_changes_only_the_fee(make, paid, fee, sharpe):
    book = make.model("m", make.noise(sharpe, 100), cost_bps=paid).returns
    assert costs.net_at(book, paid, paid).equals(book["net"])
    rebuilt = book["gross"] - book["borrow"] - book["turnover"] * fee / 1e4
    np.testing.assert_allclose(costs.net_at(book, paid, fee), rebuilt, atol=1e-12)
    even, free = costs.break_even_bps(book, paid), (book["gross"] - book["borrow"]).sum()
    assert free < 1e-12 if np.isnan(even) else book["turnover"].sum() * even / 1e4 == pytest.approx(free)
