import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import market_of, small_market

from switchnet.feeds.filters import Universe
from switchnet.feeds.moves import bad_ticks, booked_returns, equal_weighted_returns, screen_warnings
from switchnet.feeds.universe import eligible
from switchnet.files import atomic, read_csv, write_csv
from switchnet.models.inputs.labels import forward_returns

NAN = np.nan


def one_stock(closes, volumes=None, delistings=None):
    prices = pd.DataFrame({"A": closes}, pd.bdate_range("2021-01-04", periods=len(closes)), dtype=float)
    volume = None if volumes is None else np.array(volumes, "f")[:, None]
    return market_of(prices, dollar_volume=volume, delistings=delistings or {})


@pytest.mark.parametrize(
    ("closes", "marks", "tradable"),
    [
        ([NAN, 10, NAN, 11], [0, 10, 10, 11], "-x-x"),
        ([100, 1, 101], [100, 100, 101], "x-x"),
        ([100, 1000, 1000, 101], [100, 100, 100, 101], "x--x"),
        ([100, 1, 9000, 100], [100, 100, 100, 100], "x--x"),
        ([100, 1, *[NAN] * 4, 100], [100] * 7, "x-----x"),
        ([100, 10, 9, 11], [100, 100, 100, 11], "x--x"),
        ([100, 10, *[NAN] * 5], [100] * 6 + [10], "x------"),
        ([100, 25, 26, 24], [100, 25, 26, 24], "x--x"),
        ([100, 50, 50, 5, 50], [100, 50, 50, 50, 50], "x----"),
        ([100, 10, 5, 2], [100, 100, 100, 2], "x---"),
        ([10, 30, 90, 270], [10, 30, 90, 270], "x---"),
        ([100, 75, 100], [100, 75, 100], "xxx"),
    ],
)
def test_halts_and_far_closes_follow_the_stated_rules(closes, marks, tradable):
    bars = one_stock(closes).bars
    assert bars.mark[:, 0].tolist() == marks
    assert bars.live[:, 0].tolist() == [day == "x" for day in tradable]


@pytest.mark.parametrize(
    ("closes", "last_ages"),
    [
        ([10, *[NAN] * 59, 12], [59, 60, 61]),
        ([10, *[NAN] * 60, 12], [60, 0, 1]),
        ([10, 300, 300, 300, 300], [3, 0, 1]),
    ],
)
def test_a_history_starts_afresh_after_sixty_days_without_a_bar_or_a_new_share(closes, last_ages):
    assert one_stock(closes).bars.age[-3:, 0].tolist() == last_ages


@pytest.mark.parametrize(
    ("volumes", "tradable"),
    [([5, 0, 0, 0], "x--x"), ([5, NAN, NAN, NAN], "x--x"), ([5, 5, 5, 5], "xxxx"), ([NAN] * 4, "xxxx")],
)
def test_a_repeated_close_with_no_volume_is_a_halt(volumes, tradable):
    assert one_stock([10, 10, 10, 11], volumes).bars.live[:, 0].tolist() == [day == "x" for day in tradable]


def test_a_close_filled_forward_after_a_delisting_is_no_new_listing():
    bars = one_stock([10, 10, 10], [5, 0, 0], {(1, 0): -0.3}).bars
    assert (bars.mark[:, 0].tolist(), bars.age[:, 0].tolist()) == ([10, 7, 7], [1, 0, 0])


@pytest.mark.parametrize(("closes", "mark"), [([10, NAN], 5), ([10, 20], 10), ([10, 1], 0.5), ([10, 900], 5)])
def test_a_delisting_return_applies_to_the_last_real_price(closes, mark):
    bars = one_stock(closes, delistings={(1, 0): -0.5}).bars
    assert (bars.mark[1, 0], bars.age[1, 0], bars.live[1, 0]) == (mark, 0, False)


@given(st.lists(st.sampled_from([NAN, 0.1, 1, 1.2, 2, 3, 50]), min_size=2, max_size=30), st.data())
def test_no_later_price_changes_an_earlier_bar(closes, data):
    stop = data.draw(st.integers(1, len(closes)))
    whole, part = one_stock(closes).bars, one_stock(closes[:stop]).bars
    for name in ("mark", "age", "live", "doubts"):
        assert getattr(whole, name)[:stop].tolist() == getattr(part, name).tolist()


@pytest.mark.parametrize(
    ("closes", "returns", "not_booked"),
    [
        ([100, 1, 1, 100], [0], {-0.99: "did not last"}),
        ([100, 10, 10, 10], [-0.9], {}),
        ([100, 10, *[NAN] * 9], [-0.9], {}),
        ([100, 100, 10], [0, -0.9], {}),
        ([100, 25, 100], [-0.75, 3], {}),
        ([1, 251, 500, 251, 251], [], {250: "a new share"}),
        ([1, 1, 251], [0], {250: "a new share"}),
    ],
)
def test_the_closes_said_not_to_be_booked_are_those_that_are_not(closes, returns, not_booked):
    market = one_stock(closes)
    assert booked_returns(market)["total_return"].tolist() == pytest.approx(returns)
    ticks = bad_ticks(market)
    assert ticks["move"].tolist() == pytest.approx(list(not_booked))
    assert ticks["problem"].tolist() == [f"{why}, not booked" for why in not_booked.values()]
    assert sum("not booked" in warning for warning in screen_warnings(market)) == len(not_booked)


@pytest.mark.parametrize(("day", "warned"), [(60, False), (61, True)])
def test_a_delisting_return_that_comes_too_late_is_named(day, warned):
    market = one_stock([10, *[NAN] * 61], delistings={(day, 0): -0.5})
    assert any("Delisting returns not booked" in warning for warning in screen_warnings(market)) == warned
    assert market.bars.mark[-1, 0] == (10 if warned else 5)


@pytest.mark.parametrize(
    ("later", "delistings", "label"),
    [
        ([10, *[NAN] * 19], {}, -0.9),
        ([*[NAN] * 12, *[30] * 8], {}, -0.7),
        ([*[NAN] * 12, *[90] * 8], {(10, 0): -0.5}, -0.5),
        ([*[100] * 19, 1], {}, 0),
        ([110, *[9000] * 19], {}, 0.1),
    ],
)
def test_a_label_is_what_a_position_would_have_earned(later, delistings, label):
    bars = one_stock([100, *later], delistings=delistings).bars
    assert forward_returns(bars, 0, np.array([0]), 20) == pytest.approx([label])


def test_the_equal_weighted_benchmark_earns_nothing_from_a_bad_close():
    closes = {"A": [10, 11, 11, 11, 11], "B": [10, 10, 2.5, 10, 10], "C": [NAN, NAN, NAN, 5, 5]}
    returns = equal_weighted_returns(market_of(pd.DataFrame(closes, pd.bdate_range("2021-01-04", periods=5))).bars, 0)
    assert returns == pytest.approx([0.05, -0.375, 0.6, 0])


def test_a_market_cannot_be_written_to():
    market = small_market()
    for panel in (market.adjusted, market.vix, market.bars.mark):
        with pytest.raises(ValueError, match="read-only"):
            panel[0] = 1


def test_the_universe_is_the_most_liquid_by_a_rolling_median():
    random = np.random.default_rng(0)
    prices = pd.DataFrame(10.0, pd.bdate_range("2020-01-01", periods=300), [f"S{k:02}" for k in range(40)])
    prices += random.random(prices.shape)
    volume = random.lognormal(14.5, 1, prices.shape).astype("f")
    volume[random.random(prices.shape) < 0.1] = NAN
    median = pd.DataFrame(volume).rolling(60, min_periods=1).median()
    bars = market_of(prices, dollar_volume=volume).bars
    assert not len(eligible(bars.through(259), Universe()))
    for day in (260, 299):
        assert set(eligible(bars.through(day), Universe(max_names=15))) == set(median.iloc[day].nlargest(15).index)


def test_filters_use_that_days_traded_price_cap_and_membership():
    prices = pd.DataFrame(20.0, pd.bdate_range("2020-01-01", periods=261), list("ABCD"))
    cap, member = np.full(prices.shape, 2e9, "f"), np.ones(prices.shape, bool)
    prices.iloc[-1, 0], cap[-1, 1], member[-1, 2] = 4.9, 9e8, False
    assert eligible(market_of(prices, cap=cap, member=member).bars, Universe()).tolist() == [3]


def test_text_survives_a_csv_and_never_starts_a_formula(tmp_path):
    table = pd.DataFrame({"ticker": ["=1+1", "NA", "'=x", "007", "@A", "TRUE", 'a,"b"'], "weight": -0.1})
    write_csv(tmp_path / "t.csv", table)
    assert not any(line[0] in "=@+-" for line in (tmp_path / "t.csv").read_text().splitlines())
    assert read_csv(tmp_path / "t.csv").to_dict("list") == table.to_dict("list")


def test_a_failed_write_leaves_the_old_file_and_no_scraps(tmp_path):
    (tmp_path / "file").write_text("old")
    with pytest.raises(OSError, match="full"), atomic(tmp_path / "file") as scratch:
        scratch.write_text("ne")
        raise OSError("full")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"file": "old"}
