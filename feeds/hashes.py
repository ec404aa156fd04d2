"""Digests of what was read, so that saving a file another way changes none of them."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator

import numpy as np

from switchnet.feeds.features import UNKNOWN, Features
from switchnet.feeds.market import Market

SCORING_ROLES = ("prices", "index", "vix", "members", "features", "market_features")
"""The data that decides a model's scores."""


def _as_known(features: Features | None) -> Iterator[object]:
    """The values in force on each day. Rows that no day uses, such as later ones, change nothing."""
    for table in () if features is None else features.tables:
        yield table.columns
        before = np.full(table.rows.shape[1], UNKNOWN)
        for day, rows in enumerate(table.rows):
            changed = np.flatnonzero(rows != before)
            yield from (day, changed, table.on(day, changed))
            before = rows


def prices_hash(market: Market) -> str:
    days, delistings = market.dates.to_numpy("datetime64[D]").astype(int), sorted(market.delistings.items())
    return _digest((days, market.tickers, delistings, market.adjusted, market.traded, market.dollar_volume, market.cap))


def data_hashes(market: Market) -> dict[str, str]:
    parts = {
        "index": market.index,
        "vix": market.vix,
        "sectors": market.sectors,
        "members": market.member,
        "factors": None if market.factors is None else market.factors.to_csv(),
        "benchmark": market.benchmark,
        "no_short": market.no_short or None,
    }
    hashes = {"prices": prices_hash(market)} | {
        role: _digest([part]) for role, part in parts.items() if part is not None
    }
    if market.features:
        hashes["features"] = _digest(_as_known(market.bars.features))
    if market.market_features:
        hashes["market_features"] = _digest(_as_known(market.bars.market_features))
    return hashes


def _digest(values: Iterable[object]) -> str:
    digest = hashlib.sha256()
    for value in values:
        digest.update(np.ascontiguousarray(value).data if isinstance(value, np.ndarray) else repr(value).encode())
    return digest.hexdigest()[:16]
