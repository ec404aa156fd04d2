"""Time and peak memory of each command and kind of run, on simulated markets of several sizes.

    python benchmarks/commands.py --sizes 50x1 2000x1 20000x1 500x4 500x40 [--python] [--only NAME ...]

A size is stocks x years tested, after one year of history and two of training. The universe is the whole market, and
networks take 200 steps, so that everything but training shows. `--python` also times each command's function, and what
only Python can ask for.
"""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import Any

import backtrader as bt
import numpy as np
import pandas as pd
from common import Cost, cost_of, parser, timed

import switchnet

LAST = "2018-02-28"
FEATURES = 5
OWN_MODEL = f"{Path(__file__).resolve().parents[1] / 'examples/own_model.py'}:GatedLinear"
RUNS: dict[str, dict[str, Any]] = {
    "run": {},
    "cached": {},
    "enhanced": {"preset": "enhanced", "model": "switching", "ensemble": 2},
    "lightgbm": {"model": "lightgbm"},
    "own-network": {"model": OWN_MODEL, "ensemble": 1},
    "features": {"model": "linear", "features": "own.parquet"},
    "blend": {"model": ["momentum", "reversal"], "blend": "momentum=2,reversal=1"},
    "scores": {"scores": "run/momentum/scores.parquet"},
    "daily": {"model": "momentum", "rebalance": "daily"},
    "limits": {"model": "momentum", "rebalance": "weekly", "top": 10, "buffer": 0.5, "max_participation": 0.01},
}
"""Each is written to the folder of its name. `cached` repeats `run`, on whose folder the other commands work."""
COMMANDS: dict[str, tuple[str, Callable[[], object]]] = {
    "check": ("check --data data", lambda: switchnet.check(data="data")),
    "compare": ("compare run", lambda: switchnet.compare(["run"], "page.html")),
    "replay": ("replay run --cost-bps 20", lambda: switchnet.replay("run", cost_bps=20)),
    "orders": (
        f"orders run --capital 1e8 --as-of {LAST} --out orders.csv",
        lambda: switchnet.orders("run", 1e8, as_of=LAST),
    ),
    "explain": ("explain run SIM00001", lambda: switchnet.explain("run", "SIM00001")),
    "audit": ("audit run", lambda: switchnet.audit("run")),
}


def command(folder: Path, *arguments: object) -> Cost:
    return cost_of([Path(sys.executable).with_name("switchnet"), *arguments], folder)


def write_data(folder: Path, stocks: int, years: int = 1) -> None:
    """The folder `data`, and beside it a table of features that are noise."""
    market, data = switchnet.simulate(stocks, f"{2014 - years}-11-01", LAST), folder / "data"
    days, columns = np.nonzero(np.isfinite(market.adjusted))
    keys = {"date": market.dates[days], "ticker": pd.Categorical.from_codes(columns, market.tickers)}
    panels = {"adj_close": market.adjusted, "close": market.traded, "market_cap": market.cap}
    panels["volume"] = market.dollar_volume / market.traded
    prices = keys | {name: panel[days, columns] for name, panel in panels.items()}
    data.mkdir()
    pd.DataFrame(prices).to_parquet(data / "prices.parquet")
    pd.DataFrame({"ticker": market.tickers, "sector": market.sectors}).to_csv(data / "sectors.csv", index=False)
    for name in ("index", "vix"):
        pd.DataFrame({"date": market.dates, "close": getattr(market, name)}).to_csv(data / f"{name}.csv", index=False)
    noise = np.random.default_rng(0).standard_normal((FEATURES, len(days)), np.float32)
    pd.DataFrame(keys | {f"own_{number}": row for number, row in enumerate(noise)}).to_parquet(folder / "own.parquet")


def in_cerebro(settings: dict[str, Any]) -> None:
    cerebro = bt.Cerebro(stdstats=False)
    switchnet.add_feeds(cerebro, settings["data"])
    own = {key: value for key, value in settings.items() if key != "data"}
    cerebro.addstrategy(switchnet.SwitchingStrategy, model="switching", capital=1e6, cost_bps=5, **own)
    switchnet.report(*cerebro.run())


def by_rank(scores: pd.Series, held: pd.Series, risk: pd.DataFrame) -> pd.Series:
    ranks = scores.rank() - scores.rank().mean()
    return ranks / ranks.abs().sum()


def functions(shared: dict[str, Any]) -> dict[str, Callable[[], object]]:
    from sklearn.linear_model import Ridge

    only_here = {"estimator": {"model": {"ridge": Ridge()}}, "portfolio": {"model": "momentum", "portfolio": by_rank}}
    calls = {name: partial(switchnet.run, **shared | own) for name, own in (RUNS | only_here).items()}
    calls |= {"dataset": partial(switchnet.dataset, **shared), "cerebro": partial(in_cerebro, shared)}
    return calls | {name: function for name, (_, function) in COMMANDS.items()}


def command_lines(shared: dict[str, Any]) -> dict[str, list[str]]:
    lines = {}
    for name, own in RUNS.items():
        Path(f"{name}.toml").write_text("".join(f"{key} = {value!r}\n" for key, value in (shared | own).items()))
        lines[name] = ["run", "--config", f"{name}.toml", "--out", name]
    return lines | {name: line.split() for name, (line, _) in COMMANDS.items()}


def measure(size: str, only: list[str] | None, python: bool) -> None:
    stocks, years = map(int, size.split("x"))
    with ProcessPoolExecutor(1) as apart:  # a child's peak memory starts at this process's own
        apart.submit(write_data, Path.cwd(), stocks, years).result()
    shared = {"data": "data", "train_years": 2, "steps": 200, "max_names": stocks}
    for name, line in command_lines(shared).items():
        if not only or name in only:
            cost = command(Path.cwd(), *line)
            print(f"{size}, {name}: {cost.seconds:.1f} s, {cost.cpu:.1f} CPU s, {cost.peak:.2f} GB", flush=True)
    os.environ["SWITCHNET_CACHE"] = str(Path.cwd() / "python-cache")
    for name, function in functions(shared).items() if python else ():
        if not only or name in only:
            print(f"{size}, {name} from Python: {timed(function)[0]:.1f} s", flush=True)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--sizes", nargs="+", default=["50x1", "2000x1"])
    options.add_argument("--only", nargs="+", help="Names of what to time. Those that open a run also need run.")
    options.add_argument("--python", action="store_true")
    asked = options.parse_args()
    for size in asked.sizes:
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            measure(size, asked.only, asked.python)
