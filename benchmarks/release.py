"""Whole commands against another checkout of switchnet, and a sweep against one cached run.

    git worktree add ../first acf0615
    python benchmarks/release.py --data DIR --against ../first

Both run in this environment, in turn, each time with a cold cache. Each figure is the least of the repeats.
"""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

from commands import command, write_data
from common import cost_of, parser, show

HERE = Path(__file__).resolve().parents[1]
NETWORKS = ("--model", "switching", "--model", "resnet", "--model", "linear")
GRID = "[grid]\nquantile = [0.05, 0.1, 0.2, 0.3, 0.5]\ncost_bps = [5, 15]\nlag = [1, 2]\n"


def cold_run(checkout: Path, *options: object) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        line = [sys.executable, checkout / "runners/run_backtest.py", *options]
        return cost_of(line, Path(scratch), PYTHONPATH=str(checkout)).seconds


def against(other: Path, work: str, repeats: int, *options: object) -> None:
    times = [(cold_run(HERE, *options), cold_run(other, *options)) for _ in range(repeats)]
    ours, theirs = map(min, zip(*times, strict=True))
    show(work, ours, other.name, theirs)


def sweep(folder: Path, data: Path) -> None:
    (folder / "grid.toml").write_text(f"data = '{data}'\n{GRID}")
    command(folder, "run", "--data", data)
    one = command(folder, "run", "--data", data).seconds
    show("One cached run", one, "a sweep of 20", command(folder, "sweep", "grid.toml", "--out", "sweep").seconds)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--data", required=True, type=Path)
    options.add_argument("--against", required=True, type=Path)
    options.add_argument("--only", nargs="+", default=["small", "real", "sweep"], choices=["small", "real", "sweep"])
    asked = options.parse_args()
    data, other = asked.data.resolve(), asked.against.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        if "small" in asked.only:
            write_data(Path(scratch), 50)
            against(other, "50 stocks", 3, "--data", Path(scratch, "data"), "--train-years", 2, "--steps", 200)
        if "real" in asked.only:
            against(other, "Three networks on the data", 2, "--data", data, *NETWORKS)
        if "sweep" in asked.only:
            sweep(Path(scratch), data)
