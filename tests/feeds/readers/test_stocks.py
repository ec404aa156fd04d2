"""Every table finds its stocks by id, or by the ticker that each had on the row's date."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from switchnet.errors import DataError
from switchnet.feeds.load import read_no_short, read_positions, read_scores

from ..layout_writers import DAYS, load, saved


def rows(permno, ticker, days, share_class=""):
    closes = 50.0 + np.arange(len(days)) % 2
    return pd.DataFrame({"date": days, "PERMNO": permno, "ticker": ticker, "SHRCLS": share_class, "PRC": closes})


# X fails, and OLD takes its ticker. BRK has two classes.
PRICES = pd.concat(
    [
        *(rows(1, "X", DAYS[:8]), rows(2, "OLD", DAYS[:12]), rows(2, "X", DAYS[12:])),
        *(rows(3, "BRK", DAYS, "A"), rows(4, "BRK", DAYS, "B"), rows(5, "NKE", DAYS, "B"), rows(6, "GOOGL", DAYS, "A")),
    ],
    ignore_index=True,
)
MARKET = load(PRICES)


def scores_of(table, **how):
    found = read_scores(table, MARKET, **how)
    return found.table.groupby("ticker").score.agg(set).to_dict(), found.notes


def test_a_class_is_added_to_a_ticker_that_does_not_hold_it():
    assert MARKET.tickers == ("BRK.A", "BRK.B", "GOOGL", "NKE.B", "X", "X~1")


def test_scores_follow_the_tickers_of_their_day():
    scores, notes = scores_of(PRICES[["date", "ticker"]].assign(score=PRICES.PERMNO)[PRICES.PERMNO != 4])
    assert scores == {"X~1": {1}, "X": {2}, "NKE.B": {5}, "GOOGL": {6}}
    assert notes[0].endswith(": BRK.")


def test_scores_may_use_ids_or_the_markets_own_names():
    truth = {"X~1": {1}, "X": {2}, "BRK.A": {3}, "BRK.B": {4}, "NKE.B": {5}, "GOOGL": {6}}
    table = PRICES[["date", "PERMNO"]].assign(score=PRICES.PERMNO)
    own = table.assign(ticker=table.PERMNO.map({min(ids): name for name, ids in truth.items()})).drop(columns="PERMNO")
    for source in (table, table.assign(ticker="?"), table.pivot(index="date", columns="PERMNO", values="score"), own):
        assert scores_of(source) == (truth, [])


def test_a_table_in_the_markets_own_names_is_not_matched_by_date():
    table = pd.DataFrame({"date": DAYS[:1], "ticker": "X", "score": 1.0})
    assert (scores_of(table)[0], scores_of(table, dated=False)[0]) == ({"X~1": {1}}, {"X": {1}})


def test_columns_and_the_date_format_reach_the_scores():
    table = pd.DataFrame({"when": ["02/03/2021"], "who": "NKE", "a": 1, "b": 2})
    columns = ("date=when", "ticker=other", "scores.ticker=who,score=b")
    found = read_scores(table, MARKET, columns, "%d/%m/%Y")
    assert found.table.to_numpy().tolist() == [[DAYS[1], "NKE.B", 2]]


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.permutations("ABCDE"), min_size=1, max_size=4))
def test_however_tickers_change_hands_each_score_reaches_its_stock(holders):
    parts = [
        rows(permno, ticker, DAYS[3 * period : 3 * period + 3])
        for period, tickers in enumerate(holders)
        for permno, ticker in enumerate(tickers[:4], 1)
    ]
    prices = pd.concat(parts, ignore_index=True)
    market = load(prices)
    table = read_scores(prices[["date", "ticker"]].assign(score=prices.PERMNO), market).table
    assert len(table) == len(prices) and (table.ticker.map(market.ids).astype(int) == table.score).all()


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("ticker,start,end\nX,2021-03-01,2021-03-05\n", {"X~1": 5}),
        ("ticker,start,end\nOLD,2021-03-01,2021-04-01\nNKE,2021-03-01,2021-03-02\n", {"X": 24, "NKE.B": 2}),
        ("ticker,start,end\nX,2021-03-01,2021-04-01\n", {"X~1": 8, "X": 12}),
        ("permno,start,end\n1,2021-03-01,2021-03-02\n", {"X~1": 2}),
        ("BRK.B\t2021-03-01\t2021-03-03\nGOOGL\t2021-03-01\t2021-03-02\n", {"BRK.B": 3, "GOOGL": 2}),
    ],
)
def test_a_member_is_the_stock_that_had_the_ticker(tmp_path, text, days):
    counts = load(PRICES, members=saved(tmp_path, text)).member.sum(axis=0)
    assert {ticker: count for ticker, count in zip(MARKET.tickers, counts, strict=True) if count} == days


def test_dated_sectors_follow_the_tickers_of_their_day():
    table = pd.DataFrame({"date": DAYS[[0, 0, 20]], "ticker": ["X", "OLD", "X"], "sector": ["Oil", "Gas", "Later"]})
    assert load(PRICES, sectors=table).sectors[-2:] == ("Gas", "Oil")


def test_holdings_and_bans_use_the_tickers_of_the_day_of_the_orders(tmp_path):
    assert read_positions(pd.Series({"X": 7}), MARKET.until(DAYS[5])).shares.tolist() == [0, 0, 0, 0, 0, 7]
    assert read_positions(saved(tmp_path, "permno,shares\n2,7\n"), MARKET).shares.tolist() == [0, 0, 0, 0, 7, 0]
    assert read_no_short(saved(tmp_path, "PERMNO\n5\n"), MARKET).stocks.tolist() == [3]
    banned = read_no_short(saved(tmp_path, "BRK\nNASDAQ:GOOGL\nX.N\nELSE\n"), MARKET)
    assert banned.stocks.tolist() == [0, 1, 2, 4] and banned.notes[0].endswith(": ELSE.")
    with pytest.raises(DataError, match="names no stock that is in the prices: it has US0378331005"):
        read_no_short(saved(tmp_path, "US0378331005\n"), MARKET)
