"""A user's scores: when they decide, when they are refused, and what the audit makes of them."""

import numpy as np
import pandas as pd
import pytest
from support import small_market, tables

import switchnet

pytestmark = pytest.mark.usefixtures("short_pages")
MARKET = small_market(first="2016-01-04", last="2016-12-30")
PRICES = tables(MARKET)["prices"]
CLOSES = pd.DataFrame(MARKET.adjusted, MARKET.dates.rename("date"), list(MARKET.tickers))
MONTH_ENDS = CLOSES.groupby(CLOSES.index.month).tail(1).index


def random_scores(dates):
    values = np.random.default_rng(0).normal(size=(len(dates), len(MARKET.tickers)))
    return pd.DataFrame(values, pd.DatetimeIndex(dates, name="date"), list(MARKET.tickers))


def trade(scores, out=None, **settings):
    return switchnet.run(out, prices=PRICES, scores=scores, **settings)


def assert_decided_by(run, day, scores):
    weights = run.models["scores"].weights.set_index(["date", "ticker"])["weight"].loc[pd.Timestamp(day)]
    assert scores[weights.index[weights > 0]].min() > scores.quantile(0.8)
    assert scores[weights.index[weights < 0]].max() < scores.quantile(0.2)


def test_a_weekends_scores_decide_the_trading_day_before_but_never_its_own_close(tmp_path):
    scores = random_scores(["2016-01-31", "2016-02-29"])  # the first is a Sunday
    run = trade(scores, tmp_path)
    assert_decided_by(run, "2016-01-29", scores.iloc[0])
    for refused in (lambda: trade(scores, lag=0), lambda: switchnet.replay(tmp_path, prices=PRICES, lag=0)):
        with pytest.raises(switchnet.InputError, match="earlier close"):
            refused()


def test_weekly_scores_serve_each_month_end_from_the_friday_before():
    scores = random_scores(pd.date_range("2016-01-08", "2016-12-30", freq="W-FRI"))
    run = trade(scores)
    assert list(run.models["scores"].weights["date"].unique()) == list(MONTH_ENDS[:-1])
    assert_decided_by(run, "2016-08-31", scores.loc["2016-08-26"])
    assert any("no scores of their own day" in warning for warning in run.warnings)


@pytest.mark.parametrize(
    ("dates", "settings", "cause"),
    [
        (MONTH_ENDS.delete(3), {}, "first on 2016-04-29"),
        (MONTH_ENDS, {"tranches": 4}, "4 `tranches`"),
        (pd.date_range("2016-02-01", periods=10, freq="MS"), {}, "rebalance=.scores"),
        (MONTH_ENDS[:3], {"start": "2016-08-01"}, "nothing for"),
    ],
)
def test_scores_that_miss_a_rebalance_are_refused(dates, settings, cause):
    with pytest.raises(switchnet.InputError, match=cause):
        trade(random_scores(dates), **settings)


def test_the_test_ends_when_the_last_scores_have_had_their_month():
    run = trade(random_scores(MONTH_ENDS[:3]))
    assert run.models["scores"].returns.index[-1] == pd.Timestamp("2016-04-29")
    assert any("the test ends there" in warning for warning in run.warnings)


def test_replay_and_orders_refuse_what_run_refuses(tmp_path):
    trade(random_scores(MONTH_ENDS[:-1]), tmp_path)
    with pytest.raises(switchnet.InputError, match="`tranches`"):
        switchnet.replay(tmp_path, prices=PRICES, tranches=4)
    with pytest.raises(switchnet.InputError, match="no scores for 2016-12-30"):
        switchnet.orders(tmp_path, 1e6, prices=PRICES, as_of="2016-12-30")


def test_equal_scores_are_refused():
    with pytest.raises(switchnet.InputError, match="all equal"):
        trade(random_scores(MONTH_ENDS) * 0)


@pytest.mark.parametrize(("ahead", "span"), [(1, "day 1"), (3, "day 3"), (None, "")])
def test_the_audit_fails_scores_that_hold_a_coming_days_return_and_no_others(tmp_path, ahead, span):
    returns = CLOSES.pct_change()
    noise = random_scores(CLOSES.index) * returns.stack().std()
    trade((returns.shift(-(ahead or 0)) + noise).iloc[1:-3], tmp_path)
    audit = switchnet.audit(tmp_path, prices=PRICES)
    assert audit.passed == (ahead is None)
    assert span in audit.table.set_index("check").loc["look-ahead", "detail"]
