"""The books, by hand and across the two engines."""

import backtrader as bt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import experiment, market_of, rebuild_equity, score_table, small_market

from switchnet.strategies.backtest import backtest, build_cerebro
from switchnet.strategies.terms import Terms

DAYS = pd.bdate_range("2021-01-25", "2021-04-09")
JANUARY, FEBRUARY = pd.Timestamp("2021-01-29"), pd.Timestamp("2021-02-26")


@pytest.fixture(params=["panel", "feeds"])
def trade(request):
    """Long A and short D from January's end, with $1,000; B and C keep the calendar."""

    def run(prices, scores=None, facts=None, **terms):
        scores = pd.DataFrame(scores or {JANUARY: [4, 3, 2, 1]}, list("ABCD")).T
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
def test_a_stock_whose_bars_stop_is_closed_once_on_the_fifth_day(trade, prices, name):
    prices.loc["2021-02-05", name], prices.loc["2021-02-08":, name] = 90, np.nan
    ledger = trade(prices, cost_bps=10)
    (last,) = ledger.fills[ledger.fills["reason"] == "delisted"].itertuples()
    assert (last.date, last.ticker) == (pd.Timestamp("2021-02-12"), name)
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


def test_an_order_that_meets_no_bar_is_dropped_and_logged(trade, prices):
    prices.loc["2021-02-01", "A"] = np.nan
    ledger = trade(prices)
    assert ledger.fills["ticker"].tolist() == ["D"]
    assert ledger.dropped[["ticker", "weight"]].to_numpy().tolist() == [["A", 0.5]]


def test_a_bad_tick_is_never_booked_and_a_real_crash_is(trade, prices):
    prices.loc["2021-02-03", "D"], prices.loc["2021-02-10":, "A"] = 1, 10
    net = trade(prices).returns["net"]
    assert net[net != 0].to_dict() == pytest.approx({pd.Timestamp("2021-02-11"): -0.45})


def test_ruin_ends_the_backtest(trade, prices):
    prices.loc["2021-02-10":, "D"] = 400
    ledger = trade(prices, {JANUARY: [4, 3, 2, 1], FEBRUARY: [1, 2, 3, 4]})
    assert ledger.ruined
    assert ledger.returns.index[-1] == pd.Timestamp("2021-02-10")
    assert ledger.returns["equity"].iloc[-1] == pytest.approx(-500)


def test_borrow_accrues_each_night_on_market_value(trade, prices):
    prices.loc["2021-02-02":, "D"] = 120
    paid = -trade(prices, borrow_bps=252).returns["equity"].diff()
    assert paid["2021-02-02":"2021-02-04"].tolist() == pytest.approx([100 + 0.05, 0.06, 0.06])


def test_impact_grows_with_the_square_root_of_the_trade(trade, prices):
    prices = prices.mul(1.02 ** np.arange(len(DAYS)), axis=0)
    fills = trade(prices, facts={"dollar_volume": np.full(prices.shape, 50_000, "f")}, impact=0.5).fills
    assert fills["cost"].tolist() == pytest.approx([0.5 * 0.02 * 0.1 * 500] * 2)


def assert_same_books(first, second):
    for table in ("returns", "weights", "fills", "dropped"):
        pd.testing.assert_frame_equal(getattr(first, table), getattr(second, table), rtol=1e-9, atol=1e-9)


@given(st.integers(0, 10**6), st.integers(0, 3), st.integers(1, 4))
def test_the_engines_agree_on_rough_markets(seed, lag, tranches):
    random, shape = np.random.default_rng(seed), (len(DAYS), 16)
    closes = 50 * np.exp(random.normal(0, 0.03, shape).cumsum(axis=0))
    closes *= random.choice([1, np.nan, 0.01], shape, p=[0.92, 0.06, 0.02]) ** (np.arange(len(DAYS)) > 0)[:, None]
    for stock in range(5):
        closes[(start := random.integers(len(DAYS))) : start + random.integers(3, 20), stock] = np.nan
    prices = pd.DataFrame(closes, DAYS, list("ABCDEFGHIJKLMNOP"))
    market = market_of(prices, delistings={(20, 7): -0.4})
    scores = score_table(pd.DataFrame(random.normal(size=shape), DAYS, prices.columns))
    terms = {"quantile": 0.25, "lag": lag, "tranches": tranches, "borrow_bps": 100}
    terms |= {"weighting": "risk", "target_volatility": 0.1, "neutralize": True} if seed % 2 else {}
    assert_same_books(*(backtest(market, scores, Terms(engine=e, **terms), range(5, 55)) for e in ("panel", "feeds")))


def test_the_engines_agree_on_a_network_and_the_fills_rebuild_the_equity():
    market = small_market()
    trial = experiment(market, model="switching")
    arguments = market, trial.forecaster("switching")
    panel, feeds = (backtest(*arguments, Terms(engine=e, quantile=0.4), trial.job.days) for e in ("panel", "feeds"))
    assert_same_books(panel, feeds)
    equity = rebuild_equity(panel.fills, pd.DataFrame(market.adjusted, market.dates, list(market.tickers)), 1e6)
    assert panel.returns["equity"].to_numpy() == pytest.approx(equity[panel.returns.index].to_numpy(), rel=1e-9)


@pytest.mark.parametrize("engine", ["panel", "feeds"])
def test_backtraders_own_analyzers_see_the_ledgers_returns(engine):
    trial = experiment(small_market(), model="momentum")
    terms = Terms(engine=engine, borrow_bps=50)
    cerebro = build_cerebro(trial.market, trial.forecaster("momentum"), terms, trial.job.days)
    cerebro.addanalyzer(bt.analyzers.TimeReturn, timeframe=bt.TimeFrame.Days, _name="daily")
    cerebro.addanalyzer(bt.analyzers.DrawDown, _name="fall")
    cerebro.addanalyzer(bt.analyzers.SharpeRatio, _name="sharpe")
    (strategy,) = cerebro.run()
    returns, theirs = strategy.ledger.returns, pd.Series(strategy.analyzers.daily.get_analysis())
    assert theirs[returns.index].to_numpy() == pytest.approx(returns["net"].to_numpy(), abs=1e-12)
    fall = 1 - returns["equity"] / returns["equity"].cummax().clip(lower=1e6)
    assert strategy.analyzers.fall.get_analysis().max.drawdown == pytest.approx(100 * fall.max())
    assert strategy.analyzers.sharpe.get_analysis()["sharperatio"] is not None
