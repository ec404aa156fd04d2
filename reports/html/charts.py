"""Charts as inline SVG, in one width and style. A column is a series, and `colours` maps its name to its colour."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from switchnet.reports.html.drawing import SOFT, Axis, Drawing, as_numbers, date_axis, number_axis
from switchnet.reports.html.layout import Chart

PALETTE = ("#1668c7", "#e8790c", "#12946a", "#cf2a4f", "#b362d6", "#7d6608", "#16181c", "#5cc4e6")
"""Blue, orange, green, crimson, violet, olive, black and sky. The first two differ in colour-blind eyes too."""
GREY = "#c3cad3"
_BUILT_IN = ("switching", "momentum", "resnet", "linear", "attention", "ann", "reversal")
_HOME_COLOURS = dict(zip(_BUILT_IN, PALETTE, strict=False))
_CHARACTERS_ON_AN_AXIS = 48
_LONGEST_NAME = 50
_ROW = 24
"""The height of a named row, in the drawing's units."""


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


def _chart(labels: Labels, drawing: Drawing, colours: Mapping[str, str]) -> Chart:
    return Chart(labels.title, drawing.svg(), {name: c for name, c in colours.items() if c != GREY}, labels.note)


def _shortened(name: str) -> str:
    kept = _LONGEST_NAME // 2 - 1
    return name if len(name) <= _LONGEST_NAME else f"{name[:kept]}…{name[-kept:]}"


def lines(
    labels: Labels,
    values: pd.DataFrame,
    colours: Mapping[str, str],
    *,
    level: float | None = 0,
    dots: pd.DataFrame | None = None,
    ticks: Mapping[float, str] | None = None,
    shaded: Sequence[tuple[pd.Timestamp, pd.Timestamp]] = (),
) -> Chart:
    """A line per column over dates or numbers, a rule at `level`, and optional `dots` in the same colours."""
    places = as_numbers(values.index)
    across = date_axis(places) if isinstance(values.index, pd.DatetimeIndex) else number_axis(places, most=6)
    if ticks is not None:
        across = across._replace(ticks=ticks)
    heights = np.append(values.to_numpy(float), [] if level is None else [level])
    up = number_axis(heights, labels.percent)
    drawing = Drawing(across, up, labels.x, labels.y)
    for ends in shaded:
        first, last = as_numbers(pd.DatetimeIndex(ends))
        drawing.box(first - 0.5, last + 0.5, up.low, up.high, f"{PALETTE[3]}22")
    if level is not None:
        drawing.line([across.low, across.high], [level, level], SOFT, 0.6)
    for name in reversed(values.columns):  # The first column ends on top.
        own, colour = values[name].to_numpy(float), colours[name]
        known = np.isfinite(own)
        if known.sum() == 1:
            drawing.dot(places[known][0], own[known][0], colour)
        drawing.line(places[known], own[known], colour, 0.5 if colour == GREY else 1.1)
    if dots is not None:
        for (place, name), value in dots.stack().dropna().items():
            drawing.dot(place, value, colours[name])
    return _chart(labels, drawing, {name: colours[name] for name in values})


def bars(labels: Labels, values: pd.DataFrame, colours: Mapping[str, str]) -> Chart:
    """A group of bars per row."""
    room = 0.6 + max(3 - len(values), 0) / 2  # Or a lone bar would fill the chart.
    every = 1 + sum(len(str(row)) + 2 for row in values.index) // _CHARACTERS_ON_AN_AXIS
    across = Axis(-room, len(values) - 1 + room, dict(list(enumerate(map(str, values.index)))[::every]))
    drawing = Drawing(across, number_axis(np.append(values.to_numpy(float), 0), labels.percent), labels.x, labels.y)
    width = 0.8 / len(values.columns)
    for number, name in enumerate(values):
        for place, height in enumerate(values[name].fillna(0)):
            left = place - 0.4 + number * width
            drawing.box(left, left + 0.9 * width, 0, height, colours[name])
    drawing.line([across.low, across.high], [0, 0], SOFT, 0.6)
    return _chart(labels, drawing, {name: colours[name] for name in values})


def _named_rows(labels: Labels, names: Sequence[str], values: np.ndarray) -> Drawing:
    """Row n lies at a height of -n, with its name above it."""
    across, rows = number_axis(np.append(values, 0), labels.percent, most=6), Axis(0.5 - len(names), 0.8, {})
    drawing = Drawing(across, rows, labels.x, "", height=_ROW * (rows.high - rows.low))
    drawing.line([0, 0], [rows.low, rows.high], SOFT, 0.6)
    start = across.low if (values < 0).any() else 0.01 * across.high
    for row, name in enumerate(names):
        drawing.label(start, 0.25 - row, _shortened(name))
    return drawing


def spreads(
    labels: Labels, centres: Mapping[str, float], points: Mapping[str, Sequence[float]], colours: Mapping[str, str]
) -> Chart:
    """A named row per series: a dot at its centre, and a line through its points, such as an interval's two ends."""
    drawing = _named_rows(
        labels, list(centres), np.hstack([list(centres.values()), *(points[name] for name in centres)])
    )
    for row, (name, centre) in enumerate(centres.items()):
        known = [point for point in points[name] if np.isfinite(point)]
        drawing.line(known, [-row] * len(known), colours[name], 1.1)
        for point in known:
            drawing.line([point, point], [-row - 0.1, -row + 0.1], colours[name], 1)
        if np.isfinite(centre):
            drawing.dot(centre, -row, colours[name])
    return _chart(labels, drawing, {})


def side_bars(labels: Labels, values: pd.DataFrame, colours: Mapping[str, str]) -> Chart:
    """A named group of level bars per row, for names that are too long to stand under bars."""
    drawing, depth = _named_rows(labels, list(values.index), values.to_numpy(float)), 0.5 / len(values.columns)
    for number, name in enumerate(values):
        for row, length in enumerate(values[name].fillna(0)):
            top = 0.15 - row - number * depth
            drawing.box(0, length, top - 0.85 * depth, top, colours[name])
    return _chart(labels, drawing, {name: colours[name] for name in values} if len(values.columns) > 1 else {})


def heat_map(title: str, values: pd.DataFrame) -> Chart:
    """A cell for each value that is known: green above zero and red below, the deeper the larger."""
    rows, count = values.shape
    across = Axis(-0.5, count - 0.5, dict(enumerate(values.columns)))
    up = Axis(0.5 - rows, 0.5, {-row: str(name) for row, name in enumerate(values.index)})
    drawing, largest = Drawing(across, up, "", "", height=_ROW * 0.7 * rows, grid=False), values.abs().max(axis=None)
    for (row, column), value in np.ndenumerate(values.to_numpy(float)):
        if np.isfinite(value):
            opacity = round(160 * abs(value) / (largest or 1))
            colour = f"{PALETTE[2 if value > 0 else 3]}{opacity:02x}"
            drawing.box(column - 0.48, column + 0.48, -row - 0.47, 0.47 - row, colour)
            drawing.label(column, -row - 0.15, f"{value:z.1f}" if abs(value) < 9.95 else f"{value:.0f}", "middle")
    return Chart(title, drawing.svg("cells"))
