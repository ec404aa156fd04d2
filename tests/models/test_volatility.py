from datetime import date

import numpy as np
import pandas as pd
import pytest

from switchnet.errors import DataError
from switchnet.models.inputs.features import Inputs, InputSpec
from switchnet.models.probes.sensitivity import sensitivities
from switchnet.models.recipes import Training
from switchnet.models.variance.networks import NETWORKS, RECIPE, fit_networks
from switchnet.models.variance.sample import baselines, build_sample, split_sample


def closes(first, last, seed=0):
    """An index whose volatility swings slowly, and a VIX that knows it."""
    dates, random = pd.bdate_range(first, last), np.random.default_rng(seed)
    volatility = 0.2 + 0.12 * np.sin(np.arange(len(dates)) / 40)
    index = 1000 * np.exp(np.cumsum(volatility / np.sqrt(252) * random.standard_normal(len(dates))))
    return pd.Series(index, dates), pd.Series(100 * volatility * random.lognormal(0, 0.03, len(dates)), dates)


@pytest.fixture(scope="module")
def long():
    index, vix = closes("2002-01-01", "2018-12-31")
    return index, vix, build_sample(index, vix)


def test_a_row_holds_the_next_22_days_and_the_past_ones(long):
    index, vix, sample = long
    row = 1234  # the dates are all weekdays, 261 a year
    day = index.index.get_loc(sample.dates[row])
    square = [261 * np.log(index.iloc[d] / index.iloc[d - 1]) ** 2 for d in range(day - 21, day + 23)]
    assert sample.target[row] == pytest.approx(np.mean(square[22:]))
    assert sample.past[row] == pytest.approx([square[21], np.mean(square[17:22]), np.mean(square[:22])])
    assert sample.implied[row] == pytest.approx((vix.iloc[day] / 100) ** 2)
    assert sample.long_run(row)[[0, 22]] == pytest.approx([np.mean(square[:22]), np.mean(square)])


def test_the_papers_years_are_used_and_no_training_target_reaches_the_test(long):
    index, _, sample = long
    split = split_sample(sample)
    first, last = sample.dates[split.train][[0, -1]]
    assert first == pd.Timestamp("2005-01-03")
    assert index.index[index.index.get_loc(last) + 22] == pd.Timestamp("2014-12-31")
    assert list(sample.dates[split.test][[0, -1]]) == [pd.Timestamp("2015-01-01"), pd.Timestamp("2017-12-29")]


@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [
        (date(2016, 3, 1), date(2016, 9, 30), ["2006-03-01", "2016-03-01", "2016-09-30"]),
        (None, date(2015, 6, 30), ["2005-01-03", "2015-01-01", "2015-06-30"]),
    ],
)
def test_start_and_end_bound_the_test_days(long, start, end, expected):
    sample = long[2]
    split = split_sample(sample, start, end)
    assert list(sample.dates[[split.train[0], split.test[0], split.test[-1]]]) == list(pd.to_datetime(expected))


def test_other_years_are_split_ten_to_three_and_too_few_are_refused():
    sample = build_sample(*closes("2019-01-01", "2023-12-31"))
    assert len(split_sample(sample).test) / len(sample.dates) == pytest.approx(3 / 13, abs=0.002)
    with pytest.raises(DataError, match="250 training days"):
        split_sample(sample, date(2020, 6, 1))
    with pytest.raises(DataError, match="share under"):
        build_sample(closes("2019-01-01", "2023-12-31")[0], closes("2010-01-01", "2019-06-30")[1])


@pytest.mark.parametrize(("name", "field"), [("HAR", "past"), ("Least squares", "inputs")])
def test_the_regressions_agree_with_numpy(long, name, field):
    sample = long[2]
    train = split_sample(sample).train
    design = np.column_stack([np.ones(len(sample.dates)), getattr(sample, field)])
    expected = design @ np.linalg.lstsq(design[train], sample.target[train], rcond=1e-7)[0]
    assert baselines(sample, train)[name] == pytest.approx(np.maximum(expected, 0), abs=1e-6)


def test_scrambling_the_test_years_changes_no_fit():
    index, vix = closes("2019-01-01", "2022-12-31")
    opening, other = date(2022, 1, 3), closes("2019-01-01", "2022-12-31", seed=1)
    before = index.index < pd.Timestamp(opening)
    fits = []
    for pair in ((index, vix), (index.where(before, other[0]), vix.where(before, 2 * other[1]))):
        sample = build_sample(*pair)
        split = split_sample(sample, opening)
        networks = fit_networks(sample, split.train, Training(steps=15, ensemble=1, device="cpu"))
        forecasts = baselines(sample, split.train) | {name: fit.forecasts[0] for name, fit in networks.items()}
        fits.append((pd.DataFrame(forecasts), [fit.noise for fit in networks.values()]))
    (honest, noises), (scrambled, same_noises) = fits
    pd.testing.assert_frame_equal(honest[: split.test.start], scrambled[: split.test.start], check_exact=True)
    assert noises == same_noises
    assert (honest[split.test.start :] != scrambled[split.test.start :]).any().all()
    assert honest[list(NETWORKS)][: split.train.stop].corrwith(pd.Series(sample.target)).min() > 0.5


def test_each_network_has_the_layers_of_its_name():
    for name, network in NETWORKS.items():
        squares = [weight for weight in network(1, InputSpec(), RECIPE).parameters() if weight.shape == (1, 41, 41)]
        assert len(squares) == int(name[0])


def test_a_linear_scores_sensitivity_is_the_sum_of_its_weights():
    random = np.random.default_rng(0)
    weights, stock = random.normal(size=(2, 33)), random.normal(size=(50, 33)).astype(np.float32)
    found = sensitivities(lambda inputs: weights @ inputs.stock.T, Inputs(np.arange(50), stock, np.zeros(41)))
    spread = (weights @ stock.T).std(axis=1)
    assert found["daily"] == pytest.approx(weights[:, :20].sum(axis=1) / spread, rel=1e-4)
    assert found["monthly"] == pytest.approx(weights[:, 20:32].sum(axis=1) / spread, rel=1e-4)
