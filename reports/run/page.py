"""report.html for one run, and the same page across several."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path
from urllib.parse import quote

import pandas as pd

from switchnet.files import write_text
from switchnet.reports.book_notes import lists_moves
from switchnet.reports.html.charts import GREY
from switchnet.reports.html.layout import Section, Table, render
from switchnet.reports.results import Run
from switchnet.reports.run import (
    book_sections,
    comparison,
    cost_sections,
    holding_sections,
    model_sections,
    overview,
    score_sections,
)
from switchnet.reports.run.about import about
from switchnet.reports.run.evidence import Evidence, weigh
from switchnet.reports.run.variants import Variant, ranked, ratio_word
from switchnet.reports.run.verdict import verdict
from switchnet.reports.words import counted, listed

_QUESTIONS = (
    book_sections.years,
    holding_sections.drawdowns,
    holding_sections.holdings,
    holding_sections.exposures,
    book_sections.factors,
    cost_sections.cost_sensitivity,
    cost_sections.capacity,
    score_sections.decay,
    score_sections.importance,
    score_sections.likeness,
)
_APPENDIX = (
    model_sections.signal,
    book_sections.legs,
    book_sections.vix_regimes,
    book_sections.sectors,
    model_sections.switch,
    model_sections.seeds,
    model_sections.training,
)


def _link(folder: Path, model: str) -> str:
    return quote((folder / model / "tearsheet.html").as_posix())


def _write(path: Path, title: str, runs: Sequence[Run], evidence: Evidence, limits: Sequence[str]) -> None:
    variants = evidence.variants
    shown = [variant for variant in variants if variant.colour != GREY]
    terms = comparison.terms(runs)
    same = terms.nunique() == 1

    sections: list[Section | None] = [_differences(terms.loc[:, ~same])] if len(runs) > 1 else []
    caption, ratio = "Models", ratio_word(variants)
    if len(shown) < len(variants):
        caption = f"The {len(shown)} highest {ratio}s of {len(variants)}"
        text = f"The tests allow for all of them. The sections below show the first {len(shown)}."
        sections.append(Section("Every variant", text, [overview.headline_table(evidence, variants, f"By {ratio}")]))
    sections.append(overview.luck(evidence, shown))
    appendix = []
    if traded := [variant for variant in shown if not variant.net.empty]:
        sections += [section(traded) for section in _QUESTIONS]
        appendix = [section(traded) for section in _APPENDIX]
    questions = [section for section in sections if section]
    if not evidence.against_zero:  # what is too short or flat to be judged gets no answers in bold either
        questions = [replace(section, answer="") for section in questions]
    page = render(
        "report.html",
        title=title,
        subtitle=about(runs),
        simulated=any(run.simulated for run in runs),
        verdict=verdict(evidence),
        curves=overview.net_curves(variants),
        headline=overview.headline_table(evidence, shown, caption),
        limits=list(filterfalse(lists_moves, limits)),
        moves=list(filter(lists_moves, limits)),
        sections=questions,
        appendix=[section for section in appendix if section],
        settings=terms.loc[:, same].iloc[0].to_dict(),
        settings_title="Settings and data" if len(runs) == 1 else "Settings and data in common",
    )
    write_text(path, page)


def _differences(terms: pd.DataFrame) -> Section:
    title = "How the runs differ"
    if terms.empty:
        return Section(title, "They have the same settings and data.")
    # The longer side runs down the page.
    cells = terms if len(terms) > len(terms.columns) else terms.T.rename_axis("Setting")
    text = "Everything else is the same. Different hashes mean different data."
    return Section(
        title, text, [Table("Settings and data", cells, wide=True, prose=True)], f"In {listed(list(terms), most=6)}."
    )


def write_report(run: Run, path: Path) -> None:
    """Write the run's page. It links to NAME/tearsheet.html beside it."""
    variants = ranked([Variant(name, run, model, _link(Path(), name)) for name, model in run.models.items()])
    _write(path, run.name, [run], weigh(variants), run.warnings)


def _variants_of(runs: Sequence[Run], page: Path) -> list[Variant]:
    """Each model of each run, labelled with both. Beside real data, a label also says if the data is simulated."""
    some_real = not all(run.simulated for run in runs)
    variants = []
    for run in runs:
        source = f"{run.name}, simulated" if run.simulated and some_real else run.name
        for name, model in run.models.items():
            link = None
            if run.folder:
                link = _link(Path(os.path.relpath(run.folder.resolve(), page.parent.resolve())), name)
            variants.append(Variant(f"{name} ({source})", run, model, link))
    labels = comparison.distinct([variant.label for variant in variants])
    return [replace(variant, label=label) for variant, label in zip(variants, labels, strict=True)]


def write_comparison(runs: Sequence[Run], path: Path, trials: int | None = None) -> pd.DataFrame:
    """Write one page over the runs' common dates. `trials` is the number of variants tried, if more than are shown.

    Returns a row per run and model, best first: run, model and the columns of `Evidence.headline`. Runs of the same
    name are numbered by their place in `runs`.
    """
    names = comparison.distinct([run.name for run in runs])
    whole = [replace(run, name=name) for run, name in zip(runs, names, strict=True)]
    days = comparison.common_days(whole)
    runs = [comparison.cut(run, days) for run in whole]
    variants = _variants_of(runs, path)
    evidence = weigh(ranked(variants), trials)
    limits = comparison.cut_notes(whole, days) + comparison.pooled_warnings(runs)
    _write(path, f"Comparison of {counted(len(runs), 'run')}", runs, evidence, limits)
    who = pd.DataFrame([{"run": variant.run.name, "model": variant.model.name} for variant in evidence.variants])
    return who.join(evidence.headline.reset_index(drop=True))
