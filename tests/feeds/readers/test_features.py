"""Tables of features: how they are read, and what is known of them on each day."""

import mmap
import pickle
import tempfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import market_of

import switchnet
from switchnet.errors import DataError
from switchnet.feeds.beside.adding import with_beside
from switchnet.feeds.calendar import nyse_days
from switchnet.feeds.hashes import data_hashes
from switchnet.feeds.load import load_market, resolve
from switchnet.feeds.sources import Sources
from switchnet.feeds.tables import spill

DAYS = pd.DatetimeIndex(nyse_days(np.datetime64("2019-01-02"), np.datetime64("2020-12-31")).astype("datetime64[ns]"))
TICKERS = ["AAA", "BRK.B", "CCC"]
PRICES = pd.DataFrame(100.0 + np.arange(len(DAYS))[:, None] % 2 + np.zeros(3), DAYS, TICKERS)
MARKET = market_of(PRICES)


def table(*rows, columns=("date", "ticker", "x")):
    return pd.DataFrame(rows, columns=list(columns))


def beside(*features, market=MARKET, **sources):
    return with_beside(market, resolve(Sources(features=features, **sources)))


def on(market, date, role="features"):
    """[stock][column], with None for unknown."""
    features = vars(market.bars.through(market.dates.get_loc(date)))[role]
    values = features.today(np.arange(features.tables[0].rows.shape[1]))
    return [[None if np.isnan(value) else round(value, 6) for value in row] for row in values.tolist()]


ROWS = st.dictionaries(st.tuples(st.integers(-9, 60), st.sampled_from(TICKERS), st.integers(0, 12)), st.integers(0, 99))


@given(ROWS, st.integers(0, 3), st.integers(0, 25), st.integers(0, 44))
def test_each_day_has_the_newest_row_that_was_known_and_a_cut_changes_nothing(rows, lag, max_age, cut):
    days, day = DAYS[:45], pd.Timedelta(days=1)
    rows = [(days[0] + at * day, name, days[0] + (at + late) * day, x) for (at, name, late), x in rows.items()]
    rows.append((days[0], "AAA", days[0] + 13 * day, 100))
    frame = table(*rows, columns=["date", "ticker", "available", "x"])
    market = beside(frame, market=MARKET.until(days[-1]), feature_lag=lag, feature_max_age=max_age)

    def first_use(known):
        later = [date for date in days if (date > known if lag else date >= known)]
        return later[max(lag - 1, 0)] if len(later) > max(lag - 1, 0) else pd.Timestamp.max

    def expected(date, ticker):
        in_use = [(own, known, x) for own, name, known, x in rows if name == ticker and first_use(known) <= date]
        if not in_use:
            return None
        _, known, x = max(in_use)
        return x if date - (known if known < days[0] else first_use(known)) <= max_age * day else None

    for date in (days[cut], days[cut // 2]):
        assert on(market, date) == on(market.until(days[cut]), date) == [[expected(date, name)] for name in TICKERS]


def test_a_row_is_first_used_on_the_next_trading_day_and_holds_for_a_time_that_follows_its_frequency():
    daily = beside(table(("2019-03-07", "aaa", 1), ("2019-03-08", "aaa", 2), ("2019-03-09", "BRK-B", 3)))
    assert [on(daily, date)[0] for date in ("2019-03-07", "2019-03-08", "2019-04-10", "2019-04-11")] == [
        [None], [1], [2], [None]
    ]  # fmt: skip
    assert on(daily, "2019-03-11") == [[2], [3], [None]]
    assert any("none after 2019-03-09" in warning for warning in daily.warnings)
    monthly = beside(table(("2019-01-31", "AAA", 1), ("2019-02-28", "AAA", 2)))
    assert (on(monthly, "2019-06-07")[0], on(monthly, "2019-06-10")[0]) == ([2], [None])


def test_files_of_any_layout_and_spelling_read_alike(tmp_path):
    (tmp_path / "features").mkdir()
    PRICES.to_csv(tmp_path / "prices.csv")
    (tmp_path / "features/size.csv").write_text("Date,AAA,brk-b,ZZZ\n2019-03-04,1,2,9\n2019-03-05,,4,9\n")
    (tmp_path / "features/text.csv").write_text(
        "My export\nSymbol;Datum;Name;Yield;Pays\nAAA;14.02.2019;Aaa Inc;2,5%;TRUE\n;;;;\nCCC;15.02.2019;Ccc;;false\n"
        "CCC;15.02.2019;Ccc;(1,5);\n"
    )
    (tmp_path / "market-features.csv").write_text("DATE,spread,claims\n2019-03-04,1.5,7\n2019-03-05,1.6,.\n")
    market = load_market(Sources(data=tmp_path))
    assert market.bars.features.columns == ("size", "Yield", "Pays")
    assert on(market, "2019-03-06") == [[1, 0.025, 1], [4, None, None], [None, -1.5, 0]]
    assert on(market, "2019-03-06", "market_features") == [[1.6, 7]]
    assert any("ZZZ" in note for note in market.warnings) and any("Name" in note for note in market.warnings)
    assert load_market(Sources(data=tmp_path, features=("none",))).bars.features is None


def test_a_large_table_is_kept_in_a_file_and_reads_the_same(monkeypatch, tmp_path):
    rows = [(day, name, at, None, -at) for at, day in enumerate(DAYS[:30]) for name in TICKERS[: 1 + at % 3]]
    frame = table(*rows, (DAYS[0], "AAA", None, None, 0), columns=["date", "ticker", "x", "blank", "y"])
    in_memory = beside(frame)
    monkeypatch.setattr(spill, "MOST_IN_MEMORY", 0)
    market = beside(frame)
    assert isinstance(market.features[0].values.base, mmap.mmap)
    assert on(market, DAYS[5]) == on(pickle.loads(pickle.dumps(market)), DAYS[5]) == [[4, -4], [4, -4], [2, -2]]
    assert data_hashes(market) == data_hashes(in_memory)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    with pytest.raises(DataError, match="Set TMPDIR"):
        beside(frame)


def test_rows_may_name_stocks_by_id_or_by_the_ticker_of_their_day():
    prices = pd.concat(
        [
            pd.DataFrame({"date": DAYS, "permno": 1, "ticker": np.where(DAYS < "2020", "OLD", "NEW")}),
            pd.DataFrame({"date": DAYS[DAYS > "2020-06"], "permno": 2, "ticker": "OLD"}),
        ]
    ).assign(adj_close=lambda rows: 100 + rows.index % 2)
    by_ticker = table(("2019-03-04", "OLD", 1), ("2020-07-01", "OLD", 2))
    by_id = table(("2019-03-04", 1, 3), ("2020-07-01", 2, 4), columns=["when", "key", "y"])
    columns = ("features.id=key", "date=when")
    market = load_market(Sources(prices=prices, features=(by_ticker, by_id), columns=columns, feature_max_age=999))
    assert (market.tickers, on(market, "2020-07-02")) == (("NEW", "OLD"), [[1, 3], [2, 4]])


QUARTERS = pd.date_range("2018-12-31", periods=8, freq="QE")
ACCOUNTS = table(*((date, name, date.month + date.year) for date in QUARTERS for name in TICKERS))


@pytest.mark.parametrize(
    "accounts",
    [
        ACCOUNTS,
        ACCOUNTS.assign(date=ACCOUNTS["date"] + pd.offsets.MonthEnd(1) - pd.Timedelta(days=3)),
        ACCOUNTS.assign(date=ACCOUNTS["date"] - pd.offsets.MonthBegin(3)),
        ACCOUNTS.pivot(index="date", columns="ticker", values="x").reindex(DAYS, method="ffill"),
    ],
    ids=["quarter ends", "a retailer's", "quarter starts", "filled forward"],
)
def test_figures_dated_by_their_period_are_refused_until_a_lag_is_given(accounts):
    with pytest.raises(DataError, match=r"not yet known.*available"):
        beside(accounts)
    assert not any("not yet known" in warning for warning in beside(accounts, feature_lag=63).warnings)
    assert any("not yet known" in warning for warning in beside(accounts, feature_lag=1).warnings)


def test_the_day_of_publication_dates_a_figure_and_a_late_correction_never_displaces_a_newer_one():
    correction = table(("2018-12-31", "AAA", -1)).assign(rdq="2019-06-03")
    published = ACCOUNTS.assign(rdq=ACCOUNTS["date"] + pd.Timedelta(days=30))
    market = beside(pd.concat([published, correction]).astype({"date": "M8[ns]", "rdq": "M8[ns]"}))
    assert [on(market, date)[0] for date in ("2019-04-30", "2019-05-01", "2019-06-10")] == [[2030], [2022], [2022]]


@pytest.mark.parametrize(
    ("sources", "cause"),
    [
        ({"features": [table(("2019-03-04", "AAA", 1), ("2019-03-04", "aaa", 2))]}, "row 2: AAA has two x values"),
        ({"features": [table(("2019-03-04", "AAA", "1"), ("2019-03-05", "AAA", "high"))]}, "row 2: 'high' under x"),
        ({"features": [table(("2019-03-04", "AAA", np.inf))]}, "infinite"),
        ({"features": [table(("2019-03-04", "AAA", "word"))]}, "no numbers under x"),
        ({"features": [table(("2019-03-04", "ZZZ", 1))]}, "names no stock"),
        ({"features": [table(("2019-03-04", "", 1), ("2019-03-04", "AAA", 1))]}, "row 1: the row has no"),
        ({"features": [table(("2019-03-04", 1), columns=["date", "spread"])]}, "no ticker column"),
        ({"features": [table(("2019-03-04", "AAA", 1)).assign(available=None)]}, "available is blank"),
        ({"features": [table(("2019-03-04", "AAA", 1))] * 2}, "both have the feature x"),
        ({"features": [table(("2009-03-04", "AAA", 1))]}, "serves on no day"),
        ({"features": [PRICES.shift(-1, "D")]}, "time zone"),
        ({"market_features": [table(("2019-03-04", "AAA", 1), ("2019-03-04", "CCC", 2))]}, "about stocks"),
        ({"market_features": [pd.Series(range(24), pd.date_range("2019", periods=24, freq="MS"))]}, "first day"),
    ],
)
def test_a_table_that_cannot_be_trusted_is_refused(sources, cause):
    with pytest.raises(DataError, match=cause):
        load_market(Sources(prices=PRICES, **{role: tuple(tables) for role, tables in sources.items()}))


def test_the_hash_follows_the_values_in_use_and_nothing_else():
    rows = [("2019-03-04", "AAA", 1), ("2019-03-05", "AAA", 2), ("2019-03-05", "CCC", 3)]

    def digest(rows, **sources):
        return data_hashes(beside(table(*rows), **sources).until(DAYS[99]))["features"]

    assert digest(rows) == digest([("2020-03-05", "CCC", 4), *reversed(rows), ("2020-03-06", "CCC", 4)])
    assert len({digest(rows), digest(rows[:2]), digest(rows, feature_lag=2)}) == 3
    assert data_hashes(replace(beside(table(*rows)), features=())) == data_hashes(MARKET)


def test_check_shows_coverage_and_staleness():
    every_tenth = PRICES[["AAA"]].iloc[::10].stack().rename("x").rename_axis(["date", "ticker"])
    result = switchnet.check(prices=PRICES, features=every_tenth)
    (found,) = result.features.itertuples()
    assert (found.feature, found.first, found.lag, found.limit) == ("x", DAYS[1], 1, 100)
    assert found.coverage == pytest.approx(1 / 3, abs=0.01)
    assert 6 <= found.median_age <= 10 and 14 <= found.oldest <= 18
    assert "33%" in result.text()
