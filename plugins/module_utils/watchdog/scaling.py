"""How many workers an elastic program should have, from what its workers record. This is pure."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..model.lifecycle import WorkerState
from ..model.record import Record

BUSY_FOR = 0.2  # seconds in which no worker was idle, before spares are woken for the jobs that wait
SCOUT_AFTER = 2.0  # with every worker this long in a job, nobody has counted them lately, and one spare goes to look
LINGER = 20  # a spare leaves once it was not needed for this long
CAUTION = 30  # no growth for this long after a crash


@dataclass
class Scaling:
    busy_since: float | None = None
    counted: float = 0  # when a worker last counted the waiting jobs
    waiting: int = 0
    grown: float = 0
    cautious_until: float = 0
    needed: dict[int, float] = field(default_factory=dict)  # a number of workers, and when it was last needed

    def hear(self, record: Record) -> None:
        if record["counted"] > self.counted:
            self.counted, self.waiting = record["counted"], record["waiting"]

    def crashed(self, now: float) -> None:
        self.cautious_until = now + CAUTION

    def growth(self, records: list[Record], starting: int, now: float) -> int:
        """How many spares to wake. `starting`: those that were woken and have not polled yet."""
        in_jobs = [record for record in records if record["state"] == WorkerState.IN_JOB]
        slow = [record for record in in_jobs if now - record["since"] >= SCOUT_AFTER]
        self.needed[len(in_jobs) + bool(slow)] = now
        stuck = any(each["state"] == WorkerState.POLLING and now - each["since"] > 1 for each in records)
        if stuck or any(record["idle"] and record["state"] != WorkerState.IN_JOB for record in records):
            self.busy_since, self.waiting = None, 0  # also while the store fails, or the app is paused
            return 0
        self.busy_since = now if self.busy_since is None else self.busy_since
        if starting or now - self.busy_since < BUSY_FOR or now < self.cautious_until:
            return 0
        if self.waiting and self.counted > max(self.grown, now - SCOUT_AFTER):
            return self.waiting
        unseen = bool(slow) and len(in_jobs) == len(records) and now - max(self.counted, self.grown) >= SCOUT_AFTER
        return int(unseen)

    def has_grown(self, total: int, now: float) -> None:
        self.grown = self.needed[total] = now

    def most_needed(self, now: float) -> int:
        return max((count for count, when in self.needed.items() if now - when < LINGER), default=0)
