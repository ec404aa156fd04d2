"""How long work tells its caller where it is."""

from collections.abc import Callable

Track = Callable[[str, int], Callable[[int], None]]
"""Announces a long job by its name and size, and returns the function that is told of each piece done."""


def silent(job: str, size: int) -> Callable[[int], None]:
    return lambda done: None
