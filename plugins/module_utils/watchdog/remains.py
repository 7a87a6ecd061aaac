"""What an app's workers leave behind: the attempt that one died in, its children, and work in the background."""

from __future__ import annotations

import signal
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass

from ..host.procs import Proc, marked_processes, uptime
from ..host.records import MOST_ENTRIES, RecordFolder
from ..model import paths
from ..model.lifecycle import WorkerState
from ..model.record import (
    BACKGROUND_LIMIT,
    Death,
    Record,
    has_returned,
    holds_attempt,
    is_unclosed,
    seconds_left,
    worker_of_mark,
)
from .processes import signal_all

TERM_FOR = 1.0  # seconds in which a child may tidy up
HURRY_FOR = 3.0
MOST_AT_ONCE = 200  # dead attempts in one tick
MOST_CLOSERS = 3  # One may hang in the app's code, or wait for a store.
FIRST_RETRY, LAST_RETRY = 2, 15
SWEEP_EVERY = 60


@dataclass
class DeadAttempt:
    record: Record
    death: Death
    worker: Proc | None  # which may take a moment to go
    since: float
    told: bool = False


class Remains:
    """A dead attempt's record is renamed once nothing of it runs. Only then does a closer take it."""

    def __init__(self, app: str, folder: RecordFolder) -> None:
        self.app, self.folder = app, folder
        self.dead: dict[int, DeadAttempt] = {}
        self.closers: list[subprocess.Popen[bytes]] = []
        self.offered: set[str] = set()
        self.next_try, self.retry_after = 0.0, FIRST_RETRY
        self.exits: dict[int, tuple[int, float]] = {}  # each worker's process group, and when it left
        self.next_sweep = 0.0

    def died(self, pid: int, attempt: DeadAttempt) -> None:
        if len(self.dead) < MOST_ENTRIES:  # an app can forge any number
            self.dead[pid] = attempt

    def left(self, worker: Proc, now: float) -> None:
        self.exits[worker.pid] = worker.group, now

    def is_urgent(self) -> bool:
        return bool(self.dead) and uptime() - max(attempt.since for attempt in self.dead.values()) < HURRY_FOR

    def tick(self, uid: Callable[[], int], names: list[str], now: float) -> None:
        if self.dead:
            self._end_children(uid(), now)
            names = self.folder.names()
        self._start_closer(set(filter(is_unclosed, names)), now)
        if now >= self.next_sweep:
            self.next_sweep = now + SWEEP_EVERY
            self._end_background_work(uid(), now)

    def _end_children(self, uid: int, now: float) -> None:
        marked = marked_processes()
        for pid, attempt in list(self.dead.items())[:MOST_AT_ONCE]:
            self.dead[pid] = self.dead.pop(pid)  # they take turns
            if attempt.worker and not attempt.worker.lives() and not self._read_again(pid, attempt):
                del self.dead[pid]
                continue
            record = attempt.record
            # A child that runs as root cannot be ended, but it is waited for. Other users could copy the mark.
            started = [] if has_returned(record) else marked.get(record["mark"], [])  # or else they may go on
            children = [each for each in started if each.uid() in (uid, 0, None)]
            if not attempt.told or now - attempt.since > TERM_FOR:
                signal_all(children, uid, signal.SIGKILL if attempt.told else signal.SIGTERM)
                attempt.told = True
            # With no mark nobody knows of its children, so it gets the time that it would have had.
            unknown = not (record["mark"] or has_returned(record)) and 0 < seconds_left(record, now) < BACKGROUND_LIMIT
            if not (children or unknown or attempt.worker):
                self.folder.rename(str(pid), f"{pid}.{attempt.death}")
                del self.dead[pid]

    def _read_again(self, pid: int, attempt: DeadAttempt) -> bool:
        """Whether a worker that is now gone has left an attempt. It may have moved on between a look and its kill."""
        seen, last = attempt.record, self.folder.record(pid) or attempt.record
        if attempt.death == Death.KILLED and not holds_attempt(last):
            self.folder.remove(str(pid))
        if not (last["state"] == seen["state"] == WorkerState.IN_JOB and last["since"] == seen["since"]):
            attempt.death = Death.DIED
        attempt.record, attempt.worker, attempt.told = last, None, attempt.told and last["mark"] == seen["mark"]
        return holds_attempt(last)

    def _start_closer(self, unclosed: set[str], now: float) -> None:
        self.closers = [closer for closer in self.closers if closer.poll() is None]
        self.offered &= unclosed
        is_new = unclosed != self.offered
        if unclosed and (is_new or now >= self.next_try) and len(self.closers) < MOST_CLOSERS:
            self.retry_after = FIRST_RETRY if is_new else min(2 * self.retry_after, LAST_RETRY)
            self.offered, self.next_try = unclosed, now + self.retry_after
            command = [sys.executable, "-BEs", "-m", f"{__package__}.closer", self.app]
            self.closers.append(subprocess.Popen(command, cwd=paths.LIB))

    def _end_background_work(self, uid: int, now: float) -> None:
        """A process that a finished job has moved out of the worker's group is meant to stay."""
        due = {pid: group for pid, (group, since) in self.exits.items() if now - since > BACKGROUND_LIMIT}
        for mark, procs in marked_processes().items() if due else []:
            signal_all([each for each in procs if each.group == due.get(worker_of_mark(mark))], uid, signal.SIGKILL)
        self.exits = {pid: left for pid, left in self.exits.items() if pid not in due}
