"""A dead attempt goes to a closer only once nothing of it runs. The children here are real processes."""

import os
import resource
import subprocess
import sys
import time
from pathlib import Path

import pytest

from plugins.module_utils.host.procs import read_process
from plugins.module_utils.host.records import RecordFolder
from plugins.module_utils.model import paths
from plugins.module_utils.model.record import BACKGROUND_LIMIT, Death
from plugins.module_utils.watchdog import remains as module
from plugins.module_utils.watchdog.remains import DeadAttempt, Remains
from readings import NOW, record

RLIMIT_LOCKS = 10
WORKER = 4_000_000
MARK = (WORKER << 32) + os.getpid()
USER = os.getuid() or 65534
DEAF = "trap '' TERM; echo; exec sleep 60"


@pytest.fixture
def closers(monkeypatch):
    """Each closer is a stand-in, which hangs."""
    started = []

    class Hanging:
        def __init__(self, command, cwd):
            started.append(command)

        def poll(self):
            return None

    monkeypatch.setattr(module, "subprocess", type(sys)("subprocess"))
    module.subprocess.Popen = Hanging
    return started


@pytest.fixture
def remains(tmp_path, monkeypatch, closers):
    monkeypatch.setattr(paths, "RECORDS", str(tmp_path))
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop" / str(WORKER)).touch()
    return Remains("shop", RecordFolder("shop"))


@pytest.fixture
def start():
    started = []

    def child(mark, **options):
        def set_mark():
            resource.setrlimit(RLIMIT_LOCKS, (mark, resource.RLIM_INFINITY))

        options = {"user": USER, "start_new_session": True, **options}
        process = subprocess.Popen(["sh", "-c", DEAF], preexec_fn=set_mark, stdout=subprocess.PIPE, **options)
        process.stdout.readline()
        started.append(process)
        return process

    yield child
    for process in started:
        process.kill()
        process.communicate()


def tick(remains, seconds):
    remains.tick(lambda: USER, remains.folder.names(), NOW + seconds)
    return remains.folder.names()


def die(remains, **fields):
    found = record(**{"state": "job", "job": "Job", "mark": str(MARK), "since": NOW, "limit": 60, **fields})
    remains.died(WORKER, DeadAttempt(found, Death.DIED, None, NOW))


def test_the_children_of_the_attempt_end_first_and_those_of_an_earlier_job_stay(remains, start, closers):
    own, earlier = start(MARK), start(MARK - 1)
    die(remains)
    assert (tick(remains, 0), closers) == ([str(WORKER)], [])
    tick(remains, 2)
    assert own.wait(10) == -9
    assert (tick(remains, 2), len(closers), earlier.poll()) == ([f"{WORKER}.died"], 1, None)


def test_what_a_job_has_started_stays_if_its_code_had_returned(remains, start):
    child = start(MARK)
    die(remains, state="waiting", done="code")
    assert (tick(remains, 2), child.poll()) == ([f"{WORKER}.died"], None)


@pytest.mark.skipif(os.getuid() != 0, reason="It needs a second user.")
def test_another_users_copy_of_the_mark_is_neither_ended_nor_waited_for(remains, start):
    other = start(MARK, user=USER - 1)
    die(remains)
    assert (tick(remains, 2), other.poll()) == ([f"{WORKER}.died"], None)


@pytest.mark.parametrize(("done", "seconds", "closed"), [("", 30, False), ("", 63, True), ("code", 0, True)])
def test_with_no_mark_an_unfinished_attempt_gets_its_whole_timeout(remains, done, seconds, closed):
    die(remains, mark="", done=done)
    assert (tick(remains, seconds) == [f"{WORKER}.died"]) == closed


def test_a_closer_that_hangs_is_followed_by_a_few_more(remains, closers):
    Path(remains.folder.path, "7.killed").touch()
    counts = [tick(remains, seconds) and len(closers) for seconds in (0, 1, 2, 5, 6, 100, 200)]
    assert counts == [1, 1, 2, 2, 3, 3, 3]


def test_background_work_is_ended_at_its_limit_unless_it_has_detached(remains, start):
    attached, detached = start(MARK), start(MARK)
    worker = read_process(attached.pid)
    worker.pid = WORKER
    remains.left(worker, NOW)
    tick(remains, BACKGROUND_LIMIT - 100)
    time.sleep(0.1)
    assert attached.poll() is None
    tick(remains, BACKGROUND_LIMIT + 1)
    assert (attached.wait(10), detached.poll()) == (-9, None)
