"""The variables that reach a process almost as they are written. None of them may undo a safety rule."""

from __future__ import annotations

import contextlib
import re
import shlex
import stat
from collections.abc import Callable, Mapping
from typing import Any

from ...module_utils.model.arguments import NUMBERS
from ...module_utils.model.errors import BadValue
from . import options
from .options import show, show_key

MOST_NICE = 19
# The options of queue:work that have a key of their own, and those that no lasting worker can have.
OWN_KEYS = {name: name.replace("-", "_") for name in (*NUMBERS, "queue", "backoff", "force", "json")}
OWN_KEYS |= {"delay": "backoff", "env": "environment: {APP_ENV: ...}"}
UNSAFE_OPTIONS = ("once", "stop-when-empty", "stop-when-empty-for", "help", "version")
COMMANDS_WITH_A_KEY = {
    "queue:work": "workers",
    "queue:listen": "workers",
    "horizon": "horizon",
    "horizon:work": "horizon",
}
COMMANDS_WITH_A_KEY |= {"horizon:supervisor": "horizon", "horizon:listen": "horizon", "schedule:run": "scheduler"}

SUPERVISOR_OPTIONS: dict[str, Callable[[Any], object]] = {
    "priority": options.integer,
    "startsecs": lambda value: max(1, options.integer(value)),
    "serverurl": options.text,
    "stdout_syslog": options.boolean,
    "stdout_events_enabled": options.boolean,
    "stdout_capture_maxbytes": options.integer,
}
SUPERVISOR_KEYS = {"command": "arguments", "numprocs": "processes", "directory": "path", "stdout_logfile": "log_dir"}
SUPERVISOR_KEYS |= {"stdout_logfile_maxbytes": "log_max_size", "stdout_logfile_backups": "log_backups"}
SUPERVISOR_KEYS |= {key: key for key in ("user", "environment", "umask", "stopwaitsecs")}


def nice(value: Any) -> int:
    with contextlib.suppress(BadValue):
        if (level := options.integer(value)) <= MOST_NICE:
            return level
    raise BadValue(
        f"must be from 0 to {MOST_NICE}, not {show(value)}. Only root may go below 0, and app code is not root."
    )


def umask(value: Any) -> str:
    """YAML reads 022 as 18, and 22 as 22, so only a single digit is safe without quotes."""
    given = options.text(value).removeprefix("0o")
    if not re.fullmatch(r"0?[0-7]{1,3}", given) or (isinstance(value, int) and len(given) > 1):
        raise BadValue(f'must be octal digits in quotes, such as "022", not {show(value)}.')
    mask = int(given, 8)
    if mask & stat.S_IRWXU:
        raise BadValue(
            f'is "{mask:03o}", which would close new files or folders to the app\'s own user, and fail its jobs. '
            f'A umask lists the permissions to take away: write "{_meant_mask(mask):03o}".'
        )
    return f"{mask:03o}"


def _meant_mask(typed: int) -> int:
    """A mode lets its owner read. Whoever may read a file is also meant to enter a folder."""
    if not typed & stat.S_IRUSR:
        return typed & 0o077
    return ~(typed | (typed & 0o444) >> 2) & 0o077


def php_ini(given: Any) -> dict[str, str]:
    """Each value as php.ini spells it. Values are never shown."""
    if not isinstance(given, Mapping):
        raise BadValue("must be a mapping of settings to values, such as {memory_limit: 512M}.")
    result = {}
    for key, value in given.items():
        name = options.unvault(key).strip()
        if not re.fullmatch(r"[A-Za-z][\w.-]{0,99}", name, re.ASCII) or isinstance(value, (Mapping, list, tuple)):
            raise BadValue(f"has {show_key(key)}, which must be the name of a setting, with one value.")
        text = str(int(value)) if isinstance(value, bool) else "" if value is None else options.text(value)
        if "'" in text:
            raise BadValue(f"cannot give {name} a value with ' in it.")
        if name == "memory_limit" and not re.fullmatch(r"-1|\d+[KMGkmg]|\d{7,}", text):
            raise BadValue("has a memory_limit that PHP would take for bytes. Write it as 512M or 1G, or -1 for none.")
        bare = re.fullmatch(r"\w[\w.]*|E_[A-Z_]+( *[&|^] *~?E_[A-Z_]+)+", text, re.ASCII)  # constants and On need that
        result[name] = text if bare else f"'{text}'"
    return dict(sorted(result.items()))


def _words(given: Any) -> list[str]:
    """A list of words, or one text that is split as a shell would split it."""
    try:
        if isinstance(given, (list, tuple)):
            return [options.text(word) for word in given]
        return shlex.split(options.text(given))
    except ValueError:
        raise BadValue("has a quote that is not closed.") from None


def arguments(given: Any) -> list[str]:
    words = _words(given)
    for word in words:
        name = word.partition("=")[0].partition(" ")[0].removeprefix("--")
        if name in OWN_KEYS:
            raise BadValue(f"cannot have --{name}, which validation would not see. Use the key {OWN_KEYS[name]}.")
        if name in UNSAFE_OPTIONS:
            raise BadValue(f"cannot have --{name}: a worker has to last, and to enforce its timeout.")
        if not re.fullmatch(r"-[vqn]+|--[a-z][a-z-]*(=.*)?", word):
            raise BadValue(f"must hold only options, each as --name or --name=value, and has {show(word)}.")
    return words


def command(given: Any) -> list[str]:
    """What follows artisan. People paste `php artisan` with it."""
    words = _words(given)
    start = next((index + 1 for index, word in enumerate(words[:2]) if word.rpartition("/")[2] == "artisan"), 0)
    words = words[start:]
    if not words or not re.fullmatch(r"\w[\w:.-]*", words[0]):
        raise BadValue("must start with the name of an artisan command, such as reverb:start.")
    for name, key in COMMANDS_WITH_A_KEY.items():
        parts, typed = name.split(":"), words[0].lower().split(":")
        if len(parts) == len(typed) and all(map(str.startswith, parts, typed)):  # artisan accepts q:w
            raise BadValue(f"is {name}, which would run without the safety rules here. Use the app's key {key}.")
    if any(re.fullmatch(r"\d?[<>|&;]+\S*", word) for word in words):
        raise BadValue("has a shell operator, and no shell runs it. Its output goes to the program's log.")
    return words


def supervisor_options(given: Any) -> dict[str, str]:
    if not isinstance(given, Mapping):
        raise BadValue("must be a mapping, such as {priority: 10}.")
    result = {}
    for key, value in given.items():
        name = options.unvault(key).strip().lower()
        if name in SUPERVISOR_KEYS:
            raise BadValue(f"cannot set {name}. Use the key {SUPERVISOR_KEYS[name]}, which validation sees.")
        if name not in SUPERVISOR_OPTIONS:
            raise BadValue(
                f"cannot set {show_key(key)}: Supervisor has no such key, or a safety rule rests on it. "
                f"It may set {', '.join(SUPERVISOR_OPTIONS)}."
            )
        try:
            result[name] = str(SUPERVISOR_OPTIONS[name](value))
        except BadValue as problem:
            raise BadValue(f"has {name}, which {problem}") from None
    return dict(sorted(result.items()))
