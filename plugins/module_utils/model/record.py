"""What the guard records of a worker, and what the watchdog keeps. The guard runs as the app, so nothing is trusted."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from types import UnionType
from typing import Any, TypedDict, cast, get_type_hints

from .enums import TextEnum
from .lifecycle import IN_ATTEMPT, IncidentKind, WorkerState
from .text import plain

RECORD_BYTES = 2048
MOST_EVENT_BYTES = 1 << 20
GIVEN_BACK = ".given-back"  # ends the name of the file in which workers count how often they left a job to the closer
LONGEST_TEXT = 512
GRACE = 2  # seconds in which Laravel's own timeout may still end a job
GONE_WITHIN = GRACE + 3  # seconds past its limit, by the watchdog's hand if need be
BACKGROUND_LIMIT = 3600  # seconds for what a finished job has left running


class Death(TextEnum):
    """How an attempt's worker ended. This is the suffix of the record until the attempt is closed."""

    KILLED = "killed"  # by the watchdog, past its timeout
    DIED = "died"


class Unknown(TextEnum):
    """What the guard has met and does not know."""

    DRIVER = "driver"
    LARAVEL = "laravel"
    HANDLER = "handler"
    REDIS = "redis"
    MARKS = "marks"


class Record(TypedDict):
    """Times are seconds on `clock`."""

    clock: str  # uptime, as in /proc/uptime; format 2 wrote none, and used the monotonic clock
    launcher: int
    process: str  # Supervisor's name for it
    supervisor: str  # Horizon's
    release: str
    born: float
    state: WorkerState
    since: float
    limit: float  # seconds that the state may last; 0: any time
    ready: bool  # it has polled its queue, or has found that it is paused
    failed_polls: int  # in a row
    idle: bool  # its last poll found no job, or it is paused
    waiting: int  # jobs, when it last counted them; only a worker of an elastic program does
    counted: float
    job: str
    queue_key: str  # the job's, as CONNECTION:QUEUE
    own_timeout: bool
    timeout: float  # the job's
    mark: str  # of the processes that the attempt starts
    done: str  # the steps of the attempt that must not be done again
    unknown: str  # words of Unknown
    unwatched: str  # a word of Unwatched, if there is cause
    booted_memory: float  # resident megabytes before its first poll


class Incident(TypedDict):
    kind: IncidentKind
    process: str
    supervisor: str
    job: str
    limit: float
    time: float  # of the latest, on the wall clock
    count: int


RECORD_FIELDS = get_type_hints(Record)
OF_ATTEMPT = ("job", "queue_key", "own_timeout", "timeout", "mark", "done")
NOT_IN_FORMAT_2 = ("clock", "unknown", "unwatched", "booted_memory")
ABSENT = {name: RECORD_FIELDS[name]() for name in (*OF_ATTEMPT, *NOT_IN_FORMAT_2)}

# What the guard starts with. It adds the state, with its start and its limit, at each write.
NEW_RECORD = {
    name: "uptime" if name == "clock" else kind()
    for name, kind in RECORD_FIELDS.items()
    if name not in ("state", "since", "limit", *OF_ATTEMPT)
}


def has_returned(record: Record) -> bool:
    """Whether the job's code has, so that it must not run again."""
    return "code" in record["done"].split()


def holds_attempt(record: Record) -> bool:
    return record["state"] in IN_ATTEMPT and bool(record["job"])


def is_unclosed(file_name: str) -> bool:
    return file_name.rpartition(".")[2] in tuple(Death)


def worker_of_mark(mark: str) -> int:
    return int(mark) >> 32


def overdue(record: Record, now: float) -> bool:
    return record["limit"] > 0 and now > record["since"] + record["limit"] + GRACE


def seconds_left(record: Record, now: float) -> float:
    """Until the watchdog ends the worker."""
    return record["since"] + record["limit"] + GRACE - now if record["limit"] else math.inf


def parse_record(data: bytes) -> Record | None:
    return cast("Record | None", checked(data, RECORD_FIELDS, ABSENT))


def checked(
    data: bytes, types: Mapping[str, Any], absent: Mapping[str, Any] = {}, most: int = RECORD_BYTES
) -> dict[str, Any] | None:
    """A JSON object with these fields, each within bounds and fit to be shown; None for anything else."""
    try:
        found = {**absent, **json.loads(data[:most])}
        return {name: _value(found[name], kind) for name, kind in types.items()}
    except (ValueError, TypeError, KeyError, RecursionError):
        return None


def _value(value: Any, kind: Any) -> Any:
    if isinstance(kind, UnionType):  # with None
        return None if value is None else _value(value, kind.__args__[0])
    if kind in (int, float) and not (isinstance(value, (int, float)) and 0 <= value < 1e12):
        raise ValueError
    if kind is str and not isinstance(value, str):
        raise ValueError
    return plain(value[:LONGEST_TEXT]) if kind is str else kind(value)


def describe(incident: Incident) -> str:
    """One sentence, for the log, for `status` and for a run."""
    job, limit = incident["job"], f"{incident['limit']:g} s"
    in_job = f" in {job}" if job else ""
    what = {
        IncidentKind.JOB_KILLED: f"was killed in {job}, which ran past its timeout of {limit}",
        IncidentKind.POLL_KILLED: f"was killed, as a poll of its queue hung for more than {limit}",
        IncidentKind.TERMINATION_KILLED: f"was killed, as the work that jobs had left for its end took over {limit}",
        IncidentKind.MEMORY_KILLED: f"was killed{in_job}, as it passed max_memory {incident['limit']:g} MB",
        IncidentKind.DIED: f"died in the middle of {job}",
        IncidentKind.TRANSACTION_ROLLED_BACK: f"rolled back a database transaction that {job} had left open",
        IncidentKind.TRANSACTION_ENDED: f"closed a database transaction that {job} had left open",
    }.get(incident["kind"], f"ran {job} with {f'timeout {limit}' if incident['limit'] else 'no timeout'}")
    times = f" ({incident['count']} times)" if incident["count"] > 1 else ""
    return f"{incident['process']} {what}{times}."
