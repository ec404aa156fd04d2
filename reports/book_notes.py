"""What a reader of one model's result must know about its books, as sentences."""

from __future__ import annotations

from switchnet.feeds.market import Market
from switchnet.strategies.ledger import Ledger


def book_notes(name: str, market: Market, ledger: Ledger) -> list[str]:
    notes = []
    if ledger.ruined:
        notes.append(f"{name} was ruined on {ledger.returns.index[-1]:%Y-%m-%d}, and its backtest ends there.")
    if len(ledger.dropped):
        notes.append(f"{name}: {len(ledger.dropped)} orders met no bar and were dropped.")
    return notes
