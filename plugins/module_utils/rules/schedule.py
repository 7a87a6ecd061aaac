"""What the scheduler runs for an app, and the rules about it."""

from __future__ import annotations

from collections.abc import Iterator

from ..model.tasks import DAY, SCHEDULE_RUN, Command
from .register import ERROR, WARNING, Problem, RuleSet
from .resolve import ResolvedApp


def wanted_commands(resolved: ResolvedApp) -> list[Command]:
    app, commands = resolved.app, []
    if app["scheduler"]:
        commands.append(SCHEDULE_RUN)
    if app["horizon"] and app["horizon"]["snapshot"]:
        commands.append(Command("horizon:snapshot", [], every=5))
    if app["prune_failed"]:
        commands.append(Command("queue:prune-failed", [f"--hours={app['prune_failed']}"], DAY, 3 * 60 + 17))
    if app["prune_batches"]:
        commands.append(Command("queue:prune-batches", [f"--hours={app['prune_batches']}"], DAY, 3 * 60 + 27))
    if app["monitor"]:
        commands.append(Command("queue:monitor", [",".join(_monitored(resolved)), f"--max={app['max_queue_size']}"]))
    return commands


def _monitored(resolved: ResolvedApp) -> list[str]:
    names = dict.fromkeys(
        f"{pool.connection}:{queue}" if pool.connection else queue
        for pool in resolved.pools
        for queue in pool.queues or ["default"]
    )
    return list(names) or ["default"]


def commands_to_run(resolved: ResolvedApp) -> list[Command]:
    """The wanted ones that the app does not schedule itself."""
    return [each for each in wanted_commands(resolved) if each.name not in resolved.boot.get("scheduled", [])]


def task_names(name: str) -> tuple[str, ...]:
    """What `ignore` takes for the task "backup:run daily (Nightly backup)". The whole name is last."""
    command, _, description = name.partition(" (")
    return tuple(filter(None, (command.partition(" ")[0], command, description.removesuffix(")"), name)))


SCHEDULE = RuleSet[ResolvedApp]()


@SCHEDULE.rule("command-unsupported", ERROR)
def command_unsupported(resolved: ResolvedApp) -> Iterator[Problem]:
    known = resolved.boot.get("commands")
    for command in commands_to_run(resolved):
        if known is not None and command.name.startswith("queue:") and command.name not in known:
            yield Problem(
                f"Laravel {resolved.boot.get('laravel')} has no {command.name}.",
                "The scheduler would run a command that always fails.",
                "Switch that setting off, or upgrade Laravel.",
            )


@SCHEDULE.rule("schedule-unloadable", ERROR)
def schedule_unloadable(resolved: ResolvedApp) -> Iterator[Problem]:
    if resolved.app["scheduler"] and (cause := resolved.boot.get("schedule_error")):
        yield Problem(
            f"its schedule cannot be loaded: {cause}.",
            "No scheduled task runs.",
            "Fix that place. `php artisan schedule:list` shows the error.",
        )


@SCHEDULE.rule("task-invalid", ERROR)
def task_invalid(resolved: ResolvedApp) -> Iterator[Problem]:
    for task in (task for task in resolved.boot.get("tasks", {}).values() if task["fault"]):
        yield Problem(
            f"the task {task['name']} has {task['fault']}, which is not valid.",
            "It never runs, and under cron no other task would.",
            "Correct it in the app's schedule.",
            names=task_names(task["name"]),
        )


@SCHEDULE.rule("scheduler-twice", WARNING)
def scheduler_twice(resolved: ResolvedApp) -> Iterator[Problem]:
    for location in resolved.found["foreign_cron"] if resolved.found and resolved.app["scheduler"] else []:
        yield Problem(
            f"{location} also runs this app's scheduler.",
            "Each scheduled task would run twice.",
            "Delete that line, or set scheduler: false.",
        )
    for daemon in resolved.app["daemons"] if resolved.app["scheduler"] else []:
        if daemon["command"][0] == "schedule:work":
            yield Problem(
                f"the daemon {daemon['name']} also runs this app's scheduler.",
                "Each scheduled task would run twice.",
                "Remove that daemon, or set scheduler: false.",
            )
