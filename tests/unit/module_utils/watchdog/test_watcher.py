"""What the watchdog makes of records that no worker of the app wrote."""

import json
import os
import subprocess
import time
from pathlib import Path
from subprocess import PIPE

import pytest

from plugins.module_utils.host import incidents, records
from plugins.module_utils.host.procs import read_process
from plugins.module_utils.model import paths
from plugins.module_utils.watchdog import memory_limit
from plugins.module_utils.watchdog.processes import Watched
from plugins.module_utils.watchdog.remains import Remains
from plugins.module_utils.watchdog.watcher import MOST_LOOKS, AppWatcher
from readings import record

NO_PROCESS = 9_000_000


@pytest.fixture
def noted(monkeypatch):
    found = []
    monkeypatch.setattr(incidents, "add", lambda _, new: found.extend(new))
    return found


@pytest.fixture
def watcher(tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "RECORDS", str(tmp_path))
    monkeypatch.setattr(paths, "RUN", str(tmp_path / "run"))
    monkeypatch.setattr(Remains, "_start_closer", lambda *_: None)
    (tmp_path / "shop").mkdir()
    app = {"name": "shop", "user": "nobody", "log_dir": str(tmp_path)}
    return AppWatcher({"format": 3, "app": app, "programs": {"shop-worker": {"kind": "worker", "max_memory": None}}})


def forge(watcher, pid, **fields):
    record = {"launcher": os.getpid(), "process": "shop-worker_00", "supervisor": "", "release": "", "job": "Job"}
    record |= {"born": time.monotonic(), "state": "job", "since": 0, "limit": 1}
    record |= {"ready": True, "failed_polls": 0, "extended": False, "queue_key": "", "own_timeout": False}
    record |= {"idle": False, "waiting": 0, "counted": 0}
    Path(watcher.folder.path, str(pid)).write_text(json.dumps(record | fields))


def test_a_boot_cache_that_was_deleted_or_opened_is_missed(watcher, tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "BOOT_CACHES", str(tmp_path / "caches"))
    watcher.manifest["programs"] = {}
    assert watcher.lacks_a_folder()
    (folder := Path(paths.boot_cache("shop"))).mkdir(0o700, parents=True)
    assert not watcher.lacks_a_folder()
    folder.chmod(0o777)
    assert watcher.lacks_a_folder()


@pytest.mark.skipif(os.getuid() != 0, reason="The bystander has to run as the app's user.")
def test_a_process_outside_the_launchers_is_left_alone(watcher, noted):
    """It is all that a worker is, but that its group's leader is no launcher."""
    script = ["sh", "-c", "sh -c 'echo $$; exec cat'; exit $?"]
    with subprocess.Popen(script, stdin=PIPE, stdout=PIPE, user="nobody", start_new_session=True) as leader:
        forge(watcher, int(leader.stdout.readline()), launcher=leader.pid)
        watcher.tick()
        assert (watcher.workers, noted) == ({}, [])
    assert leader.returncode == 0


def test_a_death_is_noted_once_and_a_flood_of_them_is_cut_short(watcher, noted):
    for pid in range(NO_PROCESS, NO_PROCESS + 10 * incidents.MOST):
        forge(watcher, pid)
    watcher.tick()
    watcher.tick()
    assert len(noted) == incidents.MOST


@pytest.mark.parametrize(
    ("state", "kinds", "left"),
    [
        ("job", ["died"], ".died"),
        ("timed-out", ["job-killed"], ".died"),
        ("finishing", ["died"], ".died"),
        ("waiting", [], ".died"),
        ("polling", [], ""),
        ("terminating", [], ""),
    ],
)
def test_each_end_in_an_attempt_goes_to_the_closer(watcher, noted, state, kinds, left):
    forge(watcher, NO_PROCESS, state=state, mark="42949672961")
    watcher.tick()
    assert ([each["kind"] for each in noted], watcher.folder.names()) == (kinds, [f"{NO_PROCESS}{left}"])


@pytest.mark.parametrize("process", ["blog-worker_00", "shop-worker@handover-/../blog-worker_00"])
def test_only_the_log_of_one_of_its_own_programs_is_written(watcher, noted, tmp_path, process):
    (tmp_path / "shop-worker@handover-").mkdir()
    (log := tmp_path / "blog-worker_00.log").touch()
    forge(watcher, NO_PROCESS, process=process)
    watcher.tick()
    assert ([each["process"] for each in noted], log.read_text()) == (["a worker of shop"], "")


def test_the_files_of_launchers_that_are_gone_are_cleared_away(watcher, monkeypatch):
    kept = sorted([f"{os.getpid()}.slot", f"{NO_PROCESS}.given-back", "shop-worker_00.launcher"])
    for name in (*kept, f"{NO_PROCESS}.slot", f"{NO_PROCESS}.stop"):
        Path(watcher.folder.path, name).touch()
    for now in (0, 100):
        monkeypatch.setattr("plugins.module_utils.watchdog.watcher.uptime", lambda now=now: now)
        watcher.tick()
    assert sorted(watcher.folder.names()) == kept


def test_a_flood_of_files_is_met_a_part_at_a_time(watcher, monkeypatch):
    looks = []
    monkeypatch.setattr(watcher.folder, "is_swollen", looks.append)
    for number in range(2 * MOST_LOOKS):
        Path(watcher.folder.path, f"junk{number}").touch()
    watcher.tick()
    assert len(looks) == MOST_LOOKS
    watcher.tick()
    assert len(set(looks)) == 2 * MOST_LOOKS


def test_a_plain_folder_that_is_full_is_cleared_and_that_is_still_told(watcher, monkeypatch):
    monkeypatch.setattr(records, "MOST_BYTES", 1 << 16)
    for name in ("junk", "attempts"):
        Path(watcher.folder.path, name).write_bytes(os.urandom(1 << 15))
    for now in (1, 2):
        monkeypatch.setattr("plugins.module_utils.watchdog.watcher.uptime", lambda now=now: now)
        watcher.tick()
    assert (watcher.folder.names(), watcher.folder.is_full(), watcher.folder.was_full()) == (["attempts"], False, True)


@pytest.mark.parametrize(("state", "killed_at"), [("polling", 510), ("job", 500)])
def test_after_a_standstill_a_poll_gets_its_time_anew_and_a_job_does_not(watcher, monkeypatch, state, killed_at):
    stuck, overdue = record(state=state, since=100, limit=10), []
    for now in (*range(90, 101), *range(500, 520)):
        monkeypatch.setattr("plugins.module_utils.watchdog.watcher.uptime", lambda now=now: now)
        watcher.tick()
        overdue += [now] * watcher._is_overdue(stuck, now)
    assert overdue[0] == killed_at


@pytest.mark.parametrize("is_there", [True, False])
def test_only_a_record_that_is_still_there_gets_its_worker_killed(watcher, monkeypatch, is_there):
    killed, proc = [], read_process(os.getpid())
    monkeypatch.setattr(AppWatcher, "_kill", lambda _, worker, now: killed.append(worker.proc.pid))
    forge(watcher, proc.pid, clock="uptime")
    watcher.workers[proc.pid] = Watched(proc, 1, watcher.folder.record(proc.pid), 0)
    if not is_there:
        watcher.folder.remove(str(proc.pid))
    watcher.tick()
    assert killed == [proc.pid] * is_there


@pytest.mark.parametrize("first_look", ["before its record is written", "as it dies"])
def test_a_worker_that_dies_before_a_second_look_goes_to_the_closer(watcher, noted, first_look):
    with subprocess.Popen(["cat"], stdin=PIPE) as worker:
        Path(watcher.folder.path, str(worker.pid)).touch()
        if first_look == "as it dies":  # when it cannot be shown to be the app's, as this one never can
            forge(watcher, worker.pid, mark="42949672961")
        watcher.tick()
        forge(watcher, worker.pid, mark="42949672961")
    watcher.tick()
    watcher.tick()
    assert ([each["kind"] for each in noted], watcher.folder.names()) == (["died"], [f"{worker.pid}.died"])


@pytest.mark.parametrize(
    ("looked_at", "killed_in", "left"),
    [
        ({"state": "polling", "job": "", "limit": 0}, {"limit": 0}, [".died"]),  # for its memory
        ({"state": "polling", "job": ""}, {"limit": 0}, [".died"]),
        ({}, {"since": 5, "limit": 0}, [".died"]),
        ({}, {"state": "finishing", "done": "code"}, [".died"]),
        ({}, {"state": "polling", "job": ""}, []),
        ({}, {}, [".killed"]),
    ],
)
@pytest.mark.usefixtures("noted")
def test_the_record_as_it_is_after_a_kill_decides(watcher, monkeypatch, looked_at, killed_in, left):
    def move_on_and_die(*_):
        forge(watcher, worker.pid, clock="uptime", mark="42949672961", **killed_in)
        worker.kill()
        worker.wait()

    monkeypatch.setattr("plugins.module_utils.watchdog.watcher.signal_all", move_on_and_die)
    watcher.tick()
    watcher.thawed = 0
    with subprocess.Popen(["cat"], stdin=PIPE) as worker:
        forge(watcher, worker.pid, clock="uptime", mark="42949672961", **looked_at)
        watched = watcher.workers[worker.pid] = Watched(
            read_process(worker.pid), 1, watcher.folder.record(worker.pid), 1
        )
        monkeypatch.setattr(memory_limit, "too_large", lambda found: [(watched, []) for _ in found])
        watcher.tick()
        watcher.tick()
    assert watcher.folder.names() == [f"{worker.pid}{suffix}" for suffix in left]
