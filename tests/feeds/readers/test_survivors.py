import numpy as np
import pandas as pd
import pytest
from support import market_of

from switchnet.feeds.readers.survivors import survivors_warning

DAYS = pd.bdate_range("2010-01-01", "2015-12-31")


def bars_with(ends, stocks=300):
    """`ends` has, for each year from 2010, the number of stocks whose prices stop in its March."""
    prices = pd.DataFrame(10.0, DAYS, [f"S{number:03}" for number in range(stocks)])
    for stock, year in enumerate(np.repeat(range(2010, 2016), ends)):
        prices.iloc[DAYS.searchsorted(f"{year}-03-01") :, stock] = np.nan
    return market_of(prices).bars


def test_a_handful_of_ends_does_not_hide_that_the_rest_are_survivors():
    assert "From 2010 to 2015, 0.2% of the stocks end in a year, where" in survivors_warning(
        bars_with([0, 1, 0, 2, 0, 0])
    )


def test_data_that_is_complete_only_in_its_last_years_says_which():
    later = (15 + 14) / (300 + 285)
    assert f"From 2010 to 2013, 0.0% of the stocks end in a year ({later:.1%} in later years)" in survivors_warning(
        bars_with([0, 0, 0, 0, 15, 14])
    )


@pytest.mark.parametrize(("ends", "stocks"), [([12] * 6, 300), ([12, 12, 0, 12, 12, 0], 300), ([0, 0, 0, 0, 1, 0], 20)])
def test_the_usual_share_a_quiet_year_and_a_small_sample_are_not_accused(ends, stocks):
    assert survivors_warning(bars_with(ends, stocks)) is None
