"""Say what was read from the user's files, and what looks wrong in them."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd

from switchnet.feeds.bars import HISTORY
from switchnet.feeds.beside.coverage import coverage
from switchnet.feeds.calendar import year_length
from switchnet.feeds.filters import Universe
from switchnet.feeds.load import Inspection, inspect_market
from switchnet.feeds.market import Market
from switchnet.feeds.moves import bad_ticks, booked_moves, booked_returns
from switchnet.feeds.names.tickers import some
from switchnet.feeds.sources import ROLES, Source, Sources
from switchnet.feeds.universe import eligible
from switchnet.files import write_csv
from switchnet.models.folds import first_test_day
from switchnet.runners.documenting import lists_settings
from switchnet.runners.job import with_price_filter
from switchnet.runners.keywords import CheckKeywords
from switchnet.runners.outputs import Output
from switchnet.runners.settings import resolve_settings

_SHOWN = 15


@dataclass(frozen=True, eq=False)
class CheckResult:
    market: Market
    files: dict[str, str]
    """What was given for prices, index, vix and so on."""
    columns: pd.DataFrame
    """layout, vendor, tables, role, header: how the prices were understood."""
    years: pd.DataFrame
    """By year, on its last day: stocks with a price, and those of them that are `eligible`."""
    features: pd.DataFrame
    """feature, file, first and last (day of use), coverage (of the universe), median_age, oldest, lag, limit."""
    first_test_month: pd.Period | None
    train_years: int
    suspects: pd.DataFrame
    """date, ticker, move, problem."""
    warnings: tuple[str, ...]
    """What a run would show with its results."""
    refusals: tuple[str, ...]
    """Why a run would stop at these prices."""
    export: Path | None = None

    def text(self) -> str:
        paragraphs = [
            self._reading(),
            ["On each year's last day:", self.years.reset_index().to_string(index=False)],
            self._features(),
            [self._first_month()],
            self._suspects(),
            _bullets("Warnings", self.warnings),
            _bullets("A run would refuse these prices", self.refusals),
        ]
        if self.export is not None:
            paragraphs.append([f"Returns written to {self.export}"])
        return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)

    def _reading(self) -> list[str]:
        titles = {role: "VIX" if role == "vix" else role.capitalize().replace("_", " ") for role in self.files}
        lines = [f"{titles[role]}: {name}" for role, name in self.files.items()]
        for (layout, vendor, tables), form in self.columns.groupby(["layout", "vendor", "tables"], sort=False):
            files = f", {tables:,} files" if tables > 1 else ""
            lines.append(f"Layout: {layout}, {vendor}{files}")
            lines += [f"  {row.role:<19}{row.header or '(unnamed)'}" for row in form.itertuples()]
        dates, tickers = self.market.dates, self.market.tickers
        lines.append(f"Dates: {dates[0]:%Y-%m-%d} to {dates[-1]:%Y-%m-%d}, {len(dates):,} trading days")
        lines.append(f"Calendar: {self.market.calendar}, {year_length(dates):.0f} days a year")
        lines.append(f"Stocks: {len(tickers):,} ({some(tickers, 5)})")
        return lines

    def _features(self) -> list[str]:
        if self.features.empty:
            return []
        formats = {"coverage": "{:.0%}".format, "median_age": "{:.0f}".format, "oldest": "{:.0f}".format}
        table = self.features.drop(columns="file").to_string(index=False, formatters=formats, na_rep="-")
        return ["Features (coverage of the universe; ages and limit in days; lag in trading days):", table]

    def _first_month(self) -> str:
        if self.first_test_month is not None:
            return f"First possible test month: {self.first_test_month}"
        need = f"{HISTORY} days of history, {self.train_years} years of training (--train-years), then a January"
        return f"First possible test month: none. A trained model needs {need}."

    def _suspects(self) -> list[str]:
        if self.suspects.empty:
            return []
        title = f"Suspects: {len(self.suspects):,}"
        if len(self.suspects) > _SHOWN:
            title += f", of which the first {_SHOWN}"
        shown = self.suspects.head(_SHOWN).itertuples()
        return [title, *(f"  {s.date:%Y-%m-%d}  {s.ticker:<8} {s.move:>+10,.1%}  {s.problem}" for s in shown)]


def _shown(source: Source) -> str:
    return str(source) if isinstance(source, Path) else "a table"


def _bullets(title: str, sentences: tuple[str, ...]) -> list[str]:
    return [f"{title}:", *(f"- {sentence}" for sentence in sentences)] if sentences else []


def _years(market: Market, universe: Universe) -> pd.DataFrame:
    last_days = {year: day for day, year in enumerate(market.dates.year)}
    counts = [
        (year, int(market.bars.live[day].sum()), len(eligible(market.bars.through(day), universe)))
        for year, day in last_days.items()
    ]
    return pd.DataFrame(counts, columns=["year", "stocks", "eligible"]).set_index("year")


def _suspects(found: Inspection) -> pd.DataFrame:
    """The likeliest faults first, and within each kind the largest."""
    kinds = (found.splits, bad_ticks(found.market), booked_moves(found.market, 2.0))
    ranked = [kind.sort_values("move", key=lambda move: -np.log1p(move).abs(), kind="stable") for kind in kinds]
    return pd.concat(ranked).drop_duplicates(["date", "ticker"], ignore_index=True)


@lists_settings
def check(
    *, export: str | Path | None = None, overwrite: bool = False, **settings: Unpack[CheckKeywords]
) -> CheckResult:
    """Read the data as a run would. `export` gets the returns that a backtest would book."""
    resolved = resolve_settings(**settings)
    found, train_years = inspect_market(resolved.only(Sources)), resolved.train_years
    market = found.market
    filtered, filter_notes = with_price_filter(resolved, market)
    given = {role: tables for role in ROLES if (tables := found.sources.tables(role))}
    if export is not None:
        output = Output("check", overwrite, found.sources.paths)
        output.write(Path(export), lambda path: write_csv(path, booked_returns(market)))
    columns = [
        (
            form.layout,
            f"{form.vendor.name} (close: {form.vendor.close})" if form.vendor.marks else form.vendor.name,
            tables,
            *column,
        )
        for form, tables in found.forms.items()
        for column in form.columns
    ]
    first = first_test_day(market.bars, train_years)
    return CheckResult(
        market=market,
        files={role: ", ".join(map(_shown, tables)) for role, tables in given.items()},
        columns=pd.DataFrame(columns, columns=["layout", "vendor", "tables", "role", "header"]),
        years=_years(market, filtered.only(Universe)),
        features=coverage(market, filtered.only(Universe)),
        first_test_month=None if first is None else market.dates[first].to_period("M"),
        train_years=train_years,
        suspects=_suspects(found),
        warnings=(*market.warnings, *filter_notes),
        refusals=found.refusals,
        export=None if export is None else Path(export),
    )
