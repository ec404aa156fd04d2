"""Objects that a user passes from Python, such as an estimator made in a notebook.

Settings are text, and a run folder holds no pickles. So an object is given a label, made from a digest of its code and
its values, and the label is what is stored. A frozen copy is what runs. It is kept in this process and in the
user's own cache folder, from which later commands of the same user can take it.
"""

from __future__ import annotations

import dis
import hashlib
import io
import pickle
import re
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from switchnet import cache
from switchnet.errors import SettingsError
from switchnet.models.own.files import is_users
from switchnet.models.own.frozen import MEMOISED, defined_in, freeze, is_own, is_users_module

LABEL = re.compile(r"python:[0-9a-f]{24}")
_ADDED_TO_A_CLASS = re.compile(r"__.*|_abc_.*|set_\w+_request")
"""By Python or scikit-learn, some of them only once the class has been used or pickled."""
_held: dict[str, Any] = {}


def _place(label: str) -> Path:
    return cache.cache_folder() / "objects" / label.partition(":")[2]


def label_of(thing: object) -> str:
    """Keep the object as it is now, and name it."""
    try:
        frozen, description = freeze(thing), io.BytesIO()
        copy = pickle.loads(frozen)
        _Describer(description).dump(copy)
    except Exception as error:  # what cannot be pickled may raise anything
        raise SettingsError(
            f"{thing!r} cannot be copied: {error}. Let it hold no open file, connection or lock, nor use one by name."
        ) from error
    label = f"python:{hashlib.sha256(description.getbuffer()).hexdigest()[:24]}"
    _held[label] = copy
    cache.keep(_place(label), frozen)
    return label


def labelled(label: str, remedy: str) -> Any:
    """The object. `remedy` says how to pass it again."""
    if label not in _held and (content := cache.recall(_place(label))):
        with suppress(Exception):  # it may need another Python, or a library that is gone
            _held[label] = pickle.loads(content)
    if label not in _held:
        raise SettingsError(f"The run used an object that was made in Python, and a run holds no code. {remedy}")
    return _held[label]


def named_in(text: str) -> dict[str, bytes]:
    """The objects whose labels are in `text`, for another process to `hold`."""
    return {label: freeze(labelled(label, "Pass it again.")) for label in LABEL.findall(text)}


def hold(objects: dict[str, bytes]) -> None:
    _held.update({label: pickle.loads(frozen) for label, frozen in objects.items()})


def _names_in(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names_in(inner) for inner in code.co_consts if isinstance(inner, CodeType)))


def _imported_by(code: CodeType) -> list[bytes]:
    """The text of each of the user's modules that the code imports when it is called."""
    texts = []
    for name in (step.argval for step in dis.get_instructions(code) if step.opname == "IMPORT_NAME"):
        with suppress(ImportError, ValueError):
            if (spec := find_spec(name)) and is_users(name, spec.origin):
                texts.append(Path(str(spec.origin)).read_bytes())
    return texts


class _Describer(pickle.Pickler):
    """Writes bytes that are the same in any process, and differ whenever the object would behave differently.

    Pickle gives a class or a function by name alone. Here the user's own are given by their code, and by the values
    of the globals that the code names. The bytes are only ever digested.
    """

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, protocol=5)
        self._seen: dict[int, tuple[int, object]] = {}

    def persistent_id(self, thing: Any) -> object:
        if type(thing) is str:  # pickle would refer back to an equal text only if it is the very same object
            return thing.encode(errors="surrogatepass") + b"text"
        if isinstance(thing, set | frozenset):
            return "set", sorted(map(repr, thing))
        if isinstance(thing, CodeType):
            names = [*thing.co_names, *thing.co_varnames]
            return [thing.co_code, thing.co_exceptiontable, list(thing.co_consts), names, _imported_by(thing)]
        if isinstance(thing, property):
            return [thing.fget, thing.fset]
        if isinstance(thing, staticmethod | classmethod):
            return [thing.__func__]
        if isinstance(thing, MEMOISED) and is_own(thing):
            return [thing.__wrapped__]
        if isinstance(thing, ModuleType):
            return self._definition(thing) if is_users_module(thing) else [thing.__name__]
        if isinstance(thing, type | FunctionType) and (is_own(thing) or "<" in thing.__qualname__):
            return self._definition(thing)
        return None

    def _definition(self, thing: type | FunctionType | ModuleType) -> list[object]:
        if id(thing) in self._seen:
            return [self._seen[id(thing)][0]]
        self._seen[id(thing)] = len(self._seen), thing
        if isinstance(thing, ModuleType):
            return [defined_in(thing)]
        if isinstance(thing, type):
            own = {
                name: value
                for name, value in sorted(vars(thing).items())
                if isinstance(value, FunctionType) or not _ADDED_TO_A_CLASS.fullmatch(name)
            }
            return [thing.__name__, list(thing.__bases__), own]
        used = sorted(_names_in(thing.__code__) & thing.__globals__.keys()) if is_own(thing) else []
        closed_over = [cell.cell_contents for cell in thing.__closure__ or ()]
        values = [thing.__globals__[name] for name in used]
        return [thing.__code__, thing.__defaults__, thing.__kwdefaults__, closed_over, values, vars(thing)]
