"""Rules about what goes on inside a running app's workers. They go by the guard's records."""

from __future__ import annotations

from collections.abc import Iterator

from ..model import paths
from ..model.activity import Activity, failed_starts, live_records
from ..model.finding import Scope
from ..model.lifecycle import IncidentKind, WorkerState
from ..model.program import Kind
from ..model.record import Unknown, describe, has_returned, overdue
from .evidence_health import lacks_records, unguarded
from .health_rules import HEALTH, Running
from .register import ERROR, WARNING, Problem

LONGEST_BOOT = 120
WITH_LOGS = "with `queue-workers logs` or the control playbook"
HORIZON_START = 10
FAILED_STARTS = 2
WATCHDOG_DELAY = 3
# What the guard has met, and what is off for it.
UNPROTECTED = {
    Unknown.DRIVER: (
        "a queue driver or job class that the guard does not know",
        "A job that ends in an outage may run again, and one whose worker dies waits for the store to hand it out.",
    ),
    Unknown.LARAVEL: (
        "a Laravel that the guard does not know",
        "A job that ends in an outage may run again, and a dead job's WithoutOverlapping lock is not freed.",
    ),
    Unknown.HANDLER: (
        "a CallQueuedHandler that the guard does not know",
        "A job may run again if its chain or batch meets an outage, and a dead job's WithoutOverlapping lock stays.",
    ),
    Unknown.REDIS: (
        "a Redis cluster or client that the guard does not know",
        "A job that ends while that Redis is away may run again.",
    ),
    Unknown.MARKS: (
        "a PHP that cannot use posix_setrlimit()",
        "A dead job is back only after its timeout, and children that it has detached are not ended.",
    ),
}


@HEALTH.rule("worker-hung", ERROR)
def worker_hung(running: Running) -> Iterator[Problem]:
    for row, activity in running.activities():
        for worker in activity["workers"]:
            record, what = worker["record"], None
            if record and overdue(record, activity["now"] - WATCHDOG_DELAY):
                doing = record["job"] or "a poll of its queue"
                what = f"has been in {doing} for {activity['now'] - record['since']:.0f} s, and its limit is "
                what += f"{record['limit']:g} s"
            elif not worker["in_loop"] and worker["age"] > LONGEST_BOOT and running.handles_signals:
                what = f"has been booting for {worker['age']:.0f} s"
            if what:
                yield Problem(
                    f"{row['name']} {what}.",
                    "It takes no further job, and a job that it holds may be handed to a second worker.",
                    f"Kill process {worker['pid']}, and run site, which also starts the watchdog.",
                    running.scope(row["program"]),
                )


@HEALTH.rule("horizon-idle", ERROR)
def horizon_idle(running: Running) -> Iterator[Problem]:
    for row, activity in running.activities():
        if row["horizon_workers"] is None or (activity["uptime"] or 0) < HORIZON_START:
            continue
        supervisors = [pool.supervisor["name"] for pool in running.resolved.pools if pool.supervisor]
        idle = [name for name in supervisors if _is_idle(activity, name)]
        if idle or not (supervisors or activity["workers"]):
            which = f" for the supervisor {', '.join(idle)}" if idle else ""
            yield Problem(
                f"Horizon runs, but has no live worker on this host{which}.",
                "This host takes none of those jobs, while horizon:status says that all is well.",
                f"Read its log {WITH_LOGS}, and check the environments in config/horizon.php.",
                running.scope(row["program"]),
            )


def _is_idle(activity: Activity, supervisor: str) -> bool:
    workers = [worker for worker in activity["workers"] if worker["supervisor"] == supervisor]
    recycled = any(record["ready"] for record in activity["ended"] if record["supervisor"] == supervisor)
    if recycled or any(worker["in_loop"] for worker in workers):
        return False
    booting = bool(workers) or supervisor in activity["booting_supervisors"] or not activity["in_loop"]
    crashing = failed_starts(activity, supervisor) >= FAILED_STARTS
    return crashing or not booting or (activity["uptime"] or 0) > LONGEST_BOOT


@HEALTH.rule("guard-off", WARNING)
def guard_off(running: Running) -> Iterator[Problem]:
    harm = "A stop may interrupt a job, and a job that hangs or outlives its reservation may run twice."
    for row, activity in running.activities():
        if running.spec(row["program"])["kind"] == Kind.DAEMON:
            continue
        if not running.resolved.app["guard"]:
            yield Problem("its workers run without the guard, as guard is false.", harm, "Leave guard out.")
        elif not running.spec(row["program"])["guard"] or (
            unguarded(activity) and not lacks_records(running, row, activity)
        ):
            yield Problem(
                "its workers run without the guard, which did not load or does not know their loop.",
                harm,
                "Run site and then restart. If this stays, the start of the worker's log tells why.",
                running.scope(row["program"]),
            )


@HEALTH.rule("protection-off", WARNING)
def protection_off(running: Running) -> Iterator[Problem]:
    for row, activity in running.activities():
        met = {word for record in live_records(activity) for word in record["unknown"].split()}
        for what, harm in (texts for unknown, texts in UNPROTECTED.items() if unknown in met):
            yield Problem(
                f"its workers have {what}.",
                f"{harm} That is as in a plain worker.",
                "Make its jobs safe to retry, and add protection-off to ignore.",
                running.scope(row["program"]),
            )


@HEALTH.rule("store-wait", ERROR)
def store_wait(running: Running) -> Iterator[Problem]:
    for row, activity in running.activities():
        for record in (record for record in live_records(activity) if record["state"] == WorkerState.WAITING):
            yield Problem(
                f"{row['name']} has waited {activity['now'] - record['since']:.0f} s for a store, "
                f"to finish {record['job']}.",
                "It takes no further job. The job's code has ended, and this host will not run that attempt again.",
                "Bring back the database or Redis. The worker then goes on by itself.",
                running.scope(row["program"]),
            )


@HEALTH.rule("attempt-open", ERROR)
def attempt_open(running: Running) -> Iterator[Problem]:
    for record in running.seen["unclosed"].get(running.resolved.app["name"], []):
        yield Problem(
            f"a worker that is gone has left an attempt at {record['job']} open.",
            "Its code has returned, but its chain and batch wait, and a reboot would have it run again."
            if has_returned(record)
            else "The job is not retried until retry_after has passed, and a lock that it held stays.",
            f"See that the app boots and its stores answer. `journalctl -u {paths.WATCHDOG}` has the cause.",
        )


@HEALTH.rule("transaction-left-open", WARNING)
def transaction_left_open(running: Running) -> Iterator[Problem]:
    harms = {
        IncidentKind.TRANSACTION_ROLLED_BACK: "What the job wrote in it is lost, with any job that was to follow its "
        "commit. A job that returned is not run again. Later jobs are unharmed.",
        IncidentKind.TRANSACTION_ENDED: "The database had already ended it, as MySQL does with a commit at a change "
        "of the schema, so nothing was undone. A job that was to follow its commit is lost.",
    }
    for incident, program in running.incidents(*harms):
        fix = "Use DB::transaction(), or commit or roll back on every path of the job."
        yield Problem(describe(incident), harms[incident["kind"]], fix, running.scope(program))


@HEALTH.rule("job-killed", WARNING)
def job_killed(running: Running) -> Iterator[Problem]:
    fixes = {
        IncidentKind.JOB_KILLED: "Raise its timeout, or give a call in which it blocks a shorter limit.",
        IncidentKind.POLL_KILLED: "Check the queue's store and the network, and give the connection a read timeout.",
        IncidentKind.TERMINATION_KILLED: "Queue that work, in place of dispatchAfterResponse().",
        IncidentKind.MEMORY_KILLED: "Raise max_memory, or make that work smaller.",
        IncidentKind.DIED: f"Read the worker's log {WITH_LOGS}, and look for the kernel's OOM killer.",
    }
    for incident, program in running.incidents(*fixes):
        harm = "A job that it held counts as an attempt: it is retried, or recorded as failed."
        harm = harm if incident["job"] else "What it was doing was cut short."
        yield Problem(describe(incident), harm, fixes[incident["kind"]], running.scope(program))


@HEALTH.rule("reservation-extended", WARNING)
def reservation_extended(running: Running) -> Iterator[Problem]:
    for what, scope in _outlasting(running, IncidentKind.EXTENDED):
        yield Problem(
            what,
            "The guard extended its reservation, so it ran once. Without the guard it would run twice.",
            "Send it to a connection whose retry_after is longer, or lower its timeout.",
            scope,
        )


@HEALTH.rule("reservation-too-short", ERROR)
def reservation_too_short(running: Running) -> Iterator[Problem]:
    for what, scope in _outlasting(running, IncidentKind.NOT_EXTENDED):
        yield Problem(
            f"{what} The guard cannot extend a reservation on this connection.",
            "A slow run is handed to a second worker while the first still runs it.",
            "Raise the connection's retry_after or visibility timeout, or lower the job's timeout.",
            scope,
        )


def _outlasting(running: Running, kind: IncidentKind) -> Iterator[tuple[str, Scope]]:
    """The jobs whose real timeout does not fit the retry_after that their workers have today."""
    pools = {(pool.program, pool.scope.supervisor): pool for pool in running.resolved.pools}
    for incident, program in running.incidents(kind):
        pool, timeout = pools.get((program, incident["supervisor"])), int(incident["limit"])
        if pool and pool.chain.retry_after and not (timeout and pool.chain.before_retry(timeout)):
            limit = f"timeout {timeout} s" if timeout else "no timeout"
            yield (
                f"{incident['job']} ran with {limit}, which does not fit retry_after {pool.chain.retry_after}.",
                pool.scope,
            )
