"""What looks wrong in a market, and what its data cannot do. Nothing here changes a number."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from switchnet.feeds.market import Market
from switchnet.feeds.moves import screen_warnings
from switchnet.feeds.names.tickers import plain_ticker, some
from switchnet.feeds.readers.survivors import survivors_warning

_LEAST_LARGEST_CAP = 2e7
"""Any market has a firm worth more dollars than this."""
_MOST_UNSIZED = 0.02
"""The share of bars that may lack a cap or a volume without a warning."""
_LONGEST_CLOSURE = np.timedelta64(10, "D")
_LONGEST_DAILY_STEP = 4
"""Days between most rows of daily data, even over a long weekend."""


def not_daily(name: str, dates: pd.DatetimeIndex) -> str | None:
    if (
        len(dates) > 3
        and (step := np.median(np.diff(dates.to_numpy("datetime64[D]")).astype(int))) > _LONGEST_DAILY_STEP
    ):
        return f"{name} has a row every {step:.0f} days. Give daily data; or --date-format, if its dates were misread."
    return None


def _turn_over_daily(market: Market) -> bool:
    """Whether most stocks trade more than their cap in a day, as they seem to if caps are in thousands."""
    if market.cap is None or market.dollar_volume is None:
        return False
    caps, dollars = market.cap[-1], market.dollar_volume[-1]
    return bool(np.count_nonzero(dollars > caps) > np.count_nonzero(dollars <= caps))


def _coverage(market: Market) -> Iterator[str]:
    live = market.bars.live
    sizes = {"market cap": market.cap, "volume": market.dollar_volume}
    what, size = next(((what, size) for what, size in sizes.items() if size is not None), ("", None))
    if size is None:
        yield "The data has no market caps and no volume, so stocks are not filtered by size or liquidity."
        return
    if market.cap is None:
        yield "The data has no market caps, so the most liquid stocks stand in for the largest."
    elif (largest := np.fmax.reduce(size, axis=None)) < _LEAST_LARGEST_CAP or _turn_over_daily(market):
        yield f"The largest market cap is {largest:,.0f}. Caps must be in dollars, not thousands or millions."
    if (share := np.count_nonzero(live & np.isnan(size)) / np.count_nonzero(live)) > _MOST_UNSIZED:
        yield f"{share:.0%} of the prices have no {what}, which keeps those stocks out of the universe."


def data_warnings(market: Market) -> Iterator[str]:
    yield from _coverage(market)
    yield from screen_warnings(market)
    if not market.bars.age[-1].all() and (survivors := survivors_warning(market.bars)):  # else, that has said so
        yield survivors
    dates = market.dates
    if len(holes := np.flatnonzero(np.diff(dates.to_numpy()) > _LONGEST_CLOSURE)):
        spans = [f"{dates[at]:%Y-%m-%d} to {dates[at + 1]:%Y-%m-%d}" for at in holes]
        yield f"No stock has a price between the ends of {some(spans)}. Each such gap counts as one day."
    spellings = defaultdict(list)
    for ticker in market.tickers:
        spellings[plain_ticker(ticker).rstrip(".")].append(ticker)
    if twins := [" and ".join(group) for group in spellings.values() if len(group) > 1]:
        yield f"Read as different stocks, though only punctuation sets them apart: {some(twins)}."
