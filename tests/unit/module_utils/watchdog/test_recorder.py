"""From the spool to the job history, on real files."""

import json
import sqlite3
import time
from pathlib import Path

import pytest

from plugins.module_utils.host import saved_state
from plugins.module_utils.host.job_history import JobHistory
from plugins.module_utils.host.saved_state import Topic
from plugins.module_utils.model import paths
from plugins.module_utils.model.figures import WEEK
from plugins.module_utils.watchdog import recorder as module
from plugins.module_utils.watchdog.events import read_events
from plugins.module_utils.watchdog.recorder import Recorder
from readings import attempt


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Starts a recorder, as each run of the historian does."""
    saved = {}
    for name in ("RECORDS", "HISTORIES", "MANIFESTS"):
        monkeypatch.setattr(paths, name, str(tmp_path))
    monkeypatch.setattr(saved_state, "save", lambda _, topic, value, on_disk: saved.update({topic: json.dumps(value)}))
    monkeypatch.setattr(saved_state, "load", lambda _, topic: json.loads(saved.get(topic, "null")))
    monkeypatch.setattr(saved_state, "discard", lambda _, topic: saved.pop(topic, None))
    monkeypatch.setattr(module, "QUIET", -1)
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop.json").touch()
    app = {
        "name": "shop",
        "path": str(tmp_path),
        "user": "root",
        "follow_deploys": False,
        "environment": {"A": "hunter2"},
        "workers": [],
        "daemons": [],
        "horizon": None,
        "php_ini": {},
    }
    return lambda size=100 << 20: Recorder({"app": app | {"history_max_size": size}})


def spool(*lines):
    texts = (each if isinstance(each, str) else json.dumps(each | {"time": time.time()}) for each in lines)
    Path(paths.RECORDS, "shop/attempts").write_text("".join(f"\n{text}" for text in texts))


def record(recorder, *lines):
    spool(*lines)
    recorder.turn()
    while recorder.has_unread():
        recorder.turn()
    recorder.publish(leaving=True)
    return saved_state.load("shop", Topic.MEASURED)


def rows(query):
    return sqlite3.connect(paths.history_file("shop")).execute(query).fetchall()


def counts(measured):
    return measured["counters"]["queues"]["redis:default"]["outcomes"]


def test_attempts_are_kept_with_no_secret_and_counts_go_on_after_a_restart(start):
    record(start(), attempt(uuid="a"), attempt("failed", uuid="b", message="x" * 295 + "hunter2 was wrong"))
    assert counts(record(start(), attempt(uuid="c"))) == {"succeeded": 2, "failed": 1}
    assert rows("select uuid, outcome from routine") == [("a", "succeeded"), ("c", "succeeded")]
    assert rows("select uuid, substr(message, 295) from trouble") == [("b", "x*****")]
    assert Path(paths.history_file("shop")).stat().st_mode & 0o777 == 0o600


def test_a_historian_that_is_killed_in_a_long_spool_counts_nothing_twice(start):
    spool(*[attempt()] * 9000)
    killed = start()
    killed.turn()
    killed.turn()
    assert killed.is_behind
    assert counts(record(start(), attempt())) == {"succeeded": 9001}
    assert rows("select count(*) from routine") == [(9001,)]


def test_successes_go_first_and_are_counted(start):
    recorder, size = start(1 << 20), 1 << 20
    record(recorder, *[attempt("failed")] * 1000)
    record(recorder, *(attempt(uuid=f"{number:036}") for number in range(15000)))
    [(kept, newest)], [(dropped,)] = rows("select count(*), max(uuid) from routine"), rows("select count from dropped")
    assert (kept + dropped, int(newest), rows("select count(*) from trouble")) == (15000, 14999, [(1000,)])
    assert size * 0.8 < Path(paths.history_file("shop")).stat().st_size <= size
    assert counts(record(start(0), attempt())) == {"failed": 1000, "succeeded": 15001}
    assert rows("select count(*) from routine union all select count(*) from trouble") == [(0,), (0,)]
    assert Path(paths.history_file("shop")).stat().st_size < 100_000


@pytest.mark.parametrize(
    "line",
    ["[]", "{", "x" * (3 << 20), "[" * 5000, attempt(seconds=-1), attempt("won"), attempt(count=0), attempt(job=7)],
    ids=range(8),
)
def test_a_forged_line_is_told_and_spoils_no_other(start, line):
    measured = record(start(), attempt(), line, attempt(job="\ud800\x1b[2J"))
    assert (counts(measured), bool(measured["history"]["rejected"])) == ({"succeeded": 2}, True)
    assert rows("select job from routine")[1] == ("  [2J",)


def test_a_damaged_file_is_set_aside_and_told(start):
    Path(paths.history_file("shop")).write_text("no database" * 999)
    measured = record(start(), attempt())
    assert (bool(measured["history"]["damaged"]), rows("select count(*) from routine")) == (True, [(1,)])
    assert Path(f"{paths.history_file('shop')}.damaged").exists()


def test_on_a_full_disk_health_and_counts_go_on(start, monkeypatch):
    recorder, opened = start(), JobHistory.__init__
    record(recorder, attempt())

    def full(self, app):
        opened(self, app)
        self.database.execute("pragma max_page_count = 1")  # SQLite's own way to run out of room

    with monkeypatch.context() as patched:
        patched.setattr(JobHistory, "__init__", full)
        recorder.history = None
        measured = record(recorder, *(attempt("failed", given_up=True, uuid=str(each)) for each in range(500)))
    assert (measured["history"]["error"], len(measured["troubled"])) == ("database or disk is full", 1)
    recorder.turn()
    measured = record(start(), attempt())
    assert (counts(measured), measured["history"]["error"]) == ({"succeeded": 2, "failed": 500}, None)
    assert rows("select count(*) from trouble") == [(500,)]


def test_a_historian_that_starts_while_the_file_is_held_loses_nothing_and_waits_for_no_one(start):
    record(start(), *[attempt("failed", given_up=True, uuid=str(number)) for number in range(3)])
    holder = sqlite3.connect(paths.history_file("shop"))
    holder.execute("begin exclusive")
    recorder = start()
    spool(attempt())
    recorder.turn()
    measured = saved_state.load("shop", Topic.MEASURED)
    assert (counts(measured), len(measured["troubled"]), measured["history"]["error"]) == ({"failed": 3}, 1, None)
    holder.rollback()
    assert counts(record(recorder, attempt())) == {"failed": 3, "succeeded": 1}


def test_opening_a_history_writes_nothing(start):
    record(start(), attempt())
    before = Path(paths.history_file("shop")).read_bytes()
    JobHistory("shop")
    assert Path(paths.history_file("shop")).read_bytes() == before


def test_a_flood_of_failures_leaves_room_for_the_latest_successes(start):
    recorder = start(1 << 20)
    record(recorder, *[attempt("failed")] * 10000)
    record(recorder, *[attempt()] * 100)
    assert rows("select count(*) from routine") == [(100,)]


def test_the_runs_that_a_guard_of_format_2_tells_of_are_counted(start):
    told = {"kind": "runs", "job": "Old", "queue": "redis:default", "process": "shop-worker_00", "release": "/r"}
    told |= {"own_timeout": False, "limit": 60, "runs": 32, "failures": 30, "longest": 2, "memory": 9}
    Path(paths.RECORDS, "shop/events.read").write_text(json.dumps(told, separators=(",", ":")) + '\n{"kind":"x"}\n')
    recorder = start()
    read_events(recorder.folder, ["events.read"], None)
    measured = record(recorder)
    assert (counts(measured), len(measured["troubled"])) == ({"succeeded": 2, "failed": 30}, 1)
    assert not measured["history"]["rejected"]


def test_the_figures_of_format_2_are_migrated_whole(start):
    now = int(time.time())
    row = {"weeks": {str(now // WEEK): [7, 2, 1, 40.0, 31.5, 9]}, "timeout": 60, "last": now}
    older = {"rows": {json.dumps(["Old", "redis:mail", False]): row}, "attempts": {"redis:mail": [[now, True]]}}
    saved_state.save("shop", Topic.FIGURES, older, True)
    start().turn()
    measured = record(start(), attempt(job="Old", queue="redis:mail"))
    [job] = measured["jobs"]
    assert (job["runs"], job["failures"], job["timeouts"], job["longest_seconds"]) == (8, 2, 1, 31.5)
    assert [failed for _, failed in measured["attempts"]["redis:mail"]] == [True, False]
    assert saved_state.load("shop", Topic.FIGURES) is None


def test_a_file_that_an_operator_moves_away_is_begun_anew_with_its_counts(start):
    record(recorder := start(), attempt(uuid="a"))
    Path(paths.history_file("shop")).rename(Path(paths.HISTORIES, "shop.sqlite.damaged"))
    record(recorder, attempt(uuid="b"))
    assert rows("select uuid from routine") == [("b",)]
    assert counts(record(start(), attempt())) == {"succeeded": 3}
