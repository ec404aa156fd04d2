import numpy as np
import pandas as pd
import pytest
from support import QUICK, cli, small_market, tables

import switchnet

DAY = "2016-06-30"
DATA = tables(small_market())


class Days:
    """An estimator that reads yesterday's return and nothing else."""

    def fit(self, inputs, labels):
        return self

    def predict(self, inputs):
        return -np.asarray(inputs)[:, 0]


@pytest.fixture(scope="module")
def short_run():
    models = {"mine": Days(), "momentum": "momentum"}
    return switchnet.run(**DATA, model=models, blend="mine=0.7,momentum=0.3", end="2016-09-30", **QUICK)


def test_it_gives_the_runs_own_score_rank_and_weight_and_parts_that_add_up(run_folder):
    scores = (
        pd.read_parquet(run_folder / "switching/scores.parquet").set_index("date").loc[DAY].set_index("ticker")["score"]
    )
    weights = pd.read_csv(run_folder / "switching/weights.csv").query("date == @DAY").set_index("ticker")["weight"]
    worst = scores.idxmin()
    found = switchnet.explain(run_folder, worst.lower(), as_of=DAY)
    assert (found.ticker, found.score, found.rank, found.universe) == (worst, scores.min(), len(scores), len(scores))
    assert found.weight == weights[worst] < 0
    assert found.drivers["contribution"].sum() == pytest.approx(scores.min(), abs=1e-4)
    printed = cli("explain", run_folder, worst, "--as-of", DAY).output
    for words in (f"{scores.min():+.3f}", f"{len(scores)} of {len(scores)}", "(short)", "monthly returns"):
        assert words in printed
    assert "changed" not in printed


def test_between_decisions_the_weight_is_the_last_ones(run_folder):
    decided = switchnet.explain(run_folder, "SIM00004", as_of=DAY, model="momentum")
    sunday = switchnet.explain(run_folder, "SIM00004", as_of="2016-07-17", model="momentum")
    assert (str(sunday.as_of), str(sunday.decided_on), sunday.weight) == ("2016-07-15", DAY, decided.weight)
    assert f"when SIM00004 ranked {decided.rank} of" in sunday.text() and sunday.drivers is None


def test_an_estimator_is_explained_by_the_one_input_that_it_reads(short_run):
    found = switchnet.explain(short_run, "SIM00004", as_of=DAY)
    parts = found.drivers["contribution"]
    assert parts["day_1"] == pytest.approx(found.score, abs=1e-6) and not parts.drop("day_1").any()
    shares = short_run.models["mine"].importance.groupby("group")["importance"].mean()
    assert shares["daily returns"] > 0.9 and not shares.drop("daily returns").any()
    blend = switchnet.explain(short_run, "SIM00004", as_of=DAY, model="blend")
    assert f"In mine, with a weight of 0.7, SIM00004 ranked {found.rank} of" in blend.text()


def test_after_the_run_it_scores_as_orders_do_until_a_refit_is_due(short_run):
    best = switchnet.orders(short_run, 1e6, as_of="2016-11-30").table.nlargest(1, "score").iloc[0]
    found = switchnet.explain(short_run, best["ticker"], as_of="2016-11-30")
    assert (found.score, found.rank, found.weight) == (pytest.approx(best["score"]), 1, None)
    with pytest.raises(switchnet.InputError, match="no fit of mine for 2017"):
        switchnet.explain(short_run, "SIM00004", as_of="2017-02-28")


def test_a_stock_that_was_not_scored_says_why(run_folder):
    market = small_market()
    gone = min(market.delistings)
    found = switchnet.explain(run_folder, market.tickers[gone[1]], as_of="2017-03-31")
    assert (found.score, found.rank, found.drivers) == (None, None, None)
    assert "was not scored: it was not listed" in found.text()


def test_prices_that_were_restated_since_are_said_to_be(run_folder):
    prices = DATA["prices"].copy()
    prices.loc[(prices["ticker"] == "SIM00004") & (prices["date"] < "2016-06-20"), ["adj_close", "close"]] *= 1.2
    assert "The data has changed" in switchnet.explain(run_folder, "SIM00004", as_of=DAY, prices=prices).text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["NOPE"], "no stock 'NOPE'"),
        (["SIM00004", "--as-of", "2015-06-30"], "before the run's first scores"),
        (["SIM00004", "--as-of", "2019-01-02"], "The prices end on 2017-03-31"),
        (["SIM00004", "--as-of", "30/06/2016"], "Write a date"),
        (["SIM00004", "--model", "linear"], "has no model linear"),
    ],
)
def test_bad_input_exits_with_2(run_folder, arguments, cause):
    result = cli("explain", run_folder, *arguments)
    assert result.exit_code == 2 and cause in result.stderr
