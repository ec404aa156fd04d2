import shutil

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import switchnet
from switchnet.runners.cli import main

CHROMIUM = shutil.which("chromium")
SECTOR = "<img src=x id=planted> & " + "W" * 40
QUICK = {"train_years": 1, "steps": 3, "device": "cpu"}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder, market = tmp_path_factory.mktemp("data"), switchnet.simulate(40, "2013-11-01", "2016-06-30")
    dates = market.dates.rename("date")
    prices = pd.DataFrame(market.adjusted, dates, pd.Index(market.tickers, name="ticker")).stack().dropna()
    prices.rename("adj_close").reset_index().to_parquet(folder / "prices.parquet")
    for role in ("index", "vix"):
        pd.Series(getattr(market, role), dates, name="close").to_csv(folder / f"{role}.csv")
    pd.DataFrame({"ticker": market.tickers, "sector": [SECTOR, "Energy"] * 20}).to_csv(
        folder / "sectors.csv", index=False
    )
    return folder


@pytest.fixture(scope="module")
def whole(data, tmp_path_factory):
    out = tmp_path_factory.mktemp("paper")
    return out, switchnet.paper(out, data=data, **QUICK)


def command(*words):
    return CliRunner().invoke(main, [str(word) for word in words])


def test_our_figures_are_those_of_a_run(data, whole):
    run, tables = switchnet.run(data=data, preset="paper", model=["switching"], **QUICK), whole[1].tables
    model, summary = run.models["switching"], tables["strategy1_summary"].set_index("model").loc["switching"]
    assert summary.to_dict() == run.summary.loc["switching", summary.index].to_dict()
    assert tables["strategy1_return_out_of_sample"].set_index("year").loc["2016", "switching"] == pytest.approx(
        model.returns["equity"].iloc[-1] / 1e6 - 1
    )
    entropy = tables["cross_entropy"].set_index("model")["out of sample"]
    assert entropy["switching"] == pytest.approx(run.summary.loc["switching", "cross_entropy"])
    weights = tables["mask_weights"].set_index("date").loc[model.mask.index, ["reversal", "momentum"]]
    assert weights.to_numpy() == pytest.approx(model.mask[["unit_17", "unit_22"]].to_numpy(), abs=1e-6)
    assert len(tables["mask_seeds"].drop(columns="seed").drop_duplicates()) == 5


def test_strategy_2_is_a_run_ranked_within_sectors_and_its_groups_add_up(data, whole):
    run = switchnet.run(data=data, preset="paper", model=["linear"], rank_within="sector", **QUICK)
    returns, tables = run.models["linear"].returns, whole[1].tables
    profit = tables["strategy2_profit_out_of_sample"]["linear"].to_numpy()
    assert profit == pytest.approx(returns["equity"].to_numpy() / 1e6 - 1)
    assert tables["strategy2_groups_out_of_sample"]["linear"].sum() == pytest.approx(252 * returns["gross"].mean())


def test_the_in_sample_curve_ends_before_the_other_starts_afresh(whole):
    inside, outside = (whole[1].tables[f"strategy1_profit_{name}_sample"] for name in ("in", "out_of"))
    assert [str(day.date()) for day in inside["date"].iloc[[0, -1]]] == ["2015-02-02", "2015-12-31"]
    assert str(outside["date"].iloc[0].date()) == "2016-01-04"
    assert outside.iloc[0, 1:].abs().max() < 0.05


def test_r_squared_can_be_rebuilt_from_the_files(whole):
    daily, table = (pd.read_csv(whole[0] / "tables" / f"{name}.csv") for name in ("variance_forecasts", "variance"))
    errors = np.square(daily[["HAR", "VIX", "Expanding mean"]].sub(daily["Realised"], axis="index")).sum()
    expected = 1 - errors[["HAR", "VIX"]] / errors["Expanding mean"]
    assert list(table.set_index("model")["out_of_sample"][["HAR", "VIX"]]) == pytest.approx(list(expected))
    assert {path.stem for path in (whole[0] / "tables").glob("*.csv")} == set(whole[1].tables)


@pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on PATH")
def test_the_page_is_offline_fits_the_screen_and_says_that_it_is_shortened(whole):
    address, requests = (whole[0] / "report.html").as_uri(), set()
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page(offline=True)
        page.on("request", lambda request: requests.add(request.url))
        page.goto(address)
        for width in (1280, 375):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert requests == {address} and page.locator("#planted, script").count() == 0
        text = page.inner_text("body")
    assert all(words in text for words in (SECTOR, "--steps 3", "2.22", "Both cannot be right", "tested from 2016-01"))


def test_prices_alone_skip_what_needs_more(data, tmp_path):
    result = switchnet.paper(tmp_path, prices=data / "prices.parquet", ensemble=1, end="2016-03-31", **QUICK)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.count("Skipped.") == 3 and "Give --sectors" in page and "Give --index and --vix" in page
    assert list(result.tables["strategy1_summary"]["model"]) == ["resnet", "attention", "ann", "linear"]
    lacking = result.claims[result.claims["claim"].str.contains("switching|variance|VIX|groups")]
    assert set(lacking["verdict"]) == {"cannot be told"} and len(result.claims) == 28


def test_overwriting_is_asked_for_and_leaves_no_stale_table(data, whole, tmp_path):
    out = shutil.copytree(whole[0], tmp_path / "out")
    (out / "tables" / "mine.csv").write_text("kept")
    words = "paper", "--index", data / "index.csv", "--vix", data / "vix.csv", "--steps", 3, "--out", out
    refused = command(*words)
    assert refused.exit_code == 2 and "--overwrite" in refused.output
    done = command(*words, "--overwrite")
    assert done.exit_code == 0 and "no stock prices" in done.output
    assert {path.stem for path in (out / "tables").glob("*.csv")} == {
        "claims",
        "variance",
        "variance_forecasts",
        "mine",
    }
    assert (out / "tables" / "variance.csv").read_bytes() == (whole[0] / "tables" / "variance.csv").read_bytes()


def test_with_no_data_the_variance_forecast_says_that_it_is_simulated(tmp_path):
    done = command("volatility", "--steps", 1, "--ensemble", 1, "--start", "2019-01-01", "--out", tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "SIMULATED DATA" in done.output and "Simulated data" in page and "tested on 2019-01-02" in page


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("paper --data {data}", "too little history"),
        ("paper --data {data}/missing", "cannot be opened"),
        ("paper --index {data}/index.csv", "Give --vix"),
        ("paper --data {data} --config {config}", "Leave out --model"),
        ("paper --data {data} --preset enhanced", "Use another preset"),
        ("volatility --vix {data}/vix.csv", "Give --index"),
        ("volatility --data {data} --start 2015-01-01", "250 training days"),
    ],
)
def test_bad_input_is_refused_before_any_training(data, tmp_path, monkeypatch, words, message):
    monkeypatch.setattr("switchnet.models.neural.networks.Network.initialise", lambda *_: pytest.fail("It trained."))
    (config := tmp_path / "a.toml").write_text('model = ["linear"]')
    done = command(*(word.format(data=data, config=config) for word in words.split()), "--out", tmp_path / "out")
    assert done.exit_code == 2 and message in done.output and not (tmp_path / "out").exists()
