"""The signs of life of the watchdog's processes."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path

from ..model import paths
from ..model.enums import TextEnum
from .procs import uptime


class Ticker(TextEnum):
    WATCHDOG = "watchdog"
    MONITOR = "monitor"
    HISTORIAN = "historian"
    LISTENER = "listener"
    STATUS = "status"  # the command, which somebody has typed

    def tell(self) -> None:
        """In place, which needs no room and is never read as empty."""
        with contextlib.suppress(OSError):
            os.makedirs(paths.RUN, mode=0o700, exist_ok=True)
            with open(os.open(self._file(), os.O_WRONLY | os.O_CREAT, 0o600), "wb", buffering=0) as file:
                file.write(b"%20.2f" % uptime())

    def end(self) -> None:
        self._file().unlink(missing_ok=True)

    def silence(self) -> float:
        """The seconds since the last tick. 0 for one that has ended, or is of a release that told of none."""
        try:
            return abs(float(self._file().read_bytes()) - uptime())
        except (OSError, ValueError):
            return 0

    def has_told(self, within: float) -> bool:
        return self._file().exists() and self.silence() < within

    def _file(self) -> Path:
        return Path(paths.RUN, f"{self}.tick")
