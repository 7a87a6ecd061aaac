"""Rules about a running app. An error means that jobs are not being done as they should."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import cast

from ..model import paths
from ..model.activity import NOT_WANTED, Activity, ProcessState
from ..model.boot import QueueBoot
from ..model.finding import Scope
from ..model.health import Observation, ProcessHealth, QueueHealth
from ..model.lifecycle import IncidentKind
from ..model.manifest import Manifest
from ..model.program import ProgramSpec
from ..model.record import Incident
from .register import ERROR, UNKNOWN, WARNING, Problem, RuleSet
from .resolve import ResolvedApp

# EXITED lasts a moment: Supervisor starts it again.
DOWN = (ProcessState.STOPPED, ProcessState.FATAL, ProcessState.UNKNOWN, ProcessState.MISSING)


@dataclass
class Running:
    seen: Observation
    resolved: ResolvedApp
    processes: list[ProcessHealth]
    queues: list[QueueHealth]

    @property
    def handles_signals(self) -> bool:
        return not self.resolved.boot.get("missing_functions")

    @property
    def manifest(self) -> Manifest:
        return self.seen["manifests"][self.resolved.app["name"]]

    def scope(self, program: str) -> Scope:
        return Scope(self.resolved.app["name"], program, program)

    def spec(self, program: str) -> ProgramSpec:
        return self.manifest["programs"][program]

    def activities(self) -> list[tuple[ProcessHealth, Activity]]:
        return [(row, self.seen["vitals"][row["name"]]) for row in self.processes if row["name"] in self.seen["vitals"]]

    def incidents(self, *kinds: IncidentKind) -> list[tuple[Incident, str]]:
        """Each with its program."""
        found = self.seen["incidents"].get(self.resolved.app["name"], [])
        return [(each, paths.program_of_process(each["process"])) for each in found if each["kind"] in kinds]

    def programs(self, test: Callable[[ProcessHealth], object]) -> Iterator[tuple[str, list[ProcessHealth], str]]:
        """Each program with processes that pass the test, those processes, and the start of a sentence on them."""
        for program in dict.fromkeys(process["program"] for process in self.processes):
            own = [process for process in self.processes if process["program"] == program]
            workers = [process for process in own if not self._is_spare(process)]
            if some := list(filter(test, workers)):
                share = f"{len(some)} of {len(workers)} processes" if workers[1:] else "its process"
            elif some := list(filter(test, own)):
                share = f"{len(some)} of its spares"
            else:
                continue
            yield program, some, f"{share} {'are' if some[1:] else 'is'}"

    def _is_spare(self, process: ProcessHealth) -> bool:
        """A slot of an elastic program that need have no worker, and has none."""
        is_idle = process["uptime_seconds"] is None and process["state"] != ProcessState.MISSING
        return is_idle and paths.slot_of(process["name"]) >= self.spec(process["program"])["processes"]


HEALTH = RuleSet[Running]()


@HEALTH.rule("service-down", ERROR)
def service_down(running: Running) -> Iterator[Problem]:
    harms = {"supervisor": "No worker of this app runs, or comes back when it ends."}
    for name, file in (("cron", paths.cron_file), (paths.SCHEDULER, paths.commands_file)):
        if file(running.resolved.app["name"]) in running.seen["files"]:
            harms[name] = "The app's scheduler and housekeeping do not run."
    if any(row["guarded"] for row in running.processes):
        harms[paths.WATCHDOG] = "A worker that hangs is not ended, and its job may run twice."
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
            running.scope(program),
        )


@HEALTH.rule("process-flapping", ERROR)
def process_flapping(running: Running) -> Iterator[Problem]:
    for program, _, share in running.programs(lambda process: process["flapping"]):
        yield Problem(
            f"{share} ending again and again.",
            "It does little or no work, and each crash may cut a job short.",
            "Read its log with `queue-workers logs` or the control playbook.",
            running.scope(program),
        )


def _cure_of_old_code(running: Running) -> str:
    restart = "Run `queue-workers restart` or that playbook"
    if running.resolved.app["follow_deploys"]:
        return f"{restart}, or wait for the watchdog. `journalctl -u {paths.WATCHDOG}` has what it did."
    return f"{restart}, and make it the last step of each deploy."


@HEALTH.rule("old-release", ERROR)
def old_release(running: Running) -> Iterator[Problem]:
    current = running.resolved.release
    for program, some, share in running.programs(lambda process: process["old_release"]):
        yield Problem(
            f"{share} still in {some[0]['release']}, while the app is {f'at {current}' if current else 'gone'}.",
            "Jobs run on old code, from a folder that a later deploy may delete.",
            _cure_of_old_code(running),
            running.scope(program),
        )


@HEALTH.rule("maintenance-mode", ERROR)
def maintenance_mode(running: Running) -> Iterator[Problem]:
    live = {process["program"] for process in running.processes if process["state"] not in NOT_WANTED.values()}
    for program in (program for program in running.resolved.programs if program.name in live):
        forced = (
            program.worker["force"]
            if program.worker
            else all(pool.supervisor and pool.supervisor.get("force") for pool in program.pools)
        )
        if not forced and any(pool.boot.get("maintenance") for pool in program.pools):
            yield Problem(
                "the app is in maintenance mode.",
                "Its workers stay up and take no job.",
                "Run `php artisan up`, or set force: true on workers that must go on.",
            )


@HEALTH.rule("program-stale", WARNING)
def program_stale(running: Running) -> Iterator[Problem]:
    for program in running.resolved.programs:
        if program.name in running.seen["supervisor"]["stale"]:
            yield Problem(
                "Supervisor runs it with other settings than its file has.",
                "The numbers that were checked are not those in force.",
                "Run site, unless a change is under way.",
                running.scope(program.name),
            )


@HEALTH.rule("program-edited", WARNING)
def program_edited(running: Running) -> Iterator[Problem]:
    names = {program.name for program in running.resolved.programs}
    for path, keys in running.seen["edits"].items():
        if (program := paths.program_of_group(paths.program_of(path) or "")) in names:
            yield Problem(
                f"{path} was edited by hand: {', '.join(keys)}." if keys else f"{path} is gone or empty.",
                "That was not checked, may not be in force, and is undone by the next site.",
                "Make the change in queue_workers_apps, and run site.",
                running.scope(program),
            )


@HEALTH.rule("not-inspected", UNKNOWN)
def not_inspected(running: Running) -> Iterator[Problem]:
    if running.resolved.release and not running.resolved.boot:
        yield Problem(
            "the app was not booted.",
            "Its queues, its stores and its settings are not checked.",
            "Leave queue_workers_inspect on, for site and for status.",
        )


@HEALTH.rule("code-changed", ERROR)
def code_changed(running: Running) -> Iterator[Problem]:
    code = cast(QueueBoot, running.resolved.boot).get("code")
    if not code:
        return
    age = running.seen["time"] - code["changed"]
    for program, _, share in running.programs(
        lambda row: (
            not (row["old_release"] or row["leaving"] or row["at_zero"]) and (row["uptime_seconds"] or 0) > age + 1
        )
    ):
        yield Problem(
            f"{share} older than the last edit of {code['file']}.",
            "Jobs run on the code that a worker loaded before, mixed with what it loads now.",
            _cure_of_old_code(running),
            running.scope(program),
        )


@HEALTH.rule("scheduler-paused", ERROR)
def scheduler_paused(running: Running) -> Iterator[Problem]:
    if running.resolved.app["scheduler"] and cast(QueueBoot, running.resolved.boot).get("schedule_paused"):
        yield Problem("the scheduler is paused.", "No scheduled task runs.", "Run `php artisan schedule:resume`.")
