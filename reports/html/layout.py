"""What a page is made of: sections of tables and charts, rendered into one offline HTML file.

Every string is escaped on its way into a template. Only `Markup` passes as it is.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup

from switchnet.reports.stats.performance import Figure

TEMPLATES = Path(__file__).parent / "templates"

_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.FileSystemLoader(TEMPLATES),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


@dataclass(frozen=True, eq=False)
class Table:
    """`cells` holds text. A row whose label is in `colours` gets a swatch, and one in `links` a link."""

    title: str
    cells: pd.DataFrame
    note: str = ""
    colours: Mapping[str, str] = field(default_factory=dict)
    links: Mapping[str, str] = field(default_factory=dict)
    wide: bool = False
    prose: bool = False
    """Cells are words, to be wrapped and set left, and not numbers."""


@dataclass(frozen=True)
class Chart:
    """The title and legend are HTML, outside the drawing, so that names of any length wrap and stay text."""

    title: str
    svg: Markup
    legend: Mapping[str, str] = field(default_factory=dict)
    note: str = ""


Blocks = Sequence[Table | Chart]


@dataclass(frozen=True)
class Section:
    """With no blocks, `text` says why."""

    title: str
    text: str
    blocks: Blocks = ()
    answer: str = ""
    """To the question in the title, in a sentence. The contents repeat it."""
    folded: Mapping[str, Blocks] = field(default_factory=dict)
    """More blocks, each set hidden behind its name until the reader opens it."""

    @property
    def anchor(self) -> str:
        return "-".join(re.findall("[a-z]+", self.title.lower()))


def formatted(values: pd.DataFrame, figures: Mapping[str, Figure]) -> pd.DataFrame:
    """The columns named in `figures`, as text under their labels."""
    cells = {figure.label: [figure(value) for value in values[key]] for key, figure in figures.items()}
    return pd.DataFrame(cells, index=values.index)


def fragment(template: str, **context: Any) -> str:
    return _ENVIRONMENT.get_template(template).render(**context)


def render(template: str, *, title: str, subtitle: str, simulated: bool, **context: Any) -> str:
    """A whole page, from a template that extends base.html."""
    return fragment(template, title=title, subtitle=subtitle, simulated=simulated, **context)
