"""`explain`: one stock's score, rank and weight on a day, and what drove them."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from switchnet.errors import DataError, SettingsError
from switchnet.feeds.bars import HISTORY, Bars
from switchnet.feeds.calendar import next_day
from switchnet.feeds.market import Market
from switchnet.feeds.names.directory import NO_STOCK
from switchnet.feeds.sources import Sources
from switchnet.models.folds import Period
from switchnet.models.forecaster import Forecaster
from switchnet.models.inputs.features import day_inputs
from switchnet.models.probes.importance import drivers, input_groups
from switchnet.reports.results import Run
from switchnet.reports.words import counted, trading_rules
from switchnet.runners.documenting import lists_settings
from switchnet.runners.job import open_market, prepare
from switchnet.runners.keywords import StoredKeywords
from switchnet.runners.reopening import choose_models, stored_forecaster, stored_settings
from switchnet.runners.run_folder.reading import StoredRun
from switchnet.runners.settings import to_date

_INPUTS_SHOWN = 6
_SAME_SCORE = 1e-3
"""Networks sum in float32, which each processor rounds in its own way."""


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    ticker: str
    model: str
    as_of: date
    """The day of the score."""
    score: float | None
    rank: int | None
    """1 is the highest score. Both are None for a stock that was not scored."""
    universe: int
    """The number of stocks scored."""
    weight: float | None
    """The target of the last decision by then. None after the run's end."""
    decided_on: date | None
    drivers: pd.DataFrame | None
    """A row for each stock input: its group, its value as the model read it, and its contribution. Those add up to
    the score. None for a model that is not trained."""
    notes: tuple[str, ...]

    def text(self) -> str:
        lines = [f"{self.ticker} in {self.model}, at the close of {self.as_of}", ""]
        if self.score is not None:
            lines += [f"Score   {self.score:+.3f}", f"Rank    {self.rank:,} of {self.universe:,}, from the top"]
        if self.weight is not None:
            side = "long" if self.weight > 0 else "short"
            target = f"{self.weight:+.2%} of equity ({side})" if self.weight else "none"
            lines.append(f"Weight  {target}, decided on {self.decided_on}")
        if self.drivers is not None:
            lines += _driver_lines(self.drivers)
        return "\n".join([*lines, "", *self.notes]).rstrip()

    __repr__ = text


def _driver_lines(table: pd.DataFrame) -> list[str]:
    groups = table.groupby("group", sort=False)["contribution"].sum().sort_values(key=abs, ascending=False)
    largest = table.loc[table["contribution"].abs().nlargest(_INPUTS_SHOWN).index]
    return [
        "",
        "What drove the score, against the day's average stock",
        *(f"  {part:+z.3f}  {group}" for group, part in groups.items()),
        "",
        "The largest single inputs, as the model read them (0 is the middle, and 2 about the top 2%)",
        *(f"  {row.contribution:+z.3f}  {row.Index} = {row.value:+z.2f}" for row in largest.itertuples()),
    ]


@lists_settings
def explain(
    run: str | Path | Run,
    ticker: str,
    *,
    as_of: date | str | None = None,
    model: Any = None,
    **data: Unpack[StoredKeywords],
) -> Explanation:
    """At the close of `as_of` (default: the run's last decision), by the run's first model.

    `data` are the data options of `run`, and `device`; they default to the run's own.
    """
    stored = StoredRun.open(run)
    results, settings = stored.load(), stored_settings(stored, data, Sources, "device")
    settings, market = open_market(choose_models(settings, model or next(iter(settings.models))))
    *parts, name = settings.models  # a blend comes after its parts
    forecaster = stored_forecaster(stored, prepare(settings, market, fitted=True), settings.models[name])
    weights, kept = results.models[name].weights, stored.scores(name)
    day = _trading_day(market, weights["date"].max() if as_of is None else as_of, kept["date"].iloc[0])
    stock = _stock(market, ticker, day)
    ticker, notes = market.tickers[stock], []
    weight, decided = None, None
    if day > results.market.index[-1]:
        scores = _scores_now(forecaster, market, day)
        notes.append(f"The run ends on {results.market.index[-1]:%Y-%m-%d}. For a weight after that, use orders.")
    else:
        decided = weights.loc[weights["date"] <= day, "date"].max()
        weight = float(weights.loc[(weights["date"] == decided) & (weights["ticker"] == ticker), "weight"].sum())
        day = kept.loc[kept["date"] <= day, "date"].max()  # a user's table may have scores on few days
        scores = _on(kept, day)
        for part in parts:
            place = _place(_on(stored.scores(part), day), ticker)
            notes.append(f"In {part}, with a weight of {settings.blend_weights[part]:g}, {ticker} {place}.")
        notes += _weight_notes(results, _on(kept, decided), ticker, decided, day)
    bars, table = market.until(day).bars, None
    if ticker not in scores:
        notes.insert(0, f"{ticker} was not scored: {_why_unscored(bars, stock, forecaster)}.")
    else:
        table = _drivers(forecaster, bars, scores, stock)
        notes += _driver_notes(forecaster, table, scores[ticker])
    return Explanation(
        ticker=ticker,
        model=name,
        as_of=day.date(),
        score=float(scores[ticker]) if ticker in scores else None,
        rank=_rank(scores, ticker),
        universe=len(scores),
        weight=weight,
        decided_on=None if pd.isna(decided) else pd.Timestamp(decided).date(),
        drivers=table,
        notes=("SIMULATED DATA.", *notes) if results.simulated else tuple(notes),
    )


def _trading_day(market: Market, as_of: date | str, first: pd.Timestamp) -> pd.Timestamp:
    """The last on or before `as_of`."""
    day, last = pd.Timestamp(to_date("as_of", as_of)), market.dates[-1]
    if day < first:
        raise SettingsError(f"--as-of {day:%Y-%m-%d} is before the run's first scores, of {first:%Y-%m-%d}. Move it.")
    if day > last:
        raise DataError(f"The prices end on {last:%Y-%m-%d}. Update them, or give an earlier --as-of.")
    return market.dates[market.dates <= day][-1]


def _stock(market: Market, ticker: str, day: pd.Timestamp) -> int:
    (stock,) = market.directory.by_date([str(ticker)], np.zeros(1, int), np.array([day], "datetime64[D]"))
    if stock == NO_STOCK:
        raise DataError(f"The run's prices have no stock {ticker!r} on {day:%Y-%m-%d}. Check its spelling.")
    return int(stock)


def _on(scores: pd.DataFrame, day: pd.Timestamp) -> pd.Series:
    return scores[scores["date"] == day].set_index("ticker")["score"]


def _rank(scores: pd.Series, ticker: str) -> int | None:
    return int((scores > scores[ticker]).sum()) + 1 if ticker in scores else None


def _place(scores: pd.Series, ticker: str) -> str:
    return f"ranked {_rank(scores, ticker):,} of {len(scores):,}" if ticker in scores else "was not scored"


def _scores_now(forecaster: Forecaster, market: Market, day: pd.Timestamp) -> pd.Series:
    """After the run's end. An old fit's scores would not be those behind that day's orders."""
    held_from = next_day(np.datetime64(day.date()), market.bars.dates, market.calendar)
    if due := forecaster.lacks([Period.of(held_from, forecaster.recipe)]):
        raise DataError(f"The run has no fit of {forecaster.name} for {due[0]}. Run it again on the longer data.")
    forecast = forecaster.forecast(market.until(day).bars)
    if forecast is None:
        raise DataError(f"{forecaster.name} has no scores for {day:%Y-%m-%d}. Give an --as-of within the run.")
    return pd.Series(forecast.scores, market.bars.tickers[forecast.stocks])


def _weight_notes(run: Run, then: pd.Series, ticker: str, decided: pd.Timestamp, day: pd.Timestamp) -> list[str]:
    notes = []
    if decided < day:
        notes.append(f"The weight follows from the scores of {decided:%Y-%m-%d}, when {ticker} {_place(then, ticker)}.")
    return [*notes, f"The book: {trading_rules(run.settings)}."]


def _why_unscored(bars: Bars, stock: int, forecaster: Forecaster) -> str:
    age, rules = int(bars.age[-1, stock]), forecaster.universe
    if not age:
        return "it was not listed"
    if not bars.live[-1, stock]:
        return "it was halted, or its close was in doubt"
    if age <= forecaster.history:
        return f"it had {counted(age, 'day')} of prices, and needs more than {HISTORY}"
    if not bars.traded[-1, stock] > rules.min_price:
        return f"its price, {bars.traded[-1, stock]:.2f}, was not above --min-price {rules.min_price:g}"
    if bars.member is not None and not bars.member[-1, stock]:
        return "it was not among --members"
    size = "it was too small or too thinly traded for --min-cap, --min-volume or --max-names"
    return size if forecaster.history else f"it had no score, or {size}"


def _drivers(forecaster: Forecaster, bars: Bars, scores: pd.Series, stock: int) -> pd.DataFrame | None:
    fit = forecaster.fit_for(bars.dates[-1])
    if fit is None:
        return None
    stocks, spec = pd.Index(bars.tickers).get_indexer(scores.index), forecaster.inputs
    if (stocks < 0).any() or (bars.age[-1, stocks] <= HISTORY).any():
        raise DataError(f"The prices lack stocks that the run scored on {bars.dates[-1]}. Give the run's own --data.")
    inputs, row = day_inputs(bars, stocks, spec), stocks.tolist().index(stock)
    with forecaster.scoring():
        parts = drivers(fit, inputs, row)
    labels = [group.label for group in input_groups(spec) if not group.of_market for _ in group.columns]
    columns = {"group": labels, "value": inputs.stock[row].astype(float), "contribution": parts}
    return pd.DataFrame(columns, pd.Index(spec.stock_columns, name="input"))


def _driver_notes(forecaster: Forecaster, table: pd.DataFrame | None, score: float) -> list[str]:
    if table is None:
        return [f"{forecaster.name} is not trained on inputs of its own, so there are none to split its score among."]
    notes = []
    if forecaster.uses_market:
        notes.append("The market's inputs are the same for all stocks, and act by changing what the rest count for.")
    if abs((total := table["contribution"].sum()) - score) > _SAME_SCORE:
        notes.append(f"The data has changed since the run: on today's, the score and its parts come to {total:+.3f}.")
    return notes
