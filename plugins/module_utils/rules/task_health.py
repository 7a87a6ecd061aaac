"""Rules about the scheduler and its tasks, on the evidence of their runs."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..model import paths
from ..model.attempt import AttemptOutcome
from ..model.search import utc
from ..model.tasks import DAY, OWNER
from ..model.timetable import TaskState, Timetable
from .health_rules import HEALTH, Running
from .register import ERROR, WARNING, Problem
from .schedule import commands_to_run, task_names, wanted_commands

LONGEST_SILENCE = 150
TOLD_FOR = 8 * 86400  # seconds, unless the task does better before
LONGEST_DELAY, MOST_PENDING = 3600, 3  # behind a slow task of the same tick: seconds, and further ticks
MOST_SKIPS = 2
LEAST_HOLD, USUAL_HOLDS = 900, 3  # for a live holder of a mutex: seconds, and times the task's longest run


def _timetable(running: Running) -> Timetable | None:
    name = running.resolved.app["name"]
    return None if running.seen["manifests"][name]["drained"] else running.seen["timetables"].get(name)


def _tasks(running: Running) -> list[TaskState]:
    timetable = _timetable(running)
    return list(timetable["tasks"].values()) if timetable else []


@HEALTH.rule("scheduler-silent", ERROR)
def scheduler_silent(running: Running) -> Iterator[Problem]:
    timetable, app = _timetable(running), running.resolved.app
    if timetable and (silence := running.seen["time"] - timetable["heard"]) > LONGEST_SILENCE:
        yield Problem(
            f"the scheduler has not ticked for {silence:.0f} s.",
            "No scheduled task runs.",
            f"Read {paths.scheduler_log(app)}, and `journalctl -u {paths.SCHEDULER}`. Site starts that service.",
        )
    own, older = paths.commands_file(app["name"]), paths.cron_file(app["name"])
    if wanted_commands(running.resolved) and running.seen["files"].keys().isdisjoint((own, older)):
        yield Problem(f"{own} is gone.", "No scheduled task runs.", "Run site.")


@HEALTH.rule("scheduler-unwatched", WARNING)
def scheduler_unwatched(running: Running) -> Iterator[Problem]:
    timetable, app = _timetable(running), running.resolved.app
    harm = "Its tasks are not in the history, no failure is told, and a dead task keeps its mutex."
    if paths.cron_file(app["name"]) in running.seen["files"]:
        yield Problem("cron still runs its scheduler, which no drain or reboot waits for.", harm, "Run site.")
    elif timetable and timetable["is_plain"] and app["guard"]:
        fix = "Use Laravel's own Schedule class and schedule:run, with a PHP that may read the guard."
        yield Problem("its schedule runs, but the guard could not join it.", harm, fix)


@HEALTH.rule("task-failed", ERROR)
def task_failed(running: Running) -> Iterator[Problem]:
    """Our own frequent commands get a second try, or each blip of a store would be told for minutes."""
    frequent = [command.name for command in commands_to_run(running.resolved) if command.every < DAY]
    for task in _tasks(running):
        last = task["last"]
        if last and task["failures"] > (task["name"] in frequent) and running.seen["time"] - last["time"] < TOLD_FOR:
            cause = ": ".join(filter(None, (last["exception"], re.sub(r"\.$", "", last["message"]))))
            how = "died" if last["outcome"] == AttemptOutcome.DIED else f"failed with {cause}"
            yield Problem(
                f"the task {task['name']} {how}, at {utc(last['time'])} UTC in {last['release']}.",
                "That work was not done.",
                "Mend the cause. This ends with the task's next success. "
                "`queue-workers jobs` or that playbook shows its runs.",
                names=task_names(task["name"]),
            )


@HEALTH.rule("task-missed", ERROR)
def task_missed(running: Running) -> Iterator[Problem]:
    for task in (task for task in _tasks(running) if task["pending"]):
        delay = running.seen["time"] - task["pending"][0]
        is_recent = running.seen["time"] - task["pending"][-1] < TOLD_FOR
        if is_recent and (task["lost"] or delay > LONGEST_DELAY or len(task["pending"]) > MOST_PENDING):
            why = "its tick died or did not run" if task["lost"] else "an earlier task holds up its tick"
            yield Problem(
                f"the task {task['name']} was due at {utc(task['pending'][0])} UTC, and did not start: {why}.",
                "That work was not done.",
                "Run it by hand if it cannot wait, and give slow tasks runInBackground(). This ends at its next turn.",
                names=task_names(task["name"]),
            )


@HEALTH.rule("task-blocked", ERROR)
def task_blocked(running: Running) -> Iterator[Problem]:
    for task in (task for task in _tasks(running) if task["skips"] > MOST_SKIPS):
        is_known, held = task["holder"].startswith(OWNER), task["last_skip"] - task["first_skip"]
        if not is_known or held >= max(LEAST_HOLD, USUAL_HOLDS * task["longest"]):
            holder = "a run that hangs, or whose host is down," if is_known else "no run that the scheduler knows"
            yield Problem(
                f"the task {task['name']} was skipped {task['skips']} times in a row, as {holder} holds its mutex.",
                "It does not run until that is freed or expires.",
                "End that run. If there is none on any host, run `php artisan schedule:clear-cache`.",
                names=task_names(task["name"]),
            )
