"""Whether the jobs of a class or a queue get done.

Retries make a batch's few failures settle last, in a row. So a class fails only if most of its jobs also begin badly.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypedDict

from .attempt import Attempt, AttemptOutcome

LATEST = 20
RECENT_SECONDS = 900
FAILURE_SECONDS = 86400  # for failures with no success after them
RARE_CLASS_SECONDS = 8 * 86400  # in which the failures of a class that seldom runs add up
LEAST_FAILURES = 3
RETRIES_FAIL_FOR = 120  # seconds, for a class whose jobs have many tries, or long pauses between them
ENDLESS_RETRIES = 50  # of however few jobs
MOST_RETRIED = 100
MOST_TROUBLED = 100

Settled = list[tuple[int, bool]]  # the latest jobs: when, and whether it failed


class ClassEvidence(TypedDict):
    job: str
    begun: Settled  # a job counts at its first trouble, and at its success
    settled: Settled  # and here when it is given up, or succeeds
    retried: list[str]  # the ends of the uuids of jobs that have had trouble
    streak: int  # their further attempts that have failed, timed out or died since the last success
    since: float  # the first trouble since that success; 0: none
    began_in: str  # the release of the first trouble after a calm
    last: Attempt | None  # the latest trouble


def no_evidence(job: str) -> ClassEvidence:
    return {
        "job": job,
        "begun": [],
        "settled": [],
        "retried": [],
        "streak": 0,
        "since": 0,
        "began_in": "",
        "last": None,
    }


def counts(attempt: Attempt) -> bool:
    """A release is neither a success nor a failure."""
    return attempt["outcome"] != AttemptOutcome.RELEASED


def add(evidence: ClassEvidence, queue: Settled, attempt: Attempt) -> None:
    succeeded, key, last = attempt["outcome"] == AttemptOutcome.SUCCEEDED, attempt["uuid"][-8:], evidence["last"]
    if succeeded or not last or last["time"] < attempt["time"] - RARE_CLASS_SECONDS:
        evidence["streak"] = evidence["since"] = 0
    is_retry = not succeeded and (key in evidence["retried"] if key else attempt["attempt"] > 1)
    if not succeeded:
        if not evidence["since"] and _failures(evidence["begun"][-LEAST_FAILURES - 1 :]) < 2:
            evidence["began_in"] = attempt["release"]
        evidence["since"], evidence["last"] = evidence["since"] or attempt["time"], attempt
        is_overflow = len(evidence["retried"]) == MOST_RETRIED and attempt["attempt"] > 1
        evidence["streak"] += attempt["count"] * (is_retry or is_overflow)
    if not is_retry:
        _note(evidence["begun"], attempt, not succeeded)
        evidence["retried"] = evidence["retried"] if succeeded else [*evidence["retried"], key][-MOST_RETRIED:]
    if succeeded or attempt["given_up"]:
        _note(evidence["settled"], attempt, not succeeded)
        if succeeded or not is_retry or _failures(evidence["begun"]) * 2 > len(evidence["begun"]):
            _note(queue, attempt, not succeeded)


def _note(jobs: Settled, attempt: Attempt, failed: bool) -> None:
    jobs += [(int(attempt["time"]), failed)] * min(LATEST, attempt["count"])
    del jobs[:-LATEST]


def _failures(jobs: Settled) -> int:
    return sum(failed for _, failed in jobs)


def recent(settled: Settled, now: float) -> Settled:
    """Those of a queue that still count."""
    last_success = max((index for index, (_, failed) in enumerate(settled) if not failed), default=-1)
    return [
        (when, failed)
        for index, (when, failed) in enumerate(settled)
        if when > now - (FAILURE_SECONDS if index > last_success else RECENT_SECONDS)
    ]


def _mostly_failed(jobs: Settled, now: float) -> Settled:
    """The jobs that show it, if any: most of them all, or all since a success that is long past."""
    jobs = [job for job in jobs if job[0] > now - RARE_CLASS_SECONDS]
    successes = [index for index, (_, failed) in enumerate(jobs) if not failed]
    latest = jobs[successes[-1] + 1 :] if successes else jobs
    if len(latest) >= LEAST_FAILURES and successes and latest[-1][0] - jobs[successes[-1]][0] > RECENT_SECONDS:
        return latest
    return jobs if _failures(jobs) >= LEAST_FAILURES and 2 * _failures(jobs) > len(jobs) else []


def failing(evidence: ClassEvidence, now: float, release: str | None = None) -> str | None:
    """What shows that the class keeps failing, if it does. A new release or a row of successes soon gets the credit."""
    if not (last := evidence["last"]):
        return None
    may_be_cured = release not in (None, last["release"]) or not _failures(evidence["begun"][-LEAST_FAILURES:])
    if now - last["time"] > (RECENT_SECONDS if may_be_cured else FAILURE_SECONDS):
        return None
    begin_badly, streak = _mostly_failed(evidence["begun"], now), evidence["streak"]
    if begin_badly and (jobs := _mostly_failed(evidence["settled"], now)):
        return f"{_failures(jobs)} of its last {len(jobs)} jobs were given up"
    is_enough = streak >= LEAST_FAILURES if begin_badly else streak >= ENDLESS_RETRIES and not last["given_up"]
    if is_enough and last["time"] - evidence["since"] >= RETRIES_FAIL_FOR:
        return f"none of its last {streak} retries has succeeded"
    return None


def troubled(classes: Iterable[ClassEvidence], now: float) -> list[ClassEvidence]:
    found: list[ClassEvidence] = [{**each, "retried": []} for each in classes if failing(each, now)]
    return found[-MOST_TROUBLED:]
