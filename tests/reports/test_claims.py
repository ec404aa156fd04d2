import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from switchnet.reports.paper.claims import Claim, Interval
from switchnet.reports.paper.published import BY_YEAR, MEAN, OUTSIDE
from switchnet.reports.paper.switch import lean_slope
from switchnet.reports.significance import mean_test
from switchnet.reports.stats.performance import Figure


@pytest.mark.parametrize(
    ("low", "high", "published", "about_size", "verdict"),
    [
        (0.1, 0.5, 2, False, "holds"),
        (-0.1, 0.5, 2, False, "cannot be told"),
        (-0.1, 2.5, 2, False, "cannot be told"),
        (-0.5, -0.1, math.nan, False, "does not hold"),
        (-0.1, 0.5, math.nan, False, "cannot be told"),
        (0.1, 0.5, 2, True, "does not hold"),
        (0.1, 2.5, 2, True, "holds"),
        (-0.1, 2.5, 2, True, "cannot be told"),
        (math.nan, math.nan, 2, False, "cannot be told"),
    ],
)
def test_the_rule_can_give_each_verdict(low, high, published, about_size, verdict):
    claim = Claim("", Figure("", ".1f"), Interval((low + high) / 2, low, high), published, about_size)
    assert (claim.verdict, claim.short_of_published) == (verdict, published == 2 and high < 2)


def test_an_interval_is_students_and_excludes_zero_when_the_test_rejects():
    assert (Interval.around(1, 0.5, 5).low, Interval.around(1, 0.5, 5).high) == pytest.approx(
        stats.t.interval(0.9, 4, 1, 0.5)
    )
    noise = pd.Series(np.random.default_rng(0).normal(size=54))
    for shift in np.linspace(-0.5, 0.5, 41):
        test = mean_test(noise + shift)
        interval = Interval.of(test, 54)
        assert (interval.low > 0 or interval.high < 0) == (test.p < 0.1)


@pytest.mark.parametrize(("figure", "rounding"), [("return", 0.00005), ("sharpe", 0.005)])
def test_the_published_years_average_to_the_published_means(figure, rounding):
    printed = BY_YEAR[figure, OUTSIDE]
    assert list(printed.drop(MEAN).mean()) == pytest.approx(list(printed.loc[MEAN]), abs=rounding)


def test_a_planted_lean_is_found_in_the_papers_direction():
    days, random = pd.bdate_range("2013-01-01", "2016-12-31"), np.random.default_rng(0)
    vix = pd.Series(20 + 8 * np.sin(np.arange(len(days)) / 50), days)
    lean = 0.01 * vix.to_numpy() + random.normal(0, 0.01, len(days))
    leans = pd.DataFrame({"date": days, "reversal": lean, "momentum": lean})
    assert lean_slope(leans, vix, "reversal").value == pytest.approx(0.1, abs=0.003)
    assert lean_slope(leans, vix, "momentum").high < 0
