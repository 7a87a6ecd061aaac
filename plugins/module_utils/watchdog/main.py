"""The watchdog: one process for each host. It ends workers that are past their limit, and keeps the apps' folders."""

from __future__ import annotations

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time

from ..host import files, ticks
from ..host.prepare import prepare_unless_changing
from ..model import paths
from ..model.attempt import SPOOL
from ..model.manifest import is_monitored
from .duties import do
from .watcher import AppWatcher

TICK = 0.5
SCALE_EVERY = 0.1
PREPARE_EVERY = 10
MONITOR_RETRY = 10
LONGEST_TICK = 10  # seconds. The unit allows more for the start, which a busy host makes slow.


class Watchdog:
    def __init__(self) -> None:
        self.watchers: dict[str, AppWatcher] = {}
        self.manifests_seen: int | None = None
        self.next_preparation = self.next_monitor = 0.0
        self.monitor: subprocess.Popen[bytes] | None = None
        self.historian: subprocess.Popen[bytes] | None = None

    def run(self) -> None:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        try:
            self._watch()
        finally:
            do(ticks.end)
            is_running = self.historian and self.historian.poll() is None
            if is_running or any(each.folder.identity(SPOOL) for each in self.watchers.values()):
                self._keep_historian().communicate()

    def _watch(self) -> None:
        while True:
            do(self._read_manifests)
            do(*(each.tick for each in self.watchers.values()))
            do(ticks.tell, self._prepare, self._keep_monitor)
            if any(each.has_outcomes for each in self.watchers.values()):
                do(self._keep_historian)
            _tell_systemd()
            until = time.monotonic() + self._pause()
            elastic = [watcher.scale for watcher in self.watchers.values() if watcher.elastic]
            while (left := until - time.monotonic()) > 0:
                do(self._read_manifests, *elastic)  # or else workers that a run has just woken would be surplus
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
            if _is_too_large(name, manifest["app"]["history_max_size"]):
                self._keep_historian()
        # The workers of an app that is being removed may still hang.
        for name in set(self.watchers) - set(files.provisioned()) - set(files.unfinished()):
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
            self.monitor = _start("monitor")

    def _keep_historian(self) -> subprocess.Popen[bytes]:
        if not self.historian or self.historian.poll() is not None:
            self.historian = _start("historian", stdin=subprocess.PIPE)
        return self.historian


def _is_too_large(app: str, most: int) -> bool:
    return os.path.exists(path := paths.history_file(app)) and os.path.getsize(path) > most


def _start(module: str, stdin: int | None = None) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-BEs", "-m", f"{__package__}.{module}"]
    one_heap = {"MALLOC_ARENA_MAX": "1"}  # each boot's thread would keep 2 MB
    return subprocess.Popen(command, cwd=paths.LIB, stdin=stdin, env={**os.environ, **one_heap})


def _tell_systemd() -> None:
    """It restarts a watchdog that falls silent."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            message = f"WATCHDOG=1\nWATCHDOG_USEC={LONGEST_TICK * 10**6}".encode()
            channel.sendto(message, socket.MSG_DONTWAIT, address.replace("@", "\0", 1))


if __name__ == "__main__":
    Watchdog().run()
