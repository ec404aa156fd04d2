"""Test a learned long/short stock strategy: the Residual Switching Network, on Backtrader.

The public names load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from switchnet.version import __version__ as __version__

if TYPE_CHECKING:
    from switchnet.errors import InputError as InputError
    from switchnet.feeds.download.fetch import fetch as fetch
    from switchnet.feeds.simulated import simulate as simulate
    from switchnet.models.forecaster import Forecaster as Forecaster
    from switchnet.reports.results import Run as Run
    from switchnet.runners.cerebro.adding import add_feeds as add_feeds
    from switchnet.runners.cerebro.reporting import report as report
    from switchnet.runners.cerebro.strategy import SwitchingStrategy as SwitchingStrategy
    from switchnet.runners.commands.audit import audit as audit
    from switchnet.runners.commands.check import check as check
    from switchnet.runners.commands.compare import compare as compare
    from switchnet.runners.commands.dataset import dataset as dataset
    from switchnet.runners.commands.explain import explain as explain
    from switchnet.runners.commands.orders import orders as orders
    from switchnet.runners.commands.paper import paper as paper
    from switchnet.runners.commands.replay import replay as replay
    from switchnet.runners.commands.run import run as run
    from switchnet.runners.commands.sweep import sweep as sweep
    from switchnet.runners.commands.volatility import volatility as volatility
    from switchnet.runners.run_folder.reading import load_run as load_run
    from switchnet.strategies.terms import Terms as Terms

_HOMES = {
    "Forecaster": "models.forecaster",
    "InputError": "errors",
    "Run": "reports.results",
    "SwitchingStrategy": "runners.cerebro.strategy",
    "Terms": "strategies.terms",
    "add_feeds": "runners.cerebro.adding",
    "audit": "runners.commands.audit",
    "check": "runners.commands.check",
    "compare": "runners.commands.compare",
    "dataset": "runners.commands.dataset",
    "explain": "runners.commands.explain",
    "fetch": "feeds.download.fetch",
    "load_run": "runners.run_folder.reading",
    "orders": "runners.commands.orders",
    "paper": "runners.commands.paper",
    "replay": "runners.commands.replay",
    "report": "runners.cerebro.reporting",
    "run": "runners.commands.run",
    "simulate": "feeds.simulated",
    "sweep": "runners.commands.sweep",
    "volatility": "runners.commands.volatility",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'switchnet' has no attribute {name!r}")
    return getattr(import_module(f"switchnet.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
