"""Choosing the device, and keeping results independent of the number of cores."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import torch

from switchnet.errors import SettingsError


def choose_device(name: str) -> torch.device:
    """`auto` takes CUDA if there is a GPU, and else the CPU. A device that was asked for by name is never replaced."""
    if name in ("auto", "cuda") and torch.cuda.is_available():
        return torch.device("cuda", torch.cuda.current_device())
    if name in ("auto", "cpu"):
        return torch.device("cpu")
    raise SettingsError(f"--device is {name}, but torch {torch.__version__} finds no such device. Use auto or cpu.")


def describe(device: torch.device) -> str:
    """Whatever about the device and its libraries changes how sums are rounded."""
    hardware = f"cpu ({torch.backends.cpu.get_cpu_capability()})"
    if device.type == "cuda":
        precision = "TF32" if torch.backends.cuda.matmul.fp32_precision == "tf32" else "float32"
        hardware = f"cuda ({torch.cuda.get_device_name(device)}, {precision})"
    return f"torch {torch.__version__} on {hardware}"


def own_random_state() -> AbstractContextManager[None]:
    """Puts torch's generators back as the caller had them."""
    return torch.random.fork_rng(devices=[torch.cuda.current_device()] if torch.cuda.is_initialized() else [])


@contextmanager
def one_thread() -> Iterator[None]:
    """Run each torch operation on one thread: split over several, its sums would round differently."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
