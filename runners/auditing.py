"""`audit`: tests of a finished run, on its own data and models, that a leak or a slip in the books would fail."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from switchnet.errors import DataError, SettingsError
from switchnet.feeds.bars import MONTH
from switchnet.feeds.sources import Sources
from switchnet.models.forecaster import Forecaster
from switchnet.models.recipes import SCORES
from switchnet.progress import Track, silent
from switchnet.reports.results import ModelResult
from switchnet.reports.stats.holdings import holdings
from switchnet.reports.stats.performance import YEAR, summarise
from switchnet.runners import store
from switchnet.runners.experiment import Experiment
from switchnet.runners.inputs import open_market, prepare
from switchnet.runners.settings import to_date
from switchnet.runners.stored import changed_data, choose_models, stored_settings
from switchnet.strategies.backtest import backtest
from switchnet.strategies.ledger import REBALANCE

PASS, FAIL, NOTE = "pass", "FAIL", "note"
TOLERANCE = 1e-9
IMPLAUSIBLE_IC = 0.3
"""Real signals for a month's returns stay below 0.1."""

Finding = tuple[str, str]


@dataclass(frozen=True, eq=False)
class Audit:
    table: pd.DataFrame
    """model, check, result (pass, FAIL or note), detail."""
    simulated: bool

    @property
    def passed(self) -> bool:
        return bool((self.table["result"] != FAIL).all())


def audit(
    run: str | Path,
    *,
    model: str | Sequence[str] | None = None,
    cut: date | str | None = None,
    progress: Track = silent,
    **data: Any,
) -> Audit:
    """`data` are the data options of `run`, for data that has moved, and `device`. Nothing comes from the cache."""
    folder = Path(run)
    settings = choose_models(stored_settings(folder, data, Sources, "device"), model)
    whole = Experiment(prepare(*open_market(settings)), progress)
    if changed := changed_data(folder, whole.market):
        raise DataError(
            f"The {' and '.join(changed)} differ from those that {folder} ran on. Give the run's own --data."
        )
    short = _cut_short(whole, cut)
    stored, figures, rows = store.load_run(folder), store.read_summary(folder)["models"], []
    for name, asked in settings.models.items():
        result = stored.models[name]
        checks: dict[str, Callable[[], Finding]] = {
            "ledger": lambda: check_ledger(whole, result),  # noqa: B023
            "summary": lambda: check_summary(result, figures[result.name]),  # noqa: B023
            "look-ahead": lambda: check_given(result) if result.name == SCORES else check_cut(short, result),  # noqa: B023
        }
        rows += [(name, check, *find()) for check, find in checks.items()]
        if name in settings.networks:
            from switchnet.runners.placebos import shuffled_labels, wrong_dates

            fitted: Any = Forecaster.load(folder / name, settings.device, asked)
            rows.append((name, "fold dates", *check_folds(whole, fitted, result)))
            significant, detail = shuffled_labels(whole, name)
            rows.append((name, "shuffled labels", FAIL if significant else PASS, detail))
            if fitted.uses_market:
                rows.append((name, "wrong dates", NOTE, wrong_dates(whole, fitted)))
    return Audit(pd.DataFrame(rows, columns=["model", "check", "result", "detail"]), stored.simulated)


def _cut_short(whole: Experiment, cut: date | str | None) -> Experiment:
    """By default the data ends one day after the second fit's first decision, where a leaking label shows most."""
    dates, days = whole.bars.dates, whole.job.days
    day = dates[max(whole.folds[:2][-1].cutoff + 1, days.start)] if cut is None else np.datetime64(to_date("cut", cut))
    if not dates[days.start] <= day <= dates[-1]:
        raise SettingsError(f"--cut {day} is outside the run, {dates[days.start]} to {dates[-1]}. Move it.")
    market = whole.market.until(pd.Timestamp(day))
    return Experiment(replace(whole.job, market=market, days=range(days.start, len(market.dates))), whole.track)


def check_cut(short: Experiment, result: ModelResult) -> Finding:
    name, last = result.name, short.market.dates[-1]
    forecaster = (
        short.fit(name, short.folds, cached=False) if name in short.settings.networks else short.forecaster(name)
    )
    again = backtest(short.market, forecaster, replace(short.settings, engine="panel"), short.job.days).weights
    before = result.weights[result.weights["date"] < last]
    both = before.merge(again, "outer", ["date", "ticker"])
    differ = both[~(np.abs(both["weight_x"] - both["weight_y"]) <= 1e-12)]
    if len(differ):
        return FAIL, (
            f"With the data cut at {last:%Y-%m-%d}, {len(differ)} earlier weights change, from "
            f"{differ['date'].min():%Y-%m-%d}. Later data reached them, or the run used other code or another device."
        )
    return PASS, f"With the data cut at {last:%Y-%m-%d}, all {before['date'].nunique()} earlier books are identical."


def check_given(result: ModelResult) -> Finding:
    rank_ic = result.signal["rank_ic"].mean()
    if abs(rank_ic) > IMPLAUSIBLE_IC:
        return (
            FAIL,
            f"A rank IC of {rank_ic:.2f} is not plausible: the scores seem to hold the returns that they predict.",
        )
    return NOTE, f"Scores from a file cannot be refitted. Their rank IC of {rank_ic:.3f} is not implausible."


def check_folds(whole: Experiment, fitted: Any, result: ModelResult) -> Finding:
    dates = whole.bars.dates
    for fit in fitted.fits:
        label_end = dates.searchsorted(fit.last_day) + MONTH
        first_decision = dates.searchsorted(np.datetime64(f"{fit.year}-01-01")) - 1
        if not label_end <= dates.searchsorted(fit.seen_through) <= first_decision:
            return (
                FAIL,
                f"The {fit.year} fit has rows up to {fit.last_day}, whose labels end after {dates[first_decision]}.",
            )
    if fitted.fit_for(result.weights["date"].to_numpy("datetime64[D]").min()) is None:
        return FAIL, "The first book is older than every fit."
    return PASS, f"In all {len(fitted.fits)} fits, every label ends by the fit's first decision."


def check_summary(result: ModelResult, stored: dict[str, Any]) -> Finding:
    for key, value in summarise(result).items():
        if not np.isclose(np.array(value, float), np.array(stored.get(key), float), TOLERANCE, 0, equal_nan=True):
            return FAIL, f"summary.json has {key} {stored.get(key)}, but the stored tables give {value}."
    return PASS, "summary.json follows from the stored tables."


def check_ledger(whole: Experiment, result: ModelResult) -> Finding:
    """Rebuild equity from the fills and the prices alone, and hold the fills against the targets and the terms."""
    settings, market, fills, returns = whole.settings, whole.market, result.fills, result.returns
    dates = market.dates[whole.scored_days.start :][: len(returns) + 1]
    if not returns.index.equals(dates[1:]) or (len(returns) < len(whole.job.days) and not result.ruined):
        return FAIL, "returns.csv does not have one row for each trading day."
    if not (fills["date"].isin(dates).all() and fills["ticker"].isin(market.tickers).all()):
        return FAIL, "fills.csv has a date or a ticker that the run's prices lack."
    book = holdings(market, fills, returns.index)
    values = book.shares * book.marks
    paid = fills.groupby("date")[["value", "cost"]].sum().reindex(dates, fill_value=0)
    borrow = np.r_[0, -np.minimum(values, 0).sum(axis=1)[:-1] * settings.borrow_bps / 1e4 / YEAR]
    equity = settings.capital - np.cumsum(paid.sum(axis=1).to_numpy() + borrow) + values.sum(axis=1)
    net = equity[1:] / np.r_[settings.capital, equity[1:-1]] - 1
    extra = fills["cost"] - fills["value"].abs() * settings.cost_bps / 1e4

    # What each rebalance left in each name, against the target decided `lag` days before.
    trades = fills[fills["reason"] == REBALANCE]
    row, column = (
        dates.get_indexer(trades["date"]),
        pd.Index(np.array(market.tickers)[book.stocks]).get_indexer(trades["ticker"]),
    )
    decided = pd.MultiIndex.from_arrays([dates[np.maximum(row - settings.lag, 0)], trades["ticker"]])
    targets = result.weights.set_index(["date", "ticker"])["weight"].reindex(decided, fill_value=0).to_numpy()
    gaps = {
        "equity differs from the fills'": (returns["equity"] - equity[1:]) / np.maximum(equity[1:], settings.capital),
        "the net return differs from the fills'": returns["net"] - net,
        "net is not gross less cost": returns["net"] - returns["gross"] + returns["cost"],
        "the legs do not add up to gross": returns["gross"] - returns["long"] - returns["short"],
        "a fill's cost is not the stated rate": (extra.clip(upper=0) if settings.impact else extra).set_axis(
            fills["date"]
        )
        / settings.capital,
        "a fill misses its target weight": pd.Series(
            values[row, column] / (equity + paid["cost"].to_numpy() + borrow)[row] - targets, trades["date"]
        ),
    }
    for fault, gap in gaps.items():
        if len(wrong := gap[~(gap.abs() <= TOLERANCE)]):
            return FAIL, f"On {wrong.index[0]:%Y-%m-%d}, {fault} (by {wrong.iloc[0]:.2g})."
    return PASS, f"{len(fills):,} fills and the prices rebuild all {len(returns):,} days."
