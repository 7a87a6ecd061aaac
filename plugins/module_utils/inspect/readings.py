"""Turn an observation into the rows of the report."""

from __future__ import annotations

from itertools import pairwise
from typing import cast

from ..model import paths
from ..model.activity import LIVE, NOT_WANTED, ProcessState, is_guarded, live_records, no_activity
from ..model.boot import QueueBoot, Reading
from ..model.health import Observation, ProcessHealth, QueueHealth, TaskHealth, Vitals
from ..model.lifecycle import IN_ATTEMPT, SlotState
from ..model.program import DesiredState, Kind
from ..model.tasks import SCHEDULE_RUN
from ..rules.queue_rules import is_polled
from ..rules.resolve import Program, ResolvedApp
from ..rules.schedule import commands_to_run

CRASHES = 3
CRASH_WINDOW = 600
LEAST_CALM = 30
EXITS = 5
SHORT_LIFE = 10


def flapping(state: str, crashes: list[int]) -> bool:
    """It keeps crashing, and has not yet lasted twice as long as it did between those crashes."""
    last = [age for age in crashes if age <= CRASH_WINDOW][-CRASHES:]
    if len(last) < CRASHES:
        return state == ProcessState.BACKOFF
    calm = max(LEAST_CALM, *(2 * (earlier - later) for earlier, later in pairwise(last)))
    return state == ProcessState.BACKOFF or last[-1] < calm


def keeps_leaving(exits: list[int]) -> bool:
    """It has left by itself several times in a row, each after a few seconds, and has not lasted longer since."""
    last = exits[-EXITS:]
    return len(last) == EXITS and all(earlier - later <= SHORT_LIFE for earlier, later in pairwise([*last, 0]))


def processes(seen: Observation, resolved: ResolvedApp, program: Program) -> list[ProcessHealth]:
    spec = seen["manifests"][resolved.app["name"]]["programs"][program.name]
    overdue = spec["state"] == DesiredState.WAITING and resolved.release  # the deploy has come, and no restart
    excuse = None if overdue else NOT_WANTED.get(spec["state"])
    found = [each for each in seen["supervisor"]["processes"] if paths.program_of_group(each["group"]) == program.name]
    if any(paths.HANDOVER in process["group"] for process in found):  # a change is under way, and stops some by design
        found = [process for process in found if process["state"] != ProcessState.STOPPED]
    rows = []
    for name, state in (
        {each["name"]: each["state"] for each in found} or {program.name: ProcessState.MISSING}
    ).items():
        vitals, slot = seen["vitals"].get(name), paths.slot_of(name) if found else 0
        if vitals and vitals["slot"] == SlotState.STANDING_BY:
            state = ProcessState.SPARE if slot >= spec["processes"] else ProcessState.STOPPED
        if vitals and vitals["slot"] == SlotState.WAITING_FOR_RELEASE and state == ProcessState.RUNNING:
            state = ProcessState.STARTING  # only its launcher runs
        if slot < spec["max_processes"] or state in LIVE:
            rows.append(_row(name, state if state in LIVE else excuse or state, vitals, resolved, program))
    return rows


def _row(
    name: str, state: ProcessState, vitals: Vitals | None, resolved: ResolvedApp, program: Program
) -> ProcessHealth:
    vitals = vitals or cast(Vitals, {**no_activity(), "crashes": [], "exits": []})
    working = [worker for worker in vitals["workers"] if worker["in_loop"]]
    releases = list(filter(None, [vitals["release"], *(worker["release"] for worker in working)]))
    at_zero = vitals["slot"] == SlotState.AT_ZERO
    old = [folder for folder in releases if folder != resolved.release and not at_zero]
    excused = state in (ProcessState.SPARE, *NOT_WANTED.values())
    leaving = not program.recycles and keeps_leaving(vitals["exits"])
    return {
        "program": program.name,
        "name": name,
        "state": state,
        "pid": vitals["pid"],
        "uptime_seconds": None if vitals["uptime"] is None else int(vitals["uptime"]),
        "memory_bytes": vitals["memory"],
        "release": next(iter(old or releases), None),
        "old_release": bool(old),
        "flapping": not excused and (flapping(state, vitals["crashes"]) or leaving),
        "horizon_workers": len(working) if program.kind == Kind.HORIZON else None,
        "guarded": all(map(is_guarded, working)) if working else None,
        "at_zero": at_zero,
        "leaving": any(worker["leaving"] for worker in working),
        "jobs": [
            {"name": record["job"], "seconds": max(0, int(vitals["now"] - record["since"]))}
            for record in live_records(vitals)
            if record["state"] in IN_ATTEMPT
        ],
    }


def queues(resolved: ResolvedApp, programs: list[Program], with_unpolled: bool) -> list[QueueHealth]:
    rows: dict[str, QueueHealth] = {}
    for program in programs:
        own_wait = program.worker and program.worker["max_wait"]
        for pool in (pool for pool in program.pools if pool.config):
            boot = cast(QueueBoot, pool.boot)
            for name, key in zip(pool.queues, pool.queue_names, strict=True):
                new = _queue(resolved, boot, str(pool.connection), name, boot.get("queues", {}).get(key, {}))
                row = rows.setdefault(key, new)
                waits = [new["max_wait"] if own_wait is None else own_wait, *[row["max_wait"]] * bool(row["programs"])]
                row["max_wait"] = min(filter(None, waits), default=0)
                row["programs"] = list(dict.fromkeys([*row["programs"], program.name]))
    boot = cast(QueueBoot, resolved.boot)
    for key, reading in boot.get("other_queues", {}).items() if with_unpolled else []:
        if not is_polled(resolved, reading["connection"], reading["name"]):  # by a worker with another environment
            rows[key] = _queue(resolved, boot, reading["connection"], reading["name"], reading)
    return list(rows.values())


def _queue(resolved: ResolvedApp, boot: QueueBoot, connection: str, name: str, reading: Reading) -> QueueHealth:
    key, failed = f"{connection}:{name}", boot.get("failed")
    attempts = resolved.measured["attempts"].get(key, [])
    return {
        "connection": connection,
        "name": name,
        "size": reading.get("size"),
        "max_size": resolved.app["max_queue_size"],
        "oldest_seconds": reading.get("oldest"),
        "max_wait": resolved.app["max_wait"],
        "paused": reading.get("paused"),
        "failed": None if failed is None else failed.get(key, 0),
        "recent_attempts": len(attempts),
        "recent_failures": sum(has_failed for _, has_failed in attempts),
        "programs": [],
    }


def failed_jobs(resolved: ResolvedApp) -> int | None:
    """All of the app's, also those of queues that this host does not poll."""
    failed = cast(QueueBoot, resolved.boot).get("failed")
    return None if failed is None else sum(failed.values())


def tasks(seen: Observation, resolved: ResolvedApp) -> list[TaskHealth]:
    """Those of the release as it is now, or if that was not asked, as the last tick found it."""
    if not (timetable := seen["timetables"].get(resolved.app["name"])):
        return []
    known, running = timetable["tasks"], {run["key"] for run in timetable["running"].values()}
    listed: dict[str, tuple[str, int | None]] = {key: (task["name"], None) for key, task in known.items()}
    if "tasks" in resolved.boot:
        listed = {key: (task["name"], task["next"]) for key, task in resolved.boot["tasks"].items()}
    own = (command for command in commands_to_run(resolved) if command != SCHEDULE_RUN)
    listed |= {command.name: (command.name, command.next_after(seen["time"])) for command in own}
    rows: list[TaskHealth] = []
    for key, (name, due) in listed.items():
        last = known[key]["last"] if key in known else None
        rows.append(
            {
                "name": name,
                "running": key in running,
                "last_run": last["time"] if last else None,
                "outcome": last["outcome"] if last else None,
                "exit_status": last["exit_status"] if last else None,
                "seconds": last["seconds"] if last else None,
                "next_due": due if isinstance(due, int) and 0 < due - seen["time"] + 60 < 1e10 else None,
            }
        )
    return rows
