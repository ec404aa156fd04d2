"""model.json, a stored format: what a saved model is, and which files beside it hold its fits."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from switchnet.errors import DataError
from switchnet.models.registry import FORMULA, NETWORK, SCORES, TABLE

MANIFEST, GIVEN, FIT = "model.json", "given.parquet", "fit-{}"
"""The manifest, a user's table of scores, and each fit's file without its ending."""
FORMAT = 2

Manifest = dict[str, Any]


def manifest_text(manifest: Manifest) -> str:
    return json.dumps({"format": FORMAT, **manifest}, indent=2) + "\n"


def read_manifest(folder: Path) -> Manifest:
    """In today's format, whichever it was written in."""
    try:
        manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
        written_in = int(manifest["format"])
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise DataError(f"{folder} holds no readable {MANIFEST}. Name a model's folder, as RUN/NAME.") from error
    if written_in > FORMAT:
        raise DataError(f"{folder} was written by a later switchnet. Upgrade to open it.")
    return _from_format_1(manifest) if written_in == 1 else manifest


def _from_format_1(old: Manifest) -> Manifest:
    kind = {SCORES: TABLE, "momentum": FORMULA, "reversal": FORMULA}.get(old["name"], NETWORK)
    new = old | {"kind": kind.name, "source": old["name"], "made_with": "switchnet 0.1.0"}
    if kind is NETWORK:
        renamed = {"literal_inputs": "paper_inputs", "rate": "learning_rate", "memory": "beta2"}
        recipe = {renamed.get(key, key): value for key, value in old["recipe"].items()} | {"width": 33}
        inputs = {"paper_inputs": recipe["paper_inputs"], "stock": ["returns", "january"], "market": ["variance"]}
        new |= {"recipe": recipe, "inputs": inputs, "code": old["source"]}
    return new
