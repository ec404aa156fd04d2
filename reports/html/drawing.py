"""Axes, lines, boxes and dots in SVG. matplotlib would take seconds to draw a page of charts."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from markupsafe import Markup
from numpy.typing import ArrayLike

SOFT = "#5b6675"
_GRID, _BASE = "#e8ecf0", "#c3cad3"
_WIDTH = 332
"""About a phone's. The page stretches a chart where there is room."""
_TOP, _BOTTOM, _RIGHT = 6, 33, 6
_DATE_STEPS = ("1D", "2D", "7D", "14D", "1MS", "2MS", "1QS", "2QS", "1YS", "2YS", "5YS", "10YS", "20YS", "100YS")
_MOST_DATES = 7


class Axis(NamedTuple):
    low: float
    high: float
    ticks: Mapping[float, str]


def as_numbers(index: pd.Index) -> np.ndarray:
    """Dates become days since 1970."""
    return (
        index.to_numpy("datetime64[D]").astype(float) if isinstance(index, pd.DatetimeIndex) else index.to_numpy(float)
    )


def number_axis(values: np.ndarray, percent: bool = False, most: int = 8) -> Axis:
    """With a margin round the values, and ticks at multiples of 1, 2 or 5.

    >>> list(number_axis(np.array([-0.031, 0.12]), percent=True, most=4).ticks.values())
    ['0%', '5%', '10%']
    >>> list(number_axis(np.array([2018.0, 2019.0])).ticks.values())
    ['2018', '2019']
    """
    known = values[np.isfinite(values)]
    low, high = (known.min(), known.max()) if known.size else (0, 0)
    whole = not percent and bool(known.any()) and not (known % 1).any()  # such as years, or counts
    margin = 0.04 * (high - low)
    if high - low < 1e-9:
        margin = 1 if whole else max(0.05 * abs(high), 0.01)
    low, high = low - margin, high + margin
    power = 10.0 ** math.floor(math.log10((high - low) / most))
    step = next(size * power for size in (1, 2, 5, 10, 20) if size * power * most >= high - low)
    if whole:
        step = max(step, 1)
    scale, unit = (100, "%") if percent else (1, "")
    ticks = step * np.arange(math.ceil(low / step), math.floor(high / step) + 1)
    return Axis(low, high, {tick: f"{round(tick * scale, 9):z.10g}{unit}" for tick in ticks})


def date_axis(days: np.ndarray) -> Axis:
    """From `as_numbers`.

    >>> list(date_axis(as_numbers(pd.to_datetime(["2016-03-04", "2017-05-31"]))).ticks.values())
    ['Apr', 'Jul', 'Oct', '2017', 'Apr']
    """
    margin = max(0.02 * np.ptp(days), 1)
    low, high = days.min() - margin, days.max() + margin
    first, last = pd.to_datetime([math.ceil(low), math.floor(high)], unit="D")
    lengths = {"D": 1, "MS": 30.4, "QS": 91.3, "YS": 365.2}
    for step in _DATE_STEPS:
        unit = step.lstrip("0123456789")
        if int(step.removesuffix(unit)) * lengths[unit] * _MOST_DATES >= high - low:
            break
    dates = pd.date_range(first if unit == "D" else f"{first.year}-01-01", last, freq=step)
    dates = dates[dates >= first]
    names = (
        dates.strftime("%d %b") if unit == "D" else dates.strftime("%b").where(dates.month > 1, dates.strftime("%Y"))
    )
    return Axis(low, high, dict(zip(as_numbers(dates), names, strict=True)))


class Drawing:
    """Takes values on its two axes. With no ticks up its side, its grid is upright and it fills the width."""

    def __init__(
        self, across: Axis, up: Axis, x_label: str, y_label: str, height: float = 148, grid: bool = True
    ) -> None:
        self._across, self._up, self._height, self._left = across, up, height, 50 if up.ticks else _RIGHT
        self._parts: list[Markup] = []
        floor = _TOP + height
        for tick, name in up.ticks.items():
            if grid:
                self.line([across.low, across.high], [tick, tick], _GRID, 0.6)
            self._text(self._left - 4, self._y(tick) + 2.8, name, "end")
        for tick, name in across.ticks.items():
            self._path([self._x(tick)] * 2, [floor, floor + 3.5], SOFT, 0.7)
            self._text(self._x(tick), floor + 13.5, name)
            if not up.ticks:
                self.line([tick, tick], [up.low, up.high], _GRID, 0.6)
        self.line([across.low, across.high], [up.low, up.low], _BASE, 0.8)
        self._text((self._left + _WIDTH - _RIGHT) / 2, floor + 28, x_label)
        if y_label:
            turned = '<text transform="translate(8 {:.1f}) rotate(-90)" text-anchor="middle">{}</text>'
            self._parts.append(Markup(turned).format(_TOP + height / 2, y_label))

    def _x(self, values: ArrayLike) -> np.ndarray:
        return np.interp(np.asarray(values, float), self._across[:2], [self._left, _WIDTH - _RIGHT])

    def _y(self, values: ArrayLike) -> np.ndarray:
        return np.interp(np.asarray(values, float), self._up[:2], [_TOP + self._height, _TOP])

    def _text(self, x: ArrayLike, y: ArrayLike, words: str, anchor: str = "middle") -> None:
        self._parts.append(Markup('<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>').format(x, y, anchor, words))

    def _path(self, xs: ArrayLike, ys: ArrayLike, colour: str, width: float) -> None:
        """In whole tenths, each point from the one before, which halves the size of a page."""
        tenths = np.rint(10 * np.column_stack([xs, ys])).astype(int)
        steps = " ".join(map(str, np.diff(tenths, axis=0, prepend=0).ravel().tolist()))
        path = '<path transform="scale(.1)" fill="none" stroke="{}" stroke-width="{:g}" d="m{}"/>'
        if steps:
            self._parts.append(Markup(path).format(colour, 10 * width, steps))

    def line(self, xs: ArrayLike, ys: ArrayLike, colour: str, width: float) -> None:
        self._path(self._x(xs), self._y(ys), colour, width)

    def box(self, x1: float, x2: float, y1: float, y2: float, colour: str) -> None:
        (left, right), (top, bottom) = np.sort(self._x([x1, x2])), np.sort(self._y([y1, y2]))
        box = '<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" fill="{}"/>'
        self._parts.append(Markup(box).format(left, top, right - left, bottom - top, colour))

    def dot(self, x: float, y: float, colour: str) -> None:
        dot = '<circle cx="{:.1f}" cy="{:.1f}" r="2.9" fill="{}" stroke="#fff" stroke-width=".7"/>'
        self._parts.append(Markup(dot).format(self._x(x), self._y(y), colour))

    def label(self, x: float, y: float, words: str, anchor: str = "start") -> None:
        self._text(self._x(x), self._y(y), words, anchor)

    def svg(self, css_class: str = "") -> Markup:
        frame = '<svg class="{}" viewBox="0 0 {} {:.0f}" font-size="9" fill="{}" stroke-linejoin="round">{}</svg>'
        return Markup(frame).format(css_class, _WIDTH, _TOP + self._height + _BOTTOM, SOFT, Markup().join(self._parts))
