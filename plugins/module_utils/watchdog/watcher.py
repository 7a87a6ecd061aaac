"""Watch one app's workers through their records.

A record names no process but the one that its file is called after. That process counts as a worker only if it runs as
the app's user, in the process group of one of the app's launchers or of one that has died. Nothing else is ever
signalled but what it has started as the same user.
"""

from __future__ import annotations

import os
import re
import signal
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, cast

from ..host import incidents, logs
from ..host.prepare import is_unprepared
from ..host.procs import Proc, descendants, process_groups, read_process, uptime
from ..host.records import RecordFolder, belongs_to, pid_of
from ..model import paths
from ..model.figures import RUNS_FIELDS
from ..model.launcher import launcher_options
from ..model.manifest import Manifest
from ..model.program import DesiredState, Kind, ProgramSpec, is_elastic
from ..model.record import (
    GRACE,
    IN_ATTEMPT,
    Death,
    Incident,
    IncidentKind,
    Record,
    WorkerState,
    checked,
    describe,
    is_unclosed,
    overdue,
    seconds_left,
)
from .measurer import Measurer
from .processes import Launchers, Watched, max_memory_of, signal_all
from .remains import DeadAttempt, Remains
from .scaler import Scaler

KEPT_ENDED = 30
KEPT_UNCLOSED = 24 * 3600
MOST_EVENT_BYTES = 1 << 20
MOST_EVENTS = 5000
EVENTS, EVENTS_TO_READ = "events", "events.read"
EVENT_FIELDS = {"kind": IncidentKind, "process": str, "supervisor": str, "job": str, "limit": float}
GUARDS_EVENTS = (
    IncidentKind.EXTENDED,
    IncidentKind.NOT_EXTENDED,
    IncidentKind.TRANSACTION_ROLLED_BACK,
    IncidentKind.TRANSACTION_ENDED,
)


class AppWatcher:
    def __init__(self, manifest: Manifest) -> None:
        self.manifest, self.name = manifest, manifest["app"]["name"]
        self.folder = RecordFolder(self.name)
        self.workers: dict[int, Watched] = {}
        self.leftovers: dict[str, float] = {}  # files that are no live worker's, and since when
        self.is_urgent = False  # a worker is near its limit
        self.found: list[Incident] = []
        self.measurer = Measurer(self.name)
        self.launchers = Launchers(self.folder, lambda: self.manifest["app"]["user"], self.name)
        self.remains = Remains(self.name, self.folder)
        self.scalers: dict[str, Scaler] = {}
        self.listed = 0  # when the folder last got or lost a file

    def lacks_a_folder(self) -> bool:
        return not os.path.isdir(self.folder.path) or is_unprepared(self.manifest)

    def tick(self) -> None:
        now, names = uptime(), self.folder.names()
        self._read_events(names)
        self._meet_new_files(names, now)
        self.is_urgent = False
        for pid, worker in list(self.workers.items()):
            if not self._look_at(worker, now):
                del self.workers[pid]
        self._limit_memory(now)
        self.remains.tick(self.launchers.uid, names, now)
        self.measurer.save()
        found, self.found = self.found, []
        if found:
            incidents.add(self.name, found)

    @property
    def elastic(self) -> list[ProgramSpec]:
        return [
            each
            for each in self.manifest["programs"].values()
            if is_elastic(each) and each["state"] == DesiredState.RUNNING
        ]

    def scale(self) -> None:
        """This runs many times a second, so it reads only new records and those of elastic programs."""
        now, specs = uptime(), self.elastic
        if specs and (changed := self.folder.changed()) != self.listed:
            self.listed = changed
            self._meet_new_files(self.folder.names(), now)
        for spec in specs:
            scaler = self.scalers[spec["name"]] = self.scalers.get(spec["name"]) or Scaler(self.launchers)
            for worker in self._workers_of(spec):
                if not self._look_at(worker, now):
                    del self.workers[worker.proc.pid]
                scaler.scaling.hear(worker.record)
            scaler.scale(spec, self._workers_of(spec), now)

    def _workers_of(self, spec: ProgramSpec) -> list[Watched]:
        return [
            each for each in self.workers.values() if paths.program_of_process(each.record["process"]) == spec["name"]
        ]

    def _limit_memory(self, now: float) -> None:
        """The limit is for one worker or daemon with all that it has started."""
        limited = [each for each in self._limits() if each.max_memory]
        tree = process_groups() if limited else {}
        for each in limited:
            self.is_urgent, limit = True, each.max_memory << 20
            family = [proc for proc in (read_process(each.proc.pid), *descendants(each.proc.pid, tree)) if proc]
            family = [proc for proc in family if not launcher_options(proc.words)]
            if sum(proc.memory for proc in family) > limit and sum(proc.own_memory() for proc in family) > limit:
                self._note(IncidentKind.MEMORY_KILLED, each.record, each.max_memory)
                if worker := self.workers.pop(each.proc.pid, None):
                    self._ended(worker.proc.pid, worker.record, now, worker.proc, named=True)
                signal_all(family, each.uid, signal.SIGKILL)

    def _limits(self) -> Iterator[Watched]:
        """A process keeps the limit that it was started with. Format 2 had it only in the manifest."""
        specs = self.manifest["programs"]
        older = {name: spec["max_memory"] or 0 for name, spec in specs.items() if self.manifest["format"] < 3}
        for each in list(self.workers.values()):
            program = paths.program_of_process(each.record["process"])
            yield replace(each, max_memory=each.max_memory or older.get(program, 0))
        for name, spec in specs.items():
            for slot in range(spec["processes"] if spec["kind"] == Kind.DAEMON and spec["max_memory"] else 0):
                if (launcher := self.launchers.of(spec, slot)) and (uid := launcher.uid()):
                    record = cast(Record, {"process": f"{name}_{slot:02d}", "supervisor": "", "job": ""})
                    yield Watched(launcher, uid, record, max_memory_of(launcher) or older.get(name, 0))

    def _meet_new_files(self, names: list[str], now: float) -> None:
        leftovers = {}
        for name in names:
            pid = pid_of(name)
            if pid_of(name.removesuffix(".stop")) in self.workers or pid in self.remains.dead:
                continue
            if pid and (self._start_watching(pid, now, first=name not in self.leftovers) or pid in self.remains.dead):
                continue
            leftovers[name] = self.leftovers.get(name, now)
            kept = KEPT_UNCLOSED if is_unclosed(name) or name.startswith(EVENTS) else KEPT_ENDED
            if self.folder.is_swollen(name) or (now - leftovers[name] > kept and not name.endswith(".launcher")):
                self.folder.remove(name)
        self.leftovers = leftovers

    def _start_watching(self, pid: int, now: float, first: bool) -> bool:
        proc = read_process(pid)
        record = self.folder.record(pid) if proc or first else None
        if record and not proc:
            self._ended(pid, record, now)  # it came and went between two looks
        if not (proc and record and belongs_to(record, proc, now) and proc.pid != proc.group):
            return False
        leader, uid = read_process(proc.group), self.launchers.uid()
        is_ours = self.launchers.is_ours(leader) if leader else proc.group == record["launcher"]
        if not (is_ours and uid and proc.uid() == uid):
            return False
        self.workers[pid] = Watched(proc, uid, record, max_memory_of(leader) if leader else 0)
        return True

    def _look_at(self, worker: Watched, now: float) -> bool:
        """False once it has ended."""
        pid, before = worker.proc.pid, worker.record
        record = worker.record = self.folder.record(pid) or before
        if record["state"] == WorkerState.SLEEPING and record["since"] != before["since"]:
            return True  # it lives, and has nothing to lose
        if not worker.proc.lives():
            self._ended(pid, self.folder.record(pid) or record, now, worker.proc)
            return False
        self.is_urgent |= seconds_left(record, now) < 2 * GRACE
        # Only what the record says now counts: without one, nobody knows what the worker does.
        if overdue(record, now) and self.folder.record(pid) == record:
            self._end(worker, now)
            return False
        return True

    def _end(self, worker: Watched, now: float) -> None:
        record, pid = worker.record, worker.proc.pid
        try:
            if record["state"] in IN_ATTEMPT:
                self._ended(pid, record, now, worker.proc, killed=True)
            else:
                self.folder.remove(str(pid))
                at_end = record["state"] == WorkerState.TERMINATING
                self._note(
                    IncidentKind.TERMINATION_KILLED if at_end else IncidentKind.POLL_KILLED, record, record["limit"]
                )
            found, self.found = self.found, []
            incidents.add(self.name, found)  # before the kill, which a run may be waiting for
        finally:
            signal_all([worker.proc, *descendants(pid, process_groups())], worker.uid, signal.SIGKILL)

    def _ended(
        self, pid: int, record: Record, now: float, proc: Proc | None = None, killed: bool = False, named: bool = False
    ) -> None:
        """`killed`: by the watchdog, past its limit. `named`: the cause has been noted."""
        state = record["state"]
        if scaler := self.scalers.get(paths.program_of_process(record["process"])):
            scaler.scaling.hear(record)
            if state == WorkerState.IN_JOB and not killed:
                scaler.scaling.crashed(now)
        if proc:
            self.remains.left(proc, now)
        if state not in IN_ATTEMPT or not record["job"]:
            self.leftovers[str(pid)] = now
            return
        uncounted = killed and state == WorkerState.IN_JOB  # Laravel's handler has not run
        self.remains.died(pid, DeadAttempt(record, Death.KILLED if uncounted else Death.DIED, proc, now))
        if state == WorkerState.WAITING or named:
            pass  # a worker that gives up its wait leaves like this
        elif killed or state == WorkerState.TIMED_OUT:
            self._note(IncidentKind.JOB_KILLED, record, record["timeout"])
        else:
            self._note(IncidentKind.DIED, record, record["limit"])
        if state == WorkerState.IN_JOB:
            self.measurer.add_unfinished(record, timed_out=killed)

    def _read_events(self, names: list[str]) -> None:
        """The file is moved away one tick before it is read, so that no line is written after that."""
        if EVENTS_TO_READ in names:
            for line in self.folder.read(EVENTS_TO_READ, MOST_EVENT_BYTES).splitlines()[:MOST_EVENTS]:
                event: Any = checked(line, RUNS_FIELDS)
                if event:
                    self.measurer.add(event)
                elif (event := checked(line, EVENT_FIELDS)) and event["kind"] in GUARDS_EVENTS:
                    self._note(event["kind"], cast(Record, event), event["limit"])
            self.folder.remove(EVENTS_TO_READ)
        if EVENTS in names:
            self.folder.rename(EVENTS, EVENTS_TO_READ)

    def _note(self, kind: IncidentKind, record: Record, limit: float) -> None:
        if len(self.found) >= incidents.MOST and kind != IncidentKind.MEMORY_KILLED:
            return  # an app can forge any number of these, and root would log each
        process = record["process"]
        known = paths.program_of_process(process) in self.manifest["programs"] and re.fullmatch(
            r"[\w.@-]+_\d+", process
        )
        incident: Incident = {
            "kind": kind,
            "process": process if known else f"a worker of {self.name}",
            "supervisor": record["supervisor"],
            "job": record["job"],
            "limit": limit,
            "time": time.time(),
            "count": 1,
        }
        self.found.append(incident)
        if kind not in (IncidentKind.EXTENDED, IncidentKind.NOT_EXTENDED):
            print(f"{self.name}: {describe(incident)}", flush=True)
            if known:
                line = f"{time.strftime('%Y-%m-%d %H:%M:%S')} queue-workers watchdog: {describe(incident)}\n"
                logs.append(f"{self.manifest['app']['log_dir']}/{process}.log", line)
