"""An invented panel with known returns, and small writers of it in vendors' layouts."""

import numpy as np
import pandas as pd

from switchnet.feeds.load import load_market
from switchnet.feeds.moves import booked_returns
from switchnet.feeds.sources import Sources

DAYS = pd.bdate_range("2021-03-01", periods=24)  # no holidays in March, and a change to summer time
TICKERS = ("ABC.B", "DEAD", "DIV", "HALT", "LATE", "NA", "SPLIT", "TRUE")
SPLIT_DAY, DIVIDEND_DAY, HALT_DAY, FIRST_LATE, LAST_DEAD, DELISTING = 12, 9, 14, 6, 17, -0.3


def panel(seed=0):
    """A row for each stock and priced day. Worked out a day at a time, by following one share's holder."""
    rng, rows = np.random.default_rng(seed), []
    for number, ticker in enumerate(TICKERS):
        close, held, shares, worth = {"ABC.B": 1500.0, "SPLIT": 9.0}.get(ticker, 60.0), 1.0, 1.0, None
        for day, date in enumerate(DAYS):
            if (ticker, day) == ("HALT", HALT_DAY) or (ticker == "LATE" and day < FIRST_LATE):
                continue
            if ticker == "DEAD" and day > LAST_DEAD:
                break
            split = 2.0 if (ticker, day) == ("SPLIT", SPLIT_DAY) else 1.0
            dividend = 1.2 if (ticker, day) == ("DIV", DIVIDEND_DAY) else 0.0
            close = round(close * (1 + rng.normal(0, 0.01)) / split - dividend, 2)
            shares *= split
            held *= split + dividend / close
            gain, worth = (np.nan if worth is None else held * close / worth - 1), held * close
            volume = int(rng.integers(1000, 2000)) * 100 * shares
            rows.append((date, ticker, 10001 + number, close, dividend, split, volume, shares, held, gain))
    names = ["date", "ticker", "permno", "close", "dividend", "split", "volume", "shares", "held", "gain"]
    s = pd.DataFrame(rows, columns=names)
    last = s.groupby("ticker")[["shares", "held"]].transform("last")
    return s.assign(
        split_close=s.close * s.shares / last.shares,
        split_volume=s.volume * last.shares / s.shares,
        adj_close=s.close * s.held / last.held,
        cap=s.close * s.shares * 5e7,
    )


def wide(s, field="adj_close"):
    return s.pivot(index="date", columns="ticker", values=field)


def load(prices, **others):
    return load_market(Sources(prices=prices, **others))


def saved(folder, text, name="table.csv"):
    (folder / name).write_text(text, encoding="utf-8", newline="")
    return folder / name


def returns_of(market):
    table = booked_returns(market)
    tickers = table.ticker.astype(str).str.replace("[-_]", ".", regex=True)
    return dict(zip(zip(tickers, table.date, strict=True), table.total_return, strict=True))


def true_returns(s, delisting=False):
    known = s.dropna(subset="gain")
    found = dict(zip(zip(known.ticker, known.date, strict=True), known.gain, strict=True))
    return found | ({("DEAD", DAYS[LAST_DEAD + 1]): DELISTING} if delisting else {})


def _ohlc(close, names=("Open", "High", "Low", "Close")):
    return dict(zip(names, (close * 1.001, close * 1.01, close * 0.99, close), strict=True))


def _each(s, columns, folder, name=lambda ticker: ticker.replace(".", "-") + ".csv", step=1, **how):
    for ticker, rows in pd.DataFrame(columns).groupby(s.ticker):
        (folder / name(ticker)).parent.mkdir(parents=True, exist_ok=True)
        rows[::step].to_csv(folder / name(ticker), index=False, **how)
    return folder


def _one(columns, folder, **how):
    pd.DataFrame(columns).to_csv(folder / "prices.csv", index=False, **how)
    return folder / "prices.csv"


def yahoo(s, folder):
    return _each(
        s, {"Date": s.date, **_ohlc(s.split_close), "Adj Close": s.adj_close, "Volume": s.split_volume}, folder
    )


def yfinance_history(s, folder):
    step = 1 - s.dividend / s.groupby("ticker").close.shift().fillna(1)
    factor = step.groupby(s.ticker).transform("prod") / step.groupby(s.ticker).cumprod()
    columns = {"Date": s.date.dt.tz_localize("America/New_York"), **_ohlc(s.split_close * factor)}
    actions = {"Dividends": s.dividend, "Stock Splits": s.split.where(s.split > 1, 0)}
    return _each(s, columns | {"Volume": s.split_volume} | actions, folder)


def two_level(s):
    table = pd.DataFrame({"Date": s.date, "Ticker": s.ticker, **_ohlc(s.adj_close), "Volume": s.split_volume})
    return table.pivot(index="Date", columns="Ticker").rename_axis(columns=["Price", "Ticker"])


def yfinance(s, folder):
    two_level(s).to_csv(folder / "prices.csv")
    return folder / "prices.csv"


def yfinance_by_ticker(s, folder):
    two_level(s).swaplevel(axis=1).sort_index(axis=1).to_csv(folder / "prices.csv")
    return folder / "prices.csv"


def stooq(s, folder):
    columns = {"<TICKER>": s.ticker + ".US", "<PER>": "D", "<DATE>": s.date.dt.strftime("%Y%m%d"), "<TIME>": "000000"}
    columns |= {"<CLOSE>": s.adj_close, "<VOL>": s.split_volume, "<OPENINT>": 0}
    return _each(s, columns, folder, lambda t: f"nyse stocks/{len(t)}/{t.lower()}.us.txt", lineterminator="\r\n")


def nasdaq(s, folder):
    columns = {"Date": s.date.dt.strftime("%m/%d/%Y"), "Close/Last": s.split_close.map(" ${}".format)}
    return _each(s, columns | {"Volume": s.split_volume}, folder, step=-1)


def tiingo(s, folder):
    columns = {"date": s.date, "close": s.close, "volume": s.volume, "adjClose": s.adj_close}
    return _each(s, columns | {"adjVolume": s.split_volume, "divCash": s.dividend, "splitFactor": s.split}, folder)


def actions(s, folder):
    return _one(s[["date", "ticker", "close", "volume", "dividend", "split"]], folder)


def sharadar(s, folder):
    columns = {"ticker": s.ticker, "date": s.date, "close": s.split_close, "volume": s.split_volume}
    return _one(columns | {"closeadj": s.adj_close, "closeunadj": s.close, "lastupdated": DAYS[-1]}, folder)


def compustat(s, folder):
    columns = {"gvkey": s.permno, "datadate": s.date.dt.strftime("%Y%m%d"), "tic": s.ticker, "prccd": s.close}
    factors = {"ajexdi": s.close / s.split_close, "trfd": s.held / s.shares}
    return _one(columns | factors | {"cshoc": s.cap / s.close, "cshtrd": s.volume}, folder)


def crsp(s, folder):
    dead = (s.ticker == "DEAD") & (s.date == DAYS[LAST_DEAD])
    columns = {"PERMNO": s.permno, "date": s.date.dt.strftime("%Y%m%d"), "TICKER": s.ticker.str.removesuffix(".B")}
    columns |= {"SHRCLS": np.where(s.ticker == "ABC.B", "B", ""), "DLRET": np.where(dead, str(DELISTING), "A")}
    columns |= {"PRC": s.close.where(s.index % 7 > 0, -s.close), "VOL": s.volume, "SHROUT": s.cap / s.close / 1000}
    return _one(columns | {"RET": s.gain.astype(object).where(s.gain.notna(), "C")}, folder)


def ciz(s, folder):
    permno = s.permno[s.ticker == "DEAD"].iloc[0]
    gone = {"date": DAYS[LAST_DEAD + 1], "permno": permno, "ticker": "", "close": 0.0, "gain": DELISTING}
    s = pd.concat([s, pd.DataFrame([gone])], ignore_index=True)
    columns = {"PERMNO": s.permno, "Ticker": s.ticker, "DlyCalDt": s.date, "DlyDelFlg": np.where(s.close, "N", "Y")}
    return _one(columns | {"DlyPrc": s.close, "DlyCap": s.cap / 1000, "DlyRet": s.gain, "DlyVol": s.volume}, folder)
