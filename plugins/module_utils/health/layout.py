"""Where the checks are on a server that writes metrics.

Each app that wants metrics owns a target file. The code and the cron file are shared, and go with the last target.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from .. import layout
from ..model import FoundFile

PACKAGE = "checks"
CODE = f"{layout.LIB}/{PACKAGE}"
SCRIPT = f"{CODE}/health.php"
TARGETS = f"{layout.LIB}/metrics"
CRON_FILE = f"{layout.CRON}/queue-workers_metrics"


class Target(NamedTuple):
    output: str
    time_limit: int


def target_file(app: str) -> str:
    return f"{TARGETS}/{app}"


def output_file(folder: str, app: str) -> str:
    return f"{folder}/queue-workers-{app}.prom"


def marked(path: str, text: str, app: str | None = None) -> str:
    return f"# {layout.marker(path, app)}\n{text}"


def targets(files: Mapping[str, FoundFile]) -> dict[str, Target]:
    return {
        file["app"]: Target(layout.option(file["text"], "output"), int(layout.option(file["text"], "time_limit")))
        for path, file in files.items()
        if file["app"] and path == target_file(file["app"])
    }
