"""One model's QuantStats tear sheet, inside our own offline page.

The usual way round QuantStats' blindness to a first-day loss is a leading return of zero, but that extra day changes
its annual return, Sharpe and volatility. So it gets the returns as they are, and the few functions that go wrong are
replaced for the length of the call. That, like pyplot, is not safe across threads: use processes.
"""

from __future__ import annotations

import logging
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import matplotlib
import pandas as pd
from markupsafe import Markup
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from switchnet.files import atomic
from switchnet.reports.html.charts import NO_METADATA
from switchnet.reports.html.layout import TEMPLATES, render
from switchnet.reports.stats.performance import FIGURES, return_figures, total_return, varies
from switchnet.reports.words import MISSING

# Importing QuantStats restyles matplotlib for the whole process. Keep its style for its own charts.
with matplotlib.rc_context():
    import quantstats

    _STYLE: Any = {key: value for key, value in matplotlib.rcParams.copy().items() if key != "backend"}
    _STYLE |= {"svg.fonttype": "none", "svg.hashsalt": "switchnet", "text.usetex": False, "interactive": False}

_ROWS = {
    "Cumulative Return": "total_return",
    "CAGR": "annual_return",
    "All-time (ann.)": "annual_return",
    "Sharpe": "sharpe",
    "Volatility (ann.)": "volatility",
    "Max Drawdown": "max_drawdown",
}
_metrics = quantstats.reports.metrics
_drawdown_details = quantstats.stats.drawdown_details
_r_squared = quantstats.stats.r_squared


def _tied_metrics(returns: pd.Series, benchmark: pd.Series, **options: Any) -> pd.DataFrame:
    """Print the headline rows as the report does. QuantStats gives the same numbers wherever it gives one."""
    table = _metrics(returns, benchmark, **options).rename({"CAGR\N{SMALL PERCENT SIGN}": "CAGR"})  # Few fonts have it.
    for column, series in (("Strategy", returns), ("Benchmark", benchmark)):
        figures = return_figures(series)
        for row, key in _ROWS.items():
            table.loc[table.index == row, column] = FIGURES[key](figures[key])
        if not varies(series):  # These divide by a deviation that is only rounding error.
            table.loc[table.index.str.contains("Sharpe|Risk-Return|Serenity"), column] = MISSING
    return table


def _drawdowns_from_the_start(drawdown: pd.Series | pd.DataFrame) -> pd.DataFrame:
    """QuantStats sees a drawdown begin only after a day with none."""
    eve = drawdown.index[:1] - pd.Timedelta(days=1)
    return _drawdown_details(drawdown.reindex(eve.append(drawdown.index), fill_value=0.0))


def _r_squared_if_defined(returns: pd.Series, benchmark: pd.Series, **options: Any) -> float:
    return _r_squared(returns, benchmark, **options) if varies(returns) else math.nan


def _mend_ticks(figure: Figure, years: list[int]) -> None:
    """QuantStats cuts percentages short (5% reads 4%), and under pandas 3.1 names each year's bar for the next."""
    axes = figure.axes[0]
    for axis in (axes.xaxis, axes.yaxis):
        formatter = axis.get_major_formatter()
        if isinstance(formatter, FuncFormatter) and str(formatter(0, 0)).endswith("%"):
            axis.set_major_formatter(lambda value, _: f"{round(value * 100, 2):z,g}%")
    if figure.get_suptitle().startswith("EOY"):
        places = [round(bar.get_center()[0]) for bar in axes.containers[0]]
        every = 1 + len(years) // 12
        axes.set_xticks(places[::every], map(str, years[::every]), rotation=0, ha="center")
        axes.set(xlim=(places[0] - 0.5, places[-1] + 0.5))


def _save(years: list[int], **target: Any) -> None:
    """Narrow enough to read on a phone. A tight layout and pyplot's `savefig` would draw it three more times."""
    figure = pyplot.gcf()
    _mend_ticks(figure, years)
    height = figure.get_figheight()
    figure.set_figwidth(6.6)
    figure.subplots_adjust(left=0.12, right=0.98, bottom=0.65 / height, top=1 - 0.6 / height)
    figure.savefig(**target, metadata=NO_METADATA)


@contextmanager
def _mended_quantstats(years: list[int]) -> Iterator[None]:
    backend = pyplot.get_backend()
    with (
        matplotlib.rc_context(_STYLE),
        warnings.catch_warnings(action="ignore"),  # Short or flat returns leave many of its ratios undefined.
        patch.object(logging.getLogger("matplotlib.font_manager"), "disabled", True),  # It insists on Arial.
        patch.object(quantstats.reports, "metrics", _tied_metrics),
        patch.multiple(quantstats.stats, drawdown_details=_drawdowns_from_the_start, r_squared=_r_squared_if_defined),
        patch.object(quantstats.plots, "log_returns"),  # Its "log" scale is linear up to 200%, so it is left out.
        patch.object(Figure, "tight_layout"),
        patch.object(pyplot, "savefig", partial(_save, years)),
    ):
        pyplot.switch_backend("svg")
        try:
            yield
        finally:
            pyplot.switch_backend(backend)


def write_tearsheet(
    path: Path, name: str, returns: pd.Series, benchmark: pd.Series, benchmark_name: str, simulated: bool
) -> None:
    """`benchmark` needs a return on every date of `returns`. Its other dates, as after ruin, are left out."""
    benchmark = benchmark.reindex(returns.index)
    if returns.empty or returns.isna().any() or benchmark.isna().any():
        raise ValueError(f"The tear sheet of {name} needs its return and the benchmark's on each of its days.")
    days = pd.DatetimeIndex(returns.index).tz_localize(None).normalize()
    with atomic(path) as scratch, _mended_quantstats(days.year.unique().tolist()):
        # Names never enter QuantStats, which does not escape them and reads a pair of $ as mathematics.
        quantstats.reports.html(
            pd.Series(returns.to_numpy(float), days, name="Strategy"),
            pd.Series(benchmark.to_numpy(float), days, name="Benchmark"),
            match_dates=False,
            template_path=TEMPLATES / "quantstats.html",
            output=scratch,
        )
        page = render(
            "tearsheet.html",
            title=f"Tear sheet: {name}",
            subtitle=f"Strategy: {name}, net of costs. Benchmark: {benchmark_name}.",
            simulated=simulated,
            ruined=f"{days[-1]:%Y-%m-%d}" if total_return(returns) <= -1 else None,
            sheet=Markup(scratch.read_text(encoding="utf-8")),
        )
        scratch.write_text(page, encoding="utf-8")
