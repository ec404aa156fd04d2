"""The settings that say where the data is."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from switchnet.options import Options, declared, option

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = "str | Path | pd.DataFrame | pd.Series"
EQUAL, REALIZED, NONE = "equal", "realized", "none"


@dataclass(frozen=True, kw_only=True)
class Sources(Options):
    """Where the data is. From Python, a table may stand in place of a path."""

    data: str | Path | None = option(None, Path, "Folder with prices, index, vix and the other tables.")
    prices: Source | None = option(None, Path, "Stock prices: one table, or a folder of per-ticker files.")
    index: Source | None = option(
        None, Path, f"Daily closes of the S&P 500 or another index; or {EQUAL}, for the stocks' mean.", words=(EQUAL,)
    )
    vix: Source | None = option(
        None, Path, f"Daily closes of VIX; or {REALIZED}, for the index's trailing volatility.", words=(REALIZED,)
    )
    sectors: Source | None = option(None, Path, "Table of ticker and sector.")
    factors: Source | None = option(None, Path, "Daily factor returns, for alpha.")
    members: Source | None = option(None, Path, "Index membership by date. Only members are traded.")
    no_short: Source | None = option(None, Path, "List of tickers that must not be sold short.")
    features: tuple[Source, ...] = option(
        (), Path, f"Table of date, ticker and your own inputs. Repeatable; or {NONE}.", many=True, words=(NONE,)
    )
    market_features: tuple[Source, ...] = option(
        (), Path, f"Table of date and your own inputs to the switch. Repeatable; or {NONE}.", many=True, words=(NONE,)
    )
    feature_lag: int | None = option(
        None, int, "Trading days from a feature's date to its first use (default: 1).", low=0, high=750
    )
    feature_max_age: int | None = option(
        None, int, "Days for which a feature's row holds (default: 30 to 550, by its frequency).", low=0, high=36_500
    )
    benchmark: Source | None = option(None, Path, "Daily closes for the reports to compare with (default: the index).")
    calendar: str | None = option(None, str, "Such as XTKS or 24/7 (default: the one that fits the prices' dates).")
    market_lag: int | None = option(
        None, int, "Trading days by which index and VIX are delayed (default: 0 in US hours, else 1).", low=0, high=5
    )
    columns: tuple[str, ...] = option((), tuple, "What a column holds, as ROLE=HEADER, such as adj_close=PX_LAST.")
    date_format: str | None = option(None, str, "How ambiguous dates are written, such as %d/%m/%Y.")

    def tables(self, role: str) -> tuple[Source, ...]:
        """The paths and tables given for a role. A word such as `equal` is neither."""
        value, setting = vars(self)[role], declared(Sources)[role]
        items = value if setting.many else () if value is None else (value,)
        return tuple(item for item in items if not (isinstance(item, str) and item in setting.words))

    def says(self, role: str, word: str) -> bool:
        value = vars(self)[role]
        return isinstance(value, str) and value == word

    @property
    def paths(self) -> list[Path]:
        return [source for role in ROLES for source in self.tables(role) if isinstance(source, Path)]

    @property
    def given(self) -> list[str]:
        """The settings that are set."""
        values = {key: vars(self)[key] for key in declared(Sources)}
        return [key for key, value in values.items() if (value if isinstance(value, tuple) else value is not None)]


ROLES = tuple(key for key, setting in declared(Sources).items() if setting.kind is Path and key != "data")
"""The tables that a data folder may hold, by name. Prices come first."""
