"""What a reader of one model's result must know about its books, as sentences."""

from __future__ import annotations

import pandas as pd

from switchnet.feeds.market import Market
from switchnet.feeds.moves import first_seen
from switchnet.feeds.names.tickers import some
from switchnet.reports.stats.holdings import BOOKED, largest_moves
from switchnet.reports.words import counted
from switchnet.strategies.ledger import Ledger

MOVES_NAMED = 5
_BOOKED, _NOT_BOOKED = "the largest moves booked in held stocks were", "these moves in held stocks contributed nothing:"


def lists_moves(warning: str) -> bool:
    """Whether it is one of the lists that nearly every model has, which would bury the other warnings."""
    return _BOOKED in warning or _NOT_BOOKED in warning


def book_notes(name: str, market: Market, ledger: Ledger) -> list[str]:
    notes = list(ledger.notes)
    if ledger.ruined:
        notes.append(f"{name} was ruined on {ledger.returns.index[-1]:%Y-%m-%d}, and its backtest ends there.")
    if len(ledger.dropped):
        tickers = some(ledger.dropped["ticker"].unique().tolist())
        notes.append(
            f"{name}: {counted(len(ledger.dropped), 'order')} could not be filled before the stock's exit, "
            f"the next rebalance or the end: {tickers}."
        )
    moves = largest_moves(market, ledger.fills, ledger.returns)
    booked, others = moves[moves["outcome"] == BOOKED], moves[moves["outcome"] != BOOKED]
    if len(booked):
        named = [_booked(market, move) for move in booked.head(MOVES_NAMED).itertuples()]
        notes.append(f"{name}: {_BOOKED} {_first_of(named, len(booked))}.")
    if len(others):
        named = [f"{_move(move, move.date)}, {move.outcome}" for move in others.head(MOVES_NAMED).itertuples()]
        notes.append(f"{name}: {_NOT_BOOKED} {_first_of(named, len(others))}.")
    return notes


def _booked(market: Market, move: pd.Series) -> str:
    seen = first_seen(market, move.ticker, move.date)
    words = f"{_move(move, seen)}, {move.contribution:+.2%} of equity"
    return words if seen == move.date else f"{words}, booked on {move.date:%Y-%m-%d}"


def _move(move: pd.Series, date: pd.Timestamp) -> str:
    side = "long" if move.weight > 0 else "short"
    return f"{move.ticker} {move.move:+,.0%} on {date:%Y-%m-%d} (held {side})"


def _first_of(named: list[str], count: int) -> str:
    if count > len(named):
        return "; ".join([*named, f"and {count - len(named):,} that mattered less"])
    return "; ".join(named)
