"""Choosing the device, and keeping results independent of the number of cores."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from switchnet.errors import SettingsError


def choose_device(name: str) -> torch.device:
    """`auto` takes a GPU if there is one. A device that was asked for by name is never replaced."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if name == "auto":
        name = next(kind for kind, found in present.items() if found)
    if not present.get(name):
        raise SettingsError(f"--device is {name}, but torch {torch.__version__} finds no such device. Use auto or cpu.")
    return torch.device(name)


@contextmanager
def one_thread() -> Iterator[None]:
    """Run each torch operation on one thread: split over several, its sums would round differently."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
