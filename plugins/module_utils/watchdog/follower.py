"""Notice deploys. Each round is a thread, so that a slow disk holds up neither the watchdog nor another app."""

from __future__ import annotations

import math
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterable

from ..host import files, verdicts, versions
from ..model import paths
from ..model.app import App
from ..model.following import LONGEST_SCAN_GAP, QUIET, Due, Verdict, Version, due, is_same
from .duties import do

ROUND = 0.9  # at least; the watchdog's next tick makes it a second
RETRY = 20
SCAN_EVERY, WHILE_WAITING = 10, 1
CORE_SHARE, MOST_CORE_SHARE = 0.0008, 0.05  # that all apps' routine scans may take, and those of one that changes


class Follower:
    def __init__(self) -> None:
        self.apps: dict[str, FollowedApp] = {}
        self.began = -math.inf

    def watch(self, apps: Iterable[App]) -> None:
        wanted = {app["name"]: app for app in apps if app["follow_deploys"]}
        self.apps = {name: self.apps.get(name) or FollowedApp(app) for name, app in wanted.items()}
        for name, each in self.apps.items():
            each.app, each.neighbours = wanted[name], len(wanted)

    def tick(self) -> None:
        if self.apps and time.monotonic() - self.began >= ROUND:
            self.began = time.monotonic()
            looks = [verdicts.tell_alive, *(each.look for each in self.apps.values())]
            threading.Thread(target=do, args=looks, daemon=True).start()


class FollowedApp:
    def __init__(self, app: App) -> None:
        self.app, self.neighbours = app, 1
        self.busy = threading.Lock()
        self.process: subprocess.Popen[bytes] | None = None
        self.signs: list[versions.Stamp] = []
        self.version: Version | None = None
        self.first_seen = self.tried = self.next_scan = self.earliest_scan = -math.inf

    def look(self) -> None:
        """An earlier round may still be at it."""
        if self.busy.acquire(blocking=False):
            try:
                self._look(time.monotonic())
            finally:
                self.busy.release()

    def _look(self, now: float) -> None:
        if self.process and self.process.poll() is None:
            return
        if self.process:
            self.process, self.tried, self.next_scan = None, now, now
        if (signs := versions.signs(self.app["path"])) != self.signs:
            if signs[:1] != self.signs[:1]:  # the path leads elsewhere
                self.tried = self.earliest_scan = -math.inf
            self.signs, self.next_scan = signs, now
        if now >= max(self.next_scan, self.earliest_scan):
            began = time.thread_time()
            self.next_scan = now + SCAN_EVERY  # if the scan fails
            is_waiting = self._scan(now)
            cost = time.thread_time() - began
            routine = min(LONGEST_SCAN_GAP, max(SCAN_EVERY, cost * self.neighbours / CORE_SHARE))
            self.next_scan = now + (WHILE_WAITING if is_waiting else routine)
            self.earliest_scan = now + cost / MOST_CORE_SHARE

    def _scan(self, now: float) -> bool:
        """True while there is something to follow."""
        verdict = verdicts.load(self.app)
        found = self._due(verdict, now)
        is_taken = (found == Due.ROLLOUT or not verdict["release"]) and files.is_locked(f"app-{self.app['name']}")
        if found not in (Due.NOTHING, Due.LATER) and not is_taken and now - self.tried >= RETRY:
            self._start(found)
        return found != Due.NOTHING

    def _due(self, verdict: Verdict, now: float) -> Due:
        release = os.path.realpath(self.app["path"])
        if release != verdict["release"]:
            return Due.MOVED
        if not os.path.isfile(f"{release}/artisan"):
            return Due.NOTHING
        version = versions.read(release)
        if not is_same(version, self.version):
            self.version, self.first_seen = version, now
        is_quiet = max(now - self.first_seen, time.time() - version["changed"]) >= QUIET
        return due(verdict, version, is_quiet and not versions.is_down(release))

    def _start(self, found: Due) -> None:
        command = [sys.executable, "-BEs", "-m", f"{__package__}.follow", self.app["name"], found]
        self.process = subprocess.Popen(command, cwd=paths.LIB, stdin=subprocess.DEVNULL)
