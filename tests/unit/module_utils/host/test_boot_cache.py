import os
from pathlib import Path

import pytest

from plugins.module_utils.host import boot_cache
from plugins.module_utils.model import paths

ME = (os.geteuid(), os.getegid())


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "BOOT_CACHES", str(tmp_path / "caches"))
    boot_cache.prepare("shop", *ME)
    Path(paths.boot_cache("shop"), "index").touch()
    return Path(paths.boot_cache("shop"))


def test_it_is_kept_for_its_own_user_alone(folder):
    boot_cache.prepare("shop", *ME)
    assert os.listdir(folder) == ["index"]
    assert (boot_cache.is_private("shop", ME[0]), boot_cache.is_private("shop", ME[0] + 1)) == (True, False)


def test_one_that_others_could_write_is_emptied(folder):
    folder.chmod(0o777)
    boot_cache.prepare("shop", *ME)
    assert (os.listdir(folder), folder.stat().st_mode & 0o777) == ([], 0o700)


def test_removal_follows_no_link(folder, tmp_path):
    (tmp_path / "kept").touch()
    (folder / "link").symlink_to(tmp_path)
    boot_cache.remove("shop")
    assert (folder.exists(), (tmp_path / "kept").exists()) == (False, True)
