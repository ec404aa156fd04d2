"""A user's table of scores, on the market's own stocks."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from switchnet.errors import DataError
from switchnet.feeds.market import Market
from switchnet.feeds.names.directory import NO_STOCK, Directory
from switchnet.feeds.names.tickers import some
from switchnet.feeds.readers.grid import Grid
from switchnet.feeds.readers.layouts import Entries, find_layout, only_role, read_entries
from switchnet.feeds.readers.stocks import STOCK_ROLES, Labels, match_market
from switchnet.feeds.readers.vendors import declared_columns, headers_of
from switchnet.feeds.sources import Source
from switchnet.feeds.tables.dates import DateStyle, to_days
from switchnet.feeds.tables.headers import Wanted
from switchnet.feeds.tables.opening import open_table


@dataclass(frozen=True)
class Scores:
    table: pd.DataFrame
    """date, ticker and score, sorted. The dates are the file's own, and the tickers are the market's."""
    notes: list[str]


def on_market(name: str, entries: Entries, directory: Directory) -> tuple[Grid, list[str]]:
    """Any dated table's entries on a grid whose tickers are the market's, and the names that matched no stock."""
    found = match_market(name, entries.labels, directory, to_days(entries.days))
    matched = found.columns != NO_STOCK
    entries = replace(entries, labels={"ticker": Labels(found.columns, list(directory.tickers))})
    return Grid(name, [entries if matched.all() else entries.only(matched)]), found.unknown


def read_scores(
    source: Source, market: Market, columns: Iterable[str] = (), date_format: str | None = None, *, dated: bool = True
) -> Scores:
    """Read a long or a wide table, keyed by ticker or by id. A blank is no score. `columns` is --columns.

    `dated` is False for a table that has the market's own names on every date, as a run's copy of its scores does.
    """
    wanted = Wanted(
        "scores", headers_of("date", *STOCK_ROLES, "score"), declared_columns(columns, "scores"), series=True
    )
    table = open_table(source, wanted)
    header = table.header
    layout = find_layout(header, ("score",), STOCK_ROLES, "")
    if layout.kind == "one stock":
        raise header.lacks("ticker")
    entries = read_entries(table, only_role(header, layout, ("score",)), DateStyle(date_format))
    scored = ~np.isnan(entries.numbers["score"])
    if not scored.any():
        raise DataError(f"{header.source} has no scores. Give rows of date, ticker and score.")
    directory = market.directory if dated else replace(market.directory, dated=False)
    grid, unknown = on_market(header.source, entries if scored.all() else entries.only(scored), directory)
    grid.refuse_shifted_dates()
    notes = list(entries.notes)
    if unknown:
        notes.append(f"Scores are left out where their ticker names no stock of the prices: {some(unknown, 5)}.")
    panel = grid.panel("score")
    rows, stocks = np.nonzero(~np.isnan(panel))
    scores = {"date": grid.dates[rows], "ticker": pd.Index(grid.tickers)[stocks], "score": panel[rows, stocks]}
    return Scores(pd.DataFrame(scores), notes)
