"""The launcher's command line, which also tells what a running process was started with."""

from __future__ import annotations

import itertools
from typing import NamedTuple

from . import paths
from .ownership import FORMAT
from .program import Kind, ProgramSpec

EXIT_ON_REQUEST = 75  # the launcher's exit status when it was asked to leave


class LauncherOptions(NamedTuple):
    app: str | None = None  # None in a format 1 program, whose launcher knows no options and no drain
    stop_wait: int = 0
    guard: bool = False
    daemon: bool = False
    max_memory: int = 0


def launcher_command(spec: ProgramSpec) -> list[str]:
    values = {
        "app": spec["app"],
        "format": FORMAT,  # so that a new one replaces each process
        "stop-wait": spec["stopwaitsecs"],
        "margin": spec["guard"] and spec["margin"],
        "max-memory": spec["max_memory"],
        "nice": spec["nice"],
        "php-ini": spec["php_ini"],
        "startsecs": spec["supervisor_options"].get("startsecs"),
    }
    flags = {"guard": spec["guard"], "daemon": spec["kind"] == Kind.DAEMON}
    options = [f"--{name}={value}" for name, value in values.items() if value]
    return [paths.LAUNCHER, *options, *(f"--{name}" for name, given in flags.items() if given)]


def launcher_options(words: list[str]) -> LauncherOptions | None:
    """None if this is not the command line of a launcher, which a shell runs."""
    if paths.LAUNCHER not in words[:2]:
        return None
    given = itertools.takewhile(lambda word: word.startswith("--"), words[words.index(paths.LAUNCHER) + 1 :])
    options = dict(word.partition("=")[::2] for word in given)
    wait, memory = (options.get(name, "")[:10] for name in ("--stop-wait", "--max-memory"))
    seconds, megabytes = (int(text) if text.isdecimal() else 0 for text in (wait, memory))
    return LauncherOptions(options.get("--app"), seconds, "--guard" in options, "--daemon" in options, megabytes)
