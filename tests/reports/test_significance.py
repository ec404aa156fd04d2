import math

import numpy as np
import pandas as pd
import pytest
from arch.bootstrap import CircularBlockBootstrap
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.regression.linear_model import OLS

from switchnet.feeds.calendar import nyse_days
from switchnet.reports import significance
from switchnet.reports.run import evidence
from switchnet.reports.run.variants import Variant
from switchnet.reports.stats.performance import sharpe

MARKETS, DAYS = 600, 1130
US_DAYS = nyse_days(np.datetime64("2013-01-02"), np.datetime64("2017-12-31"))
KINDS = ["normal", "fat tails", "clustered", "autocorrelated"]
HARDEST = "clustered and autocorrelated"


def no_signal(kind, seed=0, markets=MARKETS, days=DAYS):
    """[day, market] returns with a true mean of zero and a true deviation of 1%."""
    random = np.random.default_rng(seed)
    shape = (days, markets)
    draws = random.standard_t(4, shape) / 2**0.5 if kind == "fat tails" else random.normal(size=shape)
    variance = np.ones(markets)
    for day in range(1, days):
        if "clustered" in kind:  # GARCH(1, 1)
            variance = 0.02 + 0.08 * draws[day - 1] ** 2 + 0.9 * variance
            draws[day] *= variance**0.5
        if "autocorrelated" in kind:
            draws[day] = 0.2 * draws[day - 1] + 0.96**0.5 * draws[day]
    return pd.DataFrame(draws / 100, pd.DatetimeIndex(US_DAYS[:days]))


def about_five_percent(errors):
    # Over 600 markets, a true rate of 5% has a standard error of 0.9%.
    return 0.025 <= np.mean(errors) <= 0.08


@pytest.mark.parametrize("kind", KINDS)
def test_a_zero_mean_is_rejected_at_the_nominal_rate(kind):
    assert about_five_percent([significance.mean_test(net).p < 0.05 for _, net in no_signal(kind).items()])


def test_intervals_cover_the_true_sharpe():
    intervals = [
        significance.sharpe_interval(net) for _, net in (no_signal(HARDEST, days=600) + 0.01 / 252**0.5).items()
    ]
    assert about_five_percent([not low <= 1 <= high for low, high in intervals])


def test_equal_sharpes_at_unequal_risk_are_rejected_at_the_nominal_rate():
    one, other, mean = no_signal(HARDEST, 1), no_signal(HARDEST, 2), 0.02 / 252**0.5
    first, second = one + mean, 3 * (0.6 * one + 0.8 * other + mean)
    assert about_five_percent([significance.paired_sharpe_test(first[m], second[m]).p < 0.05 for m in first])


@pytest.mark.parametrize("horizon", [20, 60])
def test_overlapping_labels_do_not_fool_the_test_of_rank_ic(horizon):
    overlapping = no_signal("normal").rolling(horizon).mean().dropna()
    rate = np.mean([significance.overlapping_mean_test(daily, horizon).p < 0.05 for _, daily in overlapping.items()])
    assert 0.025 <= rate <= 0.1


def test_a_page_of_worthless_models_rarely_finds_anything(make, monkeypatch):
    monkeypatch.setattr(evidence, "rows", lambda *_: None)  # the headline table is most of the time, and is not read
    names, found = ["a", "b", "c", "momentum"], []
    nets, run = no_signal("clustered", markets=4 * 100, days=300), make.run({"m": make.noise(0)})
    for first in range(0, nets.shape[1], 4):
        variants = []
        for name, (_, net) in zip(names, nets.iloc[:, first : first + 4].items(), strict=True):
            model = type(run.models["m"])(name=name, returns=net.to_frame("net"), weights=None, fills=None, signal=None)
            variants.append(Variant(name, run, model, None, figures={"sharpe": sharpe(net)}))
        weighed = evidence.weigh(variants, 4)
        families = weighed.against_zero, weighed.against_baseline, weighed.between
        found.append([any(finding.ahead or finding.behind for finding in family) for family in families])
    # Unadjusted, one of four tests would pass about 19% of the time.
    assert (np.mean(found, axis=0) <= 0.1).all()


def test_the_paired_test_matches_newey_wests_formula_on_the_shared_dates(make):
    first, second = make.noise(2, days=60, seed=1), make.noise(0, days=54, seed=2)
    gap = (first.iloc[:54] - second).to_numpy()
    centred = gap - gap.mean()
    variance = centred @ centred + 2 * sum((1 - lag / 4) * centred[lag:] @ centred[:-lag] for lag in (1, 2, 3))
    t = gap.mean() / math.sqrt(variance / 54 / 53)
    assert significance.paired_test(first, second) == pytest.approx((gap.mean(), t, 2 * stats.t.sf(abs(t), 53)))


def test_the_regression_matches_statsmodels():
    values, *factors = no_signal("autocorrelated", markets=3, days=300).to_numpy().T
    design = np.column_stack([np.ones(300), *factors])
    theirs = OLS(values + factors[0], design).fit(cov_type="HAC", cov_kwds={"maxlags": 5, "use_correction": True})
    ours = significance.newey_west(values + factors[0], design)
    assert np.hstack(ours) == pytest.approx(np.hstack([theirs.params, theirs.bse, theirs.rsquared]))


def test_the_interval_matches_archs_own_and_depends_only_on_the_seed(make):
    net = make.noise(1, days=216)
    bootstrap = CircularBlockBootstrap(6, net.to_numpy(), seed=3)
    expected = bootstrap.conf_int(lambda x: x.mean() / x.std(ddof=1) * 252**0.5, 2000, method="percentile")
    assert significance.sharpe_interval(net, seed=3) == pytest.approx(expected.ravel())
    assert (
        significance.sharpe_interval(net) == significance.sharpe_interval(net) != significance.sharpe_interval(net, 3)
    )


@given(st.integers(0, 1000), st.floats(-3, 3), st.floats(-3, 3), st.floats(0.1, 10))
def test_the_sharpe_gap_ignores_leverage_and_flips_with_the_order(make, seed, one, other, leverage):
    first, second = make.noise(one, 100, seed), make.noise(other, 100, seed + 1)
    gap, t, p = significance.paired_sharpe_test(first, second)
    assert gap == pytest.approx(one - other, abs=1e-9)
    assert significance.paired_sharpe_test(second * leverage, first) == pytest.approx((-gap, -t, p), abs=1e-9)


def test_the_luckiest_sharpe_is_the_mean_best_of_simulated_trials():
    nets = no_signal("normal", markets=20 * 300, days=252)
    best = (nets.mean() / nets.std() * 252**0.5).to_numpy().reshape(300, 20).max(axis=1)
    assert significance.luckiest_sharpe(252, 20) == pytest.approx(best.mean(), abs=0.1)


@pytest.mark.parametrize("trials", [1, 2, 100])
def test_the_deflated_sharpe_matches_the_published_formula(make, trials):
    net = make.series(0.011 - np.random.default_rng(0).exponential(0.01, 1000))
    daily, hurdle = net.mean() / net.std(), significance.luckiest_sharpe(1000, trials) / 252**0.5
    spread = math.sqrt(1 - stats.skew(net) * daily + (stats.kurtosis(net, fisher=False) - 1) / 4 * daily**2)
    z = stats.norm.ppf(significance.deflated_sharpe(net, trials))
    assert z == pytest.approx((daily - hurdle) * math.sqrt(999) / spread, rel=1e-3)


@pytest.mark.parametrize("values", [[], [0.01, -0.02], [0.001] * 100])
def test_short_or_constant_returns_give_no_answer(make, values):
    net = make.series(values)
    answers = [*significance.sharpe_interval(net), significance.deflated_sharpe(net, 3), significance.mean_test(net).p]
    assert np.isnan([*answers, significance.bonferroni(significance.paired_sharpe_test(net, net).p, 3)]).all()
