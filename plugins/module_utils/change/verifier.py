"""Tell from evidence whether a program's new workers work: each must have polled its queue, in the right release."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ..model.activity import (
    AT_REST,
    DAEMON_AGE,
    Activity,
    LiveWorker,
    Process,
    ProcessState,
    failed_starts,
    is_guarded,
    live_records,
)
from ..model.lifecycle import SlotState
from ..model.record import Record, seconds_left
from .goal import Goal
from .host import ProcessHost, Snapshot

FAILED_STARTS = 2
FAILED_HORIZON_STARTS = 3  # its supervisors also end workers that are still booting
FAILED_POLLS = 5
LIMIT_PER_PROCESS = 0.5
# A worker without the guard gives no evidence, so it has to last.
UNGUARDED_AGE = 3.5  # outlasts its first idle sleep, so that its second poll is seen too
UNGUARDED_LOOP = 1.0
LONGEST_UNSEEN_BOOT = 15.0
AUTOSTART_DELAY = 2.0


class StartFailure(NamedTuple):
    process: Process
    why: str


@dataclass
class Watch:
    """What was seen of one of Supervisor's processes."""

    since: float
    starts: set[int] = field(default_factory=set)
    failed_starts: set[int] = field(default_factory=set)
    in_loop_since: dict[int, float] = field(default_factory=dict)
    ready: set[str] = field(default_factory=set)  # Horizon's supervisors, or "" for a worker
    passed: bool = False


class Verifier:
    def __init__(self, goal: Goal, host: ProcessHost) -> None:
        self.goal, self.host = goal, host
        self.watches: dict[tuple[str, str], Watch] = {}
        self.old_starts: set[tuple[str, int]] = set()
        self.within_limit: dict[int, float] = {}  # when each that was asked to leave was last seen to be
        self.failure: StartFailure | None = None

    def disregard(self, process: Process) -> None:
        """The end of this run of the process is no failed start."""
        self.old_starts.add((process["name"], process["started"]))

    def may_still_leave(self, process: Process, snapshot: Snapshot, waited: float) -> bool:
        """Whether a worker that was asked to leave is within stopwaitsecs, or within its job's own limit."""
        limit, activity = self.goal.spec["stopwaitsecs"] if self.goal.spec else 0, snapshot.activity(process)
        if any(seconds_left(record, activity["now"]) > 0 for record in live_records(activity)):
            self.within_limit[process["pid"]] = waited
        if waited - self.within_limit.get(process["pid"], 0) <= limit:
            return True
        self._fail(process, f"is still on its job after stopwaitsecs ({limit} s), and was left running")
        return False

    def awaits(self, processes: list[Process], snapshot: Snapshot, slots_are_taken: bool) -> bool:
        """Start those that are down. True while one has neither passed nor a reason to wait, and none has failed."""
        awaited = False
        for process in processes:
            restarts_itself = process["state"] == ProcessState.EXITED and not self.goal.restoring
            if process["state"] in AT_REST and process["started"] and not restarts_itself:
                self.host.start(process)
            watch = self.watches.setdefault((process["group"], process["name"]), Watch(snapshot.now))
            if watch.passed or self.failure:
                continue
            activity = snapshot.activity(process)
            waits = activity["slot"] == SlotState.WAITING_FOR_SLOT
            if slots_are_taken and process["pid"] and (waits or self._follows_orphan(snapshot)):
                watch.since = snapshot.now
                continue
            watch.passed = self._passes(process, activity, watch, snapshot.now)
            if not watch.passed:
                self._check(process, activity, watch, snapshot)
                awaited = True
        return awaited and not self.failure

    def _follows_orphan(self, snapshot: Snapshot) -> bool:
        return bool(snapshot.orphans.get(self.goal.name))

    def _passes(self, process: Process, activity: Activity, watch: Watch, now: float) -> bool:
        if self.goal.restoring:
            switched_off = not process["started"] and now - watch.since > AUTOSTART_DELAY
            return switched_off or process["state"] == ProcessState.RUNNING
        if process["state"] not in (ProcessState.STARTING, ProcessState.RUNNING):
            return False
        if self.goal.is_spare(process):
            return True
        if activity["slot"] == SlotState.AT_ZERO:  # It has polled before. If it may not stay at zero, it soon leaves.
            return self.goal.scales_to_zero
        if self.goal.daemon:
            return self._daemon_has_lasted(process, activity)
        self._check_memory(process, activity)
        for supervisor, release in self._evidence(activity, watch, now):
            watch.ready.add(supervisor)
            if self.goal.release and release and release != self.goal.release:
                self._fail(process, f"runs in {release}, not in {self.goal.release}")
        expected = self.goal.expectation["supervisors"]
        if expected == []:  # a Horizon that is meant to have no workers
            return activity["in_loop"]
        return bool(watch.ready) if expected is None else watch.ready.issuperset(expected)

    def _check_memory(self, process: Process, activity: Activity) -> None:
        limit = self.goal.spec and self.goal.spec["max_memory"]
        booted = max((record["booted_memory"] for record in [*live_records(activity), *activity["ended"]]), default=0)
        if limit and booted >= limit:
            self._fail(process, f"holds {booted:.0f} MB before its first job. Raise max_memory, which is {limit} MB")

    def _daemon_has_lasted(self, process: Process, activity: Activity) -> bool:
        if self.goal.release and activity["release"] not in (None, self.goal.release):
            self._fail(process, f"runs in {activity['release']}, not in {self.goal.release}")
        return process["state"] == ProcessState.RUNNING and (activity["uptime"] or 0) >= DAEMON_AGE

    def _evidence(self, activity: Activity, watch: Watch, now: float) -> Iterator[tuple[str, str | None]]:
        """The supervisor and the release of each worker that has shown that it works."""
        # A launcher that a deploy has spared may have had a worker in the old release.
        ended = [each for each in activity["ended"] if self.goal.outdated is None or self._is_in_release(each)]
        for record in [*live_records(activity), *ended]:
            if record["ready"]:
                yield record["supervisor"], record["release"]
        for worker in activity["workers"]:
            if not is_guarded(worker) and self._has_lasted(worker, watch, now):
                yield worker["supervisor"], worker["release"]

    def _is_in_release(self, record: Record) -> bool:
        return self.goal.release in (None, record["release"])

    def _has_lasted(self, worker: LiveWorker, watch: Watch, now: float) -> bool:
        if not worker["in_loop"]:
            return not self.goal.expectation["handles_signals"] and worker["age"] >= LONGEST_UNSEEN_BOOT
        looped = now - watch.in_loop_since.setdefault(worker["pid"], now)
        if self.goal.expectation["recycles"] and not worker["record"]:
            return True
        return looped >= UNGUARDED_LOOP and worker["age"] >= UNGUARDED_AGE

    def _check(self, process: Process, activity: Activity, watch: Watch, snapshot: Snapshot) -> None:
        self._count_starts(process, watch)
        lacking = [name for name in self.goal.expectation["supervisors"] or [] if name not in watch.ready]
        crashing = [name for name in lacking if failed_starts(activity, name) >= FAILED_HORIZON_STARTS]
        limit = self.goal.start_limit + LIMIT_PER_PROCESS * sum(map(len, snapshot.groups.values()))
        if len(watch.failed_starts) >= FAILED_STARTS:
            self._fail(
                process, "exits soon after it starts" if self.goal.daemon else "exits before it has polled its queue"
            )
        elif crashing:
            self._fail(process, f"cannot start the workers of its supervisor {', '.join(crashing)}")
        elif any(record["failed_polls"] >= FAILED_POLLS and not record["ready"] for record in live_records(activity)):
            self._fail(process, "cannot poll its queue; the app's own log tells why")
        elif snapshot.now - watch.since > limit:
            why = "did not stay up" if self.goal.daemon else "has not polled its queue"
            if activity["slot"] == SlotState.WAITING_FOR_SLOT:
                why = "waits for its slot, which a worker outside Supervisor's control still holds"
            elif self.goal.horizon and activity["in_loop"]:
                why = f"has no working horizon:work process{' for ' * bool(lacking)}{', '.join(lacking)}"
            self._fail(process, f"{why} (watched for {limit:.0f} s)")

    def _count_starts(self, process: Process, watch: Watch) -> None:
        started, state = process["started"], process["state"]
        if not started or (process["name"], started) in self.old_starts or state == ProcessState.STOPPED:
            return
        if not self.goal.expectation["recycles"]:
            watch.failed_starts |= watch.starts - {started}
        watch.starts.add(started)
        if state in (ProcessState.BACKOFF, ProcessState.FATAL):
            watch.failed_starts.add(started)

    def _fail(self, process: Process, why: str) -> None:
        self.failure = self.failure or StartFailure(process, why)
