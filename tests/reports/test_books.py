"""The page's figures on what was held, each against a plain computation from the fills and the closes."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from cerebros import cerebro_of, flat, long_a_short_d, on
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.regression.rolling import RollingOLS
from support import market_of, score_table, small_market, tables

import switchnet
from switchnet.reports.book_tables import with_book_tables
from switchnet.reports.results import ModelResult
from switchnet.reports.run.evidence import weigh_runs
from switchnet.reports.run.page import write_report
from switchnet.reports.stats.attribution import rolling_betas
from switchnet.reports.stats.capacity import days_to_exit
from switchnet.reports.stats.drawdowns import worst_falls
from switchnet.strategies.backtest import backtest
from switchnet.strategies.terms import Terms

MARKET = small_market(stocks=30, first="2014-11-03", steady=0.04)
SECTOR = pd.Series(MARKET.sectors, MARKET.tickers)
RATE = 1e-4
DATA = tables(MARKET) | {
    "factors": pd.DataFrame(
        np.random.default_rng(0).normal(0, 0.005, (len(MARKET.dates), 2)), MARKET.dates.rename("date"), ["smb", "hml"]
    )
    .assign(rf=RATE)
    .reset_index()
}


def ran(read, folder, model=("momentum", "reversal"), **terms):
    run = switchnet.run(**DATA, model=model, quantile=0.2, **terms)
    write_report(run, folder / "report.html")
    return run, read(folder / "report.html")


@pytest.fixture(scope="module")
def neutral(read, tmp_path_factory):
    """With the positions and gains of reversal, which the page is about, in dollars by day and stock."""
    run, page = ran(read, tmp_path_factory.mktemp("neutral"))
    model = run.models["reversal"]
    closes = pd.DataFrame(MARKET.adjusted, MARKET.dates, MARKET.tickers).ffill().loc[model.returns.index]
    shares = model.fills.pivot_table("shares", "date", "ticker", "sum").reindex_like(closes).fillna(0).cumsum()
    values = (shares * closes).fillna(0).round(6)
    gains = (shares.shift() * closes.diff()).fillna(0)
    opening = model.returns["equity"].shift(fill_value=1e6)
    return SimpleNamespace(run=run, page=page, model=model, values=values, gains=gains, opening=opening)


def percent(values, digits=2):
    return [f"{value:z.{digits}%}" for value in values]


@settings(max_examples=10)
@given(st.integers(0, 999), st.integers(0, 2), st.sampled_from([0.0, 0.3, 0.5]), st.sampled_from(["deciles", "risk"]))
def test_contributions_add_up_to_the_return_and_to_each_drawdown(seed, lag, short, weighting):
    market = switchnet.simulate(20, "2016-01-04", "2016-07-29", seed)
    market = replace(market, factors=pd.DataFrame({"rf": RATE}, market.dates))
    scores = pd.DataFrame(np.random.default_rng(seed).normal(size=market.adjusted.shape), market.dates, market.tickers)
    terms = Terms(quantile=0.3, lag=lag, short=short, weighting=weighting, borrow_bps=100)
    ledger = backtest(market, score_table(scores), terms, range(19, len(market.dates)))
    result = ModelResult(name="m", returns=ledger.returns, weights=ledger.weights, fills=ledger.fills, signal=None)
    result, returns = with_book_tables(result, market), ledger.returns
    assert list(result.stocks[["long", "short"]].sum()) == pytest.approx(list(returns[["long", "short"]].sum()))
    assert result.sectors["gross"].sum() == pytest.approx(returns["gross"].sum())
    assert result.stocks["weight"].sum() == pytest.approx(returns.iloc[-1][["long_exposure", "short_exposure"]].sum())
    opening = returns["equity"].shift(fill_value=terms.capital)
    others = (returns.get("interest", 0) - returns["cost"]) * opening
    for fall in worst_falls(returns["net"]):
        stocks = result.drawdowns.loc[result.drawdowns["date"] == fall.first, "gross"].sum()
        assert stocks + others[fall.first : fall.trough].sum() / opening[fall.first] == pytest.approx(fall.depth)


def test_the_worst_falls_are_those_of_a_hand_made_curve(make):
    net = make.series(pd.Series([100, 90, 95, 101, 99, 102, 70, 60, 80]).pct_change().dropna())
    day = net.index
    assert worst_falls(net) == [
        (day[5], day[6], day[7], None, pytest.approx(60 / 102 - 1)),
        (day[0], day[0], day[1], day[2], pytest.approx(-0.1)),
        (day[3], day[3], day[3], day[4], pytest.approx(99 / 101 - 1)),
    ]
    assert worst_falls(make.series([0.01, 0.0])) == []


def test_the_latest_book_and_its_concentration(neutral):
    weights = neutral.values.iloc[-1] / neutral.model.returns["equity"].iloc[-1]
    longs, shorts = weights[weights > 0].sort_values(ascending=False), weights[weights < 0].sort_values()
    for side, held in (("longs", longs), ("shorts", shorts)):
        table = neutral.page.table(f"reversal: the largest {side}")
        assert list(table["Weight"].items()) == list(zip(held.index, percent(held), strict=True))
        assert list(table["Sector"]) == list(SECTOR[held.index])
    sizes = weights.abs().sort_values(ascending=False) / weights.abs().sum()
    row = neutral.page.table("Concentration").loc["reversal"]
    assert list(row[["Longs", "Shorts", "Top ten's share", "Effective names"]]) == [
        str(len(longs)),
        str(len(shorts)),
        f"{sizes.iloc[:10].sum():.1%}",
        f"{1 / (sizes**2).sum():.0f}",
    ]


def test_the_largest_contributors(neutral):
    yearly = (neutral.gains.div(neutral.opening, axis="index").mean() * 252).sort_values()
    for title, expected in (("made", yearly[::-1].head(8)), ("lost", yearly.head(8))):
        shown = neutral.page.table(f"reversal: who {title} the most")["A year"]
        assert shown.to_dict() == dict(zip(expected.index, percent(expected), strict=True))
    gross = neutral.page.table("A year's return, in parts").loc["reversal", "Gross"]
    assert gross == f"{yearly.sum():.2%}" and f"Of a gross return of {gross} a year" in neutral.page.text


def test_net_sector_weights(neutral):
    weights = neutral.values.T.groupby(SECTOR).sum().T.div(neutral.model.returns["equity"], axis="index")
    months = weights.shift(fill_value=0).resample("ME").mean()
    shown = neutral.page.table("reversal: net sector weights").sort_index()
    expected = [weights.iloc[-1], months.mean(), months.min(), months.max()]
    assert shown.T.to_numpy().tolist() == [percent(column, 1) for column in expected]


def test_the_worst_drawdown_by_leg_sector_and_stock(neutral):
    equity = neutral.model.returns["equity"]
    trough = (equity / equity.cummax().clip(lower=1e6)).idxmin()
    peak = max(equity[:trough].max(), 1e6)
    days = equity[:trough].index[(equity[:trough] == peak)[::-1].cumsum()[::-1] == 0]
    gains, was_long = neutral.gains.loc[days] / peak, neutral.values.shift().loc[days] > 0
    row = neutral.page.table("reversal: the worst falls, by leg").iloc[0]
    assert (row.name, row["Trough"]) == (f"{days[0]:%Y-%m-%d}", f"{trough:%Y-%m-%d}")
    parts = [equity[trough] / peak - 1, gains[was_long].sum(axis=None), gains[~was_long].sum(axis=None)]
    assert list(row[["Depth", "Long leg", "Short leg"]]) == percent(parts)
    assert row["Depth"] == neutral.page.table("Models").loc["reversal", "Max drawdown"]
    culprits = neutral.page.table("reversal: who lost the most in each").iloc[0]
    for column, lost in (("Stocks", gains.sum()), ("Sectors", gains.sum().groupby(SECTOR).sum())):
        assert culprits[column].splitlines()[0] == f"{lost.idxmin()} {lost.min():.2%}"


def test_rolling_betas_match_statsmodels(neutral):
    net, factors = neutral.model.returns["net"], neutral.run.market[["smb", "hml", "benchmark"]]
    theirs = RollingOLS(net, factors.assign(one=1), window=126).fit().params.dropna()[list(factors)]
    pd.testing.assert_frame_equal(rolling_betas(net, factors, 126), theirs)
    last = theirs.iloc[-1]
    assert f"largest beta is {last[last.abs().idxmax()]:+.2f}" in neutral.page.text


def test_capacity_is_what_a_backtest_with_impact_gives(neutral, read, tmp_path):
    (large,) = switchnet.replay(neutral.run, capital=1e8, impact=1)
    shown = neutral.page.table("Sharpe with impact")
    assert float(shown.loc["reversal", "$100m"]) < neutral.run.summary.loc["reversal", "sharpe"] - 0.5
    assert shown["$100m"].astype(float).to_dict() == pytest.approx(large.summary["sharpe"].to_dict(), abs=0.06)
    write_report(large, tmp_path / "report.html")
    page = read(tmp_path / "report.html")
    assert page.table("Sharpe with impact")["$100m"].equals(page.table("Models")["Sharpe"])


def test_nothing_is_earned_at_the_capital_that_is_called_the_limit(neutral):
    limit = neutral.page.table("Sharpe with impact").loc["momentum", "Zero at"]
    capital = float(limit[1:].replace("bn", "e9").replace("m", "e6"))
    (full,) = switchnet.replay(neutral.run, capital=capital, impact=1, model="momentum")
    assert abs(full.summary.loc["momentum", "sharpe"]) < 0.1 * neutral.run.summary.loc["momentum", "sharpe"]


@given(st.integers(0, 999))
def test_after_the_days_to_exit_a_twentieth_of_the_book_is_left(seed):
    random = np.random.default_rng(seed)
    stocks = pd.DataFrame({"weight": random.normal(0, 0.05, 12), "volume": random.lognormal(16, 1.5, 12)})
    sizes, days = 1e9 * stocks["weight"].abs(), days_to_exit(stocks, 1e9)
    assert (sizes - 0.1 * stocks["volume"] * days).clip(lower=0).sum() == pytest.approx(sizes.sum() / 20)


def test_days_to_exit_take_the_last_sixty_days_volume(neutral):
    volume = pd.DataFrame(MARKET.dollar_volume[-60:], columns=MARKET.tickers).median()
    stocks = neutral.model.stocks.set_index("ticker").query("weight != 0")
    assert stocks["volume"].to_numpy() == pytest.approx(volume[stocks.index].to_numpy(), rel=1e-5)
    assert neutral.page.table("Days to exit").loc["reversal", "$1bn"] == f"{days_to_exit(stocks, 1e9):.1f}"


def test_the_models_correlations(neutral):
    momentum, reversal = neutral.run.models.values()
    returns = np.corrcoef(momentum.returns["net"], reversal.returns["net"])[0, 1]
    assert neutral.page.table("Correlation of returns").iloc[0, 1] == f"{returns:.2f}"
    wide = [each.scores.pivot(index="date", columns="ticker", values="score") for each in (momentum, reversal)]
    daily = wide[0].corrwith(wide[1], axis="columns", method="spearman")
    decisions = daily[reversal.weights["date"].unique()[1:]]
    assert neutral.page.table("Correlation of scores").iloc[0, 1] == f"{decisions.mean():.2f}"


def test_every_question_is_in_the_contents_with_its_answer(neutral):
    root = neutral.page.root
    assert all(root.xpath("//*[@id=$id]", id=link[1:]) for link in root.xpath("//nav//a/@href"))
    assert root.xpath("//nav/p[position() < last()]/span/text()") == root.xpath("//*[@class='answer']/text()")
    assert len(root.xpath("//*[@class='answer']")) == 10  # all but what a trained model looks at
    assert "A test of momentum and reversal on prices given in Python" in neutral.page.text
    assert "long the top 20% by score (50% of equity) and short the bottom 20%" in neutral.page.text
    assert "information ratio" not in neutral.page.text.lower()


@pytest.mark.parametrize(("long", "short"), [(1, 0), (1, 0.4)])
def test_a_book_that_is_not_neutral_is_judged_against_its_benchmark(neutral, read, tmp_path, long, short):
    run, page = ran(read, tmp_path, "reversal", long=long, short=short, max_participation=0 if short else 1.6e-3)
    returns, index = run.models["reversal"].returns, pd.Series(MARKET.index, MARKET.dates).pct_change()
    net, share = returns["net"], long - short
    active = net - share * index[net.index] - (1 - share) * RATE
    ratio, sharpe = (each.mean() / each.std() * 252**0.5 for each in (active, net - RATE))
    expected = {"Information ratio": f"{ratio:.2f}", "Sharpe": f"{sharpe:.2f}"}
    expected |= {"Active return": f"{252 * active.mean():.2%}", "Tracking error": f"{active.std() * 252**0.5:.2%}"}
    assert page.table("Models").loc["reversal", list(expected)].to_dict() == expected
    assert run.summary.loc["reversal", "information_ratio"] == pytest.approx(ratio)
    assert page.table("Information ratio at each cost").loc["reversal", "5 bp"] == f"{ratio:.2f}"
    assert "the benchmark by more than luck" in page.verdict and "leaves out dividends" in page.text
    assert (
        page.table("A year's return, in parts").loc["reversal", "Interest"] == f"{252 * returns['interest'].mean():.2%}"
    )
    assert short or (run.models["reversal"].fills["reason"] == "retried").sum() > 5  # trades that were cut short
    audit = switchnet.audit(run, model="reversal").table.set_index("check")["result"]
    assert list(audit[["ledger", "summary"]]) == ["pass", "pass"]
    mixed = weigh_runs([run, replace(neutral.run, name="neutral")]).headline.filter(like="neutral", axis="index")
    assert len(mixed) == 2 and mixed["information_ratio"].equals(mixed["sharpe"])


def test_a_rising_market_alone_is_not_called_skill(make, read, tmp_path):
    run = make.run({"m": make.noise(0)}, settings={"long": 1.0, "short": 0.0})
    market = run.market.assign(benchmark=make.noise(5, seed=1) * 3)
    held = make.model("m", market["benchmark"] + make.noise(0))
    write_report(replace(run, market=market, models={"m": held}), tmp_path / "report.html")
    assert read(tmp_path / "report.html").verdict == "No model beats the benchmark by more than luck would explain."


def test_a_users_own_orders_and_deposits_are_in_the_contributions():
    def meddle(strategy):
        strategy.buy(strategy.datas[1], size=2, coc=False)
        strategy.broker.add_cash(500)

    closes = flat() * np.exp(np.random.default_rng(0).normal(0, 0.02, flat().shape).cumsum(axis=0))
    cerebro = cerebro_of(closes, lines={"open": closes * 0.97})
    ledger = long_a_short_d(cerebro, on("2021-02-10", meddle)).ledger
    (own,) = ledger.fills.query("reason == 'outside'").itertuples()
    assert own.price != closes.loc[own.date, "B"] and ledger.returns["deposit"].sum() == 500
    result = ModelResult(name="m", returns=ledger.returns, weights=ledger.weights, fills=ledger.fills, signal=None)
    stocks = with_book_tables(result, market_of(closes)).stocks
    assert list(stocks[["long", "short"]].sum()) == pytest.approx(list(ledger.returns[["long", "short"]].sum()))
