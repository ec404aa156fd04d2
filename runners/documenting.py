"""What `help()` shows of a function that takes settings as keywords."""

from __future__ import annotations

import inspect
import textwrap
from collections.abc import Callable
from typing import Any, TypeVar, get_args

from switchnet.errors import in_python
from switchnet.options import declared
from switchnet.runners.settings import Settings

Function = TypeVar("Function", bound=Callable[..., Any])


def lists_settings(function: Function) -> Function:
    """Spell out its `**settings: Unpack[Keywords]` in its signature and its docstring."""
    signature = inspect.signature(function)
    *named, rest = signature.parameters.values()
    (keywords,) = get_args(eval(rest.annotation, function.__globals__))
    settings = {name: each for name, each in declared(Settings).items() if name in keywords.__annotations__}
    added = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in settings]
    vars(function)["__signature__"] = signature.replace(parameters=[*named, *added])
    lines = [f"{name}: {in_python(setting.described)}" for name, setting in settings.items()]
    listing = "\n".join(textwrap.fill(line, 110, subsequent_indent="    ") for line in lines)
    function.__doc__ = f"{inspect.getdoc(function)}\n\nSettings, for which None means not given:\n\n{listing}"
    return function
