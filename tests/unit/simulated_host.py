"""A stand-in for Supervisor, the launcher and the workers of one program, behind the interface that a rollout uses."""

import itertools
from dataclasses import dataclass, field

from plugins.module_utils.change.host import Snapshot
from plugins.module_utils.model.activity import no_activity
from readings import RELEASE, worker

TICK = 0.25
NAME = "shop-worker"


def spec(processes=2, version=0, state="running", kind="worker", broken=False):
    """`version` stands for any setting, and `broken` for one with which a worker exits as it boots."""
    return {"name": NAME, "kind": kind, "state": state, "processes": processes, "stopwaitsecs": 120} | {
        "max_memory": None,
        "max_processes": processes,
        "scale_to_zero": False,
        "groups": [processes],
        "version": version,
        "broken": broken,
    }


@dataclass(eq=False)
class Launcher:
    group: str
    slot: int
    spec: dict
    state: str = "STOPPED"
    pid: int = 0
    started: int = 0
    retry_at: float = 0
    leaving: bool = False
    booted_at: float | None = None  # None: it has no worker
    job_until: float = 0
    release: str = RELEASE

    @property
    def name(self):
        return f"{self.group}_{self.slot:02d}"


@dataclass
class SimulatedHost:
    file: dict | None = None
    boot: float = 0.5
    release: str = RELEASE
    now: float = 1000
    groups: dict = field(default_factory=dict)
    pids: itertools.count = field(default_factory=lambda: itertools.count(100))

    @property
    def launchers(self):
        return [launcher for group in self.groups.values() for launcher in group]

    @property
    def workers(self):
        return [launcher for launcher in self.launchers if launcher.booted_at is not None]

    @property
    def stale(self):
        return (self.groups[NAME][0].spec if NAME in self.groups else None) != self.file

    def give_job(self, slot, seconds):
        for each in self.workers:
            if each.slot == slot and self._is_ready(each) and not each.leaving and each.job_until <= self.now:
                each.job_until = self.now + seconds

    def crash(self, slot):
        for each in (each for each in self.workers if each.slot == slot):
            self._end(each, "STOPPED" if each.state == "STOPPING" else "EXITED")

    def reboot(self):
        self.groups = {}
        if self.file:
            self.add(NAME)

    def tick(self):
        self.now += TICK
        for each in self.launchers:
            if each.state in ("EXITED", "BACKOFF") and self.now >= each.retry_at:
                self._spawn(each)
            elif each.pid and each.leaving and each.job_until <= self.now:
                self._end(each, "STOPPED" if each.state == "STOPPING" else "EXITED")
            elif each.pid and each.booted_at is None:
                if each.spec["kind"] == "horizon" or all(other.slot != each.slot for other in self.workers):
                    each.booted_at, each.release = self.now + self.boot, self.release
            elif each.pid and each.spec["broken"] and self.now >= each.booted_at:
                self._end(each, "BACKOFF" if each.state == "STARTING" else "EXITED")
                each.retry_at = self.now + 1
            if each.state == "STARTING" and self.now > each.started + 2:
                each.state = "RUNNING"

    def _spawn(self, launcher):
        launcher.state, launcher.pid, launcher.started = "STARTING", next(self.pids), int(self.now)

    def _end(self, launcher, state):
        launcher.state, launcher.pid, launcher.leaving, launcher.booted_at, launcher.job_until = (
            state,
            0,
            False,
            None,
            0,
        )

    def _is_ready(self, launcher):
        return launcher.booted_at is not None and self.now >= launcher.booted_at and not launcher.spec["broken"]

    def _find(self, process):
        return next(each for each in self.groups[process["group"]] if each.name == process["name"])

    def look(self):
        rows = {
            group: [
                {
                    "group": group,
                    "name": each.name,
                    "state": each.state,
                    "pid": each.pid,
                    "started": each.started,
                    "log": "",
                }
                for each in launchers
            ]
            for group, launchers in self.groups.items()
        }
        seen = {each.name: self._activity(each) for each in self.launchers}
        return Snapshot(self.now, rows, lambda process: seen[process["name"]])

    def _activity(self, launcher):
        if launcher.booted_at is None:
            return {**no_activity(self.now), "slot": "waiting_for_slot" if launcher.pid else None}
        ready = self._is_ready(launcher)
        state = "job" if launcher.job_until > self.now else "sleeping" if ready else "booting"
        own = worker(in_loop=ready, ready=ready, state=state, since=self.now, release=launcher.release)
        return {**no_activity(self.now), "slot": "running", "in_loop": ready, "uptime": 1, "workers": [own]}

    def start(self, process):
        if not self._find(process).pid:
            self._spawn(self._find(process))

    def stop(self, process):
        launcher = self._find(process)
        launcher.state, launcher.leaving = ("STOPPING", True) if launcher.pid else ("STOPPED", False)

    def ask(self, process, request):
        self._find(process).leaving |= request == "stop"

    def add(self, group):
        self.add_handover(group)

    def add_handover(self, group):
        spec = self.file
        if group not in self.groups:
            self.groups[group] = [Launcher(group, slot, spec) for slot in range(spec["processes"])]
            for launcher in self.groups[group] if spec["state"] == "running" else []:
                self._spawn(launcher)

    def remove(self, group):
        if any(launcher.pid for launcher in self.groups[group]):
            return False
        del self.groups[group]
        return True
