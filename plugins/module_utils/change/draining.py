"""The end of a drain: its programs have stopped, and it waits for the scheduled tasks that still run."""

from __future__ import annotations

import time
from collections.abc import Callable

from ..host import files, tasks
from ..model.change import Failure, failure_of

LOOK_EVERY = 0.3


def wait_for_tasks(apps: list[str], waiting: Callable[[list[str]], None]) -> list[Failure]:
    """The caller holds no lock. A task has no time limit, and must not keep a `resume` from its turn."""
    began = time.monotonic()
    while True:
        if resumed := [app for app in apps if (manifest := files.manifest(app)) and manifest["drained"] is None]:
            return [failure_of(f"{app} was resumed while this drain waited, and is not drained.") for app in resumed]
        waited = time.monotonic() - began
        if not (lines := [f"{app}: {name} still runs ({waited:.0f} s)" for app in apps for name in tasks.running(app)]):
            return []
        waiting(lines)
        time.sleep(LOOK_EVERY)
