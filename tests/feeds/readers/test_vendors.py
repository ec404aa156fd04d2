"""Each vendor's columns mean what the vendor says that they mean."""

import exchange_calendars
import numpy as np
import pandas as pd
import pytest

from switchnet.errors import DataError

from .. import layout_writers as w
from ..layout_writers import DAYS, TICKERS, load, panel, returns_of, saved, true_returns, wide

S = panel()
KEYS = S[["date", "ticker"]]
BAR = {"Open": 1.0, "High": 1.0, "Low": 1.0}
FACTOR = S.adj_close / S.close
CRSP = KEYS.assign(PERMNO=S.permno, PRC=S.close, RET=S.gain)
TUSHARE = pd.DataFrame(
    {"ts_code": S.ticker, "trade_date": S.date.dt.strftime("%Y%m%d"), "close": S.close, "vol": S.volume / 100}
)
NORGATE = KEYS.assign(**BAR, Close=S.adj_close, Volume=1, Turnover=S.close * S.volume, Dividend=0.0).assign(
    **{"Unadjusted Close": S.close}
)


def assert_true_returns(market):
    assert returns_of(market) == pytest.approx(true_returns(S), abs=1e-9)


@pytest.mark.parametrize(
    "table",
    [
        TUSHARE.assign(adj_factor=S.held),
        TUSHARE.assign(pre_close=S.close / (1 + S.gain), amount=S.close * S.volume / 1000),
        NORGATE,
        KEYS.assign(**BAR, Close=S.close, Adjusted_close=S.adj_close, Volume=S.split_volume),
    ],
    ids=["Tushare's factor", "Tushare's pre_close", "Norgate", "EODHD"],
)
def test_returns_traded_prices_and_dollar_volumes_are_true(table):
    market = load(table)
    assert_true_returns(market)
    assert market.traded_known
    np.testing.assert_allclose(market.traded, wide(S, "close"), rtol=1e-6)
    np.testing.assert_allclose(market.dollar_volume, wide(S, "close") * wide(S, "volume"), rtol=1e-5)


def test_a_norgate_close_that_lacks_its_adjustments_is_refused():
    with pytest.raises(DataError, match="leaves out the dividends"):
        load(NORGATE.assign(Close=S.split_close, Dividend=S.dividend))
    with pytest.raises(DataError, match="not adjusted for splits"):
        load(NORGATE.assign(Close=S.close))


def test_polygons_flat_files_are_as_traded_and_its_aggregates_are_not(tmp_path):
    nanoseconds = S.date.dt.tz_localize("America/New_York").dt.as_unit("ns").astype("int64")
    flat = pd.DataFrame({"ticker": S.ticker, "close": S.close, "window_start": nanoseconds, "transactions": 1})
    market = load(saved(tmp_path, flat[S.ticker != "SPLIT"].to_csv(index=False)))
    assert market.traded_known and list(market.dates) == list(DAYS)
    with pytest.raises(DataError, match="not adjusted for splits"):
        load(flat)
    bars = pd.DataFrame({"v": 9, "vw": 1, "o": 1, "c": S.split_close, "h": 1, "l": 1, "t": nanoseconds // 10**6})
    market = load(saved(tmp_path, bars[S.ticker == "SPLIT"].to_csv(index=False), "split.csv"))
    assert not market.traded_known
    np.testing.assert_allclose(market.adjusted[:, 0], wide(S, "split_close").SPLIT)


@pytest.mark.parametrize("adjusted", ["Adj Close", "adjusted", "Adj.Close"])
def test_yahoos_close_is_not_as_traded_whatever_columns_are_kept(adjusted):
    table = KEYS.assign(Close=S.split_close, **{adjusted: S.adj_close})
    market = load(table)
    assert not market.traded_known and market.ends_as_traded and not market.until(DAYS[-2]).ends_as_traded
    assert load(table, columns=("traded=Close",)).traded_known


def test_an_adjusted_close_alone_is_no_traded_price_on_any_day():
    market = load(KEYS.assign(adj_close=S.adj_close))
    assert not market.traded_known and not market.ends_as_traded
    assert load(KEYS.assign(adj_close=S.adj_close, close=S.close)).traded_known
    market = load(KEYS.assign(adj_close=S.adj_close, close=S.close.where(S.date == DAYS[-1])))
    assert not market.traded_known and market.ends_as_traded


def test_a_close_with_dividends_but_no_split_in_thousands_of_years_is_not_as_traded():
    days = pd.bdate_range("2010-01-04", periods=1300)
    table = pd.MultiIndex.from_product([days, range(250)], names=["date", "ticker"]).to_frame(index=False)
    table = table.assign(
        adj_close=50.0 + table.index % 7, close=lambda t: t.adj_close * 1.02 ** (2016 - t.date.dt.year)
    )
    assert not load(table).traded_known
    assert load(
        table.assign(close=table.close * np.where((table.ticker < 9) & (table.date < days[99]), 2, 1))
    ).traded_known


@pytest.mark.parametrize("factor", [FACTOR, 1 / FACTOR, S.held])
def test_an_adjustment_factor_is_applied_the_way_that_the_close_shows(factor):
    assert_true_returns(load(KEYS.assign(close=S.close, adj_factor=factor)))


def test_dividends_beside_a_factor_count_once():
    for factor in (S.held, S.shares):
        assert_true_returns(load(KEYS.assign(close=S.close, adj_factor=factor, dividend=S.dividend)))


def test_a_column_that_may_adjust_the_close_is_never_ignored():
    with pytest.raises(DataError, match="factor cannot be applied"):
        load(KEYS.assign(close=S.adj_close, adj_factor=FACTOR))
    table = KEYS.assign(close=S.close, my_adj=FACTOR, dividend_yield=0.02)
    with pytest.raises(DataError, match="my_adj may adjust the prices"):
        load(table)
    assert_true_returns(load(table, columns=("adjustment=my_adj",)))
    assert_true_returns(load(table.assign(close=S.adj_close), columns=("adjustment=",)))


@pytest.mark.parametrize("blank", [DAYS[:3], DAYS[3:6], DAYS[-4:]])
def test_a_blank_in_a_cumulative_factor_invents_no_return(blank):
    factors = pd.DataFrame({"ajexdi": 3 * S.close / S.split_close, "trfd": 3 * S.held / S.shares})
    assert_true_returns(load(KEYS.assign(prccd=S.close, **factors.mask(S.date.isin(blank)))))


def test_a_split_in_a_blank_stretch_of_its_factor_is_not_booked():
    divisor = (S.close / S.split_close).mask(S.date.isin(DAYS[w.SPLIT_DAY - 1 : w.SPLIT_DAY + 2]))
    assert min(returns_of(load(KEYS.assign(prccd=S.close, ajexdi=divisor))).values()) > -0.1


def test_a_missing_return_or_row_does_not_lose_its_move():
    table = KEYS.assign(close=S.close, total_return=S.gain)
    assert_true_returns(load(table.assign(total_return=S.gain.mask(S.date == DAYS[4]))))
    assert_true_returns(load(CRSP.assign(RET=S.gain.mask(S.split > 1), CFACPR=S.close / S.split_close)))
    market = load(table[(S.date != DAYS[4]) | (S.ticker != "NA")])
    prices, truth = market.adjusted[:, TICKERS.index("NA")], wide(S).NA
    assert prices[-1] / prices[0] == pytest.approx(truth.iloc[-1] / truth.iloc[0])


def test_a_split_during_a_halt_is_not_taken_for_a_lost_move():
    rows = {"date": DAYS[[0, 1, 3]].append(DAYS[:4]), "ticker": [*"AAABBBB"]}
    table = pd.DataFrame(rows).assign(PRC=[10, 10, 5.5, 1, 1, 1, 1], RET=[None, 0, 0.1, None, 0, 0, 0])
    assert returns_of(load(table))["A", DAYS[3]] == pytest.approx(0.1)
    with pytest.raises(DataError, match="A has no row before 2021-03-04"):
        load(table.rename(columns={"PRC": "close"}))


@pytest.mark.parametrize(
    ("header", "stock", "other"),
    [
        ("SHRCD", 11, 73),
        ("SecuritySubType", "COM", "ETF"),
        ("ShareType", "NS", "AD"),
        ("tpci", "0", "%"),
        ("curcdd", "USD", "CAD"),
    ],
)
def test_funds_and_foreign_lines_are_left_out(header, stock, other):
    market = load(CRSP.assign(**{header: np.where(S.ticker == "NA", other, stock)}))
    assert set(TICKERS) - set(market.tickers) == {"NA"}
    assert any(note.startswith("Left out") and note.endswith(": NA.") for note in market.warnings)
    assert load(CRSP.assign(**{header: other})).tickers == TICKERS


def test_a_stock_that_becomes_a_fund_keeps_its_returns():
    assert_true_returns(load(CRSP.assign(SHRCD=np.where((S.ticker == "NA") & (S.date > DAYS[9]), 14, 11))))


def test_compustats_key_is_the_company_with_its_issue():
    home = KEYS.assign(gvkey=S.permno, iid="01", prccd=S.adj_close, curcdd="USD")
    assert_true_returns(load(pd.concat([home, home[home.ticker == "NA"].assign(iid="01C", prccd=7.0, curcdd="CAD")])))
    assert_true_returns(load(home.assign(gvkey=1, iid=S.permno)))


@pytest.mark.parametrize(("code", "stated", "booked"), [(574, None, -0.3), (574, -0.8, -0.8), (233, None, None)])
def test_a_failure_with_no_delisting_return_takes_the_usual_one(code, stated, booked):
    dead = S.ticker == "DEAD"
    market = load(
        CRSP.assign(
            DLSTCD=np.where(dead, code, 100), DLRET=np.where(dead & (S.date == DAYS[w.LAST_DEAD]), stated, None)
        )
    )
    assert market.delistings == ({(w.LAST_DEAD + 1, 1): booked} if booked else {})
    assert any("the usual -30%: DEAD" in note for note in market.warnings) == (booked == -0.3)


def test_a_late_delisting_return_and_a_day_with_no_volume_reach_the_market():
    late = pd.DataFrame({"date": [DAYS[22]], "ticker": "DEAD", "delisting_return": -1.0})
    market = load(pd.concat([KEYS.assign(adj_close=S.adj_close, volume=S.volume.mask(S.date == DAYS[2], 0)), late]))
    assert market.delistings == {(22, 1): -1.0} and market.dollar_volume[2, 0] == 0


@pytest.mark.parametrize("shift", [-1, 1])
def test_dates_that_a_time_zone_has_shifted_are_refused(shift):
    moved = wide(S).shift(shift, freq="D")
    with pytest.raises(DataError, match="time zone"):
        load(moved)
    with pytest.raises(DataError, match="NA has a row on S"):
        load(wide(S).drop(columns="NA").join(moved.NA, how="outer"))
    with pytest.raises(DataError, match=r"The index table.*time zone"):
        load(wide(S), index=moved.NA * 50)


def test_markets_that_trade_at_weekends_read():
    tel_aviv = exchange_calendars.get_calendar("XTAE", "2021-01-03", "2021-06-30").sessions
    for days in (pd.date_range("2021-03-01", periods=40), tel_aviv):
        assert list(load(pd.DataFrame({"A": 50.0 + np.arange(len(days)) % 2}, days)).dates) == list(days)


def test_yfinances_download_of_one_symbol_reads(tmp_path):
    for symbol in ("^VIX", "DT"):
        head = f"Price,Close,High,Low,Open,Volume\nTicker{f',{symbol}' * 5}\nDate,,,,,\n"
        saved(tmp_path, head + "2021-03-01,21,1,1,1,9\n", f"{symbol}.csv")
    market = load(tmp_path / "DT.csv", vix=tmp_path / "^VIX.csv")
    assert (market.tickers, market.vix.tolist()) == (("DT",), [21])
