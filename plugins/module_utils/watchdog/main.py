"""The watchdog: one process for each host. It ends workers that are past their limit, and keeps the apps' folders."""

from __future__ import annotations

import contextlib
import os
import signal
import socket
import sys
import time

from ..host import files
from ..host.prepare import prepare_unless_changing
from ..host.ticks import Ticker
from ..model import paths
from ..model.attempt import SPOOL
from ..model.manifest import is_monitored
from ..operations import recent
from .child import Child
from .duties import do
from .entrance import Entrance
from .expiry import Expiry
from .follower import Follower
from .watcher import AppWatcher

TICK = 0.5
SCALE_EVERY = 0.1
PREPARE_EVERY = 10
LONGEST_TICK = 10  # seconds. The unit allows more for the start, which a busy host makes slow.


class Watchdog:
    def __init__(self) -> None:
        self.watchers: dict[str, AppWatcher] = {}
        self.manifests_seen: int | None = None
        self.next_preparation = 0.0
        self.expiry = Expiry()
        self.follower = Follower()
        self.entrance = Entrance()
        # The checks boot apps and wait for the network, and the history waits for the disk.
        self.monitor, self.historian = Child(Ticker.MONITOR, 90), Child(Ticker.HISTORIAN, 300)

    def run(self) -> None:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        try:
            self._watch()
        finally:
            do(Ticker.WATCHDOG.end, Ticker.MONITOR.end, self.entrance.close)
            if not self.historian.runs() and any(each.folder.identity(SPOOL) for each in self.watchers.values()):
                self.historian.start()
            self.historian.finish()

    def _watch(self) -> None:
        while True:
            do(self._read_manifests)
            do(*(each.tick for each in self.watchers.values()))
            do(Ticker.WATCHDOG.tell, self._prepare, self._end_scales, self._keep_monitor, self.entrance.keep)
            do(self.follower.tick)
            if any(each.has_outcomes for each in self.watchers.values()):
                do(self.historian.keep)
            _tell_systemd()
            until = time.monotonic() + self._pause()
            elastic = [watcher.scale for watcher in self.watchers.values() if watcher.elastic]
            while (left := until - time.monotonic()) > 0:
                do(self._read_manifests, *elastic)  # or else workers that a run has just woken would be surplus
                self.entrance.wait(min(left, SCALE_EVERY) if elastic else left)

    def _pause(self) -> float:
        if any(each.remains.is_urgent() for each in self.watchers.values()):
            return SCALE_EVERY
        return TICK if any(each.is_urgent for each in self.watchers.values()) else 2 * TICK

    def _read_manifests(self) -> None:
        changed = os.stat(paths.MANIFESTS).st_mtime_ns if os.path.isdir(paths.MANIFESTS) else None
        if changed == self.manifests_seen:
            return
        manifests = files.manifests()
        self.manifests_seen = changed
        self.follower.watch(manifest["app"] for manifest in manifests.values())
        for name, manifest in manifests.items():
            self.watchers[name] = self.watchers.get(name) or AppWatcher(manifest)
            self.watchers[name].manifest = manifest
            if _is_too_large(name, manifest["app"]["history_max_size"]):
                self.historian.keep()
        # The workers of an app that is being removed may still hang.
        for name in set(self.watchers) - set(files.provisioned()) - set(files.unfinished()):
            del self.watchers[name]

    def _prepare(self) -> None:
        if time.monotonic() >= self.next_preparation:
            self.next_preparation = time.monotonic() + PREPARE_EVERY
            if any(watcher.lacks_a_folder() for watcher in self.watchers.values()):
                prepare_unless_changing()

    def _end_scales(self) -> None:
        self.expiry.tick({name: watcher.manifest for name, watcher in self.watchers.items()})

    def _keep_monitor(self) -> None:
        if any(is_monitored(watcher.manifest) or recent.is_wanted() for watcher in self.watchers.values()):
            self.monitor.keep()
        else:
            Ticker.MONITOR.end()


def _is_too_large(app: str, most: int) -> bool:
    return os.path.exists(path := paths.history_file(app)) and os.path.getsize(path) > most


def _tell_systemd() -> None:
    """It restarts a watchdog that falls silent."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            message = f"WATCHDOG=1\nWATCHDOG_USEC={LONGEST_TICK * 10**6}".encode()
            channel.sendto(message, socket.MSG_DONTWAIT, address.replace("@", "\0", 1))


if __name__ == "__main__":
    Watchdog().run()
