"""It is an ordinary strategy: parameters, hooks, `optstrategy`, and errors for what cannot work."""

import backtrader as bt
import numpy as np
import pandas as pd
import pytest
from cerebros import DAYS, MONTH_ENDS, assert_ties_to_backtrader, cerebro_of, feed_of, flat, long_a_short_d, on, trades
from support import score_table

from switchnet import InputError, SwitchingStrategy, Terms, report
from switchnet.backtrader_internals import ArrayFeed

SCORES = pd.DataFrame([[4, 3, 2, 1]] * 3, MONTH_ENDS, list("ABCD"))


def test_target_weights_sees_todays_date_and_indicators_and_may_build_on_the_rule():
    class Halved(SwitchingStrategy):
        def __init__(self):
            self.mean, self.seen = bt.ind.SMA(self.datas[1], period=2), []

        def target_weights(self, scores):
            self.seen.append((self.datetime.date(), self.mean[0], scores.to_dict()))
            return super().target_weights(-scores) / 2

    closes = flat().assign(B=100.0 + np.arange(len(DAYS)))
    strategy = long_a_short_d(cerebro_of(closes), Halved)
    assert strategy.seen[0] == (MONTH_ENDS[0].date(), 103.5, {"A": 4, "B": 3, "C": 2, "D": 1})
    assert strategy.ledger.weights.iloc[:2, 1:].to_numpy().tolist() == [["A", -0.25], ["D", 0.25]]


@pytest.mark.parametrize(
    ("weights", "words"),
    [
        (None, "NoneType"),
        (pd.Series({"Z": 1}), "'Z', which is not"),
        (pd.Series({"A": np.nan}), "not a finite number"),
        (pd.Series([1, 1], ["A", "A"]), "twice"),
    ],
)
def test_weights_that_make_no_book_are_refused(weights, words):
    class Wrong(SwitchingStrategy):
        def target_weights(self, scores):
            return weights

    with pytest.raises(InputError, match=f"on 2021-01-29.*{words}"):
        long_a_short_d(cerebro_of(flat()), Wrong)


def test_todays_scores_and_exposures_can_be_read_in_next():
    seen, daily = [], pd.DataFrame(np.arange(4.0 * len(DAYS)).reshape(-1, 4), DAYS, list("ABCD"))
    reader = on("2021-02-10", lambda self: seen.append(self.scores))
    strategy = long_a_short_d(cerebro_of(flat()), reader, forecaster=score_table(daily))
    assert seen[0].to_dict() == daily.loc["2021-02-10"].to_dict()
    lines = strategy.observers.exposure.lines
    assert [lines.long[0], lines.short[0], lines.net[0], lines.long.array[0]] == pytest.approx([0.5, -0.5, 0, 0])


def test_the_limits_hold_for_a_subclasss_weights_too():
    class Lopsided(SwitchingStrategy):
        def target_weights(self, scores):
            return pd.Series({"A": 0.5, "B": 0.1})

    weights = long_a_short_d(cerebro_of(flat()), Lopsided, max_weight=0.4).ledger.weights
    assert weights["weight"][:2].tolist() == pytest.approx([0.4, 0.2])


def test_cost_and_capital_set_the_broker_for_one_run_and_terms_do_not():
    cerebro = cerebro_of(flat())
    strategy = long_a_short_d(cerebro, cost_bps=100, capital=2000, terms=Terms(lag=2, cost_bps=7))
    assert trades(strategy, "A")[0] == ("02-02", "rebalance", 1000)
    assert (strategy.ledger.fills["cost"][0], strategy.p.lag) == (pytest.approx(10), 2)
    assert_ties_to_backtrader(strategy)
    cerebro.strats.clear()
    again = long_a_short_d(cerebro, terms=Terms(cost_bps=7))
    assert (again.broker.getvalue(), again.p.cost_bps, again.p.capital) == (1000, 0, 1000)


def test_a_ruined_variant_does_not_end_the_others():
    closes = flat()
    closes.loc["2021-02-02":, "D"] = 400
    cerebro = cerebro_of(closes, maxcpus=1, optreturn=False)
    cerebro.optstrategy(SwitchingStrategy, forecaster=[score_table(SCORES)], quantile=0.25, lag=[1, 10])
    (ruined,), (spared,) = cerebro.run()
    assert ruined.ledger.ruined
    assert (spared.ledger.ruined, spared.ledger.returns.index[-1]) == (False, DAYS[-1])


def test_start_and_end_bound_the_trading():
    returns = long_a_short_d(cerebro_of(flat()), start="2021-03-01", end="2021-03-10").ledger.returns
    assert returns.index.equals(pd.bdate_range("2021-03-01", "2021-03-10"))


def test_a_run_that_raises_leaves_the_feeds_and_the_broker_as_they_were():
    closes = flat()
    closes.loc["2021-02-03", "A"], closes.loc["2021-02-04", "B"] = 1, np.nan
    cerebro = cerebro_of(closes)
    before = set(vars(cerebro.broker))
    with pytest.raises(ZeroDivisionError):
        long_a_short_d(cerebro, on("2021-02-10", lambda self: 1 / 0))
    np.testing.assert_array_equal([feed.close.array for feed in cerebro.datas], closes.T)
    assert set(vars(cerebro.broker)) == before
    assert not cerebro.broker.p.coc
    cerebro.strats.clear()
    assert len(long_a_short_d(cerebro).ledger.fills) == 2


class Stream(ArrayFeed):
    """A live feed, which has nothing to give for some rounds after each bar."""

    def islive(self):
        return True

    def start(self):
        super().start()
        self.rounds = 0

    def _load(self):
        self.rounds += 1
        day, turn = divmod(self.rounds, 4)
        if day >= len(DAYS):
            return False
        due = turn == 1 + "ABCD".index(self._name) % 2 and DAYS[day].toordinal() in self._columns["datetime"]
        return super()._load() if due else None


def test_live_feeds_are_waited_for_and_one_that_skips_a_day_is_halted():
    closes = flat().mul(1.01 ** np.arange(len(DAYS)), axis=0).assign(D=100.0).drop(pd.Timestamp("2021-02-15"))
    ledgers = []
    for kind in (ArrayFeed, Stream):
        cerebro = bt.Cerebro(stdstats=False)
        for name in closes:
            cerebro.adddata(feed_of(closes[name].drop(DAYS[12:14] if name == "B" else []), kind))
        ledgers.append(long_a_short_d(cerebro, calendar="24/5").ledger)
    pd.testing.assert_frame_equal(ledgers[0].returns, ledgers[1].returns, atol=1e-12)


def second_instance(cerebro):
    cerebro.addstrategy(SwitchingStrategy, model="momentum")


@pytest.mark.parametrize(
    ("options", "change", "parameters", "remedy"),
    [
        ({"oldsync": True}, None, {}, "without oldsync"),
        ({"exactbars": 1}, None, {}, "without exactbars"),
        ({}, second_instance, {}, "Give each a Cerebro"),
        ({}, lambda cerebro: cerebro.addsizer(bt.sizers.AllInSizer), {}, "sizer. Remove it"),
        ({}, lambda cerebro: cerebro.broker.setcommission(margin=10, mult=5), {}, "without margin= and mult="),
        ({}, None, {"quantil": 0.2}, "no parameter 'quantil'. Use quantile"),
        ({}, None, {"quantile": 0.1}, "4 feeds of stocks, and this book needs 10"),
        ({}, None, {"quantile": 2}, "quantile"),
        ({}, None, {"train_years": 2}, "Use model="),
        ({}, None, {"prices": "prices.csv"}, "add_feeds"),
        ({}, None, {"ignore": "Z"}, "no feed has that name"),
        ({}, None, {"index": "SPX"}, "names no feed"),
        ({}, None, {"rank_within": "sector"}, "sectors"),
        ({}, None, {"forecaster": None, "model": ["momentum", "reversal"]}, "one model"),
        ({}, None, {"forecaster": None, "model": "momentum"}, "too little history"),
        ({"preload": False}, None, {"forecaster": None, "model": "linear"}, "never traded.*lower train_years"),
    ],
)
def test_what_cannot_work_is_refused_with_its_remedy(options, change, parameters, remedy):
    cerebro = cerebro_of(flat(), **options)
    if change:
        change(cerebro)
    with pytest.raises(InputError, match=remedy):
        long_a_short_d(cerebro, **parameters)


def test_report_says_what_it_takes():
    with pytest.raises(InputError, match="optreturn=False"):
        report([])
