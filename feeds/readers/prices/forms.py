"""What the columns of one table of prices mean, and its values with the vendor's codes and units undone."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from switchnet.errors import DataError
from switchnet.feeds.readers.layouts import Entries, Layout, find_layout
from switchnet.feeds.readers.prices.returns import NUMBERS, useful
from switchnet.feeds.readers.stocks import STOCK_ROLES
from switchnet.feeds.readers.vendors import (
    COMMON_STOCK,
    EVERY_COLUMN,
    NAMES,
    NO_VENDOR,
    RETURN_CODES,
    UNITS,
    Vendor,
    vendor_of,
)
from switchnet.feeds.tables.headers import Header, Wanted, key

LABELS = (
    *STOCK_ROLES,
    *("share_class", "exchange", "delisted", "delisting_action", "sector", "currency", "security_type", *COMMON_STOCK),
)
_PRICES = ("close", "adj_close", "traded")
_NEVER_ZERO = (*_PRICES, "reference_close", "cap", "shares_outstanding")
"""Vendors write 0 for these where they do not know them."""
_ADJUSTS = re.compile(r"adj|split|divid|^div|^cum|facpr|^factor$")
_ADJUSTS_NO_CLOSE = re.compile(r"open|high|low|vol|yield|yld|shr|share[sd]|date|eps|ret")
_DROPPED_BY_EXCHANGE = frozenset(["GDR"])
"""CRSP's newer word for the delisting codes from 500."""


@dataclass(frozen=True)
class Form:
    """How a table was understood."""

    layout: str
    vendor: Vendor
    columns: tuple[tuple[str, str], ...]
    """Role and header."""

    @property
    def has_close(self) -> bool:
        """Whether a column is a price, even if adjusted backwards. An adjusted close alone may be at any level."""
        headers = dict(self.columns)
        return "close" in headers or "traded" in headers or key(headers["adj_close"]) in ("", *NAMES["close"])


@lru_cache(maxsize=16)
def _in_dialect(wanted: Wanted, vendor: Vendor) -> Wanted:
    own = {role: (name, *wanted.roles[role]) for role, name in vendor.headers.items()}
    return replace(wanted, roles={**wanted.roles, **own})


def with_vendors_headers(header: Header) -> Header:
    vendor = vendor_of(tuple(header.names))
    return replace(header, wanted=_in_dialect(header.wanted, vendor)) if vendor.headers else header


def _refuse_unknown_adjustments(header: Header, layout: Layout, vendor: Vendor) -> None:
    """Where returns are worked out from a close, a column that may adjust it must not be passed over."""
    settled = {"adj_close", "total_return", "price_multiplier", "adjustment", "reference_close"} & set(layout.numbers)
    if settled or layout.kind == "wide" or vendor.close == "fully adjusted" or "adjustment" in header.wanted.declared:
        return
    known = header.wanted.known.union(*header.wanted.roles.values())
    for name, spelled in zip(header.keys, header.names, strict=True):
        if name not in known and _ADJUSTS.search(name) and not _ADJUSTS_NO_CLOSE.search(name):
            raise DataError(
                f"{header.source}: the column {spelled} may adjust the prices, but its meaning is not known. Give "
                f"--columns 'ROLE={spelled}', where ROLE is adj_close, adjustment (a cumulative factor), split or "
                "dividend. If it adjusts nothing, give --columns adjustment=."
            )


def find_form(header: Header, ticker: str) -> tuple[Form, Layout]:
    declared, vendor = header.wanted.declared, vendor_of(tuple(header.names))
    layout = find_layout(header, NUMBERS, LABELS, ticker, may_be_wide="close" not in vendor.headers)
    if layout.kind == "wide":
        roles = [role for role in _PRICES if declared.get(role) == EVERY_COLUMN] or ["close"]
        vendor, layout = NO_VENDOR, replace(layout, numbers=dict.fromkeys(roles, layout.numbers["close"]))
    for role, name in declared.items():
        if name and role in NUMBERS and role not in layout.numbers:
            raise header.lacks(role)
    if not any(role in layout.numbers for role in _PRICES):
        raise header.lacks("close")
    _refuse_unknown_adjustments(header, layout, vendor)
    labels = dict(layout.labels)
    if "id" not in labels:
        labels.pop("share_class", None)
    if "share_class" not in labels:
        labels.pop("exchange", None)
    numbers = {role: layout.numbers[role] for role in useful(layout.numbers, vendor)}
    names = {"date": header.names[header.need("date")]} | {role: header.names[at] for role, at in labels.items()}
    for role, columns in numbers.items():
        names[role] = EVERY_COLUMN if layout.kind == "wide" else header.names[columns[0]]
    return Form(layout.kind, vendor, tuple(names.items())), replace(layout, numbers=numbers, labels=labels)


def _checked(entries: Entries, role: str, form: Form) -> np.ndarray:
    """A column with NaN for the vendor's codes. Values that cannot be are refused."""
    values, is_return = entries.numbers[role], role.endswith("return")
    least, floor = np.fmin.reduce(values, initial=1), -1 if is_return else 0
    if least < floor:
        if is_return:
            values = np.where(np.isin(values, RETURN_CODES), np.nan, values)
        elif form.vendor.negative_quotes:
            values = np.abs(values) if role == "close" else np.where(values < 0, np.nan, values)
        if (below := values < floor).any():
            remedy = "Give returns as decimals (0.01 for 1%)." if is_return else "Mend it, or leave the cell empty."
            if form.layout == "wide":
                remedy += " A wide table holds prices, not returns."
            raise DataError(f"{entries.at(below.argmax())}: {role} is {values[below.argmax()]:g}. {remedy}")
    return np.where(values == 0, np.nan, values) if least <= 0 and role in _NEVER_ZERO else values


def conventional(entries: Entries, form: Form) -> Entries:
    """Undo the vendor's codes and units, and move a delisting's return out of the daily ones."""
    numbers, labels, headers = {}, dict(entries.labels), dict(form.columns)
    for role in entries.numbers:
        values, name = _checked(entries, role, form), key(headers[role])
        unit = form.vendor.units.get(name) or UNITS.get(name)
        numbers[role] = values * unit if unit else values
    if action := labels.pop("delisting_action", None):
        numbers.setdefault("delisting_code", np.where(action.among(_DROPPED_BY_EXCHANGE), 500.0, np.nan))
    flag = labels.pop("delisted", None)
    if (returns := numbers.get("total_return")) is not None:
        gone = returns == -1
        if flag:
            gone |= flag.among(frozenset(("Y", "TRUE", "1")))
        if gone.any():
            stated = numbers.get("delisting_return", np.nan)
            numbers["delisting_return"] = np.where(gone & ~np.isnan(returns), returns, stated)
            for role in numbers.keys() & {*_PRICES, "total_return"}:
                numbers[role] = np.where(gone, np.nan, numbers[role])
        elif "delisting_return" not in numbers:  # so that a folder's files keep the same roles
            numbers["delisting_return"] = np.broadcast_to(np.nan, len(returns))
    return replace(entries, numbers=numbers, labels=labels)
