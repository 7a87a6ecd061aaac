"""Run the checks of `status` on the server itself, for metrics, alerts and the heartbeat. The watchdog starts this."""

from __future__ import annotations

import contextlib
import math
import os
import time
from pathlib import Path

from ..host import files
from ..host.supervisord import SHUTDOWN_LOCK
from ..inspect.assess import assess
from ..inspect.survey import observe
from ..model import paths
from ..model.activity import live_records
from ..model.counters import Counters
from ..model.errors import StokerError
from ..model.finding import Finding, Severity, finding_of
from ..model.health import AppHealth, Observation
from ..model.manifest import Manifest, is_monitored
from ..model.ownership import fingerprint, marked
from ..model.survey import Inspection
from ..rules.resolve import installed_app
from . import pacing
from .alerts import without_backlogs_of_stoppages
from .metrics import exposition
from .notifier import Notifier
from .pacing import LastBoot

ROUND, ROUND_WHILE_UNSURE = 15, 5
# A rollout stops and starts processes by design.
ROLLOUT_EFFECTS = ("process-down", "process-flapping", "old-release", "code-changed", "horizon-idle", "service-down")
WATCHED_FILES = (".env", "bootstrap/cache/config.php", "storage/framework/down")


class Monitor:
    def __init__(self) -> None:
        self.script = Path(paths.HEALTH_SCRIPT).read_text(encoding="utf-8")
        self.notifier = Notifier()
        self.boots: dict[str, LastBoot] = {}
        self.boot_cost = 0.0  # of one app, in the processor's seconds
        self.faults: dict[str, list[Finding]] = {}

    def run(self) -> None:
        parent = os.getppid()
        while os.getppid() == parent and (manifests := _monitored()):
            unsure = False
            try:
                unsure = self.check(manifests)
            except StokerError as error:  # Supervisor went down in the middle of a look
                print(f"The checks were cut short: {error}", flush=True)
            time.sleep(ROUND_WHILE_UNSURE if unsure else ROUND)

    def check(self, manifests: dict[str, Manifest]) -> bool:
        """True while the start or the end of a fault waits to be told."""
        changing = {name for name in manifests if _is_changing(name)}
        seen = self._observe(manifests)
        changing |= {name for name in manifests if _is_changing(name)}
        self.faults = {}
        for name in seen["apps"]:
            resolved = installed_app(seen, name)
            health = assess(seen, resolved)
            boot = self.boots[name]
            if boot.next_fault == math.inf:
                boot.next_fault = pacing.next_fault(health, manifests[name]["app"]["max_wait"], boot.time)
            _write_metrics(health, resolved.measured["counters"])
            errors = [finding_of(each) for each in health["findings"] if each["severity"] == Severity.ERROR]
            errors = without_backlogs_of_stoppages(errors, health["queues"])
            self.faults[name] = [each for each in errors if not _is_expected(each, health, name in changing)]
        return self.notifier.notify(self.faults, manifests)

    def _observe(self, manifests: dict[str, Manifest]) -> Observation:
        """The processes as they are now, and each app as it answered when it was last booted."""
        limit = max(manifest["time_limit"] for manifest in manifests.values())
        request: Inspection = {
            "apps": [],
            "installed": list(manifests),
            "releases": {},
            "script": None,
            "time_limit": limit,
        }
        seen, now = observe(request), time.monotonic()
        signs = {name: _signs(seen, name) for name in seen["apps"]}
        cost = self.boot_cost * len(signs)
        due = [
            name
            for name in signs
            if pacing.is_due(self.boots.get(name), signs[name], now, cost, bool(self.faults.get(name)))
        ]
        if due:
            before = _children_cpu()
            booted = observe({**request, "installed": due, "script": self.script})["apps"]
            self.boot_cost = (_children_cpu() - before) / len(due)
            self.boots.update({name: LastBoot(facts, now, signs[name]) for name, facts in booted.items()})
        seen["apps"] = {name: self.boots[name].facts for name in signs if name in self.boots}
        return seen


def _monitored() -> dict[str, Manifest]:
    return {name: manifest for name, manifest in files.manifests().items() if is_monitored(manifest)}


def _is_changing(app: str) -> bool:
    return files.is_locked(f"app-{app}") or files.is_locked(SHUTDOWN_LOCK)


def _is_expected(finding: Finding, health: AppHealth, changing: bool) -> bool:
    """A deploy that did not wait has left a worker to finish its job in the old release."""
    old = [row for row in health["processes"] if row["program"] == finding.program and row["old_release"]]
    return (changing and finding.id in ROLLOUT_EFFECTS) or (
        finding.id == "old-release" and all(row["leaving"] for row in old)
    )


def _signs(seen: Observation, name: str) -> object:
    """What changes, without a boot, when the app would probably answer differently."""
    release, programs = seen["apps"][name]["release"], seen["manifests"][name]["programs"]
    own = [vitals for process, vitals in seen["vitals"].items() if paths.program_of_process(process) in programs]
    troubled = any(
        (not vitals["in_loop"] and vitals["crashes"]) or any(record["failed_polls"] for record in live_records(vitals))
        for vitals in own
    )
    times = [os.stat(path).st_mtime if os.path.exists(path := f"{release}/{file}") else None for file in WATCHED_FILES]
    return release, times, troubled, fingerprint(seen["files"], name)


def _children_cpu() -> float:
    times = os.times()
    return times.children_user + times.children_system


def _write_metrics(health: AppHealth, counters: Counters) -> None:
    with contextlib.suppress(OSError), files.locked("config", wait=False):  # they may just have been switched off
        if (manifest := files.manifest(health["name"])) and manifest["metrics_dir"]:
            path = paths.metrics_file(manifest["metrics_dir"], health["name"])
            files.write(marked(path, exposition(health, counters, int(time.time()))))


if __name__ == "__main__":
    os.umask(0o022)
    Monitor().run()
