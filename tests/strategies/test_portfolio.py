from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats
from support import small_market

from switchnet.errors import DataError
from switchnet.feeds.filters import Universe
from switchnet.models.baselines import Formula
from switchnet.models.forecaster import Forecast
from switchnet.strategies.portfolio import Tranches, target_weights
from switchnet.strategies.schedule import turns
from switchnet.strategies.terms import Terms

BARS = small_market(stocks=200).bars.through(500)
FORECAST = Formula("momentum", Universe()).forecast(BARS)


def leg_weights(scores, quantile):
    stocks = FORECAST.stocks[: len(scores)]
    return target_weights(BARS, Forecast(stocks, scores), Terms(quantile=quantile), "m")[stocks]


def test_deciles_are_equally_weighted_at_half_of_equity():
    assert leg_weights(np.arange(20.0), 0.1).tolist() == [-0.25] * 2 + [0] * 16 + [0.25] * 2


def test_stocks_tied_at_the_edge_share_its_places():
    scores = np.array([9, 5, 5, 5, 5, 2, 1, 0.0])
    assert leg_weights(scores, 0.25).tolist() == [0.25, *[0.0625] * 4, 0, -0.25, -0.25]


@given(st.lists(st.integers(0, 4), min_size=10, max_size=60), st.sampled_from([0.1, 0.3, 0.5]), st.randoms())
def test_legs_never_overlap_and_row_order_changes_nothing(values, quantile, random):
    assume(len(set(values)) > 1)
    scores, order = np.array(values, float), random.sample(range(len(values)), len(values))
    weights = leg_weights(scores, quantile)
    assert (weights[weights > 0].sum(), weights[weights < 0].sum()) == pytest.approx((0.5, -0.5))
    assert scores[weights > 0].min() > scores[weights < 0].max()
    assert leg_weights(scores[order], quantile) == pytest.approx(weights[order])


@pytest.mark.parametrize(("count", "scores", "cause"), [(30, np.ones(30), "all equal"), (3, np.arange(3.0), "only 3")])
def test_the_alphabet_is_never_traded(count, scores, cause):
    with pytest.raises(DataError, match=cause):
        target_weights(BARS, Forecast(FORECAST.stocks[:count], scores), Terms(), "mine")


def test_ranking_within_sectors_gives_each_equal_capital():
    weights = pd.Series(target_weights(BARS, FORECAST, Terms(rank_within="sector"), "m"))
    assert weights.abs().groupby(BARS.sectors).sum().tolist() == pytest.approx([1 / 6] * 6)
    assert weights.groupby(BARS.sectors).sum().tolist() == pytest.approx([0] * 6)
    best = pd.Series(FORECAST.scores, FORECAST.stocks).groupby(BARS.sectors[FORECAST.stocks]).idxmax()
    assert (weights[best] > 0).all()


def test_risk_weights_follow_the_residuals_of_a_plain_regression():
    returns = pd.DataFrame(BARS.mark[-253:, FORECAST.stocks]).pct_change().dropna()
    market = returns.mean(axis=1)
    raw = pd.DataFrame({"score": FORECAST.scores, "beta": market @ returns, "risk": (returns**2).sum()})
    normal = stats.norm.ppf((raw.rank() - 0.5) / len(raw))
    design = np.c_[pd.get_dummies(BARS.sectors[FORECAST.stocks]), normal[:, 1:]]
    expected = normal[:, 0] - design @ np.linalg.lstsq(design, normal[:, 0])[0]
    sized = expected / np.sqrt(raw["risk"]).clip(lower=np.sqrt(raw["risk"]).quantile(0.05)).to_numpy()
    sized = np.where(sized > 0, sized / sized[sized > 0].sum(), -sized / sized[sized < 0].sum()) / 2
    weights = target_weights(BARS, FORECAST, Terms(neutralize=True, weighting="risk"), "m")[FORECAST.stocks]
    assert weights == pytest.approx(sized, abs=1e-7)


@pytest.mark.parametrize("target", [0.01, 0.5])
def test_the_book_is_scaled_to_its_target_volatility_up_to_twice_its_size(target):
    plain, scaled = (target_weights(BARS, FORECAST, Terms(target_volatility=t), "m") for t in (0, target))
    recent = (pd.DataFrame(BARS.mark[-61:]).pct_change().iloc[1:] * plain).sum(axis=1).std(ddof=0) * 252**0.5
    assert scaled == pytest.approx(plain * min(target / recent, 2))


def test_tranches_net_their_books():
    tranches, opposite = Tranches(Terms(tranches=4), "m"), Forecast(FORECAST.stocks, -FORECAST.scores)
    first = tranches.rebalance(BARS, FORECAST, [3])
    assert np.abs(first).sum() == pytest.approx(1)
    assert tranches.rebalance(BARS, opposite, [4]) == pytest.approx(first / 2)
    assert not tranches.rebalance(BARS, opposite, [5]).any()


def test_a_tranche_does_not_hold_the_next_company_to_use_a_ticker():
    market, tranches = small_market(stocks=200), Tranches(Terms(tranches=4), "m")
    best = tranches.rebalance(BARS, FORECAST, [3]).argmax()
    later = replace(market, delistings={(502, best): 0.0}).bars.through(505)
    assert later.live[-1, best]
    target = tranches.rebalance(later, Formula("momentum", Universe()).forecast(later), [4])
    assert target[best] == 0


def test_turns_are_month_ends_and_the_last_bar_in_mid_month_is_none():
    days = pd.bdate_range("2016-01-04", "2016-05-18").to_numpy("datetime64[D]")
    assert list(map(str, turns(days, Terms()))) == ["2016-01-29", "2016-02-29", "2016-03-31", "2016-04-29"]
    assert list(map(str, turns(days, Terms(tranches=2))))[:4] == [
        "2016-01-15",
        "2016-01-29",
        "2016-02-15",
        "2016-02-29",
    ]
