"""One attempt at a job, as the guard tells of its end and as the job history keeps it. It never has the payload."""

from __future__ import annotations

from typing import TypedDict, cast, get_type_hints

from .enums import TextEnum
from .record import checked

# The guard appends to the first file in the app's folder of records, and the watchdog renames it before it reads it.
SPOOL, SPOOL_TO_READ = "attempts", "attempts.read"
REOPEN = 0.5  # seconds after which a guard writes to no file that it has open
BACKLOG = 12 << 20  # bytes of unread lines at which the guard folds successes; at twice that, it folds all
LINE_BYTES = 8192
TASK_QUEUE = "schedule"  # in place of a queue, for a run of a scheduled task
DEFAULT_HISTORY_SIZE = 100 << 20


class AttemptOutcome(TextEnum):
    SUCCEEDED = "succeeded"
    RELEASED = "released"  # by its own code or middleware, with no exception
    FAILED = "failed"  # it threw, or was refused another try
    TIMED_OUT = "timed-out"
    DIED = "died"


TROUBLES = (AttemptOutcome.FAILED, AttemptOutcome.TIMED_OUT, AttemptOutcome.DIED)


class Attempt(TypedDict):
    time: float  # of its end, on the wall clock
    job: str  # the class
    uuid: str
    queue: str  # CONNECTION:QUEUE
    attempt: int
    outcome: AttemptOutcome
    given_up: bool  # the job is not tried again, and is among the failed jobs
    exception: str
    message: str  # the exception's first line
    wait: float | None  # seconds for which it was ready
    seconds: float | None
    memory: int | None  # PHP's bytes
    timeout: float
    own_timeout: bool
    process: str
    release: str
    count: int  # above 1, or with no uuid: like attempts that were folded in a flood
    exit_status: int | None  # a task's


FIELDS = get_type_hints(Attempt)
ABSENT = {"exception": "", "message": "", "seconds": None, "memory": None, "count": 1, "exit_status": None}


def parse_attempt(line: bytes, now: float) -> Attempt | None:
    """The app has written it, so None for anything else."""
    found = checked(line, FIELDS, ABSENT, LINE_BYTES)
    if not found or not found["count"]:
        return None
    found["time"] = min(now, found["time"])
    return cast(Attempt, found)
