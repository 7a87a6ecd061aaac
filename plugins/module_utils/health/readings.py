"""Turn an observation into the rows of the report."""

from __future__ import annotations

from itertools import pairwise
from typing import cast

from .. import layout
from ..judge.programs import Program, Subject
from ..model import LIVE, Process
from .model import Observation, ProcessHealth, QueueBoot, QueueHealth, Vitals

HELD, WAITS, MISSING = "HELD", "WAITING", "MISSING"
CRASHES = 3
CRASH_WINDOW = 600
LEAST_CALM = 30
NO_VITALS: Vitals = {"uptime": None, "memory": None, "releases": [], "horizon_workers": 0, "crashes": []}


def flapping(state: str, crashes: list[int]) -> bool:
    """It keeps crashing, and has not yet lasted twice as long as it did between those crashes."""
    last = [age for age in crashes if age <= CRASH_WINDOW][-CRASHES:]
    if len(last) < CRASHES:
        return state == "BACKOFF"
    calm = max(LEAST_CALM, *(2 * (earlier - later) for earlier, later in pairwise(last)))
    return state == "BACKOFF" or last[-1] < calm


def release_of(subject: Subject) -> str | None:
    return subject.found["release"] if subject.found and subject.found["deployed"] else None


def processes(seen: Observation, subject: Subject, program: Program) -> list[ProcessHealth]:
    release, autostart = release_of(subject), layout.installed(seen, program.name, "autostart")
    excuse = HELD if autostart == layout.HELD else WAITS if autostart == layout.WAITS and not release else None
    found = [
        process
        for process in seen["supervisor"]["processes"]
        if layout.program_of_group(process["group"]) == program.name
    ]
    if any(process["group"] != program.name for process in found):  # a change is under way, and stops some by design
        found = [process for process in found if process["state"] != "STOPPED"]
    absent: Process = {"group": program.name, "name": program.name, "state": MISSING, "pid": 0, "started": 0, "log": ""}
    rows: list[ProcessHealth] = []
    for process in found or [absent]:
        state = process["state"] if process["state"] in LIVE else excuse or process["state"]
        vitals = seen["vitals"].get(process["name"], NO_VITALS)
        old = [folder for folder in vitals["releases"] if folder != release]
        rows.append(
            {
                "program": program.name,
                "name": process["name"],
                "state": state,
                "uptime_seconds": vitals["uptime"],
                "memory_bytes": vitals["memory"],
                "release": next(iter(old or vitals["releases"]), None),
                "old_release": bool(old),
                "flapping": state != excuse and flapping(state, vitals["crashes"]),
                "horizon_workers": None if program.worker else vitals["horizon_workers"],
            }
        )
    return rows


def queues(subject: Subject, programs: list[Program]) -> list[QueueHealth]:
    rows: dict[str, QueueHealth] = {}
    for lane in (lane for program in programs for lane in program.lanes if lane.config):
        boot = cast(QueueBoot, lane.boot)
        failed = boot.get("failed")
        for name in lane.queues:
            key = f"{lane.connection}:{name}"
            reading = boot.get("queues", {}).get(key, {})
            rows[key] = {
                "connection": str(lane.connection),
                "name": name,
                "size": reading.get("size"),
                "max_size": subject.app["max_queue_size"],
                "oldest_seconds": reading.get("oldest"),
                "paused": reading.get("paused"),
                "failed": None if failed is None else failed.get(key, 0),
            }
    return list(rows.values())


def failed_jobs(subject: Subject) -> int | None:
    """All of the app's, also those of queues that this host does not poll."""
    failed = cast(QueueBoot, subject.boot).get("failed")
    return None if failed is None else sum(failed.values())
