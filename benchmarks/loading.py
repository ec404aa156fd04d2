"""Loading a panel against pandas' read_csv and pivot, as a folder of Yahoo files and as one CRSP file.

    python benchmarks/loading.py            # 2,000 stocks x 2,700 days, and growth from a tenth of that
    python benchmarks/loading.py --large    # growth to 20,000 stocks: 4 GB of scratch files, 8 GB of memory

Each load runs in a fresh process, with its imports done before the clock starts. Ours includes every check.
"""

from __future__ import annotations

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from switchnet.feeds.load import load_market
from switchnet.feeds.sources import Sources

STOCKS, DAYS = 2000, 2700
_PLAIN = pyarrow.csv.WriteOptions(quoting_style="none", include_header=False)


class Load(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    sample: np.ndarray
    """Returns, prices and dollar volumes of every stock on some days."""


def write(target: Path, layout: str, stocks: int) -> None:
    rng, days = np.random.default_rng(0), pd.bdate_range("2006-01-02", periods=DAYS)
    dates, numbered = pa.array(days.date), days.strftime("%Y%m%d").astype(int).to_numpy()
    for stock in range(stocks):
        ticker = f"S{stock:05}"
        close = (50 * np.exp(rng.normal(0, 0.01, DAYS).cumsum())).round(2)
        volume = rng.integers(10**4, 10**7, DAYS)
        if layout == "folder":
            target.mkdir(exist_ok=True)
            path = target / f"{ticker}.csv"
            scales = {"Open": 1.001, "High": 1.012, "Low": 0.991, "Close": 1, "Adj Close": 0.9371}
            columns = {"Date": dates} | {k: (close * v).round(6) for k, v in scales.items()} | {"Volume": volume}
        else:
            path = target
            returns = pa.array((close[1:] / close[:-1] - 1).round(6)).cast(pa.string())
            columns = {"PERMNO": 10000 + stock, "date": numbered, "SHRCD": 11, "EXCHCD": 1, "TICKER": ticker}
            columns |= {"SHRCLS": "", "DLSTCD": "", "DLRET": "", "PRC": close, "VOL": volume}
            columns |= {"RET": pa.concat_arrays([pa.array(["C"]), returns]), "SHROUT": 250_000, "CFACPR": 1}
        table = pa.table({k: pa.repeat(v, DAYS) if isinstance(v, int | str) else v for k, v in columns.items()})
        with path.open("ab") as file:
            if not file.tell():
                file.write(",".join(columns).encode() + b"\n")
            pyarrow.csv.write_csv(table, file, _PLAIN)


def ours(path: Path) -> list[np.ndarray]:
    market = load_market(Sources(prices=path))
    assert market.dollar_volume is not None
    return [market.adjusted[1::100] / market.adjusted[:-1:100] - 1, market.traded[::100], market.dollar_volume[::100]]


def with_pandas(path: Path, tuned: bool = False) -> list[np.ndarray]:
    """With no checks. `tuned` reads only the columns needed, and leaves the dates as they are written."""

    def read(file: Path, date: str, needed: list[str]) -> pd.DataFrame:
        how = {"usecols": [date, *needed]} if tuned else {"parse_dates": [date]}
        return pd.read_csv(file, na_values=["A", "B", "C"], **how)

    if path.is_dir():
        fields = ["Adj Close", "Close", "Volume"]
        files = sorted(path.iterdir())
        rows = pd.concat(read(file, "Date", fields).assign(ticker=file.stem) for file in files)
        wide = rows.pivot(index="Date", columns="ticker", values=fields)
        adjusted, close, volume = (wide[field].to_numpy() for field in fields)
        returns = adjusted[1::100] / adjusted[:-1:100] - 1
    else:
        fields = ["RET", "PRC", "VOL", "SHROUT"]
        rows = read(path, "date", ["PERMNO", "TICKER", "DLRET", *fields])
        wide = rows.pivot(index="date", columns="PERMNO", values=fields)
        returns, close, volume = wide["RET"].to_numpy()[1::100], wide["PRC"].to_numpy(), wide["VOL"].to_numpy()
    return [returns, close[::100], close[::100] * volume[::100]]


def _peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def _timed(reader: Callable[[Path], list[np.ndarray]], path: Path) -> Load:
    start, cpu, memory = time.perf_counter(), time.process_time(), _peak_megabytes()
    sample = np.concatenate(reader(path))
    return Load(time.perf_counter() - start, time.process_time() - cpu, _peak_megabytes() - memory, sample)


def measure(reader: Callable[[Path], list[np.ndarray]], path: Path, repeats: int) -> Load:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        return min((pool.submit(_timed, reader, path).result() for _ in range(repeats)), key=lambda load: load.seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--large", action="store_true", help="measure growth to ten times the stocks")
    parser.add_argument("--repeats", type=int, default=2, help="keep the fastest of this many loads")
    options = parser.parse_args()
    other = STOCKS * 10 if options.large else STOCKS // 10
    readers = {"switchnet": ours, "pandas": with_pandas, "tuned": partial(with_pandas, tuned=True)}
    print(f"{'layout':<8}{'reader':<11}{'stocks':>7}{'seconds':>9}{'CPU s':>8}{'MB':>7}")
    for layout in ("folder", "crsp"):
        loads = {}
        for stocks in (STOCKS, other):
            with tempfile.TemporaryDirectory() as scratch:
                path = Path(scratch, "prices" if layout == "folder" else "crsp.csv")
                write(path, layout, stocks)
                for name, reader in readers.items() if stocks == STOCKS else [("switchnet", ours)]:
                    loads[name, stocks] = measure(reader, path, options.repeats)
        mine, plain, tuned = (loads[name, STOCKS] for name in readers)
        for theirs in (plain, tuned):
            np.testing.assert_allclose(mine.sample, theirs.sample, rtol=1e-6, atol=1e-12)
        for (name, stocks), load in loads.items():
            print(f"{layout:<8}{name:<11}{stocks:>7}{load.seconds:>9.2f}{load.cpu_seconds:>8.2f}{load.megabytes:>7.0f}")
        small, large = (loads["switchnet", stocks] for stocks in sorted((STOCKS, other)))
        print(
            f"{layout}: same numbers, {plain.seconds / mine.seconds:.1f} times as fast as pandas "
            f"({tuned.seconds / mine.seconds:.1f} as tuned pandas). Ten times the stocks take "
            f"{large.seconds / small.seconds:.1f} times the time "
            f"and {large.megabytes / small.megabytes:.1f} times the memory.",
            flush=True,
        )


if __name__ == "__main__":
    main()
