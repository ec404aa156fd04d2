"""Yahoo, Nasdaq and French's library as one mock session. All figures are invented.

A stock is declared by what really happened: traded prices, shares, splits and dividends. Yahoo's rewriting of that
history is done here, so the declaration is an answer that owes nothing to the code under test.
"""

import io
import json
import socket
import zipfile
from dataclasses import dataclass, field
from types import SimpleNamespace
from urllib.parse import unquote, urlsplit

import curl_cffi
import numpy as np
import pandas as pd
import pytest
import requests
import yfinance

from switchnet.feeds.download import fetch as fetching
from switchnet.feeds.download import outcomes as fetch_outcomes

DAYS = pd.bdate_range("2021-01-04", periods=140).as_unit("ns")
NEW_YORK = "America/New_York"
FACTORS = {
    "F-F_Research_Data_5_Factors_2x3_daily_CSV.zip": (",Mkt-RF,SMB,HML,RMW,CMA,RF", "0.57,-0.1,0.2,0.3,-0.4,0.012"),
    "F-F_Momentum_Factor_daily_CSV.zip": (",Mom   ", "   1.15"),
    "F-F_ST_Reversal_Factor_daily_CSV.zip": (",ST_Rev", "  -0.07"),
}


@pytest.fixture(autouse=True, scope="module")
def no_network(tmp_path_factory):
    def refuse(*_, **__):
        pytest.fail("A test reached for the network.")  # no Exception, so that no retry swallows it

    yfinance.set_tz_cache_location(str(tmp_path_factory.mktemp("yfinance")))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket.socket, "connect", refuse)
        patch.setattr(socket, "getaddrinfo", refuse)
        patch.setattr(curl_cffi.Curl, "perform", refuse)  # it does not use Python's sockets
        yield


def prices(folder, ticker):
    table = pd.read_parquet(folder / "prices.parquet").query("ticker == @ticker")
    return table.set_index(pd.to_datetime(table.date).dt.as_unit("ns"))[["close", "adj_close", "volume"]]


def assert_true_to(stock, table, days=DAYS):
    """The stored prices are what really happened on those days, to Yahoo's single precision."""
    truth = stock.table.loc[days]
    assert list(table.index) == list(days)
    np.testing.assert_allclose(table[["close", "volume"]], truth[["close", "volume"]], rtol=1e-6)
    wealth = stock.wealth()[days]
    np.testing.assert_allclose(table.adj_close / table.adj_close.iloc[0], wealth / wealth.iloc[0], rtol=1e-6)


@dataclass
class Stock:
    table: pd.DataFrame
    """By date: close and volume as traded, that day's split ratio and its dividend per new share."""
    zone: str = NEW_YORK
    currency: str = "USD"
    hidden: list = field(default_factory=list)
    """Days that Yahoo leaves out."""
    sends_adjusted: bool = True
    applied: int = 1
    """How many times Yahoo restates the earlier days for each split."""
    restates_only: int | None = None
    """If set, Yahoo restates only this many days before each split."""

    def wealth(self):
        """Compounded total returns, with Yahoo's convention that a dividend lowers the close before it."""
        day = self.table
        return (day.close / (day.close.shift() / day.split - day.dividend)).fillna(1).cumprod()


def stock(price=40.0, *, seed=0, splits=(), dividends=(), days=DAYS, **details):
    """Events are {row: ratio} and {row: fraction of the price}."""
    rng = np.random.default_rng(seed)
    split, paid = np.ones(len(days)), np.zeros(len(days))
    for events, column in ((splits, split), (dividends, paid)):
        for row, size in dict(events).items():
            column[row] = size
    close = price * np.cumprod(np.exp(rng.normal(0, 0.004, len(days))) * (1 - paid) / split)
    volume = rng.integers(1, 9, len(days)) * 1e6
    return Stock(
        pd.DataFrame({"close": close, "volume": volume, "split": split, "dividend": paid * close}, days), **details
    )


def row(symbol, name="Some Firm Inc. Common Stock", sector="Technology", industry="Software"):
    return {
        "symbol": symbol,
        "name": name,
        "sector": sector,
        "industry": industry,
        "marketCap": "123456789.00",
        "ipoyear": "",
    }


def _error(code, description):
    return {"chart": {"result": None, "error": {"code": code, "description": description}}}


ERRORS = {
    404: _error("Not Found", "No data found, symbol may be delisted"),
    429: "Too Many Requests",
    500: _error("Internal Server Error", "Internal Server Error"),
    503: "<html>Service Unavailable</html>",
}


class Web(requests.Session):
    def __init__(self, **stocks):
        super().__init__()
        self.stocks = {"^GSPC": stock(3700, seed=98), "^VIX": stock(20, seed=99), **stocks}
        self.rows = [row(symbol.replace("-", "/")) for symbol in stocks]
        self.faults = {}
        """Last part of an address -> an iterator of statuses or exceptions, met before the true reply."""
        self.offline = False
        self.asked, self.pauses = [], []
        self.first_asked = {}
        """Last part of an address -> the clock at its first request."""
        self.close_of(DAYS[-1])

    def close_of(self, day, hour=20):
        self.now = (day + pd.Timedelta(hours=hour)).tz_localize(NEW_YORK)

    def fetch(self, folder, **options):
        """Fetch from here at this web's time of day. Pauses are noted, not taken."""
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(fetching, "_now", lambda: self.now)
            patch.setattr(fetch_outcomes, "time", SimpleNamespace(sleep=self.pauses.append, monotonic=self.clock))
            return fetching.fetch(folder, session=self, **options)

    def clock(self):
        """Seconds. Only pauses take any."""
        return sum(self.pauses)

    def starts(self, symbol):
        """The first day of each history that was asked for."""
        firsts = [params["period1"] for name, params in self.asked if name == symbol and "period1" in params]
        return [str(pd.Timestamp(first, unit="s").date()) for first in firsts]

    def request(self, method, url, params=None, **_):
        name = unquote(urlsplit(url).path.rpartition("/")[2])
        self.asked.append((name, dict(params or {})))
        self.first_asked.setdefault(name, self.clock())
        if self.offline:
            raise requests.ConnectionError(f"Could not resolve host: {urlsplit(url).hostname}")
        fault = next(self.faults.get(name, iter(())), None)
        if isinstance(fault, BaseException):
            raise fault
        status, body = (fault, ERRORS.get(fault, "")) if fault else self._answer(url, name, params)
        reply = requests.Response()
        body = json.dumps(body) if isinstance(body, dict) else body
        reply.status_code, reply.url, reply.encoding = status, url, "utf-8"
        reply.raw = io.BytesIO(body.encode() if isinstance(body, str) else body)
        return reply

    def _answer(self, url, name, params):
        if "finance.yahoo.com/v8/finance/chart/" in url:
            return (200, self._chart(self.stocks[name], params)) if name in self.stocks else (404, ERRORS[404])
        if "finance.yahoo.com/v7/finance/quote" in url:
            return 200, {"quoteResponse": {"result": [], "error": None}}
        if url.startswith("https://api.nasdaq.com/api/screener/stocks?") and "download=true" in url:
            return 200, {"data": {"headers": {}, "rows": self.rows}, "message": None, "status": {"rCode": 200}}
        if url.startswith("https://mba.tuck.dartmouth.edu/pages/faculty/ken.french/ftp/"):
            return 200, self._factors(name)
        return 200, "crumb"

    def _factors(self, name):
        header, values = FACTORS[name]
        lines = [f"{day:%Y%m%d},{values}" for day in DAYS[: self.now.tz_localize(None).day_of_year * 4 // 7]]
        text = ["This file was created, for a test, from nothing.", "", header, *lines, "", "Copyright nobody"]
        archive = io.BytesIO()
        with zipfile.ZipFile(archive, "w") as file:
            file.writestr(name.replace("_CSV.zip", ".csv"), "\r\n".join(text))
        return archive.getvalue()

    def _chart(self, stock, params):
        known = stock.table.loc[: self.now.tz_localize(None)]
        stamps = (known.index + pd.Timedelta(hours=9.5)).tz_localize(stock.zone).as_unit("s").asi8
        close, volume, split, dividend = (known[name].to_numpy() for name in ("close", "volume", "split", "dividend"))
        shares, cash = np.ones(len(known)), np.ones(len(known))
        for day in np.flatnonzero((split != 1) | (dividend != 0)):
            first = 0 if stock.restates_only is None else day - stock.restates_only
            shares[first:day] *= split[day] ** stock.applied
            cash[:day] *= 1 - dividend[day] * split[day] / close[day - 1]
        asked = (stamps >= params.get("period1", 0)) & (stamps < params.get("period2", np.inf))
        shown = asked & ~known.index.isin(stock.hidden)
        meta = {"currency": stock.currency, "instrumentType": "EQUITY", "exchangeTimezoneName": stock.zone}
        result = {"meta": meta | {"validRanges": ["1d", "5d"]}, "indicators": {"quote": [{}], "adjclose": [{}]}}
        if shown.any():
            quote = dict.fromkeys(("open", "high", "low", "close"), np.float32(close / shares)[shown].tolist())
            result["timestamp"] = stamps[shown].tolist()
            result["indicators"] = {"quote": [quote | {"volume": (volume * shares)[shown].round().tolist()}]}
            if stock.sends_adjusted:
                result["indicators"]["adjclose"] = [{"adjclose": np.float32(close / shares * cash)[shown].tolist()}]
            result["events"] = {
                "splits": {
                    str(stamps[day]): {"date": int(stamps[day]), "numerator": split[day], "denominator": 1.0}
                    for day in np.flatnonzero(asked & (split != 1))
                },
                "dividends": {
                    str(stamps[day]): {"date": int(stamps[day]), "amount": dividend[day] / shares[day]}
                    for day in np.flatnonzero(asked & (dividend != 0))
                },
            }
        return {"chart": {"result": [result], "error": None}}
