"""The rule for files that a command writes outside a run folder.

A command may replace what the same command wrote, if it is unchanged. It replaces anything else only when asked, and
never an input or a file of a finished run. It knows its own files by receipts in a hidden folder beside them.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from switchnet.errors import SettingsError
from switchnet.files import atomic, file_digest, write_text
from switchnet.runners.run_folder.claiming import own_files, refuse_files_as_folders, refuse_inputs

RECEIPTS = ".switchnet"
Result = TypeVar("Result")


def _receipt(path: Path) -> Path:
    return path.parent / RECEIPTS / f"{path.name}.receipt"


@dataclass(frozen=True)
class Output:
    command: str
    overwrite: bool = False
    inputs: Sequence[Path] = ()

    def _line(self, path: Path) -> str:
        return f"{self.command} {file_digest(path)}"

    def wrote(self, path: Path) -> bool:
        receipt = _receipt(path)
        return path.is_file() and receipt.is_file() and self._line(path).encode() in receipt.read_bytes().splitlines()

    def check(self, path: Path) -> None:
        """Refuse a path that may not be written. Call it before the work, too."""
        refuse_files_as_folders(path, path.parent)
        refuse_inputs(path, [path], self.inputs)
        if path.is_dir():
            raise SettingsError(f"{path} is a folder. Name a file.")
        real = path.resolve()
        for folder in real.parents[:2]:
            if real.relative_to(folder).as_posix() in own_files(folder):
                raise SettingsError(f"{path} is part of the finished run {folder}. Name another file.")
        if path.exists() and not self.overwrite and not self.wrote(path):
            raise SettingsError(
                f"{path} was not written by {self.command}, or has changed since. Name another, or add --overwrite."
            )

    def write(self, path: Path, writer: Callable[[Path], Result]) -> Result:
        """`writer` is given a scratch file beside `path`, which takes its place once it is whole."""
        self.check(path)
        lines = [self._line(path)] if self.wrote(path) else []
        with atomic(path) as scratch:
            result = writer(scratch)
            # Both versions are on the receipt, so that a kill on either side of the move leaves a file known as ours.
            write_text(_receipt(path), "\n".join([*lines, self._line(scratch)]))
        return result

    def remove(self, path: Path) -> None:
        """Remove the file if this command wrote it."""
        if self.wrote(path):
            path.unlink()
            _receipt(path).unlink()
