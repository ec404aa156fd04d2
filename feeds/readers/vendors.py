"""What columns are called, and what each vendor means by them. A new vendor is one entry in `VENDORS`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal

from switchnet.errors import SettingsError
from switchnet.feeds.sources import ROLES
from switchnet.feeds.tables.headers import Declared, key

# Role -> headers as `key` spells them. Where a table has several, the earliest wins.
_NAMES = {
    "date": "date dates dlycaldt datadate tradedate tradingdate pricedate observationdate asofdate caldt datum fecha "
    "datetime timestamp day time dt",
    "available": "available availabledate dateavailable availableat availablefrom availableon datekey filingdate filed "
    "rdq anndate announcementdate publicationdate publishdate published releasedate realtimestart",
    "ticker": "ticker symbol tickers symbols tickersymbol stocksymbol actsymbol tradingsymbol tic sym stock instrument "
    "financialinstrument asset code ric security tscode",
    "id": "permno lpermno permaticker securityid assetid",
    "company": "gvkey",
    "issue": "iid",
    "exchange": "exchcd primaryexch",
    "share_code": "shrcd",
    "share_type": "sharetype",
    "issue_type": "tpci",
    "security_type": "securitysubtype securitytype assettype quotetype instrumenttype assetclass type",
    "currency": "curcdd currency currencyprimary ccy",
    "share_class": "shrcls shareclass",
    "close": "close closelast closeprice closingprice prc dlyprc dlyclose prccd pxlast lastprice vixclose price last "
    "schluss schlusskurs cloture cierre",
    "adj_close": "adjclose adjustedclose closeadj closeadjusted adjcloseprice adjustedcloseprice adjustedclosingprice "
    "adjprice adjustedprice adjusted totalreturnindex totreturnindexgrossdvds",
    "traded": "closeunadj unadjclose unadjustedclose closeunadjusted rawclose tradedprice",
    "total_return": "totalreturn dlyret ret",
    "delisting_return": "delistingreturn dlret delret",
    "delisted": "dlydelflg",
    "delisting_code": "dlstcd delistingcode",
    "delisting_action": "delactiontype",
    "dividend": "dividend dividends divcash exdividend dividendamount divamt",
    "split": "stocksplits splitfactor splitratio splitcoefficient split splits",
    "price_divisor": "cfacpr dlycumfacpr ajexdi",
    "price_multiplier": "",
    "adjustment": "adjfactor adjustmentfactor adjustfactor cumadjfactor cumulativeadjustmentfactor priceadjfactor",
    "reference_close": "",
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
    "account": "account accountnumber accountid clientaccountid accountno acct accountname",
    "asset_class": "assetclass assetcategory securitytype assettype sectype producttype instrumenttype",
    "description": "description securitydescription name securityname investmentname",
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
    "benchmark": ("benchmark",),
}
UNUSED = frozenset(("open", "high", "low"))
"""Never read, but a sign that the headers are fields and not tickers."""
UNITS = {"shrout": 1e3, "dlycap": 1e3}
"""What a 1 stands for under these headers, whoever's file they are in."""
COMMON_STOCK = {
    "share_code": frozenset(("10", "11", "10.0", "11.0")),
    "share_type": frozenset(("NS",)),
    "issue_type": frozenset(("0", "0.0")),
}
"""Role -> the marks of a common stock: CRSP's, CRSP CIZ's and Compustat's."""
FUND_TYPES = frozenset(("ETF", "ETN", "ETV", "ETP", "CEF", "FUND", "MUTUALFUND", "MUTUAL FUND", "INDEX"))
TABLES = (*ROLES, "scores", "positions")
"""What --columns can name before a dot."""
RETURN_CODES = (-44.0, -55.0, -66.0, -77.0, -88.0, -99.0)
"""What CRSP writes in place of a missing return, where it does not write a letter."""
EVERY_COLUMN = "*"
"""Stands for the columns of a wide table in `--columns adj_close=*`."""


@dataclass(frozen=True, eq=False)
class Vendor:
    name: str
    marks: str
    """Headers that give the vendor away when all are there."""
    close: Literal["traded", "split-adjusted", "fully adjusted", "unknown"]
    spellings: tuple[str, ...] = ()
    """Headers that give it away alone, when they are spelled just so."""
    headers: Mapping[str, str] = field(default_factory=dict)
    """Role -> a header that has this meaning only in the vendor's files."""
    units: Mapping[str, float] = field(default_factory=dict)
    """Header -> what a 1 under it stands for."""
    negative_quotes: bool = False
    """Whether a negative price is the middle of a quote, on a day with no trade."""
    returns_span_halts: bool = False
    """Whether the return after a halt is known to run from the last close before it."""
    adjusts_volume: bool = False
    """Whether volume is adjusted for later splits although the close is as traded."""


# The first that fits is taken.
VENDORS = (
    Vendor("CRSP", "prc", "traded", negative_quotes=True, returns_span_halts=True),
    Vendor("CRSP CIZ", "dlyprc", "traded", negative_quotes=True, returns_span_halts=True),
    Vendor("Compustat", "prccd", "traded"),
    Vendor("Sharadar", "closeadj closeunadj", "split-adjusted"),
    Vendor("Tiingo", "divcash splitfactor", "traded"),
    Vendor("WIKI", "exdividend splitratio", "traded"),
    Vendor("Alpha Vantage", "splitcoefficient", "traded"),
    Vendor("Tiingo or Quandl", "close adjclose adjvolume", "traded"),
    Vendor(
        "Tushare",
        "tscode tradedate",
        "traded",
        headers={
            "reference_close": "preclose",
            "price_multiplier": "adjfactor",
            "dollar_volume": "amount",
            "cap": "totalmv",
        },
        units={"vol": 100, "amount": 1e3, "totalmv": 1e4},
    ),
    Vendor("Norgate", "unadjustedclose turnover", "fully adjusted", headers={"dollar_volume": "turnover"}),
    Vendor("Polygon flat files", "windowstart transactions", "traded", headers={"date": "windowstart"}),
    Vendor("Polygon", "vwap timestamp transactions", "split-adjusted"),
    Vendor("Polygon", "o h l c v vw t", "split-adjusted", headers={"date": "t", "close": "c", "volume": "v"}),
    Vendor("EODHD", "open high low close adjustedclose", "traded", spellings=("Adjusted_close",), adjusts_volume=True),
    Vendor("yfinance", "stocksplits adjclose", "split-adjusted"),
    Vendor("yfinance", "stocksplits dividends", "fully adjusted"),
    Vendor(
        "Yahoo", "open high low close adjclose", "split-adjusted", spellings=("Adj Close", "adj close", "Adj.Close")
    ),
    Vendor("Yahoo, through R", "close adjusted", "split-adjusted"),
    Vendor("yfinance", "price open high low close volume", "fully adjusted"),  # "Price" heads its dates
    Vendor("Stooq", "close openint", "fully adjusted"),
    Vendor("Nasdaq.com", "closelast", "split-adjusted"),
    Vendor("Investing.com", "price vol change", "split-adjusted"),
)
NO_VENDOR = Vendor("no known vendor", "", "unknown")


def headers_of(*roles: str) -> dict[str, tuple[str, ...]]:
    """The usual headers of each of these roles."""
    usual = NAMES | SERIES | FACTORS
    return {role: usual[role] for role in roles}


def is_index(ticker: str) -> bool:
    return ticker.startswith(("^", "$", ".")) or any(key(ticker) in names for names in SERIES.values())


@lru_cache(maxsize=16)  # a folder's files share a header
def vendor_of(headers: tuple[str, ...]) -> Vendor:
    keys = set(map(key, headers))
    for vendor in VENDORS:
        if keys.issuperset(vendor.marks.split()) or not set(vendor.spellings).isdisjoint(headers):
            return vendor
    return NO_VENDOR


def declared_columns(columns: Iterable[str], table: str) -> Declared:
    """What --columns says of one table. ROLE=HEADER is for every table, and TABLE.ROLE=HEADER overrides it for one."""
    roles = [*NAMES, *SERIES, *FACTORS]
    declared: dict[str, dict[str, str]] = {name: {} for name in ("", *TABLES)}
    for item in columns:
        for pair in re.split(r",(?=\s*[\w.-]+=)", item):
            left, equals, header = (part.strip() for part in pair.partition("="))
            scope, _, role = left.lower().replace("-", "_").rpartition(".")
            if not equals or role not in roles:
                raise SettingsError(
                    f"--columns is {pair!r}. Use ROLE=HEADER, where ROLE is one of: {', '.join(roles)}."
                )
            if scope not in declared:
                raise SettingsError(f"--columns is {pair!r}. Before the dot, use one of: {', '.join(TABLES)}.")
            if declared[scope].setdefault(role, header) != header:
                raise SettingsError(
                    f"--columns names two headers for {role} ({declared[scope][role]} and {header}). "
                    f"Keep one, or say which table has which, as in scores.{role}={header}."
                )
    return declared[""] | declared.get(table, {})
