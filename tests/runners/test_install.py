"""Installed away from the checkout, beside a user's own folders of the same names."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def call(*words, **options):
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def install(source, tmp_path):
    """Returns where it went, and how to call it from a folder that has a `models` of the user's own."""
    copy, site, work = tmp_path / "source", tmp_path / "site", tmp_path / "work"
    shutil.copytree(ROOT, copy, symlinks=True, ignore=shutil.ignore_patterns(".*", "runs", "build", "*.egg-info"))
    if source == "wheel":
        call(sys.executable, "-m", "build", "--no-isolation", "--skip-dependency-check", copy)  # by way of the sdist
        (package,) = copy.glob("dist/*.whl")
    else:
        git = "git", "-C", copy, "-c", "user.name=test", "-c", "user.email=test@example.com"
        for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Test"]):
            call(*git, *words)
        package = f"git+{copy.as_uri()}"
    offline = "--no-deps", "--no-index", "--no-build-isolation", "--no-compile"
    call(sys.executable, "-m", "pip", "install", *offline, "--target", site, package)
    shutil.rmtree(copy)
    (work / "models").mkdir(parents=True)
    (work / "models/__init__.py").write_text("raise ImportError('the user\\'s own package')")
    place = {"cwd": work, "env": os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (work, site)))}}
    assert call(sys.executable, "-c", "import switchnet.models as m; print(m.__file__)", **place).startswith(str(site))
    return site, place


def test_an_install_from_git_holds_every_module_and_template(tmp_path):
    site, _ = install("git", tmp_path)
    for folder in ("feeds", "models", "strategies", "reports", "runners"):
        for path in (ROOT / folder).rglob("*.*"):
            assert path.suffix == ".pyc" or (site / "switchnet" / path.relative_to(ROOT)).exists(), path


def test_an_installed_wheel_runs_on_the_simulated_market(tmp_path):
    site, place = install("wheel", tmp_path)
    work = place["cwd"]
    printed = call(site / "bin/switchnet", "run", "--model", "linear", "--steps", 20, "--start", "2019-01-01", **place)
    assert "SIMULATED" in printed
    assert json.loads((work / "runs/simulated/summary.json").read_text())["simulated"]
    for page in ("report.html", "linear/tearsheet.html"):
        assert "simulated" in (work / "runs/simulated" / page).read_text().lower()
