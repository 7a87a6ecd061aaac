"""How long each job class takes and how its runs end, over the last one to two weeks."""

from __future__ import annotations

import json
import math
from collections import Counter
from collections.abc import Mapping
from typing import Any, TypedDict

from .attempt import Attempt, AttemptOutcome

WEEK = 7 * 86400
MOST_CLASSES = 5000
SLOWEST = 20
SLOWEST_OF_A_QUEUE = 3
MOST_QUEUES = 200


class JobFigures(TypedDict):
    job: str
    queue: str
    own_timeout: bool
    timeout: int  # the latest; 0: none
    runs: int
    failures: int
    timeouts: int
    typical_seconds: float | None  # the geometric mean, which one slow run does not move
    longest_seconds: float | None
    peak_memory_bytes: int
    last_run: int


def key_of(attempt: Attempt) -> str:
    return json.dumps([attempt["job"], attempt["queue"], attempt["own_timeout"]])


def add(row: dict[str, Any], attempt: Attempt) -> None:
    """A row has sums for this week and for the last, so that old figures go without a list of all runs."""
    now, count, outcome = int(attempt["time"]), attempt["count"], attempt["outcome"]
    weeks = _recent_weeks(row.get("weeks", {}), now)
    runs, failures, timeouts, log_sum, longest, memory = weeks.get(str(now // WEEK), [0] * 6)
    seconds = (attempt["seconds"] or 0) if outcome == AttemptOutcome.SUCCEEDED else 0
    weeks[str(now // WEEK)] = [
        runs + count,
        failures + count * (outcome != AttemptOutcome.SUCCEEDED),
        timeouts + count * (outcome == AttemptOutcome.TIMED_OUT),
        log_sum + count * math.log1p(1000 * seconds),
        max(longest, seconds),
        max(memory, attempt["memory"] or 0),
    ]
    row.update(weeks=weeks, timeout=int(attempt["timeout"]), last=now)


def slowest(rows: Mapping[str, dict[str, Any]], now: int) -> list[JobFigures]:
    """The slowest classes, the slowest of each queue, and those nearest to their timeout."""
    summed = (_summed(key, row, now) for key, row in rows.items() if _recent_weeks(row["weeks"], now))
    jobs = sorted(summed, key=_longest, reverse=True)
    tightest = sorted(jobs, key=lambda job: _longest(job) / (job["timeout"] or math.inf), reverse=True)[:SLOWEST]
    seen: Counter[tuple[str, bool]] = Counter()
    kept: list[JobFigures] = []
    for rank, job in enumerate(jobs):
        seen[job["queue"], job["own_timeout"]] += 1
        first = seen[job["queue"], job["own_timeout"]] <= SLOWEST_OF_A_QUEUE and len(kept) < MOST_QUEUES
        kept += [job] if rank < SLOWEST or first or any(job is each for each in tightest) else []
    return kept


def _recent_weeks(weeks: dict[str, list[float]], now: int) -> dict[str, list[float]]:
    return {week: row for week, row in weeks.items() if int(week) >= now // WEEK - 1}


def _longest(job: JobFigures) -> float:
    return job["longest_seconds"] or 0


def _summed(key: str, row: dict[str, Any], now: int) -> JobFigures:
    job, queue, own_timeout = json.loads(key)
    runs, failures, timeouts, log_sum, longest, memory = zip(*_recent_weeks(row["weeks"], now).values(), strict=True)
    succeeded = sum(runs) - sum(failures)
    typical = min(max(longest), math.expm1(min(30, sum(log_sum) / succeeded)) / 1000) if succeeded > 0 else None
    return {
        "job": job,
        "queue": queue,
        "own_timeout": own_timeout,
        "timeout": row["timeout"],
        "runs": sum(runs),
        "failures": sum(failures),
        "timeouts": sum(timeouts),
        "typical_seconds": None if typical is None else round(typical, 3),
        "longest_seconds": None if typical is None else round(max(longest), 3),
        "peak_memory_bytes": max(memory),
        "last_run": row["last"],
    }
