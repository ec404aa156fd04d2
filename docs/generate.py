"""Write the files that follow from the settings' declarations: `make generate`. A test fails if one is stale."""

from __future__ import annotations

from datetime import date
from pathlib import Path

from switchnet.models.recipes import PRESETS
from switchnet.options import Setting, declared, flag
from switchnet.runners.settings import GROUPS
from switchnet.strategies.terms import Terms

ROOT = Path(__file__).parents[1]

PAGE_OPENING = """\
# Settings

These are the options of `switchnet run`. Each is also a key of a `--config` TOML file, an axis of a sweep and a
keyword in Python, written with underscores. Flags win over the file, the file over the preset, and the preset over
these defaults. Paths in a file are relative to it.

```toml
data = "market"
model = ["switching", "momentum"]
start = 2015-01-01
cost_bps = 10
```
"""
PAGE_PRESETS = """\
## Presets

A preset sets the [training recipe](method.md#recipes) and these settings. When `--preset` replaces a file's own, the
file's settings that merely repeat the old preset go with it.

| Preset | Settings |
|---|---|"""
KEYWORDS_OPENING = '''\
"""The settings as keywords, for editors and type checkers. Written by `make generate`: do not edit."""

from __future__ import annotations

from datetime import date
from typing import Any, Literal, TypedDict

from switchnet.feeds.sources import Source
'''
ANY_OF_SEVERAL = ("model", "scores", "blend", "portfolio")
"""Settings that also take dicts or objects from Python."""


def _row(name: str, setting: Setting) -> str:
    option = f"{name}=" if name == "portfolio" else flag(name)  # a function can come only from Python
    return f"| `{option}` | {setting.shown_default} | {setting.help}{setting.shown_choices} |"


def settings_page() -> str:
    parts = [PAGE_OPENING]
    for title, group in GROUPS.items():
        rows = [_row(name, setting) for name, setting in declared(group).items()]
        parts += [f"## {title}", "", "| Option | Default | |", "|---|---|---|", *rows, ""]
    parts.append(PAGE_PRESETS)
    for name, preset in PRESETS.items():
        flags = [flag(key) if value is True else f"{flag(key)} {value}" for key, value in preset.terms.items()]
        if flags:
            parts.append(f"| `{name}` | `{' '.join(flags)}` |")
    return "\n".join(parts) + "\n"


def _annotation(name: str, setting: Setting) -> str:
    if name in ANY_OF_SEVERAL:
        return "Any"
    if setting.choices:
        return f"Literal[{', '.join(map(repr, setting.choices))}] | None".replace("'", '"')
    paths = "Source | list[Source]" if setting.many else "Source"
    return {Path: paths, date: "date | str", tuple: "str | list[str]"}.get(
        setting.kind, setting.kind.__name__
    ) + " | None"


def keywords_module() -> str:
    classes = [KEYWORDS_OPENING]
    for group in GROUPS.values():
        lines = [f"    {name}: {_annotation(name, setting)}\n" for name, setting in declared(group).items()]
        classes.append(f"class {group.__name__}Keywords(TypedDict, total=False):\n{''.join(lines)}")
    lists = "".join(f"    {name}: Any\n" for name in declared(Terms))
    classes.append(
        f'class TermsListsKeywords(TypedDict, total=False):\n    """Each is one value, or a list."""\n\n{lists}'
    )
    parents = ", ".join(f"{group.__name__}Keywords" for group in GROUPS.values())
    classes.append(f"class RunKeywords({parents}):\n    pass\n")
    for name, bases, keys in COMMANDS:
        own = "".join(f"    {key}: {_annotation(key, EVERY_SETTING[key])}\n" for key in keys)
        classes.append(f"class {name}Keywords({bases}, total=False):\n{own}")
    return "\n\n".join(classes)


EVERY_SETTING = {name: setting for group in GROUPS.values() for name, setting in declared(group).items()}
COMMANDS = (
    ("Check", "SourcesKeywords, UniverseKeywords", ["train_years"]),
    ("Stored", "SourcesKeywords", ["device"]),
    ("Orders", "StoredKeywords", ["scores"]),
    ("Replay", "StoredKeywords, TermsListsKeywords", ["end"]),
)
FILES = {ROOT / "docs/settings.md": settings_page, ROOT / "runners/keywords.py": keywords_module}

if __name__ == "__main__":
    for path, text in FILES.items():
        path.write_text(text(), encoding="utf-8")
