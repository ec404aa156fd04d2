"""Small synthetic runs whose books add up, made without training or trading anything."""

import lxml.html
import numpy as np
import pandas as pd
import pytest

from switchnet.feeds.calendar import DAY, nyse_days
from switchnet.reports.results import ModelResult, Run


class Make:
    @staticmethod
    def series(values, start="2013-01-02"):
        """On the New York Stock Exchange's days."""
        first = np.datetime64(start)
        days = nyse_days(first, first + (2 * len(values) + 9) * DAY)[: len(values)]
        return pd.Series(np.asarray(values, float), pd.DatetimeIndex(days, name="date"))

    def noise(self, sharpe, days=504, seed=0, start="2013-01-02"):
        """Daily returns whose sample Sharpe is exactly `sharpe`."""
        draws = np.random.default_rng(seed).normal(size=days)
        return self.series(((draws - draws.mean()) / draws.std(ddof=1) + sharpe / 252**0.5) * 0.004, start)

    @staticmethod
    def model(name, net, full=False, sector="Energy", cost_bps=5.0):
        """With `full`, it has every optional table."""
        random, days = np.random.default_rng(len(net) + sum(name.encode())), net.index
        turnover = pd.Series(~days.to_period("M").duplicated() * 1.5, days)
        cost = turnover * cost_bps / 1e4 + 1e-5
        gross = net + cost
        long = gross / 2 + random.normal(2e-4, 0.004, len(days))
        drift = random.normal(0, 0.01, len(days))
        returns = pd.DataFrame({"net": net, "gross": gross, "cost": cost, "long": long, "short": gross - long})
        returns = returns.assign(borrow=1e-5, turnover=turnover, equity=1e6 * (1 + net).cumprod())
        returns = returns.assign(long_exposure=0.5 + drift, short_exposure=-0.5)
        tables = {"signal": pd.DataFrame()}
        if full:
            deciles = {f"decile_{n}": random.normal((n - 5.5) * 1e-3, 0.01, len(days)) for n in range(1, 11)}
            signal = {"rank_ic": random.normal(0.03, 0.1, len(days)), "cross_entropy": 0.694, "names": 100, **deciles}
            months = gross.resample("ME").sum().rename("gross").reset_index()
            shares = {sector: 0.75, "Utilities": 0.25}
            steps = np.arange(100, 1100, 100)
            tables = {
                "signal": pd.DataFrame(signal, days),
                "sectors": pd.concat(
                    months.assign(sector=s, gross=months.gross * w, names=9, weight=w - 0.5) for s, w in shares.items()
                ),
                "stocks": pd.DataFrame(
                    {"ticker": list(shares), "sector": list(shares), "weight": [0.5, -0.5], "volume": 1e7}
                ).assign(long=[long.sum(), 0], short=[0, (gross - long).sum()]),
                "impact": (turnover[turnover > 0] / 1e4).to_frame("impact"),
                "decay": pd.DataFrame({"horizon": [1.0, 5.0], "rank_ic": [0.01, 0.02], "spread": [4e-4, 2e-4]}),
                "importance": pd.concat(
                    pd.DataFrame({"date": days, "group": s, "importance": w}) for s, w in shares.items()
                ),
                "mask": pd.DataFrame(random.dirichlet(np.ones(33), len(days)), days, range(1, 34)).add_prefix("unit_"),
                "seeds": pd.DataFrame({"seed": [0, 1, 2], "rank_ic": [0.01, 0.02, 0.04], "sharpe": [0.1, 0.9, 0.5]}),
                "training": pd.DataFrame(
                    {"year": 2013, "seed": 0, "step": steps, "loss": 0.69 + 1 / steps, "validation_loss": np.nan}
                ),
            }
        empty = pd.DataFrame()
        return ModelResult(name=name, returns=returns, weights=empty, fills=empty, ruined=net.iloc[-1] <= -1, **tables)

    def run(self, nets, full=False, sector="Energy", **fields):
        """`nets` maps each model's name to its net returns."""
        days, random = max(nets.values(), key=len).index, np.random.default_rng(99)
        market = pd.DataFrame({"benchmark": random.normal(4e-4, 0.01, len(days))}, days)
        if full:
            market["vix"] = 18 + 6 * np.sin(np.arange(len(days)) / 30) + random.normal(size=len(days))
            for factor in ("mkt_rf", "smb", "hml", "mom", "st_rev"):
                market[factor] = random.normal(0, 0.005, len(days))
        fields = {"name": "demo", "benchmark": "Index", "settings": {"cost_bps": 5.0, "lag": 1}} | fields
        fee = fields["settings"].get("cost_bps", 0)
        models = {name: self.model(name, net, full, sector, fee) for name, net in nets.items()}
        return Run(models=models, market=market, **fields)


class Page:
    """A written page, as a reader sees it."""

    def __init__(self, path):
        self.root = lxml.html.fromstring(path.read_text(encoding="utf-8"))
        self.text = self.root.body.text_content()

    @property
    def verdict(self):
        return self.root.xpath("string(//*[@class='verdict']/h2)")

    def table(self, title):
        (table,) = self.root.xpath("//h3[.=$title]/following-sibling::div[1]/table", title=title)
        head, *body = ([cell.text_content().strip() for cell in row] for row in table.iter("tr"))
        return pd.DataFrame([row for row in body if len(row) == len(head)], columns=head).set_index(head[0])


@pytest.fixture(scope="session")
def make():
    return Make()


@pytest.fixture(scope="session")
def read():
    return Page
