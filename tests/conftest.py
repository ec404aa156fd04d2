from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from hypothesis import settings

from switchnet.runners.run_folder import sheets

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")
_REAL = {"_pool": sheets._pool, "_draw": sheets._draw}


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SWITCHNET_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


def _draw_blank(path, *_):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("A blank tear sheet")


@pytest.fixture(autouse=True, scope="session")
def real_sheets():
    """A tear sheet takes seconds, so they are left blank except within `with real_sheets():` and in other processes."""

    @contextmanager
    def really():
        with pytest.MonkeyPatch.context() as patch:
            for name, function in _REAL.items():
                patch.setattr(sheets, name, function)
            yield

    with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor(1) as pool:
        patch.setattr(sheets, "_pool", lambda: pool)
        patch.setattr(sheets, "_draw", _draw_blank)
        yield really
