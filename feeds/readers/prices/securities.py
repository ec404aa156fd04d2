"""Which rows of a vendor's file are common stocks in the market's currency, and which tickers each stock had."""

from __future__ import annotations

import numpy as np

from switchnet.feeds.names.directory import Spell
from switchnet.feeds.names.tickers import some
from switchnet.feeds.readers.grid import Grid
from switchnet.feeds.readers.vendors import COMMON_STOCK, FUND_TYPES
from switchnet.feeds.tables.dates import END_OF_TIME

_UNMARKED = frozenset(("", "NAN", "N/A", "NA", "UNK"))
_LEAST_IN_DOLLARS = 0.2
"""A file with this share of its rows in US dollars is a US market, whatever else it holds."""


def _before_common(grid: Grid) -> np.ndarray:
    """Whether each entry is of a security that is not a common stock, or not yet.

    One that stops being common stays. To drop it from the start would use the future, and to drop it from then on
    would take its returns from whoever held it.
    """
    other, marked = np.zeros(len(grid.days), bool), np.zeros(len(grid.days), bool)
    for role in (*COMMON_STOCK, "security_type"):
        if role in grid:
            labels = grid.labels(role)
            known = ~labels.among(_UNMARKED)
            marked |= known
            other |= known & ~labels.among(COMMON_STOCK[role]) if role in COMMON_STOCK else labels.among(FUND_TYPES)
    if not other.any():
        return other
    first_day = np.zeros(len(grid.keys), grid.days.dtype)
    first_day[grid.stocks[other]] = END_OF_TIME
    common = marked & ~other
    np.minimum.at(first_day, grid.stocks[common], grid.days[common])
    return grid.days < first_day[grid.stocks]


def _foreign(grid: Grid) -> np.ndarray:
    """Whether each entry is in another currency than the market's."""
    if "currency" not in grid:
        return np.zeros(len(grid.days), bool)
    labels = grid.labels("currency")
    counts = np.bincount(labels.codes, minlength=len(labels.texts))
    rows = {text: count for text, count in zip(labels.texts, counts, strict=True) if text not in _UNMARKED}
    in_dollars = rows.get("USD", 0) >= _LEAST_IN_DOLLARS * sum(rows.values())
    home = "USD" if in_dollars else max(rows, key=rows.__getitem__)
    return ~labels.among(_UNMARKED | {home})


def common_stocks(grid: Grid, notes: list[str]) -> Grid:
    """Without funds and foreign lines. A file that holds nothing else is kept whole: it was chosen for them."""
    for find, reason in (
        (_foreign, "in another currency"),
        (_before_common, "as funds, receipts or other securities than common stock"),
    ):
        unwanted = find(grid)
        if unwanted.any() and not unwanted.all():
            names = [grid.tickers[stock] for stock in np.unique(grid.stocks[unwanted])]
            notes.append(f"Left out, where the file marks them {reason}: {some(names)}.")
            grid = grid.only(~unwanted)
    return grid


def ticker_spells(grid: Grid) -> list[Spell]:
    """The runs of days on which each id had one ticker and share class."""
    if "id" not in grid or "ticker" not in grid:
        return []
    tickers = grid.labels("ticker")
    codes, classes = tickers.codes, [""]
    if "share_class" in grid:
        labels = grid.labels("share_class")
        codes, classes = codes * len(labels.texts) + labels.codes, labels.texts
    blank = -1
    panel = grid.lay_out(np.where(tickers.blank, blank, codes), blank)
    dates = grid.dates.to_numpy("datetime64[D]")
    spells = []
    for name, column in zip(grid.tickers, panel.T, strict=True):
        rows = np.flatnonzero(column != blank)
        if len(rows):
            for run in np.split(rows, np.flatnonzero(np.diff(column[rows])) + 1):
                ticker, share_class = divmod(int(column[run[0]]), len(classes))
                spells.append(Spell(name, tickers.texts[ticker], classes[share_class], dates[run[0]], dates[run[-1]]))
    return spells
