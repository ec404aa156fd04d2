"""The figures that Wang and Wang print, as decimals."""

from __future__ import annotations

import math
from dataclasses import dataclass

import pandas as pd

from switchnet.models.variance.sample import LAST_MONTH, LEAST_SQUARES

MODELS = ("switching", "resnet", "attention", "ann", "linear")
"""The paper's four, and `resnet`: our control, for which nothing is published."""
INSIDE, OUTSIDE = "in sample", "out of sample"
MEAN = "Mean"
TEST_MONTHS = ("2013-01", "2017-06")

CROSS_ENTROPY = pd.DataFrame(
    {INSIDE: [0.6783, 0.6586, 0.6918], OUTSIDE: [0.6838, 0.7014, 0.6931]}, ["attention", "ann", "linear"]
)
"""Table I."""

_YEARS = {INSIDE: ["2008", "2009", "2010", "2011", "2012"], OUTSIDE: ["2013", "2014", "2015", "2016", "2017", MEAN]}
_BY_YEAR = {
    ("return", INSIDE): {
        "attention": [0.1869, 0.4379, 0.3737, 0.2054, 0.2416],
        "ann": [0.3074, 0.5724, 0.5225, 0.3171, 0.2745],
        "linear": [-0.0567, 0.3612, 0.4093, 0.1341, 0.0930],
    },
    ("return", OUTSIDE): {
        "switching": [0.1220, 0.1341, 0.1438, 0.0830, 0.0549, 0.1076],
        "attention": [0.1693, 0.1491, 0.1027, -0.0295, 0.0516, 0.0886],
        "ann": [0.0857, 0.0374, 0.0469, -0.1043, 0.0494, 0.0230],
        "linear": [0.0774, 0.0807, 0.0997, -0.1063, -0.0195, 0.0264],
    },
    ("sharpe", INSIDE): {
        "attention": [4.96, 5.98, 4.57, 5.60, 7.70],
        "ann": [8.99, 6.64, 5.27, 8.19, 7.36],
        "linear": [-0.69, 3.68, 3.22, 2.12, 1.43],
    },
    ("sharpe", OUTSIDE): {
        "switching": [2.08, 1.93, 2.43, 2.52, 2.15, 2.22],
        "attention": [2.17, 2.15, 3.31, -0.98, 2.18, 1.77],
        "ann": [1.44, 0.72, 2.14, -3.09, 2.84, 0.81],
        "linear": [1.58, 1.41, 2.51, -4.43, 2.40, 0.69],
    },
}
BY_YEAR = {(figure, sample): pd.DataFrame(models, _YEARS[sample]) for (figure, sample), models in _BY_YEAR.items()}
"""Tables II, III and VI: [year, model]. 2017 is its first half."""

R_SQUARED = pd.DataFrame.from_dict(
    {
        LAST_MONTH: (0.43, 0.57),
        LEAST_SQUARES: (0.65, 0.58),
        "1-layer ANN": (0.71, 0.63),
        "2-layer ANN": (0.78, 0.68),
        "3-layer ANN": (0.85, 0.59),
        "2-layer ResNet": (0.67, 0.56),
        "4-layer ResNet": (0.69, 0.57),
        "6-layer ResNet": (0.73, 0.71),
    },
    orient="index",
    columns=[INSIDE, OUTSIDE],
)
"""Table IV."""


@dataclass(frozen=True)
class MaskCorrelation:
    """The correlation of one of the mask's weights with VIX, or with another weight."""

    label: str
    driver: str
    weight: str
    published: float


MASK_CORRELATIONS = (
    MaskCorrelation("VIX and reversal", driver="vix", weight="reversal", published=0.23),
    MaskCorrelation("VIX and momentum", driver="vix", weight="momentum", published=-0.19),
    MaskCorrelation("reversal and momentum", driver="reversal", weight="momentum", published=-0.59),
)
"""Section 4.4."""


def published_gap(winner: str, loser: str, year: str = MEAN) -> float:
    """The winner's return less the loser's, out of sample. NaN if the paper lacks the loser."""
    returns = BY_YEAR["return", OUTSIDE].loc[year]
    return float(returns[winner] - returns.get(loser, math.nan))
