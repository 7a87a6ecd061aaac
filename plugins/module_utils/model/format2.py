"""What the guard of format 2 tells of its runs. Its workers run on until their own app is changed or restarted."""

from __future__ import annotations

from .attempt import Attempt, AttemptOutcome
from .record import checked

SPOOL = "runs"  # the watchdog's name for a file of events that has such lines
MARK = b'"kind":"runs"'
FIELDS = {"job": str, "queue": str, "process": str, "release": str, "own_timeout": bool, "limit": float}
FIELDS |= {"runs": int, "failures": int, "longest": float, "memory": int}


def attempts_of(line: bytes, now: float) -> list[Attempt]:
    """Folded ones. That guard knew no releases, and counted each failure."""
    if not (runs := checked(line, FIELDS)):
        return []
    counts = {AttemptOutcome.SUCCEEDED: runs["runs"] - runs["failures"], AttemptOutcome.FAILED: runs["failures"]}
    return [
        {
            "time": now,
            "job": runs["job"],
            "uuid": "",
            "queue": runs["queue"],
            "attempt": 0,
            "outcome": outcome,
            "given_up": outcome == AttemptOutcome.FAILED,
            "exception": "",
            "message": "",
            "wait": None,
            "seconds": runs["longest"] if outcome == AttemptOutcome.SUCCEEDED else None,
            "memory": runs["memory"],
            "timeout": runs["limit"],
            "own_timeout": runs["own_timeout"],
            "process": runs["process"],
            "release": runs["release"],
            "count": count,
            "exit_status": None,
        }
        for outcome, count in counts.items()
        if count > 0
    ]
