"""What jobs in a row on the same data can share."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

Value = TypeVar("Value")


class Memo:
    """Keeps the newest value of each kind, so that jobs which differ only in later steps share the earlier ones."""

    def __init__(self) -> None:
        self._slots: dict[Hashable, tuple[object, Any]] = {}

    def get(self, kind: Hashable, key: object, compute: Callable[[], Value]) -> Value:
        if kind not in self._slots or self._slots[kind][0] != key:
            self._slots.pop(kind, None)  # free the old value first
            self._slots[kind] = key, compute()
        return self._slots[kind][1]
