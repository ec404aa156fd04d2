"""Prices and updates, through the real yfinance code."""

from itertools import repeat

import numpy as np
import pandas as pd
import pytest
import yfinance
from hypothesis import example, given, settings
from hypothesis import strategies as st

from switchnet.feeds.download.outcomes import Outcome
from switchnet.feeds.download.yahoo import last_finished_day, symbol
from switchnet.feeds.load import load_market
from switchnet.feeds.sources import Sources

from .fake_web import DAYS, Web, assert_true_to, no_network, prices, stock  # noqa: F401


def test_close_and_volume_are_as_traded_and_adj_close_gives_total_returns(tmp_path):
    web = Web(
        X=stock(2, splits={50: 0.1}),
        Y=stock(40, splits={30: 2, 80: 10}, dividends={20: 0.02, 80: 0.01}),
        HALT=stock(splits={60: 3}, hidden=[DAYS[60]]),
        SYD=stock(splits={60: 2}, zone="Australia/Sydney", currency="AUD"),
    )
    result = web.fetch(tmp_path)
    for ticker in ("X", "Y", "HALT", "SYD"):
        truth = web.stocks[ticker]
        assert_true_to(truth, prices(tmp_path, ticker), DAYS.drop(truth.hidden))
    assert "Not quoted in US dollars, and not converted: SYD." in result.notes
    assert yfinance.config.debug.hide_exceptions


def test_a_split_after_the_end_is_still_undone(tmp_path):
    web = Web(Y=stock(splits={100: 20}))
    web.fetch(tmp_path, start=DAYS[10], end=str(DAYS[50].date()))
    assert_true_to(web.stocks["Y"], prices(tmp_path, "Y"), DAYS[10:51])
    for name in ("index", "vix", "factors"):
        assert list(pd.read_csv(tmp_path / f"{name}.csv", parse_dates=["date"]).date) == list(DAYS[10:51])


def test_todays_unfinished_bar_is_left_out_but_its_split_counts(tmp_path):
    web = Web(A=stock(splits={100: 2}))
    web.close_of(DAYS[100], hour=11)
    web.fetch(tmp_path)
    assert_true_to(web.stocks["A"], prices(tmp_path, "A"), DAYS[:100])


@pytest.mark.parametrize(
    ("utc", "day"),
    [("2021-07-07 20:59", "2021-07-06"), ("2021-07-07 21:00", "2021-07-07"), ("2021-01-11 21:30", "2021-01-08")],
)
def test_a_day_is_finished_at_five_in_new_york(utc, day):
    assert str(last_finished_day(pd.Timestamp(utc, tz="UTC"))) == day


def test_share_classes_get_yahoos_spelling_and_exchange_suffixes_stay():
    assert {symbol(name) for name in ("BRK.B", "BRK/B", "brk_b", "BRK B", "BRK-B")} == {"BRK-B"}
    assert [symbol(name) for name in ("VOD.L", "SHOP.TO", "na.us")] == ["VOD.L", "SHOP.TO", "NA"]


def test_throttled_dead_and_flaky_tickers_are_told_apart(tmp_path):
    web = Web(A=stock(), B=stock(seed=1))
    web.close_of(DAYS[99])
    web.fetch(tmp_path)
    web.stocks["D"] = stock(seed=2)
    web.faults = {"B": repeat(429), "D": repeat(503, 2)}
    web.close_of(DAYS[-1])
    result = web.fetch(tmp_path, tickers=list("ABCD"))
    assert result.outcomes == {"A": "ok", "B": "throttled", "C": "not found", "D": "ok"}
    assert not result.complete
    assert_true_to(web.stocks["B"], prices(tmp_path, "B"), DAYS[:100])
    assert_true_to(web.stocks["D"], prices(tmp_path, "D"))
    notes = (tmp_path / "NOTES.txt").read_text()
    assert all(words in notes for words in ("incomplete", "throttled: B.", "left out: C."))


def test_an_outage_is_not_taken_for_a_delisting_and_a_retry_really_asks_again(tmp_path):
    web = Web(DOWN=stock(), BACK=stock())
    web.faults = {"DOWN": repeat(500), "BACK": repeat(500, 4)}
    assert web.fetch(tmp_path).outcomes == {"BACK": Outcome.OK, "DOWN": Outcome.FAILED}


def test_plain_closes_never_stand_in_for_adjusted_ones(tmp_path):
    result = Web(A=stock(dividends={50: 0.02}, sends_adjusted=False)).fetch(tmp_path)
    assert "not adjusted for its dividends" in result.text()
    assert not result.complete
    assert not (tmp_path / "prices.parquet").exists()


def test_a_fetch_finishes_without_a_stock_whose_prices_are_unusable_but_not_without_most(tmp_path):
    web = Web(A=stock(), B=stock(seed=1), C=stock(seed=2), NEGATIVE=stock(dividends={50: 0.01}))
    web.stocks["NEGATIVE"].table.loc[DAYS[50], "dividend"] = 100
    for _ in range(2):
        result = web.fetch(tmp_path)
        assert result.complete and result.stocks == 3
        assert "(adjusted closes are missing or not positive), so left out: NEGATIVE." in result.text()
    web.stocks["A"].hidden = web.stocks["B"].hidden = list(DAYS)
    assert not web.fetch(tmp_path).complete


def test_a_split_that_yahoo_lists_but_did_not_apply_is_mended_and_named(tmp_path):
    web = Web(
        NEVER=stock(splits={30: 2, 90: 0.1}, dividends={10: 0.01}, applied=0),
        HALTED=stock(splits={60: 1.5}, hidden=[DAYS[60]], applied=0),
        TWICE=stock(splits={50: 4}, applied=2),
        PARTLY=stock(splits={50: 4}, restates_only=2),
        LATER=stock(splits={130: 20}, applied=0),
    )
    result = web.fetch(tmp_path, end=DAYS[120])
    for ticker in result.outcomes:
        truth = web.stocks[ticker]
        assert_true_to(truth, prices(tmp_path, ticker), DAYS[:121].drop(truth.hidden))
    assert "NEVER on 2021-02-15, NEVER on 2021-05-10, PARTLY on 2021-03-15" in result.text()
    assert web.fetch(tmp_path).notes == result.notes


@pytest.mark.parametrize(("ratio", "day", "move"), [(0.1, 50, 0.3), (0.1, 50, 3), (2, 48, 0.5), (1.05, 50, 0.95)])
def test_a_real_move_beside_an_applied_split_is_kept(tmp_path, ratio, day, move):
    web = Web(A=stock(splits={50: ratio}))
    web.stocks["A"].table.loc[DAYS[day] :, "close"] *= move
    assert "mended" not in web.fetch(tmp_path).text().partition("holds")[2]
    assert_true_to(web.stocks["A"], prices(tmp_path, "A"))


rows = st.integers(1, len(DAYS) - 1)


@settings(max_examples=2)
@given(
    splits=st.dictionaries(rows, st.sampled_from([0.1, 0.5, 1.5, 2, 20]), max_size=2),
    dividends=st.dictionaries(rows, st.floats(1e-4, 0.1), max_size=3),
    visits=st.lists(st.tuples(rows, st.sampled_from([11, 20])), min_size=1, max_size=2).map(sorted),
    applied=st.sampled_from([0, 1]),
)
@example(splits={}, dividends={101: 1e-4}, visits=[(100, 20)], applied=1)
@example(splits={20: 2, 90: 0.1}, dividends={}, visits=[(30, 20), (90, 11)], applied=0)
def test_an_updated_folder_equals_a_fresh_download(tmp_path_factory, splits, dividends, visits, applied):
    updated, fresh = tmp_path_factory.mktemp("updated"), tmp_path_factory.mktemp("fresh")
    web = Web(A=stock(splits=splits, dividends=dividends, applied=applied))
    for day, hour in [*visits, (-1, 20)]:
        web.close_of(DAYS[day], hour)
        assert web.fetch(updated).complete
    web.fetch(fresh)
    pd.testing.assert_frame_equal(prices(updated, "A"), prices(fresh, "A"), check_exact=True)
    assert_true_to(web.stocks["A"], prices(updated, "A"))
    for name in ("index.csv", "vix.csv", "sectors.csv", "factors.csv"):
        assert (updated / name).read_bytes() == (fresh / name).read_bytes()


@pytest.fixture
def web(tmp_path):
    """A web whose first 100 days are in tmp_path, and whose stock A then pays a dividend and splits."""
    web = Web(A=stock(dividends={40: 0.01, 110: 0.03}, splits={120: 2}), QUIET=stock(seed=1))
    web.close_of(DAYS[99])
    web.fetch(tmp_path)
    web.close_of(DAYS[-1])
    web.asked.clear()
    return web


def test_only_a_history_that_was_rewritten_is_downloaded_whole(web, tmp_path):
    web.fetch(tmp_path)
    assert web.starts("QUIET") == ["2021-03-22"]  # 60 days before 21 May
    assert web.starts("A") == ["2021-03-22", "2010-01-01"]


@pytest.mark.parametrize("hidden", [DAYS[:90], DAYS[[5, 70, 99]]], ids=["head", "holes"])
def test_days_that_a_reply_lacks_are_kept_on_the_new_scale(web, tmp_path, hidden):
    web.stocks["A"].hidden = web.stocks["^VIX"].hidden = list(hidden)
    assert web.fetch(tmp_path).complete
    assert_true_to(web.stocks["A"], prices(tmp_path, "A"))
    assert len(pd.read_csv(tmp_path / "vix.csv")) == len(DAYS)


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (stock(hidden=list(DAYS)), "it is empty"),
        (stock(hidden=list(DAYS[90:])), "it ends before"),
        (stock(hidden=list(DAYS[:101])), "it shares no day"),
        (stock(7, hidden=list(DAYS[:90])), "disagrees"),
    ],
)
def test_a_reply_that_cannot_be_joined_changes_nothing(web, tmp_path, reply, reason):
    before = prices(tmp_path, "A")
    web.stocks["A"] = reply
    result = web.fetch(tmp_path)
    assert result.outcomes["A"] == Outcome.UNUSABLE
    assert reason in result.text() and "kept as last fetched: A." in result.text()
    pd.testing.assert_frame_equal(prices(tmp_path, "A"), before)


def test_a_dead_ticker_keeps_its_history_and_sector(web, tmp_path):
    dead = web.stocks.pop("A")
    del web.rows[0]
    result = web.fetch(tmp_path)
    assert result.complete
    assert "no delisting return: A." in result.text()
    assert "A,Technology,Software" in (tmp_path / "sectors.csv").read_text()
    assert_true_to(dead, prices(tmp_path, "A"), DAYS[:100])


@pytest.mark.parametrize("listed", [25, 75, 85, 95])
def test_no_return_is_booked_from_a_dead_stock_to_the_next_with_its_ticker(tmp_path, listed):
    web = Web(A=stock(40), QUIET=stock(seed=1))
    web.close_of(DAYS[19])
    web.fetch(tmp_path)
    web.close_of(DAYS[-1])
    web.stocks["A"] = stock(30, days=DAYS[listed:])
    result = web.fetch(tmp_path)
    bars = load_market(Sources(data=tmp_path, calendar="24/5")).bars
    moves = np.diff(np.log(bars.mark[:, 0]))[bars.age[1:, 0] > 1]
    assert np.abs(moves).max() < 0.05
    if listed >= 95:
        assert result.outcomes["A"] == Outcome.OK
        assert_true_to(web.stocks["A"], prices(tmp_path, "A")[20:], DAYS[listed:])
