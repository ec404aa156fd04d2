"""Tables as people and spreadsheets save them give the same numbers, or a message."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from switchnet.errors import DataError, InputError

from ..layout_writers import DAYS, load, saved

DATES = [
    *("%Y-%m-%d", "%Y%m%d", "%Y/%m/%d", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%m/%d/%y", "%d-%b-%y", "%d %B %Y"),
    *("%b %d, %Y", "%d%b%Y", "%Y-%m-%d 23:59:00-05:00", "%Y-%m-%dT00:00:00.000Z", "%a, %d %b %Y", "serial", "unix"),
]
NUMBERS = {
    "plain": "{:.2f}".format,
    "exponent": "{:.8E}".format,
    "dollars": "${:,.2f}".format,
    "comma": lambda x: f"{x:.2f}".replace(".", ","),
    "german": lambda x: f"{x:,.2f}".translate(str.maketrans(",.", ".,")),
    "french": lambda x: f"{x:,.2f} €".translate(str.maketrans(",.", "\N{NO-BREAK SPACE},")),
}


def spell(date, style):
    if style == "serial":
        return str((date - pd.Timestamp("1899-12-30")).days)
    return str(int(date.timestamp())) if style == "unix" else date.strftime(style)


@settings(max_examples=50)
@given(st.data())
def test_random_panels_in_random_spellings_read_back(tmp_path_factory, data):
    def pick(*choices):
        return data.draw(st.sampled_from(choices))

    rng = np.random.default_rng(data.draw(st.integers(0, 10**6)))
    tickers = sorted(
        data.draw(st.sets(st.sampled_from(["A", "NA", "TRUE", "NAN", "BRK.B", "RF", "MAR", "E"]), min_size=1))
    )
    days = pd.bdate_range(pick("1998-09-08", "2021-03-01"), periods=pick(15, 22))
    truth = (rng.choice([0.5, 30, 2500], len(tickers)) * rng.uniform(0.9, 1.1, (len(days), len(tickers)))).round(2)
    truth[1:, 1:][rng.random(truth[1:, 1:].shape) < 0.1] = np.nan
    style, number, blank = pick(*DATES), NUMBERS[pick(*NUMBERS)], pick("", "null", "#N/A", "NaN", "n/a")
    case, layout = pick(str.upper, str.lower, str.title), pick("long", "wide", "folder")
    cells = [[blank if np.isnan(x) else number(x) for x in row] for row in truth]
    dates = [spell(day, style) for day in days]
    if layout == "wide":
        tables = {"t": [["date", *tickers], *([date, *row] for date, row in zip(dates, cells, strict=True))]}
    else:
        head = [pick("date", "trade date"), pick("ticker", "symbol"), pick("adj_close", "Adj. Close")]
        rows = [[dates[i], case(tickers[j]), cells[i][j]] for i, j in np.ndindex(truth.shape)]
        tables = {"t": [head, *rows]}
        if layout == "folder":
            tables = {t: [row[::2] for row in (head, *rows[j :: len(tickers)])] for j, t in enumerate(tickers)}
    how = {"delimiter": pick(",", ";", "\t", "|"), "lineterminator": pick("\n", "\r\n", "\r"), "quoting": pick(0, 1)}
    above = pick([], [["Daily prices"], []], [["Exported", "2024-01-31"], ["Rows", "12"], []])
    gap, below, order = pick([], [[]], [[" "]]), pick([], [[], ["Source: a vendor"]]), pick(1, -1)
    folder = tmp_path_factory.mktemp("spelled")
    for name, (head, *rows) in tables.items():
        rows = [row[::order] for row in [list(map(case, head)), *(rows[k] for k in rng.permutation(len(rows)))]]
        csv.writer(text := io.StringIO(), **how).writerows([*above, *rows[:3], *gap, *rows[3:], *below])
        path = saved(folder, pick("", "\ufeff") + text.getvalue(), f"{name}.csv")
    market = load(folder if layout == "folder" else path)
    assert (list(market.tickers), list(market.dates)) == (tickers, list(days))
    np.testing.assert_array_equal(market.adjusted, truth)


@settings(max_examples=50)
@given(
    st.lists(st.tuples(st.integers(0, 150), st.text(',;"\n\r\t 0.-9AZé', max_size=3), st.integers(0, 12)), max_size=4)
)
def test_a_mangled_file_reads_or_gets_a_message(tmp_path_factory, edits):
    text = "date,ticker,close,ret\n2021-03-01,A,10,\n2021-03-02,A,11,0.1\n2021-03-01,B,20,\n2021-03-02,B,22,0.1\n"
    for at, new, cut in edits:
        text = text[:at] + new + text[at + cut :]
    path = saved(tmp_path_factory.mktemp("mangled"), text)
    try:
        load(path)
    except InputError as error:
        assert path.name in str(error)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("2021-03-01,D,10\n\n2021-03-01,D,10\n2021-03-01,d,25.5", r"line 6: D has two close .*10 and 25.5.* line 3"),
        ("01/03/2021,A,10\n02/03/2021,A,10", "line 3: day and month cannot be told apart in 01/03/2021.*date_format"),
        ("13/03/2021,A,10\n03/14/2021,A,10", "line 3: 13/03/2021 has its day first, but 03/14/2021"),
        ("2021-03-01,A,10\nsoon,A,10\n2021-03-03,A,10", "line 4: 'soon' is not a date"),
        ("2021-03-01,A,10\n2021-02-30,A,10", "line 4: '2021-02-30' is not a date"),
        ("2021-03-01,A,10\n3021-03-02,A,10", "line 4: the date is not between"),
        ("2021-03-01,A,10\n,A,10\n2021-03-03,A,10", "line 4: the row has no date"),
        ("2021-03-01,A,10\n2021-03-02,,10", "line 4: the row has no ticker"),
        ("2021-03-01,A,10\n  \n2021-03-02,A,about 11", "line 5: 'about 11' under close is not a number"),
        ("2021-03-01,A,10\n2021-03-02,A,inf", "line 4: close is infinite"),
        ("2021-03-01,A,10\n2021-03-02,A,-11", "line 4: close is -11"),
        ("2021-03-01,A,10\n2021-03-02,A,1,100.5", "line 4: 4 cells under 3 headers"),
        ("2021-03-01,A,10\n2021-03-02,11", "line 4: 2 cells under 3 headers"),
        ('2021-03-01,A,10.5\n2021-03-02,A,10.6\n2021-03-03,A,"10,7"', "line 5: '10,7' .* another decimal mark"),
        ("", "has no rows of prices"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, rows, message):
    with pytest.raises(DataError, match=f"table.csv.*{message}"):
        load(saved(tmp_path, f"A title\ndate,ticker,close\n{rows}\n"))


def test_a_mark_that_may_be_either_is_settled_by_the_rest_of_the_table_or_refused(tmp_path):
    with pytest.raises(DataError, match=r"line 2: '1\.234' under A may have a decimal mark or a thousands mark"):
        load(saved(tmp_path, "date;A\n2021-03-01;1.234\n"))
    assert load(saved(tmp_path, "date;A;B\n2021-03-01;1.234;2,5\n")).adjusted.tolist() == [[1234, 2.5]]
    assert load(saved(tmp_path, "date;A;B\n2021-03-01;1.234;2.5\n")).adjusted.tolist() == [[1.234, 2.5]]
    assert load(saved(tmp_path, 'date,A\n2021-03-01,"1,234"\n')).adjusted.tolist() == [[1234]]


def test_abbreviated_volumes_are_written_out(tmp_path):
    text = '"Date", "Price", "Vol.", "Change %"\n"Mar 01, 2021", "1,000.00", "1.5M", "0.1%"\n'
    assert load(saved(tmp_path, text)).dollar_volume.tolist() == [[1.5e9]]


def test_date_format_settles_an_ambiguous_file_and_leaves_a_plain_one_alone(tmp_path):
    prices = saved(tmp_path, "date,A\n01/03/2021,10\n02/03/2021,11\n")
    vix = saved(tmp_path, "DATE,CLOSE\n02/26/2021,19\n03/01/2021,20\n03/02/2021,21\n", "vix.csv")
    market = load(prices, vix=vix, date_format="%d/%m/%Y")
    assert (list(market.dates), market.vix.tolist()) == (list(DAYS[:2]), [20, 21])


def test_a_short_file_takes_the_order_that_its_folder_shows(tmp_path):
    saved(tmp_path, "date,close\n02/03/2021,5\n", "A.csv")
    saved(tmp_path, "date,close\n26/02/2021,10\n01/03/2021,11\n", "B.csv")
    assert load(tmp_path).dates[-1] == DAYS[1]


def test_a_two_digit_year_that_comes_first_is_not_taken_for_the_day(tmp_path):
    days = pd.bdate_range("2021-03-01", periods=22)
    path = saved(tmp_path, pd.DataFrame({"date": days.strftime("%y/%m/%d"), "A": 10}).to_csv(index=False))
    with pytest.raises(DataError, match="date_format"):
        load(path)
    assert list(load(path, date_format="%y/%m/%d").dates) == list(days)


def test_units_totals_and_a_column_of_remarks_are_not_data(tmp_path):
    market = load(
        saved(tmp_path, "sep=;\nDate;A;Remark;\n;USD;;\n2021-03-01;10;ok;\n;;;\n2021-03-02;11;;\nTotal;21;;\n")
    )
    assert market.adjusted.tolist() == [[10], [11]]
    assert "line 7: what follows has no date" in market.warnings[0]


@pytest.mark.parametrize("rows_before", [0, 2000])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["É", "NESTLÉ", "MÜNCHENER", "ØRSTED", "SOCIÉTÉ GÉNÉRALE"])
def test_text_reads_in_the_encodings_that_excel_saves(tmp_path, name, encoding, rows_before):
    text = "date,ticker,close\n" + "2021-03-01,A,10\n" * rows_before + f"2021-03-01,{name},12 €\n"
    (tmp_path / "table.csv").write_text(text, encoding=encoding)
    market = load(tmp_path / "table.csv")
    assert (market.tickers[-1], market.adjusted[0, -1]) == (name, 12)


def test_what_is_not_text_is_refused(tmp_path):
    (tmp_path / "table.csv").write_bytes(bytes(range(256)))
    with pytest.raises(DataError, match="not UTF-8"):
        load(tmp_path / "table.csv")
