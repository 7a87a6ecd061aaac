"""What the scheduler knows of an app's tasks, from the records of their runs. A second reading changes nothing."""

from __future__ import annotations

import uuid
from typing import TypedDict

from .attempt import TASK_QUEUE, Attempt, AttemptOutcome
from .tasks import MINUTE, Line, Run, Say, TickKind, minute_of

MOST_TASKS, MOST_PENDING = 1000, 10
SET_BACK = 5 * MINUTE  # After a smaller step back of the clock, the minutes that have run are not run again.


class Begun(TypedDict):
    key: str
    name: str
    time: float
    release: str


class TaskState(TypedDict):
    """Times are on the wall clock."""

    name: str
    last: Attempt | None
    failures: int  # in a row
    longest: float  # seconds, of the runs that succeeded
    pending: list[int]  # the minutes in which it was due, and has not had its turn
    lost: bool  # no tick will give it that turn
    holder: str  # of its mutex, if that is why it was last skipped
    skips: int  # for that holder
    first_skip: int
    last_skip: int


class Timetable(TypedDict):
    id: str  # random, for the owner of this app's mutexes on this host
    minute: int  # the last for which the scheduler has started what was due
    covered: int  # the last that a tick has loaded the schedule for, or that needed none
    heard: float  # when a tick last worked, or none could be expected
    is_plain: bool  # that tick told nothing of its tasks
    sweep: bool  # a run may have died with its mutex
    running: dict[str, Begun]  # by id. It outlasts the records, so that a power cut shows.
    tasks: dict[str, TaskState]  # by key


def new_timetable(since: float) -> Timetable:
    """The minute in which an app is handed to the scheduler may have been cron's."""
    minute = minute_of(since)
    return {
        "id": uuid.uuid4().hex,
        "minute": minute,
        "covered": minute,
        "heard": since,
        "is_plain": False,
        "sweep": False,
        "running": {},
        "tasks": {},
    }


def new_task(name: str) -> TaskState:
    return {
        "name": name,
        "last": None,
        "failures": 0,
        "longest": 0,
        "pending": [],
        "lost": False,
        "holder": "",
        "skips": 0,
        "first_skip": 0,
        "last_skip": 0,
    }


def excuse(timetable: Timetable, now: float) -> None:
    """Nothing was to run until now, or the clock has been set."""
    has_run = 0 <= timetable["minute"] - minute_of(now) <= SET_BACK
    timetable["covered"] = timetable["minute"] if has_run else minute_of(now) - MINUTE
    timetable["heard"] = max(now, timetable["covered"])
    for task in timetable["tasks"].values():
        task["last_skip"] = min(task["last_skip"], timetable["covered"])
        task["pending"] = task["pending"] if task["lost"] else []


def note_tick(timetable: Timetable, tick: Run, own_keys: list[str], now: float) -> None:
    """`own_keys`: those of the housekeeping commands, which no tick lists."""
    minute, kind = int(min(now, tick.lines[0]["time"])), tick.lines[0]["key"]
    is_loaded, exits = bool(tick.said(Say.LOADED)), tick.said(Say.EXIT)
    went_well = bool(exits and not exits[0]["status"])
    if kind == TickKind.MINUTE and minute > timetable["covered"] and (is_loaded or went_well or tick.said(Say.ABSENT)):
        timetable["covered"], timetable["heard"] = minute, now
        timetable["is_plain"] = went_well and not is_loaded
        if is_loaded:
            listed = {line["key"]: line for line in tick.said(Say.TASK)[:MOST_TASKS]}
            _list_tasks(timetable["tasks"], listed, own_keys, minute)
    for line in tick.lines:
        if task := timetable["tasks"].get(line["key"]):
            _note_line(task, line, minute)
    for task in timetable["tasks"].values() if tick.is_over and kind == TickKind.MINUTE else ():
        if minute in task["pending"] and tick.said(Say.DONE):  # the schedule is paused
            _reach(task, minute)
        task["lost"] |= minute in task["pending"]


def _list_tasks(tasks: dict[str, TaskState], listed: dict[str, Line], own_keys: list[str], minute: int) -> None:
    for key in tasks.keys() - listed.keys() - set(own_keys):
        del tasks[key]
    for key, line in listed.items():
        was_known, task = key in tasks, tasks.setdefault(key, new_task(line["name"]))
        if line["time"] and was_known and not line["due"]:
            task["pending"], task["lost"] = [int(line["time"])], True
        if line["due"]:
            task["pending"] = [*task["pending"][: MOST_PENDING - 1], minute]


def _note_line(task: TaskState, line: Line, minute: int) -> None:
    if line["say"] == Say.REACHED:
        _reach(task, minute)
    elif line["say"] == Say.MUTEX and minute >= task["last_skip"]:
        if line["holder"] != task["holder"]:
            task["holder"], task["skips"], task["first_skip"], task["last_skip"] = line["holder"], 0, minute, 0
        task["skips"] += bool(line["holder"]) and minute > task["last_skip"]
        task["last_skip"] = minute


def _reach(task: TaskState, minute: int) -> None:
    task["pending"] = [due for due in task["pending"] if due > minute]
    task["lost"] &= bool(task["pending"])


def begun_of(line: Line) -> Begun:
    return {"key": line["key"], "name": line["name"], "time": line["time"], "release": line["release"]}


def attempt_of(app: str, run_id: str, begun: Begun, end: Line | None, ended: float) -> Attempt:
    """With no `end` it has died, and nobody knows when."""
    outcome = AttemptOutcome.DIED if not end else AttemptOutcome.FAILED if end["status"] else AttemptOutcome.SUCCEEDED
    return {
        "time": ended,
        "job": begun["name"],
        "uuid": str(uuid.UUID(run_id)),
        "queue": TASK_QUEUE,
        "attempt": 1,
        "outcome": outcome,
        "given_up": False,
        "exception": end["exception"] if end else "",
        "message": (end["message"] or f"exit status {end['status']}") if end and end["status"] else "",
        "wait": None,
        "seconds": round(max(0, ended - begun["time"]), 3) if end else None,
        "memory": None,
        "timeout": 0,
        "own_timeout": False,
        "process": f"{app}.scheduler",
        "release": begun["release"],
        "count": 1,
        "exit_status": end["status"] if end else None,
    }


def note_attempt(timetable: Timetable, key: str, attempt: Attempt) -> None:
    timetable["sweep"] |= attempt["outcome"] == AttemptOutcome.DIED
    if key in timetable["tasks"] or len(timetable["tasks"]) < MOST_TASKS:
        task = timetable["tasks"].setdefault(key, new_task(attempt["job"]))
        task["last"], task["holder"], task["skips"] = attempt, "", 0  # it may have no mutex any more
        task["failures"] += 1
        if attempt["outcome"] == AttemptOutcome.SUCCEEDED:
            task["failures"] = 0
            task["longest"] = max(task["longest"], attempt["seconds"] or 0)
