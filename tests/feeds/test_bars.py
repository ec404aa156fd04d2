import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import market_of, small_market

from switchnet.feeds.bars import screen
from switchnet.feeds.filters import Universe
from switchnet.feeds.universe import eligible
from switchnet.files import atomic, read_csv, write_csv

NAN = np.nan


@pytest.mark.parametrize(
    ("prices", "marks", "ages"),
    [
        ([NAN, 10, NAN, 11], [0, 10, 10, 11], [0, 1, 2, 3]),
        ([100, 1, 101], [100, 100, 101], [1, 2, 3]),
        ([100, 10, 9], [100, 100, 9], [1, 2, 3]),
        ([100, 10, NAN, 9], [100, 100, 100, 9], [1, 2, 3, 4]),
        ([100, 1, 9000, 100], [100, 100, 100, 100], [1, 2, 3, 4]),
        ([100, 25], [100, 25], [1, 2]),
        ([10, *[NAN] * 4, 12], [10] * 5 + [12], [1, 2, 3, 4, 5, 6]),
        ([10, *[NAN] * 5, 900], [10] * 6 + [900], [1, 2, 3, 4, 5, 0, 1]),
    ],
)
def test_halts_ticks_and_exits_follow_the_stated_rules(prices, marks, ages):
    mark, age, _ = screen(np.array(prices, float)[:, None], {})
    assert (mark[:, 0].tolist(), age[:, 0].tolist()) == (marks, ages)


def test_a_delisting_return_applies_to_the_last_price():
    mark, age, live = screen(np.array([[10, 10], [NAN, 20]]), {(1, 0): -0.3, (1, 1): -0.5})
    assert mark[1].tolist() == [7, 10]
    assert not age[1].any() and not live[1].any()


@given(st.lists(st.sampled_from([NAN, 0.1, 1, 2, 3, 50]), min_size=2, max_size=30), st.data())
def test_no_later_price_changes_an_earlier_bar(prices, data):
    panel, stop = np.array(prices, float)[:, None], data.draw(st.integers(1, len(prices)))
    for whole, part in zip(screen(panel, {}), screen(panel[:stop], {}), strict=True):
        assert np.array_equal(whole[:stop], part)


def test_a_market_cannot_be_written_to():
    market = small_market()
    for panel in (market.adjusted, market.vix, market.bars.mark):
        with pytest.raises(ValueError, match="read-only"):
            panel[0] = 1


def test_the_universe_is_the_most_liquid_by_a_rolling_median():
    random = np.random.default_rng(0)
    prices = pd.DataFrame(10.0, pd.bdate_range("2020-01-01", periods=300), [f"S{k:02}" for k in range(40)])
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
