"""Rules about the evidence itself, and about what it shows with no boot of the app."""

from __future__ import annotations

from collections.abc import Iterator

from ..model import paths
from ..model.activity import Activity, LiveWorker, is_guarded, live_records
from ..model.health import ProcessHealth
from ..model.lifecycle import IncidentKind, SlotState, WorkerState
from .app_rules import failed_check
from .health_rules import HEALTH, Running
from .register import ERROR, Problem, RuleSet

GUARD_START = 3  # seconds in which the guard writes again a record that was lost
LONGEST_SILENCE = 15  # of the watchdog
LONGEST_ROUND = 75  # of the monitor
FAILED_POLLS = 3
LONGEST_POLL = 10  # seconds past its blocking time
LEAST_POLL_LIMIT = 10  # as in the guard
AFTER_A_KILL = 120

# For an app that has no report. The first takes the cause, and the second the seconds that it is overdue.
FAILED_CHECK = RuleSet[str]()
LATE_BOOT = RuleSet[float]()


@FAILED_CHECK.rule("check-failed", ERROR, ignorable=False)
def check_failed(cause: str) -> Iterator[Problem]:
    yield failed_check(cause)


@LATE_BOOT.rule("evidence-missing", ERROR)
def boot_is_late(seconds: float) -> Iterator[Problem]:
    yield Problem(
        f"the server has waited {seconds:.0f} s for a boot of the app as it is now.",
        "Nothing is known of its queues and its stores.",
        "Look for a disk that hangs, an overloaded host, or a .env or release that keeps changing.",
    )


def unguarded(activity: Activity) -> list[LiveWorker]:
    workers = activity["workers"]
    return [each for each in workers if each["in_loop"] and each["age"] > GUARD_START and not is_guarded(each)]


def lacks_records(running: Running, row: ProcessHealth, activity: Activity) -> bool:
    """A worker on its way out may be from before the guard was switched on."""
    stays = activity["slot"] not in (SlotState.LEAVING, SlotState.DRAINING)
    is_loaded = row["program"] not in running.seen["supervisor"]["stale"]
    is_wanted = running.spec(row["program"])["guard"] and stays and is_loaded
    return is_wanted and any(not each["record"] for each in unguarded(activity))


@HEALTH.rule("evidence-missing", ERROR)
def evidence_missing(running: Running) -> Iterator[Problem]:
    silence, service = running.seen["watchdog_silence"], running.seen["services"].get(paths.WATCHDOG)
    if service and service["active"] and silence > LONGEST_SILENCE:
        yield Problem(
            f"the watchdog runs, and has not looked at the workers for {silence:.0f} s.",
            "A worker that hangs is not ended, and a dead worker's job is not handed back.",
            f"Restart {paths.WATCHDOG}, and read its log.",
        )
    if (silence := running.seen["monitor_silence"]) > LONGEST_ROUND:
        yield Problem(
            f"the server's own checks have not run for {silence:.0f} s.",
            "No alert, heartbeat or metric tells of a fault.",
            f"The watchdog starts them again. If this stays, `journalctl -u {paths.WATCHDOG}` has the cause.",
        )
    for row, activity in running.activities():
        if lacks_records(running, row, activity):
            yield Problem(
                "its workers give no record: the guard did not load, or cannot write.",
                "Nothing shows that they poll or that jobs succeed, and a job that hangs is not ended.",
                "Run site and then restart. If this stays, the start of the worker's log tells why. "
                "For a PHP that cannot load the guard, set guard: false.",
                running.scope(row["program"]),
            )


@HEALTH.rule("records-full", ERROR)
def records_full(running: Running) -> Iterator[Problem]:
    if (name := running.resolved.app["name"]) in running.seen["full_records"]:
        yield Problem(
            f"{paths.RECORDS}/{name} is full, or was in the last minute.",
            "New workers of this app have no hard timeout, and outcomes of its jobs are lost.",
            "Find what in the app writes there, and delete that. The folder is only for the guard.",
        )


@HEALTH.rule("polls-failing", ERROR)
def polls_failing(running: Running) -> Iterator[Problem]:
    for program in dict.fromkeys(row["program"] for row in running.processes):
        activities = [activity for row, activity in running.activities() if row["program"] == program]
        if what := next(_poll_troubles(running, program, activities), None):
            yield Problem(
                f"{what}.",
                "It takes no job from its queues.",
                "Check the queue's store, the cache and the network. The worker's log or the app's has the error.",
                running.scope(program),
            )


def _poll_troubles(running: Running, program: str, activities: list[Activity]) -> Iterator[str]:
    chains = {pool.scope.supervisor: pool.chain for pool in running.resolved.pools if pool.program == program}
    for now, worker in ((each["now"], worker) for each in activities for worker in each["workers"]):
        if not (record := worker["record"]):
            continue
        if record["failed_polls"] >= FAILED_POLLS:
            yield f"the last {record['failed_polls']} polls of a worker have failed"
        chain = chains.get(record["supervisor"])
        if chain and record["state"] == WorkerState.POLLING and not worker["runs"]:
            # What the guard adds to the timeout: block_for, a long poll, and the time for a first poll to connect.
            blocking = max(chain.block_for, record["limit"] - max(LEAST_POLL_LIMIT, chain.timeout.value))
            if now - record["since"] > blocking + LONGEST_POLL:
                yield f"a worker's poll has had no answer for {now - record['since']:.0f} s"
    kills = [each["time"] for each, own in running.incidents(IncidentKind.POLL_KILLED) if own == program]
    records = [record for activity in activities for record in live_records(activity)]
    is_recent = running.seen["time"] - max(kills, default=0) < AFTER_A_KILL
    if is_recent and records and not any(record["ready"] for record in records):
        yield "a poll was killed as it hung, and none has had an answer since"
