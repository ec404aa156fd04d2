"""The whole job as a user of qlib 0.9.7 would write it. whole_run.py runs this in qlib's own environment.

    python qlib_job.py FOLDER network|lightgbm

FOLDER holds the prices in qlib's format and job.json, with the folds and the rebalance days. It prints a line of JSON.
"""

from __future__ import annotations

import json
import logging
import sys
import time
from itertools import pairwise
from pathlib import Path

import pandas as pd
import qlib
from qlib.contrib.evaluate import backtest_daily
from qlib.contrib.model.gbdt import LGBModel
from qlib.contrib.model.pytorch_nn import DNNModelPytorch
from qlib.contrib.strategy import TopkDropoutStrategy
from qlib.data.dataset import DatasetH
from qlib.data.dataset.handler import DataHandlerLP
from qlib.data.dataset.loader import QlibDataLoader
from qlib.data.dataset.processor import CSRankNorm, DropnaLabel, Fillna, Processor
from qlib.workflow import R

LAGS = [*range(20), *range(20, 261, 20)]
RETURNS = [
    f"Ref($close, {near}) / Ref($close, {far}) - 1".replace("Ref($close, 0)", "$close") for near, far in pairwise(LAGS)
]
LABEL = "Ref($close, -20) / $close - 1"
SEEDS, STEPS = 4, 2000


class AboveMedian(Processor):
    """The label, on the rows of every so many days."""

    def __init__(self, every: int) -> None:
        self.every = every

    def __call__(self, rows: pd.DataFrame) -> pd.DataFrame:
        dates = rows.index.get_level_values("datetime")
        rows = rows[dates.isin(dates.unique()[:: self.every])].copy()
        returns = rows["label", "coming"]
        rows["label", "coming"] = (returns > returns.groupby("datetime").transform("median")).astype("float32")
        return rows


def network(seed: int, rows: int, options: dict) -> DNNModelPytorch:
    shape = {"input_dim": len(RETURNS), "layers": (33,) * 6}
    return DNNModelPytorch(
        3e-3, STEPS, 512, optimizer="adam", loss="binary", seed=seed, scheduler=None, pt_model_kwargs=shape
    )


def trees(seed: int, rows: int, options: dict) -> LGBModel:
    return LGBModel("binary", seed=seed, min_data_in_leaf=rows // 400, **options)


def main(folder: Path, learner: str) -> dict[str, float]:
    job, marks = json.loads((folder / "job.json").read_text()), [time.perf_counter()]
    make, seeds, every = (network, SEEDS, 1) if learner == "network" else (trees, 1, 4)
    qlib.init(provider_uri=str(folder), region="us", logging_level=logging.ERROR, kernels=job["cores"])
    handler = DataHandlerLP(
        "universe",
        job["folds"][0]["train"][0],
        job["folds"][-1]["test"][1],
        QlibDataLoader({"feature": (RETURNS, list(map(str, range(len(RETURNS))))), "label": ([LABEL], ["coming"])}),
        infer_processors=[CSRankNorm("feature"), Fillna("feature")],
        learn_processors=[DropnaLabel(), AboveMedian(every)],
    )
    marks.append(time.perf_counter())
    parts = []
    with R.start(experiment_name="benchmark"):
        for segments in job["folds"]:
            data, scores = DatasetH(handler, {key: tuple(span) for key, span in segments.items()}), []
            rows = len(data.prepare("train", col_set="label", data_key=DataHandlerLP.DK_L))
            for seed in range(seeds):
                model = make(seed, rows, job["lightgbm"])
                model.fit(data)
                scores.append(model.predict(data))
            parts.append(sum(scores) / seeds)
    scores = pd.concat(parts)
    marks.append(time.perf_counter())
    monthly = scores[scores.index.get_level_values("datetime").isin(pd.to_datetime(job["rebalances"]))]
    strategy = TopkDropoutStrategy(signal=monthly, topk=job["leg"], n_drop=job["leg"])
    exchange = {"open_cost": 5e-4, "close_cost": 5e-4, "min_cost": 0, "trade_unit": None, "deal_price": "close"}
    report, _ = backtest_daily(*job["traded"], strategy, benchmark="INDEX", exchange_kwargs=exchange)
    marks.append(time.perf_counter())
    both = pd.concat([scores, handler.fetch(col_set="label")["coming"]], axis=1, join="inner").dropna()
    rank_ic = both.groupby("datetime").apply(lambda day: day.corr("spearman").iloc[0, 1]).mean()
    phases = dict(zip(("inputs", "training", "backtest"), pd.Series(marks).diff()[1:], strict=True))
    return phases | {"rank_ic": rank_ic, "turnover": report["turnover"].sum()}


if __name__ == "__main__":
    print(json.dumps({key: float(value) for key, value in main(Path(sys.argv[1]), sys.argv[2]).items()}))
