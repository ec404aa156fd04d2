"""How a `Run` shows itself in a notebook."""

from __future__ import annotations

from typing import TYPE_CHECKING

from switchnet.reports.html.layout import fragment
from switchnet.reports.results import Run
from switchnet.reports.run import overview
from switchnet.reports.run.about import about
from switchnet.reports.run.evidence import weigh_runs
from switchnet.reports.run.verdict import verdict

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def html(run: Run) -> str:
    """The verdict and the table of the run's page. It brings no styles, so that the notebook's own apply."""
    evidence = weigh_runs([run])
    cells = overview.headline_cells(evidence.headline)
    return fragment("notebook.html", run=run, about=about([run]), verdict=verdict(evidence), cells=cells)


def plot(run: Run, axes: Axes | None) -> Axes:
    from matplotlib import pyplot
    from matplotlib.ticker import PercentFormatter

    if axes is None:
        _, axes = pyplot.subplots(figsize=(9, 4.5))
    values, colours = overview.curves(weigh_runs([run]).variants)
    labels = [label.replace("$", r"\$") for label in values]  # a pair of them would be read as mathematics
    lines = [axes.plot(values[name], color=colours[name], linewidth=1.2)[0] for name in values]
    for line, label in zip(lines, labels, strict=True):
        line.set_label(label)
    axes.legend(lines, labels, frameon=False)
    axes.yaxis.set_major_formatter(PercentFormatter(xmax=1))
    axes.grid(alpha=0.3)
    axes.set(title=f"Return after costs{', on simulated data' if run.simulated else ''}", ylabel="Cumulative return")
    return axes
