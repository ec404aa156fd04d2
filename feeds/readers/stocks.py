"""The columns that name a table's stocks, and which of the market's stocks they name. Every table shares this."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from switchnet.errors import DataError
from switchnet.feeds.names.directory import ISSUE_MARK, NO_STOCK, Directory, plain_id
from switchnet.feeds.names.tickers import clean_ticker, some
from switchnet.feeds.tables.cells import Cells
from switchnet.feeds.tables.headers import Header

STOCK_ROLES = ("ticker", "id", "company", "issue")


@dataclass(frozen=True)
class Labels:
    """A column of text: entry i holds `texts[codes[i]]`."""

    codes: np.ndarray
    texts: list[str]

    def among(self, texts: frozenset[str]) -> np.ndarray:
        """Whether each entry holds one of `texts`."""
        return np.array([text in texts for text in self.texts], bool)[self.codes]

    @property
    def blank(self) -> np.ndarray:
        return self.among(frozenset([""]))

    def distinct(self, entries: np.ndarray) -> list[str]:
        """The texts of these entries, sorted, each once, and without the blank."""
        return sorted({self.texts[code] for code in pd.unique(self.codes[entries])} - {""})

    def only(self, entries: np.ndarray) -> Labels:
        codes, used = pd.factorize(self.codes[entries])
        return Labels(codes, [self.texts[code] for code in used])


def names_stocks(roles: Collection[str]) -> bool:
    return any(role in roles for role in ("ticker", "id", "company"))


def stock_columns(header: Header) -> dict[str, int]:
    """Role -> column, for those that name the stocks."""
    columns = {role: column for role in STOCK_ROLES if (column := header.find(role)) is not None}
    if not names_stocks(columns):
        raise header.lacks("ticker")
    return columns


def _issue_ids(company: Labels, issue: Labels) -> Labels:
    codes, pairs = pd.factorize(company.codes.astype(np.int64) * len(issue.texts) + issue.codes)
    parts = [(company.texts[pair // len(issue.texts)], issue.texts[pair % len(issue.texts)]) for pair in pairs]
    return Labels(codes, [f"{left}{ISSUE_MARK}{right}" if left else "" for left, right in parts])


def read_labels(cells: Cells, columns: Mapping[str, int]) -> dict[str, Labels]:
    """Columns of text by role, in upper case but for sectors. A company and an issue become one `id`."""
    labels = {}
    for role, column in columns.items():
        codes, distinct = cells.distinct(column)
        texts = distinct.to_pylist()
        if role in ("id", "company", "issue"):
            texts = list(map(plain_id, texts))
        elif role != "sector":
            texts = list(map(clean_ticker, texts))
        labels[role] = Labels(codes, texts)
    company, issue = labels.pop("company", None), labels.pop("issue", None)
    if company and "id" not in labels:
        if issue:
            labels["id"] = _issue_ids(company, issue)
        elif "ticker" not in labels:  # a company may have several stocks, which only their tickers tell apart
            labels["id"] = company
    return labels


@dataclass(frozen=True)
class Matches:
    columns: np.ndarray
    """The market's column for each entry, or NO_STOCK."""
    names: Labels
    """What the table calls each entry."""
    by_id: bool

    @cached_property
    def unknown(self) -> list[str]:
        return self.names.distinct(self.columns == NO_STOCK)


def match_stocks(labels: Mapping[str, Labels], directory: Directory, dates: np.ndarray | None = None) -> Matches:
    """Find each entry's stock: by id if the prices know the table's ids, else by ticker, on `dates` if it has any."""
    ids, tickers = labels.get("id"), labels.get("ticker")
    names = tickers or labels["id"]
    if dates is None:
        columns = directory.by_name(names.texts)[names.codes]
    else:
        columns = directory.by_date(names.texts, names.codes, dates)
    if ids and ((known := directory.by_id(ids.texts)) != NO_STOCK).any():
        return Matches(np.where(ids.blank, columns, known[ids.codes]), ids, by_id=True)
    return Matches(columns, names, by_id=False)


def match_market(name: str, labels: Mapping[str, Labels], directory: Directory, dates: np.ndarray) -> Matches:
    """As `match_stocks`, for a dated table that is of no use unless it names some stock."""
    found = match_stocks(labels, directory, dates)
    if (found.columns == NO_STOCK).all():
        raise DataError(
            f"{name} names no stock that is in the prices: it has {some(found.unknown)}, and they have "
            f"{some(directory.tickers)}. Spell them as the prices do."
        )
    return found
