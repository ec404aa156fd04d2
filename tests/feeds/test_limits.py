"""Data that cannot fit is refused, by what it holds and by the memory that the process may use."""

import pandas as pd
import pytest

from switchnet.errors import DataError
from switchnet.feeds import limits

from .layout_writers import load, panel

LONG = panel()[["date", "ticker", "adj_close"]]


@pytest.mark.parametrize("suffix", ["csv.gz", "csv.xz", "zip", "xlsx"])
def test_a_compressed_file_is_measured_by_its_contents(tmp_path, monkeypatch, suffix):
    path, table = tmp_path / f"prices.{suffix}", pd.concat([LONG] * 10)
    write = table.to_excel if suffix == "xlsx" else table.to_csv
    write(path)
    monkeypatch.setattr(limits, "MAX_BYTES", 2 * path.stat().st_size)
    with pytest.raises(DataError, match="unpacks to more than the limit"):
        load(path)


@pytest.mark.parametrize(
    ("groups", "files", "limit"),
    [
        ("0::/\n", {"memory.max": "max\n"}, None),
        ("0::/\n", {"memory.max": "2000\n"}, 2000),
        ("0::/jobs/7\n", {"jobs/memory.max": "3000\n", "jobs/7/memory.max": "max\n"}, 3000),
        ("4:memory:/jobs\n1:cpu:/\n", {"memory/jobs/memory.limit_in_bytes": "4000\n"}, 4000),
    ],
)
def test_a_containers_limit_is_found(tmp_path, groups, files, limit):
    for name, text in {"proc/self/cgroup": groups, **{f"sys/fs/cgroup/{k}": v for k, v in files.items()}}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert limits.container_memory(tmp_path) == limit


def test_a_containers_limit_counts_in_place_of_the_machines_memory(monkeypatch):
    monkeypatch.setattr(limits, "container_memory", lambda: 1000)
    with pytest.raises(DataError, match="GB of memory"):
        load(LONG)
