"""Simulated markets with halts, crashes, bad ticks, delistings and reused tickers."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ANY_STOCK, market_of, score_table

from switchnet.feeds.calendar import nyse_days
from switchnet.models.baselines import Formula
from switchnet.reports.stats.holdings import holdings, opening_equity
from switchnet.reports.stats.reconcile import ledger_fault
from switchnet.strategies.backtest import backtest
from switchnet.strategies.terms import Terms

from .slow_books import slow_ledger

DATES = pd.DatetimeIndex(nyse_days(np.datetime64("2019-01-22"), np.datetime64("2020-12-31")).astype("datetime64[ns]"))
FIRST = 7  # the row of January's last day
TICKERS = list("ABCDEFGHIJKLMNOP")
CALM = 5  # stocks to which nothing happens, so that there are always enough to rank
ENGINES = ("panel", "feeds")
SEEDS = st.integers(0, 10**6)
TERMS = st.builds(
    Terms,
    quantile=st.just(0.25),
    lag=st.integers(0, 4),
    tranches=st.integers(1, 4),
    borrow_bps=st.sampled_from([0, 300]),
    weighting=st.sampled_from(["deciles", "risk"]),
    target_volatility=st.sampled_from([0, 0.5]),
)


def walks(random, days):
    return 50 * np.exp(random.normal(0, 0.02, (days, len(TICKERS))).cumsum(axis=0))


def rough_market(seed, days=140):
    random = np.random.default_rng(seed)
    closes, delistings = walks(random, days), {}
    volume = np.full(closes.shape, 1e6, "f")
    for _ in range(days // 3):
        day, stock = int(random.integers(1, days)), int(random.integers(CALM, len(TICKERS)))
        pause = slice(day, day + random.choice([1, 2, 4, 5, 12, 59, 60, 70]))
        match random.choice(["halt", "filled", "move", "tick", "tick", "new share", "delisting"]):
            case "halt":
                closes[pause, stock] = np.nan
            case "filled":
                closes[pause, stock], volume[pause, stock] = closes[day - 1, stock], random.choice([0, np.nan])
            case "move":
                closes[day:, stock] *= random.choice([0.02, 0.1, 0.3, 0.6, 1.6, 3, 8])
            case "tick":
                closes[day : day + random.integers(1, 3), stock] *= random.choice([0.01, 0.25, 2, 4.5, 10, 100])
            case "new share":
                closes[day:, stock] *= 250
            case "delisting":  # on the last bar or some days after it; the ticker is reused after the pause
                closes[day + 1 : pause.stop + 1, stock] = np.nan
                delistings[min(int(random.integers(day, pause.stop)), days - 1), stock] = random.choice([-1, -0.3, 0.2])
    return market_of(pd.DataFrame(closes, DATES[:days], TICKERS), dollar_volume=volume, delistings=delistings)


def trade(market, seed, terms, engine):
    days = len(market.dates)
    scores = pd.DataFrame(np.random.default_rng(seed).normal(size=(days, len(TICKERS))), market.dates, TICKERS)
    return backtest(market, score_table(scores), replace(terms, engine=engine), range(FIRST + 1, days))


@settings(max_examples=7)
@given(SEEDS, TERMS)
def test_both_engines_keep_the_books_of_a_slow_ledger_and_pass_the_audit(seed, terms):
    market = rough_market(seed)
    panel, feeds = (trade(market, seed, terms, engine) for engine in ENGINES)
    equity, fills = slow_ledger(market, panel.weights, FIRST, terms)
    for ledger in (panel, feeds):
        assert ledger.returns["equity"].tolist() == pytest.approx(equity, rel=1e-9, abs=1e-4)
        assert list(zip(ledger.fills["date"], ledger.fills["ticker"], strict=True)) == [fill[:2] for fill in fills]
        assert ledger.fills["value"].tolist() == pytest.approx([fill[2] for fill in fills], rel=1e-9, abs=1e-4)
        assert terms.capital * (1 + ledger.returns["net"]).prod() == pytest.approx(equity[-1], rel=1e-9, abs=1e-4)
    for table in ("returns", "weights", "fills", "dropped"):
        pd.testing.assert_frame_equal(getattr(panel, table), getattr(feeds, table), rtol=1e-9, atol=1e-6)
    book = holdings(market, panel.fills, panel.returns)
    gains = (book.shares[:-1] * np.diff(book.marks, axis=0)).sum(axis=1)
    assert gains / opening_equity(panel.returns) == pytest.approx(panel.returns["gross"].to_numpy(), abs=1e-8)
    days = range(FIRST + 1, len(market.dates))
    assert ledger_fault(market, terms, days, panel.returns, panel.weights, panel.fills) is None


@settings(max_examples=6)
@given(SEEDS, TERMS, st.integers(FIRST + 2, 138), st.sampled_from(ENGINES))
def test_scrambling_the_future_changes_no_earlier_weight_or_fill(seed, terms, cut, engine):
    market, other = rough_market(seed), rough_market(seed + 1)
    joined = {
        name: np.concatenate([getattr(market, name)[: cut + 1], getattr(other, name)[cut + 1 :]])
        for name in ("adjusted", "traded", "dollar_volume")
    }
    for panel in (joined["adjusted"], joined["traded"]):  # the calm stocks take a new path, with no jump
        panel[cut + 1 :, :CALM] *= market.adjusted[cut, :CALM] / other.adjusted[cut, :CALM]
    delistings = {key: last for key, last in market.delistings.items() if key[0] <= cut}
    delistings |= {key: last for key, last in other.delistings.items() if key[0] > cut}
    ledgers = [trade(one, seed, terms, engine) for one in (market, replace(market, **joined, delistings=delistings))]
    for table in ("weights", "fills"):
        first, second = (getattr(ledger, table).set_index("date").loc[: DATES[cut]] for ledger in ledgers)
        pd.testing.assert_frame_equal(first, second, check_exact=True)


@settings(max_examples=5)
@given(SEEDS, TERMS)
def test_every_trade_is_at_a_true_price_and_bad_closes_leave_nothing_behind(seed, terms):
    random = np.random.default_rng(seed)
    true = pd.DataFrame(walks(random, 100), DATES[:100], TICKERS)
    seen = true.copy()
    for stock in range(CALM, len(TICKERS)):
        for day in range(random.integers(1, 9), 90, 9):
            factor = random.choice([0.01, 0.25, 0.5, 2, 4.5, 10, 1000])
            seen.iloc[day : day + random.integers(1, 3), stock] *= factor
            seen.iloc[day + 2 : day + random.integers(2, 6), stock] = np.nan
    ledger = trade(market_of(seen), seed, replace(terms, borrow_bps=0), "panel")
    fills = ledger.fills
    assert fills["price"].tolist() == [true.at[fill.date, fill.ticker] for fill in fills.itertuples()]
    held = fills.groupby("ticker")["shares"].sum()
    equity = terms.capital - fills["value"].sum() - fills["cost"].sum() + (held * true.iloc[-1]).sum()
    assert ledger.returns["equity"][true.index[-1]] == pytest.approx(equity)


def test_feeds_that_begin_in_the_middle_of_a_halt_or_a_bad_tick_give_the_panels_books():
    market = rough_market(1, days=len(DATES))
    days = range(DATES.get_loc("2020-09-01"), len(DATES))
    terms = {"quantile": 0.25, "weighting": "risk", "impact": 1, "capital": 1e4}
    panel, feeds = (backtest(market, Formula("momentum", ANY_STOCK), Terms(engine=e, **terms), days) for e in ENGINES)
    for table in ("returns", "weights", "fills"):
        pd.testing.assert_frame_equal(getattr(panel, table), getattr(feeds, table), rtol=1e-9, atol=1e-9)
