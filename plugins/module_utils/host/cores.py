"""Let only as many boots compute at once as the cores can serve, however many others wait for a store."""

from __future__ import annotations

import contextlib
import subprocess
import threading
import time

from . import resources
from .procs import read_process

LOOK_EVERY = 0.2
LONGEST_TURN = 3.0  # seconds of the processor, after which a boot may be in a loop
LONGEST_STEP = 2.0  # a longer time between two looks means that the host stood still

_free = threading.Semaphore(resources.cores() + 1)


class Turn:
    """One process's claim to a core, from before its start."""

    def __init__(self) -> None:
        self.is_held, self.seconds = False, 0.0

    def __enter__(self) -> Turn:
        self.is_held = _free.acquire()
        return self

    def __exit__(self, *_: object) -> None:
        self._give_up()

    def wait(self, process: subprocess.Popen[bytes], limit: float) -> bool:
        """Whether it has ended within the limit."""
        used = -1.0
        while process.returncode is None and self.seconds < limit:
            began = time.monotonic()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(min(LOOK_EVERY, limit - self.seconds))
            self.seconds += min(LONGEST_STEP, time.monotonic() - began)
            if self.is_held and (proc := read_process(process.pid)):
                if (not proc.runs and proc.cpu == used) or proc.cpu > LONGEST_TURN:
                    self._give_up()
                used = proc.cpu
        return process.returncode is not None

    def _give_up(self) -> None:
        if self.is_held:
            self.is_held = False
            _free.release()
