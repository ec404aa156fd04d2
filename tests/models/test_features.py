from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats
from support import market_of, small_market

from switchnet.feeds.filters import Universe
from switchnet.feeds.universe import eligible
from switchnet.models.baselines import Formula
from switchnet.models.folds import Period, first_test_day, make_fold
from switchnet.models.inputs.features import InputSpec, day_inputs, variance_inputs
from switchnet.models.inputs.labels import above_median, forward_returns
from switchnet.models.ranks import half_ranks
from switchnet.models.recipes import Recipe

MARKET, DAY = small_market(), 400
BARS = MARKET.bars.through(DAY)
STOCKS = eligible(BARS, Universe())
CLOSES = pd.DataFrame(MARKET.adjusted).ffill().iloc[: DAY + 1, STOCKS]
VALUES = st.sampled_from([-1.5, -0.0, 0.0, 2.0]) | st.floats(-1e6, 1e6, width=32)


def stock_inputs(bars, stocks, paper_inputs):
    return day_inputs(bars, stocks, InputSpec(paper_inputs)).stock


@given(arrays("f", st.tuples(st.integers(1, 4), st.integers(1, 12)), elements=VALUES))
def test_ranks_match_scipy_with_ties(values):
    assert np.array_equal(half_ranks(values) / 2 + 1, stats.rankdata(values, axis=1))


def test_default_stock_inputs_are_normal_scores_of_each_periods_return():
    daily = [CLOSES.pct_change().iloc[-lag] for lag in range(1, 21)]
    monthly = [CLOSES.pct_change(20).iloc[-1 - 20 * back] for back in range(1, 13)]
    expected = stats.norm.ppf((pd.concat(daily + monthly, axis=1).rank() - 0.5) / len(STOCKS))
    assert stock_inputs(BARS, STOCKS, paper_inputs=False)[:, :32] == pytest.approx(expected, abs=1e-6)


def test_the_papers_stock_inputs_are_cumulated_and_z_scored():
    daily = (CLOSES.iloc[-20:] / CLOSES.iloc[-21]).iloc[::-1]
    monthly = CLOSES.iloc[-21:-261:-20] / CLOSES.iloc[-261]
    expected = stats.zscore(pd.concat([daily, monthly]).T.to_numpy())
    assert stock_inputs(BARS, STOCKS, paper_inputs=True)[:, :32] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(("date", "flag"), [("2015-11-30", 0), ("2015-12-31", 1), ("2016-01-29", 0)])
def test_the_january_flag_is_for_the_month_held(date, flag):
    bars = MARKET.bars.through(MARKET.dates.get_loc(date))
    assert set(stock_inputs(bars, eligible(bars, Universe()), False)[:, 32]) == {flag}


def test_market_inputs_use_trailing_variance():
    variance = (np.log(pd.Series(BARS.index)).diff() ** 2).rolling(20).mean() * 252
    implied = (pd.Series(BARS.vix) / 100) ** 2
    months = [DAY - 20 * back for back in range(13)]
    levels = [*variance[months[1:]], *implied[::-1][:23], *(implied - variance)[months[:6]]]
    logs = [*np.log(levels[:35]), *np.log(implied / variance)[months[:6]]]
    assert variance_inputs(BARS.index, BARS.vix, paper_inputs=True) == pytest.approx(levels, rel=1e-5)
    assert variance_inputs(BARS.index, BARS.vix, paper_inputs=False) == pytest.approx(logs, rel=1e-5)


def test_formulas_are_the_textbook_ones():
    month = CLOSES.pct_change(20).iloc[-1].to_numpy()
    year = CLOSES.pct_change(240).iloc[-21].to_numpy()
    assert Formula("momentum", Universe()).forecast(BARS).scores == pytest.approx(year)
    assert Formula("reversal", Universe()).forecast(BARS).scores == pytest.approx(-month)


def test_a_stock_that_dies_keeps_its_label_and_no_return_spans_an_exit():
    prices = pd.DataFrame(10.0, pd.bdate_range("2020-01-01", periods=30), ["back", "dead", "fine"])
    prices.iloc[3:] = [9, np.nan, 12]
    prices.iloc[4:12, 0], prices.iloc[12:, 0] = np.nan, 40
    returns = forward_returns(market_of(prices, delistings={(3, 1): -0.3, (4, 0): 0.0}).bars, 0, np.arange(3), 20)
    assert returns == pytest.approx([-0.1, -0.3, 0.2])
    assert above_median(returns).tolist() == [0, 0, 1]


def test_no_label_ends_after_the_next_periods_first_decision():
    fold = make_fold(MARKET.bars, Period(2017), Recipe(train_years=2, validation=0.1))
    assert MARKET.dates[fold.cutoff] == pd.Timestamp("2016-12-30")
    assert MARKET.dates[fold.train[0]] == pd.Timestamp("2015-01-02")
    assert fold.validate[-1] + 20 == fold.cutoff
    assert fold.train[-1] + 20 == fold.validate[0]
    assert make_fold(MARKET.bars, Period(2017), Recipe(train_years=2)).train[-1] + 20 == fold.cutoff


def test_the_first_test_day_needs_inputs_and_whole_years():
    found = [first_test_day(MARKET.bars, years) for years in (0, 1, 2, 3)]
    assert [f"{MARKET.dates[day]:%Y-%m-%d}" for day in found[:3]] == ["2015-01-02", "2016-01-04", "2017-01-03"]
    assert found[3] is None


def test_an_expanding_window_reaches_back_as_far_as_the_market_inputs_do():
    recipe, late_vix = Recipe(train_years=1, window="expanding"), np.r_[np.full(100, np.nan), MARKET.vix[100:]]
    assert make_fold(MARKET.bars, Period(2017), recipe).train[0] == 260
    assert make_fold(replace(MARKET.bars, vix=late_vix), Period(2017), recipe).train[0] == 360
