"""The watchdog's sign of life."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path

from ..model import paths
from .procs import uptime


def _file() -> Path:
    return Path(paths.RUN, "watchdog.tick")


def tell() -> None:
    """In place, which needs no room and is never read as empty."""
    with contextlib.suppress(OSError):
        os.makedirs(paths.RUN, mode=0o700, exist_ok=True)
        with open(os.open(_file(), os.O_WRONLY | os.O_CREAT, 0o600), "wb", buffering=0) as file:
            file.write(b"%20.2f" % uptime())


def end() -> None:
    _file().unlink(missing_ok=True)


def silence() -> float:
    """The seconds since the last tick. 0 for a watchdog that was stopped, or is of a release that told of none."""
    try:
        return abs(float(_file().read_bytes()) - uptime())
    except (OSError, ValueError):
        return 0
