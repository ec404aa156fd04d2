"""`orders`, on one finished run."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import QUICK, cli, small_market, tables

import switchnet

pytestmark = pytest.mark.usefixtures("short_pages")
MARKET = small_market()


def book(run, model, date):
    weights = run.models[model].weights
    return weights[weights["date"] == date].set_index("ticker")["weight"]


@pytest.mark.parametrize("date", ["2015-12-31", "2016-07-29", "2016-12-30"])
def test_orders_on_a_past_day_give_that_days_backtest_book(run_folder, tmp_path, date):
    assert cli("orders", run_folder, "--capital", 5e6, "--as-of", date, "--out", tmp_path / "o.csv").exit_code == 0
    table, expected = (
        pd.read_csv(tmp_path / "o.csv", index_col="ticker"),
        book(switchnet.load_run(run_folder), "switching", date),
    )
    assert list(table)[:5] == ["side", "shares", "price", "weight", "score"]
    assert table["weight"].to_dict() == pytest.approx(expected.to_dict())
    assert table["side"].eq(np.where(table["weight"] > 0, "buy", "short")).all()
    assert ((table["shares"] - table["weight"].abs() * 5e6 / table["price"]).abs() <= 0.5).all()


def test_orders_follow_staggered_books_and_refit_when_a_new_year_is_due(data, tmp_path):
    settings = {"data": data, "model": "linear", "tranches": 4, **QUICK}
    switchnet.run(tmp_path, end="2016-11-30", **settings)
    whole = switchnet.run(**settings)
    for date in ("2016-01-08", "2016-12-30", "2017-01-13"):
        result = switchnet.orders(tmp_path, 1e8, as_of=date)
        assert result.table.set_index("ticker")["weight"].to_dict() == pytest.approx(
            book(whole, "linear", date).to_dict()
        )
        assert any("fitted for 2017" in note for note in result.notes) == (date > "2016-12")


def test_orders_start_from_the_positions_and_honour_the_do_not_short_list(run_folder, tmp_path):
    fresh = switchnet.orders(run_folder, 1e6, as_of="2017-03-31").table
    (long, *_), (short, banned, *_) = (list(fresh[fresh["side"] == side].itertuples()) for side in ("buy", "short"))
    (tmp_path / "held.csv").write_text(f"Symbol,Quantity\n{long.ticker},-7\n{short.ticker},9\n{banned.ticker},-4\n")
    (tmp_path / "ban.txt").write_text(banned.ticker.lower())
    files = {"positions": tmp_path / "held.csv", "no_short": tmp_path / "ban.txt"}
    table = switchnet.orders(run_folder, 1e6, as_of="2017-03-31", **files).table
    trades = {ticker: dict(zip(rows["side"], rows["shares"], strict=True)) for ticker, rows in table.groupby("ticker")}
    assert trades[long.ticker] == {"cover": 7, "buy": long.shares}
    assert trades[short.ticker]["sell"] == 9
    assert trades[banned.ticker] == {"cover": 4}
    assert table.loc[table["side"] == "short", "weight"].sum() == pytest.approx(-0.5)


def test_orders_refuse_stale_data_and_days_before_the_first_fit(run_folder):
    for options, cause in [
        ({}, "prices are stale"),
        ({"as_of": "2017-04-03"}, "prices are stale"),
        ({"as_of": "2017-03-31", "vix": tables(MARKET)["vix"].iloc[:-1]}, "vix. is stale"),
        ({"as_of": "2015-12-30"}, "before the run's first decision"),
        ({"as_of": "2017-03-31", "positions": pd.DataFrame({"ticker": ["ZZZ"], "shares": [1]})}, "ZZZ"),
    ]:
        with pytest.raises(switchnet.InputError, match=cause):
            switchnet.orders(run_folder, 1e6, **options)


DAYS = pd.bdate_range("2021-02-22", "2021-03-31")
TICKERS = [f"S{number:02}" for number in range(20)]
KEYS = pd.MultiIndex.from_product([DAYS, TICKERS], names=["date", "ticker"]).to_frame(index=False)
CLOSE = 100.0 + KEYS.index // 20 % 2
"""100 on the first day, and 101 on the last."""


@pytest.fixture(scope="module")
def ranked(tmp_path_factory):
    """Long S18 and S19, short S00 and S01."""
    folder = tmp_path_factory.mktemp("orders")
    KEYS.assign(close=CLOSE, adj_close=CLOSE / 2).to_csv(folder / "prices.csv", index=False)
    KEYS.assign(other=0, mine=np.tile(range(20), len(DAYS))).to_csv(folder / "scores.csv", index=False)
    switchnet.run(folder / "run", prices=folder / "prices.csv", scores=folder / "scores.csv", columns="score=mine")
    return folder / "run"


def trades(ranked, as_of="2021-03-31", **how):
    table = switchnet.orders(ranked, 404_000, as_of=as_of, **how).table
    return {(row.ticker, row.side): row.shares for row in table.itertuples()}


BOOK = {("S00", "short"): 1000, ("S01", "short"): 1000, ("S18", "buy"): 1000, ("S19", "buy"): 1000}


def test_yahoos_newest_close_is_a_real_price_and_an_earlier_one_is_not(ranked):
    yahoo = KEYS.assign(**{"Close": CLOSE, "Adj Close": CLOSE})
    assert trades(ranked, prices=yahoo) == BOOK
    with pytest.raises(switchnet.InputError, match="traded"):
        trades(ranked, "2021-03-29", prices=yahoo)
    assert trades(ranked, "2021-03-29", prices=yahoo, columns="traded=Close") == BOOK


def test_an_adjusted_close_alone_sizes_no_order(ranked):
    with pytest.raises(switchnet.InputError, match="Add a close column"):
        trades(ranked, prices=KEYS.assign(adj_close=CLOSE / 2))
    assert trades(ranked, prices=KEYS.assign(adj_close=CLOSE / 2, close=CLOSE.where(KEYS.date == DAYS[-1]))) == BOOK


def test_holdings_count_once_and_bans_hold_however_they_are_spelled(ranked, tmp_path):
    (held := tmp_path / "held.csv").write_text(
        "Symbol,LevelOfDetail,Position\nS19,SUMMARY,300\nS19,LOT,300\nS10,SUMMARY,40\nS10,LOT,40\n"
    )
    (banned := tmp_path / "banned.txt").write_text("NYSE:S00\n")
    expected = {("S10", "sell"): 40, ("S01", "short"): 2000, ("S18", "buy"): 1000, ("S19", "buy"): 700}
    assert trades(ranked, positions=held, no_short=banned) == expected


def held(**shares):
    return pd.Series(shares, name="shares")


def test_orders_come_in_lots_above_a_least_value_and_leave_ignored_holdings_alone(ranked):
    assert set(trades(ranked, lot=300).values()) == {900}
    assert switchnet.orders(ranked, 1000, as_of="2021-03-31", lot=0.001).table["shares"].tolist() == [2.475] * 4
    positions = held(S19=995, S18=150, S10=250, S05=30, SPY=70)
    assert trades(ranked, positions=positions, ignore=["spy", "S05", "S00"], lot=100, min_trade=25_000) == {
        ("S01", "short"): 1000,
        ("S18", "buy"): 800,
    }
    with pytest.raises(switchnet.InputError, match="SPX"):
        trades(ranked, positions=positions, ignore=["SPY", "SPX"])


def test_orders_show_the_book_they_lead_to_and_flag_large_trades_and_restated_prices(ranked):
    close = CLOSE.to_numpy() * np.where((KEYS["ticker"] == "S18") & (KEYS["date"] > "2021-03-15"), 1.01, 1)
    prices = KEYS.assign(close=CLOSE, adj_close=close, volume=np.where(KEYS["ticker"] == "S00", 1e4, 1e6))
    run = switchnet.replay(ranked, lag=0, rebalance="weekly")[0]
    result = switchnet.orders(run, 404_000, as_of="2021-03-31", prices=prices, positions=held(S19=-500), min_trade=1)
    assert result.table.drop(columns=["price", "weight", "score", "participation"]).to_numpy().tolist() == [
        ["S00", "short", 1000, 0, -1000, 101_000, 50.5, "large"],
        ["S01", "short", 1000, 0, -1000, 101_000, 50.5, ""],
        ["S19", "cover", 500, -500, 1000, 50_500, 25.25, ""],
        ["S18", "buy", 1000, 0, 1000, 101_000, 50.5, "restated"],
        ["S19", "buy", 1000, -500, 1000, 101_000, 50.5, ""],
    ]
    assert (result.gross, result.net, result.turnover, result.cost) == (1, 0, 1.125, 227.25)
    assert str(result.next_rebalance) == "2021-04-01"  # Good Friday follows
    assert not any("restated" in note or "not those" in note for note in switchnet.orders(run, 1, as_of=DAYS[-1]).notes)


@pytest.mark.parametrize("rules", [{"quantile": 0.2}, {"top": 8, "max_weight": 0.08, "max_participation": 4e-3}])
def test_past_orders_are_the_backtests_trades_under_a_buffer(data, rules):
    banned = pd.Series(MARKET.tickers[::7])
    settings = {
        "model": "momentum",
        "buffer": 0.15,
        "lag": 0,
        "capital": 3e6,
        "no_short": banned,
        "start": "2016-09-01",
    }
    run = switchnet.run(data=data, **settings, **rules)
    result = run.models["momentum"]
    assert (result.weights["weight"][result.weights["ticker"].isin(banned)] > 0).all()
    for day in result.weights["date"].unique()[1::2]:
        before, fills = result.fills[result.fills["date"] < day], result.fills[result.fills["date"] == day]
        shares = before.groupby("ticker")["shares"].sum().round(6)
        capital = result.returns.loc[day, "equity"] + fills["cost"].sum()
        table = switchnet.orders(run, capital, as_of=day, positions=shares[shares != 0], lot=1e-6).table
        value = table["value"].where(table["side"].isin(["buy", "cover"]), -table["value"])
        assert value.groupby(table["ticker"]).sum().to_dict() == pytest.approx(
            fills.set_index("ticker")["value"].to_dict(), abs=1
        )
    unbuffered = switchnet.replay(run, buffer=0)[0].models["momentum"]
    assert result.returns["turnover"].sum() < 0.9 * unbuffered.returns["turnover"].sum()


def test_the_example_optimiser_trades_less_within_its_limits(capsys):
    pytest.importorskip("cvxpy")
    runs = runpy.run_path(str(Path(__file__).parents[2] / "examples/optimiser.py"), run_name="__main__")["runs"]
    plain, own = (runs[name].models["momentum"] for name in ("deciles", "optimiser"))
    assert own.returns["turnover"].sum() < plain.returns["turnover"].sum()
    assert own.weights["weight"].abs().max() <= 0.08 + 1e-12
    assert own.weights.groupby("date")["weight"].sum().abs().max() < 1e-5
    assert "optimiser" in capsys.readouterr().out
