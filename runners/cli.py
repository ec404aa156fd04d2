"""The command line: a thin layer over the functions of `switchnet`. Heavy imports wait until a command runs."""

from __future__ import annotations

import atexit
import gc
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import switchnet
from switchnet.errors import InputError, on_the_command_line
from switchnet.feeds.filters import Universe
from switchnet.feeds.sources import Sources
from switchnet.models.recipes import Training
from switchnet.options import declared
from switchnet.runners.flags import Command, settings
from switchnet.runners.run_folder.names import REPORT, RUN_FILES, page_path
from switchnet.runners.settings import Settings
from switchnet.strategies.terms import Lots, Terms

if TYPE_CHECKING:
    import pandas as pd

    from switchnet.runners.replication.publishing import Replication

_OBJECTS_BETWEEN_COLLECTIONS = 100_000
PATH = click.Path(path_type=Path)


class Commands(click.Group):
    command_class = Command

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        """As a program. Searching the libraries' objects for garbage, as they load and at exit, takes over a second."""
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
        return super().__call__(*arguments, **options)

    @on_the_command_line()
    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except InputError as error:
            click.echo(f"Error: {error}", err=True)
            context.exit(2)
        except (OSError, MemoryError) as error:
            click.echo(f"Error: {error}. Finished fits are kept: mend the cause and run the command again.", err=True)
            context.exit(3)


def _call(function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    from switchnet.runners.terminal import progress_bars

    with progress_bars() as progress:
        return function(*arguments, progress=progress, **options)


def _default_out(name: str) -> Path:
    """runs/NAME, or the first of NAME-2, NAME-3, ... that holds no results."""
    names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    folders = (Path("runs", each) for each in names)
    return next(folder for folder in folders if not any((folder / file).exists() for file in RUN_FILES))


overwrite_flag = click.option("--overwrite", is_flag=True, help="Replace what is in the way, but never an input.")
config_option = click.option("--config", type=PATH, help="TOML file of settings. Flags win.")
stored_model = click.option("--model", multiple=True, help="Only this model of the run; file.py:Name for your own.")


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(switchnet.__version__, prog_name="switchnet")
def main() -> None:
    """Test a learned long/short stock strategy: the Residual Switching Network, on Backtrader."""


@main.command()
@settings(Settings)
@click.option("--out", type=PATH, help="The run folder.  [default: a new one under runs/]")
@config_option
@overwrite_flag
def run(out: Path | None, **options: Any) -> None:
    """Train, backtest and report. With no data given, on a simulated market."""
    from switchnet.runners.terminal import show_runs

    out = out or _default_out("run" if any(options[key] for key in ("data", "prices", "config")) else "simulated")
    show_runs([_call(switchnet.run, out, **options)], out)


@main.command()
@settings(Sources, Universe, "train_years")
@click.option("--export", type=PATH, help="Write date, ticker and total_return to this CSV file.")
@overwrite_flag
def check(**options: Any) -> None:
    """Say what was read and what looks wrong."""
    click.echo(switchnet.check(**options).text())


@main.command()
@click.argument("folder", type=PATH, metavar="DIR")
@click.option("--tickers", type=PATH, help="File that names the stocks.  [default: today's US common stocks]")
@click.option("--start", metavar="DATE", help="First day.  [default: the folder's own, or 2010-01-01]")
@click.option("--end", metavar="DATE", help="Last day.  [default: the last finished one]")
def fetch(folder: Path, **options: Any) -> None:
    """Download or update a data folder. Exits with 1 if it is incomplete."""
    result = _call(switchnet.fetch, folder, **options)
    click.echo(result.text())
    raise SystemExit(0 if result.complete else 1)


@main.command()
@click.argument("runs", type=PATH, nargs=-1, required=True, metavar="RUN...")
@click.option("--out", type=PATH, help="An .html file, or a folder for report.html.  [default: a new one under runs/]")
@click.option("--trials", type=click.IntRange(1), metavar="N", help="Variants tried in all, for the deflated Sharpe.")
@overwrite_flag
def compare(runs: tuple[Path, ...], out: Path | None, trials: int | None, overwrite: bool) -> None:
    """Put finished runs on one page."""
    out = out or _default_out("comparison")
    _show_comparison(switchnet.compare(runs, out, trials, overwrite=overwrite), out)


def _show_comparison(table: pd.DataFrame, out: Path) -> None:
    from switchnet.runners.terminal import say, show_figures

    show_figures("On the runs' common dates, net of costs", table.set_index(["run", "model"]), table["simulated"].any())
    say("Open", f"  {page_path(out)}")


@main.command()
@click.argument("folder", type=PATH, metavar="RUN")
@settings(Terms, repeatable=True, inherited=True)
@settings(Sources, "end", "device", inherited=True)
@stored_model
@click.option("--out", type=PATH, help="Folder for the results.  [default: a new one under runs/]")
@overwrite_flag
def replay(folder: Path, out: Path | None, **options: Any) -> None:
    """Trade a run's models on other terms, with no training.

    Repeat a trading option to try each value. What is not given stays as in the run.
    """
    from switchnet.runners.terminal import show_runs

    out = out or _default_out(f"{folder.resolve().name}-replay")
    show_runs(_call(switchnet.replay, folder, out, **options), out)


@main.command()
@click.argument("folder", type=PATH, metavar="RUN")
@click.option("--cut", metavar="DATE", help="Where to cut the data.  [default: the second fit's first day]")
@stored_model
@settings(Sources, "device", inherited=True)
def audit(folder: Path, **options: Any) -> None:
    """Run look-ahead, placebo and ledger tests. Exits with 1 if one fails."""
    from switchnet.runners.terminal import labelled, say, show_table

    result = _call(switchnet.audit, folder, **options)
    title = labelled(f"Audit of {folder}", result.simulated)
    show_table(title, ["Model", "Check", "Result", "Detail"], result.table.to_numpy(), text_columns=4)
    say("The audit passed." if result.passed else "The audit FAILED.")
    raise SystemExit(0 if result.passed else 1)


@main.command()
@click.argument("folder", type=PATH, metavar="RUN")
@click.option("--capital", type=float, required=True, metavar="X", help="Equity to size the book on, in dollars.")
@click.option("--out", type=PATH, required=True, help="The CSV file of orders.")
@click.option("--as-of", metavar="DATE", help="Decide at this close.  [default: the data's last, if it is current]")
@click.option("--positions", type=PATH, help="Table of ticker and signed shares now held.  [default: none]")
@click.option("--ignore", multiple=True, metavar="TICKER", help="A holding to leave alone. Repeatable.")
@click.option("--lot", default=Lots.lot, metavar="X", show_default=True, help=declared(Lots)["lot"].help)
@click.option("--min-trade", default=Lots.min_trade, metavar="X", help=declared(Lots)["min_trade"].help)
@click.option("--model", multiple=True, help="Which model of the run; file.py:Name for your own.  [default: its first]")
@settings(Sources, "scores", "device", inherited=True)
@overwrite_flag
def orders(folder: Path, **options: Any) -> None:
    """Write the trades from your positions to the new book."""
    from switchnet.runners.terminal import say, show_warnings

    result = _call(switchnet.orders, folder, **options)
    show_warnings(result.notes)
    say(result.text(), f"The orders are in {options['out']}")


@main.command()
@click.argument("folder", type=PATH, metavar="RUN")
@click.argument("ticker")
@click.option("--as-of", metavar="DATE", help="At this close.  [default: the run's last decision]")
@click.option("--model", help="Which model of the run; file.py:Name for your own.  [default: its first]")
@settings(Sources, "device", inherited=True)
def explain(folder: Path, ticker: str, **options: Any) -> None:
    """Give one stock's score, rank and weight, and what drove them."""
    click.echo(switchnet.explain(folder, ticker, **options).text())


@main.command()
@click.argument("file", type=PATH, metavar="FILE.toml")
@click.option("--out", type=PATH, required=True, help="Folder for the runs and their comparison.")
@click.option("--ray", metavar="ADDRESS", help="Run on this Ray cluster.  [default: on this machine]")
@overwrite_flag
def sweep(file: Path, out: Path, **options: Any) -> None:
    """Run a grid of settings, and compare them all."""
    _show_comparison(_call(switchnet.sweep, file, out, **options), out)


def _show_replication(result: Replication, out: Path) -> None:
    from switchnet.reports.paper.exhibits import tally
    from switchnet.runners.terminal import labelled, say, show_table, show_warnings

    title = labelled(tally(list(result.claims["verdict"])), result.simulated)
    show_table(title, ["Claim", "Verdict"], result.claims[["claim", "verdict"]].to_numpy(), text_columns=2)
    show_warnings(result.warnings)
    say("Open", f"  {out / REPORT}")


@main.command()
@settings(Sources, "start", "end", Universe)
@settings(*(name for name in declared(Training) if name not in ("label", "momentum_prior", "refit")), inherited=True)
@settings("cost_bps")
@settings("lag", inherited=True)
@click.option("--out", type=PATH, help="Folder for the page and its tables.  [default: a new one under runs/]")
@config_option
@overwrite_flag
def paper(out: Path | None, **options: Any) -> None:
    """Make every exhibit of the paper, with its figures beside ours.

    The preset is paper, which fills at the decision's own close (--lag 0). --steps 200 gives a quick pass.
    """
    out = out or _default_out("paper")
    _show_replication(_call(switchnet.paper, out, **options), out)


@main.command()
@settings("data", "index", "vix", "columns", "date_format", "seed", "device")
@click.option("--start", metavar="DATE", help="First test day.  [default: 2015-01-01, if the data allows]")
@click.option("--end", metavar="DATE", help="Last test day.  [default: 2017-12-31, or with --start the data's last]")
@click.option("--ensemble", type=int, metavar="N", help="Seeds of each network.  [default: 5]")
@click.option("--steps", type=int, metavar="N", help="Training steps.  [default: 500]")
@click.option("--out", type=PATH, help="Folder for the page and its tables.  [default: a new one under runs/]")
@config_option
@overwrite_flag
def volatility(out: Path | None, **options: Any) -> None:
    """Forecast the index's variance, as in the paper's Table IV."""
    out = out or _default_out("volatility")
    _show_replication(_call(switchnet.volatility, out, **options), out)
