"""The watchdog: one process for each host. It ends workers that are past their limit, and keeps the apps' folders."""

from __future__ import annotations

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
import traceback
from collections.abc import Callable

from ..host import files
from ..host.prepare import prepare_unless_changing
from ..model import paths
from ..model.manifest import is_monitored
from .watcher import AppWatcher

TICK = 0.5
SCALE_EVERY = 0.1
PREPARE_EVERY = 10
MONITOR_RETRY = 10


class Watchdog:
    def __init__(self) -> None:
        self.watchers: dict[str, AppWatcher] = {}
        self.manifests_seen: int | None = None
        self.next_preparation = self.next_monitor = 0.0
        self.monitor: subprocess.Popen[bytes] | None = None

    def run(self) -> None:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        try:
            self._watch()
        finally:
            for name, watcher in self.watchers.items():
                if os.path.exists(paths.manifest_file(name)):
                    watcher.measurer.save(leaving=True)

    def _watch(self) -> None:
        while True:
            _do(self._read_manifests)
            _do(*(each.tick for each in self.watchers.values()), self._prepare, self._keep_monitor)
            _tell_systemd()
            until = time.monotonic() + self._pause()
            elastic = [watcher.scale for watcher in self.watchers.values() if watcher.elastic]
            while (left := until - time.monotonic()) > 0:
                _do(*elastic)
                time.sleep(min(left, SCALE_EVERY) if elastic else left)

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
        for name, manifest in manifests.items():
            self.watchers[name] = self.watchers.get(name) or AppWatcher(manifest)
            self.watchers[name].manifest = manifest
        # The workers of an app that is being removed may still hang.
        for name in set(self.watchers) - set(manifests) - set(files.unfinished()):
            del self.watchers[name]

    def _prepare(self) -> None:
        if time.monotonic() >= self.next_preparation:
            self.next_preparation = time.monotonic() + PREPARE_EVERY
            if any(watcher.lacks_a_folder() for watcher in self.watchers.values()):
                prepare_unless_changing()

    def _keep_monitor(self) -> None:
        """The checks boot apps and wait for the network, so they run in a process of their own."""
        wanted = any(is_monitored(watcher.manifest) for watcher in self.watchers.values())
        if wanted and (not self.monitor or self.monitor.poll() is not None) and time.monotonic() >= self.next_monitor:
            self.next_monitor = time.monotonic() + MONITOR_RETRY
            self.monitor = subprocess.Popen([sys.executable, "-BEs", "-m", f"{__package__}.monitor"], cwd=paths.LIB)


def _do(*duties: Callable[[], None]) -> None:
    for duty in duties:
        try:
            duty()
        except Exception:  # one app's trouble must not leave the others unwatched
            traceback.print_exc(limit=-3)


def _tell_systemd() -> None:
    """It restarts a watchdog that falls silent."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.sendto(b"WATCHDOG=1", socket.MSG_DONTWAIT, address.replace("@", "\0", 1))


if __name__ == "__main__":
    Watchdog().run()
