"""What a page is about, in a few sentences: the models, the preset, the data, the period and the book."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import PurePath

from switchnet.reports.results import Run
from switchnet.reports.words import counted, listed, span, trading_rules

_FRICTIONS = {
    "cost_bps": "{:g} bp a trade",
    "borrow_bps": "a borrow fee of {:g} bp a year",
    "impact": "market impact at {:g}",
}


def _preset(run: Run) -> str:
    trained = any(model.importance is not None or model.training is not None for model in run.models.values())
    return f", with the {run.settings['preset']} preset" if trained and "preset" in run.settings else ""


def _data(run: Run) -> str:
    source = PurePath(run.settings.get("prices", ""))
    data = "/".join(source.parts[-2:]) if source.is_absolute() else "prices given in Python"
    sizes = [model.signal["names"].mean() for model in run.models.values() if len(model.signal)]
    size = f" ({counted(round(max(sizes)), 'stock')} a day)" if sizes else ""
    return f" on {'a simulated market' if run.simulated else data}{size}"


def _book(run: Run) -> str:
    return f" The book: {trading_rules(run.settings)}." if "quantile" in run.settings else ""


def _frictions(run: Run) -> str:
    parts = [words.format(run.settings[key]) for key, words in _FRICTIONS.items() if run.settings.get(key)]
    if "cost_bps" not in run.settings or "lag" not in run.settings:
        return ""
    lag = run.settings["lag"]
    fills = f"{counted(lag, 'day')} after each decision" if lag else "at each decision's own close"
    return f" It trades {fills}, and pays {listed(parts) if parts else 'nothing'}."


def about(runs: Sequence[Run]) -> str:
    """What differs between the runs is left out."""

    def shared(words: Callable[[Run], str]) -> str:
        said = {words(run) for run in runs}
        return said.pop() if len(said) == 1 else ""

    models, days = list(dict.fromkeys(name for run in runs for name in run.models)), runs[0].market.index
    period = f"{span(days)} ({counted(len(days), 'trading day')})"
    test = f"A test of {listed(models, most=6)}{shared(_data)}{shared(_preset)}, out of sample from {period}."
    return f"{test}{shared(_book)}{shared(_frictions)}"
