"""What goes on under one of Supervisor's processes. A rollout and `status` both go by this."""

from __future__ import annotations

from typing import TypedDict

from .enums import TextEnum
from .lifecycle import IN_ATTEMPT, SlotState, WorkerState
from .program import DesiredState
from .record import Record


class ProcessState(TextEnum):
    """Supervisor's states, and those that only a health report has."""

    STOPPED = "STOPPED"
    STARTING = "STARTING"
    RUNNING = "RUNNING"
    BACKOFF = "BACKOFF"
    STOPPING = "STOPPING"
    EXITED = "EXITED"
    FATAL = "FATAL"
    UNKNOWN = "UNKNOWN"
    STOPPED_BY_OPERATOR = "HELD"
    WAITING = "WAITING"  # for the app's first deploy
    PAUSED = "PAUSED"
    DRAINED = "DRAINED"
    OFF = "OFF"  # by processes: 0
    SPARE = "SPARE"  # of an elastic program, standing by
    MISSING = "MISSING"  # Supervisor does not have the program


LIVE = (ProcessState.RUNNING, ProcessState.STARTING, ProcessState.STOPPING)  # a process exists
AT_REST = (ProcessState.STOPPED, ProcessState.EXITED, ProcessState.FATAL, ProcessState.UNKNOWN)
DAEMON_AGE = 4.0  # seconds that a daemon must last, as it gives no other evidence
NOT_WANTED = {
    DesiredState.STOPPED: ProcessState.STOPPED_BY_OPERATOR,
    DesiredState.PAUSED: ProcessState.PAUSED,
    DesiredState.DRAINED: ProcessState.DRAINED,
    DesiredState.OFF: ProcessState.OFF,
    DesiredState.WAITING: ProcessState.WAITING,
}


class Process(TypedDict):
    group: str
    name: str
    state: ProcessState
    pid: int
    started: int
    log: str


class LiveWorker(TypedDict):
    pid: int
    supervisor: str  # Horizon's
    age: float
    in_loop: bool
    runs: bool  # or waits for a core or a disk, and not for an answer
    leaving: bool  # it is in a job, and has been asked to leave after it
    release: str | None
    record: Record | None  # None: it has no guard


class Activity(TypedDict):
    now: float  # on the clock of the records
    slot: SlotState | None  # None: no launcher, or one that has only just started
    pid: int | None  # of the worker or Horizon's master; None: there is none at this moment
    uptime: float | None
    in_loop: bool
    memory: int | None
    release: str | None
    workers: list[LiveWorker]
    booting_supervisors: list[str]
    ended: list[Record]  # workers and Horizon's supervisors that have left in the last seconds


def no_activity(now: float = 0) -> Activity:
    return {
        "now": now,
        "slot": None,
        "pid": None,
        "uptime": None,
        "in_loop": False,
        "memory": None,
        "release": None,
        "workers": [],
        "booting_supervisors": [],
        "ended": [],
    }


def live_records(activity: Activity) -> list[Record]:
    return [worker["record"] for worker in activity["workers"] if worker["record"]]


def running_jobs(activity: Activity) -> list[str]:
    return [record["job"] for record in live_records(activity) if record["state"] in IN_ATTEMPT]


def failed_starts(activity: Activity, supervisor: str) -> int:
    return sum(record["supervisor"] == supervisor and not record["ready"] for record in activity["ended"])


def is_guarded(worker: LiveWorker) -> bool:
    """Whether the guard follows a worker that is in its loop."""
    return bool(worker["record"] and worker["record"]["state"] != WorkerState.BOOTING)
