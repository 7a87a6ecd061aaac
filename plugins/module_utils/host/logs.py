"""An app's logs: their files, and the end of one, fit to be shown."""

from __future__ import annotations

import contextlib
import os
import re

from ..model import paths
from ..model.app import App
from .masking import scrub

MOST_BYTES = 256 * 1024
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def _end(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    with open(path, "rb") as file:
        if file.seek(max(0, os.path.getsize(path) - MOST_BYTES)):
            file.readline()
        return file.read(MOST_BYTES).decode(errors="replace")


def tail(path: str, lines: int, hidden: list[str]) -> list[str]:
    return shown(_end(path), hidden)[-lines:]


def shown(text: str, hidden: list[str]) -> list[str]:
    return [line.rstrip()[:1000] for line in scrub(_COLOUR.sub("", text), hidden).splitlines() if line.strip()]


def files_of(app: App, programs: list[str], scheduler: bool, rotated: bool = False) -> list[str]:
    names = "|".join(map(re.escape, programs))
    patterns = [rf"({names})(@[\w@-]+)?_\d+\.log"]
    patterns += [
        re.escape(os.path.basename(each(app))) for each in (paths.scheduler_log, paths.command_log)
    ] * scheduler
    there = sorted(os.listdir(app["log_dir"])) if os.path.isdir(app["log_dir"]) else []
    suffix = r"(\.\d+)?" * rotated
    return [f"{app['log_dir']}/{name}" for each in patterns for name in there if re.fullmatch(each + suffix, name)]


def append(path: str, line: str) -> None:
    """Add to a log that Supervisor has opened, if there is room."""
    with contextlib.suppress(OSError), open(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_NOFOLLOW), "wb") as log:
        log.write(line.encode())
