import numpy as np
import pandas as pd
import pytest
from support import cli

from switchnet.errors import SettingsError
from switchnet.runners.commands.check import check

DAYS = pd.bdate_range("2021-03-01", periods=12)


def checked(prices, **how):
    return check(prices=prices, **how)


def test_one_row_is_enough(tmp_path):
    (path := tmp_path / "ibm.csv").write_text("Date,Open,High,Low,Close,Adj Close,Volume\n2021-03-01,1,1,1,9,8,7\n")
    text = checked(path, export=tmp_path / "out.csv").text()
    for words in ("one stock, Yahoo", "adj_close          Adj Close", "2021-03-01 to 2021-03-01", "IBM", "month: none"):
        assert words in text
    assert (tmp_path / "out.csv").read_text() == "date,ticker,total_return\n"


def test_the_export_holds_what_a_backtest_would_book(tmp_path):
    gap = np.nan
    prices = {"BACK": [10, 11, *[gap] * 8, 50, 55], "HALT": [10, gap, 12, *[gap] * 9], "TICK": [10, 0.1, 9, *[9] * 9]}
    result = checked(pd.DataFrame(prices, DAYS), export=tmp_path / "out.csv")
    table = pd.read_csv(tmp_path / "out.csv").query("total_return != 0").round(9)
    assert table.to_numpy().tolist() == [
        ["2021-03-02", "BACK", 0.1],
        ["2021-03-15", "BACK", round(50 / 11 - 1, 9)],
        ["2021-03-16", "BACK", 0.1],
        ["2021-03-03", "HALT", 0.2],
        ["2021-03-03", "TICK", -0.1],
    ]
    assert result.suspects.round({"move": 9}).to_numpy().tolist() == [
        [DAYS[1], "TICK", -0.99, "did not last, not booked"],
        [DAYS[10], "BACK", round(50 / 11 - 1, 9), "large move, booked"],
    ]


def test_it_says_that_adjusted_prices_get_no_price_filter():
    assert "not filtered by price" in checked(pd.DataFrame({"A": 10.0}, DAYS)).text()


def test_a_mistyped_option_gets_a_message(data):
    result = cli("check", "--data", data, "--columns", "adj_close")
    assert result.exit_code == 2 and "ROLE=HEADER" in result.output


def test_prices_that_a_run_would_refuse_are_still_reported():
    result = checked(pd.DataFrame({"A": [80] * 6 + [40] * 6, "B": 10}, DAYS))
    assert result.suspects.to_numpy().tolist() == [[DAYS[6], "A", -0.5, "looks like a split"]]
    assert "A run would refuse these prices:\n- The prices table: the prices are not adjusted" in result.text()


def test_eligible_names_and_the_first_test_month_follow_the_history():
    days = pd.bdate_range("2010-01-04", "2014-06-30")
    level = 1 + np.arange(len(days)) / 1e4
    prices = pd.DataFrame(
        {"OLD": 20 * level, "PENNY": level, "NEW": np.where(days.year > 2011, 30 * level, np.nan)}, days
    )
    result = checked(prices.assign(**{f"TWIN{k}": prices.OLD for k in range(10)})[5:], train_years=2, min_price=5)
    assert result.years.to_dict("list") == {"stocks": [12, 12, 13, 13, 13], "eligible": [0, 11, 12, 12, 12]}
    assert result.first_test_month == pd.Period("2013-01")


def test_the_export_never_lands_on_the_data(tmp_path):
    (path := tmp_path / "a.csv").write_text(text := "date,close\n2021-03-01,9\n")
    for prices, export in ((path, path), (tmp_path, tmp_path / "out.csv")):
        with pytest.raises(SettingsError, match="an input"):
            checked(prices, export=export)
    assert path.read_text() == text


def test_the_command_needs_only_prices_and_names_their_absence(data, tmp_path):
    result = cli("check", "--prices", data / "prices.csv", "--train-years", 1, "--export", tmp_path / "out.csv")
    assert "First possible test month: 2016-01" in result.output
    assert (tmp_path / "out.csv").read_text().startswith("date,ticker,total_return\n")
    assert cli("check").exit_code == 2
