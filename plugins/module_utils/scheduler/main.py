"""The scheduler: one process for each host, in place of cron. Its runs do not depend on it, or on Supervisor."""

from __future__ import annotations

import os
import signal
import subprocess
import time
from functools import partial

from ..host import files, resources, tasks
from ..host.procs import uptime
from ..model import paths
from ..model.tasks import MINUTE, minute_of
from ..model.timetable import excuse
from ..watchdog.duties import do
from .app_scheduler import AppScheduler

LOOK_EVERY, WAIT_FOR_A_CORE = 1.0, 0.02
SPREAD = 6  # seconds by which every app's tick has been started, however long the earlier ones take
CLOCK_STEP = 30


class Scheduler:
    def __init__(self) -> None:
        self.apps: dict[str, AppScheduler] = {}
        self.seen: list[int] = []
        self.clock_offset = time.time() - uptime()
        self.is_stopping = False

    def run(self) -> None:
        signal.signal(signal.SIGTERM, lambda *_: setattr(self, "is_stopping", True))
        while not self.is_stopping:
            do(self._read_apps, self._notice_clock_step, self._start_minute, self._look)
            time.sleep(min(LOOK_EVERY, MINUTE - time.time() % MINUTE))
        self._look()

    def _look(self) -> None:
        do(*(app.look for app in self.apps.values()))

    def _read_apps(self) -> None:
        folders = filter(os.path.isdir, (paths.MANIFESTS, paths.SCRIPTS, paths.CRON))
        if (changed := [os.stat(folder).st_mtime_ns for folder in folders]) != self.seen:
            self.seen, known, self.apps = changed, self.apps, {}
            for name in files.provisioned():
                do(partial(self._read_app, name, known.get(name)))

    def _read_app(self, name: str, known: AppScheduler | None) -> None:
        manifest, commands, timetable = files.manifest(name), tasks.commands(name), tasks.timetable(name)
        if manifest and commands and timetable:
            self.apps[name] = known or AppScheduler(manifest, commands, timetable)
            self.apps[name].renew(manifest, commands)
        elif known:
            tasks.forget(name)

    def _notice_clock_step(self) -> None:
        before, self.clock_offset = self.clock_offset, time.time() - uptime()
        for app in self.apps.values() if abs(self.clock_offset - before) > CLOCK_STEP else ():
            excuse(app.timetable, time.time())

    def _start_minute(self) -> None:
        """As many at a time as there are cores. All at once they would end no sooner, and need far more memory."""
        minute, began = minute_of(time.time()), time.monotonic()
        due = [app for app in self.apps.values() if app.is_due(minute) and not tasks.HALTED.exists()]
        cores = resources.cores() if due else 0
        started: list[subprocess.Popen[bytes]] = []
        for rank, app in enumerate(due):
            latest = began + SPREAD * rank / len(due)
            while sum(process.poll() is None for process in started) >= cores and time.monotonic() < latest:
                time.sleep(WAIT_FOR_A_CORE)
            earlier = len(app.processes)
            do(partial(app.start_minute, minute))
            started += app.processes[earlier:]


if __name__ == "__main__":
    os.umask(0o022)
    with files.locked("scheduler"):
        Scheduler().run()
