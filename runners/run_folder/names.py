"""Every name in a run folder. A saved model's own files are named in `models.manifest`."""

from pathlib import Path

from switchnet.models.manifest import FIT, GIVEN, MANIFEST

FORMAT = 2
SUMMARY, SETTINGS, REPORT, MARKET = "summary.json", "settings.toml", "report.html", "market.csv"
RUN_FILES = (SUMMARY, SETTINGS, REPORT, MARKET)

SCORES, TEARSHEET, DROPPED = "scores.parquet", "tearsheet.html", "dropped.csv"
TABLES = {
    name: f"{name}.csv" for name in ("returns", "weights", "fills", "signal", "sectors", "mask", "seeds", "training")
}
"""The file of each table of a `ModelResult`."""
BY_DATE = ("returns", "signal", "mask")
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
