from unittest.mock import patch

import pytest
from support import QUICK_FLAGS, cli, small_market, write_data

from switchnet.reports.run import page

_WHOLE_PAGE = {name: vars(page)[name] for name in ("_QUESTIONS", "_APPENDIX")}


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    return write_data(small_market(), tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="module")
def short_pages():
    """Reports stop after the verdict and its tests. The other sections take longer than a small run does."""
    with patch.multiple(page, **dict.fromkeys(_WHOLE_PAGE, ())):
        yield


@pytest.fixture
def whole_pages():
    with patch.multiple(page, **_WHOLE_PAGE):
        yield


@pytest.fixture(scope="session")
def finished(data, tmp_path_factory, real_sheets):
    """A run folder with switching and momentum, and what its command printed. Tests must not change it."""
    folder = tmp_path_factory.mktemp("runs") / "first"
    with real_sheets(), patch.multiple(page, **_WHOLE_PAGE):
        result = cli(
            "run", "--data", data, "--model", "switching", "--model", "momentum", *QUICK_FLAGS, "--out", folder
        )
    assert result.exit_code == 0, result.output
    return folder, result.output


@pytest.fixture
def run_folder(finished):
    return finished[0]
