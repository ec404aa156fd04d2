"""A finished run that is still only in memory, with all that it takes to write its folder."""

from __future__ import annotations

import shutil
import tempfile
import time
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from switchnet.reports.results import Run
from switchnet.runners.run_folder.claiming import claim
from switchnet.runners.run_folder.reading import StoredRun
from switchnet.runners.run_folder.writing import Outcome, write_results, write_summary, write_tables

_SCRATCH: weakref.WeakKeyDictionary[Unsaved, Path] = weakref.WeakKeyDictionary()
"""Kept apart from the runs, so that a pickled one does not take along a folder that is about to be removed."""


@dataclass(frozen=True, eq=False)
class Unsaved:
    run: Run
    outcomes: Sequence[Outcome]
    inferred: Sequence[str]
    """The settings that the data decided."""
    inputs: Sequence[Path]
    in_memory: Mapping[str, Any]
    device: str
    timings: Mapping[str, float]
    """Seconds in each phase so far."""

    def kept(self) -> Run:
        return replace(self.run, keeper=self)

    def write(self, out: Path, staging: Path) -> Run:
        """`staging` is from the claim on `out`."""
        run, began = replace(self.run, name=out.resolve().name, folder=out), time.perf_counter()
        write_results(staging, run, self.outcomes, self.inferred)
        write_summary(staging, run, {**self.timings, "report": time.perf_counter() - began}, self.device)
        return replace(run, keeper=StoredRun(out.absolute(), StoredRun.open(staging).summary, in_memory=self.in_memory))

    def save(self, out: Path, overwrite: bool) -> Run:
        with claim(out, list(self.run.models), overwrite, self.inputs) as staging:
            return self.write(out, staging)

    @property
    def folder(self) -> Path:
        """A temporary one with no pages, for the commands that work on a folder. It lasts as long as the run."""
        if self not in _SCRATCH:
            folder = Path(tempfile.mkdtemp(prefix="switchnet-"), self.run.name)
            weakref.finalize(self, shutil.rmtree, folder.parent, ignore_errors=True)
            write_tables(folder, self.run, self.outcomes, self.inferred)
            write_summary(folder, self.run, self.timings, self.device)
            _SCRATCH[self] = folder
        return _SCRATCH[self]

    @property
    def summary(self) -> dict[str, Any]:
        return StoredRun.open(self.folder).summary
