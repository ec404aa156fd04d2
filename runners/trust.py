"""Which files of model code may be run on a stored run's word: only those that this user has already run.

A run folder may come from anyone, and its settings can name any file.
"""

from __future__ import annotations

import hashlib
from pathlib import Path

from switchnet.errors import SettingsError
from switchnet.files import cache_folder, write_text
from switchnet.models.recipes import split_model
from switchnet.runners.settings import Settings


def _receipt(file: Path) -> Path:
    return cache_folder() / "trusted" / hashlib.sha256(bytes(file.resolve()) + file.read_bytes()).hexdigest()


def remember(settings: Settings) -> None:
    for file, _ in map(split_model, settings.networks.values()):
        if file is not None:
            write_text(_receipt(file), "")


def require_trust(model: str) -> None:
    file, name = split_model(model)
    if file is not None and not (file.is_file() and _receipt(file).exists()):
        raise SettingsError(
            f"The run names the code in {file}, which is missing, changed or new to this user. "
            f"If you trust it, name it yourself: --model FILE.py:{name}."
        )
