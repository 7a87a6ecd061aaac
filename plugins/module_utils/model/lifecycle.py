"""The states of a slot and of a worker, and what moves them.

The launcher's `case` and the guard's State class are rendered from these tables, and CONTRIBUTING.md shows them.
"""

from __future__ import annotations

import signal
from typing import NamedTuple

from .enums import TextEnum


class SlotState(TextEnum):
    """Of one of Supervisor's processes. Its launcher writes this down."""

    WAITING_FOR_SLOT = "waiting_for_slot"
    STANDING_BY = "standing_by"
    WAITING_FOR_RELEASE = "waiting_for_release"
    RUNNING = "running"
    AT_ZERO = "at_zero"
    RESTARTING = "restarting"
    BACKING_OFF = "backing_off"
    LEAVING = "leaving"
    DRAINING = "draining"
    WAITING_FOR_STOP = "waiting_for_stop"
    EXITED = "exited"


class Request(TextEnum):
    """What others may ask of a launcher. Nobody else asks its worker for anything."""

    STOP = "stop"  # have the worker leave after its job, and exit
    DRAIN = "drain"  # likewise, but then wait for Supervisor's stop, which can kill no job by then
    WAKE = "wake"


SIGNALS = {Request.STOP: signal.SIGWINCH, Request.DRAIN: signal.SIGUSR1, Request.WAKE: signal.SIGURG}


class Progress(TextEnum):
    """What a launcher finds by itself."""

    ENDED = "ended"  # what it waited for
    IS_SPARE = "is_spare"
    IS_IDLE = "is_idle"  # its worker has left the queues to a lookout
    NO_RELEASE = "no_release"  # in which a worker may start
    ENDED_EARLY = "ended_early"  # as planned, but within startsecs
    CRASHED = "crashed"  # past startsecs, but within seconds of the worker's start


_WITHOUT_WORKER: dict[Request | Progress, SlotState] = {
    Request.STOP: SlotState.EXITED,
    Request.DRAIN: SlotState.WAITING_FOR_STOP,
}
_WITH_WORKER: dict[Request | Progress, SlotState] = {Request.STOP: SlotState.LEAVING, Request.DRAIN: SlotState.DRAINING}

# An event that a state does not list changes nothing.
SLOT_TRANSITIONS: dict[SlotState, dict[Request | Progress, SlotState]] = {
    SlotState.WAITING_FOR_SLOT: {
        **_WITHOUT_WORKER,
        Progress.ENDED: SlotState.RUNNING,
        Progress.IS_SPARE: SlotState.STANDING_BY,
    },
    SlotState.STANDING_BY: {**_WITHOUT_WORKER, Request.WAKE: SlotState.RUNNING},
    SlotState.WAITING_FOR_RELEASE: {**_WITHOUT_WORKER, Progress.ENDED: SlotState.RUNNING},
    SlotState.RUNNING: {
        **_WITH_WORKER,
        Progress.NO_RELEASE: SlotState.WAITING_FOR_RELEASE,
        Progress.ENDED: SlotState.EXITED,
        Progress.IS_SPARE: SlotState.STANDING_BY,
        Progress.IS_IDLE: SlotState.AT_ZERO,
        Progress.ENDED_EARLY: SlotState.RESTARTING,
        Progress.CRASHED: SlotState.BACKING_OFF,
    },
    SlotState.AT_ZERO: {**_WITH_WORKER, Progress.ENDED: SlotState.RUNNING},
    SlotState.RESTARTING: {**_WITHOUT_WORKER, Progress.ENDED: SlotState.RUNNING},
    SlotState.BACKING_OFF: {**_WITHOUT_WORKER, Progress.ENDED: SlotState.EXITED},
    SlotState.LEAVING: {**_WITH_WORKER, Progress.ENDED: SlotState.EXITED},
    SlotState.DRAINING: {**_WITH_WORKER, Progress.ENDED: SlotState.WAITING_FOR_STOP},
    SlotState.WAITING_FOR_STOP: {Request.STOP: SlotState.EXITED, Progress.ENDED: SlotState.EXITED},
}


class WorkerState(TextEnum):
    """The guard writes this into the worker's record."""

    BOOTING = "booting"
    POLLING = "polling"
    SLEEPING = "sleeping"
    IN_JOB = "job"
    TIMED_OUT = "timed-out"  # Laravel is ending the job itself
    FINISHING = "finishing"  # the job's code has ended; its locks, chain, batch and delete or release follow
    WAITING = "waiting"  # for a store, to do that
    TERMINATING = "terminating"  # the loop has ended, and work that jobs left for then runs
    EXITED = "exited"


class IncidentKind(TextEnum):
    JOB_KILLED = "job-killed"  # past its timeout, by Laravel or the watchdog
    POLL_KILLED = "poll-killed"
    TERMINATION_KILLED = "termination-killed"
    MEMORY_KILLED = "memory-killed"
    DIED = "died"  # in a job, of any other cause than its timeout
    EXTENDED = "extended"
    NOT_EXTENDED = "not-extended"
    TRANSACTION_ROLLED_BACK = "transaction-rolled-back"  # that a job left open
    TRANSACTION_ENDED = "transaction-ended"  # likewise, but the database had ended it


class Holds(TextEnum):
    """What a stop waits for, and a kill would cut short."""

    NOTHING = "nothing"
    ATTEMPT = "an attempt"
    LATER_WORK = "after-response work"


class WorkerRow(NamedTuple):
    next: tuple[WorkerState, ...]
    holds: Holds = Holds.NOTHING
    overdue: IncidentKind | None = None  # what is told when the watchdog kills it, past the state's limit
    dead: IncidentKind | None = None  # and when it ends in any other way


_IDLE = (WorkerState.POLLING, WorkerState.SLEEPING)
_END = (WorkerState.TERMINATING, WorkerState.EXITED)
_ATTEMPT = (WorkerState.IN_JOB, WorkerState.TIMED_OUT, WorkerState.FINISHING, WorkerState.WAITING)
_BETWEEN_JOBS = WorkerRow((*_IDLE, *_ATTEMPT[:2], *_END), overdue=IncidentKind.POLL_KILLED)

WORKER_TRANSITIONS = {
    WorkerState.BOOTING: WorkerRow((WorkerState.POLLING, WorkerState.EXITED)),
    WorkerState.POLLING: _BETWEEN_JOBS,
    WorkerState.SLEEPING: _BETWEEN_JOBS,
    WorkerState.IN_JOB: WorkerRow((*_ATTEMPT, *_IDLE), Holds.ATTEMPT, IncidentKind.JOB_KILLED, IncidentKind.DIED),
    WorkerState.TIMED_OUT: WorkerRow(
        (*_ATTEMPT[1:], *_IDLE, *_END), Holds.ATTEMPT, IncidentKind.JOB_KILLED, IncidentKind.JOB_KILLED
    ),
    WorkerState.FINISHING: WorkerRow(
        (*_ATTEMPT[1:], *_IDLE), Holds.ATTEMPT, IncidentKind.JOB_KILLED, IncidentKind.DIED
    ),
    WorkerState.WAITING: WorkerRow(_ATTEMPT, Holds.ATTEMPT),  # one that gives up its wait just leaves
    WorkerState.TERMINATING: WorkerRow((WorkerState.EXITED,), Holds.LATER_WORK, IncidentKind.TERMINATION_KILLED),
    WorkerState.EXITED: WorkerRow(()),
}
IN_ATTEMPT = tuple(state for state, row in WORKER_TRANSITIONS.items() if row.holds == Holds.ATTEMPT)
AT_WORK = tuple(state for state, row in WORKER_TRANSITIONS.items() if row.holds != Holds.NOTHING)
