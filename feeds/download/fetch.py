"""Download or update a folder that `--data` takes.

1. Settle the period and the tickers. A folder only grows: what it holds may no longer be had from anyone.
2. Download the index, VIX and each stock. Stop when Yahoo keeps failing.
3. Download sectors and factors.
4. Put the files in place, with notes on what they lack.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from datetime import date
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pandas as pd
from curl_cffi.requests import Session

from switchnet.errors import DataError, SettingsError
from switchnet.feeds.download import listings, yahoo
from switchnet.feeds.download.folder import MANIFEST, Coverage, Folder, open_folder
from switchnet.feeds.download.outcomes import PAUSES, DownloadError, Outcome, Pace
from switchnet.feeds.download.result import FetchResult, gaps, limits, unusable
from switchnet.feeds.download.updates import join, refresh
from switchnet.feeds.load import read_tickers
from switchnet.progress import Track, silent

DEFAULT_START = date(2010, 1, 1)
SERIES = {"index": "^GSPC", "vix": "^VIX"}
GIVE_UP_AFTER = 3
"""Downloads in a row that fail for all their retries."""
MOST_UNUSABLE = 0.1
"""Some stocks' prices are unusable for good, and no fetch would ever finish if it waited for them. When more than one
stock is, and more than this share, the fault is more likely Yahoo's of today."""

_Errors = dict[str, DownloadError | None]
"""How each download ended, by its name. None is a success."""


def fetch(
    folder: str | Path,
    *,
    tickers: str | Path | Iterable[str] | None = None,
    start: date | str | None = None,
    end: date | str | None = None,
    progress: Track = silent,
    session: Any = None,
) -> FetchResult:
    """Download prices, the S&P 500, VIX, sectors and factors into `folder`, or bring it up to date.

    `tickers` is a file or a list of names. It defaults to the folder's own, and in a new folder to today's US common
    stocks. `start` defaults to the folder's own, or 2010. `end` is included, and defaults to the last finished day.
    `session`, from curl_cffi or requests, makes every request.
    """
    names = None if tickers is None else _names(tickers)
    first, last = _day("--start", start), _day("--end", end)
    # The kind that yfinance makes for itself. It is left open, as yfinance goes on using the last that it was given.
    session = session or Session(impersonate="chrome")
    with open_folder(Path(folder).expanduser()) as store:
        job = _Fetch(store, session, *_period(store, first, last))
        return job.run(names, progress)


def _now() -> pd.Timestamp:
    return pd.Timestamp.now("America/New_York")


def _names(tickers: str | Path | Iterable[str]) -> list[str]:
    names = read_tickers(tickers) if isinstance(tickers, str | Path) else [str(name).strip() for name in tickers]
    if not names:
        raise SettingsError("--tickers names no stock. List some, or leave it out.")
    for name in names:
        yahoo.check_ticker(name)
    return names


def _day(flag: str, value: date | str | None) -> date | None:
    try:
        day = date.fromisoformat(value) if isinstance(value, str) else value
    except ValueError:
        raise SettingsError(f"{flag} is {value!r}. Use a date such as 2010-01-31.") from None
    return None if day is None else date(day.year, day.month, day.day)  # a datetime loses its time


def _period(store: Folder, start: date | None, end: date | None) -> tuple[date, date]:
    start = start or _day(MANIFEST, store.manifest.start) or DEFAULT_START
    through = min(yahoo.last_finished_day(_now()), yahoo.weekday_by(end or date.max))
    if start > through:
        raise SettingsError(f"No finished trading day lies between {start} and {through}. Use an earlier --start.")
    if held := store.manifest.coverage.values():
        first, last = min(stock.start for stock in held), max(stock.through for stock in held)
        if first < str(start) or last > str(through):
            raise SettingsError(
                f"{store.path} covers {first} to {last}, and a fetch of {start} to {through} would drop some of that. "
                "Leave out --start and --end, or fetch into a new folder."
            )
    return start, through


class _Fetch:
    """One run of `fetch`."""

    def __init__(self, store: Folder, session: Any, start: date, through: date) -> None:
        self.store, self.session, self.start, self.through = store, session, start, through
        self.manifest = store.manifest
        self.pace = Pace()
        self.tables: dict[str, pd.DataFrame] = {}
        # Downloads in a row that may yet fail. Until one succeeds there may be no network, so one failure is enough.
        self.failures_left = 1

    def run(self, names: list[str] | None, progress: Track) -> FetchResult:
        tickers = self._tickers(names)
        due = self._due(tickers)
        self.manifest.outcomes = {ticker: self.manifest.outcomes.get(ticker, Outcome.NOT_TRIED) for ticker in tickers}
        self.manifest.start, self.manifest.unfinished = str(self.start), True
        self.store.save_manifest()

        tables = {name: self._attempt(partial(self._series, name)) for name in SERIES}
        stocks: _Errors = dict.fromkeys(tickers)
        advance = progress("Downloading stocks", len(due))
        for ticker in due:
            stocks[ticker] = self._attempt(partial(self._stock, ticker))
            if self.failures_left:
                advance(1)
        stopped = self.failures_left == 0
        # The other sources get their turn even if Yahoo was given up on, unless nothing at all has answered.
        offline = stopped and tables["index"] is not None
        for name, download in (("sectors", self._sectors), ("factors", self._factors)):
            self.failures_left = 0 if offline else 1
            tables[name] = self._attempt(download)
        return self._publish(stocks, tables, stopped)

    @cached_property
    def _listed(self) -> pd.DataFrame:
        return listings.listed_stocks(self.session)

    def _tickers(self, names: list[str] | None) -> list[str]:
        """Those asked for and those with stored prices, each in the spelling that it first had."""
        names = names or list(self.manifest.outcomes)
        if not names:
            try:
                names = list(self._listed.index[self._listed["common"]])
            except DownloadError as error:
                raise DataError(
                    f"Nasdaq's list of stocks could not be downloaded: {error}. "
                    "Check the connection, or name the stocks with --tickers FILE."
                ) from None
            self.manifest.listed_on = str(_now().date())
        # Reversed, so that of two spellings of one symbol the earlier is written last and stays.
        spellings = {yahoo.symbol(name): name for name in reversed([*self.manifest.coverage, *names])}
        return sorted(spellings.values())

    def _due(self, tickers: list[str]) -> list[str]:
        """The stocks to download: stalest first, and last those that failed before, lest they stop every fetch."""

        def covered(ticker: str) -> tuple[str, str]:
            held = self.manifest.coverage.get(ticker)
            return (held.through, held.start) if held else ("", "")

        def failed(ticker: str) -> bool:
            return self.manifest.outcomes.get(ticker, Outcome.OK) not in (Outcome.OK, Outcome.NOT_TRIED)

        if self.manifest.unfinished:
            current = str(self.through), str(self.start)
            tickers = [ticker for ticker in tickers if covered(ticker) != current or failed(ticker)]
        return sorted(tickers, key=lambda ticker: (failed(ticker), covered(ticker)))

    def _attempt(self, download: Callable[[], None]) -> DownloadError | None:
        if not self.failures_left:
            return DownloadError(Outcome.NOT_TRIED)
        try:
            download()
        except DownloadError as error:
            self.failures_left = self.failures_left - 1 if error.outcome in PAUSES else GIVE_UP_AFTER
            return error.with_traceback(None)  # or its frames would keep the whole reply in memory
        self.failures_left = GIVE_UP_AFTER
        return None

    def _series(self, name: str) -> None:
        history = yahoo.history(self.session, self.pace, SERIES[name], self.start, self.through)
        self.tables[name] = history.prices[["close"]]

    def _stock(self, ticker: str) -> None:
        replies: list[yahoo.History] = []

        def since(day: date) -> pd.DataFrame:
            replies.append(yahoo.history(self.session, self.pace, ticker, day, self.through))
            return replies[-1].prices

        held = self.manifest.coverage.get(ticker)
        if held is None:
            prices = since(self.start)
        elif held.start > str(self.start):
            prices = join(self.store.prices(ticker), since(self.start))
        else:
            prices = refresh(self.store.prices(ticker), since, self.start)
        mended = sorted({*replies[-1].mended, *(held.mended if held else ())})
        self.store.keep(ticker, prices, Coverage(str(self.start), str(self.through), replies[-1].currency, mended))

    def _sectors(self) -> None:
        tickers = pd.Index(list(self.manifest.coverage), name="ticker", dtype="str")
        table = self._listed.reindex(tickers.map(yahoo.symbol)).set_axis(tickers)[["sector", "industry"]]
        table = table[table["sector"].fillna("") != ""]
        if len(table):
            self.tables["sectors"] = table

    def _factors(self) -> None:
        table = listings.factors(self.session).loc[str(self.start) : str(self.through)]
        if len(table):
            self.tables["factors"] = table.rename_axis("date")

    def _publish(self, stocks: _Errors, tables: _Errors, stopped: bool) -> FetchResult:
        outcomes = _outcomes(stocks)
        self.manifest.outcomes = dict(outcomes)
        self.store.publish_notes(["The last fetch was stopped while it wrote these files. Run it again."])
        span = self.store.publish_prices()
        for name, table in self.tables.items():
            self.store.publish_table(f"{name}.csv", table)
            if name in SERIES and span and (last := table.index[-1].date()) < span[1]:
                tables[name] = DownloadError(Outcome.UNUSABLE, f"it ends on {last}, before the stocks do")
        missing = [(f"{name}.csv", error) for name, error in tables.items() if error]
        failed = {ticker: error for ticker, error in stocks.items() if error}
        given_up = _unusable_for_good(failed, len(stocks))
        for ticker, error in failed.items():
            if ticker not in given_up and error.outcome not in (Outcome.NOT_FOUND, Outcome.OUTSIDE):
                missing.append((ticker, error))
        notes = gaps(missing, stopped) + unusable(given_up, self.manifest) + limits(self.manifest)
        self.store.publish_notes(notes)
        complete = bool(span) and not missing
        self.store.finish(complete)
        return FetchResult(
            folder=self.store.path,
            outcomes=outcomes,
            tables=_outcomes(tables),
            stocks=len(self.manifest.coverage),
            span=span,
            notes=tuple(notes),
            complete=complete,
        )


def _unusable_for_good(failed: dict[str, DownloadError], stocks: int) -> dict[str, DownloadError]:
    refused = {ticker: error for ticker, error in failed.items() if error.outcome is Outcome.UNUSABLE}
    return refused if len(refused) <= max(1, MOST_UNUSABLE * stocks) else {}


def _outcomes(errors: _Errors) -> dict[str, Outcome]:
    return {name: error.outcome if error else Outcome.OK for name, error in errors.items()}
