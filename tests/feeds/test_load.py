from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from switchnet.errors import DataError
from switchnet.feeds import limits
from switchnet.feeds.load import load_market, read_factors, read_series, resolve
from switchnet.feeds.sources import Sources

from . import layout_writers as w
from .layout_writers import DAYS, load, panel, returns_of, saved, true_returns, wide

S = panel()
LONG = S[["date", "ticker", "close", "adj_close", "volume"]]
VIX = pd.Series(20.0 + 2 * (np.arange(len(DAYS)) % 5), DAYS)
INDEX = pd.Series(4000.0 + np.arange(len(DAYS)), DAYS)


def said(market, words):
    return any(words in warning for warning in market.warnings)


@pytest.fixture
def folder(tmp_path):
    w.yahoo(S, tmp_path / "Prices")
    VIX.rename("VIXCLS").to_csv(tmp_path / "VIX.csv.gz")
    INDEX.to_frame("close").to_parquet(tmp_path / "index.parquet")
    saved(tmp_path, "Survivors only.\n\n", "NOTES.txt")
    return tmp_path


def test_a_data_folder_is_read_whatever_the_case_and_extension(folder):
    market = load_market(Sources(data=folder))
    assert (market.vix.tolist(), market.index.tolist()) == (VIX.tolist(), INDEX.tolist())
    assert market.warnings[0] == "Survivors only."
    assert market.sectors is market.factors is market.member is None


def test_resolved_sources_are_absolute_and_give_the_same_warnings(folder, monkeypatch):
    monkeypatch.chdir(folder)
    found = resolve(Sources(data="."))
    assert found == Sources(prices=folder / "Prices", index=folder / "index.parquet", vix=folder / "VIX.csv.gz")
    assert load_market(found).warnings == load_market(Sources(data=".")).warnings


def test_two_candidates_are_refused_unless_one_is_named(folder):
    (VIX + 1).rename("close").to_csv(folder / "vix.csv")
    with pytest.raises(DataError, match=r"VIX\.csv\.gz and vix\.csv.*`vix`"):
        load_market(Sources(data=folder))
    assert load_market(Sources(data=folder, vix=folder / "vix.csv")).vix[0] == 21


@pytest.mark.parametrize("role", ["data", "prices", "index", "vix", "sectors", "factors", "members"])
def test_a_wrong_path_is_never_passed_over(folder, role):
    with pytest.raises(DataError, match="nowhere"):
        load_market(Sources(**{"data": folder, role: folder / "nowhere"}))


def test_a_folder_without_prices_resolves_but_does_not_load(tmp_path):
    assert resolve(Sources(data=tmp_path)) == Sources()
    with pytest.raises(DataError, match="`prices`"):
        load_market(Sources(data=tmp_path))


def test_a_series_is_carried_forward_and_never_back():
    market = load(LONG, vix=VIX.drop(DAYS[[0, 1, 5, 6, -1]]), index=INDEX)
    np.testing.assert_array_equal(market.vix[:8], [np.nan, np.nan, 24, 26, 28, 28, 28, 24])
    assert market.last_close == {"index": DAYS[-1], "vix": DAYS[-2]}
    assert market.until(DAYS[9]).last_close == {"index": DAYS[9], "vix": DAYS[9]}


@pytest.mark.parametrize(
    ("series", "message"),
    [
        ({"vix": VIX[:-4]}, "ends on 2021-03-26, but the prices run to 2021-04-01"),
        ({"vix": VIX.drop(DAYS[5:11])}, "no close between 2021-03-05 and 2021-03-16"),
        ({"vix": pd.concat([VIX.shift(-100, "D"), VIX[2:]])}, "no close between 2020-12-22 and 2021-03-03"),
        ({"vix": VIX.shift(364, "D")}, "after the prices end"),
        ({"vix": VIX / 100}, "Give VIX in points"),
        ({"vix": VIX.where(DAYS[3] != DAYS, 0.26)}, "2021-03-04 cannot be 0.26"),
        ({"vix": INDEX}, "swapped"),
        ({"index": VIX}, "swapped"),
        ({"index": INDEX.where(DAYS[3] != DAYS, 40)}, "2021-03-04 cannot be 40"),
        ({"index": INDEX[::5]}, "a row every 7 days"),
        ({"index": wide(S)}, "index=HEADER"),
    ],
)
def test_a_series_that_would_mislead_is_refused(series, message):
    with pytest.raises(DataError, match=message):
        load(LONG, **series)


@pytest.mark.parametrize(
    "text",
    [
        "DATE,VIXCLS\n2021-03-15,20.5\n2021-03-16,.\n2021-03-17,21\n",
        "A notice,,,,\nDate,VIX Open,VIX High,VIX Low,VIX Close\n3/15/2021,1,2,3,20.5\n03/17/2021, 1, 2, 3, 21\n",
        "Price,Close,Close\nTicker,^GSPC,^VIX\nDate,,\n2021-03-15,4000,20.5\n2021-03-17,4001,21\n",
        "date,symbol,close\n2021-03-17,VIX,21\n2021-03-15,SPX,4000\n2021-03-15,VIX,20.5\n",
        "date,spx,vix\n2021-03-15,4000,20.5\n2021-03-17,4001,21\n",
        "Tag;Wert\n15.03.2021;20,5\n17.03.2021;21\n",
    ],
)
def test_vix_reads_on_its_own_dates(tmp_path, text):
    assert read_series(saved(tmp_path, text), "vix").to_dict() == {DAYS[10]: 20.5, DAYS[12]: 21}


def test_columns_reaches_the_index_and_the_factors():
    tables = {"index": pd.DataFrame({"a": 1, "px": INDEX}), "vix": VIX, "factors": pd.DataFrame({"Market": 0.01}, DAYS)}
    market = load(LONG.rename(columns={"close": "px"}), **tables, columns=("close=px", "mkt_rf=Market"))
    assert (market.index[0], market.vix[0], list(market.factors)) == (4000, 20, ["mkt_rf"])


def test_factors_in_percent_and_in_decimals_agree(tmp_path):
    prose = "Made from a database,\r\nwith commas, as here.\r\n\r\n"
    saved(
        tmp_path, f"{prose},Mkt-RF,RF\r\n20210301,  2.50, 0.01\r\n20210302, -0.80, 0.01\r\n\r\nCopyright\r\n", "a.CSV"
    )
    saved(tmp_path, ",Mom   ,\n20210301,1.5,\n20210302,-99.99,\n", "b.csv")
    truth = pd.DataFrame({"mkt_rf": [0.025, -0.008], "rf": 0.0001, "mom": [0.015, np.nan]}, DAYS[:2])
    for source in (tmp_path, truth):
        np.testing.assert_allclose(read_factors(source)[list(truth)], truth)
    with pytest.raises(DataError, match="mom is in percent and mkt_rf in decimals"):
        read_factors(truth.assign(mom=1.5))


@pytest.mark.parametrize("date", ["2021-03-13", "2021-04-02"])  # a Saturday and Good Friday
def test_a_stray_row_makes_no_trading_day(date):
    stray = LONG.head(1).assign(date=pd.Timestamp(date))
    market = load(pd.concat([LONG, stray]))
    assert returns_of(market) == pytest.approx(true_returns(S))
    assert list(market.dates) == list(DAYS) and said(market, date)


def test_weekends_filled_forward_make_no_trading_days():
    assert list(load(wide(S).reindex(pd.date_range(DAYS[0], DAYS[-1]), method="ffill")).dates) == list(DAYS)


def test_a_real_day_with_few_prices_stays_and_is_reported():
    market = load(LONG[(LONG.date != DAYS[3]) | (LONG.ticker == "NA")])
    assert list(market.dates) == list(DAYS) and said(market, "no price on 2021-03-04")


@settings(max_examples=12)
@given(st.sampled_from([w.crsp, w.ciz, w.actions, w.compustat]), st.integers(w.FIRST_LATE, len(DAYS) - 1))
def test_later_rows_change_nothing_before_them(tmp_path_factory, write, day):
    path = write(S, tmp_path_factory.mktemp("cut"))
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    dates = pd.to_datetime(table.filter(regex="date|Dt").iloc[:, 0])
    whole, cut = load(path).until(DAYS[day]), load(table[dates <= DAYS[day]])
    assert whole.delistings == cut.delistings
    for name in ("mark", "age", "live", "traded", "dollar_volume"):
        np.testing.assert_array_equal(getattr(whole.bars, name), getattr(cut.bars, name))


@pytest.mark.parametrize(
    ("table", "remedy"), [(wide(S, "close"), "adj_close=*"), (S[["date", "ticker", "close"]], "adj_close=close")]
)
def test_unadjusted_prices_are_refused_until_declared(table, remedy):
    with pytest.raises(DataError, match=r"not adjusted for splits.*SPLIT -\d\d% on 2021-03-17") as refusal:
        load(table)
    assert f'columns="{remedy}"' in str(refusal.value)
    assert returns_of(load(table, columns=(remedy,)))["SPLIT", DAYS[w.SPLIT_DAY]] == pytest.approx(-0.5, abs=0.02)


def test_a_bad_tick_is_reported_and_not_booked():
    table = wide(S)
    table.loc[DAYS[5], "NA"] /= 100
    market = load(table)
    assert max(returns_of(market).values()) < 0.1
    assert said(market, "NA -99% on 2021-03-08")


def test_what_the_data_lacks_is_said():
    survivors = load(wide(S).drop(columns="DEAD"))
    assert all(
        said(survivors, words) for words in ("dividends", "no market caps and no volume", "No stock ever delists")
    )
    assert said(load(LONG), "no delisting returns")
    assert said(load(wide(S).assign(STILL=9.0)), "filled forward after a delisting: STILL")
    assert said(load(LONG.assign(market_cap=S.cap / 1e6)), "not thousands or millions")
    assert said(load(LONG.assign(market_cap=S.cap / 1e3)), "not thousands or millions")
    assert said(load(LONG.assign(market_cap=S.cap.where(S.date == DAYS[0]))), "have no market cap")
    assert said(load(LONG[~LONG.date.isin(DAYS[4:16])]), "2021-03-04 to 2021-03-23")
    assert said(load(wide(S).assign(**{"ABC-B": 9.0})), "ABC-B and ABC.B")


def test_complete_data_has_no_warnings(tmp_path):
    assert load(w.crsp(S, tmp_path)).warnings == ()


def test_weekly_prices_are_refused():
    with pytest.raises(DataError, match="a row every 7 days"):
        load(wide(S)[::5])


def test_a_panel_past_the_limit_is_refused_before_it_is_made():
    size = 40_000
    table = pd.DataFrame({"date": pd.date_range("1910-01-01", periods=size), "ticker": range(size), "close": 1.0})
    with pytest.raises(DataError, match="40,000 dates by 40,000 tickers, and the limit"):
        load(table)


def test_data_past_the_memory_or_size_limits_is_refused(tmp_path, monkeypatch):
    LONG.to_parquet(path := tmp_path / "prices.parquet")
    for owner, name, value, message in [
        (psutil, "virtual_memory", lambda: SimpleNamespace(total=1000), "GB of memory"),
        (limits, "MAX_CELLS", 100, f"has {len(LONG)} rows"),
        (limits, "MAX_BYTES", 100, "GB, and the limit"),
    ]:
        monkeypatch.setattr(owner, name, value)
        with pytest.raises(DataError, match=message):
            load(path)
