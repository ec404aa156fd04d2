"""Finding the files that the settings name."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from switchnet.errors import DataError
from switchnet.feeds.sources import ROLES, Source, Sources
from switchnet.feeds.tables.opening import SUFFIXES, stem
from switchnet.options import declared, flag

_NOT_DATA = ("readme", "notes", "license", "licence")


def _listed(folder: Path) -> list[Path]:
    """A folder's entries, but for hidden ones and those that Excel and macOS leave behind."""
    try:
        return [folder / name for name in sorted(os.listdir(folder)) if not name.startswith((".", "~$", "__MACOSX"))]
    except OSError as error:
        raise DataError(f"{folder} cannot be opened as a folder: {error.strerror}. Check the path.") from error


def tables_in(folder: Path) -> list[Path]:
    """The tables in a folder and below it, in order."""
    seen: set[Path] = set()

    def walk(here: Path) -> Iterator[Path]:
        seen.add(here.resolve())
        for path in _listed(here):
            if path.is_dir():
                yield from () if path.resolve() in seen else walk(path)
            elif path.suffix.lower() in SUFFIXES and stem(path).lower() not in _NOT_DATA:
                yield path

    return list(walk(folder))


def _located(source: Source, role: str) -> Source:
    if isinstance(source, pd.DataFrame | pd.Series):
        return source
    if not isinstance(source, str | Path):
        raise DataError(f"{role} is a {type(source).__name__}. Give a path, a DataFrame or a Series.")
    if source in declared(Sources)[role].words:
        return source
    # Not resolve(): a link's own name gives the format, and the ticker.
    path = Path(os.path.abspath(Path(source).expanduser()))
    if source == "" or not path.exists():
        raise DataError(f"{source} does not exist. Check the path given for {flag(role)}.")
    return path


def resolve(sources: Sources) -> Sources:
    """The same sources with each path absolute, and what `data` holds named singly. Any of them may be None."""
    held = [] if sources.data is None else _listed(Path(sources.data).expanduser())
    found: dict[str, Any] = {}
    for role in ROLES:
        given = vars(sources)[role]
        in_folder = [path for path in held if path.name.lower().partition(".")[0].replace("-", "_") == role]
        if declared(Sources)[role].many:
            found[role] = tuple(_located(source, role) for source in given or in_folder)
        elif given is not None:
            found[role] = _located(given, role)
        elif len(in_folder) > 1:
            names = " and ".join(path.name for path in in_folder)
            raise DataError(f"{sources.data} holds {names}. Keep one, or name it with {flag(role)}.")
        elif in_folder:
            found[role] = _located(in_folder[0], role)
    return replace(sources, data=None, **found)


def folder_notes(sources: Sources) -> list[str]:
    """What the maker of the data folder wants shown with every result."""
    folders = [] if sources.data is None else [Path(sources.data).expanduser()]
    # Once resolved, as in a run's saved settings, the folder is known only as the one that holds `prices`.
    if isinstance(sources.prices, str | Path) and stem(Path(sources.prices)).lower() == "prices":
        folders.append(Path(sources.prices).expanduser().parent)
    files = [path for folder in folders if (path := folder / "NOTES.txt").is_file()]
    lines = (line.strip() for path in files for line in path.read_text("utf-8-sig", "replace").splitlines())
    return list(dict.fromkeys(filter(None, lines)))
