"""The figures of docs/enhanced.md: the preset, its rivals, other costs and rules, and what each part adds.

python benchmarks/enhanced.py --data DIR --out runs/figures [--start 2007-01-01] [--seeds 0 1 2] [--only NAME ...]

Each backtest's daily returns are kept in --out, and are not made again, so the work can be done in pieces.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from common import parser

from switchnet.feeds.market import Market
from switchnet.models.baselines import ScoreTable
from switchnet.models.recipes import PRESETS
from switchnet.models.scoring import score_days
from switchnet.reports.significance import deflated_sharpe, paired_sharpe_test, sharpe_interval
from switchnet.reports.stats.performance import annual_return, days_a_year, sharpe, volatility
from switchnet.runners import pipeline
from switchnet.runners.job import open_market, prepare
from switchnet.runners.memo import Memo
from switchnet.runners.settings import Settings, resolve_settings
from switchnet.strategies.backtest import backtest

PERIODS = ("2007", "2012"), ("2013", "2017"), ("2018", "2023"), ("2022", "2023")
_PART = {"ensemble": 2, "momentum_prior": 0.0}
FITS: dict[str, dict[str, Any]] = {
    "switching": {},
    "resnet": {"model": ("resnet",)},
    "lightgbm": {"model": ("lightgbm",)},
    "blend": {"blend": "switching=1,lightgbm=1"},
    "part-4-prior": {"ensemble": 2},
    "quarterly": {"ensemble": 2, "refit": "quarterly"},
    "width-64": {"ensemble": 2, "width": 64},
    "steps-4000": {"ensemble": 2, "steps": 4000},
    "part-3-wide": _PART,
    "part-2-residual": _PART | {"inputs": "paper"},
    "part-1-expanding": _PART | {"inputs": "paper", "label": "median"},
    "part-0-default-recipe": _PART | {"inputs": "paper", "label": "median", "window": "rolling"},
    "fitted-on-1000": {"max_names": 1000},
    "momentum": {"model": ("momentum",)},
}
"""Changes to the preset that need fits of their own. Each part adds to the next lower, with two networks a fit.
Neighbours share their inputs where they can."""
BOOKS: dict[str, dict[str, Any]] = {
    "costly": {"cost_bps": 15, "borrow_bps": 50},
    "traded-on-1000": {"max_names": 1000},
    "rule-0-deciles": {"neutralize": False, "tranches": 1, "weighting": "deciles", "target_volatility": 0},
    "rule-1-neutralised": {"tranches": 1, "weighting": "deciles", "target_volatility": 0},
    "rule-1-buffered": {"tranches": 1, "weighting": "deciles", "target_volatility": 0, "buffer": 0.1},
    "rule-2-tranches": {"weighting": "deciles", "target_volatility": 0},
    "rule-3-risk": {"target_volatility": 0},
}
"""Other ways to trade the scores of `switching`."""


def trade(name: str, settings: Settings, market: Market, memo: Memo, out: Path) -> None:
    """The steps of a run, with scores on the decision days alone."""
    plan = pipeline.check(prepare(settings, market, memo), memo)
    job, forecaster = plan.job, pipeline.fit(plan)[-1]  # a blend comes after its parts
    daily, decisions = forecaster.daily(plan.walk), set(job.decisions)
    with forecaster.scoring():
        scored = score_days(
            forecaster, plan.walk, job.scored_days, lambda day: daily(day) if day in decisions else None, lambda _: None
        )
    for book, changes in ((BOOKS if name == "switching" else {}) | {name: {}}).items():
        terms = replace(job.settings, **changes)
        ledger = backtest(job.market, ScoreTable(scored.scores, terms), terms, job.days)
        ledger.returns.to_csv(out / f"{book}.{settings.seed}.csv")


def figures(returns: pd.DataFrame, preset: pd.Series | None) -> dict[str, float]:
    """`preset` is the net return of `switching` with the same seed."""
    net, tuning = returns["net"], PRESETS["enhanced"].tuning
    assert tuning is not None
    low, high = sharpe_interval(net)
    found = {"sharpe": sharpe(net), "low": low, "high": high, "deflated": deflated_sharpe(net, tuning.trials)}
    found |= {f"{first}-{last[2:]}": sharpe(net[first:last]) for first, last in PERIODS if len(net[first:last])}
    found |= {"return": annual_return(net), "volatility": volatility(net)}
    found["turnover"] = returns["turnover"].mean() * days_a_year(net.index)
    if preset is not None:
        found["gap"], found["t"], found["p"] = paired_sharpe_test(preset, net)
    return found


def show(out: Path) -> None:
    tables = {
        tuple(path.stem.split(".")): pd.read_csv(path, index_col="date", parse_dates=True)
        for path in sorted(out.glob("*.csv"))
    }
    presets = {seed: table["net"] for (name, seed), table in tables.items() if name == "switching"}
    rows = pd.DataFrame({key: figures(table, presets.get(key[1])) for key, table in tables.items()}).T
    print("By seed", rows.round(3).to_string(), sep="\n")
    print("\nMeans over seeds", rows.groupby(level=0).mean().round(3).to_string(), sep="\n")


def main(data: Path, start: str, seeds: Sequence[int], names: Sequence[str], out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    if missing := [(name, seed) for name in names for seed in seeds if not (out / f"{name}.{seed}.csv").exists()]:
        settings, market = open_market(resolve_settings(data=data, start=start, preset="enhanced", model="switching"))
        memo = Memo()
        for name, seed in missing:
            print(f"{name}, seed {seed}", flush=True)
            trade(name, replace(settings, seed=seed, **FITS[name]), market, memo, out)
    show(out)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--data", required=True, type=Path)
    options.add_argument("--out", required=True, type=Path)
    options.add_argument("--start", default="2007-01-01")
    options.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    options.add_argument("--only", nargs="+", choices=FITS, default=list(FITS), dest="names")
    main(**vars(options.parse_args()))
