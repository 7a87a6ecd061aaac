"""The real server behind a rollout."""

from __future__ import annotations

import contextlib
import time

from ..host import files, supervisor_log
from ..host.config import Config
from ..host.observer import Observer
from ..host.procs import send
from ..host.supervisord import Supervisord
from ..model import paths
from ..model.activity import Activity, Process, ProcessState, live_records, running_jobs
from ..model.file import File
from ..model.launcher import LauncherOptions
from ..model.lifecycle import AT_WORK, SIGNALS, Request, SlotState, WorkerState
from ..model.program_conf import copy_of
from ..model.record import GRACE, overdue, seconds_left
from .host import Snapshot
from .unmanaged import UnmanagedStopper

HORIZON_SIGNAL = 3.0  # seconds in which a stop passes from Horizon's master to its supervisors
LEAST_PAUSE, LONGEST_PAUSE = 0.02, 1.0


class LiveHost:
    def __init__(self, supervisord: Supervisord, apps: list[str]) -> None:
        self.supervisord, self.apps = supervisord, apps
        self.unmanaged = UnmanagedStopper(supervisord)
        self.began = time.monotonic()
        self.asked: dict[int, float] = {}
        self.stopped: dict[int, tuple[Process, list[str]]] = {}  # with the jobs that each was last seen in
        self.handovers: dict[str, File] = {}
        self.observer: Observer

    def look(self) -> Snapshot:
        self._load_handovers()
        groups: dict[str, list[Process]] = {}
        for process in self.supervisord.processes():
            groups.setdefault(process["group"], []).append(process)
        self.observer = Observer()
        return Snapshot(self.observer.now, groups, self.observer.activity, self._orphans(groups))

    def _orphans(self, groups: dict[str, list[Process]]) -> dict[str, list[Process]]:
        launchers = {process["pid"] for processes in groups.values() for process in processes}
        found: dict[str, list[Process]] = {}
        for app in self.apps:
            for pid, record in self.observer.orphans(app, launchers).items():
                name, program = record["process"], paths.program_of_process(record["process"])
                found.setdefault(program, []).append(
                    {
                        "group": program,
                        "name": name,
                        "state": ProcessState.STOPPING,
                        "pid": pid,
                        "started": 0,
                        "log": "",
                    }
                )
        return found

    def pause(self, worked: float) -> None:
        """Wait before the next step. Steps are quick at first, and then leave the cores to the workers."""
        seconds = max(LEAST_PAUSE, 2 * worked, min(0.2, (time.monotonic() - self.began) / 50))
        self.unmanaged.pause(min(LONGEST_PAUSE, seconds))

    def start(self, process: Process) -> None:
        self.supervisord.start(process)

    def stop(self, process: Process) -> None:
        """Supervisor's stop ends in a KILL after stopwaitsecs, so it is held back while a job may need longer."""
        pid, launcher, activity = process["pid"], self.observer.launcher(process), self.observer.activity(process)
        if launcher:
            unknown = "its shutdown" if launcher.daemon else "a job that only the guard could have named"
            self.stopped[pid] = process, running_jobs(activity) or [unknown]
        if process["state"] != ProcessState.STOPPING:
            if launcher and launcher.guard and not self._may_be_stopped(process, launcher, activity):
                self.asked.setdefault(pid, activity["now"])
                self.ask(process, Request.DRAIN)
                return
            self.supervisord.stop(process)
        elif launcher and activity["slot"] != SlotState.LEAVING:
            self.ask(process, Request.STOP)  # Supervisor's is lost on a launcher that had not set its traps yet.

    def _may_be_stopped(self, process: Process, launcher: LauncherOptions, activity: Activity) -> bool:
        """Whether no worker can be in a job that outlasts stopwaitsecs, now or later."""
        if process["pid"] not in self.asked:
            return not (activity["slot"] or activity["workers"])  # it has only just started, and has no traps
        waited = activity["now"] - self.asked[process["pid"]]
        is_horizon = "queue:work" not in self.observer.procs[process["pid"]].words
        if is_horizon and activity["in_loop"] and waited < HORIZON_SIGNAL:
            return False  # its supervisors may still start a worker
        return all(
            seconds_left(record, activity["now"]) < launcher.stop_wait - GRACE
            if record["state"] in AT_WORK
            else record["state"] in (WorkerState.BOOTING, WorkerState.EXITED) or overdue(record, activity["now"])
            for record in live_records(activity)
        )

    def stop_unmanaged(self, process: Process) -> bool:
        if not self.observer.launcher(process):
            return self.unmanaged.stop(process, self.observer.tree)
        self.stop(process)
        return False

    def is_leaving(self, process: Process) -> bool:
        return self.unmanaged.is_leaving(process, self.observer.tree)

    def ask(self, process: Process, request: Request) -> None:
        send(process["pid"], SIGNALS[request])

    def add(self, group: str) -> None:
        self.supervisord.add(group)

    def add_handover(self, group: str) -> None:
        """It is loaded with the next look, together with any others."""
        if file := files.read(paths.program_file(paths.replaced_by(group))):
            self.handovers[group] = copy_of(file, group)

    def _load_handovers(self) -> None:
        """Their files go at once, so that no reboot brings them back. With no room for them, the queue just waits."""
        groups, self.handovers = self.handovers, {}
        copies = {file["path"]: file for file in groups.values()}
        if not copies:
            return
        with files.locked("config"), contextlib.suppress(OSError):
            try:
                files.put(copies)
                self.supervisord.reread()
                for group in groups:
                    self.supervisord.add(group)
            finally:
                files.put(dict.fromkeys(copies))

    def remove(self, group: str) -> bool:
        return self.supervisord.remove(group)

    def killed(self, config: Config) -> list[str]:
        """A sentence on each process that Supervisor killed as it was stopped."""
        pids = supervisor_log.killed(supervisor_log.read(config)) if self.stopped else set()
        return [
            f"{process['name']} was killed by Supervisor after stopwaitsecs, in {', '.join(jobs)}."
            for pid, (process, jobs) in self.stopped.items()
            if pid in pids
        ]
