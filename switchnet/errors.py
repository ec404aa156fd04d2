"""Errors that the user can mend. The command line prints their message alone and exits with 2."""


class InputError(ValueError):
    """Bad data or settings. The message says what, where and what to do."""


class DataError(InputError):
    """A file or table that cannot be used as it is."""


class SettingsError(InputError):
    """A setting that is unknown, out of range or impossible on this data."""
