"""Simulated markets on other calendars, with no index and no VIX, from their prices to their orders."""

import pandas as pd
import pytest
from support import QUICK, small_market, tables

import switchnet

TOKYO = {
    "month ends": ["2015-12-30", "2016-01-29", "2016-02-29", "2016-03-31", "2016-04-28", "2016-05-31"],
    "last": "2016-12-30",
    "closed": "2017-01-03",
    "next": "2017-01-31",
    "year": 245,
}
EVERY_DAY = {
    "month ends": ["2015-12-31", "2016-01-31", "2016-02-29", "2016-03-31", "2016-04-30", "2016-05-31"],
    "last": "2016-12-31",
    "closed": "2016-12-31",
    "next": "2017-01-31",
    "year": 365,
}


@pytest.mark.parametrize(("calendar", "facts"), [("XTKS", TOKYO), ("24/7", EVERY_DAY)], ids=["Tokyo", "seven days"])
def test_month_ends_the_year_and_orders_follow_the_calendar(calendar, facts):
    prices = tables(small_market(stocks=20, calendar=calendar, last="2016-12-31"))["prices"]
    run = switchnet.run(
        prices=prices, index="equal", vix="realized", model="switching", **QUICK | {"steps": 5, "ensemble": 1}
    )
    result, figures = run.models["switching"], run.summary.loc["switching"]
    net = result.returns["net"]
    assert list(result.weights["date"].unique()[:6].strftime("%F")) == facts["month ends"]
    assert (len(net), result.year) == (facts["year"] + (calendar == "24/7"), facts["year"])  # 2016 is a leap year
    assert figures["annual_return"] == pytest.approx((1 + net).prod() ** (facts["year"] / len(net)) - 1)
    assert figures["sharpe"] == pytest.approx(net.mean() / net.std() * facts["year"] ** 0.5)

    orders = switchnet.orders(run, 1e6, as_of=facts["closed"])
    assert (str(orders.as_of), str(orders.next_rebalance)) == (facts["last"], facts["next"])
    assert not any("not a rebalance day" in note for note in orders.notes)
    with pytest.raises(switchnet.InputError, match="stale"):
        switchnet.orders(run, 1e6, as_of=pd.Timestamp(facts["closed"]) + pd.Timedelta(days=1))


def test_explain_takes_tomorrow_from_the_markets_own_calendar():
    """New York's next day after this one is in 2017, for which the run has no fit."""
    prices = tables(small_market(stocks=20, calendar="24/7", last="2016-12-30"))["prices"]
    run = switchnet.run(prices=prices, model="linear", end="2016-02-29", **QUICK)
    best = switchnet.orders(run, 1e6, as_of="2016-12-30").table.nlargest(1, "score").iloc[0]
    assert switchnet.explain(run, best["ticker"], as_of="2016-12-30").score == best["score"]
