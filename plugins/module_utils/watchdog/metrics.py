"""An app's health in Prometheus' text format. What is not known is left out, never written as 0."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ..model.activity import NOT_WANTED, ProcessState
from ..model.counters import Counters
from ..model.health import AppHealth

PREFIX = "laravel_queue_"
HELP = {
    "check_timestamp_seconds": "When the checks last ran.",
    "healthy": "1 if the app has no finding that is an error.",
    "finding": "1 for each finding that the status playbook would show.",
    "app_failed_jobs": "Failed jobs of the whole app.",
    "process_up": "1 if the process is RUNNING.",
    "process_wanted": "0 if the process is a spare, is off, stopped or paused on purpose, or waits for a deploy.",
    "process_uptime_seconds": "The age of the worker or of Horizon's master.",
    "process_memory_bytes": "Resident memory, with that of child processes.",
    "process_flapping": "1 if the process keeps crashing.",
    "process_old_release": "1 if the process runs in another release than the app's.",
    "horizon_workers": "Horizon's live workers on this host.",
    "jobs": "Waiting, delayed and running jobs.",
    "max_jobs": "The app's max_queue_size.",
    "oldest_job_seconds": "How long the oldest job has waited.",
    "paused": "1 if the queue is paused.",
    "failed_jobs": "Failed jobs of the queue.",
    "polled": "0 if no worker of this host polls the queue.",
    "job_longest_seconds": "The longest recent run of one of the slowest job classes, rounded up.",
    "job_timeout_seconds": "The timeout with which that class last ran.",
}

Sample = tuple[str, dict[str, str], int | None]


def exposition(health: AppHealth, counters: Counters, now: int) -> str:
    series: dict[str, dict[str, int]] = {name: {} for name in HELP}
    for name, labels, value in _samples(health, now):
        if value is not None:
            pairs = {"app": health["name"], **labels}.items()
            series[name][",".join(f'{key}="{_escaped(text)}"' for key, text in pairs)] = int(value)
    lines = []
    for name, values in series.items():
        if values:
            lines += [f"# HELP {PREFIX}{name} {HELP[name]}", f"# TYPE {PREFIX}{name} gauge"]
            lines += [f"{PREFIX}{name}{{{labels}}} {value}" for labels, value in values.items()]
    return "\n".join(lines) + "\n"


def _samples(health: AppHealth, now: int) -> Iterator[Sample]:
    yield "check_timestamp_seconds", {}, now
    yield "healthy", {}, health["healthy"]
    yield "app_failed_jobs", {}, health["failed"]
    for finding in health["findings"]:
        yield "finding", {"id": finding["id"], "severity": finding["severity"], "where": finding["where"]}, 1
    for process in health["processes"]:
        labels = {"program": process["program"], "process": process["name"]}
        yield "process_up", labels, process["state"] == ProcessState.RUNNING
        yield "process_wanted", labels, process["state"] not in (ProcessState.SPARE, *NOT_WANTED.values())
        yield "process_uptime_seconds", labels, process["uptime_seconds"]
        yield "process_memory_bytes", labels, process["memory_bytes"]
        yield "process_flapping", labels, process["flapping"]
        yield "process_old_release", labels, process["old_release"]
        yield "horizon_workers", labels, process["horizon_workers"]
    for queue in health["queues"]:
        labels = {"connection": queue["connection"], "queue": queue["name"]}
        yield "jobs", labels, queue["size"]
        yield "max_jobs", labels, queue["max_size"]
        yield "oldest_job_seconds", labels, queue["oldest_seconds"]
        yield "paused", labels, queue["paused"]
        yield "failed_jobs", labels, queue["failed"]
        yield "polled", labels, bool(queue["programs"])
    for job in reversed(health["slowest_jobs"]):  # of a class in several queues, the slowest counts
        longest = job["longest_seconds"]
        yield "job_longest_seconds", {"job_class": job["job"]}, None if longest is None else math.ceil(longest)
        yield "job_timeout_seconds", {"job_class": job["job"]}, job["timeout"] or None


def _escaped(text: str) -> str:
    return text.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n")
