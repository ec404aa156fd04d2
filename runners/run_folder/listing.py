"""summary.json, and which files it says are the run's."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import Any

from switchnet.errors import DataError
from switchnet.models.registry import NAME
from switchnet.runners.run_folder import names

Listing = dict[str, str | None]
"""A run's files, by their path within its folder, each with its digest. Format 1 recorded no digests."""


def is_finished(folder: Path) -> bool:
    return (folder / names.SUMMARY).exists()


def model_files(folder: Path, models: Iterable[str], patterns: Iterable[str] = names.MODEL_FILES) -> list[str]:
    """What is there under the names that those models' files take."""
    found = (path for model in models for pattern in patterns for path in (folder / model).glob(pattern))
    return [path.relative_to(folder).as_posix() for path in found]


def _format_1_listing(folder: Path, models: list[str]) -> Listing:
    needed = [f"{model}/{names.TABLES[table]}" for model in models for table in names.ALWAYS_WRITTEN]
    later = [names.TABLES[table] for table in names.SINCE_FORMAT_2]  # a file of such a name there is the user's
    patterns = [name.replace("*", "[0-9]" * 4 + ".safetensors") for name in names.MODEL_FILES if name not in later]
    return dict.fromkeys([names.SETTINGS, names.REPORT, names.MARKET, *needed, *model_files(folder, models, patterns)])


def _is_model_name(name: str) -> bool:
    return name.isidentifier() or NAME.fullmatch(name) is not None


def _stays_inside(name: str) -> bool:
    path = PurePosixPath(name)
    return not path.is_absolute() and ".." not in path.parts and not {"\\", ":"} & set(name)


def read_summary(path: Path, folder: Path) -> dict[str, Any]:
    """The summary at `path`, of the run in `folder`, in today's format."""
    try:
        summary = json.loads(path.read_text(encoding="utf-8"))
        later = summary["format"] > names.FORMAT
        if not later:
            models = list(summary["models"])
            if "switchnet" not in summary["versions"] or not all(map(_is_model_name, models)):
                raise ValueError
            if summary["format"] == 1:
                summary["files"] = _format_1_listing(folder, models)
            if not all(map(_stays_inside, summary["files"])):
                raise ValueError
    except (ValueError, LookupError, TypeError) as error:
        raise DataError(f"{path} is damaged, or is not a run's. Restore it, or run it again.") from error
    if later:
        raise DataError(f"{folder} was written by a later switchnet. Upgrade to open it.")
    return summary


def summary_text(summary: dict[str, Any]) -> str:
    return json.dumps(summary, indent=2, allow_nan=False) + "\n"
