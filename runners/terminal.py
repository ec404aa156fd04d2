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
from switchnet.reports.book_notes import lists_moves
from switchnet.reports.results import Run
from switchnet.reports.run.evidence import weigh_runs
from switchnet.reports.run.overview import headline_cells
from switchnet.reports.run.verdict import verdict
from switchnet.reports.words import span
from switchnet.runners.run_folder.names import REPORT, TEARSHEET

_LOG_EVERY = 15
"""Seconds between lines of progress in a log."""
_MOVES = "Some held stocks had very large moves. The report lists them, with what each contributed."
_LEFT_TO_THE_PAGE = {
    "Sharpe": ["Deflated Sharpe", "Mean yearly Sharpe"],
    "Information ratio": ["Deflated ratio", "Sharpe", "Rank IC", "Annual turnover"],
}
"""By a table's first column. The rest fit in 80 characters."""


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
    """`figures` has rows of a page's headline table, each labelled by one or more names."""
    cells = headline_cells(figures)
    cells = cells.drop(columns=_LEFT_TO_THE_PAGE[cells.columns[0]]).reset_index()
    names = [str(name).capitalize() for name in figures.index.names]
    show_table(labelled(title, simulated), [*names, *cells.columns[len(names) :]], cells.to_numpy(str), len(names))


def show_warnings(warnings: Iterable[str]) -> None:
    shortened = [_MOVES if lists_moves(warning) else warning for warning in sorted(warnings, key=lists_moves)]
    if lines := [f"  - {warning}" for warning in dict.fromkeys(shortened)]:
        say("Warnings", *lines, "")


def show_runs(runs: Sequence[Run], out: Path) -> None:
    """Several runs are variants of one, on the same days."""
    days, single = runs[0].market.index, len(runs) == 1
    evidence = weigh_runs(runs)
    names = [(variant.run.name, variant.model.name) for variant in evidence.variants]
    figures = evidence.headline.set_axis(pd.MultiIndex.from_tuples(names, names=["run", "model"]))
    title = f"Out of sample, {span(days)}, net of costs"
    show_figures(title, figures.droplevel("run") if single else figures, runs[0].simulated)
    show_warnings(warning for run in runs for warning in run.warnings)
    said = verdict(evidence)
    say(f"Verdict: {said.headline}", *(f"  - {point}" for point in said.points), "")
    sheets = [out / name / TEARSHEET for name in runs[0].models] if single else []
    say("Open", *(f"  {path}" for path in (out / REPORT, *sheets)))
