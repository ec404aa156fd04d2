"""`--inputs wide`, against plain pandas, and on data that lacks what it would like."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support import ANY_STOCK, experiment, market_of, small_market

from switchnet.errors import DataError
from switchnet.feeds.bars import Bars
from switchnet.feeds.universe import eligible
from switchnet.models.inputs.features import InputSpec, day_inputs, left_out
from switchnet.models.recipes import Recipe

WIDE = Recipe(inputs="wide", label="residual")
MARKET = small_market(stocks=30)
DAY = len(MARKET.dates) - 30


def wide_inputs(bars):
    spec, stocks = InputSpec.for_data(bars, WIDE), eligible(bars, ANY_STOCK)
    return pd.DataFrame(day_inputs(bars, stocks, spec).stock, bars.tickers[stocks], spec.stock_columns)


def normal(values):
    return pd.Series(stats.norm.ppf((values.rank() - 0.5) / values.count()), values.index).fillna(0)


def plain_inputs(closes, volume):
    """Each input before it is ranked, from wide tables that end today."""

    def coming(table, months, days=20):
        then = closes.index[-1] - pd.Timedelta(days=int(months * 365.25 / 12))
        return table[table.index > then].head(days)

    returns = np.log(closes).diff().tail(260)
    market = returns.mean(axis=1)
    beta = returns.apply(lambda own: np.linalg.lstsq(market.to_frame(), own)[0][0])
    rest = returns - np.outer(market, beta)
    rest /= (rest**2).mean() ** 0.5
    logs = np.log(volume.tail(260))
    logs = (logs - logs.mean()).pipe(lambda table: table.sub(table.mean(axis=1), axis=0)).fillna(0)
    surprise = logs - logs.groupby(np.arange(260) // 20).transform("mean")
    surprise /= surprise.std(ddof=0)
    heavy, quiet = rest.where(surprise > 1.75, 0), rest.where(surprise <= 1.75, 0)
    spikes = (surprise - 1).clip(lower=0) ** 2
    spikes /= (spikes**2).mean() ** 0.5
    seasons = [coming(closes, months, 21) for months in (12, 24, 36)]
    return {
        "trend_week": closes.pct_change(5).iloc[-1],
        "trend_month": closes.pct_change(20).iloc[-1],
        "trend_months_2_6": closes.pct_change(100).iloc[-21],
        "trend_months_2_12": closes.pct_change(220).iloc[-21],
        "trend_months_7_12": closes.pct_change(120).iloc[-121],
        "trend_of_high": closes.iloc[-1] / closes.tail(261).max(),
        "trend_up_days": (returns > 0).sum() - (returns < 0).sum(),
        "residual_week": rest.tail(5).sum(),
        "residual_month": rest.tail(20).sum(),
        "residual_months_2_3": rest.tail(60).head(40).sum(),
        "residual_months_2_12": rest.tail(240).head(220).sum(),
        "risk_volatility": (returns**2).mean(),
        "risk_beta": beta,
        "risk_month": (rest.tail(20) ** 2).mean(),
        "risk_best_days": rest.tail(20).apply(lambda own: own.nlargest(3).sum()),
        "risk_skew": (rest**3).mean(),
        "season_year": coming(rest, 12).sum(),
        "season_quarters": sum(coming(rest, months).sum() for months in (3, 6, 9)),
        "season_decade": sum(normal(own.iloc[-1] / own.iloc[0]).astype("f") for own in seasons),
        "abnormal_volume_week": logs.tail(5).mean() - logs.tail(60).mean(),
        "abnormal_volume_month": logs.tail(20).mean() - logs.tail(120).mean(),
        "abnormal_volume_quarter": logs.tail(60).mean(),
        "abnormal_volume_spread": logs.tail(60).std(),
        "heavy_days_month": heavy.tail(20).sum(),
        "heavy_days_quarter": heavy.tail(60).sum(),
        "heavy_days_year": heavy.sum(),
        "quiet_days_week": quiet.tail(5).sum(),
        "quiet_days_month": quiet.tail(20).sum(),
        "quiet_days_quarter": quiet.tail(60).sum(),
        "spikes_quarters": sum(coming(spikes, months).sum() for months in (3, 6, 9, 12)),
        "spikes_year": coming(spikes, 12).sum(),
        "spikes_soon": sum(coming(spikes, months, 8).sum() for months in (3, 6, 9, 12)),
    }


def test_they_follow_the_papers_inputs_and_equal_plain_pandas():
    volume = MARKET.dollar_volume * np.random.default_rng(0).lognormal(0, 0.6, MARKET.adjusted.shape).astype("f")
    ours = wide_inputs(replace(MARKET, dollar_volume=volume).bars.through(DAY))
    closes, volume = (
        pd.DataFrame(panel, MARKET.dates, list(MARKET.tickers)).iloc[: DAY + 1][ours.index]
        for panel in (MARKET.adjusted, volume)
    )
    expected = pd.DataFrame(plain_inputs(closes.ffill(), volume.astype(float))).apply(normal)
    assert list(ours) == InputSpec().stock_columns + list(expected)
    pd.testing.assert_frame_equal(ours[list(expected)], expected, check_dtype=False, check_index_type=False, atol=1e-6)


def test_they_read_no_further_back_than_they_say():
    days = pd.date_range("2005-01-01", periods=4000)  # every day, so ten years are more rows than are read
    bars = market_of(pd.DataFrame(np.random.default_rng(0).lognormal(0, 0.01, (4000, 8)).cumprod(axis=0), days)).bars
    kept = InputSpec.for_data(bars, WIDE).lookback + 1
    recent = {key: value[-kept:] for key, value in vars(bars).items() if value is not None and key != "tickers"}
    recent["age"] = np.minimum(recent["age"], np.arange(1, kept + 1)[:, None])
    pd.testing.assert_frame_equal(wide_inputs(Bars(tickers=bars.tickers, **recent)), wide_inputs(bars))


@given(st.integers(0, 10**6), st.integers(1, 6), st.floats(0, 1))
def test_still_prices_and_missing_volume_give_finite_inputs(seed, stocks, share):
    random, bars = np.random.default_rng(seed), MARKET.bars.through(DAY)
    marks = np.where(random.random(len(bars.tickers)) < share, 10.0, bars.mark)
    volume = np.where(random.random(marks.shape) < share, random.choice([0, np.nan]), bars.dollar_volume)
    rough = replace(bars, mark=marks, dollar_volume=volume.astype("f"))
    assert np.isfinite(
        day_inputs(rough, eligible(bars, ANY_STOCK)[:stocks], InputSpec.for_data(bars, WIDE)).stock
    ).all()


def test_a_stock_without_volume_is_neutral_in_the_inputs_made_of_it():
    bars = MARKET.bars.through(DAY)
    stock, volume = eligible(bars, ANY_STOCK)[0], bars.dollar_volume.copy()
    volume[:, stock] = np.nan
    own = wide_inputs(replace(bars, dollar_volume=volume)).iloc[0]
    assert not own["abnormal_volume_week":].any()
    assert own["trend_week":"season_decade"].any()


def test_data_without_volume_sectors_or_a_decade_says_what_is_left_out():
    bare = replace(MARKET.bars, dollar_volume=None, sectors=None)
    volume, history, sectors = left_out(bare, WIDE)
    assert f"the {wide_inputs(MARKET.bars).shape[1] - wide_inputs(bare).shape[1]} inputs" in volume
    assert "only 3" in history
    assert "no sectors" in sectors
    assert left_out(bare, Recipe()) == []


def test_the_enhanced_preset_scores_such_data_and_warns():
    trial = experiment(replace(MARKET, dollar_volume=None, sectors=None), preset="enhanced", model="switching", steps=2)
    assert trial.forecaster("switching").forecast(trial.walk.bars).scores.std() > 0
    assert sum("left out" in warning or "residual label" in warning for warning in trial.job.warnings) == 2


def test_a_fit_that_read_volume_is_not_scored_without_it():
    with pytest.raises(DataError, match="Add a volume column"):
        day_inputs(replace(MARKET.bars, dollar_volume=None), np.arange(3), InputSpec.for_data(MARKET.bars, WIDE))
