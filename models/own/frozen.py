"""Pickles that hold the user's code itself, with the values of the globals that it names, as they were at that moment.

Plain pickle gives a class by its name, so a cell that is run again, or a file that is edited, would change what an old
run does. These are read back as copies, which share nothing with the user's own classes.
"""

from __future__ import annotations

import functools
import io
import sys
from contextlib import ExitStack
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from switchnet.models.own.files import is_users

MEMOISED = type(functools.cache(len))


def is_users_module(thing: object) -> bool:
    return isinstance(thing, ModuleType) and is_users(thing.__name__, vars(thing).get("__file__"))


def is_own(definition: Any) -> bool:
    """Whether a class or a function is the user's, and not a library's."""
    name = definition.__module__ or "__main__"
    return name == "__main__" or name not in sys.modules or is_users_module(sys.modules[name])


def defined_in(module: ModuleType) -> dict[str, Any]:
    return {name: value for name, value in vars(module).items() if not name.startswith("__")}


def freeze(thing: object) -> bytes:
    """For `pickle.loads`."""
    content = io.BytesIO()
    with ExitStack() as registered:
        _Freezer(content, registered).dump(thing)
    return content.getvalue()


class _Freezer(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO, registered: ExitStack) -> None:
        super().__init__(file)
        self._registered = registered

    def reducer_override(self, thing: Any) -> Any:
        if is_users_module(thing):
            return ModuleType, (thing.__name__,), defined_in(thing) | {"__file__": thing.__file__}
        if isinstance(thing, MEMOISED) and is_own(thing):
            return functools.cache, (thing.__wrapped__,)
        if isinstance(thing, type | FunctionType):
            self._by_value(sys.modules.get(thing.__module__))
        reduced = super().reducer_override(thing)
        if isinstance(thing, type) and reduced is not NotImplemented and len(reduced) > 2:
            # By this id, cloudpickle would find the user's own class again, and write the old methods into it.
            make, (*arguments, _tracking_id, extra), *state = reduced
            return make, (*arguments, None, extra), *state
        return reduced

    def _by_value(self, module: Any) -> None:
        if is_users_module(module) and module.__name__ not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(module)
            self._registered.callback(cloudpickle.unregister_pickle_by_value, module)
