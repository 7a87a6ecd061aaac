"""The socket of the command. The watchdog only holds it, and starts the listener when somebody calls."""

from __future__ import annotations

import os
import select
import socket
import time
from pathlib import Path

from ..host.ticks import Ticker
from ..model import paths
from .child import Child
from .duties import do

BACKLOG = 4096


class Entrance:
    def __init__(self) -> None:
        self.socket: socket.socket | None = None
        self.listener = Child(Ticker.LISTENER, 30, "command", retry=1)

    def keep(self) -> None:
        if not self.socket or not os.path.exists(paths.SOCKET):
            self.close()
            bound = socket.socket(socket.AF_UNIX)
            bound.bind(paths.SOCKET)
            os.chmod(paths.SOCKET, 0o666)  # the listener asks the kernel who calls
            bound.listen(BACKLOG)
            self.socket, self.listener.stdin = bound, bound.fileno()
        if self.listener.runs():
            self.listener.keep()

    def wait(self, seconds: float) -> None:
        """Sleep, or less if somebody calls."""
        if not self.socket or not self.listener.may_start():
            time.sleep(seconds)
        elif select.select([self.socket], [], [], seconds)[0]:
            do(self.listener.start)

    def close(self) -> None:
        Path(paths.SOCKET).unlink(missing_ok=True)
        if self.listener.process:
            self.listener.process.kill()
        if self.socket:
            self.socket.close()
            self.socket = None
