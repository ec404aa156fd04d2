"""Other exchanges: their calendar, what is known at their close, and what stands in for an index and VIX."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import market_of

from switchnet.errors import InputError
from switchnet.feeds import calendar
from switchnet.feeds.beside.benchmark import benchmark_returns
from switchnet.feeds.beside.freshness import refuse_stale_series
from switchnet.feeds.calendar import fitting_calendar, trading_days, year_length
from switchnet.feeds.load import load_market
from switchnet.feeds.sources import Sources


def days(name, first="2018-01-01", last="2019-12-31"):
    return trading_days(name, np.datetime64(first), np.datetime64(last))


def walk(name, columns=("A", "B", "C"), seed=0):
    dates = pd.DatetimeIndex(days(name), name="date")
    moves = np.random.default_rng(seed).normal(0, 0.01, (len(dates), len(columns)))
    return pd.DataFrame(100 * np.exp(moves.cumsum(axis=0)), dates, list(columns))


US_INDEX = walk("XNYS", ["close"], 1)


def market(name, **sources):
    return load_market(Sources(prices=walk(name), **sources))


@pytest.mark.parametrize("name", ["XNYS", "XTKS", "XLON", "24/5", "24/7"])
def test_the_calendar_is_the_one_that_fits_though_a_day_is_missing(name):
    assert fitting_calendar(np.delete(days(name), 100)) == name


def test_only_calendars_whose_holidays_are_near_are_built(monkeypatch):
    built, decade = set(), calendar._decade
    monkeypatch.setattr(calendar, "_decade", lambda name, year: built.add(name) or decade(name, year))
    assert fitting_calendar(np.delete(days("24/5"), slice(None, None, 11))) is None
    assert built == {"XNYS", "24/5"}
    assert fitting_calendar(days("XJSE")) == "XJSE"


def test_a_short_run_in_tokyo_has_tokyos_year():
    assert year_length(days("XTKS", "2018-01-01", "2018-09-30")) == 245  # 261 weekdays, less 16 holidays


def test_a_calendar_that_is_unknown_or_does_not_fit_is_refused():
    with pytest.raises(InputError, match="such as XTKS"):
        market("XTKS", calendar="XTKZ")
    for wrong in ("XNYS", "24/7"):
        with pytest.raises(InputError, match=r"does not fit.*XTKS"):
            market("XTKS", calendar=wrong)


def test_holidays_that_were_filled_forward_are_those_of_the_markets_own_exchange():
    filled = load_market(Sources(prices=walk("XTKS").reindex(days("24/5", "2018-01-04", "2019-12-30"), method="ffill")))
    assert filled.calendar == "XTKS" and filled.dates.equals(walk("XTKS").index)


def test_a_us_close_is_known_in_tokyo_only_on_a_later_date():
    tokyo, closes = market("XTKS", index=US_INDEX), US_INDEX["close"]
    known = pd.Series(tokyo.index, tokyo.dates)
    assert known["2019-03-11"] == closes["2019-03-08"]
    assert known["2019-05-07"] == closes["2019-05-06"]  # Tokyo was closed for the ten days before
    assert benchmark_returns(tokyo, tokyo.dates.get_loc("2019-03-11"))[1][0] == pytest.approx(
        closes["2019-03-12"] / closes["2019-03-11"] - 1
    )
    for name, lag, date in (("XTKS", 0, "2019-03-12"), ("XTKS", 2, "2019-03-08"), ("XNYS", None, "2019-03-12")):
        other = market(name, index=US_INDEX, market_lag=lag)
        assert other.index[other.dates.get_loc("2019-03-12")] == closes[date]


def test_tokyos_orders_need_new_yorks_last_close_and_no_later_one():
    def check(last_close):
        tokyo = market("XTKS").until(pd.Timestamp("2019-05-28"))  # New York was closed the day before
        refuse_stale_series(replace(tokyo, last_close={"vix": pd.Timestamp(last_close)}))

    check("2019-05-24")
    with pytest.raises(InputError, match="stale"):
        check("2019-05-23")


def test_the_stand_ins_are_the_stocks_mean_and_its_trailing_volatility():
    prices = walk("24/7")
    made = load_market(Sources(prices=prices, index="equal", vix="realized"))
    index = 1000 * (1 + prices.pct_change().mean(axis=1).fillna(0)).cumprod()
    assert made.bars.index == pytest.approx(index.to_numpy())
    squares, weights = np.diff(np.log(index))[::-1] ** 2, 0.5 ** (np.arange(len(index) - 1) / 10)
    assert made.bars.vix[-1] == pytest.approx(100 * np.sqrt(365 * np.average(squares, weights=weights)))
    earlier = load_market(Sources(prices=prices[:400], index="equal", vix="realized"))
    np.testing.assert_array_equal(earlier.vix, made.vix[:400])
    with pytest.raises(InputError, match="index's volatility"):
        market("24/7", vix="realized")


def test_a_bad_tick_does_not_move_the_equal_index():
    prices = walk("XNYS")
    prices.iloc[50, 0] *= 4
    assert np.abs(np.diff(np.log(load_market(Sources(prices=prices, index="equal")).index))).max() < 0.03


def test_a_benchmark_is_for_the_reports_and_must_cover_the_test():
    own = walk("XNYS", ["close"], 2)[100:]
    found = market("XNYS", index=US_INDEX, benchmark=own)
    name, returns = benchmark_returns(found, 100)
    assert (name, returns) == ("Benchmark", pytest.approx(own["close"].pct_change()[1:].to_numpy()))
    assert found.index == pytest.approx(US_INDEX["close"].to_numpy())
    with pytest.raises(InputError, match="starts after"):
        benchmark_returns(found, 99)


def test_cash_earns_each_days_rate_once_and_the_last_rate_after_it_ends():
    dates = pd.to_datetime(["2019-03-01", "2019-03-04", "2019-03-06", "2019-03-07"])
    rates = pd.DataFrame({"rf": [0.01, 0.02, 0.03]}, pd.to_datetime(["2019-03-04", "2019-03-05", "2019-03-06"]))
    earned = market_of(pd.DataFrame({"A": 1.0}, dates), factors=rates).risk_free
    assert earned == pytest.approx([0, 0.01, 1.02 * 1.03 - 1, 0.03])
