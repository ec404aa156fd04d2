"""Loading a class or an object from a user's file, with one digest of all the user's code that it brings in.

The digest names cached fits, ties a saved fit to its code, and tells a sweep whether a finished run still stands. So
the user's modules are always compiled afresh from their text: an earlier import, or a .pyc file written in the same
second as an edit, would run old code under a new digest.
"""

from __future__ import annotations

import hashlib
import inspect
import json
import sys
import sysconfig
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from switchnet.files import file_digest

_LIBRARY_FOLDERS = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


@dataclass(frozen=True, eq=False)
class UserCode:
    made: Any
    """The class, function or object."""
    digest: str
    files: dict[str, str] = field(default_factory=dict)
    """The digest of each of the user's files that was loaded, by its path."""
    module: ModuleType | None = None

    def matches(self, stored: str, written_in_format: int) -> bool:
        """Whether a saved model was fitted with this code."""
        if written_in_format == 1 and self.module is not None:
            return stored == _format_1_digest(self.module, set())
        return stored == self.digest


def load_definition(file: Path, name: str, try_out: Callable[[Any], None]) -> UserCode:
    """`try_out` uses it once, so that what it imports only when it is called counts too."""
    file = file.resolve()
    with _fresh_imports(file.parent) as loaded:
        title = f"switchnet_user_{file.stem}"
        spec = spec_from_file_location(title, file, loader=_FreshLoader(title, str(file), loaded))
        assert spec is not None and spec.loader is not None
        module = sys.modules[title] = module_from_spec(spec)
        spec.loader.exec_module(module)
        if name not in vars(module):
            raise LookupError(f"the file defines no {name}")
        try_out(vars(module)[name])
    files = {str(each.__file__): file_digest(Path(str(each.__file__))) for each in loaded}
    content = repr([*files.values(), *map(_plain_values, loaded)])
    return UserCode(vars(module)[name], hashlib.sha256(content.encode()).hexdigest(), files, module)


def _plain_values(module: ModuleType) -> dict[str, str]:
    """The module's numbers, texts and collections of them: it may have read them from a file of settings."""
    values = {}
    for name, value in vars(module).items():
        if not name.startswith("__"):
            with suppress(TypeError, ValueError):
                values[name] = json.dumps(value)
    return values


class _FreshLoader(SourceFileLoader):
    def __init__(self, name: str, path: str, loaded: list[ModuleType]) -> None:
        super().__init__(name, path)
        self._loaded = loaded

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)

    def exec_module(self, module: ModuleType) -> None:
        self._loaded.append(module)
        super().exec_module(module)


class _FreshFinder:
    """Finds modules as Python would, and gives the user's own a `_FreshLoader`."""

    def __init__(self) -> None:
        self.loaded: list[ModuleType] = []

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        specs = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, specs), None)
        if spec is not None and is_users(name, spec.origin):
            spec.loader = _FreshLoader(name, str(spec.origin), self.loaded)
        return spec


@contextmanager
def _fresh_imports(folder: Path) -> Iterator[list[ModuleType]]:
    """Yields the user's modules as they are loaded. Those that the user's program had imported are put back after."""
    earlier = {
        name: module
        for name, module in list(sys.modules.items())
        if type(module) is ModuleType and is_users(name, vars(module).get("__file__"))
    }
    for name in earlier:
        del sys.modules[name]
    finder = _FreshFinder()
    sys.meta_path.insert(0, finder)
    sys.path.insert(0, str(folder))
    sys.path_importer_cache.pop(str(folder), None)  # it may not list a file that was just saved
    try:
        yield finder.loaded
    finally:
        sys.path.remove(str(folder))
        sys.meta_path.remove(finder)
        for name, module in earlier.items():
            if name not in sys.modules or not isinstance(module.__loader__, _FreshLoader):
                sys.modules[name] = module


def is_users(name: str, file: str | None) -> bool:
    """Whether the module of that name and file is the user's own, and not a library's."""
    if not file or not file.endswith(".py") or file.startswith(_LIBRARY_FOLDERS):
        return False
    if name.partition(".")[0] in ("switchnet", "__main__", "__mp_main__"):
        return False
    depth = name.count(".") + (Path(file).name == "__init__.py")
    return not any(map(_holds_installed_packages, Path(file).parents[depth : depth + 1]))


@cache
def _holds_installed_packages(folder: Path) -> bool:
    return any(folder.glob("*.dist-info"))


def _format_1_digest(module: ModuleType, seen: set[str]) -> str:
    """As format 1 stored it: of the file, its constants, and the user's modules among its names."""
    file = vars(module).get("__file__")
    if not file or file in seen or (seen and file.startswith(_LIBRARY_FOLDERS)):
        return ""
    seen.add(file)
    values = {name: value for name, value in vars(module).items() if not name.startswith("__")}
    constants = {name: value for name, value in values.items() if isinstance(value, int | float | str | tuple)}
    imported = filter(None, map(inspect.getmodule, values.values()))
    parts = [repr(constants), *(_format_1_digest(other, seen) for other in imported)]
    return hashlib.sha256(Path(file).read_bytes() + "".join(parts).encode()).hexdigest()
