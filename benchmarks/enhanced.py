"""The figures of docs/enhanced.md: five seeds, what each ingredient adds, and LightGBM on the same inputs and rules.

python benchmarks/enhanced.py --data DIR
"""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from common import parser

import switchnet
from switchnet.models.baselines import ScoreTable
from switchnet.reports.significance import deflated_sharpe, sharpe_interval
from switchnet.reports.stats.performance import annual_return, sharpe, volatility
from switchnet.runners.experiment import Experiment, Memo
from switchnet.runners.inputs import open_market, prepare
from switchnet.runners.settings import resolve_settings
from switchnet.strategies.backtest import backtest

SEEDS = range(5)
VARIANTS_TRIED = 125
RULES: dict[str, dict[str, Any]] = {
    "monthly deciles": {"neutralize": False, "tranches": 1, "weighting": "deciles", "target_volatility": 0},
    "and neutralised": {"tranches": 1, "weighting": "deciles", "target_volatility": 0},
    "and four tranches": {"weighting": "deciles", "target_volatility": 0},
    "and risk weights": {"target_volatility": 0},
    "and steady volatility: the preset": {},
    "at 15 bp and 50 bp borrow": {"cost_bps": 15, "borrow_bps": 50},
    "1,000 most liquid": {"max_names": 1000},
}


def boosted_scores(trial: Experiment) -> pd.DataFrame:
    """Trees on all 74 inputs, with the networks' folds and labels. They learn from every third day's rows."""
    data, dates, parts = trial.dataset, trial.market.dates, []

    def rows(days: range) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        row = np.concatenate([np.arange(data.starts[day], data.starts[day + 1]) for day in days])
        day = data.starts.searchsorted(row, side="right") - 1
        return row, day, np.hstack([data.stock[row], data.market[day]])

    for fold, stop in zip(trial.folds, [*(fold.cutoff for fold in trial.folds[1:]), len(dates)], strict=True):
        row, _, inputs = rows(fold.train[::3])
        options = {"learning_rate": 0.05, "min_data_in_leaf": 2000, "feature_fraction": 0.5, "max_bin": 63}
        trees = lightgbm.train(
            {"objective": "binary", "verbose": -1, **options}, lightgbm.Dataset(inputs, data.target[row]), 200
        )
        row, day, inputs = rows(range(fold.cutoff, stop))
        tickers = trial.bars.tickers[data.stocks[row]]
        parts.append(pd.DataFrame({"date": dates[day], "ticker": tickers, "score": trees.predict(inputs)}))
    return pd.concat(parts, ignore_index=True)


def figures(net: pd.Series, index: pd.Series) -> dict[str, float]:
    beta, half = net.cov(index) / index.var(), len(net) // 2
    low, high = sharpe_interval(net)
    return {
        **{"sharpe": sharpe(net), "low": low, "high": high, "deflated": deflated_sharpe(net, VARIANTS_TRIED)},
        **{"return": annual_return(net), "volatility": volatility(net), "beta": beta},
        **{"hedged": sharpe(net - beta * index), "first half": sharpe(net[:half]), "second half": sharpe(net[half:])},
    }


def main(data: Path) -> None:
    settings, market = open_market(resolve_settings(data=data, preset="enhanced", model="switching"))
    index, memo, rows = pd.Series(market.index, market.dates).pct_change(), Memo(), {}
    for seed in SEEDS:
        trial = Experiment(prepare(replace(settings, seed=seed), market), memo=memo)
        scored = trial.score(trial.forecaster("switching"))
        for name, change in RULES.items():
            terms = replace(trial.settings, **change)
            net = backtest(market, ScoreTable(scored.scores, terms), terms, trial.job.days).returns["net"]
            rows[name, seed] = figures(net, index[net.index])
        preset = rows["and steady volatility: the preset", seed]["sharpe"]
        print(f"Seed {seed}: Sharpe {preset:.2f}, rank IC {scored.signal['rank_ic'].mean():.4f}", flush=True)
    print(pd.DataFrame(rows).T.groupby(level=0, sort=False).mean().round(3).to_string(), flush=True)
    trees = switchnet.run(data=data, preset="enhanced", scores=boosted_scores(trial), start=trial.settings.start)
    print(
        "LightGBM", trees.summary[["sharpe", "rank_ic", "annual_return", "volatility"]].round(3).to_string(), sep="\n"
    )


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--data", required=True, type=Path)
    main(options.parse_args().data)
