"""`orders`, on one finished run."""

import numpy as np
import pandas as pd
import pytest
from support import QUICK, cli, small_market, tables

import switchnet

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
