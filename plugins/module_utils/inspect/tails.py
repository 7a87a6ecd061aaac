"""The end of each log of some programs. It needs no running Supervisor."""

from __future__ import annotations

from typing import Any

from ..host import files, logs, masking
from ..model import paths


def tails(request: dict[str, Any]) -> dict[str, list[str]]:
    """`apps` names each app's programs; None stands for all of them and the scheduler."""
    found = {}
    for name, programs in request["apps"].items():
        if manifest := files.manifest(name):
            app = manifest["app"]
            own = logs.files_of(app, programs or paths.program_names(app), scheduler=programs is None)
            hidden = masking.secrets(app)
            found.update({path: logs.tail(path, request["lines"], hidden) for path in own})
    return found
