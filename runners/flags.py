"""Declared settings as flags, and a `--help` that lists them by their group."""

from __future__ import annotations

from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Any

import click

from switchnet.options import Options, declared, flag, setting_names
from switchnet.runners.settings import GROUPS, Settings

_METAVARS = {Path: "PATH", date: "DATE", int: "N", float: "X"}
_PYTHON_ONLY = ("portfolio",)
_OWN = "Options"
_HEADINGS = {name: heading for heading, group in GROUPS.items() for name in declared(group)}


class _SettingFlag(click.Option):
    """As against an option that a command has of its own."""


class Command(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {heading: [] for heading in (_OWN, *GROUPS)}
        for each in self.get_params(ctx):
            if isinstance(each, click.Option) and (row := each.get_help_record(ctx)):
                sections[_HEADINGS[str(each.name)] if isinstance(each, _SettingFlag) else _OWN].append(row)
        for heading, rows in sections.items():
            if rows:
                with formatter.section(heading):
                    formatter.write_dl(rows)


def _flag(name: str, repeatable: bool, show_default: bool) -> Callable[[Any], Any]:
    """It defaults to None, which means that it was not given."""
    setting = declared(Settings)[name]
    if setting.kind is bool:
        return click.option(f"{flag(name)}/--no-{flag(name)[2:]}", cls=_SettingFlag, default=None, help=setting.help)
    default = f"  [default: {setting.shown_default}]" if show_default and setting.shown_default else ""
    plain_type = setting.kind if setting.kind in (int, float) else str
    return click.option(
        flag(name),
        cls=_SettingFlag,
        type=click.Choice(setting.choices) if setting.choices else plain_type,
        metavar=_METAVARS.get(setting.kind),
        multiple=repeatable or setting.many or setting.kind is tuple,
        callback=lambda context, parameter, value: None if value == () else value,
        help=setting.help + default,
    )


def settings(*wanted: type[Options] | str, repeatable: bool = False, inherited: bool = False) -> Callable[[Any], Any]:
    """Flags for groups of settings and single ones. `inherited` ones default to a run's or a preset's own."""

    def decorate(command: Any) -> Any:
        for name in reversed(setting_names(*wanted)):
            if name not in _PYTHON_ONLY:
                command = _flag(name, repeatable, not inherited)(command)
        return command

    return decorate
