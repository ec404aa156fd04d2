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
    assert list(table) == ["side", "shares", "price", "weight", "score"]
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
        ({"as_of": "2017-03-31", "vix": tables(MARKET)["vix"].iloc[:-1]}, "vix is stale"),
        ({"as_of": "2015-12-30"}, "before the run's first decision"),
        ({"as_of": "2017-03-31", "positions": pd.DataFrame({"ticker": ["ZZZ"], "shares": [1]})}, "ZZZ"),
    ]:
        with pytest.raises(switchnet.InputError, match=cause):
            switchnet.orders(run_folder, 1e6, **options)
