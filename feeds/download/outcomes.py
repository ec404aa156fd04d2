"""How a download can end, how soon the next may start, and when it is tried again."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from enum import StrEnum
from typing import TypeVar

T = TypeVar("T")


class Outcome(StrEnum):
    """The values are stored in the manifest."""

    OK = "ok"
    NOT_FOUND = "not found"
    OUTSIDE = "no prices in the period"
    THROTTLED = "throttled"
    UNREACHABLE = "unreachable"
    FAILED = "failed"
    UNUSABLE = "unusable reply"
    NOT_TRIED = "not tried"


PAUSES = {Outcome.THROTTLED: (2, 6, 18), Outcome.UNREACHABLE: (1, 2), Outcome.FAILED: (1, 2)}
"""Seconds to wait before each new attempt, for the failures that may pass."""
QUICKEST, SLOWEST = 0.5, 2.0
"""Seconds from the start of one download to the next. Yahoo is reported to refuse after about 950 with no pause."""
_LONGEST_REASON = 160
"""Characters. A reason may end up in NOTES.txt, where a note is one short line."""


class DownloadError(Exception):
    def __init__(self, outcome: Outcome, reason: object = "") -> None:
        detail = " ".join(str(reason).split())[:_LONGEST_REASON]
        super().__init__(f"{outcome} ({detail})" if detail else str(outcome))
        self.outcome, self.detail = outcome, detail


class Pace:
    """Keeps downloads apart, and twice as far apart each time that one is throttled."""

    def __init__(self) -> None:
        self._gap = QUICKEST
        self._last_start = -math.inf

    def run(self, download: Callable[[], T]) -> T:
        early = self._last_start + self._gap - time.monotonic()
        if early > 0:
            time.sleep(early)
        self._last_start = time.monotonic()
        try:
            return download()
        except DownloadError as error:
            if error.outcome is Outcome.THROTTLED:
                self._gap = min(2 * self._gap, SLOWEST)
            raise


def patiently(download: Callable[[], T]) -> T:
    """Call `download`, backing off while it fails in a way that may pass. Raises only DownloadError."""
    attempt = 0
    while True:
        try:
            return download()
        except DownloadError as error:
            failure = error
        except Exception as error:  # an error page breaks yfinance's parsing in many ways, and none may end a fetch
            offline = isinstance(error, OSError) and not isinstance(error, ValueError)  # bad JSON raises both at once
            failure = DownloadError(Outcome.UNREACHABLE if offline else Outcome.FAILED, error)
        pauses = PAUSES.get(failure.outcome, ())
        if attempt >= len(pauses):
            raise failure
        time.sleep(pauses[attempt])
        attempt += 1
