"""What a fetch takes from others than Yahoo: Nasdaq's list of stocks and sectors, and Kenneth French's factors."""

from __future__ import annotations

import io
import tempfile
import zipfile
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from switchnet.errors import DataError
from switchnet.feeds.download.outcomes import DownloadError, Outcome, patiently
from switchnet.feeds.download.yahoo import symbol
from switchnet.feeds.load import read_factors

SCREENER = "https://api.nasdaq.com/api/screener/stocks?tableonly=true&limit=0&download=true"
FRENCH = "https://mba.tuck.dartmouth.edu/pages/faculty/ken.french/ftp/"
FACTOR_FILES = {
    "F-F_Research_Data_5_Factors_2x3_daily_CSV.zip": ["mkt_rf", "smb", "hml", "rmw", "cma", "rf"],
    "F-F_Momentum_Factor_daily_CSV.zip": ["mom"],
    "F-F_ST_Reversal_Factor_daily_CSV.zip": ["st_rev"],
}
TIMEOUT = 30
"""Seconds."""

# The list has no column for the kind of security, so these words in a name mark one that is no common stock.
# They do not count as its first word: Preferred Bank is a common stock.
_NOT_COMMON = (
    r"(?i)%|\s(?:warrants?|rights?|units?|preferred|preference|notes?|debentures?|bonds?"
    r"|deposit[ao]ry|ADS|ADR|fund|ETF|ETN)\b"
)


def _get(session: Any, url: str) -> Any:
    reply = session.get(url, timeout=TIMEOUT)
    if reply.status_code != 200:
        outcome = Outcome.THROTTLED if reply.status_code == 429 else Outcome.FAILED
        raise DownloadError(outcome, f"HTTP {reply.status_code} from {url}")
    return reply


def listed_stocks(session: Any) -> pd.DataFrame:
    """Today's `sector`, `industry` and `common` (is it a common stock?) by Yahoo symbol, for all US exchanges.

    The reply also has today's market caps. They are left out: choosing or weighting by them would leak the future.
    """

    def download() -> pd.DataFrame:
        rows = _get(session, SCREENER).json()["data"]["rows"]
        if not rows:
            raise DownloadError(Outcome.UNUSABLE, "it is empty")
        table = pd.DataFrame(rows)[["symbol", "name", "sector", "industry"]].fillna("")
        return table.apply(lambda column: column.str.strip())

    table = patiently(download)
    table = table.set_axis(table["symbol"].map(symbol))
    plain = table["symbol"].str.fullmatch(r"[A-Z]+(?:/[A-Z])?")  # preferred shares are written ABC^D
    table["common"] = plain & ~table["name"].str.contains(_NOT_COMMON) & (table["industry"] != "Blank Checks")
    return table.loc[~table.index.duplicated(), ["sector", "industry", "common"]]


def factors(session: Any) -> pd.DataFrame:
    """Daily decimal returns by date, on the days that all three files have."""

    def download(name: str) -> pd.DataFrame:
        archive = zipfile.ZipFile(io.BytesIO(_get(session, FRENCH + name).content))
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "factors.csv")
            path.write_bytes(archive.read(archive.namelist()[0]))
            try:
                return read_factors(path)[FACTOR_FILES[name]]
            except DataError:
                raise DownloadError(Outcome.UNUSABLE, f"{name} is not a table of factors") from None

    parts = [patiently(partial(download, name)) for name in FACTOR_FILES]
    return pd.concat(parts, axis=1, join="inner").round(10)  # dividing percents by 100 leaves noise
