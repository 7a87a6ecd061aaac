"""Root reads a folder that an app can write."""

import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from plugins.module_utils.host.records import RecordFolder, belongs_to, pid_of
from plugins.module_utils.model import paths
from plugins.module_utils.model.record import RECORD_BYTES


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "RECORDS", str(tmp_path))
    (tmp_path / "shop").mkdir()
    (tmp_path / "private").write_text("private")
    return RecordFolder("shop")


@pytest.mark.parametrize(
    "make",
    [os.symlink, os.link, lambda _, path: os.mkfifo(path), lambda _, path: os.mkdir(path)],
    ids=["symlink", "hard link", "fifo", "folder"],
)
def test_only_a_plain_file_is_read_and_nothing_else_is_removed(folder, tmp_path, make):
    make(tmp_path / "private", f"{folder.path}/7")
    assert (folder.read("7"), folder.records()) == (b"", {})
    folder.rename("7", "7.killed")
    folder.remove("7.killed")
    assert (tmp_path / "private").read_text() == "private"


def test_a_swollen_file_is_read_in_part(folder):
    Path(folder.path, "7").touch()
    os.truncate(f"{folder.path}/7", 1 << 30)
    assert (len(folder.read("7")), folder.is_swollen("7")) == (RECORD_BYTES, True)


@pytest.mark.parametrize("app", ["..", "../shop", "/root", ""])
def test_the_name_of_an_app_leads_to_no_other_folder(folder, app):
    assert RecordFolder(app).names() == []


@pytest.mark.parametrize("name", ["0", "-1", "007", "\u0667", "9" * 30, "7.killed", ""])
def test_only_a_plain_number_names_a_process(name):
    assert pid_of(name) is None


def test_a_record_is_not_of_a_later_process_with_its_id():
    proc = SimpleNamespace(age=60, forked=False)
    assert [belongs_to({"born": born}, proc, 1000) for born in (941, 900)] == [True, False]
