"""Charts as inline SVG, all of one width and style. A column is a series, and `colours` maps its name to its colour."""

from __future__ import annotations

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

import matplotlib.style
import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator
from matplotlib.transforms import ScaledTranslation

from switchnet.reports.html.layout import Chart

PALETTE = ("#1668c7", "#e8790c", "#12946a", "#cf2a4f", "#b362d6", "#7d6608", "#16181c", "#5cc4e6")
"""Blue, orange, green, crimson, violet, olive, black and sky. The first two differ in colour-blind eyes too."""
GREY = "#c3cad3"
NO_METADATA = dict.fromkeys(("Date", "Creator", "Format", "Type"))
"""Without its date and web addresses, an SVG is the same on every run."""
SOFT = "#5b6675"
_BUILT_IN = ("switching", "momentum", "resnet", "linear", "attention", "ann", "reversal")
_HOME_COLOURS = dict(zip(_BUILT_IN, PALETTE, strict=False))
_WIDTH = 4.6
"""Inches: a phone's width. The page stretches a chart where there is room."""
_CHARACTERS_ON_AN_AXIS = 48
_LONGEST_NAME = 50
_STYLE: dict[str, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "switchnet",
    "text.parse_math": False,
    "font.size": 9,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), SOFT),
    **dict.fromkeys(("axes.spines.top", "axes.spines.right", "axes.spines.left", "ytick.left"), False),
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "axes.xmargin": 0.02,
    "grid.color": "#e8ecf0",
    "grid.linewidth": 0.6,
    "lines.linewidth": 1.1,
    "lines.markersize": 4,
}


def assign_colours(names: Sequence[str]) -> list[str]:
    """A colour for each model name. A built-in model has the same one on every page, and when they run out, grey."""
    shown = names[: len(PALETTE)]
    home = {shown.index(name): colour for name, colour in _HOME_COLOURS.items() if name in shown}
    spare = (colour for colour in PALETTE if colour not in home.values())
    return [home.get(place) or next(spare, GREY) for place in range(len(names))]


@dataclass(frozen=True)
class Labels:
    """A chart's words. `percent` says that its values are decimals, to be shown as percentages."""

    title: str
    x: str
    y: str
    percent: bool = False
    note: str = ""


@contextmanager
def _axes(height: float = 2.6) -> Iterator[Axes]:
    """No pyplot and no layout engine: the caller's figures are untouched, and each chart is drawn once."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser sets the text, in its own fonts.
        left, width = 0.16, 0.825  # shares of the figure
        below, above = 0.46, 0.08  # inches, so that the labels fit at any height
        axes = Figure(figsize=(_WIDTH, height)).add_axes((left, below / height, width, 1 - (below + above) / height))
        for axis, most in ((axes.xaxis, 6), (axes.yaxis, 8)):
            axis.set_major_locator(MaxNLocator(most, steps=[1, 2, 5, 10]))
        yield axes


def _finish(axes: Axes, labels: Labels, colours: Mapping[str, str], grid: Literal["x", "y"] = "y") -> Chart:
    axes.grid(axis=grid)
    scale, unit = (100, "%") if labels.percent else (1, "")
    if grid == "y":
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{round(value * scale, 9):zg}{unit}"))
    axes.set_xlabel(labels.x)
    axes.set_ylabel(labels.y)
    # Placing the labels, and the empty title, saves measuring every tick to find room for them.
    axes.xaxis.set_label_coords(0.5, 0, axes.transAxes + ScaledTranslation(0, -0.3, axes.figure.dpi_scale_trans))
    axes.yaxis.set_label_coords(-0.16, 0.5)
    axes.set_title("", y=1)
    drawing = io.StringIO()
    assert isinstance(axes.figure, Figure)
    axes.figure.savefig(drawing, format="svg", transparent=True, metadata=NO_METADATA)
    svg = "<svg" + drawing.getvalue().partition("<svg")[2]
    return Chart(labels.title, Markup(svg), {name: c for name, c in colours.items() if c != GREY}, labels.note)


def _label_dates(axes: Axes) -> None:
    locator = AutoDateLocator(minticks=3, maxticks=7)
    axes.xaxis.set_major_locator(locator)
    # Each list is for ticks that are years, months, days, hours, minutes and seconds apart.
    usual = ["%Y", "%b", "%d %b", "", "", ""]
    first_of_the_larger_unit = ["", "%Y", "%d %b", "%d %b", "", ""]
    axes.xaxis.set_major_formatter(
        ConciseDateFormatter(locator, formats=usual, zero_formats=first_of_the_larger_unit, show_offset=False)
    )


def lines(
    labels: Labels,
    values: pd.DataFrame,
    colours: Mapping[str, str],
    *,
    level: float | None = 0,
    dots: pd.DataFrame | None = None,
) -> Chart:
    """A line per column over dates or numbers, a rule at `level`, and optional `dots` in the same colours."""
    with _axes() as axes:
        if level is not None:
            axes.axhline(level, color=SOFT, linewidth=0.6)
        for name in reversed(values.columns):  # The first column ends on top.
            series, colour = values[name].dropna(), colours[name]
            marker = "o" if len(series) == 1 else ""
            axes.plot(series.index, series.to_numpy(), color=colour, marker=marker, lw=0.5 if colour == GREY else None)
        if dots is not None:
            for name in dots:
                axes.plot(dots.index, dots[name].to_numpy(), "o", color=colours[name], markeredgecolor="white", ms=5)
        if isinstance(values.index, pd.DatetimeIndex):
            _label_dates(axes)
        return _finish(axes, labels, {name: colours[name] for name in values})


def bars(labels: Labels, values: pd.DataFrame, colours: Mapping[str, str]) -> Chart:
    """A group of bars per row."""
    with _axes() as axes:
        places, width = np.arange(len(values)), 0.8 / len(values.columns)
        for number, name in enumerate(values):
            left = places - 0.4 + number * width
            edges = np.column_stack([left, left + 0.9 * width]).ravel()
            # One stepped outline per series is many times quicker to draw than a rectangle per bar.
            heights = np.column_stack([values[name].fillna(0), np.zeros(len(values))]).ravel()[:-1]
            axes.stairs(heights, edges, fill=True, color=colours[name], linewidth=0)
        axes.use_sticky_edges = False
        room = 0.6 + max(3 - len(values), 0) / 2  # Or a lone bar would fill the chart.
        axes.set_xlim(-room, len(values) - 1 + room)
        axes.axhline(0, color=SOFT, linewidth=0.6)
        every = 1 + sum(len(str(row)) + 2 for row in values.index) // _CHARACTERS_ON_AN_AXIS
        axes.set_xticks(places[::every], [str(row) for row in values.index[::every]])
        return _finish(axes, labels, {name: colours[name] for name in values})


def spreads(
    labels: Labels, centres: Mapping[str, float], points: Mapping[str, Sequence[float]], colours: Mapping[str, str]
) -> Chart:
    """A named row per series: a dot at its centre, and a line through its points, such as an interval's two ends."""
    with _axes(height=0.7 + 0.33 * len(centres)) as axes:
        box = axes.get_position()
        axes.set_position((0.02, box.y0, 0.96, box.height))
        axes.axvline(0, color=SOFT, linewidth=0.6)
        for row, (name, centre) in enumerate(centres.items()):
            axes.plot(points[name], [row] * len(points[name]), "|-", color=colours[name], markersize=5)
            axes.plot(centre, row, "o", color=colours[name], markersize=5)
            kept = _LONGEST_NAME // 2 - 1
            short = name if len(name) <= _LONGEST_NAME else f"{name[:kept]}…{name[-kept:]}"
            axes.annotate(short, (0, row), (0, 4.5), xycoords=axes.get_yaxis_transform(), textcoords="offset points")
        axes.set(yticks=[], ylim=(len(centres) - 0.5, -0.8))
        return _finish(axes, labels, {}, grid="x")
