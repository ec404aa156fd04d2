import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from switchnet.errors import DataError, SettingsError

from .. import layout_writers as w
from ..layout_writers import DAYS, TICKERS, load, panel, returns_of, saved, true_returns, wide

S = panel()
LONG = S[["date", "ticker", "close", "adj_close", "volume"]]
EXACT = [
    w.yahoo,
    w.yfinance,
    w.yfinance_by_ticker,
    w.stooq,
    w.tiingo,
    w.actions,
    w.sharadar,
    w.compustat,
    w.crsp,
    w.ciz,
]


def assert_true_returns(market, s=S, delisting=False):
    assert returns_of(market) == pytest.approx(true_returns(s, delisting), abs=1e-9)


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("write", EXACT)
def test_every_layout_gives_the_holders_returns(tmp_path, write, seed):
    s = panel(seed)
    assert_true_returns(load(write(s, tmp_path)), s, delisting=write in (w.crsp, w.ciz))


def test_yfinance_actions_are_not_counted_twice(tmp_path):
    assert returns_of(load(w.yfinance_history(S, tmp_path))) == pytest.approx(true_returns(S), abs=1e-3)


def test_a_price_only_vendor_misses_the_dividend_and_says_so(tmp_path):
    market = load(w.nasdaq(S, tmp_path))
    found, truth = returns_of(market), true_returns(S)
    assert [cell for cell in truth if abs(found[cell] - truth[cell]) > 1e-9] == [("DIV", DAYS[w.DIVIDEND_DAY])]
    assert "The prices have no dividends, so returns leave them out." in market.warnings


@pytest.mark.parametrize("write", [w.yfinance_history, w.tiingo, w.actions, w.sharadar, w.compustat, w.crsp, w.ciz])
def test_the_price_filter_sees_the_price_as_traded(tmp_path, write):
    market = load(write(S, tmp_path))
    np.testing.assert_allclose(market.traded, wide(S, "close"), rtol=1e-6)
    assert market.traded_known


@pytest.mark.parametrize("write", [w.yahoo, w.yfinance, w.stooq, w.nasdaq])
def test_a_vendor_without_traded_prices_is_named_as_such(tmp_path, write):
    assert not load(write(S, tmp_path)).traded_known


@pytest.mark.parametrize("write", [w.yahoo, w.nasdaq, w.tiingo, w.sharadar, w.compustat, w.crsp, w.ciz])
def test_dollar_volume_is_the_same_however_the_vendor_adjusts(tmp_path, write):
    np.testing.assert_allclose(load(write(S, tmp_path)).dollar_volume, wide(S, "close") * wide(S, "volume"), rtol=1e-6)


@pytest.mark.parametrize("write", [w.compustat, w.crsp, w.ciz])
def test_caps_are_in_dollars(tmp_path, write):
    np.testing.assert_allclose(load(write(S, tmp_path)).cap, wide(S, "cap"), rtol=1e-6)


@pytest.mark.parametrize(
    "table",
    [
        LONG,
        LONG.set_index("date"),
        LONG.sample(frac=1, random_state=0),
        LONG.assign(date=LONG.date.dt.date, ticker=LONG.ticker.astype("category")),
        LONG.assign(date=LONG.date.dt.tz_localize("Asia/Tokyo")),
        LONG.assign(date=LONG.date + pd.Timedelta(hours=23, minutes=59)),
        LONG.set_index(["date", "ticker"]).adj_close.rename_axis([None, None]),
        wide(S),
        wide(S).rename_axis(None).astype("Float64"),
        w.two_level(S),
        w.two_level(S).swaplevel(axis=1),
    ],
)
def test_pandas_objects_and_their_parquet_files_read_alike(tmp_path, table):
    before = table.copy()
    assert_true_returns(load(table))
    assert table.equals(before)
    pd.DataFrame(table).to_parquet(tmp_path / "prices.parquet")
    assert_true_returns(load(tmp_path / "prices.parquet"))


@pytest.mark.parametrize("suffix", ["csv.gz", "CSV.bz2", "csv.xz", "zip", "csv.zst", "feather", "xlsx"])
def test_packed_files_and_workbooks_read(tmp_path, suffix):
    path = tmp_path / f"prices.{suffix}"
    if suffix == "csv.zst":
        with pa.output_stream(path) as file:
            file.write(LONG.to_csv(index=False).encode())
    else:
        {"feather": LONG.to_feather, "xlsx": LONG.to_excel}.get(suffix, LONG.to_csv)(path)
    assert_true_returns(load(path))


def test_a_workbook_with_notes_a_title_and_typed_cells_reads(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes", "from the desk"])
    sheet = book.create_sheet("Data")
    for row in (["Adjusted closes"], [], ["Date", *TICKERS[:-1], True]):
        sheet.append(row)
    for row in wide(S).astype(object).fillna("#N/A N/A").itertuples():
        sheet.append(row)
    book.save(tmp_path / "prices.xlsx")
    assert_true_returns(load(tmp_path / "prices.xlsx"))
    book.copy_worksheet(sheet)
    book.save(tmp_path / "prices.xlsx")
    with pytest.raises(DataError, match="tables on the sheets Data, Data Copy"):
        load(tmp_path / "prices.xlsx")


def test_stocks_named_like_columns_do_not_hide_a_wide_table():
    names = ["CAP", "DATE", "LOW", "NA", "RF", "T", "TIC", "TRUE"]
    assert load(wide(S).set_axis(names, axis=1)).tickers == tuple(names)


def test_a_stock_with_many_indicator_columns_is_not_a_wide_table(tmp_path):
    assert load(saved(tmp_path, "date,sma,rsi,macd,close\n2021-03-01,1,2,3,40\n", "ibm.csv")).tickers == ("IBM",)


def test_short_headers_among_unknown_ones_still_make_a_long_table():
    table = S[["date", "ticker", "adj_close"]].set_axis(["date", "tic", "last"], axis=1).assign(a=1, b=2, c=3, d=4)
    assert_true_returns(load(table))


def test_a_repeated_row_may_leave_cells_blank():
    table = pd.concat([LONG, LONG.assign(volume=np.nan, adj_close=np.nan)])
    np.testing.assert_array_equal(load(table).dollar_volume, load(LONG).dollar_volume)


@pytest.mark.parametrize("joined", ["{1}.{0}", "{0}_{1}", "('{0}', '{1}')"])
def test_headers_that_join_a_field_and_a_ticker_are_taken_apart(joined):
    table = w.two_level(S).rename(columns={"Close": "Adj Close"})
    assert_true_returns(load(table.set_axis([joined.format(*pair) for pair in table.columns], axis=1)))


def test_tickers_over_merged_cells_name_their_columns(tmp_path):
    text = ",IBM US Equity,,GE US Equity,\nDates,PX_LAST,PX_VOLUME,PX_LAST,PX_VOLUME\n2021-03-01,40,2,10,3\n"
    market = load(saved(tmp_path, text))
    assert (market.tickers, market.dollar_volume.tolist()) == (("GE", "IBM"), [[30, 80]])


def test_columns_names_what_no_table_of_names_knows():
    table = S[["date", "ticker", "adj_close"]].set_axis(["when", "who", "TRI"], axis=1)
    assert_true_returns(load(table, columns=("date=when", "ticker=WHO,adj_close=tri")))
    with pytest.raises(DataError, match=r"no close column among when, who, TRI.*close=HEADER"):
        load(table, columns=("ticker=who",))
    with pytest.raises(DataError, match="no Px column"):
        load(LONG, columns=("adj_close=Px",))
    with pytest.raises(SettingsError, match="ROLE=HEADER"):
        load(LONG, columns=("adjusted=Px",))


def test_a_folder_may_mix_vendors_and_hold_things_that_are_no_stocks(tmp_path):
    w.yahoo(S[S.ticker < "H"], tmp_path)
    w.stooq(S[S.ticker > "H"], tmp_path)
    (tmp_path / "nyse etfs").mkdir()
    series = pd.DataFrame({"Date": DAYS, "Close": 4000.0}).to_csv(index=False)
    for name in ("^GSPC.csv", "SPY.csv", "nyse etfs/gld.us.txt", "README.txt", ".hidden.csv"):
        saved(tmp_path, series, name)
    saved(tmp_path, "", "empty.us.txt")
    market = load(tmp_path, index=tmp_path / "SPY.csv")
    assert_true_returns(market)
    assert all(name in " ".join(market.warnings) for name in ("^GSPC.csv", "gld.us.txt", "empty.us.txt"))


def test_an_index_among_the_columns_is_not_traded():
    assert load(wide(S).assign(**{"^GSPC": 4000.0})).tickers == TICKERS


def test_a_folder_of_periods_or_partitions_reads(tmp_path):
    (tmp_path / "halves").mkdir()
    LONG[LONG.date <= DAYS[12]].to_csv(tmp_path / "halves/first.csv")
    LONG[LONG.date >= DAYS[10]].to_csv(tmp_path / "halves/second.csv")
    LONG.to_parquet(tmp_path / "parts", partition_cols=["ticker"], index=False)
    assert_true_returns(load(tmp_path / "halves"))
    assert_true_returns(load(tmp_path / "parts"))


def test_a_permno_keeps_its_history_through_renames_and_reused_tickers(tmp_path):
    text = """PERMNO,date,TICKER,PRC,RET
1,20210301,X,10,C
1,20210302,X,11,0.1
2,20210301,OLD,20,-66
2,20210302,OLD,22,0.1
2,20210303,X,11,-0.5
3,20210303,,5,C
"""
    market = load(saved(tmp_path, text))
    assert market.tickers == ("3", "X", "X~1")
    assert returns_of(market) == pytest.approx({("X", DAYS[1]): 0.1, ("X", DAYS[2]): -0.5, ("X~1", DAYS[1]): 0.1})


def test_a_total_loss_is_a_delisting():
    table = pd.DataFrame({"date": DAYS[:3], "ticker": "X", "close": [10, 11, 0], "ret": [None, 0.1, -1]})
    assert returns_of(load(table)) == pytest.approx({("X", DAYS[1]): 0.1, ("X", DAYS[2]): -1})


@pytest.mark.parametrize("returns", [S.gain.abs() * 100, S.groupby("ticker").gain.shift(-1)])
def test_returns_in_percent_or_from_tomorrow_are_refused(returns):
    with pytest.raises(DataError, match="returns do not follow the closes"):
        load(S[["date", "ticker", "close"]].assign(ret=returns))


def test_splits_beside_a_close_that_has_them_are_not_applied_again():
    table = S[["date", "ticker", "split"]].assign(close=S.adj_close)
    with pytest.raises(DataError, match="may be adjusted already"):
        load(table)
    assert_true_returns(load(table, columns=("split=",)))


@pytest.mark.parametrize("name", ["prices.parquet", "prices.xlsx", "prices.csv.gz", "prices.zip", "prices.feather"])
def test_a_damaged_file_gets_a_message(tmp_path, name):
    with pytest.raises(DataError, match=f"{name} cannot be read"):
        load(saved(tmp_path, "not what it says", name))


def test_an_archive_of_many_files_must_be_unpacked(tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("a.csv", "")
        archive.writestr("b.csv", "")
    with pytest.raises(DataError, match="Unzip it"):
        load(tmp_path / "all.zip")
