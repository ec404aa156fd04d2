"""Putting a new run in a folder without losing anything.

1. The folder is refused if a file that no run listed, or an input, is in the way.
2. The new run is written whole, summary last, in a hidden folder inside. The old run is untouched until then.
3. The old run's listed files make way, and the new ones move in. If that is cut short, the next claim completes it.
"""

from __future__ import annotations

import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from switchnet.errors import DataError, SettingsError
from switchnet.files import file_digest
from switchnet.runners.run_folder import names
from switchnet.runners.run_folder.listing import Listing, is_finished, model_files, read_summary

_OLD_SUMMARY = ".old-summary.json"


def _listed(folder: Path, summary: Path) -> Listing:
    try:
        return read_summary(summary, folder)["files"] | {names.SUMMARY: None}
    except (OSError, DataError):
        return {}


def own_files(folder: Path) -> Listing:
    """What a run has put in the folder, or was about to."""
    staging = folder / names.STAGING
    summaries = folder / names.SUMMARY, staging / _OLD_SUMMARY, staging / names.SUMMARY
    return {name: digest for summary in summaries for name, digest in _listed(folder, summary).items()}


def refuse_inputs(out: Path, doomed: Iterable[Path], inputs: Sequence[Path]) -> None:
    """`doomed` are the files that writing to `out` would make, replace or remove."""
    for path in doomed:
        for source in inputs:
            same = path.exists() and source.exists() and path.samefile(source)
            if same or path.resolve().is_relative_to(source.resolve()):
                raise SettingsError(
                    f"Writing to {out} would write over or into {source}, an input. Name another place."
                )


def refuse_files_as_folders(out: Path, folder: Path) -> None:
    for path in (folder, *folder.parents):
        if path.is_file():
            raise SettingsError(f"Nothing can be written to {out}, because {path} is a file. Name another place.")


def check_free(folder: Path, models: Sequence[str], overwrite: bool, inputs: Sequence[Path]) -> None:
    for model in models:
        refuse_files_as_folders(folder, folder / model)
    own = own_files(folder)
    in_the_way = [name for name in names.RUN_FILES if (folder / name).exists()] + model_files(folder, models)
    if foreign := [name for name in in_the_way if name not in own]:
        raise SettingsError(f"{folder} has a {foreign[0]} that is not from a run. Move it, or choose another --out.")
    if is_finished(folder) and not overwrite:
        raise SettingsError(f"{folder} holds a finished run. Choose another --out, or add --overwrite.")
    refuse_inputs(folder, [folder / name for name in (*names.RUN_FILES, *own)], inputs)


def _move_in(folder: Path) -> None:
    """Put the staged run, if it is whole, in the old one's place. Each step may be repeated."""
    staging = folder / names.STAGING
    new = _listed(folder, staging / names.SUMMARY)
    if new:
        if is_finished(folder):
            (folder / names.SUMMARY).replace(staging / _OLD_SUMMARY)
        for name, digest in _listed(folder, staging / _OLD_SUMMARY).items():
            path = folder / name
            # A file that the user has edited since is theirs, and so is a folder that is only linked here.
            inside = path.resolve().is_relative_to(folder.resolve())
            if name not in new and inside and path.is_file() and digest in (None, file_digest(path)):
                path.unlink()
                with suppress(OSError):  # it is not empty yet
                    path.parent.rmdir()
        for name in new:  # the summary is listed last
            if (staging / name).exists():
                (folder / name).parent.mkdir(exist_ok=True)
                (staging / name).replace(folder / name)
    shutil.rmtree(staging, ignore_errors=True)


@contextmanager
def claim(folder: Path, models: Sequence[str], overwrite: bool, inputs: Sequence[Path]) -> Iterator[Path]:
    """Hold the folder against other runs, and yield the place in which to write the new one."""
    check_free(folder, models, overwrite, inputs)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / names.LOCK).acquire(timeout=0)
    except Timeout as error:
        raise SettingsError(f"Another run is writing to {folder}. Wait for it, or choose another --out.") from error
    with lock:
        check_free(folder, models, overwrite, inputs)
        _move_in(folder)
        try:
            yield folder / names.STAGING
            check_free(folder, models, True, inputs)  # training is long enough for a file to have appeared
        except BaseException:
            shutil.rmtree(folder / names.STAGING, ignore_errors=True)
            raise
        _move_in(folder)
