"""The files in format-3 are as a server got them, its job history as SQL. Every later release must recognise them."""

import sqlite3
from pathlib import Path

import pytest

from plugins.module_utils.host.job_history import JobHistory
from plugins.module_utils.model import paths
from plugins.module_utils.model.manifest import sound_manifest
from plugins.module_utils.model.ownership import ownership, shown
from plugins.module_utils.model.tallies import Tallies
from readings import attempt

FROZEN = Path(__file__).with_name("format-3")
WRITTEN = 1799411807
PATHS = [
    paths.program_file("shop-worker"),
    paths.php_ini_file("shop-worker"),
    paths.commands_file("shop"),
    paths.script_file("shop"),
    paths.manifest_file("shop"),
]


def text(path):
    return (FROZEN / Path(path).name).read_text()


@pytest.mark.parametrize("path", PATHS)
def test_each_file_is_ours_and_shows_no_secret(path):
    assert ownership(path, text(path)) == (True, "shop")
    assert "s3cret" not in shown(path, text(path))


def test_the_manifest_is_whole():
    assert sound_manifest("shop", text(paths.manifest_file("shop")), text)["programs"]["shop-worker"]["groups"] == [3]


def test_the_history_goes_on(tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "HISTORIES", str(tmp_path))
    sqlite3.connect(paths.history_file("shop")).executescript(text("shop.sql"))
    history, tallies = JobHistory("shop"), Tallies()
    for kind, own in tallies.kinds.items():
        own.rows = history.tallies(kind)
    tallies.add(later := attempt("failed", job="App\\Jobs\\LedgerJob", queue="database:default", time=WRITTEN))
    history.save([later], tallies, history.progress(), 1 << 20)
    measured = tallies.measured(tallies.slowest(WRITTEN), WRITTEN)
    assert (measured["jobs"][0]["runs"], len(measured["troubled"])) == (6, 1)
    assert history.database.execute("select count(*) from trouble").fetchone() == (4,)
