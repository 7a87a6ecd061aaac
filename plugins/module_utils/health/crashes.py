"""Read from Supervisor's own log when each process crashed. The daemon keeps no count."""

from __future__ import annotations

import re
import time
from collections.abc import Iterable

_ENDING = re.compile(r"(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d),\d+ [A-Z]+ (exited|stopped): (\S+) \((.*)\)")
_PLANNED = ("exit status 0;", "exit status 12;")  # between two jobs; 12 is the memory limit


def crashes(log: Iterable[str], now: float) -> dict[str, list[int]]:
    """For each process, the ages of its crashes since it last ended as planned."""
    found: dict[str, list[int]] = {}
    for ending in filter(None, map(_ENDING.fullmatch, log)):
        when, event, name, how = ending.groups()
        if event == "exited" and not how.startswith(_PLANNED):
            found.setdefault(name, []).append(int(now - time.mktime(time.strptime(when, "%Y-%m-%d %H:%M:%S"))))
        else:
            found.pop(name, None)
    return found
