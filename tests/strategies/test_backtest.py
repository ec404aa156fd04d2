"""The books, by hand and across the two engines."""

import backtrader as bt
import numpy as np
import pandas as pd
import pytest
from support import experiment, market_of, rebuild_equity, score_table, small_market

from switchnet.strategies.backtest import backtest, build_cerebro
from switchnet.strategies.terms import Terms

DAYS = pd.bdate_range("2021-01-25", "2021-05-14")
SMALL = small_market(stocks=20, last="2016-03-15")
JANUARY, FEBRUARY = pd.Timestamp("2021-01-29"), pd.Timestamp("2021-02-26")


@pytest.fixture(params=["panel", "feeds"])
def trade(request):
    """Long A and short D from January's end, with $1,000; B and C keep the calendar."""

    def run(prices, scores=None, facts=None, **terms):
        scores = pd.DataFrame(scores or {JANUARY: [4, 3, 2, 1]}, prices.columns).T
        terms = Terms(**{"quantile": 0.25, "capital": 1000, "cost_bps": 0, "engine": request.param} | terms)
        return backtest(market_of(prices, **facts or {}), score_table(scores), terms, range(5, len(DAYS)))

    return run


@pytest.fixture
def prices():
    return pd.DataFrame(100.0, DAYS, list("ABCD"))


@pytest.mark.parametrize(("lag", "filled", "equity"), [(0, "01-29", 1099.5), (1, "02-01", 1000 / 2.2 * 1.2 + 499.5)])
def test_orders_are_sized_and_filled_at_the_close_of_the_lag(trade, prices, lag, filled, equity):
    prices.loc["2021-02-01", "A"], prices.loc["2021-02-02":, "A"] = 110, 120
    ledger = trade(prices, lag=lag, cost_bps=5)
    assert set(ledger.fills["date"]) == {pd.Timestamp(f"2021-{filled}")}
    assert ledger.fills[["value", "cost"]].to_numpy().ravel() == pytest.approx([500, 0.25, -500, 0.25])
    assert ledger.returns.index[0] == pd.Timestamp("2021-02-01")
    assert ledger.returns["equity"].iloc[-1] == pytest.approx(equity)
    assert 1000 * (1 + ledger.returns["net"]).prod() == pytest.approx(equity)


@pytest.mark.parametrize("order", [[4, 3, 2, 1], [1, 2, 3, 4]])
def test_a_reversed_book_is_held_in_full_in_either_ticker_order(trade, prices, order):
    ledger = trade(prices, {JANUARY: order, FEBRUARY: order[::-1]})
    held = ledger.fills.groupby("ticker")["value"].sum()
    assert held.tolist() == pytest.approx([-500, 500] if order[0] == 4 else [500, -500])


@pytest.mark.parametrize("name", ["A", "D"])
def test_a_stock_whose_bars_stop_is_closed_once_on_the_sixtieth_day(trade, prices, name):
    prices.loc["2021-02-05", name], prices.loc["2021-02-08":, name] = 90, np.nan
    ledger = trade(prices, cost_bps=10)
    (last,) = ledger.fills[ledger.fills["reason"] == "delisted"].itertuples()
    assert (last.date, last.ticker) == (pd.Timestamp("2021-04-30"), name)
    assert (abs(last.value), last.cost) == pytest.approx((450, 0.45))
    assert np.isfinite(ledger.returns.to_numpy()).all()


@pytest.mark.parametrize("last_return", [-0.3, -1])
def test_a_delisting_return_is_booked_that_day(trade, prices, last_return):
    prices.loc["2021-02-08":, "A"] = np.nan
    ledger = trade(prices, facts={"delistings": {(10, 0): last_return}})
    assert ledger.returns.loc["2021-02-08", ["net", "long", "short"]].tolist() == pytest.approx(
        [last_return / 2] * 2 + [0]
    )
    assert ledger.returns.loc["2021-02-08":, "long_exposure"].eq(0).all()


def total(ledger):
    return (1 + ledger.returns["net"]).prod() - 1


def trades_in(ledger, ticker):
    fills = ledger.fills[ledger.fills["ticker"] == ticker]
    return [(f"{fill.date:%m-%d}", fill.reason, pytest.approx(fill.value)) for fill in fills.itertuples()]


def test_an_order_that_meets_no_bar_is_filled_on_the_next(trade, prices):
    prices.loc["2021-02-01":"2021-02-02", "A"] = np.nan
    ledger = trade(prices)
    assert trades_in(ledger, "A") == [("02-03", "retried", 500)]
    assert ledger.dropped.empty


@pytest.mark.parametrize("facts", [{}, {"delistings": {(7, 0): -0.3}}], ids=["replaced", "exited"])
def test_an_order_that_can_never_be_filled_is_logged(trade, prices, facts):
    prices.loc["2021-02-01":"2021-03-05", "A"] = np.nan
    prices["E"] = 100.0
    ledger = trade(prices, {JANUARY: [4, 3, 2, 1, 2], FEBRUARY: [3, 4, 2, 1, 2]}, facts)
    assert not trades_in(ledger, "A")
    assert ledger.dropped.to_numpy().tolist() == [[pd.Timestamp("2021-02-01"), "A", 0.5]]


@pytest.mark.parametrize("volume", [None, 0, np.nan], ids=["no rows", "no volume", "blank volume"])
def test_a_halted_stock_is_sold_at_the_price_after_the_halt(trade, prices, volume):
    halt, facts = (DAYS >= "2021-02-15") & (DAYS <= "2021-03-09"), {}
    prices["E"], prices.loc["2021-03-10":, "A"] = 100.0, 80
    if volume is None:
        prices.loc[halt, "A"] = np.nan
    else:
        facts["dollar_volume"] = np.full(prices.shape, 1e6, "f")
        facts["dollar_volume"][halt, 0] = volume
    ledger = trade(prices, {JANUARY: [4, 3, 2, 1, 2], FEBRUARY: [3, 4, 2, 1, 2]}, facts)
    assert trades_in(ledger, "A") == [("02-01", "rebalance", 500), ("03-10", "retried", -400)]
    assert total(ledger) == pytest.approx(-0.1)


def test_a_purchase_is_filled_although_the_sale_that_would_pay_for_it_must_wait(trade, prices):
    prices["E"], prices.loc["2021-02-15":, "A"] = 100.0, np.nan
    prices.loc["2021-03-01":, "C"] = np.nan  # the new short, whose proceeds do not come either
    ledger = trade(prices, {JANUARY: [4, 3, 2, 1, 2], FEBRUARY: [3, 4, 1, 2, 2]}, cost_bps=10)
    assert [fill[:2] for fill in trades_in(ledger, "B")] == [("03-01", "rebalance")]


def test_a_delisting_return_after_a_halt_is_booked(trade, prices):
    prices.loc["2021-02-08":, "A"] = np.nan
    assert total(trade(prices, facts={"delistings": {(50, 0): -0.6}})) == pytest.approx(-0.3)


@pytest.mark.parametrize(
    ("last_day", "delistings", "earned"), [(12, {}, -0.45), (12, {(12, 0): -0.3}, -0.465), (79, {}, -0.45)]
)
def test_a_crash_that_nothing_contradicts_is_booked(trade, prices, last_day, delistings, earned):
    prices.iloc[last_day, 0], prices.iloc[last_day + 1 :, 0] = 10, np.nan
    assert total(trade(prices, facts={"delistings": delistings})) == pytest.approx(earned)


def test_a_bad_tick_is_never_booked_and_a_real_crash_is(trade, prices):
    prices.loc["2021-02-03", "D"], prices.loc["2021-02-10":, "A"] = 1, 10
    net = trade(prices).returns["net"]
    assert net[net != 0].to_dict() == pytest.approx({pd.Timestamp("2021-02-12"): -0.45})


@pytest.mark.parametrize("price", [1, 25, 150, 400, 50_000])
@pytest.mark.parametrize("first", ["2021-02-01", "2021-02-10", "2021-03-01"])
def test_two_bad_closes_leave_no_profit_no_ruin_and_no_other_position_resized(trade, prices, first, price):
    prices.loc[pd.bdate_range(first, periods=2), "D"] = price
    ledger = trade(prices, {JANUARY: [4, 3, 2, 1], FEBRUARY: [4, 3, 2, 1]})
    assert total(ledger) == pytest.approx(0, abs=1e-12)
    assert ledger.returns["equity"].min() > 0
    assert ledger.returns.iloc[-1][["long_exposure", "short_exposure"]].tolist() == pytest.approx([0.5, -0.5])


def test_a_new_shares_price_is_no_return_and_the_old_position_ends(trade, prices):
    prices.loc["2021-02-10":, "D"] *= 250
    ledger = trade(prices)
    assert trades_in(ledger, "D") == [("02-01", "rebalance", -500), ("02-12", "delisted", 500)]
    assert not ledger.returns["net"].any()


def test_a_decision_is_not_filled_in_the_next_company_to_use_the_ticker(trade, prices):
    ledger = trade(prices, facts={"delistings": {(5, 0): 0.0}}, lag=3)
    assert not trades_in(ledger, "A")


def test_ruin_ends_the_backtest_once_the_price_is_trusted(trade, prices):
    prices.loc["2021-02-10":, "D"] = 400
    ledger = trade(prices, {JANUARY: [4, 3, 2, 1], FEBRUARY: [1, 2, 3, 4]})
    assert ledger.ruined
    assert ledger.returns.index[-1] == pd.Timestamp("2021-02-12")
    assert ledger.returns["equity"].iloc[-1] == pytest.approx(-500)


def test_a_year_of_borrowing_costs_the_yearly_fee_where_every_day_trades():
    dates = pd.date_range("2020-01-01", "2022-01-01")
    scores = score_table(pd.DataFrame([[4, 3, 2, 1]], [pd.Timestamp("2020-12-31")], list("ABCD")))
    terms = Terms(quantile=0.25, capital=1000, cost_bps=0, borrow_bps=200)
    ledger = backtest(market_of(pd.DataFrame(100.0, dates, list("ABCD"))), scores, terms, range(366, len(dates)))
    assert ledger.returns["equity"].iloc[-1] == pytest.approx(1000 - 0.02 * 500)


def test_borrow_accrues_each_night_on_market_value(trade, prices):
    prices.loc["2021-02-02":, "D"] = 120
    paid = -trade(prices, borrow_bps=252).returns["equity"].diff()
    assert paid["2021-02-02":"2021-02-04"].tolist() == pytest.approx([100 + 0.05, 0.06, 0.06])


def test_impact_grows_with_the_square_root_of_the_trade(trade, prices):
    prices = prices.mul(1.02 ** np.arange(len(DAYS)), axis=0)
    fills = trade(prices, facts={"dollar_volume": np.full(prices.shape, 50_000, "f")}, impact=0.5).fills
    assert fills["cost"].tolist() == pytest.approx([0.5 * 0.02 * 0.1 * 500] * 2)


@pytest.mark.parametrize(("long", "short", "cash"), [(0.25, 0, 750), (2, 0.5, -500), (0.5, 0.5, 0)])
def test_cash_earns_or_pays_the_risk_free_rate_unless_the_book_is_dollar_neutral(trade, prices, long, short, cash):
    facts = {"factors": pd.DataFrame({"rf": 1e-4}, DAYS)}
    returns = trade(prices, facts=facts, long=long, short=short, lag=0).returns
    nights = np.arange(1, len(returns) + 1)
    assert returns["equity"].tolist() == pytest.approx(1000 + cash * (1.0001**nights - 1))
    assert (1000 * (1 + returns["net"]).cumprod()).tolist() == pytest.approx(returns["equity"].tolist())
    assert ("interest" in returns) == (long != short)
    assert returns[["gross", "cost"]].abs().max().tolist() == pytest.approx([0, 0], abs=1e-14)


def test_a_trade_that_has_outgrown_the_volume_since_its_decision_is_spread_over_days(trade, prices):
    prices["E"], prices.loc["2021-03-01":, "A"] = 100.0, 130
    facts = {"dollar_volume": np.full(prices.shape, 1024, "f")}
    ledger = trade(prices, {JANUARY: [4, 3, 2, 1, 2], FEBRUARY: [3, 4, 2, 1, 2]}, facts, max_participation=0.5)
    assert trades_in(ledger, "A")[1:] == [("03-01", "rebalance", -512), ("03-02", "retried", -138)]


def assert_same_books(first, second):
    for table in ("returns", "weights", "fills", "dropped"):
        pd.testing.assert_frame_equal(getattr(first, table), getattr(second, table), rtol=1e-9, atol=1e-9)


def test_the_engines_agree_on_a_network_and_the_fills_rebuild_the_equity():
    market = SMALL
    trial = experiment(market, model="switching", steps=5, ensemble=1)
    arguments = market, trial.forecaster("switching")
    panel, feeds = (backtest(*arguments, Terms(engine=e, quantile=0.4), trial.job.days) for e in ("panel", "feeds"))
    assert_same_books(panel, feeds)
    equity = rebuild_equity(panel.fills, pd.DataFrame(market.adjusted, market.dates, list(market.tickers)), 1e6)
    assert panel.returns["equity"].to_numpy() == pytest.approx(equity[panel.returns.index].to_numpy(), rel=1e-9)


@pytest.mark.parametrize("engine", ["panel", "feeds"])
def test_backtraders_own_analyzers_see_the_ledgers_returns(engine):
    trial = experiment(SMALL, model="momentum")
    terms = Terms(engine=engine, borrow_bps=50)
    cerebro = build_cerebro(trial.job.market, trial.forecaster("momentum"), terms, trial.job.days)
    cerebro.addanalyzer(bt.analyzers.TimeReturn, timeframe=bt.TimeFrame.Days, _name="daily")
    cerebro.addanalyzer(bt.analyzers.DrawDown, _name="fall")
    cerebro.addanalyzer(bt.analyzers.SharpeRatio, _name="sharpe")
    (strategy,) = cerebro.run()
    returns, theirs = strategy.ledger.returns, pd.Series(strategy.analyzers.daily.get_analysis())
    assert theirs[returns.index].to_numpy() == pytest.approx(returns["net"].to_numpy(), abs=1e-12)
    fall = 1 - returns["equity"] / returns["equity"].cummax().clip(lower=1e6)
    assert strategy.analyzers.fall.get_analysis().max.drawdown == pytest.approx(100 * fall.max())
    assert strategy.analyzers.sharpe.get_analysis()["sharperatio"] is not None
