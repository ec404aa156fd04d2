"""The code of docs/backtrader.md, from top to bottom."""

import re
from pathlib import Path

import pandas as pd
import pytest
from support import small_market, tables

import switchnet

ROOT = Path(__file__).parents[3]
BLOCKS = re.findall(r"```python\n(.*?)```", (ROOT / "docs/backtrader.md").read_text(), re.DOTALL)


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
def test_from_csv_files_to_a_tear_sheet_a_stop_loss_and_optstrategy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = tables(small_market(stocks=14, first="2013-12-02", last="2016-02-15"))
    Path("data/prices").mkdir(parents=True)
    for ticker, rows in data["prices"].groupby("ticker"):
        rows.drop(columns="ticker").to_csv(f"data/prices/{ticker}.csv", index=False)
    for name in ("index", "vix"):
        data[name].to_csv(f"data/{name}.csv", index=False)
    first, stop_loss, variants = (
        block.replace("train_years=3", "train_years=1, steps=5, ensemble=1") for block in BLOCKS
    )
    page = {"__name__": __name__}

    exec(first, page)
    stored = switchnet.load_run("runs/mine").models["switching"]
    assert stored.returns["equity"].iloc[-1] == pytest.approx(page["cerebro"].broker.getvalue())
    assert all(Path("runs/mine", name).stat().st_size for name in ("report.html", "switching/tearsheet.html"))

    exec(stop_loss, page)
    assert "outside" in set(page["strategy"].ledger.fills["reason"])
    pd.testing.assert_frame_equal(page["strategy"].ledger.weights, stored.weights, check_dtype=False)

    exec(variants, page)
    assert len({strategy.broker.getvalue() for (strategy,) in page["cerebro"].runstrats}) == 4


def test_the_readme_shows_the_first():
    assert BLOCKS[0] in (ROOT / "README.md").read_text()
