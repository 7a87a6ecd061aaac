"""An app's health in Prometheus' text format. What is not known is left out, never written as 0."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import accumulate

from ..model.activity import NOT_WANTED, ProcessState
from ..model.attempt import AttemptOutcome
from ..model.counters import BUCKETS, OTHER, Counters, Histogram
from ..model.health import AppHealth

PREFIX = "laravel_queue_"
HELP = {
    "check_timestamp_seconds": "When the checks last ran.",
    "healthy": "1 if the app has no finding that is an error.",
    "finding": "1 for each finding that the status playbook would show.",
    "app_failed_jobs": "Failed jobs of the whole app.",
    "process_up": "1 if the process is RUNNING.",
    "process_wanted": "0 if the process is a spare, is off, stopped, paused or drained, or waits for a deploy.",
    "process_uptime_seconds": "The age of the worker or of Horizon's master.",
    "process_memory_bytes": "Resident memory, with that of child processes.",
    "process_at_zero": "1 if it has scaled to zero, and only watches its queues.",
    "process_flapping": "1 if the process keeps crashing.",
    "process_old_release": "1 if the process runs in another release than the app's.",
    "horizon_workers": "Horizon's live workers on this host.",
    "jobs": "Waiting, delayed and running jobs.",
    "max_jobs": "The app's max_queue_size.",
    "oldest_job_seconds": "How long the oldest job has waited.",
    "paused": "1 if the queue is paused.",
    "failed_jobs": "Failed jobs of the queue.",
    "polled": "0 if no worker of this host polls the queue.",
    "job_longest_seconds": "The longest recent run of one of the slowest job classes.",
    "job_timeout_seconds": "The timeout with which that class last ran.",
    "class_failing": "1 for each job class that keeps failing.",
    "attempts_total": "Attempts that have ended on this host, by queue.",
    "class_attempts_total": "Attempts that have ended on this host, by job class.",
    "job_wait_seconds": "How long jobs were ready before an attempt began.",
    "job_run_seconds": "How long attempts ran.",
}
TYPES = {
    **dict.fromkeys(("attempts_total", "class_attempts_total"), "counter"),
    **dict.fromkeys(("job_wait_seconds", "job_run_seconds"), "histogram"),
}

Sample = tuple[str, dict[str, str], float | None]


def exposition(health: AppHealth, counters: Counters, now: int) -> str:
    series: dict[str, dict[str, float]] = {name: {} for name in HELP}
    for name, labels, value in (*_samples(health, now), *_counted(counters)):
        if value is not None:
            pairs = {"app": health["name"], **labels}.items()
            inside = ",".join(f'{key}="{_escaped(text)}"' for key, text in pairs)
            series[name if name in HELP else name.rpartition("_")[0]][f"{name}{{{inside}}}"] = round(value, 6)
    lines = []
    for name, values in series.items():
        if values:
            lines += [f"# HELP {PREFIX}{name} {HELP[name]}", f"# TYPE {PREFIX}{name} {TYPES.get(name, 'gauge')}"]
            lines += [f"{PREFIX}{sample} {value}" for sample, value in values.items()]
    return "\n".join(lines) + "\n"


def _samples(health: AppHealth, now: int) -> Iterator[Sample]:
    yield "check_timestamp_seconds", {}, now
    yield "healthy", {}, health["healthy"]
    yield "app_failed_jobs", {}, health["failed"]
    for finding in health["findings"]:
        yield "finding", {"id": finding["id"], "severity": finding["severity"], "where": finding["where"]}, 1
        if finding["id"] == "class-failing":
            yield "class_failing", {"job_class": finding["names"][0]}, 1
    for process in health["processes"]:
        labels = {"program": process["program"], "process": process["name"]}
        yield "process_up", labels, process["state"] == ProcessState.RUNNING
        yield "process_wanted", labels, process["state"] not in (ProcessState.SPARE, *NOT_WANTED.values())
        yield "process_uptime_seconds", labels, process["uptime_seconds"]
        yield "process_memory_bytes", labels, process["memory_bytes"]
        yield "process_at_zero", labels, process["at_zero"]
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
        yield "job_longest_seconds", {"job_class": job["job"]}, job["longest_seconds"]
        yield "job_timeout_seconds", {"job_class": job["job"]}, job["timeout"] or None


def _counted(counters: Counters) -> Iterator[Sample]:
    """Every outcome is there from the first attempt on, or Prometheus would not see its first increase."""
    for key, own in counters["queues"].items():
        connection, _, queue = key.partition(":")
        labels = {"connection": connection, "queue": queue or OTHER}
        for outcome in AttemptOutcome:
            yield "attempts_total", {**labels, "outcome": outcome}, own["outcomes"].get(outcome, 0)
        yield from _histogram("job_wait_seconds", labels, own["wait"])
        yield from _histogram("job_run_seconds", labels, own["seconds"])
    for job, outcomes in counters["classes"].items():
        for outcome in AttemptOutcome:
            yield "class_attempts_total", {"job_class": job, "outcome": outcome}, outcomes.get(outcome, 0)


def _histogram(name: str, labels: dict[str, str], histogram: Histogram) -> Iterator[Sample]:
    if total := sum(histogram["counts"]):
        for bound, count in zip((*BUCKETS, "+Inf"), accumulate(histogram["counts"]), strict=True):
            yield f"{name}_bucket", {**labels, "le": str(bound)}, count
        yield f"{name}_sum", labels, histogram["sum"]
        yield f"{name}_count", labels, total


def _escaped(text: str) -> str:
    """The format has an escape only for a line feed. Other control characters are spelt out, as in Python."""
    text = "".join(char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in text)
    return text.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n")
