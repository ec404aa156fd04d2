"""Errors that the user can mend. The command line prints their message alone and exits with 2.

Messages are written with the command line's flags. Anywhere else they read with Python's names for the settings.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

WORDS: set[tuple[str, str]] = set()
"""Each setting with each word that it may be, such as ("device", "cpu"). Declaring a setting fills this in."""
_COMMAND_OR_FLAG = re.compile(
    r"""
    (?P<command> \b (?:switchnet\ [a-z]+ | pip\ install) (?:\ \S*[^\s,.;])+ )
    | (?<![\w/-]) --(?P<flag> [a-z]+ (?:-[a-z]+)* )
      (?:\ (?: '?(?P<text> \d{4}-\d\d-\d\d | [\w.]+=(?:[\w*./]*[\w*])? )'?
            | (?P<number> -?\d+ (?:\.\d+)? (?!,?\d) )
            | (?P<word> [a-z]+\b ) ) )?
    """,
    re.VERBOSE,
)
_on_the_command_line = ContextVar("on_the_command_line", default=False)


def _keyword(found: re.Match[str]) -> str:
    if found["command"]:
        return found[0]
    name, word = found["flag"].replace("-", "_"), found["word"] or ""
    if found["number"]:
        return f"{name}={found['number']}"
    if found["text"] or (name, word) in WORDS:
        return f'{name}="{found["text"] or word}"'
    return f"`{name}` {word}".rstrip()


def in_python(text: str) -> str:
    """With keywords in place of flags.

    >>> in_python("Use --min-price 0.5 or --end 2016-01-31, or give --sectors too. See: switchnet run --help")
    'Use min_price=0.5 or end="2016-01-31", or give `sectors` too. See: switchnet run --help'
    >>> print(in_python("Say --columns 'adj_close=*', or --columns close=HEADER."))
    Say columns="adj_close=*", or columns="close=HEADER".
    """
    return _COMMAND_OR_FLAG.sub(_keyword, text)


@contextmanager
def on_the_command_line() -> Iterator[None]:
    before = _on_the_command_line.set(True)
    try:
        yield
    finally:
        _on_the_command_line.reset(before)


class InputError(ValueError):
    """Bad data or settings. The message says what, where and what to do."""

    def __str__(self) -> str:
        return super().__str__() if _on_the_command_line.get() else in_python(super().__str__())


class DataError(InputError):
    """A file or table that cannot be used as it is."""


class SettingsError(InputError):
    """A setting that is unknown, out of range or impossible on this data."""
