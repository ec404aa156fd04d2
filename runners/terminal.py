"""What the commands print. Text from the user's files is never read as markup."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from switchnet.progress import Track
from switchnet.reports.results import Run
from switchnet.reports.stats.performance import FIGURES, HEADLINE
from switchnet.runners.run_folder.names import REPORT, TEARSHEET

_LOG_EVERY = 15
"""Seconds between lines of progress in a log."""


def labelled(title: str, simulated: bool) -> str:
    return f"SIMULATED DATA. {title}" if simulated else title


@contextmanager
def progress_bars() -> Iterator[Track]:
    """Bars with the time left on a terminal. In a log, a line each time a long job is some seconds further on."""
    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bars:

        def track(job: str, size: int) -> Callable[[int], None]:
            key = bars.add_task(job, total=size)
            task, logged = bars.tasks[-1], [0.0]

            def advance(done: int) -> None:
                bars.update(key, advance=done, visible=task.completed + done < size)
                if not console.is_terminal and (elapsed := task.elapsed or 0) > logged[0] + _LOG_EVERY:
                    logged[0] = elapsed
                    say(f"{job}: {task.percentage:.0f}%, about {task.time_remaining or 0:.0f} s left", stderr=True)

            return advance

        yield track


def say(*lines: str, stderr: bool = False) -> None:
    for line in lines:
        Console(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True).print(line)


def show_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> None:
    """The first `text_columns` are words, and the rest are figures, which are never cut short."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for place, label in enumerate(header):
        figure = place >= text_columns
        table.add_column(
            "\n".join(label.rsplit(" ", 1)), justify="right" if figure else "left", no_wrap=figure, overflow="fold"
        )
    for row in rows:
        table.add_row(*map(Text, row))
    console = Console()
    say("", title, "")
    (console if console.is_terminal else Console(width=160)).print(table)
    say("")


def show_figures(title: str, figures: pd.DataFrame, simulated: bool) -> None:
    """`figures` has a row for each model, labelled by one or more names."""
    names = [str(name).capitalize() for name in figures.index.names]
    rows = [
        [*map(str, label if isinstance(label, tuple) else [label]), *(FIGURES[key](row[key]) for key in HEADLINE)]
        for label, row in figures.iterrows()
    ]
    header = [*names, *(FIGURES[key].label for key in HEADLINE)]
    show_table(labelled(title, simulated), header, rows, len(names))


def show_warnings(warnings: Iterable[str]) -> None:
    if lines := [f"  - {warning}" for warning in dict.fromkeys(warnings)]:
        say("Warnings", *lines, "")


def show_runs(runs: Sequence[Run], out: Path) -> None:
    days, single = runs[0].market.index, len(runs) == 1
    figures = runs[0].summary if single else pd.concat({run.name: run.summary for run in runs}, names=["run"])
    show_figures(f"Out of sample, {days[0]:%Y-%m-%d} to {days[-1]:%Y-%m-%d}, net of costs", figures, runs[0].simulated)
    show_warnings(warning for run in runs for warning in run.warnings)
    sheets = [out / name / TEARSHEET for name in runs[0].models] if single else []
    say("Open", *(f"  {path}" for path in (out / REPORT, *sheets)))
