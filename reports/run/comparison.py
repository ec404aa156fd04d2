"""Putting finished runs on a common footing: distinct names, the same dates, and a list of how they differ."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from switchnet.errors import InputError
from switchnet.reports.results import ModelResult, Run
from switchnet.reports.words import counted, listed, span


def distinct(names: Sequence[str]) -> list[str]:
    """Number the names that repeat by their place in the list.

    >>> distinct(["a", "b", "a"])
    ['a #1', 'b', 'a #3']
    """
    counts = Counter(names)
    if len(counts) == len(names):
        return list(names)
    return distinct([f"{name} #{place}" if counts[name] > 1 else name for place, name in enumerate(names, 1)])


def common_days(runs: Sequence[Run]) -> pd.Index:
    """By each run's calendar and not its models' returns, so that one ruin does not cut the others short."""
    if not runs:
        raise InputError("There is nothing to compare. Name at least one run.")
    days = runs[0].market.index
    for run in runs[1:]:
        earlier, days = days, days.intersection(run.market.index)
        if days.empty:
            raise InputError(
                f"The runs have no date in common: {run.name} covers {span(run.market.index)}, and those before it "
                f"share {span(earlier)}. Leave one out, or rerun it with another --start and --end."
            )
    return days


def _cut_model(model: ModelResult, days: pd.Index) -> ModelResult:
    def within(table: pd.DataFrame) -> pd.DataFrame:
        return table[table.index.isin(days)]

    return replace(
        model,
        returns=within(model.returns),
        signal=within(model.signal),
        mask=None if model.mask is None else within(model.mask),
        impact=None if model.impact is None else within(model.impact),
        importance=None if model.importance is None else model.importance[model.importance["date"].isin(days)],
        # These are totals over months or over the whole run, and would not tie with the days that are left.
        sectors=None,
        stocks=None,
        drawdowns=None,
        decay=None,
        seeds=None,
        ruined=model.ruined and model.returns.index[-1] <= days[-1],
    )


def cut(run: Run, days: pd.Index) -> Run:
    if len(run.market) == len(days):
        return run
    models = {name: _cut_model(model, days) for name, model in run.models.items()}
    return replace(run, market=run.market.loc[days], models=models)


def cut_notes(runs: Sequence[Run], days: pd.Index) -> list[str]:
    """What `cut` takes from each of the whole `runs`, in words."""
    losses: dict[str, list[str]] = {}
    for run in runs:
        lost = run.market.index.difference(days)
        before, after = int((lost < days[0]).sum()), int((lost > days[-1]).sum())
        places = {"at the start": before, "in between": len(lost) - before - after, "at the end": after}
        if parts := [f"{counted(count, 'day')} {place}" for place, count in places.items() if count]:
            losses.setdefault(listed(parts), []).append(run.name)
    notes = [f"Cut from {listed(names)}, to match the other runs: {loss}." for loss, names in losses.items()]
    if notes:
        notes.append(
            "A cut run's figures differ from its own report and tear sheets. It shows no stocks, sectors or seeds."
        )
    return notes


def pooled_warnings(runs: Sequence[Run]) -> list[str]:
    """Each warning once, naming its runs unless all have it."""
    sources: dict[str, list[str]] = {}
    for run in runs:
        for warning in dict.fromkeys(run.warnings):
            sources.setdefault(warning, []).append(run.name)
    return [text if len(names) == len(runs) else f"{listed(names)}: {text}" for text, names in sources.items()]


def setting_text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value)) or "none"
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return "not set" if value is None else str(value)


def terms(runs: Sequence[Run]) -> pd.DataFrame:
    """A row per run and a column per setting or data hash, as text. Where a run was saved is not one of its terms."""
    records = [
        {key: setting_text(value) for key, value in run.settings.items() if key != "out"}
        | {f"{source} (hash)": digest[:12] for source, digest in run.data_hashes.items()}
        | {"simulated": str(run.simulated)}
        for run in runs
    ]
    return pd.DataFrame(records, pd.Index([run.name for run in runs], name="Run")).fillna(setting_text(None))
