"""Tables keyed by ticker that are not prices: sectors, scores, positions and plain lists."""

from __future__ import annotations

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from switchnet.errors import DataError
from switchnet.feeds.readers.grid import Grid
from switchnet.feeds.readers.layouts import find_layout, only_role, read_entries
from switchnet.feeds.readers.vendors import headers_of
from switchnet.feeds.sources import Source
from switchnet.feeds.tables.cells import Cells
from switchnet.feeds.tables.dates import DateStyle
from switchnet.feeds.tables.headers import Declared, Header, Wanted, key
from switchnet.feeds.tables.numbers import read_numbers
from switchnet.feeds.tables.opening import open_table
from switchnet.feeds.tickers import clean_ticker, match_tickers, unguarded

_NO_SECTOR = ("", "na", "nan", "none", "null")
_SIDES = {"long": 1, "l": 1, "buy": 1, "b": 1, "short": -1, "s": -1, "sell": -1}
_NOT_A_HOLDING = re.compile(r"(^|\s)(SUB|GRAND ?)?TOTALS?\b|\bCASH\b.|\*\*$")


def _tickers(cells: Cells, column: int) -> list[str]:
    return list(map(clean_ticker, cells.texts(column)))


def stock_column(header: Header, about: pd.DataFrame) -> tuple[int, list[str]]:
    """The column that names the stocks, and the market's names of that kind: ids where both have them."""
    ids = header.find("id")
    if ids is not None and not about.index.equals(pd.Index(about["id"])):
        return ids, list(about["id"])
    return (header.need("ticker") if ids is None or header.all_of("ticker") else ids), list(about.index)


def sector_name(text: str) -> str:
    return "" if key(text) in _NO_SECTOR else " ".join(unguarded(text).split())


def read_sectors(source: Source, about: pd.DataFrame, declared: Declared) -> list[str]:
    """The sector of each stock in `about`, blank where it has none."""
    table = open_table(source, Wanted("sectors", headers_of("ticker", "id", "sector"), declared))
    stock, names = stock_column(table.header, about)
    sector = table.header.need_beside("sector", stock)
    cells = table.read([stock, sector])
    columns = match_tickers(cells.texts(stock), names)
    if not (columns >= 0).any():
        raise DataError(f"{table.header.source} names none of the stocks in the prices. Spell their tickers alike.")
    sectors = [""] * len(names)
    for row, (column, text) in enumerate(zip(columns.tolist(), map(sector_name, cells.texts(sector)), strict=True)):
        if column >= 0 and text:
            if sectors[column] and sectors[column].casefold() != text.casefold():
                raise cells.place.error(row, f"{names[column]} is in both {sectors[column]} and {text}. Keep one.")
            sectors[column] = text
    return sectors


def read_scores(source: Source, date_format: str | None = None) -> pd.DataFrame:
    """date, ticker and score, sorted, from a long or a wide table. A blank is no score."""
    table = open_table(source, Wanted("scores", headers_of("date", "ticker", "score"), series=True))
    header = table.header
    layout = find_layout(header, ("score",), ("ticker",), "")
    if layout.kind == "one stock":
        raise header.lacks("ticker")
    grid = Grid(header.source, [read_entries(table, only_role(header, layout, ("score",)), DateStyle(date_format))])
    panel = grid.panel("score")
    rows, stocks = np.nonzero(~np.isnan(panel))
    if not len(rows):
        raise DataError(f"{header.source} has no scores. Give rows of date, ticker and score.")
    return pd.DataFrame(
        {"date": grid.dates[rows], "ticker": pd.Index(grid.tickers)[stocks], "score": panel[rows, stocks]}
    )


def _signs(cells: Cells, column: int, held: Iterable[int]) -> list[int]:
    sides = cells.texts(column)
    for row in held:
        if key(sides[row]) not in _SIDES:
            raise cells.place.error(row, f"the side is {sides[row]!r}. Write long or short.")
    return [_SIDES.get(key(side), 1) for side in sides]


def read_positions(source: Source) -> pd.Series:
    """Signed shares by ticker. Lots of one stock add up; rows of cash and totals are passed over."""
    table = open_table(source, Wanted("positions", headers_of("ticker", "shares", "side")))
    header = table.header
    if isinstance(source, pd.Series | pd.DataFrame) and not len(source):
        return pd.Series([], pd.Index([], dtype=str, name="ticker"), float, name="shares")
    ticker, side = header.need("ticker"), header.find("side")
    amount = header.need_beside("shares", ticker) if isinstance(source, pd.Series) else header.need("shares")
    cells = table.read([ticker, side], [amount])
    tickers, (shares,) = _tickers(cells, ticker), read_numbers(cells, [amount])
    held = []
    for row, name in enumerate(tickers):
        blank = np.isnan(shares[row])
        if _NOT_A_HOLDING.search(name) or (blank and (name in ("", "CASH") or " " in name)):
            continue
        if blank or not name:
            problem = f"{name} has no number of shares" if name else "the row has no ticker"
            raise cells.place.error(row, f"{problem}. Fill it in, or delete the row.")
        if shares[row]:
            held.append(row)
    if side is not None:
        signs = np.array(_signs(cells, side, held))
        if wrong := [row for row in held if signs[row] > 0 > shares[row]]:
            raise cells.place.error(
                wrong[0], f"{tickers[wrong[0]]} is long, with negative shares. Mend one or the other."
            )
        shares = np.abs(shares) * signs
    book = pd.Series(shares[held], pd.Index([tickers[row] for row in held], dtype=str, name="ticker"), name="shares")
    book = book.groupby(level="ticker").sum()
    return book[book != 0]


def read_tickers(source: Source) -> list[str]:
    """Tickers in their first order, each once: one a line, all on one line, or a table with a ticker column."""
    table = open_table(source, Wanted("tickers", headers_of("ticker")))
    header = table.header
    if isinstance(source, pd.Series) and source.dtype.kind == "O":
        columns = [len(header.names) - 1]
    else:
        columns = [header.need("ticker")] if header.others() else list(range(len(header.names)))
    if not columns:
        return []
    cells = table.read(columns)
    filled = [list(filter(None, row)) for row in zip(*(_tickers(cells, column) for column in columns), strict=True)]
    rows = [(at, row) for at, row in enumerate(filled) if row and not row[0].startswith("#")]
    for at, row in rows:
        if any(" " in cell for cell in row) or (len(row) > 1 and len(rows) > 1):
            raise cells.place.error(
                at, f"{', '.join(row)!r} is not a ticker. Write one a line, or head a column ticker."
            )
    return list(dict.fromkeys(cell for _, row in rows for cell in row))
