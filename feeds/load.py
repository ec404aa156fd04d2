"""From the user's files to a Market."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from switchnet.feeds.market import NO_SECTOR, Market
from switchnet.feeds.options import Sources


def resolve(sources: Sources) -> Sources:
    """The same sources with `data` replaced by the absolute paths found in it."""
    found = {path.stem: path.resolve() for path in Path(sources.data).iterdir()} if sources.data else {}
    roles = ("prices", "index", "vix", "sectors", "factors")
    return replace(sources, data=None, **{role: getattr(sources, role) or found.get(role) for role in roles})


def load_market(sources: Sources) -> Market:
    sources = resolve(sources)
    table = pq.read_table(sources.prices, read_dictionary=["ticker"]).to_pandas(date_as_object=False)
    rows, dates = pd.factorize(table["date"], sort=True)
    dates = pd.DatetimeIndex(dates).as_unit("ns")
    tickers = sorted(table["ticker"].cat.categories)
    stocks = table["ticker"].cat.reorder_categories(tickers).cat.codes

    def panel(values: pd.Series, kind: type) -> np.ndarray:
        out = np.full((len(dates), len(tickers)), np.nan, kind)
        out[rows, stocks] = values
        return out

    def daily(path: Path) -> pd.DataFrame:
        return pd.read_csv(path, index_col="date", parse_dates=True)

    index, vix = daily(sources.index)["close"], daily(sources.vix)["close"]
    sectors = pd.read_csv(sources.sectors, index_col="ticker", keep_default_na=False)["sector"]
    return Market(
        dates=dates,
        tickers=tuple(tickers),
        adjusted=panel(table["adj_close"], np.float64),
        traded=panel(table["close"], np.float32),
        dollar_volume=panel(table["close"] * table["volume"], np.float32),
        index=index.reindex(dates, method="ffill").to_numpy(),
        vix=vix.reindex(dates, method="ffill").to_numpy(),
        last_close={"index": index.index[-1], "vix": vix.index[-1]},
        sectors=tuple(sectors.get(ticker) or NO_SECTOR for ticker in tickers),
        factors=daily(sources.factors),
    )
