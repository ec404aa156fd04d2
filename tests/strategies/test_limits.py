"""The book under a mandate: legs, names, weights, a buffer, participation, bans, and a user's own function."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support import score_table, small_market

from switchnet.errors import DataError, SettingsError
from switchnet.feeds.filters import Universe
from switchnet.feeds.universe import eligible
from switchnet.models.forecaster import Forecast
from switchnet.strategies.backtest import backtest
from switchnet.strategies.portfolio import Tranches
from switchnet.strategies.rules.limits import Held
from switchnet.strategies.terms import Terms

MARKET = small_market(stocks=60, last="2015-03-31")
COUNT = len(MARKET.tickers)
DAYS = range(270, 350, 20)
BARS = MARKET.bars.through(DAYS[0])
SCORES = pd.DataFrame([range(COUNT)] * len(MARKET.dates), MARKET.dates, MARKET.tickers, float)
TWENTY = eligible(BARS, Universe())[:20]


def volumes(day):
    return pd.DataFrame(MARKET.dollar_volume[day - 59 : day + 1]).median().fillna(0).to_numpy(float)


def book(scores=range(20), held=None, banned=(), equity=1e6, **terms):
    """The weights of twenty stocks. `held` is a dict by their place."""
    weights = np.zeros(COUNT)
    for place, weight in (held or {}).items():
        weights[TWENTY[place]] = weight
    bars = replace(BARS, no_short=np.isin(np.arange(COUNT), TWENTY[list(banned)])) if banned else BARS
    forecast = Forecast(TWENTY, np.array(scores, float))
    target = Tranches(Terms(**terms), "m").rebalance(bars, forecast, [0], Held(weights, equity))[TWENTY]
    return {place: round(weight, 9) for place, weight in enumerate(target.tolist()) if weight}


def test_each_leg_has_its_own_size():
    assert book(long=1.3, short=0.3) == {0: -0.15, 1: -0.15, 18: 0.65, 19: 0.65}
    assert book(long=1, short=0, top=4) == dict.fromkeys(range(16, 20), 0.25)
    assert book(long=0, short=1, top=20) == dict.fromkeys(range(20), -0.05)


def test_top_leaves_out_a_tie_at_its_edge_and_refuses_one_that_fills_the_leg():
    assert book([*range(16), 50, 50, 50, 99], top=2) == {0: -0.25, 1: -0.25, 19: 0.5}
    with pytest.raises(DataError, match="tied"):
        book([*range(17), 50, 50, 50], top=2)


def test_a_held_stock_stays_until_it_leaves_the_buffer():
    assert book(held={16: 0.3, 15: 0.2, 3: -0.5}, buffer=0.1) == {0: -0.25, 3: -0.25, 16: 0.25, 19: 0.25}
    assert book(held={16: -0.5, 3: 0.5}, buffer=0.1) == book()
    assert book(held={17: 0.5}, buffer=0.1, top=1) == {0: -0.5, 17: 0.5}


def test_a_ban_enlarges_the_other_shorts_or_under_top_brings_in_the_next():
    assert book(banned=[0, 19]) == {1: -0.5, 18: 0.25, 19: 0.25}
    assert book(banned=[0], top=2) == {1: -0.25, 2: -0.25, 18: 0.25, 19: 0.25}


def test_what_a_capped_stock_cannot_take_goes_to_the_others_in_proportion():
    free, capped = (pd.Series(book(weighting="risk", max_weight=most)) for most in (0, 0.08))
    below = capped.abs() < 0.08
    assert free.abs().max() > 0.08 == capped.abs().max()
    assert (capped / free)[below & (free > 0)].std() < 1e-6


def test_a_position_too_large_to_close_is_cut_and_keeps_its_place():
    step = volumes(DAYS[0])[TWENTY[10]] * 1e-3 / 1e6
    found = book(held={10: step + 0.01}, top=3, max_participation=1e-3, long=0.05, short=0.05)
    assert {place: weight for place, weight in found.items() if weight > 0} == pytest.approx(
        {10: 0.01, 18: 0.02, 19: 0.02}
    )


def test_a_leg_whose_new_stocks_cannot_be_bought_fast_enough_sells_its_old_ones_more_slowly():
    steps = volumes(DAYS[0])[TWENTY] * 1e-5 / 1e6
    size = 1.5 * steps[18:].sum()
    found = book(held=dict.fromkeys(range(5, 15), size / 10), max_participation=1e-5, long=size, short=0)
    assert [found.pop(18), found.pop(19), sum(found.values())] == pytest.approx([*steps[18:], size / 3], abs=1e-8)


def test_a_position_that_has_run_far_past_its_limit_is_aimed_at_the_limit():
    assert book(held={5: 0.4, 19: 0.2}, max_participation=1e-6, max_weight=0.3, short=0)[5] == 0.3


def test_under_top_an_old_stock_stays_in_place_of_a_new_one_that_is_too_thin():
    steps = volumes(DAYS[0])[TWENTY] * 1e-5 / 1e6
    old, thin = steps[:19].argmax(), steps[19]
    assert book(held={old: 1.1 * thin}, max_participation=1e-5, long=1.1 * thin, short=0, top=1).keys() == {old}


def test_positions_too_large_to_close_may_take_every_place():
    assert book(held={5: 0.3, 6: 0.2}, max_participation=1e-6, short=0, top=2) == {5: 0.3, 6: 0.2}


@pytest.mark.parametrize(
    ("terms", "cause"),
    [
        ({"long": 0, "short": 0}, "nothing would be held"),
        ({"top": 4, "max_weight": 0.1}, "cannot make up a leg"),
        ({"quantile": 0.4, "buffer": 0.2}, "more than half"),
        ({"top": 4, "tranches": 2, "weighting": "risk"}, 'weighting="deciles" and give tranches=1'),
        ({"buffer": 0.1, "weighting": "risk"}, "leaves some stocks out"),
        ({"portfolio": lambda scores: scores}, "cannot be called"),
        ({"portfolio": "mine.py:weights"}, "give a function"),
        ({"portfolio": lambda *given: None, "top": 3}, "it sets the book"),
    ],
)
def test_limits_that_can_never_hold_are_refused_as_settings(terms, cause):
    with pytest.raises(SettingsError, match=cause):
        Terms(**terms)


@pytest.mark.parametrize(
    ("terms", "cause"),
    [
        ({"top": 11}, "needs 22"),
        ({"banned": range(20)}, "bans every stock"),
    ],
)
def test_limits_that_cannot_hold_on_a_day_are_refused_with_its_date(terms, cause):
    with pytest.raises(DataError, match=f"{BARS.dates[-1]}.*{cause}"):
        book(**terms)


def test_a_leg_that_cannot_be_filled_is_left_short_and_the_other_keeps_the_net_exposure():
    assert book(max_weight=0.2) == {0: -0.2, 1: -0.2, 18: 0.2, 19: 0.2}
    assert book(max_weight=0.3, banned=[0]) == {1: -0.3, 18: 0.15, 19: 0.15}
    assert book(long=1.3, short=0.3, banned=[0, 1]) == {18: 0.5, 19: 0.5}


def test_a_large_fund_builds_its_book_over_several_rebalances_and_is_told_so():
    terms = {"max_participation": 0.05, "max_weight": 0.1, "capital": 3.5e8, "quantile": 0.2}
    ledger = backtest(MARKET, score_table(SCORES), Terms(**terms), range(DAYS[0], len(MARKET.dates)))
    by_day = ledger.weights.groupby("date")["weight"]
    longs = by_day.apply(lambda weights: weights.clip(lower=0).sum())
    assert longs.iloc[0] < longs.iloc[1] < longs.iloc[2] and by_day.sum().abs().max() < 1e-9
    (note,) = ledger.notes
    assert f"on {(longs < 0.5 - 1e-9).sum()} rebalances" in note
    assert f"on {longs.index[0]:%Y-%m-%d}, they were {longs.iloc[0]:+.1%} and {-longs.iloc[0]:+.1%}" in note


@pytest.mark.parametrize("lag", [1, 3])
def test_a_daily_buffer_counts_the_orders_that_are_still_to_be_filled(lag):
    scores = score_table(SCORES + np.random.default_rng(0).normal(0, 5, SCORES.shape))
    terms, days = Terms(rebalance="daily", buffer=0.2), range(DAYS[0], DAYS[1])
    at_once, later = (backtest(MARKET, scores, replace(terms, lag=each), days).weights for each in (0, lag))
    pd.testing.assert_frame_equal(later, at_once)


RULES = st.one_of(
    st.fixed_dictionaries({"top": st.integers(3, 12), "buffer": st.sampled_from([0, 0.1, 0.4])}),
    st.fixed_dictionaries({"quantile": st.sampled_from([0.15, 0.3]), "buffer": st.sampled_from([0, 0.1, 0.2])}),
    st.just({"weighting": "risk"}),
    st.just({"rank_within": "sector", "quantile": 0.3}),
)
LIMITS = st.fixed_dictionaries(
    {
        "long": st.sampled_from([0.5, 1, 0.2]),
        "short": st.sampled_from([0.5, 0, 0.3]),
        "max_weight": st.sampled_from([0, 0.09, 0.2]),
        "max_participation": st.sampled_from([0, 0.0003, 0.001]),
        "neutralize": st.booleans(),
    }
)


@settings(max_examples=40)
@given(RULES, LIMITS, st.sampled_from([0, 0.2]), st.sampled_from([25, 10**6]), st.integers(0, 999))
def test_every_limit_holds_on_every_rebalance_and_a_leg_of_another_size_is_noted(rules, limits, ban, distinct, seed):
    assume(not limits["max_weight"] or rules.get("top", 99) * limits["max_weight"] >= max(limits["long"], 0.5))
    terms, random = Terms(**rules, **limits), np.random.default_rng(seed)
    tranches, held, banned = Tranches(terms, "m"), np.zeros(COUNT), random.random(COUNT) < ban
    for day in DAYS:
        bars = replace(MARKET.bars.through(day), no_short=banned)
        stocks = eligible(bars, Universe())
        scores = random.integers(distinct, size=len(stocks)).astype(float)
        try:
            weights = tranches.rebalance(bars, Forecast(stocks, scores), [day], Held(held, 1e6))
        except DataError as refusal:
            assert "tied at its edge" in str(refusal) and distinct == 25
            break
        long, short = weights.clip(min=0).sum(), -weights.clip(max=0).sum()
        assert ((long, short) != pytest.approx((terms.long, terms.short))) == (bars.dates[-1] in tranches.misses.legs)
        if long and short and not (terms.max_participation and held.any()):
            assert long - short == pytest.approx(terms.long - terms.short, abs=1e-9)
        assert np.abs(weights).max() <= (terms.max_weight or 1) + 1e-12
        assert max((weights > 0).sum(), (weights < 0).sum()) <= (terms.top or COUNT)
        assert (weights[banned] >= 0).all()
        if terms.max_participation:
            most = terms.max_participation * volumes(day) * (1 + 1e-6)
            past_limit = np.abs(held) - (terms.max_weight or np.inf)
            assert (np.abs(weights - held) <= np.maximum(most / 1e6, past_limit) + 1e-12)[bars.age[-1] > 0].all()
        elif terms.buffer and distinct > 25 and not terms.neutralize:
            place = pd.Series(scores, stocks).rank(ascending=False)
            within = place.index[place <= (terms.top or terms.quantile * len(stocks)) + terms.buffer * len(stocks)]
            assert (weights[within][held[within] > 0] > 0).all()
        held = weights * random.uniform(0.9, 1.1, COUNT)


def test_a_target_volatility_and_tranches_keep_the_limits_too():
    tranches = Tranches(Terms(weighting="risk", tranches=3, target_volatility=0.5, max_weight=0.03), "m")
    for day in DAYS:
        stocks = eligible(bars := MARKET.bars.through(day), Universe())
        weights = tranches.rebalance(bars, Forecast(stocks, np.random.default_rng(day).random(len(stocks))), [day])
        assert np.abs(weights).max() <= 0.03 + 1e-12
        assert day > DAYS[0] or (np.abs(weights).sum() > 1.2 and weights.sum() == pytest.approx(0, abs=1e-9))


def test_a_portfolio_function_gets_scores_holdings_and_risk_by_ticker():
    def mine(scores, held, risk):
        returns = pd.DataFrame(BARS.mark[-253:, TWENTY], columns=scores.index).pct_change().dropna()
        market = returns.mean(axis=1)
        beta = market @ returns / (market @ market)
        assert scores.to_dict() == dict(zip(BARS.tickers[TWENTY], range(20), strict=True))
        assert risk["beta"].to_numpy() == pytest.approx(beta)
        assert risk["volatility"].to_numpy() == pytest.approx((252 * (returns**2).mean()) ** 0.5)
        assert risk["specific"].to_numpy() == pytest.approx(
            (252 * ((returns - np.outer(market, beta)) ** 2).mean()) ** 0.5
        )
        assert (risk["lower"].iloc[:2].tolist(), risk["upper"].max()) == ([0, -0.2], 0.2)
        assert risk.attrs["date"] == BARS.dates[-1]
        return pd.concat([held[held != 0], pd.Series({scores.idxmax(): 0.25})])

    assert book(held={3: -0.1, 4: 0.05}, banned=[0], max_weight=0.2, portfolio=mine) == {3: -0.1, 4: 0.1, 19: 0.2}


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda scores: scores.to_numpy(), "Return a Series"),
        (lambda scores: scores * np.nan, "not finite"),
        (lambda scores: pd.Series({"ZZZ": 0.1}), "not in that day's universe, for ZZZ"),
        (lambda scores: scores / scores.sum(), "long leg of 1 times equity"),
    ],
)
def test_a_portfolio_functions_bad_answer_is_refused(answer, cause):
    with pytest.raises(SettingsError, match=cause):
        book(portfolio=lambda scores, held, risk: answer(scores))
