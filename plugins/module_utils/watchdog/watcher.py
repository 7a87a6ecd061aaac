"""Watch one app's workers through their records.

A record names no process but the one that its file is called after. That process counts as a worker only if it runs as
the app's user, in the process group of one of the app's launchers or of one that has died. Nothing else is ever
signalled but what it has started as the same user.
"""

from __future__ import annotations

import math
import os
import signal

from ..host import boot_cache
from ..host.prepare import is_unprepared
from ..host.procs import Proc, descendants, process_groups, read_process, uptime
from ..host.records import RecordFolder, belongs_to, pid_of
from ..model import format2, paths
from ..model.attempt import SPOOL, SPOOL_TO_READ
from ..model.lifecycle import AT_WORK, WORKER_TRANSITIONS, IncidentKind, WorkerState
from ..model.manifest import Manifest
from ..model.pickup import SHARED_FILES
from ..model.program import DesiredState, ProgramSpec, is_elastic
from ..model.record import GIVEN_BACK, GRACE, Death, Record, holds_attempt, is_unclosed, overdue, seconds_left
from ..model.tasks import RunKind
from . import memory_limit
from .events import EVENTS, EVENTS_TO_READ, read_events
from .notes import Notes
from .processes import Launchers, Watched, max_memory_of, signal_all
from .remains import DeadAttempt, Remains
from .scaler import Scaler

SPOOLS = (SPOOL, SPOOL_TO_READ, format2.SPOOL)
KEPT_ENDED = 30
KEPT_UNCLOSED = 24 * 3600
MOST_LOOKS = 1000  # at files of no known worker in one tick, so that no app holds up the others
USUAL_SLEEP = 3.5
MEASURE_EVERY = 10
STANDSTILL = 5  # seconds between two ticks that mean that the host may have been frozen
THAW = 30  # seconds that a poll then gets, at most


class AppWatcher:
    def __init__(self, manifest: Manifest) -> None:
        self.manifest, self.name = manifest, manifest["app"]["name"]
        self.folder = RecordFolder(self.name)
        self.workers: dict[int, Watched] = {}
        self.leftovers: dict[str, float] = {}  # files that are no live worker's, and since when
        self.seen_alive: set[str] = set()  # those of them whose process ran at the last look, and may be a worker
        self.is_urgent = False  # a worker is near its limit
        self.notes = Notes(lambda: self.manifest)
        self.has_outcomes = False  # that the historian has yet to read
        self.launchers = Launchers(self.folder, lambda: self.manifest["app"]["user"], self.name)
        self.remains = Remains(self.name, self.folder)
        self.scalers: dict[str, Scaler] = {}
        self.listed = 0  # when the folder last got or lost a file
        self.is_full, self.measured = False, -math.inf
        self.ticked = self.thawed = -math.inf

    def lacks_a_folder(self) -> bool:
        return not os.path.isdir(self.folder.path) or boot_cache.is_lost(self.name) or is_unprepared(self.manifest)

    def tick(self) -> None:
        now, names = uptime(), self.folder.names()
        self.thawed, self.ticked = self._thawed(now), now
        if now - self.measured > MEASURE_EVERY:
            self._measure(now)
        read_events(self.folder, names, self.notes)
        self.has_outcomes = any(name in names for name in SPOOLS)
        self._meet_new_files(names, now)
        self.is_urgent = False
        for pid, worker in list(self.workers.items()):
            if not self._look_at(worker, now):
                del self.workers[pid]
        self._limit_memory(now)
        self.remains.tick(self.launchers.uid, names, now)
        self.notes.save()

    def _thawed(self, now: float) -> float:
        return now if now - self.ticked > STANDSTILL else self.thawed

    def _measure(self, now: float) -> None:
        self.is_full, self.measured = self.folder.is_full(), now
        if self.is_full:
            self.folder.note_full()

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
        if specs and not self.is_full and (changed := self.folder.changed()) != self.listed:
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
        limited = memory_limit.limited(self.manifest, self.workers.values(), self.launchers)
        self.is_urgent |= bool(limited)
        for each, family in memory_limit.too_large(limited):
            self.notes.add(IncidentKind.MEMORY_KILLED, each.record, each.max_memory)
            if worker := self.workers.pop(each.proc.pid, None):
                self._ended(worker.proc.pid, worker.record, now, worker.proc)
            signal_all(family, each.uid, signal.SIGKILL)

    def _meet_new_files(self, names: list[str], now: float) -> None:
        """New ones come first, and the leftovers take turns."""
        unknown = set(names).difference(map(str, self.remains.dead), *(each.files for each in self.workers.values()))
        self.leftovers = {name: since for name, since in self.leftovers.items() if name in unknown}
        self.seen_alive &= unknown
        for name in [*(unknown - self.leftovers.keys()), *self.leftovers][:MOST_LOOKS]:
            since, pid = self.leftovers.pop(name, None), pid_of(name)
            if not (pid and (self._start_watching(pid, now, first=since is None) or pid in self.remains.dead)):
                self._keep_or_remove(name, now if since is None else since, now)

    def _keep_or_remove(self, name: str, since: float, now: float) -> None:
        is_awaited = is_unclosed(name) or name.endswith(GIVEN_BACK) or name in (EVENTS, EVENTS_TO_READ, *SPOOLS)
        is_old = now - since > (KEPT_UNCLOSED if is_awaited else 0 if self.is_full else KEPT_ENDED)
        is_swollen = self.folder.is_swollen(name)
        if is_swollen and now > self.measured:
            self._measure(now)  # while it shows
        if is_swollen or (is_old and not _is_in_use(name)):
            self.folder.remove(name)
        self.leftovers[name] = now if is_old else since

    def _start_watching(self, pid: int, now: float, first: bool) -> bool:
        proc = read_process(pid)
        record = self.folder.record(pid) if proc or first or str(pid) in self.seen_alive else None
        if proc:
            self.seen_alive.add(str(pid))
        else:
            self.seen_alive.discard(str(pid))
        if record and not proc:
            self._found_dead(pid, record, now)  # it went before it could be watched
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
        if record["state"] == WorkerState.SLEEPING and abs(now - record["since"]) < USUAL_SLEEP:
            return True  # it has just been alive, and has nothing to lose
        if not worker.proc.lives():
            self._found_dead(pid, self.folder.record(pid) or record, now, worker.proc)
            return False
        self.is_urgent |= seconds_left(record, now) < 2 * GRACE
        # Only what the record says now counts: without one, nobody knows what the worker does.
        if self._is_overdue(record, now) and self.folder.record(pid) == record:
            self._kill(worker, now)
            return False
        return True

    def _is_overdue(self, record: Record, now: float) -> bool:
        """A job's reservation runs out while the host stands still. A poll can lose nothing, and gets its time anew."""
        is_spared = record["state"] not in AT_WORK and now - self._thawed(now) < min(THAW, record["limit"])
        return overdue(record, now) and not is_spared

    def _kill(self, worker: Watched, now: float) -> None:
        record, pid = worker.record, worker.proc.pid
        try:
            self._note(WORKER_TRANSITIONS[record["state"]].overdue, record)
            self._ended(pid, record, now, worker.proc, killed=True)
            self.notes.save()  # before the kill, which a run may be waiting for
        finally:
            signal_all([worker.proc, *descendants(pid, process_groups())], worker.uid, signal.SIGKILL)

    def _found_dead(self, pid: int, record: Record, now: float, proc: Proc | None = None) -> None:
        self._note(WORKER_TRANSITIONS[record["state"]].dead if record["job"] else None, record)
        self._ended(pid, record, now, proc)

    def _note(self, kind: IncidentKind | None, record: Record) -> None:
        if kind == IncidentKind.JOB_KILLED and not record["job"]:
            kind = IncidentKind.POLL_KILLED  # Laravel's alarm also strikes between jobs
        if kind:
            self.notes.add(kind, record, record["timeout" if kind == IncidentKind.JOB_KILLED else "limit"])

    def _ended(self, pid: int, record: Record, now: float, proc: Proc | None, killed: bool = False) -> None:
        """`killed`: by the watchdog, past its limit."""
        in_job = record["state"] == WorkerState.IN_JOB  # so Laravel's timeout handler has not run
        if scaler := self.scalers.get(paths.program_of_process(record["process"])):
            scaler.scaling.hear(record)
            if in_job and not killed:
                scaler.scaling.crashed(now)
        if proc:
            self.remains.left(proc, now)
        if holds_attempt(record) or (proc and proc.lives()):  # One that is yet to be killed may still take a job.
            self.remains.died(pid, DeadAttempt(record, Death.KILLED if killed else Death.DIED, proc, now))
        else:
            self.leftovers[str(pid)] = now


def _is_in_use(name: str) -> bool:
    """A slot's pid file, what idle workers share, the state of a launcher that lives, or the scheduler's."""
    stem, _, suffix = name.rpartition(".")
    is_kept = suffix in ("launcher", *SHARED_FILES, *RunKind)
    return is_kept or bool(suffix == "slot" and (pid := pid_of(stem)) and read_process(pid))
