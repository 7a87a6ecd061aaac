"""Bring one program in line with its file, and prove it.

Each step looks only at the running daemon, so it also finishes what a killed run began. Supervisor cannot replace
a group while one of its workers is busy. Until it can, a handover group with the new settings fills the free
places: the launcher lets only one worker hold each place, so there are never more than `processes`.
"""

from __future__ import annotations

import signal
import time
from dataclasses import dataclass, field

from .. import layout
from ..model import Process
from .daemon import STOPPED, Daemon
from .drain import YOUNG, Drainer
from .procs import Proc, horizon_workers, process_groups, send, worker_of

IDLE_STOP = 1.0  # a worker that takes longer to stop is busy
IDLE_HORIZON_STOP = 3.0
START_LIMIT = 30.0
START_LIMIT_PER_PROCESS = 0.5
LONGEST_BOOT = 15.0
SETTLE = 1.0
FAILED_STARTS = 2


@dataclass
class Goal:
    name: str
    text: str | None  # the program's file; None: it is to go
    restart: bool = False
    recycles: bool = False
    horizon_workers: bool = False
    release: str | None = None
    handwritten: list[str] | None = None  # the processes of a group that is, or was, somebody else's
    returning: bool = False  # a hand-written group that is put back

    @property
    def runs(self) -> bool:
        return self.returning or layout.option(self.text or "", "autostart") == layout.RUNS

    @property
    def processes(self) -> int:
        return int(layout.option(self.text or "", "numprocs") or 1)

    @property
    def horizon(self) -> bool:
        return layout.option(self.text or "", "command").endswith(" horizon")


class View:
    """The daemon and its processes at one moment."""

    def __init__(self, daemon: Daemon) -> None:
        self.groups: dict[str, list[Process]] = {}
        self.handovers: dict[str, set[str]] = {}
        processes = daemon.processes()
        for process in processes:
            self.groups.setdefault(process["group"], []).append(process)
            program, found, _ = process["group"].partition(layout.HANDOVER)
            if found:
                self.handovers.setdefault(program, set()).add(process["group"])
        self.tree = process_groups()
        self.now = time.monotonic()
        self.start_limit = START_LIMIT + START_LIMIT_PER_PROCESS * len(processes)


@dataclass
class Watch:
    """What was seen of one new process."""

    since: float
    failed_starts: set[int] = field(default_factory=set)
    looping: tuple[int, float] | None = None
    steady: bool = False


class Rollout:
    def __init__(self, goal: Goal, stale: bool, drainer: Drainer, view: View) -> None:
        self.goal, self.drainer, self.daemon = goal, drainer, drainer.daemon
        own = view.groups.get(goal.name, [])
        interrupted = any(process["state"] == "STOPPING" for process in own) and not goal.returning
        leaving = goal.text is None and not goal.returning
        self.replace = stale or interrupted or leaving or not own or (goal.restart and goal.horizon)
        self.began = view.now
        self.free_since: float | None = None
        self.handover: str | None = None
        self.other_handovers: set[str] = set()
        self.old: dict[int, Process] = {}
        self.watches: dict[tuple[str, str], Watch] = {}
        self.busy: list[Process] = []
        self.starting = True
        self.failure: tuple[Process, str] | None = None
        if not self.replace and goal.runs:
            self._nudge(own)

    @property
    def done(self) -> bool:
        return not (self.replace or self.busy or self.starting)

    @property
    def settled(self) -> bool:
        """Only running jobs are still waited for."""
        grace = YOUNG + (IDLE_HORIZON_STOP if self.goal.horizon else IDLE_STOP)
        return self.done or (not self.starting and time.monotonic() - self.began > grace)

    @property
    def self_finishing(self) -> bool:
        """Supervisor does the rest by itself."""
        return not self.replace and all(process["pid"] in self.old for process in self.busy)

    def wants_handover(self, now: float) -> bool:
        grace = 0 if self.goal.horizon else IDLE_STOP  # Horizon needs as long to start as an idle one to stop
        return self.replace and not self.handover and self.free_since is not None and now - self.free_since >= grace

    def _nudge(self, own: list[Process]) -> None:
        """Cut a retry's wait short. For a restart, ask each worker to leave: Supervisor then replaces it."""
        for process in self._ours(own):
            if process["state"] == "BACKOFF":
                self.daemon.stop(process)
            elif self.goal.restart and process["pid"]:
                self.old[process["pid"]] = process

    def _ours(self, processes: list[Process]) -> list[Process]:
        names = self.goal.handwritten
        whole = names is None or self.goal.text is not None
        return [process for process in processes if whole or process["name"] in (names or [])]

    def step(self, view: View, blocked: bool) -> None:
        """`blocked`: programs that this app drops are still working, and may share a queue with this one."""
        own, self.busy, self.starting = view.groups.get(self.goal.name, []), [], False
        self.other_handovers = view.handovers.get(self.goal.name, set())
        for group in sorted(self.other_handovers):
            if group != self.handover or not self.replace:
                left = self.drainer.drain(view.groups[group], view.tree, False)
                self.busy += left
                self.starting |= not left and not self.daemon.remove(group)
        if self.replace:
            self._replace(own, view, blocked)
            own = view.groups.get(self.handover or "", [])
        elif not self.goal.runs:
            self.busy += self.drainer.drain(own if self.goal.text else [], view.tree, False)
        if self.goal.runs:
            self._prove(own if self.replace else self._ours(own), view, blocked)

    def _replace(self, own: list[Process], view: View, blocked: bool) -> None:
        goal, ours = self.goal, own if self.goal.returning else self._ours(own)
        left = self.drainer.drain(ours, view.tree, goal.handwritten is not None)
        self.busy += left
        if left:
            room = goal.horizon or (goal.processes > 1 and len(left) < goal.processes)
            if goal.runs and goal.text and room and self.free_since is None:
                self.free_since = view.now
            return
        if goal.runs and goal.processes == 1 and not goal.horizon and (blocked or self.busy):
            return  # a single worker must not start beside one that it succeeds
        if own and len(ours) == len(own) and not self.daemon.remove(goal.name):
            return
        if goal.text is not None or goal.returning:
            self.daemon.add(goal.name)
        self.replace, self.handover, self.starting = False, None, goal.runs

    def _prove(self, processes: list[Process], view: View, blocked: bool) -> None:
        for process in processes:
            if process["pid"] in self.old:
                self._dismiss(process, view)
        for process in processes:
            if process["pid"] in self.old:
                continue
            if self.goal.returning and self.drainer.is_leaving(process, view.tree):
                self.busy.append(process)
                continue
            restarts_itself = process["state"] == "EXITED" and not self.goal.returning
            if process["state"] in STOPPED and process["started"] and not restarts_itself:
                self.daemon.start(process)
            watch = self.watches.setdefault((process["group"], process["name"]), Watch(view.now))
            members = view.tree.get(process["pid"], [])
            if (self.busy or blocked) and any(proc.name == "flock" for proc in members):
                watch.since = view.now  # it waits for its place
            elif not watch.steady and not self.failure:
                watch.steady = self._steady(process, members, watch, view.now)
                self.starting |= not watch.steady
                self._judge(process, members, watch, view)

    def _dismiss(self, process: Process, view: View) -> None:
        send(process["pid"], signal.SIGWINCH)  # the launcher passes on only the first
        limit = int(layout.option(self.goal.text or "", "stopwaitsecs"))
        if view.now - self.began <= limit:
            self.busy.append(process)
        elif not self.failure:
            self.failure = process, f"is still on its job after stopwaitsecs ({limit} s), and was left running"

    def _steady(self, process: Process, members: list[Proc], watch: Watch, now: float) -> bool:
        worker = worker_of(process["pid"], members)
        if worker and worker.in_loop and (not watch.looping or watch.looping[0] != worker.pid):
            watch.looping = worker.pid, now
        if self.goal.returning:
            switched_off = not process["started"] and now - watch.since > YOUNG  # autostart=false
            return switched_off or (process["state"] == "RUNNING" and bool(members))
        if process["state"] != "RUNNING" or not worker:
            return False
        looped = bool(watch.looping and watch.looping[0] == worker.pid and now - watch.looping[1] >= SETTLE)
        lasted = (looped and worker.age >= layout.STARTSECS - 0.5) or worker.age >= LONGEST_BOOT
        if self.goal.horizon and self.goal.horizon_workers:
            lasted &= any(proc.in_loop and proc.age >= SETTLE for proc in horizon_workers(members))
        proved = lasted or (self.goal.recycles and worker.in_loop)
        if proved and self.goal.release and (found := worker.release()) not in (None, self.goal.release):
            self.failure = process, f"runs in {found}, not in {self.goal.release}"
        return proved

    def _judge(self, process: Process, members: list[Proc], watch: Watch, view: View) -> None:
        dismissed = any(
            (old["name"], old["started"]) == (process["name"], process["started"]) for old in self.old.values()
        )
        if process["state"] in ("BACKOFF", "FATAL", "EXITED") and not dismissed:
            watch.failed_starts.add(process["started"])
        if watch.steady:
            return
        if len(watch.failed_starts) >= FAILED_STARTS and not (self.goal.recycles and process["state"] == "EXITED"):
            self.failure = process, "exits as soon as it starts"
        elif view.now - watch.since > view.start_limit:
            why = "did not stay up"
            if any(proc.name == "flock" for proc in members):
                why = "waits for its place, which a worker outside Supervisor's control still holds"
            elif self.goal.horizon and worker_of(process["pid"], members):
                why = "has no live horizon:work process"
            self.failure = process, f"{why} (watched for {view.start_limit:.0f} s)"
