"""The docs' commands and the examples, run as a user would type them."""

import re
import runpy
import shlex
import shutil
import sys
from dataclasses import fields
from pathlib import Path

import pytest
from support import QUICK_FLAGS, cli

from switchnet.options import flag
from switchnet.runners.cli import main
from switchnet.runners.settings import Settings

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def commands(page):
    names = "|".join(main.commands)
    text = page.read_text().replace("python runners/run_backtest.py", "switchnet run")
    return [shlex.split(line, comments=True) for line in re.findall(rf"(?m)^ *switchnet ((?:{names})(?: .*)?)$", text)]


def test_the_commands_page_runs_from_top_to_bottom(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(data, "data")
    shutil.copytree(ROOT / "examples", "examples")
    grid = Path("examples/grid.toml")
    grid.write_text("data = '../data'\ntrain_years = 1\n" + grid.read_text())
    typed = commands(ROOT / "docs/commands.md")
    assert {words[0] for words in typed} == {"run", "replay", "compare", "audit", "orders", "sweep"}
    for words in typed:
        result = cli(*words, *(QUICK_FLAGS if words[0] == "run" else ()))
        assert result.exit_code == 0, result.output
        assert "--out" not in words or Path(words[words.index("--out") + 1]).exists()


def test_every_other_command_in_the_docs_has_real_options():
    typed = [words for page in PAGES for words in commands(page)]
    assert {words[0] for words in typed} == set(main.commands)
    for name, *options in typed:
        main.commands[name].make_context(name, options)


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            linked = page.parent / target if target else page
            assert linked.exists(), (page, target)
            assert not anchor or re.search(rf"(?im)^#+ {anchor.replace('-', '.')}$", linked.read_text()), anchor


def test_the_settings_page_follows_from_the_settings():
    page = (ROOT / "docs/settings.md").read_text()
    for setting in fields(Settings):
        default = setting.default
        shown = (
            ""
            if default is None or default == ()
            else f"{default:g}"
            if type(default) is float
            else str(default).lower()
        )
        choices = f" One of: {', '.join(setting.metadata['choices'])}." if setting.metadata["choices"] else ""
        assert f"| `{flag(setting.name)}` | {shown} | {setting.metadata['help']}{choices} |" in page


@pytest.mark.parametrize(("script", "printed"), [("python_api.py", "rank_ic"), ("own_cerebro.py", "rebalance")])
def test_the_examples_run(script, printed, run_folder, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [script, str(run_folder / "switching")])
    runpy.run_path(str(ROOT / "examples" / script), run_name="__main__")
    assert printed in capsys.readouterr().out
