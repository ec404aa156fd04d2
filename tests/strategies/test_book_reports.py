"""What the notes and the audit say of a ledger. The book is long A and short D, with $500 in each."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import market_of, score_table

from switchnet.reports.book_notes import book_notes
from switchnet.reports.stats.reconcile import ledger_fault
from switchnet.strategies.backtest import backtest
from switchnet.strategies.terms import Terms

DATES = pd.bdate_range("2021-01-25", "2021-02-24")
DAYS = range(5, len(DATES))
TERMS = Terms(quantile=0.25, capital=1000, cost_bps=0)


@pytest.fixture
def prices():
    return pd.DataFrame(100.0, DATES, list("ABCD"))


def traded(prices, **facts):
    market, scores = market_of(prices, **facts), pd.DataFrame([[4, 3, 2, 1]], DATES[4:5], prices.columns)
    return market, backtest(market, score_table(scores), TERMS, DAYS)


def fault(market, ledger):
    return ledger_fault(market, TERMS, DAYS, ledger.returns, ledger.weights, ledger.fills)


def test_the_largest_moves_in_held_stocks_are_named_with_what_each_contributed(prices):
    prices.loc["2021-02-03":, "D"], prices.loc["2021-02-10":, "A"] = 150, 10
    prices.loc["2021-02-05":, "B"] = 400  # not held
    assert book_notes("m", *traded(prices)) == [
        "m: the largest moves booked in held stocks were A -90% on 2021-02-10 (held long), -60.00% of equity, "
        "booked on 2021-02-12; D +50% on 2021-02-03 (held short), -25.00% of equity."
    ]


def test_moves_that_were_not_booked_are_named_as_such(prices):
    prices.loc["2021-02-03":"2021-02-04", "A"], prices.loc["2021-02-10":, "D"] = 1, 25_100
    assert book_notes("m", *traded(prices)) == [
        "m: these moves in held stocks contributed nothing: D +25,000% on 2021-02-10 (held short), a new share, "
        "not booked; A -99% on 2021-02-03 (held long), did not last, not booked."
    ]


def test_a_delisting_return_and_a_crash_on_the_last_day_are_named_as_booked(prices):
    prices.loc["2021-02-08":, "D"], prices.iloc[-1, 0] = np.nan, 10
    (note,) = book_notes("m", *traded(prices, delistings={(12, 3): -1.0}))
    assert "D -100% on 2021-02-10 (held short), +50.00% of equity" in note
    assert "A -90% on 2021-02-24 (held long), -30.00% of equity" in note


def test_a_calm_book_has_no_notes(prices):
    assert book_notes("m", *traded(prices)) == []


def test_the_audit_finds_a_fill_during_a_halt_and_says_that_earlier_rules_may_explain_it(prices):
    _, ledger = traded(prices)
    prices.loc["2021-02-01", "A"] = np.nan
    found = fault(market_of(prices), ledger)
    assert found.sentence.startswith("On 2021-02-01, a stock was traded when it could not be")
    assert found.rules_may_explain


def test_the_audit_holds_a_retried_order_to_its_target(prices):
    prices.loc["2021-02-01":"2021-02-03", "A"] = np.nan
    market, ledger = traded(prices)
    assert fault(market, ledger) is None
    other_target = ledger.weights.assign(weight=[0.4, -0.5])
    assert "2021-02-04, a fill misses its target" in fault(market, replace(ledger, weights=other_target)).sentence


def test_no_rule_explains_other_prices_in_a_calm_market(prices):
    _, ledger = traded(prices)
    prices.loc["2021-02-10":, "A"] = 101
    found = fault(market_of(prices), ledger)
    assert found.sentence.startswith("On 2021-02-10, equity differs")
    assert not found.rules_may_explain
