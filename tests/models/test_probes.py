"""Decay, importance and drivers, on models whose answers are known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import experiment, small_market

from switchnet.models.fits import Ensemble
from switchnet.models.inputs.features import InputSpec
from switchnet.models.probes.decay import HORIZONS, decay
from switchnet.models.probes.importance import drivers, importance, input_groups

MARKET = replace(small_market(stocks=150, steady=0, switch=0), delistings={})


class Planted(Ensemble):
    def __init__(self, formula):
        self.formula = formula

    def logits(self, inputs):
        logits = self.formula(inputs.stock.astype(float), inputs.market)
        return np.stack([logits, 3 * logits + 1])

    def save(self, stem):
        raise NotImplementedError


@pytest.fixture(scope="module")
def trial():
    return experiment(MARKET, model=["linear", "momentum"], steps=1, ensemble=1)


def planted(trial, formula):
    model = trial.forecaster("linear")
    model.fits, model.uses_market = [replace(fit, ensemble=Planted(formula)) for fit in model.fits], True
    return model


def test_decay_ties_with_plain_pandas_and_with_the_rank_ic(trial):
    scored = trial.score(trial.forecaster("momentum"))
    table = decay(trial.walk.bars, scored.scores).set_index("horizon")
    assert table.loc[20, "rank_ic"] == pytest.approx(scored.signal["rank_ic"].mean())
    sample = scored.scores[scored.scores["date"].dt.day < 4]
    table = decay(trial.walk.bars, sample).set_index("horizon")
    scores = sample.pivot(index="date", columns="ticker", values="score")
    closes = pd.DataFrame(MARKET.adjusted, MARKET.dates, MARKET.tickers).ffill()
    place = (scores.rank(axis="columns") - 0.5).div(scores.count(axis="columns"), axis="index")
    for before, horizon in zip((0, *HORIZONS), HORIZONS, strict=False):
        ahead = (closes.shift(-horizon) / closes - 1).reindex_like(scores).dropna(how="all")
        ic = scores.loc[ahead.index].corrwith(ahead, axis="columns", method="spearman").mean()
        gain = ahead - (closes.shift(-before) / closes - 1).reindex_like(ahead)
        spread = (gain[place >= 0.9].mean(axis="columns") - gain[place < 0.1].mean(axis="columns")).mean()
        assert list(table.loc[horizon]) == pytest.approx([ic, spread / (horizon - before)], abs=1e-7)


def test_horizons_past_the_datas_end_are_left_out(trial):
    scores = trial.score(trial.forecaster("momentum")).scores
    assert list(decay(trial.walk.bars, scores[scores["date"] >= MARKET.dates[-11]])["horizon"]) == [1, 5, 10]
    assert decay(trial.walk.bars, scores[scores["date"] == MARKET.dates[-1]]) is None


def test_importance_is_each_groups_share_of_a_linear_models_variance(trial):
    table = importance(planted(trial, lambda stock, _: 2 * stock[:, 3] - stock[:, 25]), trial.walk)
    shares = table.groupby("group")["importance"].mean()
    assert list(shares[["daily returns", "monthly returns"]]) == pytest.approx([0.8, 0.2], abs=0.03)
    assert list(shares[["january", "market variance"]]) == [0, 0]
    assert importance(trial.forecaster("momentum"), trial.walk) is None


def test_importance_follows_a_switch_between_calm_and_stress(trial):
    stressed = np.log(0.2**2)

    def switched(stock, market):
        return stock[:, 3] if market[12] > stressed else stock[:, 25]

    table = importance(planted(trial, switched), trial.walk).pivot(index="date", columns="group", values="importance")
    high = pd.Series(MARKET.vix, MARKET.dates)[table.index] > 20
    assert table.loc[~high, "daily returns"].max() == table.loc[high, "monthly returns"].max() == 0
    assert table.loc[high, "daily returns"].mean() == pytest.approx(1, abs=0.08)
    assert table["market variance"].mean() == pytest.approx(2 * high.mean() * (1 - high.mean()), abs=0.15)


def test_groups_cover_every_input_and_count_each_feature():
    spec = InputSpec(features=("value", "size"), market_features=("spread",))
    groups = {group.label: group for group in input_groups(spec)}
    assert [spec.stock_columns[column] for column in groups["feature size"].columns] == ["size"]
    assert [spec.market_columns[column] for column in groups["market feature spread"].columns] == ["spread"]
    columns = [column for group in groups.values() for column in group.columns]
    assert columns == [*range(len(spec.stock_columns)), *range(len(spec.market_columns))]


def test_drivers_are_a_linear_models_terms_and_split_a_product_evenly(trial):
    inputs = trial.walk.dataset(InputSpec()).inputs(trial.walk.scored[5])
    stock, slopes = inputs.stock.astype(float), np.random.default_rng(0).normal(size=33)
    parts = drivers(planted(trial, lambda stock, _: stock @ slopes).fits[0], inputs, 7)
    assert parts == pytest.approx(slopes * (stock[7] - stock.mean(axis=0)) / (stock @ slopes).std())
    product = stock[:, 0] * stock[:, 20]
    row, score = product.argmax(), (product.max() - product.mean()) / product.std()
    parts = drivers(planted(trial, lambda stock, _: stock[:, 0] * stock[:, 20]).fits[0], inputs, row)
    assert parts.sum() == pytest.approx(score)
    assert list(parts[[0, 20]]) == pytest.approx([score / 2, score / 2], rel=0.1)
