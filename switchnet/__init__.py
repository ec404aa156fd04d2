"""Test a learned long/short stock strategy: the Residual Switching Network, on Backtrader.

The public names load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from switchnet.errors import InputError as InputError
    from switchnet.feeds.download.fetch import fetch as fetch
    from switchnet.feeds.simulated import simulate as simulate
    from switchnet.models.forecaster import Forecaster as Forecaster
    from switchnet.reports.results import Run as Run
    from switchnet.runners.auditing import audit as audit
    from switchnet.runners.check import check as check
    from switchnet.runners.ordering import orders as orders
    from switchnet.runners.replaying import replay as replay
    from switchnet.runners.replicating import paper as paper
    from switchnet.runners.replicating import volatility as volatility
    from switchnet.runners.running import compare as compare
    from switchnet.runners.running import run as run
    from switchnet.runners.store import load_run as load_run
    from switchnet.runners.sweeping import sweep as sweep
    from switchnet.strategies.strategy import SwitchingStrategy as SwitchingStrategy
    from switchnet.strategies.terms import Terms as Terms

_HOMES = {
    "Forecaster": "models.forecaster",
    "InputError": "errors",
    "Run": "reports.results",
    "SwitchingStrategy": "strategies.strategy",
    "Terms": "strategies.terms",
    "audit": "runners.auditing",
    "check": "runners.check",
    "compare": "runners.running",
    "fetch": "feeds.download.fetch",
    "load_run": "runners.store",
    "orders": "runners.ordering",
    "paper": "runners.replicating",
    "replay": "runners.replaying",
    "run": "runners.running",
    "simulate": "feeds.simulated",
    "sweep": "runners.sweeping",
    "volatility": "runners.replicating",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'switchnet' has no attribute {name!r}")
    return getattr(import_module(f"switchnet.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
