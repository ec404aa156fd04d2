"""Which files of model code may be run on a stored run's word: only those that this user has already run, unchanged.

A run folder may come from anyone, and its settings can name any file.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from switchnet.cache import cache_folder
from switchnet.errors import SettingsError
from switchnet.files import file_digest, write_text
from switchnet.models.registry import Model


def _receipt(file: Path) -> Path:
    return cache_folder() / "trusted" / hashlib.sha256(bytes(file.resolve())).hexdigest()


def remember(model: Model, code_files: Mapping[str, str]) -> None:
    if model.file is not None:
        with suppress(OSError):  # without a receipt, the user is asked to name the file again
            write_text(_receipt(model.file), json.dumps(dict(code_files)))


def _is_trusted(file: Path) -> bool:
    try:
        files = json.loads(_receipt(file).read_bytes())
        return all(file_digest(Path(path)) == digest for path, digest in files.items())
    except (OSError, ValueError):
        return False


def require_trust(model: Model) -> None:
    if model.file is not None and not _is_trusted(model.file):
        raise SettingsError(
            f"The run names the code in {model.file}, which is missing, changed or new to this user. "
            f"If you trust it, name it yourself: --model FILE.py:{model.name}."
        )
