"""Keep the job histories. The watchdog starts this when jobs have ended, as a slow disk must delay no timeout.

It leaves after a while with no job, or once the watchdog closes its standard input.
"""

from __future__ import annotations

import os
import select
import signal
import sys
import time
from functools import partial

from ..host import files
from ..host.ticks import Ticker
from ..model import paths
from .duties import do
from .recorder import QUIET, Recorder

ROUND = 1.0
LINGER = 60
LAST_ROUNDS_FOR = 15


class Historian:
    def __init__(self) -> None:
        self.recorders: dict[str, Recorder] = {}
        self.manifests_seen = 0
        self.worked = time.monotonic()

    def run(self) -> None:
        while time.monotonic() - self.worked < LINGER and not select.select([sys.stdin], [], [], self._round())[0]:
            pass
        deadline = time.monotonic() + LAST_ROUNDS_FOR
        for _ in range(2):  # the spool that has been renamed, and the one after it
            self._round()
            time.sleep(QUIET if any(each.has_unread() for each in self.recorders.values()) else 0)
            while not self._round() and time.monotonic() < deadline:
                pass
        do(*(partial(each.publish, leaving=True) for each in self.recorders.values()))

    def _round(self) -> float:
        """Returns the seconds until the next."""
        do(Ticker.HISTORIAN.tell, self._read_manifests)
        do(*(each.turn for each in self.recorders.values()))
        if any(each.has_unread() or not each.is_saved for each in self.recorders.values()):
            self.worked = time.monotonic()
        return 0 if any(each.is_behind for each in self.recorders.values()) else ROUND

    def _read_manifests(self) -> None:
        if (changed := os.stat(paths.MANIFESTS).st_mtime_ns) != self.manifests_seen:
            self.manifests_seen, manifests = changed, files.manifests()
            self.recorders = {name: self.recorders.get(name) or Recorder(each) for name, each in manifests.items()}
            for name, recorder in self.recorders.items():
                recorder.manifest, recorder.is_saved = manifests[name], False


if __name__ == "__main__":
    os.umask(0o077)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # the watchdog gets it too, and has the last attempts written
    with files.locked("history"):
        Historian().run()
