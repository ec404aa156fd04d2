import os

os.environ["OMP_NUM_THREADS"] = "1"  # before numpy and torch load: the tests run side by side, and idle threads spin

from contextlib import contextmanager

import pytest
from hypothesis import settings
from support import leave_sheets_blank

from switchnet.runners.run_folder import sheets

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")
_REAL = {"_pool": sheets._pool, "_draw": sheets._draw}


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SWITCHNET_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True, scope="session")
def real_sheets():
    """A tear sheet takes seconds, so they are left blank except within `with real_sheets():` and in other processes."""

    @contextmanager
    def really():
        with pytest.MonkeyPatch.context() as patch:
            for name, function in _REAL.items():
                patch.setattr(sheets, name, function)
            yield

    with pytest.MonkeyPatch.context() as patch:
        leave_sheets_blank(patch.setattr)
        yield really
