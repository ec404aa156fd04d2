import logging
import warnings

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot

from switchnet.reports import tearsheet
from switchnet.reports.run.page import write_report
from switchnet.reports.tearsheet import write_tearsheet

NOISE = np.random.default_rng(1).normal(3e-4, 0.006, 600)


@pytest.fixture
def sheet(make, read, tmp_path):
    def write(values, start="2013-01-02"):
        net = make.series(values, start)
        write_tearsheet(tmp_path / "sheet.html", "m", net, make.noise(1, days=900), "Index", simulated=False)
        return read(tmp_path / "sheet.html")

    return write


def printed(page):
    return page.table("Key performance metrics")["Strategy"]


def test_the_sheet_ties_with_the_report_and_with_quantstats_own_functions(sheet, make, read, tmp_path):
    net, stats = make.series(NOISE), tearsheet.quantstats.stats
    page = sheet(NOISE)
    write_report(make.run({"m": net}), tmp_path / "report.html")
    report = read(tmp_path / "report.html")
    for theirs, ours, expected in [
        ("CAGR", "Annual return", f"{stats.cagr(net):.2%}"),
        ("Sharpe", "Sharpe", f"{stats.sharpe(net):.2f}"),
        ("Volatility (ann.)", "Volatility", f"{stats.volatility(net):.2%}"),
        ("Max Drawdown", "Max drawdown", f"{stats.max_drawdown(net):.2%}"),
    ]:
        assert printed(page)[theirs] == report.table("Models").loc["m", ours] == expected
    assert list(page.table("Return by year (%)")["Strategy"] + "%") == list(report.table("Return").loc["m"])
    (bars,) = page.root.xpath("//*[@aria-label='Return by year']")
    assert [text for text in bars.xpath(".//text/text()") if text.isdigit()] == ["2013", "2014", "2015"]
    assert "Simulated" not in page.text


def test_constant_returns_compound_to_28_64_percent(sheet):
    shown = printed(sheet([0.001] * 252))
    assert list(shown[["CAGR", "Cumulative Return", "Sharpe", "Max Drawdown"]]) == ["28.64%", "28.64%", "n/a", "0.00%"]


def test_a_first_day_loss_is_a_drawdown_in_a_backtest_of_three_weeks(sheet):
    page = sheet([-0.1] + [0.0] * 14)
    assert list(printed(page)[["Max Drawdown", "Max DD Date"]]) == ["-10.00%", "2013-01-02"]
    assert printed(page)["Recovery Factor"] == "-1.00" and "Risk of Ruin" not in printed(page)
    assert page.table("Worst drawdowns (%)")["Drawdown"].to_dict() == {"2013-01-02": "-10.00"}


def test_a_short_run_shows_nothing_of_the_time_before_and_after_it(sheet):
    page = sheet([0.01, -0.02, 0.005, 0.03] + [0.001] * 60 + [-0.1] + [0.001] * 19, start="2013-03-01")
    assert "3M" in printed(page)
    assert not {"6M", "1Y", "3Y (ann.)", "5Y (ann.)", "10Y (ann.)", "Expected Yearly"} & set(printed(page).index)
    assert page.table("Worst drawdowns (%)")["Recovered"].to_dict() == {
        "2013-06-03": "not yet",
        "2013-03-04": "2013-03-06",
    }
    assert printed(page)["Max DD Period End"] == "not yet"
    (heat_map,) = page.root.xpath("//*[@aria-label='Monthly returns (%)']")
    assert len([text for text in heat_map.xpath(".//text/text()") if "." in text]) == 4  # March to June


def test_trailing_rows_cover_the_period_that_they_name(sheet, make):
    net = make.noise(1, days=900, seed=3).loc[:"2016-03-31"]
    shown = printed(sheet(net))
    assert shown["1Y"] == f"{np.prod(1 + net.loc['2015-04-01':]) - 1:.2%}"
    three_years = net.loc["2013-04-01":]
    assert shown["3Y (ann.)"] == f"{np.prod(1 + three_years) ** (252 / len(three_years)) - 1:.2%}"
    assert "5Y (ann.)" not in shown and "Treynor Ratio" not in shown


def test_with_a_real_beta_the_treynor_ratio_is_a_years_return_over_it(sheet, make):
    net = make.noise(1, days=900).iloc[:504] / 2
    assert printed(sheet(net))["Treynor Ratio"] == f"{(np.prod(1 + net) ** 0.5 - 1) / 0.5:.2%}"


def test_a_book_that_earns_interest_has_its_ratios_over_that_rate(make, read, tmp_path):
    net, benchmark, stats = make.series(NOISE), make.noise(1, days=600), tearsheet.quantstats.stats
    rate = make.series(np.linspace(0, 4e-4, 600))
    write_tearsheet(tmp_path / "sheet.html", "m", net, benchmark, "Index", False, rate)
    table = read(tmp_path / "sheet.html").table("Key performance metrics")
    assert list(table.loc["Sharpe"]) == [f"{stats.sharpe(each - rate):.2f}" for each in (benchmark, net)]
    assert float(table.loc["Sortino", "Strategy"]) == round(stats.sortino(net - rate), 2)
    assert table.loc["CAGR", "Strategy"] == f"{stats.cagr(net):.2%}"


def test_ruin_is_stated_and_the_benchmark_stops_with_it(sheet, make):
    page = sheet([0.0] * 29 + [-1.25])
    assert "Equity fell to zero or below on 2013-02-13" in page.text
    assert list(printed(page)[["CAGR", "Cumulative Return", "Max Drawdown"]]) == ["-100.00%", "-125.00%", "-125.00%"]
    benchmark = np.prod(1 + make.noise(1, days=900).iloc[:30]) - 1
    assert page.table("Key performance metrics").loc["Cumulative Return", "Benchmark"] == f"{benchmark:.2%}"


def test_the_caller_sees_no_noise_and_keeps_its_figures_and_settings(sheet, caplog, tmp_path):
    assert matplotlib.rcParams["font.family"] != ["Arial"] and not matplotlib.rcParams["axes.grid"]
    with matplotlib.rc_context({"lines.linewidth": 7}), warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always")
        own = pyplot.figure()
        before = dict(matplotlib.rcParams)
        sheet(NOISE[:1])
        assert dict(matplotlib.rcParams) == before
    assert pyplot.get_fignums() == [own.number]
    pyplot.close(own)
    assert not raised and not [record for record in caplog.records if record.levelno >= logging.WARNING]
    assert [file.name for file in tmp_path.iterdir()] == ["sheet.html"]


def test_a_benchmark_with_a_gap_is_refused_and_not_filled(make, tmp_path):
    with pytest.raises(ValueError, match="each of its days"):
        write_tearsheet(tmp_path / "sheet.html", "m", make.noise(1, 30), make.noise(1, 29), "Index", simulated=False)
