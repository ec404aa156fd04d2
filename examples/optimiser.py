"""A cost-aware optimiser as the portfolio rule, with cvxpy (pip install cvxpy). The prices here are simulated."""

import cvxpy as cp
import pandas as pd

import switchnet

IC = 0.05  # how well the scores are thought to rank a month's returns
RISK_AVERSION = 10
COST_BPS = 10


def optimiser(scores: pd.Series, held: pd.Series, risk: pd.DataFrame) -> pd.Series:
    """Maximise next month's expected return, less risk and costs, with no dollar or market exposure."""
    volatility = risk["specific"].to_numpy() / 12**0.5
    expected = IC * volatility * ((scores - scores.mean()) / scores.std()).to_numpy()
    weights = cp.Variable(len(scores))
    variance = cp.sum_squares(cp.multiply(volatility, weights))
    costs = COST_BPS / 1e4 * cp.norm1(weights - held.to_numpy())
    limits = [
        cp.sum(weights) == 0,
        risk["beta"].to_numpy() @ weights == 0,
        cp.norm1(weights) <= 1,
        weights >= risk["lower"].to_numpy(),  # these two hold max_weight, max_participation and no_short
        weights <= risk["upper"].to_numpy(),
    ]
    cp.Problem(cp.Maximize(expected @ weights - RISK_AVERSION * variance - costs), limits).solve(cp.CLARABEL)
    return pd.Series(weights.value, scores.index)


if __name__ == "__main__":
    market = switchnet.simulate(stocks=100, first="2017-11-01")
    prices = pd.DataFrame(market.adjusted, market.dates, list(market.tickers))
    shared = {"prices": prices, "columns": "adj_close=*", "model": "momentum", "cost_bps": COST_BPS, "max_weight": 0.08}
    runs = {"deciles": switchnet.run(**shared), "optimiser": switchnet.run(portfolio=optimiser, **shared)}

    print("Simulated data")
    print(pd.concat({name: run.summary for name, run in runs.items()})[["sharpe", "volatility", "turnover"]])
