"""Rules about a running app. An error means that jobs are not being done as they should."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import cast

from .. import layout
from ..judge.findings import ERROR, UNKNOWN, WARNING, Problem, RuleSet
from ..judge.programs import Subject
from . import readings
from .model import Observation, ProcessHealth, QueueBoot, QueueHealth

DOWN = ("STOPPED", "FATAL", "UNKNOWN", readings.MISSING)  # EXITED lasts a moment: Supervisor starts it again
HORIZON_START = 10


@dataclass
class Running:
    seen: Observation
    subject: Subject
    processes: list[ProcessHealth]
    queues: list[QueueHealth]

    def programs(self, test: Callable[[ProcessHealth], object]) -> Iterator[tuple[str, list[ProcessHealth], str]]:
        """Each program with processes that pass the test, those processes, and the start of a sentence on them."""
        for program in dict.fromkeys(process["program"] for process in self.processes):
            own = [process for process in self.processes if process["program"] == program]
            if some := list(filter(test, own)):
                share = f"{len(some)} of {len(own)} processes" if own[1:] else "its process"
                yield program, some, f"{share} {'are' if some[1:] else 'is'}"


HEALTH = RuleSet[Running]()


@HEALTH.rule("service-down", ERROR)
def service_down(running: Running) -> Iterator[Problem]:
    harms = {"supervisor": "No worker of this app runs, or comes back when it ends."}
    if layout.cron_file(running.subject.app["name"]) in running.seen["files"]:
        harms["cron"] = "The app's scheduler and housekeeping do not run."
    for name, harm in harms.items():
        if name in running.seen["services"] and not running.seen["services"][name]["active"]:
            yield Problem(f"the {name} service is not running.", harm, "Run site, which starts it.")


@HEALTH.rule("process-down", ERROR)
def process_down(running: Running) -> Iterator[Problem]:
    for program, some, share in running.programs(lambda process: process["state"] in DOWN):
        yield Problem(
            f"{share} {', '.join(sorted({process['state'] for process in some}))}.",
            "Supervisor will not start it by itself.",
            "Run site. To keep a program stopped, stop it with the control playbook.",
            program,
        )


@HEALTH.rule("process-flapping", ERROR)
def process_flapping(running: Running) -> Iterator[Problem]:
    for program, _, share in running.programs(lambda process: process["flapping"]):
        yield Problem(
            f"{share} crashing again and again.",
            "It does little or no work, and each crash may cut a job short.",
            "Read its log with the control playbook.",
            program,
        )


@HEALTH.rule("old-release", ERROR)
def old_release(running: Running) -> Iterator[Problem]:
    current = readings.release_of(running.subject)
    for program, some, share in running.programs(lambda process: process["old_release"]):
        yield Problem(
            f"{share} still in {some[0]['release']}, while the app is {f'at {current}' if current else 'gone'}.",
            "Jobs run on old code, from a folder that a later deploy may delete.",
            "Run the restart playbook, and make it the last step of each deploy.",
            program,
        )


@HEALTH.rule("horizon-idle", ERROR)
def horizon_idle(running: Running) -> Iterator[Problem]:
    for process in running.processes:
        if process["horizon_workers"] == 0 and (process["uptime_seconds"] or 0) >= HORIZON_START:
            yield Problem(
                "Horizon runs, but has no live worker on this host.",
                "This host takes no job, while horizon:status says that all is well.",
                "Read its log with the control playbook, and check the environments in config/horizon.php.",
                process["program"],
            )


@HEALTH.rule("maintenance-mode", ERROR)
def maintenance_mode(running: Running) -> Iterator[Problem]:
    live = {process["program"] for process in running.processes if process["state"] != readings.HELD}
    for program in running.subject.programs:
        forced = program.worker and program.worker["force"]
        if program.name in live and not forced and any(lane.boot.get("maintenance") for lane in program.lanes):
            yield Problem(
                "the app is in maintenance mode.",
                "Its workers stay up and take no job.",
                "Run `php artisan up`, or set force: true on workers that must go on.",
            )


@HEALTH.rule("queue-backlog", ERROR)
def queue_backlog(running: Running) -> Iterator[Problem]:
    for queue in running.queues:
        if queue["max_size"] and (queue["size"] or 0) >= queue["max_size"]:
            yield Problem(
                f"{_named(queue)} holds {queue['size']} jobs, and max_queue_size is {queue['max_size']}.",
                "New jobs wait behind them.",
                "Raise processes, or find out what slows the jobs down.",
            )


@HEALTH.rule("queue-paused", ERROR)
def queue_paused(running: Running) -> Iterator[Problem]:
    for queue in running.queues:
        if queue["paused"]:
            yield Problem(
                f"{_named(queue)} is paused.",
                "Its workers stay up and take no job from it.",
                "Run `php artisan queue:resume` for it, or `php artisan horizon:continue`.",
            )


@HEALTH.rule("queue-unreadable", ERROR)
def queue_unreadable(running: Running) -> Iterator[Problem]:
    unread = {(queue["connection"], queue["name"]) for queue in running.queues if queue["size"] is None}
    for lane in running.subject.lanes:
        boot = cast(QueueBoot, lane.boot)
        explained = any(store.get("error") or store.get("missing_table") for store in boot.get("stores", {}).values())
        for name in lane.queues:
            if (lane.connection, name) in unread and not explained:
                cause = boot.get("queues", {}).get(f"{lane.connection}:{name}", {}).get("error") or boot.get("error")
                yield Problem(
                    f"queue '{name}' of connection '{lane.connection}' cannot be read: {cause}.",
                    "Its workers probably stay up and get no job either.",
                    "Start the service, or mend its address and credentials in the app's .env.",
                )


@HEALTH.rule("program-stale", WARNING)
def program_stale(running: Running) -> Iterator[Problem]:
    for program in running.subject.programs:
        if program.name in running.seen["supervisor"]["stale"]:
            yield Problem(
                "Supervisor runs it with other settings than its file has.",
                "The numbers that were judged are not those in force.",
                "Run site, unless a change is under way.",
                program.name,
            )


@HEALTH.rule("not-inspected", UNKNOWN)
def not_inspected(running: Running) -> Iterator[Problem]:
    if readings.release_of(running.subject) and not running.subject.boot:
        yield Problem(
            "the app was not booted.",
            "Its queues, its stores and its settings are not checked.",
            "Leave queue_workers_inspect on, for site and for status.",
        )


def _named(queue: QueueHealth) -> str:
    return f"queue '{queue['name']}' of connection '{queue['connection']}'"
