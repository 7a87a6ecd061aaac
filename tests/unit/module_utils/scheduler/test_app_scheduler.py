"""One app's minutes, with real records and a stand-in for the start of artisan."""

import json
import os
import time
from pathlib import Path

import pytest

from plugins.module_utils.host import files, masking, tasks
from plugins.module_utils.host.records import RecordFolder
from plugins.module_utils.model import paths
from plugins.module_utils.model.tasks import SCHEDULE_RUN, Command, commands_file
from plugins.module_utils.scheduler import starting
from plugins.module_utils.scheduler.app_scheduler import AppScheduler

SNAPSHOT = Command("horizon:snapshot", [], every=5)
START = 1_800_000_000  # a multiple of five minutes


class Host:
    def __init__(self, folder):
        app = {"name": "shop", "path": "/srv/shop/current", "guard": True, "log_dir": str(folder), "log_max_size": 9}
        self.manifest, self.now = {"app": app, "drained": None}, START + 30
        self.started, self.records = [], []

    def start(self, app, words, record, request):
        self.started.append((request["kind"] if request else words[0], int(self.now - START) // 60))
        self.records.append(open(os.dup(record.fileno()), "wb", buffering=0))  # noqa: SIM115

    def scheduler(self):
        return AppScheduler(self.manifest, tasks.commands("shop"), tasks.timetable("shop"))

    def go_to(self, scheduler, minute, second=0):
        self.now = START + 60 * minute + second
        if scheduler.is_due(START + 60 * minute):
            scheduler.start_minute(START + 60 * minute)
        scheduler.look()

    def end(self, *said):
        with self.records.pop() as record:
            record.write("".join(json.dumps(line) + "\n" for line in said).encode())


@pytest.fixture
def host(tmp_path, monkeypatch):
    for name in ("RUN", "SAVED_STATE", "SCRIPTS", "RECORDS", "CRON"):
        monkeypatch.setattr(paths, name, str(tmp_path / name))
        (tmp_path / name / "shop").mkdir(parents=True)
    host = Host(tmp_path)
    Path(paths.commands_file("shop")).write_text(commands_file("shop", [SCHEDULE_RUN, SNAPSHOT])["text"])
    monkeypatch.setattr(files, "write", lambda file: Path(file["path"]).write_text(file["text"]))
    monkeypatch.setattr(files, "text_of", lambda path: Path(path).read_text() if "/sys" not in path else None)
    monkeypatch.setattr(files, "manifest", lambda _: host.manifest)
    monkeypatch.setattr(masking, "secrets", lambda _: ["s3cret"])
    monkeypatch.setattr(starting, "start", host.start)
    monkeypatch.setattr(time, "time", lambda: host.now)
    monkeypatch.setattr(tasks, "new_timetable", lambda _, new=tasks.new_timetable: new(START))
    yield host
    for record in host.records:
        record.close()


def test_each_minute_starts_once_through_restarts_and_a_small_step_back(host):
    for minute in (0, 1, 1, 2, 1, 2, 3, 6, 6, -60):
        host.go_to(host.scheduler(), minute, 40)
    ticks = [("minute", minute) for minute in (1, 2, 3, 6)]
    assert host.started == [*ticks, ("horizon:snapshot", 6), ("minute", -60), ("horizon:snapshot", -60)]


def test_a_drain_that_the_scheduler_has_not_read_yet_holds(host):
    scheduler = host.scheduler()
    host.go_to(scheduler, 1)
    assert tasks.running("shop") == ["schedule:run"]
    host.end()
    host.manifest = host.manifest | {"drained": START}
    host.go_to(scheduler, 5)
    assert (host.started, tasks.running("shop")) == ([("minute", 1)], [])


@pytest.mark.parametrize(
    ("said", "second", "again"),
    [
        ("joined exit", 1, True),
        ("joined exit", 57, False),
        ("joined reached exit", 1, False),
        ("joined done exit", 1, False),
        ("exit", 1, False),
        ("joined", 1, False),
    ],
)
def test_a_tick_is_tried_again_only_if_it_certainly_ran_nothing(host, said, second, again):
    host.go_to(scheduler := host.scheduler(), 1)
    host.end(*({"say": word, "status": 1} for word in said.split()))
    host.go_to(scheduler, 1, second)
    host.go_to(scheduler, 1, 59)
    assert host.started == [("minute", 1)] * (1 + again)


@pytest.mark.parametrize(("minute", "expected"), [(1, [("repeats", 1)]), (2, [("minute", 2)])])
def test_repeats_go_on_only_within_their_minute(host, minute, expected):
    host.go_to(scheduler := host.scheduler(), 1)
    host.end({"say": "repeat", "key": "beat", "time": host.now}, {"say": "done"})
    host.go_to(scheduler, minute, 20)
    assert host.started[1:] == expected


def test_a_run_that_a_power_cut_ended_is_in_the_history_and_its_mutex_is_looked_for(host):
    host.go_to(host.scheduler(), 5)
    for name in RecordFolder("shop").names():
        RecordFolder("shop").remove(name)
    host.go_to(host.scheduler(), 5, 30)
    attempt = json.loads(RecordFolder("shop").read("attempts"))
    assert (attempt["job"], attempt["outcome"], host.started[-1]) == ("horizon:snapshot", "died", ("sweep", 5))


def test_tasks_that_were_switched_off_have_missed_nothing_and_still_own_their_mutexes(host):
    host.go_to(before := host.scheduler(), 1)
    tasks.forget("shop")
    after = host.scheduler().timetable
    assert (after["id"], after["minute"]) == (before.timetable["id"], START)


@pytest.mark.parametrize(("wanted", "second"), [("shop blog", 10), ("blog", 0), ("shop", 0)])
def test_a_rename_keeps_clear_of_the_top_of_the_minute(host, monkeypatch, wanted, second):
    host.now = START
    monkeypatch.setattr(time, "sleep", lambda _: setattr(host, "now", host.now + 1))
    changes = {"shop": None, "blog": commands_file("blog", [SCHEDULE_RUN])}
    tasks.wait_for_handover({paths.commands_file(app): changes[app] for app in wanted.split()})
    assert host.now - START == second


def test_without_the_guard_no_task_keeps_an_error_that_nothing_could_end(host):
    host.go_to(scheduler := host.scheduler(), 1)
    host.end({"say": "task", "key": "k", "name": "backup", "due": True}, {"say": "loaded"})
    host.go_to(scheduler, 1, 5)
    assert scheduler.timetable["tasks"]["k"]["lost"]
    host.manifest["app"]["guard"] = False
    host.go_to(scheduler, 2)
    assert scheduler.timetable["tasks"] == {}


def test_what_an_app_puts_in_place_of_a_record_is_neither_followed_nor_waited_for(host, tmp_path):
    folder, target = Path(RecordFolder("shop").path), tmp_path / "roots"
    target.write_text('{"say": "start", "name": "of root"}')
    (folder / f"{'a' * 32}.task").symlink_to(target)
    (folder / "attempts").symlink_to(target)
    os.mkfifo(folder / f"{'b' * 32}.tick")
    (folder / f"{'c' * 32}.task").mkdir()
    (folder / f"{'d' * 32}.task").write_text('{"say": "start", "time": NaN}\n[]')
    (folder / f"{'e' * 32}.task").write_text('{"say": "start", "key": "k", "name": "sync s3cret\\u001b[0m"}')
    host.go_to(scheduler := host.scheduler(), 0)
    assert [task["name"] for task in scheduler.timetable["tasks"].values()] == ["sync ******** [0m"]
    assert target.read_text() == '{"say": "start", "name": "of root"}'
