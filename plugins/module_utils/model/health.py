"""What is observed of a running server, and the health report that is made of it."""

from __future__ import annotations

from typing import Any, TypedDict

from .activity import Activity, ProcessState
from .attempt import AttemptOutcome
from .delivery import Undelivered
from .figures import JobFigures
from .following import Verdict
from .record import Incident, Record
from .survey import Survey
from .timetable import Timetable


class Vitals(Activity):
    crashes: list[int]  # how many seconds ago, oldest first, since it last ended as planned
    exits: list[int]  # likewise, the times that it left by itself with no error, since it was last told to


class Observation(Survey):
    time: float
    vitals: dict[str, Vitals]  # by process name
    incidents: dict[str, list[Incident]]  # by app
    unclosed: dict[str, list[Record]]  # likewise: attempts that should have been closed by now
    full_records: list[str]  # the apps whose folder of records is full, or just was
    edits: dict[str, list[str]]  # by program file, the keys that were changed by hand; none if it is gone
    watchdog_silence: float  # seconds since its last tick; 0 if it tells of none
    monitor_silence: float  # likewise, of the checks that alert
    unread: dict[str, float]  # likewise: the seconds for which outcomes have waited for the historian
    undelivered: list[Undelivered]
    timetables: dict[str, Timetable]  # of the apps that the scheduler runs something for
    verdicts: dict[str, Verdict]  # by app
    silenced: dict[str, float]  # by app, when its last silence ends or has ended


# The report. It is public: docs/monitoring.md describes its JSON.


class RunningJob(TypedDict):
    name: str
    seconds: int


class ProcessHealth(TypedDict):
    program: str
    name: str
    state: ProcessState
    pid: int | None  # of the worker, Horizon's master or the daemon
    uptime_seconds: int | None
    memory_bytes: int | None
    release: str | None
    old_release: bool
    flapping: bool
    horizon_workers: int | None
    guarded: bool | None
    at_zero: bool  # no worker runs, and the figures are those of what watches the queues
    leaving: bool  # it has been asked to, and finishes its job
    jobs: list[RunningJob]


class QueueHealth(TypedDict):
    connection: str
    name: str
    size: int | None
    max_size: int | None
    oldest_seconds: int | None
    max_wait: int
    paused: bool | None
    failed: int | None
    recent_attempts: int
    recent_failures: int
    programs: list[str]  # that poll it on this host


class TaskHealth(TypedDict):
    """Times are in seconds since 1970."""

    name: str
    running: bool
    last_run: float | None  # its end
    outcome: AttemptOutcome | None
    exit_status: int | None
    seconds: float | None
    next_due: int | None


class AppHealth(TypedDict):
    name: str
    healthy: bool
    release: str | None
    failed: int | None
    processes: list[ProcessHealth]
    queues: list[QueueHealth]
    tasks: list[TaskHealth]
    slowest_jobs: list[JobFigures]
    findings: list[dict[str, Any]]  # each has the fields of a Finding


class HostHealth(TypedDict):
    healthy: bool
    reachable: bool
    error: str | None  # why the host could not be checked
    findings: list[dict[str, Any]]  # about the host, and none of the listed apps
    apps: list[AppHealth]
