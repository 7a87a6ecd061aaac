"""Read from Supervisor's own log how each process has ended. supervisord keeps no count."""

from __future__ import annotations

import re
import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from ..model.launcher import EXIT_ON_REQUEST
from . import logs
from .config import Config

LINES = 5000
_ENDING = re.compile(r"(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d),\d+ [A-Z]+ (exited|stopped): (\S+) \((.*)\)")
_KILLING = re.compile(r".* killing '\S+' \((\d+)\) with SIGKILL")


@dataclass
class Endings:
    """Ages in seconds, oldest first."""

    crashes: list[int] = field(default_factory=list)  # since it last ended as planned
    exits: list[int] = field(default_factory=list)  # with no error, since it was last told to leave


def read(config: Config) -> list[str]:
    return logs.tail(config.parser.get("supervisord", "logfile", fallback=""), LINES, [])


def endings(log: Iterable[str], now: float) -> dict[str, Endings]:
    found: dict[str, Endings] = {}
    for ending in filter(None, map(_ENDING.fullmatch, log)):
        when, event, name, how = ending.groups()
        age = int(now - time.mktime(time.strptime(when, "%Y-%m-%d %H:%M:%S")))
        own = found.setdefault(name, Endings())
        if event == "stopped" or how.startswith(f"exit status {EXIT_ON_REQUEST};"):
            del found[name]
        elif how.startswith("exit status 12;"):  # the memory limit, between two jobs
            own.crashes.clear()
        elif how.startswith("exit status 0;"):
            own.crashes.clear()
            own.exits.append(age)
        else:
            own.crashes.append(age)
    return found


def killed(log: Iterable[str]) -> set[int]:
    """The processes that Supervisor killed, as they had not stopped within stopwaitsecs."""
    return {int(found[1]) for found in map(_KILLING.fullmatch, log) if found}
