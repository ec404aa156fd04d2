"""Fitted members on disk, as safetensors, which hold no code. The cache names each by what decided its weights."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from switchnet.files import atomic, cache_folder
from switchnet.models.neural.trainer import Trained

_TRAINING_CODE = ("batches.py", "custom.py", "layers.py", "networks.py", "trainer.py")


def write_members(path: Path, members: Sequence[Trained]) -> None:
    tensors: dict[str, Tensor] = {}
    for slot, member in enumerate(members):
        tensors |= {f"{slot}/state/{name}": value for name, value in member.state.items()}
        tensors |= {f"{slot}/extra/scaler": member.scaler, f"{slot}/extra/curve": member.curve}
    with atomic(path) as scratch:
        scratch.write_bytes(save(tensors))


def read_members(path: Path) -> list[Trained]:
    parts: dict[tuple[int, str], dict[str, Tensor]] = defaultdict(dict)
    for key, value in load(path.read_bytes()).items():
        slot, part, name = key.split("/", 2)
        parts[int(slot), part][name] = value
    return [Trained(parts[slot, "state"], **parts[slot, "extra"]) for slot in range(len(parts) // 2)]


@cache
def _code() -> str:
    source = b"".join(Path(__file__).with_name(name).read_bytes() for name in _TRAINING_CODE)
    versions = torch.__version__, torch.backends.cpu.get_cpu_capability(), np.__version__
    return hashlib.sha256(source + repr(versions).encode()).hexdigest()


def entry(*causes: object) -> Path:
    """Where the member with these causes is kept."""
    return cache_folder() / "fits" / f"{hashlib.sha256(repr((_code(), causes)).encode()).hexdigest()}.safetensors"


def recall(path: Path) -> Trained | None:
    """None if the entry is absent or damaged, in which case it is fitted again."""
    try:
        return read_members(path)[0]
    except (FileNotFoundError, SafetensorError):
        return None
