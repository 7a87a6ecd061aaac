"""The end of each log of some programs. It needs no running Supervisor."""

from __future__ import annotations

import os
import re
from typing import Any

from .. import layout
from . import files, logs


def tails(request: dict[str, Any]) -> dict[str, list[str]]:
    """`apps` names each app's programs; None stands for all of them and the scheduler."""
    found = {}
    for name, programs in request["apps"].items():
        if manifest := files.manifest(name):
            app = manifest["app"]
            names = "|".join(map(re.escape, programs or layout.program_names(app)))
            pattern = re.compile(rf"({names})({re.escape(layout.HANDOVER)}\d+)?_\d+\.log")
            there = sorted(os.listdir(app["log_dir"])) if os.path.isdir(app["log_dir"]) else []
            paths = [f"{app['log_dir']}/{file}" for file in there if pattern.fullmatch(file)]
            if programs is None and os.path.exists(layout.scheduler_log(app)):
                paths.append(layout.scheduler_log(app))
            hidden = logs.secrets(app)
            found.update({path: logs.tail(path, request["lines"], hidden) for path in paths})
    return found
