"""From exhibits to a page, with each table as a CSV file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from switchnet.errors import SettingsError
from switchnet.feeds import load
from switchnet.feeds.sources import Sources
from switchnet.files import write_csv, write_text
from switchnet.models.neural.devices import choose_device
from switchnet.reports.paper.claims import claims_table
from switchnet.reports.paper.exhibits import Exhibit, render_exhibits
from switchnet.runners.outputs import Output
from switchnet.runners.run_folder.claiming import refuse_files_as_folders
from switchnet.runners.run_folder.names import REPORT
from switchnet.runners.settings import Settings

TABLES = "tables"


@dataclass(frozen=True, eq=False)
class Replication:
    tables: dict[str, pd.DataFrame]
    """By the name of their CSV file."""
    warnings: tuple[str, ...]
    """How the pass departs from the paper, what was skipped, and the limits of the data."""
    simulated: bool

    @property
    def claims(self) -> pd.DataFrame:
        """Columns claim, verdict, measure, published, ours, low, high and short_of_published."""
        return self.tables["claims"]


class Publisher:
    """Make it before the work, so that a bad folder or device is refused at once."""

    def __init__(self, command: str, out: str | Path | None, overwrite: bool, settings: Settings) -> None:
        choose_device(settings.device)
        inputs = load.resolve(settings.only(Sources)).paths
        self._out, self._output = None if out is None else Path(out), Output(command, overwrite, inputs)
        self._settings, self._simulated = settings, not settings.given
        self._check_free()

    def _check_free(self) -> None:
        if self._out is None:
            return
        refuse_files_as_folders(self._out, self._out / TABLES)
        self._output.check(self._out / REPORT)
        for name in (REPORT, TABLES):
            if (self._out / name).exists() and not self._output.overwrite:
                raise SettingsError(f"{self._out} already has {name}. Choose another --out, or add --overwrite.")

    def publish(
        self,
        title: str,
        exhibits: Sequence[Exhibit],
        shown: Mapping[str, object],
        departures: Sequence[str] = (),
        limits: Sequence[str] = (),
    ) -> Replication:
        """`shown` are the settings to print, `departures` those from the paper, and `limits` the data's."""
        if steps := self._settings.steps:
            departures = [f"Not the full replication: --steps {steps} replaces the recipes' own length.", *departures]
        tables = {"claims": claims_table([claim for exhibit in exhibits for claim in exhibit.claims])}
        tables |= {name: table for exhibit in exhibits for name, table in exhibit.tables.items()}
        if self._out is not None:
            self._write(self._out, render_exhibits(title, exhibits, departures, limits, shown, self._simulated), tables)
        sections = [exhibit.section for exhibit in exhibits]
        skips = [f"{section.title}: {section.text}" for section in sections if not section.blocks]
        return Replication(tables, (*departures, *skips, *limits), self._simulated)

    def _write(self, out: Path, page: str, tables: Mapping[str, pd.DataFrame]) -> None:
        """The old page goes first and the new one comes last, so that neither stands beside the other's tables."""
        files = {out / TABLES / f"{name}.csv": table for name, table in tables.items()}
        self._check_free()  # training takes long enough for another pass to have finished
        for path in files:
            self._output.check(path)
        for path in (out / REPORT, *(out / TABLES).glob("*.csv")):
            self._output.remove(path)
        for path, table in files.items():
            self._output.write(path, partial(write_csv, table=table))
        self._output.write(out / REPORT, partial(write_text, text=page))
