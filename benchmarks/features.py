"""Time and memory of the default run as daily features are added: random numbers, one for every price.

    python benchmarks/features.py --prices DIR/prices.parquet [--counts 0 10 50] [--format csv] [OPTIONS OF RUN]

The other tables are taken from the folder of the prices. Each run has a cold cache.
"""

from __future__ import annotations

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from commands import command
from common import parser


def write_features(prices: Path, count: int, path: Path) -> int:
    keys, random = pyarrow.parquet.read_table(prices, columns=["date", "ticker"]), np.random.default_rng(0)
    schema = pa.schema([*keys.schema, *((f"feature_{number}", pa.float64()) for number in range(count))])
    with (pyarrow.csv.CSVWriter if path.suffix == ".csv" else pyarrow.parquet.ParquetWriter)(path, schema) as writer:
        for batch in keys.to_batches(1_000_000):
            values = random.standard_normal((count, len(batch))).round(4)
            writer.write_table(pa.table([*batch.columns, *values], schema=schema))
    return len(keys)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--prices", required=True, type=Path)
    options.add_argument("--counts", type=int, nargs="+", default=[0, 10, 50])
    options.add_argument("--format", choices=["parquet", "csv"], default="parquet")
    asked, rest = options.parse_known_args()
    for count in asked.counts:
        with tempfile.TemporaryDirectory() as scratch:
            file = Path(scratch, f"features.{asked.format}")
            rows = write_features(asked.prices, count, file)
            given = ["--data", asked.prices.resolve().parent, "--features", file if count else "none"]
            cost = command(Path(scratch), "run", *given, *rest)
        print(f"{count} features of {rows:,} rows: {cost.seconds:.0f} s, {cost.cpu:.0f} CPU s, {cost.peak:.2f} GB")
