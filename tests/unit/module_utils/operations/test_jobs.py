"""Searches of real history files."""

import sqlite3
import time
from pathlib import Path

import pytest

from plugins.module_utils.host import files, saved_state
from plugins.module_utils.host.job_history import JobHistory
from plugins.module_utils.host.records import RecordFolder
from plugins.module_utils.model import paths
from plugins.module_utils.model.tallies import Tallies
from plugins.module_utils.operations.jobs import first_releases, search
from readings import attempt

UUID = "0198c0de-0000-4000-8000-00000000abcd"


@pytest.fixture(autouse=True)
def apps(tmp_path, monkeypatch):
    app = {"workers": [{"name": "worker"}, {"name": "mail"}], "daemons": [], "horizon": None, "guard": True}
    apps = {name: app | {"name": name, "history_max_size": 1 << 20} for name in ("shop", "api")}
    for name in ("HISTORIES", "RECORDS", "RUN", "SAVED_STATE"):
        monkeypatch.setattr(paths, name, str(tmp_path))
    monkeypatch.setattr(files, "manifests", lambda: {name: {"app": each} for name, each in apps.items()})
    return apps


def keep(*attempts, app="shop", size=1 << 20):
    JobHistory(app).save(list(attempts), Tallies(), ("", 0), size)


def shop(limit=20, only="shop", **typed):
    [answer] = search({"only": [only]}, typed, limit)
    return answer


@pytest.mark.parametrize(
    ("typed", "uuids"),
    [
        ({}, "abcd"),
        ({"job": "send"}, "bc"),
        ({"queue": "mail"}, "bc"),
        ({"queue": "redis:mail"}, "b"),
        ({"queue": "' or 1 --"}, ""),
        ({"outcome": "released,timed_out"}, "cd"),
        ({"since": "1h"}, "cd"),
        ({"only": "shop-mail"}, "b"),
        ({"job": "Send", "queue": "mail", "since": "1h", "outcome": "released"}, "c"),
    ],
)
def test_an_attempt_must_match_all_that_is_given(typed, uuids):
    keep(
        attempt(uuid="a", time=1),
        attempt("failed", uuid="b", time=2, job="App\\Send", queue="redis:mail", process="shop-mail@handover-1_00"),
        attempt("released", uuid="c", time=time.time() - 9, job="App\\Send", queue="database:mail"),
        attempt("timed-out", uuid="d", time=time.time()),
    )
    answer = shop(**typed)
    assert "".join(each["uuid"] for each in answer["attempts"]) == uuids
    assert (sum(answer["counts"].values()), answer["gaps"], answer["error"]) == (len(uuids), [], None)


def test_counts_take_in_folded_lines_and_what_is_not_shown():
    keep(attempt(time=1, uuid="", count=40), attempt("died", time=2), last := attempt(time=3, uuid=UUID))
    answer = shop(limit=1)
    assert (answer["counts"]["succeeded"], answer["counts"]["died"], answer["attempts"]) == (41, 1, [last])
    story = shop(uuid=UUID.upper())
    assert story["attempts"] == [last]
    assert "no uuid, as after a flood: 40." in story["gaps"][0]


def test_the_longest_row_is_no_damage():
    keep(row := attempt("failed", **dict.fromkeys(("job", "queue", "exception", "message", "release"), "語" * 300)))
    assert shop()["attempts"] == [row]


def test_names_that_may_have_been_meant():
    keep(attempt(job="App\\Send"), attempt(job="Shop\\Send"), attempt())
    assert shop(job="Send")["classes"] == ["App\\Send", "Shop\\Send"]
    assert shop(job="Exprot", queue="defualt")["similar"] == ["App\\Jobs\\Export", "redis:default"]


def test_dropped_attempts_are_told_to_a_search_that_they_could_match():
    keep(*(attempt(time=each) for each in range(3000)), attempt("failed"), size=100_000)
    answer = shop()
    dropped = 3000 - answer["counts"]["succeeded"]
    assert answer["gaps"][0].startswith(f"{dropped} successes and releases up to 1970-01-01 00:")
    assert shop(outcome="failed")["gaps"] == shop(since="1d")["gaps"] == []


def test_why_there_is_nothing(apps, tmp_path):
    assert "no history yet" in shop()["gaps"][0]
    assert not list(tmp_path.iterdir())
    Path(paths.history_file("shop")).touch()
    assert "no history yet" in shop()["gaps"][0]
    keep()
    assert "no history yet" in shop()["gaps"][0]
    apps["shop"]["guard"] = False
    assert shop()["gaps"] == ["No attempt is recorded while guard is false."]
    apps["shop"]["history_max_size"] = 0
    assert shop()["gaps"] == ["No attempt is kept, as history_max_size is 0."]


def test_what_the_writer_has_lost_or_not_yet_read(monkeypatch):
    keep(attempt())
    health = {"error": "disk is full", "damaged": 60, "unsaved": 0, "rejected": 0}
    monkeypatch.setattr(saved_state, "load", lambda *_: {"history": health})
    monkeypatch.setattr(RecordFolder, "unread_for", lambda _: 99)
    unread, full, damaged = shop()["gaps"]
    assert "last 99 s" in unread
    assert "disk is full" in full
    assert "begun anew at 1970-01-01 00:01:00" in damaged
    assert shop(since="1h")["gaps"] == [unread, full]


@pytest.mark.parametrize("damage", [0, 4096, "attempt = x'00'", "job = cast(x'ff' as text)"])
def test_a_damaged_file_is_named_and_other_apps_answer(damage):
    for app in ("shop", "api"):
        keep(attempt("failed"), app=app)
    path = Path(paths.history_file("shop"))
    if isinstance(damage, int):
        path.write_bytes(path.read_bytes()[:damage].ljust(path.stat().st_size, b"x"))
    else:
        sqlite3.connect(path).executescript(f"update trouble set {damage}")
    broken, whole = search({}, {})
    assert broken["error"].startswith(f"{path} is damaged. Rename it")
    assert (broken["counts"], whole["counts"]["failed"]) == ({}, 1)
    assert first_releases("shop", ["u"]) == {}


def test_the_release_in_which_a_job_first_went_wrong():
    keep(*(attempt(each, time=at, release=str(at)) for at, each in enumerate(("released", "died", "failed"))))
    assert first_releases("shop", ["u", "other"]) == {"u": (1, "1")}
