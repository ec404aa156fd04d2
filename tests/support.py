"""Small markets and plain re-computations that several test files share."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
from click.testing import CliRunner

from switchnet.feeds.filters import Universe
from switchnet.feeds.market import Market
from switchnet.feeds.simulated import simulate
from switchnet.models.baselines import ScoreTable
from switchnet.models.scoring import score
from switchnet.runners import pipeline
from switchnet.runners.cli import main
from switchnet.runners.job import prepare
from switchnet.runners.run_folder import sheets
from switchnet.runners.settings import resolve_settings

QUICK = {"train_years": 1, "steps": 20, "ensemble": 2}
QUICK_FLAGS = ["--train-years", 1, "--steps", 20, "--ensemble", 2]
ANY_STOCK = Universe(min_price=0, min_cap=0, min_volume=0)


def small_market(**changes):
    """With QUICK, out of sample from January 2016: two folds and 15 months."""
    return simulate(**{"stocks": 50, "first": "2013-11-01", "last": "2017-03-31"} | changes)


class Trial:
    """The pipeline's steps on a market in memory, one at a time."""

    def __init__(self, market, settings):
        self.plan = pipeline.check(prepare(resolve_settings(**QUICK | settings), market))
        self.job, self.walk, self.settings = self.plan.job, self.plan.walk, self.plan.job.settings

    def forecaster(self, name, cached=True):
        return next(each for each in self.plan.forecasters if each.name == name).fit(self.walk, cached=cached)

    def score(self, forecaster):
        return score(forecaster, self.walk)


def experiment(market, **settings):
    return Trial(market, settings)


def outcome(market, model, **settings):
    plan = experiment(market, model=model, **settings).plan
    return pipeline.evaluate(plan, pipeline.fit(plan)[0])


def scrambled_after(market, date, seed=1):
    """Every number after `date` is replaced, some by a thousand times their size."""
    random, later = np.random.default_rng(seed), market.dates > date
    changes = {}
    for name, size in {"adjusted": 1, "traded": 1, "dollar_volume": 1e3, "cap": 1e3, "index": 1, "vix": 1e3}.items():
        changes[name] = getattr(market, name).copy()
        changes[name][later] *= size * random.uniform(0.5, 2, changes[name][later].shape)
    return replace(market, **changes, delistings={key: r for key, r in market.delistings.items() if not later[key[0]]})


def market_of(prices, **facts):
    """From a wide table of closes."""
    prices = prices.sort_index(axis=1)
    values = np.ascontiguousarray(prices.to_numpy(float))
    return Market(dates=prices.index, tickers=tuple(prices), adjusted=values, traded=values.astype("f"), **facts)


def score_table(wide):
    table = wide.rename_axis(index="date", columns="ticker").stack().dropna().rename("score").reset_index()
    return ScoreTable(table, ANY_STOCK)


def tables(market):
    """The market as a user's DataFrames."""
    panels = {"adj_close": market.adjusted, "close": market.traded, "market_cap": market.cap}
    panels["volume"] = market.dollar_volume / market.traded
    wide = {name: pd.DataFrame(panel, market.dates, list(market.tickers)).stack() for name, panel in panels.items()}
    return {
        "prices": pd.DataFrame(wide).dropna().rename_axis(["date", "ticker"]).reset_index(),
        "index": pd.DataFrame({"date": market.dates, "close": market.index}),
        "vix": pd.DataFrame({"date": market.dates, "close": market.vix}),
        "sectors": pd.DataFrame({"ticker": market.tickers, "sector": market.sectors}),
    }


def write_data(market, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables(market).items():
        table.to_csv(folder / f"{name}.csv", index=False)
    return folder


def cli(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)


def rebuild_equity(fills, closes, capital):
    """From fills and a wide table of closes alone, one trade at a time."""
    marks, cash, shares, equity = closes.ffill(), capital, {}, {}
    by_day = dict(list(fills.groupby("date")))
    for day, prices in marks.iterrows():
        for fill in by_day[day].itertuples() if day in by_day else ():
            cash -= fill.value + fill.cost
            bought = fill.value / prices[fill.ticker]
            shares[fill.ticker] = 0 if fill.reason == "delisted" else shares.get(fill.ticker, 0) + bought
        equity[day] = cash + sum(count * prices[ticker] for ticker, count in shares.items())
    return pd.Series(equity)


def _draw_blank(path, *_):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("A blank tear sheet")


def leave_sheets_blank(setattr=setattr):
    pool = ThreadPoolExecutor(1)
    setattr(sheets, "_pool", lambda: pool)
    setattr(sheets, "_draw", _draw_blank)
