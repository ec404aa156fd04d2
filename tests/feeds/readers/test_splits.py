"""A split in a close that nothing calls adjusted is never booked, and a crash is."""

import numpy as np
import pandas as pd
import pytest

from switchnet.errors import DataError

from ..layout_writers import load

DAYS = pd.bdate_range("2021-03-01", periods=60)
EVENT = 30


def closes(ratio, stocks=200, seed=0, last=None):
    steps = np.exp(np.random.default_rng(seed).normal(0, 0.01, (len(DAYS), stocks)))
    steps[EVENT, 0] *= ratio
    table = pd.DataFrame(80 * steps.cumprod(axis=0), DAYS).add_prefix("S")
    if last is not None:
        table.iloc[last + 1 :, 0] = np.nan
    return table


def with_volume(wide, burst=1.0):
    """The same dollars every day, but for a burst in the first stock on the day of the event."""
    table = wide.rename_axis(index="date", columns="ticker").stack().rename("close").reset_index()
    dollars = np.where((table.ticker == "S0") & (table.date == DAYS[EVENT]), 1e8 * burst, 1e8)
    return table.assign(volume=dollars / table.close)


def move(market):
    return market.adjusted[EVENT, 0] / market.adjusted[EVENT - 1, 0]


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("ratio", [2 / 3, 1 / 2, 1 / 3, 1 / 4, 1 / 7, 1 / 20, 1 / 50, 2, 5, 8, 15, 20])
def test_one_split_among_hundreds_of_stocks_is_refused(ratio, seed):
    wide = closes(ratio, seed=seed)
    for table in (wide, with_volume(wide)):
        with pytest.raises(DataError, match=r"not adjusted for splits, by the look of S0 \S+ on 2021-04-12\."):
            load(table)


@pytest.mark.parametrize("ratio", [4 / 5, 3 / 4, 2 / 5])
def test_a_rare_ratio_is_a_split_only_if_the_volume_bears_it_out(ratio):
    wide = closes(ratio, 3)
    assert move(load(wide)) == pytest.approx(ratio, rel=0.03)
    with pytest.raises(DataError, match="not adjusted"):
        load(with_volume(wide))


def test_a_reverse_split_on_a_bad_and_busy_day_is_refused():
    with pytest.raises(DataError, match="not adjusted"):
        load(with_volume(closes(3.5, 3), burst=4.5))


def test_a_split_during_a_halt_or_on_the_newest_day_is_refused():
    halted = closes(0.5, 3)
    halted.iloc[EVENT - 8 : EVENT, 0] = np.nan
    for table in (halted, closes(0.5, 3)[: EVENT + 1]):
        with pytest.raises(DataError, match="not adjusted"):
            load(table)


@pytest.mark.parametrize(("ratio", "burst"), [(1 / 2, 6), (2 / 3, 2), (1 / 10, 1e2), (2, 10), (0.56, 1), (0.29, 1)])
def test_a_move_on_news_or_far_from_any_ratio_counts(ratio, burst):
    assert move(load(with_volume(closes(ratio, 3), burst))) == pytest.approx(ratio, rel=0.03)


def test_a_collapse_on_a_burst_of_shares_that_fades_counts():
    table = with_volume(closes(0.1, 3))
    table["volume"] = np.where((table.ticker == "S0") & (table.date == DAYS[EVENT]), 1e7, 1e6)
    assert move(load(table)) == pytest.approx(0.1, rel=0.03)


def test_a_failing_firms_last_bar_and_a_bad_tick_are_no_splits():
    assert move(load(closes(0.1, 3, last=EVENT))) == pytest.approx(0.1, rel=0.03)
    table = closes(1, 3)
    table.iloc[EVENT : EVENT + 2, 0] /= 2
    assert move(load(table)) == pytest.approx(0.5, rel=0.03)
