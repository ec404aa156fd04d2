import json
import math
import statistics
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from switchnet.reports.stats.performance import FIGURES, by_year, sharpe, summarise

daily_returns = st.lists(st.integers(-3000, 3000).map(lambda bp: bp / 1e4), min_size=1, max_size=300)


def close_to(value):
    """Wide of any processor's rounding, for figures from zero to an annual return of 1e28."""
    return pytest.approx(value, rel=1e-7, abs=1e-7)


@given(daily_returns)
def test_figures_match_a_plain_loop_over_the_days(make, values):
    value, peak, worst = 1.0, 1.0, 0.0
    for day in values:
        value *= 1 + day
        peak = max(peak, value)
        worst = min(worst, value / peak - 1)
    summary = summarise(make.model("m", make.series(values)))
    assert summary["total_return"] == close_to(value - 1)
    assert summary["annual_return"] == close_to(value ** (252 / len(values)) - 1)
    assert summary["max_drawdown"] == close_to(worst)
    if len(set(values)) > 1:
        assert summary["volatility"] == close_to(statistics.stdev(values) * 252**0.5)
        assert summary["sharpe"] == close_to(statistics.mean(values) / statistics.stdev(values) * 252**0.5)
    else:
        assert summary["sharpe"] is None
    assert json.loads(json.dumps(summary, allow_nan=False)) == summary


def test_constant_returns_compound_and_have_no_sharpe(make):
    summary = summarise(make.model("m", make.series([0.001] * 252)))
    assert FIGURES["annual_return"](summary["annual_return"]) == "28.64%"
    assert summary["sharpe"] is summary["sharpe_yearly_mean"] is summary["rank_ic"] is None


def test_ruin_loses_everything(make):
    summary = summarise(make.model("m", make.series([0.1, -1.5])))
    assert summary["ruined"] is True
    assert (summary["annual_return"], summary["total_return"]) == (-1, pytest.approx(-1.55))


def test_turnover_is_a_years_trading_over_equity(make):
    summary = summarise(make.model("m", make.noise(1, days=252)))
    assert (summary["months"], summary["days"]) == (12, 252)
    assert summary["turnover"] == pytest.approx(12 * 1.5)


def test_the_yearly_mean_counts_a_half_year_whole_and_a_stub_not_at_all(make):
    half, whole = make.noise(2, days=128, start="2013-07-01"), make.noise(-1, days=252, start="2014-01-01")
    net = make.series([*half, *whole, 0.01, 0.0101], "2013-07-01")
    assert by_year(net, 252)["days"].to_dict() == {2013: 128, 2014: 252, 2015: 2}
    assert by_year(net, 252).loc[2015, "return"] == pytest.approx(1.01 * 1.0101 - 1)
    assert summarise(make.model("m", net))["sharpe_yearly_mean"] == pytest.approx(0.5)


def test_undefined_and_tiny_values_print_plainly(make):
    assert math.isnan(sharpe(make.series([])))
    assert [FIGURES["sharpe"](value) for value in (None, np.nan, -0.001, -0.5)] == ["n/a", "n/a", "0.00", "-0.50"]


def test_the_figures_import_no_heavy_library():
    code = "import sys, switchnet.reports.stats.performance; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"matplotlib", "scipy", "torch", "backtrader"} & set(loaded)
