"""Stop all of Supervisor's programs together, and then Supervisor. systemd calls this."""

from __future__ import annotations

import contextlib
import sys
import time

from ..host import accounts, files, tasks
from ..host.config import load
from ..host.observer import Observer
from ..host.procs import marked_processes
from ..host.records import RecordFolder
from ..host.supervisord import SHUTDOWN_LOCK, Supervisord, SupervisordDown
from ..model.activity import ProcessState
from ..model.lifecycle import IN_ATTEMPT
from ..model.record import BACKGROUND_LIMIT
from ..model.tasks import SHUTDOWN_LIMIT, Run, RunKind
from .live_host import LiveHost

CLOSING = 15  # seconds that a machine waits for dead attempts to be closed, as their records do not outlast it


def shut_down(machine_stops: bool) -> None:
    """After a crash of supervisord its workers finish by themselves, and only a machine that stops waits for them."""
    config, tasks_deadline = load(), time.monotonic() + SHUTDOWN_LIMIT
    with files.locked(SHUTDOWN_LOCK):  # to the end, or the checks would tell of the Supervisor that is down
        with contextlib.suppress(SupervisordDown):
            supervisord = Supervisord(config)
            _stop_all(LiveHost(supervisord, []))
            supervisord.shutdown()
        if machine_stops:
            _wait_for_the_rest(tasks_deadline)


def _wait_for_the_rest(tasks_deadline: float) -> None:
    while _jobs_run():
        time.sleep(0.2)
    _let_tasks_finish(tasks_deadline)
    deadline = time.monotonic() + CLOSING
    while _attempts_are_open() and time.monotonic() < deadline:
        time.sleep(0.2)


def _stop_all(host: LiveHost) -> None:
    while True:
        began, snapshot = time.monotonic(), host.look()
        down = (ProcessState.STOPPED, ProcessState.FATAL, ProcessState.UNKNOWN)
        left = [process for group in snapshot.groups.values() for process in group if process["state"] not in down]
        # One that has EXITED is either started again by now, or stays so.
        if all(process["state"] == ProcessState.EXITED for process in left) and host.look().groups == snapshot.groups:
            return
        for process in left:
            if host.observer.launcher(process):
                host.stop(process)
            elif process["state"] != ProcessState.STOPPING:
                host.supervisord.stop(process)
        host.pause(time.monotonic() - began)


def _jobs_run() -> bool:
    """Also those on the `background` connection. A browser that a job has left is not waited for."""
    observer, manifests = Observer(), files.manifests()
    users = {who["uid"] for each in manifests.values() if (who := accounts.account(each["app"]["user"]))}
    left = (proc for procs in marked_processes().values() for proc in procs if proc.is_php and not proc.is_worker)
    in_background = any(proc.uid() in users and proc.age < BACKGROUND_LIMIT and not proc.forked for proc in left)
    return in_background or any(observer.orphans(app, ()) for app in manifests)


def _let_tasks_finish(deadline: float) -> None:
    """Minutes go on until the tasks that run now have ended. Those that began meanwhile are waited for without."""
    awaited = {run.id for run in _runs() if run.kind == RunKind.TASK}
    while any(run.id in awaited for run in _runs()) and time.monotonic() < deadline:
        time.sleep(0.5)
    with contextlib.suppress(OSError):
        tasks.HALTED.touch()
    for app in files.provisioned():
        tasks.interrupt(app)
    while _runs() and time.monotonic() < deadline:
        time.sleep(0.2)


def _runs() -> list[Run]:
    return [run for app in files.provisioned() for run in tasks.live_runs(app)]


def _attempts_are_open() -> bool:
    folders = [RecordFolder(app) for app in files.manifests()]
    records = [record for each in folders for record in [*each.records().values(), *each.unclosed().values()]]
    return any(record["state"] in IN_ATTEMPT for record in records)


if __name__ == "__main__":
    shut_down(machine_stops="--if-shutdown" in sys.argv)
