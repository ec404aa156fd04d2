"""Wall time and peak memory of each command and its Python twin, on simulated markets of several sizes.

    python benchmarks/commands.py --stocks 50 2000 20000

The market has 4.3 years: one of history, two of training and 14 months to test. The universe is all of it, and
networks take 200 steps, so that everything but training shows.
"""

from __future__ import annotations

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import Cost, cost_of, parser, timed

import switchnet
from switchnet.models.registry import BUILT_IN

OWN_MODEL = f"{Path(__file__).resolve().parents[1] / 'examples/own_model.py'}:GatedLinear"


def command(folder: Path, *arguments: object) -> Cost:
    return cost_of([Path(sys.executable).with_name("switchnet"), *arguments], folder)


def write_data(folder: Path, stocks: int) -> None:
    market = switchnet.simulate(stocks, "2013-11-01", "2018-02-28")
    days, columns = np.nonzero(np.isfinite(market.adjusted))
    prices = {"date": market.dates[days], "ticker": pd.Categorical.from_codes(columns, market.tickers)}
    prices |= {"adj_close": market.adjusted[days, columns], "market_cap": market.cap[days, columns]}
    folder.mkdir()
    pd.DataFrame(prices).to_parquet(folder / "prices.parquet")
    pd.DataFrame({"ticker": market.tickers, "sector": market.sectors}).to_csv(folder / "sectors.csv", index=False)
    for name in ("index", "vix"):
        pd.DataFrame({"date": market.dates, "close": getattr(market, name)}).to_csv(folder / f"{name}.csv", index=False)


def measure(folder: Path, stocks: int, only: list[str] | None) -> None:
    write_data(data := folder / "data", stocks)
    settings = {"data": str(data), "train_years": 2, "steps": 200, "max_names": stocks}
    text = "".join(f"{key} = {value!r}\n" for key, value in settings.items())
    (folder / "s.toml").write_text(text)
    (grid := folder / "grid.toml").write_text(text + "model = 'switching'\n[grid]\nseed = [0, 1]")
    run, day = folder / "run", "2018-02-28"
    jobs = {
        "--help": (["--help"], None),
        "check": (["check", "--data", data], lambda: switchnet.check(data=data)),
        "run, cold": (["run", "--config", "s.toml", "--out", run], None),
        "run, cached": (["run", "--config", "s.toml"], lambda: switchnet.run(**settings)),
        "compare": (["compare", run], lambda: switchnet.compare([run], folder / "page.html")),
        "replay": (["replay", run, "--cost-bps", 20], lambda: switchnet.replay(run, cost_bps=20)),
        "orders": (
            ["orders", run, "--capital", 1e8, "--as-of", day, "--out", "o.csv"],
            lambda: switchnet.orders(run, 1e8, as_of=day),
        ),
        "audit": (["audit", run], lambda: switchnet.audit(run)),
        "sweep": (["sweep", grid, "--out", "sweep"], lambda: switchnet.sweep(grid, folder / "sweep2")),
        "paper": (["paper", "--config", "s.toml"], lambda: switchnet.paper(folder / "paper", **settings)),
    }
    os.environ["SWITCHNET_CACHE"] = str(folder / "cache")
    for name, (arguments, twin) in jobs.items():
        if not only or name.partition(",")[0] in only:
            seconds, peak, _ = command(folder, *arguments)
            python = f"; from Python {timed(twin)[0]:.1f} s" if twin else ""
            # A child's peak starts at this process's size, which the Python twins soon inflate.
            memory = f", {peak:.2f} GB" if name == "run, cold" else ""
            print(f"{stocks} stocks, {name}: {seconds:.1f} s{memory}{python}", flush=True)
    for model in (*BUILT_IN, OWN_MODEL) if not only or "models" in only else ():
        seconds, _ = timed(lambda: switchnet.run(model=model, seed=9, **settings))  # noqa: B023
        print(f"{stocks} stocks, run(model={model.rpartition(':')[2]}), cold: {seconds:.1f} s", flush=True)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--stocks", type=int, nargs="+", default=[50, 2000])
    options.add_argument("--only", nargs="+", help="Commands, or models. Those that open a run also need run.")
    asked = options.parse_args()
    for count in asked.stocks:
        with tempfile.TemporaryDirectory() as scratch:
            measure(Path(scratch), count, asked.only)
