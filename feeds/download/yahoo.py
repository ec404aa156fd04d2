"""One symbol's daily history from Yahoo, through yfinance, with its errors told apart and its splits undone."""

from __future__ import annotations

import logging
import re
from calendar import FRIDAY
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

import pandas as pd
import yfinance as yf
from yfinance.data import YfData
from yfinance.exceptions import YFPricesMissingError, YFRateLimitError, YFTzMissingError

from switchnet.errors import SettingsError
from switchnet.feeds.download.outcomes import DownloadError, Outcome, Pace, patiently
from switchnet.feeds.download.splits import as_traded, mend
from switchnet.feeds.names.tickers import clean_ticker

SETTLED_HOUR = 17
"""New York time from which today's bar counts as finished: an hour after the close, when late trades are in."""

_SHARE_CLASS = re.compile(r"[/_ ]|\.(?=[^FLTV]$)")  # .F, .L, .T and .V are Yahoo's suffixes for exchanges
_SYMBOL = re.compile(r"[A-Z0-9^][A-Z0-9.&=-]{0,23}")


@dataclass(frozen=True, eq=False)
class History:
    prices: pd.DataFrame
    """Traded `close`, `adj_close` and traded `volume`, by the exchange's own date."""
    currency: str | None
    mended: list[str]
    """The ISO dates of the splits that Yahoo lists and had not applied."""


@dataclass(frozen=True, eq=False)
class _Reply:
    bars: pd.DataFrame
    """As yfinance gives them."""
    splits: pd.Series
    """New shares for each old one, by date."""
    currency: str | None


def symbol(ticker: str) -> str:
    """Yahoo's spelling of a ticker: BRK.B, BRK/B and brk_b are all BRK-B."""
    return _SHARE_CLASS.sub("-", clean_ticker(ticker))


def check_ticker(ticker: str) -> None:
    """Refuse what is no symbol: yfinance puts it into an address as it is."""
    if not _SYMBOL.fullmatch(symbol(ticker)):
        raise SettingsError(f"--tickers holds {ticker!r}, which is not a ticker. Write them like AAPL or BRK.B.")


def last_finished_day(now: pd.Timestamp) -> date:
    """The last weekday whose bar is final. Yahoo sends an unfinished one as an ordinary row."""
    local = now.tz_convert("America/New_York")
    if local.hour < SETTLED_HOUR:
        return weekday_by(local.date() - timedelta(days=1))
    return weekday_by(local.date())


def weekday_by(day: date) -> date:
    """The day itself or, at a weekend, the Friday before."""
    return day - timedelta(days=max(0, day.weekday() - FRIDAY))


@contextmanager
def _raising() -> Iterator[None]:
    """Make yfinance raise its errors, not log them. The settings are global, so they are put back."""
    log = logging.getLogger("yfinance")
    before = yf.config.debug.hide_exceptions, log.disabled
    yf.config.debug.hide_exceptions, log.disabled = False, True
    try:
        yield
    finally:
        yf.config.debug.hide_exceptions, log.disabled = before


def history(session: Any, pace: Pace, ticker: str, start: date, through: date) -> History:
    with _raising():
        reply = patiently(lambda: pace.run(lambda: _ask(session, ticker, start)))
    bars = reply.bars[(reply.bars["Close"] > 0) & (reply.bars.index >= pd.Timestamp(start))]
    if bars.empty:
        raise DownloadError(Outcome.UNUSABLE, "it is empty")
    last = pd.Timestamp(through)
    if bars.index[0] > last:
        raise DownloadError(Outcome.OUTSIDE)
    _check_adjusted(bars.loc[:last])
    # The bars after `through` are cut only now, as they show whether a split among them was applied.
    mended = mend(bars[bars["Adj Close"] > 0], reply.splits)
    prices = as_traded(mended.bars.loc[:last], reply.splits)
    return History(prices, reply.currency, [f"{day:%Y-%m-%d}" for day in mended.days])


def _check_adjusted(bars: pd.DataFrame) -> None:
    if not (bars["Adj Close"] > 0).all():
        raise DownloadError(Outcome.UNUSABLE, "adjusted closes are missing or not positive")
    if bars["Dividends"].iloc[1:].any() and bars["Adj Close"].equals(bars["Close"]):
        # Where Yahoo sends no adjusted closes, yfinance hands back the plain ones under that name.
        raise DownloadError(Outcome.UNUSABLE, "its closes are not adjusted for its dividends")


def _ask(session: Any, ticker: str, start: date) -> _Reply:
    YfData.cache_get.cache_clear()  # error replies are memoised too, so a retry would send nothing
    stock = yf.Ticker(symbol(ticker), session=session)
    try:
        try:
            # No end date: Close is adjusted for every split up to today, but splits after the end are withheld.
            reply = stock.history(start=start.isoformat(), auto_adjust=False)
        except YFTzMissingError:
            # yfinance says this of an outage as of an unknown symbol. A request with no dates gets Yahoo's reason.
            stock.history(period="5d")
            raise
        currency = stock.get_history_metadata()["currency"]
        reply = reply.tz_localize(None)
        splits = reply["Stock Splits"][reply["Stock Splits"] > 0]
        # A split on a day with no bar is moved to the bar before. The true dates cost a request, so ask only in doubt.
        if not (splits.index + pd.Timedelta(days=1)).isin(reply.index).all():
            splits = stock.splits
            splits = splits.set_axis(pd.DatetimeIndex(splits.index).tz_localize(None).normalize())
        return _Reply(reply, splits, currency)
    except YFRateLimitError:
        raise DownloadError(Outcome.THROTTLED) from None
    except YFPricesMissingError as error:
        if error.yahoo_reason is None:
            raise DownloadError(Outcome.UNUSABLE, "it is empty") from None
        if error.yahoo_reason.startswith(("No data found", "Data doesn't exist")):
            raise DownloadError(Outcome.NOT_FOUND) from None
        raise DownloadError(Outcome.FAILED, error.yahoo_reason) from None
