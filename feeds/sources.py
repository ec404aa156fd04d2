"""The settings that say where the data is."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from switchnet.options import Options, declared, option

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = "str | Path | pd.DataFrame | pd.Series"


@dataclass(frozen=True, kw_only=True)
class Sources(Options):
    """Where the data is. From Python, a table may stand in place of a path."""

    data: str | Path | None = option(None, Path, "Folder with prices, index, vix, sectors and factors.")
    prices: Source | None = option(None, Path, "Stock prices: one table, or a folder of per-ticker files.")
    index: Source | None = option(None, Path, "Daily closes of the S&P 500 or another market index.")
    vix: Source | None = option(None, Path, "Daily closes of VIX.")
    sectors: Source | None = option(None, Path, "Table of ticker and sector.")
    factors: Source | None = option(None, Path, "Daily factor returns, for alpha.")
    members: Source | None = option(None, Path, "Index membership by date. Only members are traded.")
    columns: tuple[str, ...] = option((), tuple, "What a column holds, as ROLE=HEADER, such as adj_close=PX_LAST.")
    date_format: str | None = option(None, str, "How ambiguous dates are written, such as %d/%m/%Y.")

    @property
    def given(self) -> list[str]:
        """The settings that are set."""
        values = {key: vars(self)[key] for key in declared(Sources)}
        return [key for key, value in values.items() if (value if isinstance(value, tuple) else value is not None)]


ROLES = tuple(key for key, setting in declared(Sources).items() if setting.kind is Path and key != "data")
"""The tables that a data folder may hold, by name. Prices come first."""
