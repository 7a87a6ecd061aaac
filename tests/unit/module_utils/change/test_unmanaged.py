"""Stopping hand-written programs."""

import signal
from types import SimpleNamespace

import pytest

from plugins.module_utils.change import unmanaged
from plugins.module_utils.change.unmanaged import Leaving, UnmanagedStopper, runs_daemon
from plugins.module_utils.host.procs import Proc
from plugins.module_utils.model.activity import ProcessState


def proc(pid, *words, name="php", in_loop=False):
    found = Proc(pid, name, 1, pid, pid, 0, 9, 1, 0, False, in_loop << (signal.SIGCONT - 1))
    found.words = [*words, ""]
    return found


@pytest.mark.parametrize(
    ("leader", "expected"),
    [
        (proc(7, "php", "artisan", "reverb:start"), True),
        (proc(7, "php", "artisan", "rabbitmq:consume", in_loop=True), True),
        (proc(7, "sh", "-c", "cd /srv && php artisan reverb:start", name="sh"), True),
        (proc(7, "a server's title"), True),
        (proc(7, "a worker's title", in_loop=True), False),
        (proc(7, "php", "artisan", "queue:work"), False),
        (proc(7, "php", "artisan", "-v", "horizon"), False),
        (proc(7, "sh", "-c", "php artisan warm:up; php artisan queue:work", name="sh"), False),
    ],
)
def test_a_daemon_is_told_from_a_worker(leader, expected):
    assert runs_daemon(7, {7: [leader]}) == expected


def test_it_serves_until_the_jobs_end_and_is_down_only_with_all_that_it_started(monkeypatch):
    calls = []
    monkeypatch.setattr(unmanaged, "send", lambda pid, number: calls.append((pid, number)))
    stopper = UnmanagedStopper(SimpleNamespace(stop=lambda process: calls.append("stop")))
    stopper.leaving["w", "w"] = Leaving(awaited={5}, groups={5})
    process = {"group": "d", "name": "d", "state": ProcessState.RUNNING, "pid": 7, "started": 1}
    tree = {7: [proc(7, "php", "artisan", "reverb:start")]}

    for _ in range(3):
        assert not stopper.stop(process, tree | {5: [proc(5, in_loop=True)]})
    assert calls == []
    assert not stopper.stop(process, tree)
    stopped = process | {"state": ProcessState.STOPPED, "pid": 0}
    for _ in range(2):
        assert not stopper.stop(stopped, {7: [proc(8)]})
    assert calls == ["stop", (-7, signal.SIGTERM)]
    monkeypatch.setattr(unmanaged, "STRAY_WAIT", -1)
    assert not stopper.stop(stopped, {7: [proc(8)]})
    assert calls[-1] == (-7, signal.SIGKILL)
    assert stopper.stop(stopped, {})


def test_a_process_is_leaving_until_supervisor_has_had_time_to_see_its_end(monkeypatch):
    stopper = UnmanagedStopper(None)
    stopper.leaving["w", "w"] = Leaving(leader=5, awaited={5}, groups={5})
    process = {"group": "w", "name": "w", "state": ProcessState.RUNNING, "pid": 5, "started": 1}
    in_a_job, shutting_down, gone = {5: [proc(5, in_loop=True)]}, {5: [proc(5)]}, {}

    monkeypatch.setattr(unmanaged, "EXIT_DELAY", 3600)
    assert [stopper.is_leaving(process, tree) for tree in (in_a_job, shutting_down, gone)] == [True, True, True]
    assert not stopper.is_leaving(process | {"state": ProcessState.EXITED, "pid": 0}, gone)
    monkeypatch.setattr(unmanaged, "EXIT_DELAY", 0)
    assert [stopper.is_leaving(process, tree) for tree in (shutting_down, gone)] == [True, False]
