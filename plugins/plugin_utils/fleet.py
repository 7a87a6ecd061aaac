"""The health of all hosts, as one text."""

from __future__ import annotations

import posixpath
from dataclasses import replace
from typing import TypedDict

from ..module_utils.health.model import AppHealth, ProcessHealth, QueueHealth
from ..module_utils.health.readings import HELD, WAITS
from ..module_utils.judge.findings import ERROR, Finding
from .table import duration, plain, table

STATES = {HELD: "stopped on purpose", WAITS: "waits for a deploy"}
PROCESSES = ("HOST", "PROCESS", "STATE", "UPTIME", "MEMORY", "RELEASE", "NOTES")
QUEUES = ("HOST", "APP", "QUEUE", "SIZE", "OLDEST", "FAILED", "NOTES")


class HostHealth(TypedDict):
    healthy: bool
    reachable: bool
    error: str | None  # why the host could not be checked
    apps: list[AppHealth]


def checked(apps: list[AppHealth]) -> HostHealth:
    return {"healthy": all(app["healthy"] for app in apps), "reachable": True, "error": None, "apps": apps}


def unchecked(error: str, reachable: bool = True) -> HostHealth:
    return {"healthy": False, "reachable": reachable, "error": error.strip(), "apps": []}


def summary(health: HostHealth) -> str:
    if health["error"] is not None:
        return "not checked" if health["reachable"] else "unreachable"
    errors = (finding["id"] for app in health["apps"] for finding in app["findings"] if finding["severity"] == ERROR)
    return "healthy" if health["healthy"] else f"unhealthy ({', '.join(dict.fromkeys(errors))})"


def lines(hosts: dict[str, HostHealth]) -> list[str]:
    processes: list[list[object]] = []
    queues: list[list[object]] = []
    details: list[str] = []
    for host, health in hosts.items():
        if health["error"] is not None:
            processes.append([host, None, summary(health).upper(), None, None, None, ""])
            details += f"error: {host}: {health['error']}".splitlines()
        for app in health["apps"]:
            processes += [[host, *_process(process)] for process in app["processes"]]
            queues += [[host, app["name"], *_queue(queue)] for queue in app["queues"]]
            if elsewhere := max(0, (app["failed"] or 0) - sum(queue["failed"] or 0 for queue in app["queues"])):
                queues.append([host, app["name"], "(other queues)", None, None, elsewhere, ""])
        findings = dict.fromkeys(
            replace(Finding(**finding), where=f"{host}: {finding['where']}")
            for app in health["apps"]
            for finding in app["findings"]
        )
        details += [line for finding in findings for line in finding.lines()]
    count = f"Healthy hosts: {sum(health['healthy'] for health in hosts.values())} of {len(hosts)}."
    blocks = [table(PROCESSES, processes), table(QUEUES, queues), list(map(plain, details))]
    return [*(line for block in blocks if block for line in [*block, ""]), count]


def _process(process: ProcessHealth) -> list[object]:
    memory, workers = process["memory_bytes"], process["horizon_workers"]
    notes = {
        "FLAPPING": process["flapping"],
        "OLD RELEASE": process["old_release"],
        f"workers: {workers}": workers is not None and memory is not None,
    }
    return [
        process["name"],
        STATES.get(process["state"], process["state"]),
        duration(process["uptime_seconds"]),
        memory and f"{memory >> 20} MB",
        process["release"] and posixpath.basename(process["release"]),
        _notes(notes),
    ]


def _queue(queue: QueueHealth) -> list[object]:
    size, most = queue["size"], queue["max_size"]
    return [
        f"{queue['connection']}:{queue['name']}",
        f"{size}/{most}" if most and size is not None else size,
        duration(queue["oldest_seconds"]),
        queue["failed"],
        _notes({"PAUSED": bool(queue["paused"]), "UNREADABLE": size is None}),
    ]


def _notes(notes: dict[str, bool]) -> str:
    return ", ".join(note for note, applies in notes.items() if applies)
