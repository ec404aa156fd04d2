"""What columns are called, and what each vendor means by them. A new layout is a new entry here, not a new parser."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from switchnet.errors import SettingsError
from switchnet.feeds.tables.headers import Declared, key

# Role -> headers as `key` spells them. Where a table has several, the earliest wins.
_NAMES = {
    "date": "date dates dlycaldt datadate tradedate tradingdate pricedate observationdate asofdate caldt datum fecha "
    "datetime timestamp day time dt",
    "ticker": "ticker symbol tickers symbols tickersymbol stocksymbol actsymbol tradingsymbol tic sym stock instrument "
    "financialinstrument asset code ric security",
    "id": "permno lpermno permaticker securityid",
    "share_class": "shrcls shareclass",
    "close": "close closelast closeprice closingprice prc dlyprc dlyclose prccd pxlast lastprice vixclose price last "
    "schluss schlusskurs cloture cierre",
    "adj_close": "adjclose adjustedclose closeadj closeadjusted adjcloseprice adjustedcloseprice adjustedclosingprice "
    "adjprice adjustedprice adjusted totalreturnindex totreturnindexgrossdvds",
    "traded": "closeunadj unadjclose unadjustedclose closeunadjusted rawclose tradedprice",
    "total_return": "totalreturn dlyret ret",
    "delisting_return": "delistingreturn dlret",
    "delisted": "dlydelflg",
    "dividend": "dividend dividends divcash exdividend dividendamount",
    "split": "stocksplits splitfactor splitratio splitcoefficient split splits",
    "price_divisor": "cfacpr dlycumfacpr ajexdi",
    "dividend_factor": "trfd",
    "volume": "volume vol dlyvol cshtrd pxvolume volumen",
    "dollar_volume": "dollarvolume dlyprcvol",
    "cap": "marketcap mktcap mcap marketcapitalization marketcapitalisation dlycap cap",
    "shares_outstanding": "sharesoutstanding shrout cshoc",
    "sector": "sector gicssector gsector sectorname industrygroup ggroup industry",
    "start": "start startdate from fromdate mbrstartdt dateadded added entrydate joined",
    "end": "end enddate ending thru to todate mbrenddt dateremoved removed exitdate left",
    "member": "member ismember inindex",
    "score": "score scores signal prediction forecast alpha",
    "shares": "shares quantity qty qtyquantity position positions units",
    "side": "side longshort direction",
}
NAMES = {role: tuple(names.split()) for role, names in _NAMES.items()}

FACTORS = {
    "mkt_rf": ("mktrf",),
    "smb": ("smb",),
    "hml": ("hml",),
    "rmw": ("rmw",),
    "cma": ("cma",),
    "mom": ("mom", "umd", "wml"),
    "st_rev": ("strev",),
    "rf": ("rf",),
}
SERIES = {
    "index": ("index", "gspc", "spx", "sp500", "spindx", "spxindex"),
    "vix": ("vix", "vixcls", "vixindex", "vixhistory", "vixcurrent"),
}
UNUSED = frozenset(("open", "high", "low"))
"""Never read, but a sign that the headers are fields and not tickers."""
IN_THOUSANDS = ("shrout", "dlycap")
RETURN_CODES = (-44.0, -55.0, -66.0, -77.0, -88.0, -99.0)
"""What CRSP writes in place of a missing return, where it does not write a letter."""
EVERY_COLUMN = "*"
"""Stands for the columns of a wide table in `--columns adj_close=*`."""


@dataclass(frozen=True)
class Vendor:
    name: str
    marks: str
    """Headers that give the vendor away when all are there."""
    close: Literal["traded", "split-adjusted", "fully adjusted", "unknown"]
    negative_quotes: bool = False
    """Whether a negative price is the middle of a quote, on a day with no trade."""


VENDORS = (
    Vendor("CRSP", "prc", "traded", negative_quotes=True),
    Vendor("CRSP CIZ", "dlyprc", "traded", negative_quotes=True),
    Vendor("Compustat", "prccd", "traded"),
    Vendor("Sharadar", "closeadj closeunadj", "split-adjusted"),
    Vendor("Tiingo", "divcash splitfactor", "traded"),
    Vendor("WIKI", "exdividend splitratio", "traded"),
    Vendor("yfinance", "stocksplits adjclose", "split-adjusted"),
    Vendor("yfinance", "stocksplits dividends", "fully adjusted"),
    Vendor("Yahoo", "open high low close adjclose volume", "split-adjusted"),
    Vendor("yfinance", "price open high low close volume", "fully adjusted"),  # "Price" heads its dates
    Vendor("Stooq", "close openint", "fully adjusted"),
    Vendor("Nasdaq.com", "closelast", "split-adjusted"),
    Vendor("Investing.com", "price vol change", "split-adjusted"),
    Vendor("no known vendor", "", "unknown"),
)


def headers_of(*roles: str) -> dict[str, tuple[str, ...]]:
    """The usual headers of each of these roles."""
    usual = NAMES | SERIES | FACTORS
    return {role: usual[role] for role in roles}


def is_index(ticker: str) -> bool:
    return ticker.startswith(("^", "$", ".")) or any(key(ticker) in names for names in SERIES.values())


def vendor_of(headers: Iterable[str]) -> Vendor:
    keys = set(map(key, headers))
    return next(vendor for vendor in VENDORS if keys.issuperset(vendor.marks.split()))


def declared_columns(columns: Iterable[str]) -> Declared:
    """Parse --columns."""
    declared: dict[str, str] = {}
    for pair in (pair for item in columns for pair in re.split(r",(?=\s*\w+=)", item)):
        role, equals, header = (part.strip() for part in pair.partition("="))
        role = role.lower()
        if not equals or role not in (roles := [*NAMES, *SERIES]):
            raise SettingsError(f"--columns is {pair!r}. Use ROLE=HEADER, where ROLE is one of: {', '.join(roles)}.")
        if declared.setdefault(role, header) != header:
            raise SettingsError(f"--columns names two headers for {role} ({declared[role]} and {header}). Keep one.")
    return declared
