"""Rules about whether a release can run the jobs that already wait."""

from __future__ import annotations

from collections.abc import Iterator

from .register import ERROR, UNKNOWN, WARNING, Problem, RuleSet
from .resolve import ResolvedApp

RELEASES = RuleSet[ResolvedApp]()
KEEP = "Keep the old class in the release, beside any that replaces it, until those jobs are done."


def _is_upcoming(resolved: ResolvedApp) -> bool:
    return bool(resolved.found and resolved.found.get("upcoming"))


def _missing(resolved: ResolvedApp) -> Iterator[tuple[str, str]]:
    """Each class that the release lacks, and a sentence on it."""
    readings = [boot["waiting"] for boot in resolved.boots if "waiting" in boot]
    for name in dict.fromkeys(name for reading in readings for name in reading["missing"]):
        # Two boots may have read the same queue, so their counts cannot be added.
        counts = [reading["missing"][name] for reading in readings if name in reading["missing"]]
        exact = len(counts) == 1 and all(reading["complete"] for reading in readings)
        jobs = f"{'' if exact else 'at least '}{max(counts)} waiting {'job needs' if max(counts) == 1 else 'jobs need'}"
        yield name, f"{jobs} the class {name}, which this release lacks."


@RELEASES.rule("job-class-dropped", ERROR)
def job_class_dropped(resolved: ResolvedApp) -> Iterator[Problem]:
    for name, what in _missing(resolved) if _is_upcoming(resolved) else ():
        yield Problem(
            what,
            "Each of them would fail once the release is live.",
            f"{KEEP} To let them fail, ignore job-class-dropped:CLASS.",
            names=(name,),
        )


@RELEASES.rule("job-class-missing", WARNING, advisory=True)
def job_class_missing(resolved: ResolvedApp) -> Iterator[Problem]:
    """Once the release is live, a refusal would save no job, and would keep workers from all the others."""
    for name, what in () if _is_upcoming(resolved) else _missing(resolved):
        yield Problem(
            what,
            "Each of them fails when a worker of this release takes it.",
            f"{KEEP} Deploy that, and retry any that have failed, with `queue-workers retry` or failed_jobs.",
            names=(name,),
        )


@RELEASES.rule("job-classes-unread", UNKNOWN)
def job_classes_unread(resolved: ResolvedApp) -> Iterator[Problem]:
    for boot in resolved.boots if _is_upcoming(resolved) else ():
        if "waiting" in boot and not boot["waiting"]["complete"]:
            yield Problem(
                f"only the first {boot['waiting']['read']} waiting jobs were read.",
                "The others may need a class that this release lacks.",
                "If the release renames or removes a queued class, validate again when the queues are shorter.",
            )
