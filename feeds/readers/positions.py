"""The holdings in a broker's export, or a refusal where they are in doubt.

1. The file is cut into tables at each header row. Tables of trades and of anything else are passed over.
2. Rows of cash, of totals and of other things than stocks are passed over.
3. A stock's lots add up, unless a row sums them already.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa

from switchnet.errors import DataError
from switchnet.feeds.market import Market
from switchnet.feeds.names.directory import NO_STOCK
from switchnet.feeds.names.tickers import clean_ticker, plain_ticker, some
from switchnet.feeds.readers.stocks import STOCK_ROLES, match_stocks, read_labels, stock_columns
from switchnet.feeds.readers.vendors import declared_columns, headers_of
from switchnet.feeds.sources import Source
from switchnet.feeds.tables.cells import Cells, Place
from switchnet.feeds.tables.dates import looks_like_date
from switchnet.feeds.tables.headers import Header, Wanted, could_be_ticker, key
from switchnet.feeds.tables.numbers import looks_like_number, read_numbers
from switchnet.feeds.tables.opening import Rows, open_rows

_DETAILS = ("side", "account", "currency", "asset_class", "description")
_SIDES = {"long": 1, "l": 1, "buy": 1, "b": 1, "short": -1, "s": -1, "sell": -1}
_TRADE_HEADER = re.compile(r"action|buysell|(t|trade|fill)price|exectime|order(id|type)|trans(actiontype|code)")
_TRADE_TITLE = re.compile(r"(?i)\b(trades?|orders?|transactions?|executions?|fills|closed)\b")
_HOLDINGS_TITLE = re.compile(r"(?i)\b(positions|holdings)\b")
_NOT_A_HOLDING = re.compile(r"(^|\s)(SUB|GRAND ?)?TOTALS?\b|\bCASH\b.|^\w+\*\*$")
"""Totals, cash, and the money fund that Fidelity writes as SPAXX**."""
_MONEY = re.compile(r"(?i)\b(cash|forex|fx|currency|money market|sweep|balance|dollars?)\b")
_NOT_A_STOCK = re.compile(r"(?i)\b(opt|options?|fut|futures?|bonds?|fixed income|warrants?|cfds?|crypto)\b")
_ALSO_MONEY = ("CASH", "USD")
"""Tickers that brokers also write for the cash balance."""


@dataclass(frozen=True)
class Positions:
    shares: np.ndarray
    """Signed, for each of the market's stocks."""
    notes: list[str]
    ignored: Sequence[str] = ()
    """The holdings that were passed over by request."""


@dataclass(frozen=True)
class _Section:
    """One of the file's tables."""

    header: Header
    title: str
    tagged: bool
    """Whether each row starts with the title and with Header, Data or Total, as Interactive Brokers writes them."""
    rows: list[int] = field(default_factory=list)

    def lists_holdings(self) -> bool:
        if self.tagged:
            return _HOLDINGS_TITLE.search(self.title) is not None and _TRADE_TITLE.search(self.title) is None
        if _TRADE_TITLE.search(self.title) and not _HOLDINGS_TITLE.search(self.title):
            return False
        return not any(map(_TRADE_HEADER.fullmatch, self.header.keys))


@dataclass(frozen=True)
class _Lot:
    row: int
    name: str
    stock: int
    shares: float
    details: dict[str, str]
    summary: bool
    """Whether the row is marked as the sum of the stock's lots."""
    single: bool
    """Whether it is marked as one lot, or has a date, as a lot does."""
    table: int
    """The row at which its table starts."""


def _is_header(row: Sequence[str], wanted: Wanted) -> bool:
    filled = [cell for cell in row if cell]
    if len(filled) < 2 or any(map(looks_like_number, filled)):
        return False
    keys = set(map(key, filled))
    names = keys.intersection([*wanted.keys("ticker"), *wanted.keys("id"), *wanted.keys("company")])
    # Stock may be a cell of data, and TIC a ticker, so such words mark a header only beside one for shares.
    plain = any(not could_be_ticker(name) and name not in ("stock", "asset", "security") for name in names)
    return plain or (bool(names) and not keys.isdisjoint(wanted.keys("shares")))


def _sections(file: Rows, wanted: Wanted) -> list[_Section]:
    sections: list[_Section] = []
    title = ""
    for at, row in enumerate(file.rows):
        filled = [cell for cell in row if cell]
        if not filled:
            continue
        keys = list(map(key, row))
        tagged = keys[1:2] == ["header"]
        if tagged or _is_header(row, wanted):
            header = Header(file.place.name, wanted, row, start=at)
            if title and sections and sections[-1].rows and not sections[-1].tagged:
                sections[-1].rows.pop()  # the title of this table is no row of the last
            sections.append(_Section(header, row[0] if tagged else title, tagged))
        elif sections and (not sections[-1].tagged or keys[1:2] == ["data"]):
            sections[-1].rows.append(at)
        title = filled[0] if len(filled) == 1 and not tagged else ""
    return sections


def _holdings_sections(file: Rows, wanted: Wanted) -> list[_Section]:
    sections = _sections(file, wanted)
    counting = [section for section in sections if section.header.all_of("shares")]
    if not counting:
        first = next((row for row in file.rows if any(row)), [])
        header = sections[0].header if sections else Header(file.place.name, wanted, first)
        stock_columns(header)
        raise header.lacks("shares")
    found = [section for section in counting if section.lists_holdings()]
    if not found:
        raise DataError(f"{file.place.name}: its tables list trades, not holdings. Export the open positions.")
    return found


def _cells(file: Rows, section: _Section, columns: Iterable[int]) -> Cells:
    """These columns, as long as the file and blank outside the section, so that a message gives the file's line."""
    width = len(section.header.names)
    texts = {column: [""] * len(file.rows) for column in columns}
    for at in section.rows:
        row = file.rows[at]
        if any(row[width:]):
            raise file.place.error(at, f"{len(row)} cells under {width} headers. Quote any that holds the separator.")
        for column in texts.keys() & range(len(row)):
            texts[column][at] = row[column]
    arrays = {column: pa.chunked_array([cells], pa.string()) for column, cells in texts.items()}
    return Cells(file.place, section.header.names, arrays, file.separator)


def _signed(place: Place, row: int, name: str, shares: float, side: str | None) -> float:
    if side is None:
        return shares
    if key(side) not in _SIDES:
        raise place.error(row, f"the side is {side!r}. Write long or short.")
    if _SIDES[key(side)] > 0 > shares:
        raise place.error(row, f"{name} is long, with negative shares. Mend one or the other.")
    return abs(shares) * _SIDES[key(side)]


def _lots(file: Rows, section: _Section, market: Market) -> Iterator[_Lot]:
    """The section's rows, but for totals, notes and holdings of no shares."""
    header = section.header
    naming, amount = stock_columns(header), header.need("shares")
    described = {role: columns[0] for role in _DETAILS if (columns := header.all_of(role))}
    cells = _cells(file, section, [*naming.values(), amount, *described.values()])
    today = np.full(len(file.rows), market.dates[-1].to_datetime64())
    stocks = match_stocks(read_labels(cells, naming), market.directory, today).columns
    (shares,) = read_numbers(cells, [amount])
    names = [cells.texts(column) for column in naming.values()]
    texts = {role: cells.texts(column) for role, column in described.items()}
    for row in section.rows:
        name = clean_ticker(next((column[row] for column in names if column[row]), ""))
        details = {role: column[row] for role, column in texts.items()}
        blank = np.isnan(shares[row])
        if _NOT_A_HOLDING.search(name) or _MONEY.search(details.get("asset_class", "")) or shares[row] == 0:
            continue
        if blank and (name in ("", *_ALSO_MONEY) or " " in name):
            continue
        if not name and any(_NOT_A_HOLDING.search(cell.upper()) for cell in file.rows[row]):
            continue
        if blank or not name:
            problem = f"{name} has no number of shares" if name else "the row has no ticker, as if a lot of another"
            raise file.place.error(row, f"{problem}. Fill it in, or delete the row.")
        signed = _signed(file.place, row, name, shares[row], details.get("side"))
        marks = {key(cell) for cell in file.rows[row]} - {key(name)}
        single = "lot" in marks or any(map(looks_like_date, file.rows[row]))
        lot = _Lot(row, name, int(stocks[row]), signed, details, "summary" in marks, single, header.start)
        if not _is_cash(file.place, lot):
            yield lot


def _is_cash(place: Place, lot: _Lot) -> bool:
    if lot.name not in _ALSO_MONEY:
        return False
    said = f"{lot.details.get('asset_class', '')} {lot.details.get('description', '')}".strip()
    if lot.stock == NO_STOCK or _MONEY.search(said):
        return True
    if not said:
        raise place.error(
            lot.row,
            f"{lot.name} may be the cash balance or the stock of that ticker. Delete the row if it is cash; "
            "if it is the stock, write stock beside it in a column headed asset_class.",
        )
    return False


def _refuse_mixed(place: Place, lots: Sequence[_Lot], sections: Sequence[_Section]) -> None:
    """Orders are for one account, and are sized in one currency."""
    for role, plural in (("account", "accounts"), ("currency", "currencies")):
        values = sorted({lot.details.get(role, "").upper() for lot in lots} - {""})
        if len(values) > 1:
            raise DataError(f"{place.name} has holdings in several {plural}: {some(values)}. Keep the rows of one.")
    tables = sorted({lot.table for lot in lots})
    tables_of = defaultdict(set)
    for lot in lots:
        tables_of[lot.name].add(lot.table)
    # A tagged statement repeats its header for each kind of asset, and for the short leg.
    parts_of_one = all(section.tagged for section in sections) and all(len(t) == 1 for t in tables_of.values())
    if len(tables) > 1 and not parts_of_one:
        problem = "a second table of holdings starts here. The tables may be two accounts, or one twice. Keep one."
        raise place.error(tables[1], problem)


def _total(place: Place, lots: Sequence[_Lot]) -> float:
    """The shares held of one stock."""
    summaries = [lot for lot in lots if lot.summary]
    if len(summaries) == 1:
        return summaries[0].shares
    total = sum(lot.shares for lot in lots)
    plainly_lots = not summaries and all(lot.single for lot in lots)
    suspects = summaries or [lot for lot in lots if np.isclose(2 * lot.shares, total, rtol=1e-9)]
    if suspects and not plainly_lots:
        raise place.error(
            suspects[0].row,
            f"{lots[0].name} has {len(lots)} rows, and this one may be the sum of the other lots. "
            "Keep one row for it, with all its shares.",
        )
    return total


def read_positions(
    source: Source, market: Market, columns: Iterable[str] = (), ignored: Collection[str] = ()
) -> Positions:
    """The shares held on the market's last day. `columns` is --columns. The prices may lack the `ignored`."""
    shares = np.zeros(len(market.tickers))
    if isinstance(source, pd.Series | pd.DataFrame) and not len(source):
        return Positions(shares, [])
    if isinstance(source, pd.Series):
        source = source.rename("shares")
    roles = headers_of(*STOCK_ROLES, "shares", *_DETAILS)
    wanted = Wanted("positions", roles, declared_columns(columns, "positions"))
    file = open_rows(source, wanted)
    sections = _holdings_sections(file, wanted)
    lots, others = [], set()
    for section in sections:
        for lot in _lots(file, section, market):
            if _NOT_A_STOCK.search(lot.details.get("asset_class", "")):
                others.add(lot.name)
            else:
                lots.append(lot)
    left_alone = set(map(plain_ticker, ignored))
    passed_over = sorted({lot.name for lot in lots if plain_ticker(lot.name) in left_alone})
    lots = [lot for lot in lots if lot.name not in passed_over]
    _refuse_mixed(file.place, lots, sections)
    if unknown := sorted({lot.name for lot in lots if lot.stock == NO_STOCK}):
        raise DataError(
            f"--positions holds {some(unknown, 5)}, which the prices lack. Add their prices, or --ignore each."
        )
    by_stock = defaultdict(list)
    for lot in lots:
        by_stock[lot.stock].append(lot)
    for stock, its_lots in by_stock.items():
        shares[stock] = _total(file.place, its_lots)
    notes = [f"Holdings that are not stocks are left alone: {some(sorted(others), 5)}."] if others else []
    return Positions(shares, notes, passed_over)
