"""Bringing one stock's stored prices up to date.

1. Ask for the last stored weeks and all since.
2. If those weeks came back as stored, append the rest.
3. If not, a split, a dividend or a correction has rewritten the history: ask for all of it.
4. Stored days that the reply lacks are kept, with their adjusted closes moved to the reply's scale.
"""

from __future__ import annotations

from collections.abc import Callable
from datetime import date

import numpy as np
import pandas as pd

from switchnet.feeds.bars import MAX_HALT
from switchnet.feeds.download.outcomes import DownloadError, Outcome

OVERLAP = pd.Timedelta(days=60)
"""Long, as Yahoo posts some dividends late, and one dated before the overlap would not show in it."""
ROUNDING = 2e-6
"""Yahoo's prices are single precision. A one-cent dividend on a $1,000 stock is five times this."""
SAME_PRICE = 0.01
"""Traded closes that typically differ by more than this share are not those of the same stock."""
RELISTING = pd.Timedelta(weeks=MAX_HALT // 5 + 2)
"""The longest halt across which a backtest books a return, with two weeks for holidays. A reply that starts later than
this may be another company's, and can do no harm."""


def refresh(stored: pd.DataFrame, since: Callable[[date], pd.DataFrame], start: date) -> pd.DataFrame:
    """`stored`, which was asked for from `start`, with all that is new. `since(day)` downloads from that day on."""
    recent = max(start, (stored.index[-1] - OVERLAP).date())
    reply = since(recent)
    old = stored.loc[pd.Timestamp(recent) :, ["close", "adj_close"]]
    if recent > start and not np.allclose(reply[old.columns].reindex(old.index), old, rtol=ROUNDING, atol=0):
        reply = since(start)
    return join(stored, reply)


def join(stored: pd.DataFrame, reply: pd.DataFrame) -> pd.DataFrame:
    """The reply, and the stored days that it lacks. Refuses where that would invent a return."""
    lacking = stored.loc[stored.index.difference(reply.index)]
    if lacking.empty:
        return reply
    if reply.index[-1] < stored.index[-1]:
        raise DownloadError(Outcome.UNUSABLE, "it ends before the stored prices do")
    change = (reply / stored).dropna(subset="close")
    if change.empty:
        if reply.index[0] - stored.index[-1] < RELISTING:
            raise DownloadError(Outcome.UNUSABLE, "it shares no day with the stored prices")
    elif abs(change["close"].median() - 1) > SAME_PRICE:
        raise DownloadError(Outcome.UNUSABLE, "it is shorter than the stored prices and disagrees with them")
    else:
        scale = change["adj_close"].reindex(lacking.index, method="nearest")
        lacking = lacking.assign(adj_close=lacking["adj_close"] * scale)
    return pd.concat([lacking, reply]).sort_index()
