"""Trained members as safetensors, which hold no code."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Sequence

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from switchnet.models.neural.trainer import Trained

_CHECKSUM = "checksum"


def _checksum(tensors: dict[str, Tensor]) -> Tensor:
    digest = hashlib.sha256()
    for name, tensor in sorted(tensors.items()):
        digest.update(name.encode() + tensor.flatten().view(torch.uint8).numpy().tobytes())
    return torch.tensor(list(digest.digest()), dtype=torch.uint8)


def to_bytes(members: Sequence[Trained]) -> bytes:
    tensors: dict[str, Tensor] = {}
    for slot, member in enumerate(members):
        tensors |= {f"{slot}/state/{name}": value for name, value in member.state.items()}
        tensors |= {f"{slot}/extra/scaler": member.scaler, f"{slot}/extra/curve": member.curve}
    return save(tensors | {_CHECKSUM: _checksum(tensors)})


def from_bytes(content: bytes) -> list[Trained]:
    """Raises ValueError if the content is damaged."""
    try:
        tensors = load(content)
    except SafetensorError as error:
        raise ValueError(error) from error
    stored = tensors.pop(_CHECKSUM, None)  # format 1 has none
    if stored is not None and not torch.equal(stored, _checksum(tensors)):
        raise ValueError("its checksum is wrong")
    parts: dict[tuple[int, str], dict[str, Tensor]] = defaultdict(dict)
    for key, value in tensors.items():
        slot, part, name = key.split("/", 2)
        parts[int(slot), part][name] = value
    return [Trained(parts[slot, "state"], **parts[slot, "extra"]) for slot in range(len(parts) // 2)]
