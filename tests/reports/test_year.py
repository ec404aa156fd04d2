"""Every yearly rate goes by the days that the data really has."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from switchnet.feeds.calendar import nyse_days, year_length
from switchnet.reports import significance
from switchnet.reports.paper.published import INSIDE, OUTSIDE
from switchnet.reports.paper.returns import Strategy, sectors_exhibit
from switchnet.reports.run.page import write_comparison, write_report
from switchnet.reports.tearsheet import write_tearsheet

US_DAYS = nyse_days(np.datetime64("1970-01-01"), np.datetime64("2025-12-31"))
EVERY_DAY = pd.date_range("2017-01-01", "2019-12-31", name="date")
THREE_A_WEEK = EVERY_DAY[EVERY_DAY.day_of_week.isin([0, 2, 4])]


def noise(days, seed=0):
    return pd.Series(np.random.default_rng(seed).normal(6e-4, 0.005, len(days)), days)


def sharpe(returns, year):
    return returns.mean() / returns.std() * year**0.5


@given(st.integers(0, len(US_DAYS) - 1), st.integers(1, len(US_DAYS)))
def test_any_span_of_us_days_has_a_year_of_252(first, length):
    assert year_length(US_DAYS[first : first + length]) == 252


def test_so_has_any_span_around_the_closure_of_2001():
    closure = US_DAYS.searchsorted(np.datetime64("2001-09-11"))
    spans = [US_DAYS[closure - before : closure + after] for before in (1, 7, 200) for after in range(1, 400)]
    assert {year_length(days) for days in spans} == {252}


def test_other_calendars_have_their_own_year():
    assert year_length(EVERY_DAY) == year_length(EVERY_DAY[:7]) == 365
    assert year_length(THREE_A_WEEK) == pytest.approx(365.25 * 3 / 7, abs=1)
    assert year_length(pd.bdate_range("2015-01-01", "2019-12-31")) == 261
    assert year_length(pd.date_range("2015-01-01", "2019-12-31", freq="ME")) == 12


@pytest.mark.parametrize("days", [EVERY_DAY, THREE_A_WEEK], ids=["every day", "three a week"])
def test_three_years_that_gain_a_third_earn_ten_percent_a_year(make, days):
    run = make.run({"m": pd.Series(1.331 ** (1 / len(days)) - 1, days)})
    assert run.summary.loc["m", "annual_return"] == pytest.approx(0.1, abs=1e-3)
    assert run.summary.loc["m", "turnover"] == pytest.approx(12 * 1.5, rel=0.01)


def test_the_report_and_the_sheet_of_a_seven_day_market_have_365_days_throughout(make, read, tmp_path):
    net, rival = noise(EVERY_DAY), noise(EVERY_DAY, 1)
    run = make.run({"m": net, "momentum": rival}, full=True)
    write_report(run, tmp_path / "report.html")
    write_tearsheet(tmp_path / "sheet.html", "m", net, run.market["benchmark"], "Index", simulated=False)
    page, sheet = read(tmp_path / "report.html"), read(tmp_path / "sheet.html")
    metrics, ours = sheet.table("Key performance metrics")["Strategy"], page.table("Models").loc["m"]
    assert ours["Sharpe"] == page.table("Sharpe at each cost").loc["m", "5 bp"] == f"{sharpe(net, 365):.2f}"
    assert metrics["Sharpe"] == ours["Sharpe"]
    assert metrics["CAGR"] == metrics["Risk-Adjusted Return"] == f"{np.prod(1 + net) ** (1 / 3) - 1:.2%}"
    assert float(metrics["Sortino"]) == pytest.approx(
        net.mean() / np.sqrt((net.clip(upper=0) ** 2).mean() / 365), abs=0.006
    )
    assert page.table("Sharpe").loc["m", "2018"] == f"{sharpe(net.loc['2018'], 365):.2f}"
    assert page.table("A year's return, in parts").loc["m", "Net"] == f"{365 * net.mean():.2%}"
    gross = f"{run.models['m'].returns['gross'].sum() / 3:.2%}"
    assert page.table("Contribution to a year's gross return").loc["All sectors", "m"] == gross
    gap = page.table("One Sharpe against another").loc["m vs momentum", "Sharpe gap"]
    assert gap == f"{sharpe(net, 365) - sharpe(rival, 365):.2f}"
    intercept = np.polyfit(run.market["benchmark"], net, 1)[1]
    assert page.table("After the market").loc["m", "Alpha a year"] == f"{365 * intercept:.2%}"
    calm = net[run.market["vix"].shift() <= run.market["vix"].quantile(1 / 3)]
    assert page.table("Yearly rate of return by VIX regime").loc["m", "Low"] == f"{365 * calm.mean():.2%}"
    assert "365 times the daily mean" in page.text and "252 times" not in page.text


def test_a_comparison_on_fewer_days_keeps_each_runs_own_year(make, tmp_path):
    daily, sparse = noise(EVERY_DAY), noise(THREE_A_WEEK, 1)
    runs = [make.run({"m": daily}, name="daily"), make.run({"m": sparse}, name="sparse")]
    table = write_comparison(runs, tmp_path / "page.html").set_index("run")
    assert table.loc["daily", "sharpe"] == pytest.approx(sharpe(daily[THREE_A_WEEK], 365))
    assert table.loc["sparse", "sharpe"] == pytest.approx(sharpe(sparse, 157))
    middles = (table["sharpe_low"] + table["sharpe_high"]) / 2
    assert list(middles) == pytest.approx(list(table["sharpe"]), abs=0.15)


def test_early_ruin_does_not_change_the_length_of_a_year(make):
    ruined = pd.Series([0.01, -0.02, -1.0], THREE_A_WEEK[:3])
    summary = make.run({"ruined": ruined, "m": noise(THREE_A_WEEK)}).summary
    assert summary.loc["ruined", "volatility"] == pytest.approx(ruined.std() * 157**0.5)


def test_the_papers_tables_follow_the_datas_year(make):
    nets = {"attention": noise(EVERY_DAY), "ann": noise(EVERY_DAY, 1)}
    books = {name: make.model(name, net, full=True) for name, net in nets.items()}
    stocks = pd.Series({"Energy": 9}, name="2017-01-01")
    tables = sectors_exhibit(Strategy({OUTSIDE: books, INSIDE: books}), stocks).tables
    yearly = tables["strategy2_sharpe_out_of_sample"].set_index("year")
    assert yearly.loc["2018", "ann"] == pytest.approx(sharpe(nets["ann"].loc["2018"], 365))
    groups = tables["strategy2_groups_out_of_sample"]
    assert groups["ann"].sum() == pytest.approx(books["ann"].returns["gross"].sum() / 3)


def test_the_tests_take_a_year_from_the_dates_and_252_days_without_any():
    net = noise(EVERY_DAY)
    undated = np.array(significance.sharpe_interval(net.reset_index(drop=True)))
    for dated in (net, net.tz_localize("Asia/Tokyo")):
        assert significance.sharpe_interval(dated) == pytest.approx(undated * (365 / 252) ** 0.5)
