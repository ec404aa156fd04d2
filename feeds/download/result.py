"""What a fetch tells: its result, and the lines of NOTES.txt that every backtest of the folder shows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from switchnet.feeds.bars import MAX_HALT
from switchnet.feeds.download.folder import Manifest
from switchnet.feeds.download.outcomes import DownloadError, Outcome
from switchnet.feeds.names.tickers import some

NAMED = 20
"""How many names a sentence spells out. The manifest has every ticker's outcome."""
_ENDS_EARLY = (
    f"A backtest cannot trade a stock whose prices end early, and closes it at its last price after {MAX_HALT} "
    "trading days."
)


@dataclass(frozen=True, kw_only=True)
class FetchResult:
    """What a fetch left in its folder."""

    folder: Path
    outcomes: Mapping[str, Outcome]
    """By ticker."""
    tables: Mapping[str, Outcome]
    """For index, vix, sectors and factors."""
    stocks: int
    """How many stocks have prices in the folder, from this fetch or an earlier one."""
    span: tuple[date, date] | None
    """The first and last day of those prices."""
    notes: tuple[str, ...]
    """The lines of NOTES.txt."""
    complete: bool
    """False if there are no prices, or if something is missing or out of date that another fetch may get."""

    def text(self) -> str:
        held = "no prices"
        if self.span:
            held = f"prices of {self.stocks:,} of {len(self.outcomes):,} stocks, {self.span[0]} to {self.span[1]}"
        return "\n".join([f"{self.folder} holds {held}.", *(f"- {note}" for note in self.notes)])


def gaps(missing: Sequence[tuple[str, DownloadError]], stopped: bool) -> list[str]:
    """What is missing or out of date, a line for each cause. `stopped` says that Yahoo was given up on."""
    if not missing:
        return []
    causes: dict[Outcome | str, list[tuple[str, DownloadError]]] = defaultdict(list)
    for name, error in missing:
        # Our own reasons are few. Those of a network library differ for every address, so one stands for all.
        causes[str(error) if error.outcome is Outcome.UNUSABLE else error.outcome].append((name, error))
    if not stopped:
        advice = "Run the same fetch again to go on."
    elif Outcome.THROTTLED in causes:
        advice = "It gave up, as Yahoo kept limiting requests. Run it again in an hour to go on."
    else:
        advice = (
            "It gave up, as Yahoo kept failing or could not be reached. "
            "Check the connection, then run it again to go on."
        )
    notes = [f"The fetch is incomplete. Older prices were kept. {_ENDS_EARLY} {advice}"]
    for group in causes.values():
        names, errors = zip(*group, strict=True)
        notes.append(f"Not up to date, {errors[0]}: {some(names, NAMED)}.")
    return notes


def unusable(errors: Mapping[str, DownloadError], manifest: Manifest) -> list[str]:
    """The stocks whose replies were refused: a line for each reason, and for what became of them."""
    lists: dict[str, list[str]] = defaultdict(list)
    for ticker, error in errors.items():
        fate = "kept as last fetched" if ticker in manifest.coverage else "left out"
        lists[f"Yahoo's reply is unusable ({error.detail}), so {fate}"].append(ticker)
    return [f"{sentence}: {some(tickers, NAMED)}." for sentence, tickers in lists.items()]


def limits(manifest: Manifest) -> list[str]:
    """What the folder lacks even when a fetch is complete."""
    held = manifest.coverage
    absent = [ticker for ticker, outcome in manifest.outcomes.items() if outcome == Outcome.NOT_FOUND]
    lists = {
        "Not found on Yahoo, so left out": [ticker for ticker in absent if ticker not in held],
        "No longer on Yahoo, so kept as last fetched, with no delisting return": [t for t in absent if t in held],
        "No prices in this period": [t for t, outcome in manifest.outcomes.items() if outcome == Outcome.OUTSIDE],
        "Not quoted in US dollars, and not converted": sorted(t for t in held if held[t].currency != "USD"),
        "Splits that Yahoo lists but had not applied properly, mended here": [
            f"{ticker} on {day}" for ticker in sorted(held) for day in held[ticker].mended
        ],
    }
    notes = [f"{sentence}: {some(tickers, NAMED)}." for sentence, tickers in lists.items() if tickers]
    if held:
        cause = "Yahoo drops delisted stocks"
        if manifest.listed_on:
            cause = f"the stocks are those listed on {manifest.listed_on}"
        notes.append(
            f"Survivors only: {cause}, so firms that failed or were bought before the first fetch are missing. "
            "This biases every result."
        )
    if "sectors.csv" in manifest.digests:
        notes.append("Sectors are today's (Nasdaq's, as last fetched), applied to all earlier dates.")
    return notes
