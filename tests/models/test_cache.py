"""The cache can only save time, and one digest covers all of a user's code."""

import os
import sys

import pytest
from support import outcome, small_market

from switchnet import cache
from switchnet.errors import SettingsError
from switchnet.models.own.files import load_definition
from switchnet.models.registry import parse_model
from switchnet.runners.trust import remember, require_trust

MARKET = small_market()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SWITCHNET_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_an_entry_that_is_changed_or_put_under_another_name_is_not_recalled():
    first, second = cache.entry("a"), cache.entry("b")
    cache.keep(first, b"weights")
    assert cache.recall(first) == b"weights"
    second.write_bytes(first.read_bytes())
    first.write_bytes(first.read_bytes().replace(b"weights", b"weighTs"))
    assert cache.recall(first) is cache.recall(second) is None


def test_an_unwritable_cache_changes_no_result(folder, monkeypatch):
    expected = outcome(MARKET, "linear").scores
    (folder / "a file").touch()
    monkeypatch.setenv("SWITCHNET_CACHE", str(folder / "a file"))
    assert outcome(MARKET, "linear").scores.equals(expected)


def test_the_entries_used_longest_ago_go_first_and_other_files_never(folder):
    entries = [cache.entry(number) for number in range(4)]
    for age, entry in enumerate(entries):
        cache.keep(entry, bytes(968))  # 1,000 bytes with its checksum
        os.utime(entry, (1000 - age, 1000))
    (folder / "fits/notes.txt").write_bytes(bytes(9999))
    cache.recall(entries[3])
    cache.trim(2500)
    assert set((folder / "fits").iterdir()) == {entries[0], entries[3], folder / "fits/notes.txt"}


def test_training_keeps_the_cache_within_its_limit(folder, monkeypatch):
    monkeypatch.setenv("SWITCHNET_CACHE_GB", "3e-6")
    outcome(MARKET, "linear")
    assert 0 < sum(path.stat().st_size for path in (folder / "fits").iterdir()) <= 3000


@pytest.mark.parametrize(
    ("main", "file", "text"),
    [
        ("from sign_of import SIGN\ndef sign(): return SIGN['of']", "sign_of.py", "SIGN = {{'of': {}}}"),
        ("from parts.deep import sign", "parts/deep.py", "def sign(): return {}"),
        ("def sign():\n    import late_part\n    return late_part.SIGN", "late_part.py", "SIGN = {}"),
        (
            "import pathlib\nSIGN = int(pathlib.Path(__file__ + '.txt').read_text())\nsign = lambda: SIGN",
            "net.py.txt",
            "{}",
        ),
    ],
    ids=["a dict", "a package", "imported when called", "a file of settings"],
)
def test_an_edit_anywhere_in_the_users_code_is_run_and_changes_the_digest(tmp_path, main, file, text):
    (tmp_path / "parts").mkdir()
    (tmp_path / "net.py").write_text(f"{main}\nclass Net:\n    sign = staticmethod(sign)")
    signs, digests = [], []
    for sign in (1, 2, 1):  # edits of one length, within one second
        (tmp_path / file).write_text(text.format(sign))
        digests.append(load_definition(tmp_path / "net.py", "Net", lambda cls: signs.append(cls.sign())).digest)
    assert signs == [1, 2, 1]
    assert digests[0] == digests[2] != digests[1]


def test_the_users_own_imports_are_left_as_they_were_and_an_edited_helper_loses_its_trust(tmp_path, monkeypatch):
    (tmp_path / "my_helper.py").write_text("class Net: pass")
    (tmp_path / "net.py").write_text("from my_helper import Net")
    monkeypatch.syspath_prepend(tmp_path)
    import my_helper

    model = parse_model(f"{tmp_path}/net.py:Net")
    remember(model, load_definition(model.file, "Net", lambda cls: None).files)
    assert sys.modules.pop("my_helper") is my_helper
    require_trust(model)
    (tmp_path / "my_helper.py").write_text("class Net: edited = True")
    with pytest.raises(SettingsError, match="If you trust it"):
        require_trust(model)
