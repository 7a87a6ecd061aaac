"""Checks the soak's ledger: what became of each job, and whether its own attempt excuses a repeat. Pure."""

from collections import Counter
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass

from harness.ledger import Entry
from harness.soak_probe import Look

# A job is deleted from its store a moment after it has recorded its end. The most seconds between the two.
DELETION = 1.0
# The seconds in which a dead attempt's job must be ready: the promised 5, the backoff, and the store's rounding.
READY = 7.0
# How far a query's failure may lie outside the time in which systemd had the store down.
OUTAGE_EDGE = 1.0
LEFT_BY_ANOTHER = {"found-transaction": "an open transaction", "found-signals": "changed signal handling"}


@dataclass(eq=False)
class Attempt:
    """One run of a job, whose id starts with its queue and its kind."""

    job: str
    pid: int
    start: float
    earlier: Attempt | None = None
    end: float | None = None  # when its code returned or threw
    threw: bool = False
    dying: float | None = None  # when it recorded that it would end its worker
    overtaken: bool = False  # after its death, by a job that was queued when it should have been ready
    gone: float = float("inf")  # when it was found to be cut short
    followed: bool = False  # by another job in the same worker

    @property
    def queue(self) -> str:
        return self.job.partition("-")[0]

    @property
    def kind(self) -> str:
        return self.job.split("-")[1]


class Jobs:
    """A job may run again only after an attempt that threw or died, and an outage excuses no repeat.

    An attempt died if the soak killed the very worker that ran it, or if it recorded that it would end that worker.
    Only such an attempt may be cut short.
    """

    def __init__(self, retry_after: float) -> None:
        self.figures: Counter[str] = Counter()
        self.running: dict[int, Attempt] = {}  # by the worker's pid
        self.last_start: dict[str, float] = {}  # by queue
        self.last_of_worker: dict[int, Attempt] = {}
        self.ended: set[str] = set()
        self.given_up: set[str] = set()  # by design, until they are retried and end
        self.last_end = 0.0
        self._retry_after = retry_after
        self._last_of_job: dict[str, Attempt] = {}
        self._unfinished: dict[str, Attempt] = {}  # by job: the last attempt, if it runs or died
        self._throws: list[Attempt] = []
        self._queued: dict[str, float] = {}  # until they have ended
        self._crowds: list[tuple[list[Attempt], int]] = []
        self._kills: list[tuple[int, float, float]] = []
        self._outages: list[tuple[float, float]] = []

    def worker_killed(self, pid: int, earliest: float, latest: float) -> None:
        self._kills.append((pid, earliest, latest))

    def store_down(self, since: float, until: float) -> None:
        self._outages.append((since, until))

    def faults(self, look: Look, ceilings: Mapping[str, int], releases: Set[str]) -> list[str]:
        """Take in the new entries. `ceilings` (by queue) and `releases` are what was allowed since the last look."""
        found = [fault for entry in look.entries for fault in self._take(entry, ceilings, releases)]
        for attempt in list(self.running.values()):
            if attempt.start < look.time and attempt.pid not in look.pids:
                found += self._cut_short(attempt, look.time)
        found += [
            f"{job} was lost: it has not ended, and is not in the store"
            for job, queued in self._queued.items()
            if queued < look.listed and job not in look.pending and job not in self.given_up
        ]
        return found + list(self._crowded())

    def needless_throws(self) -> list[str]:
        """Jobs that threw with no outage, and not by design. Ask when every outage is over."""
        designed = {each.job: each for each in reversed(self._throws) if each.kind == "throw" and not self._down(each)}
        return [
            f"{each.job} threw in worker {each.pid} while its store was up"
            for each in self._throws
            if not self._down(each) and each.kind != "doomed" and designed.get(each.job) is not each
        ]

    def awaited(self) -> list[str]:
        """The jobs whose attempt died, and which have not started again."""
        return [job for job, attempt in self._unfinished.items() if self._death(attempt) is not None]

    def _take(self, entry: Entry, ceilings: Mapping[str, int], releases: Set[str]) -> Iterator[str]:
        if entry.event == "queued":
            self.figures["jobs"] += 1
            if entry.id not in self.ended:
                self._queued[entry.id] = entry.time
        elif entry.event == "start":
            attempt = Attempt(entry.id, entry.pid, entry.time, self._last_of_job.get(entry.id))
            yield from self._left_waiting(attempt)
            yield from self._start(attempt, ceilings)
            if entry.release not in releases:
                yield f"{entry.id} started on old code, in {entry.release}"
        elif entry.event in {"end", "throw"}:
            self._finish(self.last_of_worker[entry.pid], entry)
        elif entry.event == "dying":
            self.last_of_worker[entry.pid].dying = entry.time
        elif entry.event in LEFT_BY_ANOTHER:
            yield f"{entry.id} found {LEFT_BY_ANOTHER[entry.event]} in worker {entry.pid}"
        elif entry.event == "found-child":
            earlier = self.last_of_worker[entry.pid].earlier
            if earlier and earlier.end is None:
                yield f"{entry.id} started again beside a child of its dead attempt"
        elif entry.event == "interrupted":
            attempt = self._last_of_job[entry.id]
            # The children of a killed worker are ended with it.
            if not (entry.pid != attempt.pid and self._killed(attempt, by=entry.time)):
                yield f"{entry.id} was interrupted in process {entry.pid}"

    def _start(self, attempt: Attempt, ceilings: Mapping[str, int]) -> Iterator[str]:
        if unfinished := self.running.get(attempt.pid):
            yield from self._cut_short(unfinished, attempt.start)
        # After a reboot the pid may be that of a new worker.
        if (previous := self.last_of_worker.get(attempt.pid)) and not self._killed(previous, by=attempt.start):
            previous.followed = True
        if earlier := attempt.earlier:
            if excuse := self._excuse(earlier):
                self.figures[f"repeated after {excuse}"] += 1
            else:
                yield f"{attempt.job} was repeated by worker {attempt.pid}, after an attempt by {earlier.pid}"
        if attempt.kind == "locked":
            self._crowds.append(([attempt, *(other for other in self.running.values() if other.kind == "locked")], 1))
        beside = [other for other in self.running.values() if other.queue == attempt.queue]
        if len(beside) >= ceilings[attempt.queue]:
            self._crowds.append(([attempt, *beside], ceilings[attempt.queue]))
        self.running[attempt.pid] = self.last_of_worker[attempt.pid] = self._last_of_job[attempt.job] = attempt
        self._unfinished[attempt.job] = attempt
        self.last_start[attempt.queue] = attempt.start

    def _finish(self, attempt: Attempt, entry: Entry) -> None:
        attempt.end, attempt.threw = entry.time, entry.event == "throw"
        self.running.pop(attempt.pid, None)
        self._unfinished.pop(attempt.job, None)
        if attempt.threw:
            self._throws.append(attempt)
            self.given_up |= {attempt.job} if attempt.kind == "doomed" else set()
        else:
            self.figures[f"ended of the kind {attempt.kind}"] += 1
            self.ended.add(attempt.job)
            self.given_up.discard(attempt.job)
            self.last_end = entry.time
            self._queued.pop(attempt.job, None)

    def _excuse(self, attempt: Attempt) -> str:
        if attempt.threw:
            return "they threw"
        if attempt.dying is not None:
            return "they ended their worker"
        return "a kill of their worker" if self._killed(attempt) else ""

    def _left_waiting(self, starting: Attempt) -> Iterator[str]:
        """A slow machine or a backlog can also delay a job, so it takes a later job that went first to prove this.

        A job that shares a lock is overtaken whenever it meets that lock.
        """
        for job in self.awaited():
            dead = self._unfinished[job]
            if dead.queue == starting.queue and dead.kind != "locked":
                dead.overtaken |= self._queued.get(starting.job, 0) > self._death(dead) + READY
                if dead.overtaken and starting.start >= dead.start + self._retry_after - 1:
                    del self._unfinished[job]
                    yield f"{job} waited out retry_after when its attempt had died, while later jobs ran"

    def _cut_short(self, attempt: Attempt, time: float) -> Iterator[str]:
        attempt.gone = time
        del self.running[attempt.pid]
        if excuse := self._excuse(attempt):
            self.figures[f"cut short after {excuse}"] += 1
        else:
            yield f"{attempt.job} was cut short in worker {attempt.pid}"

    def _crowded(self) -> Iterator[str]:
        """An attempt that has not ended may be dead, so only those that end prove that they ran beside a later one."""
        for (latest, *others), ceiling in self._crowds:
            together = [latest.job, *(other.job for other in others if other.end)]
            if len(together) > ceiling:
                yield f"{len(together)} jobs ran at once where {ceiling} may: {', '.join(together)}"
        self._crowds = [crowd for crowd in self._crowds if any(each in self.running.values() for each in crowd[0])]

    def _killed(self, attempt: Attempt, by: float = float("inf")) -> bool:
        """Whether the soak killed the worker between this attempt's start and its deletion."""
        over = attempt.end + DELETION if attempt.end else attempt.gone
        return not attempt.followed and any(
            pid == attempt.pid and attempt.start < latest and earliest < min(over, by)
            for pid, earliest, latest in self._kills
        )

    def _death(self, attempt: Attempt) -> float | None:
        """When an attempt with no end died, if it did."""
        kills = (latest for pid, _, latest in self._kills if pid == attempt.pid and attempt.start < latest)
        return next(kills, attempt.dying)

    def _down(self, attempt: Attempt) -> bool:
        """Whether the store was down at some time in an attempt that has ended."""
        return any(
            attempt.start < until + OUTAGE_EDGE and since - OUTAGE_EDGE < attempt.end for since, until in self._outages
        )
