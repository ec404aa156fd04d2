"""The data as it was read: one read-only panel of dates by stocks, and what is known beside it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from switchnet.feeds.bars import Bars, screened
from switchnet.feeds.calendar import NEW_YORK
from switchnet.feeds.features import FeatureRows, joined
from switchnet.feeds.names.directory import Directory, Spell

NO_SECTOR = "Unclassified"


@dataclass(frozen=True, eq=False, kw_only=True)
class Market:
    """Panels are C-contiguous [date, stock] with NaN for no bar. Bad ticks are still in them: `bars` screens them."""

    dates: pd.DatetimeIndex
    """The stocks' trading days: naive, midnight, ascending."""
    calendar: str = NEW_YORK
    """The name of the one that gives the trading days to come."""
    tickers: tuple[str, ...]
    """Unique and sorted."""
    adjusted: np.ndarray
    """float64, positive. Its ratios are total returns where the file allows; its level means nothing."""
    traded: np.ndarray
    """float32. The price as traded that day, or the nearest that the file has. Finite wherever `adjusted` is."""
    traded_known: bool = True
    """False if `traded` is adjusted for later splits in any stock, so that its level is not what was quoted."""
    ends_as_traded: bool = False
    """Whether the last row of `traded` is real even so: prices that are adjusted backwards end at a real one."""
    ids: Mapping[str, str] = field(default_factory=dict)
    """Ticker -> permanent id, where the prices have ids."""
    spells: tuple[Spell, ...] = ()
    """The tickers that those stocks had over time."""
    dollar_volume: np.ndarray | None = None
    """float32."""
    cap: np.ndarray | None = None
    """float32, in dollars."""
    member: np.ndarray | None = None
    """bool. Whether the stock is in the user's index that day."""
    delistings: Mapping[tuple[int, int], float] = field(default_factory=dict)
    """(date row, stock column) -> delisting return. It applies to that day's bar if there is one, else to the last."""
    index: np.ndarray | None = None
    """float64 [date]. The newest close known on each date, after `market_lag`; NaN only before the series starts."""
    vix: np.ndarray | None = None
    """As `index`, in points."""
    market_lag: int = 0
    """Trading days by which the user's index and VIX were delayed."""
    benchmark: np.ndarray | None = None
    """As `index`, but never delayed. None where `index` is the same."""
    own_benchmark: bool = False
    """Whether the user gave it, and it is not just the index."""
    last_close: Mapping[str, pd.Timestamp] = field(default_factory=dict)
    """The date of the newest real close in "index" and "vix", which may have been carried forward since."""
    sectors: tuple[str, ...] | None = None
    """One for each ticker, NO_SECTOR where it has none."""
    factors: pd.DataFrame | None = None
    """Daily decimal returns on their own dates: any of mkt_rf, smb, hml, rmw, cma, mom, st_rev, rf."""
    features: tuple[FeatureRows, ...] = ()
    market_features: tuple[FeatureRows, ...] = ()
    """As they were read. `bars` has them as they were known on each day."""
    no_short: tuple[str, ...] = ()
    """Tickers that must not be sold short."""
    warnings: tuple[str, ...] = ()
    """What could not be done with this data, a sentence each. Shown with every result."""
    simulated: bool = False

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    @cached_property
    def bars(self) -> Bars:
        """The panel as a trader would have seen it day by day: halts bridged, bad ticks held back, exits dated."""
        dates = self.dates.to_numpy("datetime64[D]")
        return screened(
            self.adjusted,
            self.delistings,
            dates=dates,
            tickers=np.array(self.tickers, dtype=object),
            traded=self.traded,
            dollar_volume=self.dollar_volume,
            cap=self.cap,
            member=self.member,
            index=self.index,
            vix=self.vix,
            sectors=None if self.sectors is None else np.array(self.sectors),
            no_short=np.isin(self.tickers, self.no_short) if self.no_short else None,
            features=joined(self.features, dates, len(self.tickers)),
            market_features=joined(self.market_features, dates, 1),
        )

    def noting(self, warnings: Iterable[str], **series: np.ndarray | None) -> Market:
        """With more warnings, and perhaps another `index` or `vix`. Unlike `replace`, it screens no price again."""
        market = replace(self, warnings=(*self.warnings, *warnings), **series)  # type: ignore[arg-type]
        vars(market)["bars"] = replace(self.bars, **series)  # type: ignore[arg-type]
        return market

    @cached_property
    def risk_free(self) -> np.ndarray | None:
        """float64 [date]: what cash earns from the close before to this one, by the factors' `rf`.

        It is 0 before that series begins. After it ends, its last rate goes on, as it is published weeks late.
        """
        if self.factors is None or "rf" not in self.factors or self.factors["rf"].isna().all():
            return None
        rates = self.factors["rf"].dropna()
        grown = np.r_[0, np.log1p(rates.to_numpy()).cumsum()][rates.index.searchsorted(self.dates, side="right")]
        earned = np.expm1(np.diff(grown, prepend=grown[0]))
        return np.where(self.dates > rates.index[-1], rates.iloc[-1], earned)

    @cached_property
    def directory(self) -> Directory:
        return Directory(self.tickers, self.ids, self.spells)

    def until(self, last: pd.Timestamp) -> Market:
        """The market as it stood at the close of `last`."""
        stop = int(self.dates.searchsorted(last, side="right"))
        values = {name: getattr(self, name) for name in self.__dataclass_fields__}
        values |= {name: value[:stop] for name, value in values.items() if isinstance(value, np.ndarray | pd.Index)}
        values["delistings"] = {key: value for key, value in self.delistings.items() if key[0] < stop}
        values["factors"] = None if self.factors is None else self.factors.loc[:last]
        values["last_close"] = {role: min(day, last) for role, day in self.last_close.items()}
        for name in ("features", "market_features"):
            values[name] = tuple(rows.until(last.to_datetime64()) for rows in values[name])
        values["ends_as_traded"] = self.ends_as_traded and stop == len(self.dates)
        return Market(**values)
