"""What /proc and Supervisor's log tell of running programs."""

from __future__ import annotations

import time

from ..health.crashes import crashes
from ..health.model import Vitals
from ..health.readings import CRASHES
from ..model import Process
from . import logs
from .config import Config
from .procs import horizon_workers, process_groups, worker_of

LOG_LINES = 5000


def vitals(processes: list[Process], config: Config) -> dict[str, Vitals]:
    """Not for use beside other threads: reading a release changes this process's user for a moment."""
    log = config.parser.get("supervisord", "logfile", fallback="")
    crashed, tree = crashes(logs.tail(log, LOG_LINES, []), time.time()), process_groups()
    found: dict[str, Vitals] = {}
    for process in processes:
        members = tree.get(process["pid"], []) if process["pid"] else []
        worker = worker_of(process["pid"], members)
        children = [child for child in horizon_workers(members) if child.in_loop]
        releases = [proc.release() for proc in [worker, *children] if proc]
        found[process["name"]] = {
            "uptime": int(worker.age) if worker else None,
            "memory": sum(proc.memory for proc in members if proc.pid != process["pid"]) if worker else None,
            "releases": list(dict.fromkeys(filter(None, releases))),
            "horizon_workers": len(children),
            "crashes": crashed.get(process["name"], [])[-CRASHES:],
        }
    return found
