"""Rules about whether a running app's jobs flow."""

from __future__ import annotations

from collections.abc import Iterator
from typing import cast

from ..model.activity import NOT_WANTED
from ..model.boot import QueueBoot
from ..model.health import QueueHealth
from ..model.manifest import polled_elsewhere
from .health_rules import HEALTH, Running
from .register import ERROR, WARNING, Problem

LEAST_ATTEMPTS = 10


def _names(queue: QueueHealth) -> tuple[str, ...]:
    return queue["name"], f"{queue['connection']}:{queue['name']}"


def _in_service(running: Running) -> list[QueueHealth]:
    """Without the queues whose workers the operator has stopped, and those that only other hosts poll."""
    stopped = {row["program"] for row in running.processes if row["state"] in NOT_WANTED.values()}
    elsewhere = polled_elsewhere(running.seen["manifests"][running.resolved.app["name"]])
    return [
        queue
        for queue in running.queues
        if (set(queue["programs"]) - stopped if queue["programs"] else _names(queue)[1] not in elsewhere)
    ]


@HEALTH.rule("queue-waiting", ERROR)
def queue_waiting(running: Running) -> Iterator[Problem]:
    for queue in _in_service(running):
        if queue["max_wait"] and (queue["oldest_seconds"] or 0) > queue["max_wait"]:
            yield Problem(
                f"a job in {_named(queue)} has waited {queue['oldest_seconds']} s, "
                f"and max_wait is {queue['max_wait']} s.",
                "Its work is late, and so is that of each job behind it.",
                "Add processes, or give the queue a worker of its own if others go first."
                if queue["programs"]
                else "No worker polls this queue: add one, or send its jobs elsewhere.",
                names=_names(queue),
            )


@HEALTH.rule("queue-unpolled", WARNING)
def queue_unpolled(running: Running) -> Iterator[Problem]:
    for queue in _in_service(running):
        if not queue["programs"]:
            yield Problem(
                f"no worker polls {_named(queue)}, which holds {queue['size']} job{'s' * (queue['size'] != 1)}.",
                "Those jobs would wait for ever.",
                "Add a worker for it. If another host has one, run site on both hosts together, with no serial.",
                names=_names(queue),
            )


@HEALTH.rule("jobs-failing", ERROR)
def jobs_failing(running: Running) -> Iterator[Problem]:
    for queue in _in_service(running):
        attempts, failures = queue["recent_attempts"], queue["recent_failures"]
        if attempts >= LEAST_ATTEMPTS and 2 * failures > attempts:
            yield Problem(
                f"{failures} of the last {attempts} jobs in {_named(queue)} have failed.",
                "The workers are busy, and the work is not being done.",
                "List them with `queue-workers failed` or the failed_jobs playbook, and read the app's log.",
                names=_names(queue),
            )


@HEALTH.rule("queue-backlog", ERROR)
def queue_backlog(running: Running) -> Iterator[Problem]:
    for queue in _in_service(running):
        if queue["max_size"] and (queue["size"] or 0) >= queue["max_size"]:
            yield Problem(
                f"{_named(queue)} holds {queue['size']} jobs, and max_queue_size is {queue['max_size']}.",
                "New jobs wait behind them.",
                "Raise processes, or find out what slows the jobs down.",
                names=_names(queue),
            )


@HEALTH.rule("queue-paused", ERROR)
def queue_paused(running: Running) -> Iterator[Problem]:
    for queue in running.queues:
        if queue["paused"]:
            yield Problem(
                f"{_named(queue)} is paused.",
                "Its workers stay up and take no job from it.",
                "Run `php artisan queue:resume` for it, or `php artisan horizon:continue`.",
                names=_names(queue),
            )


@HEALTH.rule("queue-unreadable", ERROR)
def queue_unreadable(running: Running) -> Iterator[Problem]:
    unread = {(queue["connection"], queue["name"]) for queue in running.queues if queue["size"] is None}
    for pool in running.resolved.pools:
        boot = cast(QueueBoot, pool.boot)
        explained = any(store.get("error") or store.get("missing_table") for store in boot.get("stores", {}).values())
        for name in pool.queues:
            if (pool.connection, name) in unread and not explained:
                cause = boot.get("queues", {}).get(f"{pool.connection}:{name}", {}).get("error") or boot.get("error")
                yield Problem(
                    f"queue '{name}' of connection '{pool.connection}' cannot be read: {cause}.",
                    "Its workers probably stay up and get no job either.",
                    "Start the service, or fix its address and credentials in the app's .env.",
                    names=(name,),
                )


def _named(queue: QueueHealth) -> str:
    return f"queue '{queue['name']}' of connection '{queue['connection']}'"
