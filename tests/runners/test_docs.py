"""The docs' commands and the examples, run as a user would type them."""

import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from support import cli

from switchnet.runners.cli import main

pytestmark = pytest.mark.usefixtures("short_pages")
ROOT = Path(__file__).parents[2]
SHORT = ["--train-years", 1, "--steps", 5, "--ensemble", 1, "--start", "2017-01-01"]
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
    quick = "data = '../data'\ntrain_years = 1\nensemble = 1\nstart = 2017-01-01\n"
    grid.write_text(quick + grid.read_text().replace("steps = 500", "steps = 5"))
    typed = commands(ROOT / "docs/commands.md")
    assert {words[0] for words in typed} == {"run", "replay", "compare", "audit", "orders", "sweep"}
    for words in typed:
        result = cli(*words, *(SHORT if words[0] == "run" else ()))
        assert result.exit_code == 0, result.output
        assert "--out" not in words or Path(words[words.index("--out") + 1]).exists()


def test_every_other_command_in_the_docs_has_real_options():
    typed = [words for page in PAGES for words in commands(page)]
    assert {words[0] for words in typed} == set(main.commands)
    for name, *options in typed:
        main.commands[name].make_context(name, options)


def test_help_lists_the_settings_under_the_headings_of_their_page():
    page = (ROOT / "docs/settings.md").read_text().partition("## Presets")[0]
    listed = re.findall(r"(?m)^## (.*)|^\| `(--[a-z-]+)`", page)
    shown = re.findall(r"(?m)^(\w.*):$|^  (--[a-z-]+)", cli("run", "--help").output)
    assert shown[shown.index(("Data", "")) :] == listed


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            linked = page.parent / target if target else page
            assert linked.exists(), (page, target)
            headings = re.findall(r"(?m)^#+ (.*)$", linked.read_text().lower()) if anchor else []
            assert anchor in ["", *(re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings)], page


def test_the_generated_files_follow_from_the_settings():
    for path, text in runpy.run_path(str(ROOT / "docs/generate.py"))["FILES"].items():
        assert path.read_text() == text(), "Run: make generate"


def test_every_page_and_file_that_the_code_or_the_docs_name_exists():
    folders = "feeds|models|strategies|reports|runners|benchmarks|examples|docs|tests"
    code = [path for folder in folders.split("|") for path in (ROOT / folder).rglob("*.*") if "tests" not in path.parts]
    for path in [*PAGES, ROOT / "CHANGELOG.md", *(path for path in code if path.suffix in (".py", ".html", ".toml"))]:
        text = path.read_text()
        for named in re.findall(rf"(?<![\w/.-])(?:{folders})/[\w/]+\.(?:py|md|toml|ipynb)\b", text):
            assert (ROOT / named).exists(), (path, named)
        for page in re.findall(r"(?<![\w/.-])[a-z-]+\.md\b", text):
            assert (ROOT / "docs" / page).exists(), (path, page)


@pytest.mark.parametrize(("script", "printed"), [("python_api.py", "rank_ic"), ("own_cerebro.py", "rebalance")])
def test_the_examples_run(script, printed, run_folder, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [script, str(run_folder / "switching")])
    runpy.run_path(str(ROOT / "examples" / script), run_name="__main__")
    assert printed in capsys.readouterr().out
