"""The health of all hosts, as one text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..model.activity import ProcessState
from ..model.figures import JobFigures
from ..model.finding import Finding, Severity, block, finding_of
from ..model.health import HostHealth, ProcessHealth, QueueHealth, TaskHealth
from ..model.search import utc
from ..model.text import plain
from .table import duration, release_name, table

STATES = {ProcessState.STOPPED_BY_OPERATOR: "stopped on purpose", ProcessState.WAITING: "waits for a deploy"}
STATES |= {ProcessState.PAUSED: "paused", ProcessState.DRAINED: "drained", ProcessState.OFF: "off"}
SHOWN_JOBS, SHOWN_CLASSES, SHOWN_UNPOLLED = 3, 5, 50
JOBS = (
    "HOST",
    "APP",
    "SLOWEST JOBS",
    "QUEUE",
    "RUNS",
    "FAILED",
    "TIMED OUT",
    "TYPICAL",
    "LONGEST",
    "TIMEOUT",
    "MEMORY",
)
PROCESSES = ("HOST", "PROCESS", "STATE", "UPTIME", "MEMORY", "RELEASE", "NOTES")
TASKS = ("HOST", "APP", "TASK", "LAST RUN (UTC)", "RESULT", "NEXT DUE (UTC)")
QUEUES = ("HOST", "APP", "QUEUE", "SIZE", "OLDEST", "FAILED", "NOTES")


def _findings(health: HostHealth) -> list[Finding]:
    found = [*(finding for app in health["apps"] for finding in app["findings"]), *health["findings"]]
    return list(dict.fromkeys(finding_of(finding) for finding in found))


def unchecked(error: str, reachable: bool = True) -> HostHealth:
    return {"healthy": False, "reachable": reachable, "error": error.strip(), "findings": [], "apps": []}


def summary(health: HostHealth) -> str:
    if health["error"] is not None:
        return "not checked" if health["reachable"] else "unreachable"
    errors = (finding.id for finding in _findings(health) if finding.severity == Severity.ERROR)
    return "healthy" if health["healthy"] else f"unhealthy ({', '.join(dict.fromkeys(errors))})"


def lines(hosts: dict[str, HostHealth]) -> list[str]:
    processes: list[list[object]] = []
    queues: list[list[object]] = []
    slowest: list[list[object]] = []
    tasks: list[list[object]] = []
    details: list[str] = []
    findings: list[Finding] = []
    for host, health in hosts.items():
        if health["error"] is not None:
            processes.append([host, None, summary(health).upper(), None, None, None, ""])
            details += f"error: {host}: {health['error']}".splitlines()
        for app in health["apps"]:
            processes += [
                [host, *_process(process)] for process in app["processes"] if process["state"] != ProcessState.SPARE
            ]
            spares = Counter(each["program"] for each in app["processes"] if each["state"] == ProcessState.SPARE)
            processes += [
                [host, program, f"spares: {count}", None, None, None, ""] for program, count in spares.items()
            ]
            queues += [[host, app["name"], *queue_row(queue)] for queue in _shown(app["queues"])]
            tasks += [[host, app["name"], *task_row(task)] for task in app["tasks"]]
            slowest += [[host, app["name"], *_job(job)] for job in app["slowest_jobs"][:SHOWN_CLASSES]]
            if elsewhere := max(0, (app["failed"] or 0) - sum(queue["failed"] or 0 for queue in app["queues"])):
                queues.append([host, app["name"], "(other queues)", None, None, elsewhere, ""])
        findings += [replace(finding, where=f"{host}: {finding.where}") for finding in _findings(health)]
    count = f"Healthy hosts: {sum(health['healthy'] for health in hosts.values())} of {len(hosts)}."
    blocks = [table(PROCESSES, processes), table(QUEUES, queues), table(TASKS, tasks), table(JOBS, slowest)]
    blocks.append(list(map(plain, details + block(findings))))
    return [*(line for part in blocks if part for line in [*part, ""]), count]


def task_row(task: TaskHealth) -> list[object]:
    last, due = task["last_run"], task["next_due"]
    notes = {
        str(task["outcome"]): bool(last),
        f"exit status {task['exit_status']}": bool(task["exit_status"]),
        f"{task['seconds'] or 0:.1f} s": task["seconds"] is not None,
        "RUNS NOW": task["running"],
    }
    return [task["name"], last and utc(last), _notes(notes) or None, due and utc(due)[:-3]]


def process_notes(process: Mapping[str, Any]) -> str:
    memory, workers = process["memory_bytes"], process["horizon_workers"]
    notes = {
        "FLAPPING": process["flapping"],
        "OLD RELEASE": process["old_release"],
        f"workers: {workers}": workers is not None and memory is not None,
        "at zero: no worker until a job is ready": process["at_zero"],
        "NO GUARD": process["guarded"] is False,
        **{f"{job['name']} for {duration(job['seconds'])}": True for job in process["jobs"][:SHOWN_JOBS]},
    }
    return _notes(notes)


def _process(process: ProcessHealth) -> list[object]:
    memory = process["memory_bytes"]
    return [
        process["name"],
        STATES.get(process["state"], process["state"]),
        duration(process["uptime_seconds"]),
        memory and f"{memory >> 20} MB",
        process["release"] and release_name(process["release"]),
        process_notes(process),
    ]


def queue_row(queue: QueueHealth) -> list[object]:
    size, most = queue["size"], queue["max_size"]
    return [
        f"{queue['connection']}:{queue['name']}",
        f"{size}/{most}" if most and size is not None else size,
        duration(queue["oldest_seconds"]),
        queue["failed"],
        _notes({"PAUSED": bool(queue["paused"]), "UNREADABLE": size is None, "NOT POLLED HERE": not queue["programs"]}),
    ]


def _shown(queues: list[QueueHealth]) -> list[QueueHealth]:
    """Of very many queues that nobody polls here, those that have waited longest. The JSON report has all."""
    others = sorted((each for each in queues if not each["programs"]), key=lambda each: -(each["oldest_seconds"] or 0))
    return [each for each in queues if each["programs"]] + others[:SHOWN_UNPOLLED]


def _job(job: JobFigures) -> list[object]:
    times = [None if each is None else f"{each:.2f} s" for each in (job["typical_seconds"], job["longest_seconds"])]
    timeout = f"{job['timeout']} s" if job["timeout"] else None
    return [
        job["job"],
        job["queue"],
        job["runs"],
        job["failures"],
        job["timeouts"],
        *times,
        timeout,
        f"{job['peak_memory_bytes'] >> 20} MB",
    ]


def _notes(notes: dict[str, bool]) -> str:
    return ", ".join(note for note, applies in notes.items() if applies)
