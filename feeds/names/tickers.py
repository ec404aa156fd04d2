"""How tickers are spelled."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

_GUARD = re.compile(r"^'(?='*[=+\-@])")
_NOT_PART = re.compile(r"[\x00-\x1f\u200b\ufeff]|(\.US| U[SNW] EQUITY)$")
_EXCHANGE = re.compile(
    r"^(NYSE|NASDAQ|AMEX|NYSEARCA|NYSEAMERICAN|ARCA|BATS|XNYS|XNAS|US)[:.]|\.(N|O|OQ|K)$|[ -]US$|\.$"
)
"""As in NYSE:IBM, and in Reuters' IBM.N. A stray full stop goes too."""


def unguarded(text: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running a cell as a formula."""
    return _GUARD.sub("", text)


def clean_ticker(text: str) -> str:
    """Upper case, and without a vendor's suffix for the country."""
    return _NOT_PART.sub("", unguarded(unicodedata.normalize("NFKC", text).strip().upper()))


def plain_ticker(text: str) -> str:
    """The one spelling that ABC.B, abc-b, ABC_B and ABC/B share."""
    return re.sub(r"[-_/ ]", ".", clean_ticker(text))


def match_tickers(names: Iterable[str], market_tickers: Sequence[str]) -> np.ndarray:
    """The column of each name, or -1. A spelling that fits two stocks, and neither exactly, matches none."""
    exact = {clean_ticker(ticker): column for column, ticker in enumerate(market_tickers)}
    spellings = list(map(plain_ticker, market_tickers))
    uses = Counter(spellings)
    loose = {spelling: column for column, spelling in enumerate(spellings) if uses[spelling] == 1}
    names = list(names)

    def column_of(name: str) -> int:
        ticker = clean_ticker(name)
        if ticker in exact:
            return exact[ticker]
        return loose.get(plain_ticker(ticker), loose.get(plain_ticker(_EXCHANGE.sub("", ticker)), -1))

    found = {name: column_of(name) for name in set(names)}
    return np.array([found[name] for name in names], dtype=np.intp)


def some(names: Sequence[object], most: int = 3) -> str:
    """The first few of a list, for a message."""
    return ", ".join(map(str, names[:most])) + (f" and {len(names) - most:,} more" if len(names) > most else "")
