"""Every name in a run folder. A saved model's own files are named in `models.manifest`."""

from pathlib import Path

from switchnet.models.manifest import FIT, GIVEN, MANIFEST

FORMAT = 2
SUMMARY, SETTINGS, REPORT, MARKET = "summary.json", "settings.toml", "report.html", "market.csv"
RUN_FILES = (SUMMARY, SETTINGS, REPORT, MARKET)

SCORES, TEARSHEET, DROPPED = "scores.parquet", "tearsheet.html", "dropped.csv"
ALWAYS_WRITTEN = ("returns", "weights", "fills", "signal")
_WHERE_THEY_APPLY = ("sectors", "mask", "seeds", "training")
SINCE_FORMAT_2 = ("stocks", "drawdowns", "impact", "decay", "importance")
TABLES = {name: f"{name}.csv" for name in (*ALWAYS_WRITTEN, *_WHERE_THEY_APPLY, *SINCE_FORMAT_2)}
"""The file of each table of a `ModelResult`."""
BY_DATE = ("returns", "signal", "mask", "impact")
SAVED_MODEL = (MANIFEST, GIVEN, FIT.format("*"))
MODEL_FILES = (*TABLES.values(), SCORES, TEARSHEET, DROPPED, *SAVED_MODEL)
"""Patterns for all that a model's folder may hold."""

LOCK, STAGING = ".lock", ".new-run"
SETTINGS_HEADER = "# A switchnet run. Repeat it with: switchnet run --config settings.toml"
INFERRED = "inferred"
"""The table in settings.toml that repeats the values which the data decided, and not the user."""


def page_path(out: str | Path) -> Path:
    """`out` is an .html file, or a folder for one."""
    return Path(out) if Path(out).suffix.lower() in (".html", ".htm") else Path(out) / REPORT
