import pytest
from support import QUICK_FLAGS, cli, small_market, write_data


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    return write_data(small_market(), tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="session")
def finished(data, tmp_path_factory, real_sheets):
    """A run folder with switching and momentum, and what its command printed. Tests must not change it."""
    folder = tmp_path_factory.mktemp("runs") / "first"
    with real_sheets():
        result = cli(
            "run", "--data", data, "--model", "switching", "--model", "momentum", *QUICK_FLAGS, "--out", folder
        )
    assert result.exit_code == 0, result.output
    return folder, result.output


@pytest.fixture
def run_folder(finished):
    return finished[0]
