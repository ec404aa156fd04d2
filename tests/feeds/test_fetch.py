"""The fetched folder: what is in it, and how it survives failures."""

import json
import shutil
import zipfile
from itertools import chain, repeat
from pathlib import Path

import curl_cffi
import numpy as np
import pandas as pd
import pytest
import yfinance

from switchnet.errors import DataError, SettingsError
from switchnet.feeds.download import outcomes
from switchnet.feeds.download.fetch import fetch
from switchnet.feeds.load import load_market
from switchnet.feeds.sources import Sources

from .fake_web import DAYS, Web, assert_true_to, no_network, prices, row, stock  # noqa: F401


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if not path.name.startswith(".")}


def test_the_loader_reads_the_folder_and_shows_its_notes(tmp_path):
    web = Web(X=stock(2, splits={50: 0.1}), NA=stock(40, splits={80: 20}, dividends={9: 0.02}), TRUE=stock())
    web.rows[0] = row("X", sector="=1+1")
    counts = []
    result = web.fetch(tmp_path, progress=lambda job, size: counts.append(size) or counts.append)
    market = load_market(Sources(data=tmp_path))

    assert result.complete
    assert counts == [3, 1, 1, 1]
    assert result.text().startswith(f"{tmp_path} holds prices of 3 of 3 stocks, 2021-01-04 to 2021-07-16.")
    assert market.tickers == ("NA", "TRUE", "X")
    assert list(market.traded[10] > 5) == [True, True, False]  # split-adjusted closes would say the opposite
    wealth = web.stocks["NA"].wealth()
    np.testing.assert_allclose(market.adjusted[:, 0] / market.adjusted[0, 0], wealth, rtol=1e-6)
    np.testing.assert_allclose(market.index, web.stocks["^GSPC"].table.close, rtol=1e-6)
    np.testing.assert_allclose(market.vix, web.stocks["^VIX"].table.close, rtol=1e-6)
    assert market.cap is None
    assert market.sectors[:2] == ("Technology", "Technology")
    assert "X,'=1+1," in (tmp_path / "sectors.csv").read_text()
    assert (tmp_path / "factors.csv").read_text().splitlines()[:2] == [
        "date,mkt_rf,smb,hml,rmw,cma,rf,mom,st_rev",
        "2021-01-04,0.0057,-0.001,0.002,0.003,-0.004,0.00012,0.0115,-0.0007",
    ]
    assert market.factors["mom"].iloc[0] == 0.0115
    assert [note[:14] for note in result.notes] == ["Survivors only", "Sectors are to"]
    assert all(any(note in warning for warning in market.warnings) for note in result.notes)


def test_the_public_list_is_cut_to_common_stocks_whatever_their_size(tmp_path):
    web = Web(**{name: stock() for name in ("BRK-B", "PFBC", "TINY")})
    web.rows = [
        row("BRK/B", "Berkshire Hathaway Inc.", sector=""),
        row("PFBC", "Preferred Bank Common Stock"),
        row("TINY  ", "Bright United Funding Class A Ordinary Shares") | {"marketCap": ""},
        row("ABC^D", "Abc Corp."),
        row("ABCW", "Abc Corp. Warrant to purchase Common Stock"),
        row("ABCU", "Abc Corp. Units"),
        row("ABCL", "Abc Corp. 6.5% Senior due 2040"),
        row("ADRX", "Far Away Ltd American Depositary Shares"),
        row("CEF", "Income Fund Inc. Common Stock"),
        row("SPAC", industry="Blank Checks"),
    ]
    result = web.fetch(tmp_path)
    assert list(result.outcomes) == ["BRK-B", "PFBC", "TINY"]
    assert "listed on 2021-07-16" in result.text()


def test_the_folder_keeps_its_own_tickers_spellings_and_start(tmp_path):
    web, folder = Web(**{"BRK-B": stock(), "A": stock(), "OTHER": stock()}), tmp_path / "data"
    (tmp_path / "mine.txt").write_text("BRK.B\nTYPO\n")
    web.fetch(folder, tickers=tmp_path / "mine.txt", start=DAYS[20])
    assert list(web.fetch(folder).outcomes) == ["BRK.B", "TYPO"]
    assert list(web.fetch(folder, tickers=["A", "BRK-B"]).outcomes) == ["A", "BRK.B"]
    assert_true_to(web.stocks["A"], prices(folder, "A"), DAYS[20:])
    assert list(pd.read_csv(folder / "sectors.csv").ticker) == ["A", "BRK.B"]
    web.fetch(folder, tickers=["A"], start=DAYS[5])
    assert_true_to(web.stocks["BRK-B"], prices(folder, "BRK.B"), DAYS[5:])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tickers": []}, "names no stock"),
        ({"tickers": ["../A"]}, "not a ticker"),
        ({"tickers": ["A?range=1d"]}, "not a ticker"),
        ({"start": "01/02/2021"}, "Use a date such as"),
        ({"start": "2021-03-01", "end": "2021-02-01"}, "No finished trading day"),
    ],
)
def test_bad_settings_are_refused_before_any_request(tmp_path, options, message):
    web = Web()
    with pytest.raises(SettingsError, match=message):
        web.fetch(tmp_path, **options)
    assert not web.asked


@pytest.fixture(scope="module")
def hundred_days(tmp_path_factory, no_network):  # noqa: F811
    web, folder = Web(A=stock(splits={120: 2})), tmp_path_factory.mktemp("hundred")
    web.close_of(DAYS[99])
    web.fetch(folder)
    return folder


@pytest.fixture
def folder(hundred_days, tmp_path):
    return Path(shutil.copytree(hundred_days, tmp_path / "data"))


@pytest.mark.parametrize("options", [{"start": "2021-02-01"}, {"end": "2021-02-01"}])
def test_a_shorter_period_never_drops_stored_days(folder, options):
    with pytest.raises(SettingsError, match="covers 2010-01-01 to 2021-05-21"):
        Web().fetch(folder, **options)


@pytest.mark.parametrize("name", ["prices.parquet", "sectors.csv", "NOTES.txt", "Prices.csv.gz", "fetch.json"])
def test_the_users_own_files_are_never_overwritten(folder, tmp_path_factory, name):
    for place in (folder, tmp_path_factory.mktemp("theirs")):
        (place / name).write_text("mine")
        before = contents(place)
        with pytest.raises(DataError, match=name):
            Web().fetch(place)
        assert contents(place) == before


def test_a_newer_format_is_refused(folder):
    manifest = json.loads((folder / "fetch.json").read_text())
    assert manifest["format"] == 1
    (folder / "fetch.json").write_text('{"format": 2}')
    with pytest.raises(DataError, match=r"format 2.*Upgrade"):
        Web().fetch(folder)


def test_an_update_of_a_format_1_folder_equals_a_fresh_download(tmp_path):
    with zipfile.ZipFile(Path(__file__).parents[1] / "formats/format1.zip") as archive:
        archive.extractall(tmp_path, [name for name in archive.namelist() if name.startswith("fetched/")])
    web = Web(AAA=stock(40, seed=1, splits={120: 2}, dividends={30: 0.01}), BBB=stock(25, seed=2))
    updated = web.fetch(tmp_path / "fetched")
    assert web.starts("BBB") == ["2021-03-22"]  # its stored days were used
    fresh = web.fetch(tmp_path / "fresh", tickers=["AAA", "BBB"])
    assert updated.complete and updated.span == fresh.span
    for ticker in ("AAA", "BBB"):
        assert_true_to(web.stocks[ticker], prices(updated.folder, ticker))
        pd.testing.assert_frame_equal(prices(updated.folder, ticker), prices(fresh.folder, ticker), rtol=1e-6)
    for name in ("index.csv", "vix.csv", "sectors.csv", "factors.csv"):
        pd.testing.assert_frame_equal(pd.read_csv(updated.folder / name), pd.read_csv(fresh.folder / name), rtol=1e-6)


def test_downloads_are_paced_and_more_slowly_once_yahoo_has_throttled_one(tmp_path):
    web = Web(**{name: stock() for name in "ABCDEF"})
    web.faults["C"] = repeat(429)
    web.fetch(tmp_path)
    assert list(np.diff([web.first_asked[name] for name in ("^VIX", "A", "B", "C")])) == [0.5, 0.5, 0.5]
    assert list(np.diff([web.first_asked[name] for name in "DEF"])) == [2, 2]


def test_deleted_prices_are_downloaded_again(folder):
    (folder / "prices.parquet").unlink()
    web = Web(A=stock())
    web.fetch(folder)
    assert_true_to(web.stocks["A"], prices(folder, "A"))


def test_the_default_session_and_clock_work_and_leave_yfinance_usable(tmp_path, monkeypatch):
    web = Web(A=stock())

    def request(session, method, url, **options):
        session._check_session_closed()
        return web.request(method, url, **options)

    monkeypatch.setattr(curl_cffi.Session, "request", request)
    monkeypatch.setattr(outcomes, "QUICKEST", 0.01)
    assert fetch(tmp_path).complete
    assert len(yfinance.Ticker("A").history(start="2021-01-01")) == len(DAYS)


def test_a_second_fetch_is_locked_out(tmp_path):
    def intrude(done):
        with pytest.raises(DataError, match="Another fetch"):
            Web().fetch(tmp_path)

    assert Web(A=stock()).fetch(tmp_path, progress=lambda *_: intrude).complete


@pytest.mark.parametrize("resumed_on", [100, 139])
def test_a_killed_fetch_resumes(tmp_path, resumed_on):
    web = Web(A=stock(dividends={120: 0.01}), B=stock(seed=1))
    web.close_of(DAYS[100])
    web.faults["B"] = iter([KeyboardInterrupt()])
    with pytest.raises(KeyboardInterrupt):
        web.fetch(tmp_path)
    assert not (tmp_path / "prices.parquet").exists()
    web.asked.clear()
    web.close_of(DAYS[resumed_on])
    assert web.fetch(tmp_path).complete
    assert bool(web.starts("A")) == (resumed_on > 100)
    for ticker in "AB":
        assert_true_to(web.stocks[ticker], prices(tmp_path, ticker), DAYS[: resumed_on + 1])


@pytest.mark.parametrize("moved", [False, True])
def test_a_kill_while_files_are_replaced_is_noted_and_mended(folder, monkeypatch, moved):
    web, replace = Web(A=stock(splits={120: 2})), Path.replace

    def die(source, target):
        if moved or target != folder / "prices.parquet":
            replace(source, target)
        if target == folder / "prices.parquet":
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", die)
        web.fetch(folder)
    assert "was stopped" in (folder / "NOTES.txt").read_text()
    assert len(prices(folder, "A")) == (140 if moved else 100)
    assert web.fetch(folder).complete
    assert_true_to(web.stocks["A"], prices(folder, "A"))


MANY = [f"T{number:04}" for number in range(3000)]


def test_with_no_network_it_gives_up_in_seconds_and_keeps_what_it_has(folder, tmp_path):
    web, before = Web(), contents(folder)
    web.offline = True
    result = web.fetch(folder, tickers=MANY)
    assert not result.complete
    assert "Check the connection" in result.text()
    assert len(result.text()) < 1500
    assert sum(web.pauses) == 3
    assert all(contents(folder)[name] == before[name] for name in before.keys() - {"NOTES.txt", "fetch.json"})
    with pytest.raises(DataError, match="Check the connection, or name the stocks"):
        web.fetch(tmp_path / "new")


def test_under_lasting_throttling_it_gives_up_after_three_stocks(folder):
    web = Web(A=stock(splits={120: 2}))
    web.faults = {ticker: repeat(429) for ticker in MANY}
    result = web.fetch(folder, tickers=MANY)
    assert list(result.outcomes.values()).count("throttled") == 3
    assert sum(web.pauses) < 90
    assert "in an hour" in result.text()


def test_stocks_that_always_fail_do_not_block_the_rest(tmp_path):
    web = Web(**{name: stock() for name in "ABCDE"})
    web.faults = {name: repeat(503) for name in "BCD"}
    assert web.fetch(tmp_path).outcomes["E"] == "not tried"
    web.asked.clear()
    result = web.fetch(tmp_path)
    assert result.outcomes["E"] == result.outcomes["A"] == result.tables["factors"] == "ok"
    assert not web.starts("A")


def test_tables_that_fail_or_end_early_are_named_and_their_stored_rows_kept(folder):
    web, before = Web(A=stock(splits={120: 2})), contents(folder)
    web.rows = []
    web.stocks["^VIX"].hidden = list(DAYS[50:])
    web.faults["F-F_Momentum_Factor_daily_CSV.zip"] = chain([503], repeat(200))  # then an empty page
    result = web.fetch(folder)
    assert not result.complete
    assert result.outcomes == {"A": "ok"}
    for name in ("vix.csv", "sectors.csv", "factors.csv"):
        assert name in (folder / "NOTES.txt").read_text()
        assert contents(folder)[name] == before[name]
