"""How far a market looks like a list of survivors: the share of its stocks that end each year, against the usual."""

from __future__ import annotations

import numpy as np

from switchnet.feeds.bars import Bars

FEW_ENDS = 0.01
"""Of the stocks, a year. Takeovers and failures end a few percent of any whole market."""
_LEAST_STOCK_YEARS = 200
"""In a smaller sample, chance alone may end no more."""


def survivors_warning(bars: Bars) -> str | None:
    """Names the opening years in which too few stocks end. Data is most often complete only in its later years."""
    years, openings = np.unique(bars.dates.astype("datetime64[Y]"), return_index=True)
    closings = np.append(openings[1:], len(bars.dates) - 1)
    listed = bars.age[openings] > 0
    ends = np.count_nonzero(listed & (bars.age[closings] <= (closings - openings)[:, None]), axis=1)
    stock_years = listed.sum(axis=1) * (bars.dates[closings] - bars.dates[openings]).astype(int) / 365.25
    thin = np.flatnonzero((ends < FEW_ENDS * stock_years) & (ends.cumsum() < FEW_ENDS * stock_years.cumsum()))
    if not len(thin):
        return None
    early, late = slice(thin[-1] + 1), slice(thin[-1] + 1, None)
    if stock_years[early].sum() < _LEAST_STOCK_YEARS:
        return None
    span = f"In {years[0]}" if thin[-1] == 0 else f"From {years[0]} to {years[thin[-1]]}"
    share = f"{ends[early].sum() / stock_years[early].sum():.1%} of the stocks end in a year"
    if stock_years[late].sum() >= _LEAST_STOCK_YEARS:
        share += f" ({ends[late].sum() / stock_years[late].sum():.1%} in later years)"
    return f"{span}, {share}, where a few percent is usual. The data holds mostly survivors, which biases every result."
