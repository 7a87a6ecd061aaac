"""Whether the jobs of a class or a queue get done. A job counts once it has succeeded or is given up."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypedDict

from .attempt import Attempt, AttemptOutcome

LATEST = 20
RECENT_SECONDS = 900
FAILURE_SECONDS = 86400  # for failures with no success after them
RARE_CLASS_SECONDS = 8 * 86400  # in which the failures of a class that seldom runs add up
LEAST_GIVEN_UP = 3
LEAST_STREAK, STREAK_SECONDS = 5, 120  # for a class whose jobs have many tries, or long pauses between them
MOST_TROUBLED = 100

Settled = list[tuple[int, bool]]  # the latest jobs: when, and whether it was given up


class ClassEvidence(TypedDict):
    job: str
    settled: Settled
    streak: int  # attempts that have failed, timed out or died since the last success
    since: float  # the first of those
    began_in: str  # the release of the first trouble after a calm
    last: Attempt | None  # the latest trouble


def no_evidence(job: str) -> ClassEvidence:
    return {"job": job, "settled": [], "streak": 0, "since": 0, "began_in": "", "last": None}


def counts(attempt: Attempt) -> bool:
    """A release is neither a success nor a failure."""
    return attempt["outcome"] != AttemptOutcome.RELEASED


def settle(settled: Settled, attempt: Attempt) -> None:
    if attempt["given_up"] or attempt["outcome"] == AttemptOutcome.SUCCEEDED:
        settled += [(int(attempt["time"]), attempt["given_up"])] * min(LATEST, attempt["count"])
        del settled[:-LATEST]


def add(evidence: ClassEvidence, attempt: Attempt) -> None:
    if attempt["outcome"] == AttemptOutcome.SUCCEEDED:
        evidence["streak"] = 0
    else:
        last = evidence["last"]
        if not last or last["time"] < attempt["time"] - RARE_CLASS_SECONDS:
            evidence["streak"] = 0
        if not evidence["streak"]:
            evidence["since"] = attempt["time"]
            if sum(failed for _, failed in recent(evidence["settled"], attempt["time"])) < LEAST_GIVEN_UP - 1:
                evidence["began_in"] = attempt["release"]
        evidence["streak"] += attempt["count"]
        evidence["last"] = attempt
    settle(evidence["settled"], attempt)


def recent(settled: Settled, now: float, failures_count_for: float = FAILURE_SECONDS) -> Settled:
    last_success = max((index for index, (_, failed) in enumerate(settled) if not failed), default=-1)
    return [
        (when, failed)
        for index, (when, failed) in enumerate(settled)
        if when > now - (failures_count_for if index > last_success else RECENT_SECONDS)
    ]


def failing(evidence: ClassEvidence, now: float, release: str | None = None) -> str | None:
    """What shows that the class keeps failing, if it does. A new release may be the cure, and soon gets the credit."""
    last = evidence["last"]
    if not last or now - last["time"] > (FAILURE_SECONDS if release in (None, last["release"]) else RECENT_SECONDS):
        return None
    jobs = recent(evidence["settled"], now, RARE_CLASS_SECONDS)
    given_up = sum(failed for _, failed in jobs)
    if given_up >= LEAST_GIVEN_UP and 2 * given_up > len(jobs):
        return f"{given_up} of its last {len(jobs)} jobs were given up"
    if evidence["streak"] >= LEAST_STREAK and last["time"] - evidence["since"] >= STREAK_SECONDS:
        return f"none of its last {evidence['streak']} attempts has succeeded"
    return None


def troubled(classes: Iterable[ClassEvidence], now: float) -> list[ClassEvidence]:
    """Those that fail, or will seem to once their earlier successes have grown old."""
    found = [each for each in classes if each["last"] and (each["streak"] >= LEAST_GIVEN_UP or failing(each, now))]
    return sorted(found, key=lambda each: not failing(each, now))[:MOST_TROUBLED]
