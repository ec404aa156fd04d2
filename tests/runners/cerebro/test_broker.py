"""Whatever else is done to the account, the ledger is the broker's."""

import backtrader as bt
import numpy as np
import pandas as pd
import pytest
from cerebros import DAYS, MONTH_ENDS, assert_ties_to_backtrader, cerebro_of, feed_of, flat, long_a_short_d, on, trades
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support import score_table

from switchnet import InputError, SwitchingStrategy, report

STOCKS = list("ABCDEFGH")


def meddle(strategy, random):
    """Now and then an order of any kind, in a stock or in the hedge, or a change of cash."""
    feed = strategy.datas[random.integers(len(strategy.datas))]
    send, size = random.choice([strategy.buy, strategy.sell]), random.uniform(1, 300)
    near = feed.close[0] * random.uniform(0.98, 1.02)
    match random.integers(10):
        case 0:
            strategy.close(feed)
        case 1:
            send(feed, size=size)
        case 2:
            send(feed, size=size, price=near, exectype=bt.Order.Limit)
        case 3:
            send(feed, size=size, price=near, exectype=bt.Order.Stop)
        case 4:
            send(feed, size=size, exectype=bt.Order.Close)
        case 5:
            strategy.buy_bracket(feed, size=size, price=near, stopprice=0.97 * near, limitprice=1.03 * near)
        case 6:
            strategy.broker.add_cash(random.uniform(-5e4, 2e5))


class Neighbour(bt.Strategy):
    params = (("seed", 0),)

    def start(self):
        self.random = np.random.default_rng(self.p.seed)

    def next(self):
        meddle(self, self.random)


class Meddler(SwitchingStrategy):
    params = (("luck", 0),)

    def start(self):
        self.random = np.random.default_rng(self.p.luck)

    def next(self):
        meddle(self, self.random)


class Witness(bt.Analyzer):
    """What the broker holds at each close."""

    def start(self):
        self.days = {}

    def next(self):
        broker = self.strategy.broker
        held = {feed._name: broker.getposition(feed).size for feed in self.datas}
        self.days[self.strategy.datetime.datetime()] = held | {"equity": broker.getvalue()}


def rough_cerebro(random, **options):
    closes = pd.DataFrame(100 * np.exp(random.normal(0, 0.02, (len(DAYS), 9)).cumsum(0)), DAYS, [*STOCKS, "HEDGE"])
    opens = closes * random.uniform(0.99, 1.01, closes.shape)
    lines = {"open": opens, "high": np.maximum(opens, closes) * 1.01, "low": np.minimum(opens, closes) * 0.99}
    lines["volume"] = closes * 0 + random.uniform(2000, 20_000, closes.shape)
    closes.iloc[random.integers(8, 50, 3), 0] = np.nan
    closes.iloc[random.integers(8, len(DAYS)), 1] /= 100
    return cerebro_of(closes, lines=lines, cash=1e6, **options)


@settings(max_examples=5)
@example(1, {"leverage", "slip", "filler", "coc"})
@given(st.integers(0, 10**6), st.sets(st.sampled_from(["leverage", "slip", "filler", "coc"])))
def test_the_ledger_is_the_brokers_on_every_day_whoever_trades(seed, has):
    random = np.random.default_rng(seed)
    cerebro = rough_cerebro(random, **{key: random.random() < 0.5 for key in ("runonce", "preload", "quicknotify")})
    broker, lot = cerebro.broker, random.choice([1, 5])
    broker.setcommission(commission=0.001, leverage=3 if "leverage" in has else 1, interest=random.choice([0, 0.05]))
    if lot > 1:
        broker.setcommission(commission=2, margin=20, mult=lot, name="HEDGE")
    broker.set_coc("coc" in has)
    broker.set_slippage_perc(0.002 * ("slip" in has))
    broker.set_filler(bt.broker.fillers.FixedBarPerc(perc=10) if "filler" in has else None)
    scores = score_table(pd.DataFrame(random.normal(size=(3, len(STOCKS))), MONTH_ENDS, STOCKS))
    cerebro.addstrategy(Meddler, forecaster=scores, quantile=0.25, ignore="HEDGE", borrow_bps=200, luck=seed + 1)
    cerebro.addstrategy(Neighbour, seed=seed)
    cerebro.addanalyzer(bt.analyzers.TimeReturn, timeframe=bt.TimeFrame.Days, fund=True, _name="daily")
    cerebro.addanalyzer(Witness, _name="witness")
    strategy = cerebro.run()[0]

    ledger, seen = strategy.ledger, pd.DataFrame(strategy.analyzers.witness.days).T
    returns, fills = ledger.returns, ledger.fills
    assert_ties_to_backtrader(strategy)
    np.testing.assert_allclose(returns["equity"], seen["equity"][returns.index], rtol=1e-11)
    bought = fills.pivot_table("shares", "date", "ticker", "sum").reindex(index=seen.index, columns=seen.columns[:-1])
    held = seen.iloc[:, :-1].assign(HEDGE=seen["HEDGE"] * lot)
    np.testing.assert_allclose(bought.fillna(0).cumsum(), held, atol=1e-7)
    assert {"rebalance", "outside"} <= set(fills["reason"])
    assert returns["cost"].between(-1e-3, 1e-2).all()  # it is what the gains leave unexplained


def test_a_stop_is_filled_at_the_next_open_and_the_rebalance_starts_from_what_it_left():
    closes = flat()
    opens = closes.assign(A=90.0)
    strategy = long_a_short_d(cerebro_of(closes, lines={"open": opens}), on("2021-02-26", lambda self: self.close("A")))
    assert trades(strategy, "A")[:3] == [
        ("02-01", "rebalance", 500),
        ("03-01", "outside", -450),
        ("03-01", "rebalance", 475),
    ]
    day = strategy.ledger.returns.loc["2021-03-01"]
    assert day[["long", "short", "cost", "long_exposure"]].tolist() == pytest.approx([-0.05, 0, 0, 0.5])


def test_a_hedge_is_left_alone_and_its_gain_is_its_sides():
    cerebro, index = cerebro_of(flat()), pd.Series(np.where(DAYS < "2021-03-10", 50.0, 40), DAYS, name="index")
    cerebro.adddata(feed_of(index))
    strategy = long_a_short_d(cerebro, on("2021-01-26", lambda self: self.sell("index", size=2)))
    assert trades(strategy, "index") == [("01-27", "outside", -100)]
    returns = strategy.ledger.returns
    assert returns.index[0] == pd.Timestamp("2021-01-27")
    assert returns.loc["2021-03-10", ["short", "short_exposure"]].tolist() == pytest.approx([0.02, -580 / 1020])


@pytest.mark.parametrize("add", [lambda broker: broker.add_cash(1000), lambda broker: broker.setcash(2000)])
def test_added_cash_is_no_return_and_is_invested(add):
    strategy = long_a_short_d(cerebro_of(flat()), on("2021-02-10", lambda self: add(self.broker)))
    returns = strategy.ledger.returns
    assert not returns["net"].any()
    assert returns["deposit"][returns["deposit"] != 0].to_dict() == {pd.Timestamp("2021-02-11"): 1000}
    assert trades(strategy, "A") == [("02-01", "rebalance", 500), ("03-01", "rebalance", 500)]


def test_the_report_has_a_stops_loss_and_survives_a_hedge_added_cash_and_an_index_that_ends():
    def meddle(self):
        self.close("A"), self.sell("index", size=1), self.broker.add_cash(1000)

    cerebro = cerebro_of(flat(), lines={"open": flat().assign(A=90.0)})
    cerebro.adddata(feed_of(pd.Series(50.0, DAYS[:-10], name="index")))
    run = report(long_a_short_d(cerebro, on("2021-02-10", meddle)))
    assert run.models["scores"].stocks.set_index("ticker")["long"].to_dict() == pytest.approx({"A": -0.025, "D": 0})
    assert run.summary["total_return"].item() == pytest.approx(-0.025)
    assert run.market["benchmark"].eq(0).all()
    assert "stale on 5 days" in " ".join(run.warnings)


def test_a_margin_account_holds_the_same_book():
    closes, ledgers = flat().mul(1.01 ** np.arange(len(DAYS)), axis=0).assign(D=100.0), []
    for leverage in (1, 4):
        cerebro = cerebro_of(closes)
        cerebro.broker.setcommission(commission=0.001, leverage=leverage)
        ledgers.append(long_a_short_d(cerebro).ledger)
    pd.testing.assert_frame_equal(ledgers[0].returns, ledgers[1].returns, atol=1e-12)


def test_what_the_volume_leaves_unfilled_is_tried_again():
    cerebro = cerebro_of(flat(), lines={"volume": flat()})
    cerebro.broker.set_filler(bt.broker.fillers.FixedSize(size=2))
    filled = [("02-01", "rebalance", 200), ("02-02", "retried", 200), ("02-03", "retried", 100)]
    assert trades(long_a_short_d(cerebro), "A") == filled


def test_slippage_is_paid_although_the_bars_have_no_range():
    cerebro = cerebro_of(flat())
    cerebro.broker.set_slippage_perc(0.01)
    assert long_a_short_d(cerebro).ledger.fills["cost"][:2].tolist() == pytest.approx([5, 5])


@pytest.mark.parametrize(("stock", "days", "close"), [("D", slice(10, 12), 400), ("A", slice(-1, None), 10)])
def test_the_broker_follows_the_rules_for_a_close_that_would_ruin_and_for_the_last(stock, days, close):
    closes = flat()
    closes.loc[DAYS[days], stock] = close
    strategy = long_a_short_d(cerebro_of(closes))
    assert_ties_to_backtrader(strategy)
    assert strategy.broker.getvalue() == pytest.approx(1000 if stock == "D" else 550)


def test_a_purchase_that_cash_cannot_cover_is_an_error():
    cerebro = cerebro_of(flat())
    cerebro.adddata(feed_of(pd.Series(100.0, DAYS, name="index")))
    closes_spent = on("2021-01-26", lambda self: self.buy("index", size=9.9))

    class LongOnly(closes_spent):
        def target_weights(self, scores):
            return pd.Series({"A": 1.0})

    with pytest.raises(InputError, match=r"did not fill the order for A.*leverage=2"):
        long_a_short_d(cerebro, LongOnly)


def test_an_order_before_a_feeds_first_bar_is_refused_and_not_filled_at_a_later_price():
    cerebro = cerebro_of(flat())
    cerebro.adddata(feed_of(pd.Series(100.0, DAYS[20:], name="LATE")))
    cerebro.broker.set_coc(True)
    with pytest.raises(InputError, match="order for LATE"):
        long_a_short_d(cerebro, on("2021-01-26", lambda self: self.buy("LATE", size=1)))
