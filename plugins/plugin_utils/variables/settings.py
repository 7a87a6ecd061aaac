"""The variables of the queue_workers role, checked and in one normal form."""

from __future__ import annotations

import contextlib
import re
import urllib.parse
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ...module_utils.model import paths, quoting
from ...module_utils.model.app import App
from ...module_utils.model.errors import BadValue, StokerError
from ...module_utils.model.manifest import AlertFormat
from ...module_utils.model.pickup import Pickup
from ...module_utils.model.program import LARAVEL_MEMORY, MOST_PROCESSES
from ...module_utils.rules.checks import ignore_problem, normal_ignore
from . import controls, options
from .options import MOST_PROBLEMS, Reader, Refine, show, show_key

PREFIX = "queue_workers_"
MOST_PROGRAMS = 1000
MOST_BAD_NAMES = 5
LARGEST_LOG = 1 << 40
LONGEST_VALUE = 32 * 1024
LARAVEL_SLEEP = 3.0
ELASTIC_SLEEP = 1.0  # few workers poll at rest, and the first to see a burst wakes the others
UNITS = {"": 1, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30}
STRAY_KEY = "A key has no value. Write NAME: value, put a value with a comma in quotes, and write '' for an empty one."


@dataclass
class Settings:
    apps: list[App]
    margin: int
    strict: bool
    inspect: bool
    inspect_timeout: int
    exclusive: bool
    only: list[str]
    release: str | None
    memory_reserve: int | None
    metrics_dir: str | None
    alert_url: str | None
    alert_format: AlertFormat
    alert_test: bool
    heartbeat_url: str | None
    proxy: str | None


def variable_specs() -> dict[str, options.Spec]:
    return options.role_options("queue_workers", "variables")


def read_settings(variables: Mapping[str, Any]) -> Settings:
    given = variables.get(f"{PREFIX}apps")
    if isinstance(given, (list, tuple)) and len(given) > MOST_PROGRAMS:
        refuse([f"{PREFIX}apps has {len(given)} apps; the limit is {MOST_PROGRAMS} programs on a host."])
    reader = Reader(REFINEMENTS)
    read = {key.removeprefix(PREFIX): value for key, value in reader.mapping(variables, variable_specs()).items()}
    apps = [_complete(app, reader) for app in read["apps"] or []]
    if read["alert_test"] and not read["alert_url"] and f"{PREFIX}alert_url" not in reader.bad_keys:
        reader.problems.append(f"{PREFIX}alert_test needs {PREFIX}alert_url, the webhook that gets the message.")
    refuse([*reader.problems, *_conflicts(apps, reader.bad_keys)])
    return Settings(**{**read, "apps": apps})


class BadVariables(StokerError):
    def __init__(self, problems: list[str]) -> None:
        self.problems = problems
        count = f"{len(problems)} problem{'s' * (len(problems) > 1)}"
        listed = [f"- {problem}" for problem in problems[:MOST_PROBLEMS]]
        more = [f"- and {len(problems) - MOST_PROBLEMS} more."] if problems[MOST_PROBLEMS:] else []
        super().__init__("\n".join([f"The variables have {count}. Nothing was changed.", *listed, *more]))


def refuse(problems: list[str]) -> None:
    if problems:
        raise BadVariables(problems)


def _complete(app: Any, reader: Reader) -> App:
    """The defaults that depend on other keys."""
    app["user"] = app["user"] or app["name"]
    app["daemons"] = app["daemons"] or []
    app["log_dir"] = app["log_dir"] or f"{paths.LOGS}/{app['name']}"
    if app["workers"] is None:
        worker = variable_specs()[f"{PREFIX}apps"]["options"]["workers"]["options"]
        app["workers"] = [] if app["horizon"] else [reader.mapping({}, worker)]
    for worker in app["workers"]:
        if worker["scale_to_zero"] is None:
            worker["scale_to_zero"] = app["scale_to_zero"]
        if worker["sleep"] is not None and worker["instant_pickup"] == Pickup.AUTO:
            worker["instant_pickup"] = Pickup.OWN_SLEEP
        if worker["sleep"] is None:
            worker["sleep"] = ELASTIC_SLEEP if worker["max_processes"] else LARAVEL_SLEEP
    complete: App = app
    return complete


def _conflicts(apps: list[App], bad_keys: set[str]) -> Iterator[str]:
    for index, app in enumerate(apps):
        where = f"{PREFIX}apps[{index}:{app['name']}]" if app["name"] else f"{PREFIX}apps[{index}]"
        if app["state"] == "present" and not app["path"] and "path" not in bad_keys:
            yield f"{where}.path is required: the folder that holds artisan, such as /srv/app/current."
        if app["state"] == "present" and app["user"] and not _USER.fullmatch(app["user"]):
            yield f"{where}.user must be the name of an account, not {show(app['user'])}."
        for name in (name for name in app["operators"] or [] if name and not _USER.fullmatch(name)):
            yield f"{where}.operators must list the names of accounts, not {show(name)}."
        if app["monitor"] and not app["max_queue_size"]:
            yield f"{where}.monitor needs max_queue_size, the size at which a queue is busy."
        yield from _program_conflicts(app, where)
    named = [app for app in apps if app["name"]]
    yield from _repeats("app name", [app["name"] for app in named])
    present = list({app["name"]: app for app in named if app["state"] == "present"}.values())
    programs = [name for app in present for name in paths.program_names(app) if not name.endswith("-None")]
    yield from _repeats("program name", programs)
    yield from _repeats("log_dir", [app["log_dir"] for app in present])
    counts = [each["max_processes"] or each["processes"] for app in present for each in app["workers"]]
    counts += [daemon["processes"] for app in present for daemon in app["daemons"]]
    processes = sum(count for count in counts if isinstance(count, int))
    for what, count, limit in (("programs", len(programs), MOST_PROGRAMS), ("processes", processes, MOST_PROCESSES)):
        if count > limit:
            yield f"{PREFIX}apps has {count} {what}; the limit is {limit} on a host."


def _program_conflicts(app: App, where: str) -> Iterator[str]:
    for worker in app["workers"]:
        least, most, own = worker["processes"], worker["max_processes"], f"{where}.workers[{worker['name']}]"
        if most and least == "auto":
            yield f"{own}.processes must be a number beside max_processes: it is then the least that run."
        elif isinstance(most, int) and isinstance(least, int) and most < least:
            yield f"{own}.max_processes is {most}, which is below processes, {least}."
        if worker["max_memory"] and worker["max_memory"] <= (memory := worker["memory"] or LARAVEL_MEMORY):
            yield (
                f"{own}.max_memory must be above memory, which is {memory}{'' if worker['memory'] else ' by default'}, "
                "or a job is killed before its worker is ever replaced. Raise max_memory, or set memory below it."
            )
        if app["guard"] is False and (worker["scale_to_zero"] or worker["instant_pickup"] == Pickup.ON):
            key = "scale_to_zero" if worker["scale_to_zero"] else "instant_pickup"
            yield f"{own}.{key} is true, and it is the guard that watches the queues. Leave that out, or guard: false."
    needing = [each["max_processes"] or each["max_memory"] for each in app["workers"]]
    if app["guard"] is False and (any(needing) or (app["horizon"] and app["horizon"]["max_memory"])):
        yield f"{where}.guard is false, and max_processes and max_memory go by the guard's records. Leave one out."


def _repeats(what: str, values: list[str]) -> Iterator[str]:
    for value, count in Counter(values).items():
        if count > 1:
            yield f"{PREFIX}apps has the {what} '{value}' {count} times. Give each its own."


_USER = re.compile(r"0|(?!\d+$)\w[\w.@-]{0,31}", re.ASCII)  # 0 is left to the rule about root


def _name(value: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,63}", value, re.ASCII):
        raise BadValue(
            f"must be up to 64 letters, digits, '-', '_' or '.', from a letter or digit on, not {show(value)}."
        )
    return value


def _php(value: str) -> str:
    if "/" not in value and " " in value:
        raise BadValue(f"must be one binary with no options, not {show(value)}. Set options in php_ini.")
    return _plain(options.path(value)) if "/" in value else value


def _plain(value: str) -> str:
    if "\\" in value:
        raise BadValue("has a backslash, which versions of Supervisor read differently.")
    return value


def _folder(value: str) -> str:
    if value == "/" or value.endswith("/artisan"):
        raise BadValue(f"must be the app's own folder, not {show(value)}.")
    return _plain(value)


def _connection(value: str) -> str:
    if value.startswith("-"):
        raise BadValue(f"must be a connection's name; {show(value)} would be taken for an option.")
    return _plain(value)


def _queues(values: list[str]) -> list[str] | None:
    names = [_plain(name.strip()) for value in values for name in value.split(",") if name.strip()]
    return list(dict.fromkeys(names)) or None


def _at_least(least: int) -> Refine:
    def check(value: int) -> int:
        if value < least:
            raise BadValue(f"must be {least} or more, not {value}.")
        return value

    return check


def _processes(value: Any) -> Any:
    if isinstance(value, str) and value.strip().lower() == "auto":
        return "auto"
    try:
        return options.integer(value)
    except BadValue:
        raise BadValue(f"must be a whole number, or auto, not {show(value)}.") from None


def _max_processes(value: Any) -> Any:
    if not (most := _processes(value)):
        raise BadValue("must be 1 or more, or auto. To turn the worker off, set processes: 0.")
    return most


def _instant_pickup(value: Any) -> Pickup:
    if isinstance(value, str) and value.strip().lower() == "auto":
        return Pickup.AUTO
    try:
        return Pickup.ON if options.boolean(value) else Pickup.OFF
    except BadValue:
        raise BadValue(f"must be auto, true or false, not {show(value)}.") from None


def _pause(value: float) -> float:
    if value > 1 and not float(value).is_integer():
        raise BadValue(f"must be whole, or below 1: Laravel would not honour {value}.")
    return value


def _size(value: str) -> int:
    found = re.fullmatch(r"(\d+(?:\.\d{1,2})?) *(?:([KMG])I?)?B?", value.upper())
    size = float(found[1]) * UNITS[found[2] or ""] if found else 0
    if size < UNITS["K"]:
        raise BadValue(f"must be a size of 1KB or more, such as 20MB, not {show(value)}.")
    if size > LARGEST_LOG:
        raise BadValue(f"must be at most {LARGEST_LOG >> 30}GB, not {show(value)}.")
    return int(size)


def _history_size(value: str) -> int:
    if re.fullmatch(r"0+ *[KMG]?I?B?", value.upper()):
        return 0
    with contextlib.suppress(BadValue):
        if (size := _size(value)) >= UNITS["M"]:
            return size
    raise BadValue(f"must be 0, or a size from 1MB to {LARGEST_LOG >> 30}GB such as 100MB, not {show(value)}.")


def _environment(given: Any) -> dict[str, str]:
    if not isinstance(given, Mapping):
        raise BadValue("must be a mapping of names to values, such as {APP_ENV: production}.")
    result, problems = {}, []
    for key, value in given.items():
        try:
            name = options.unvault(key)
            if not re.fullmatch(r"(?!SUPERVISOR_|QUEUE_WORKERS_|qw_)[A-Za-z_]\w*", name, re.ASCII):
                raise BadValue(
                    "is not a usable name: use letters, digits and '_', and no SUPERVISOR_ or QUEUE_WORKERS_ prefix."
                )
            if value is None or isinstance(value, (Mapping, list, tuple)):
                raise BadValue("must be text or a number; write '' for an empty value.")
            result[name] = str(value).lower() if isinstance(value, bool) else options.printable(options.unvault(value))
            if len(result[name].encode()) > LONGEST_VALUE:
                raise BadValue(
                    f"is longer than the limit of {LONGEST_VALUE >> 10} KB. Put it in a file, and pass its path."
                )
            quoting.environment_value(result[name])
        except BadValue as problem:
            # In {KEY: ab,cd}, YAML takes the end of the value for a key.
            stray = value is None and not re.fullmatch(r"[A-Z][A-Z_]*", show_key(key))
            problems.append(STRAY_KEY if stray else f"{show_key(key)} {problem}")
    if problems:
        more = [f"And {len(problems) - MOST_BAD_NAMES} more."] if problems[MOST_BAD_NAMES:] else []
        raise BadValue(f"cannot be used: {' '.join(problems[:MOST_BAD_NAMES] + more)}")
    return dict(sorted(result.items()))


def _url(value: str) -> str:
    """The URL is a secret, so no message shows it."""
    with contextlib.suppress(ValueError):
        parts = urllib.parse.urlsplit(value)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not re.search(r"[^!-~]", value):
            return value
    raise BadValue("must be a URL that starts with https:// or http://, with no space or accent in it.")


def _proxy(value: str) -> str:
    with contextlib.suppress(BadValue):
        if re.fullmatch(r"http://[^/?#]+/?", _url(value)):
            return value
    raise BadValue(
        "must be http://HOST:PORT or http://USER:PASSWORD@HOST:PORT, also for https:// URLs. "
        "Percent-encode any /, ? or # in the password."
    )


def _ignored(given: list[str]) -> list[str]:
    ids = list(map(normal_ignore, given))
    for problem in filter(None, map(ignore_problem, ids)):
        raise BadValue(problem)
    return ids


REFINEMENTS: dict[str, Refine] = {
    "name": _name,
    "path": _folder,
    "log_dir": _plain,
    "php": _php,
    "connection": _connection,
    "queue": _queues,
    "processes": _processes,
    "max_processes": _max_processes,
    "max_memory": _at_least(16),
    "nice": controls.nice,
    "umask": controls.umask,
    "php_ini": controls.php_ini,
    "arguments": controls.arguments,
    "command": controls.command,
    "supervisor_options": controls.supervisor_options,
    "backoff": lambda seconds: seconds or [0],
    "sleep": _pause,
    "instant_pickup": _instant_pickup,
    "rest": _pause,
    "log_max_size": _size,
    "history_max_size": _history_size,
    "environment": _environment,
    "ignore": _ignored,
    **dict.fromkeys(("memory", "log_backups", "prune_failed", "prune_batches", "max_queue_size"), _at_least(1)),
    **dict.fromkeys((f"{PREFIX}alert_url", f"{PREFIX}heartbeat_url"), _url),
    f"{PREFIX}alert_format": AlertFormat,
    f"{PREFIX}proxy": _proxy,
    f"{PREFIX}inspect_timeout": _at_least(1),
    f"{PREFIX}margin": lambda seconds: max(1, seconds),  # a timeout equal to retry_after runs a job twice
}


def app_names(given: Any) -> list[str]:
    """The apps of a role's own list, whose entries are names or mappings with one."""
    try:
        entries = [
            entry for entry in options.items(given) if not isinstance(entry, Mapping) or entry.get("state") != "absent"
        ]
        return [options.text(entry.get("name") if isinstance(entry, Mapping) else entry) for entry in entries]
    except BadValue:
        raise StokerError("Each app must be a name, or a mapping with a name.") from None
