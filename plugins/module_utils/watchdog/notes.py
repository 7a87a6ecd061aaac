"""Note what has happened to one app's workers: in the saved incidents, the watchdog's log and the worker's own."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Mapping
from typing import Any

from ..host import incidents, logs
from ..model import paths
from ..model.lifecycle import IncidentKind
from ..model.manifest import Manifest
from ..model.record import Incident, describe


class Notes:
    def __init__(self, manifest: Callable[[], Manifest]) -> None:
        self.manifest = manifest
        self.unsaved: list[Incident] = []

    def add(self, kind: IncidentKind, record: Mapping[str, Any], limit: float) -> None:
        """`record` names the process, Horizon's supervisor and the job."""
        if len(self.unsaved) >= incidents.MOST and kind != IncidentKind.MEMORY_KILLED:
            return  # an app can forge any number of these, and root would log each
        app, process = self.manifest()["app"], record["process"]
        is_named_so = re.fullmatch(r"[\w.@-]+_\d+", process)
        known = is_named_so and paths.program_of_process(process) in self.manifest()["programs"]
        incident: Incident = {
            "kind": kind,
            "process": process if known else f"a worker of {app['name']}",
            "supervisor": record["supervisor"],
            "job": record["job"],
            "limit": limit,
            "time": time.time(),
            "count": 1,
        }
        self.unsaved.append(incident)
        if kind not in (IncidentKind.EXTENDED, IncidentKind.NOT_EXTENDED):
            print(f"{app['name']}: {describe(incident)}", flush=True)
            if known:
                line = f"{time.strftime('%Y-%m-%d %H:%M:%S')} queue-workers watchdog: {describe(incident)}\n"
                logs.append(f"{app['log_dir']}/{process}.log", line)

    def save(self) -> None:
        found, self.unsaved = self.unsaved, []
        if found:
            incidents.add(self.manifest()["app"]["name"], found)
