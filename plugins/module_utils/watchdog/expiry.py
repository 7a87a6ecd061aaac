"""End each scale whose time has run out. That boots the app and waits for jobs, so another process does it."""

from __future__ import annotations

import subprocess
import sys
import time

from ..model import paths
from ..model.errors import StokerError
from ..model.holds import expired_scales
from ..model.manifest import Manifest

RETRY = 30


class Expiry:
    def __init__(self) -> None:
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self.next_try: dict[tuple[str, ...], float] = {}  # by an app and its programs that are due

    def tick(self, manifests: dict[str, Manifest]) -> None:
        self.processes = {app: each for app, each in self.processes.items() if each.poll() is None}
        due = {app: (app, *names) for app, each in manifests.items() if (names := expired_scales(each, time.time()))}
        self.next_try = {key: self.next_try.get(key, 0) for key in due.values()}
        for app, key in due.items():
            if app not in self.processes and time.monotonic() >= self.next_try[key]:
                self.next_try[key] = time.monotonic() + RETRY
                command = [sys.executable, "-BEs", "-m", __name__, app]
                self.processes[app] = subprocess.Popen(command, cwd=paths.LIB, stdin=subprocess.DEVNULL)


def end(app: str) -> None:
    from ..operations.scale import end_expired  # the watchdog itself is smaller without it

    try:
        plan, result = end_expired(app)
        lines = [*plan.pending.steps, *(failure["summary"] for failure in result["failures"])]
    except StokerError as error:
        lines = [f"The scale of {app} could not be ended: {error}"]
    print(*lines, sep="\n")


if __name__ == "__main__":
    end(sys.argv[1])
