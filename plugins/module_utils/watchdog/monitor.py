"""Run the checks of `status` on the server itself, for metrics, alerts and the heartbeat. The watchdog starts this."""

from __future__ import annotations

import contextlib
import math
import os
import time
from functools import partial
from pathlib import Path
from typing import cast

from ..host import files, rollouts, tasks
from ..host.cpu import CpuMeter
from ..host.procs import uptime
from ..host.supervisord import SHUTDOWN_LOCK
from ..host.ticks import Ticker
from ..inspect.apps import inspect_app
from ..inspect.assess import failed, health_of, unchecked
from ..inspect.survey import observe
from ..model import paths
from ..model.activity import live_records
from ..model.boot import QueueBoot
from ..model.counters import Counters
from ..model.errors import StokerError
from ..model.finding import Finding, Scope, Severity, finding_of
from ..model.following import LONGEST_SCAN_GAP, QUIET
from ..model.health import AppHealth, Observation
from ..model.manifest import Manifest, is_monitored
from ..model.ownership import fingerprint, marked
from ..model.survey import AppFacts, Inspection
from ..model.tallies import nothing_measured
from ..operations import recent
from ..rules.evidence_health import LATE_BOOT
from . import pacing
from .alerts import without_backlogs_of_stoppages
from .boots import PATIENCE, Boots
from .duties import do
from .metrics import exposition
from .notifier import Notifier
from .pacing import Signs

ROUND, ROUND_WHILE_UNSURE = 15, 5
LONGEST_WAIT, BOOTS = 60, 3  # for an app's answer: seconds, and times its limit for one boot
# A rollout stops and starts processes by design.
ROLLOUT_EFFECTS = ("process-down", "process-flapping", "old-release", "code-changed", "horizon-idle", "service-down")


class Monitor:
    def __init__(self) -> None:
        self.script = Path(paths.HEALTH_SCRIPT).read_text(encoding="utf-8")
        self.notifier = Notifier()
        self.boots = Boots(self._boot)
        self.inherited: dict[str, str] = {}  # from supervisord
        self.meter = CpuMeter()
        self.faults: dict[str, list[Finding]] = {}

    def run(self) -> None:
        parent = os.getppid()
        if not Ticker.MONITOR.silence():  # one that is started again and again stays silent
            Ticker.MONITOR.tell()
        while os.getppid() == parent and (manifests := _monitored()):
            began, unsure = time.monotonic(), False
            try:
                unsure = self.check(manifests)
                Ticker.MONITOR.tell()
            except StokerError as error:  # Supervisor went down in the middle of a look
                print(f"The checks were cut short: {error}", flush=True)
            waited = min(PATIENCE, time.monotonic() - began) if self.boots.running else 0
            time.sleep((ROUND_WHILE_UNSURE if unsure or self.boots.running else ROUND) - waited)

    def check(self, manifests: dict[str, Manifest]) -> bool:
        """True while the start or the end of a fault waits to be told."""
        changing, stopping = rollouts.under_way(), _is_stopping()
        glances = {name: recent.glance(manifest) for name, manifest in manifests.items() if recent.is_wanted()}
        seen, self.inherited = observe(_request(list(manifests)))
        cpu = self.meter.read() if glances else {}
        changing, stopping = changing | rollouts.under_way(), stopping or _is_stopping()
        seen["monitor_silence"] = 0
        signs = {name: _signs(seen, name) for name in seen["apps"]}
        self.boots.renew(signs, [name for name, faults in self.faults.items() if faults])
        self.faults = {}
        for name in seen["damaged"].keys() - seen["manifests"].keys():  # with no good manifest at all
            self.faults[name] = list(map(finding_of, health_of(seen, name)["findings"]))
        for name in signs:
            try:
                if health := self._health(seen, name, signs[name]):
                    self.faults[name] = [
                        each for each in _faults(health, changing, stopping) if not _is_to_be_followed(each, seen)
                    ]
            except Exception as error:
                health = failed(name, error)
                self.faults[name] = list(map(finding_of, health["findings"]))
            if health and name in glances and (last := self.boots.answer(name, signs[name])):
                booted = uptime() - (time.monotonic() - last.time) if last.facts["boot"] else None
                do(partial(recent.keep, recent.with_cpu(health, cpu), glances[name], booted))
            if health and seen["manifests"][name]["metrics_dir"]:
                measured = seen["apps"][name]["measured"] or nothing_measured()
                do(partial(_write_metrics, health, measured["counters"]))
        return self.notifier.notify(self.faults, manifests)

    def _boot(self, name: str) -> AppFacts:
        manifest = files.manifest(name)
        if not manifest:
            raise StokerError(f"{name} was removed before its boot.")
        request = _request([name], self.script, manifest["time_limit"])
        return inspect_app(manifest["app"], request, self.inherited, manifest["inspect"])

    def _health(self, seen: Observation, name: str, signs: Signs) -> AppHealth | None:
        """The app as it is now, with what it answered when it was last booted. None while no answer holds."""
        manifest, facts, last = seen["manifests"][name], seen["apps"][name], self.boots.answer(name, signs)
        if (waited := self.boots.awaited_for(name, signs)) > LONGEST_WAIT + BOOTS * manifest["time_limit"]:
            return unchecked(name, LATE_BOOT.check(waited, Scope(name, name)))
        if not last:
            return None
        if not facts["boot"]:  # or else even the look at it has failed
            facts["boot"], facts["worker_boots"] = last.facts["boot"], last.facts["worker_boots"]
        health = health_of(seen, name)
        if last.next_fault == math.inf:
            last.next_fault = pacing.next_fault(health, manifest["app"]["max_wait"], last.time)
        return health


def _is_stopping() -> bool:
    return files.is_locked(SHUTDOWN_LOCK) or tasks.HALTED.exists()


def _request(names: list[str], script: str | None = None, limit: int = 0) -> Inspection:
    return {"apps": [], "installed": names, "releases": {}, "script": script, "time_limit": limit, "vitals": True}


def _monitored() -> dict[str, Manifest]:
    return {
        name: manifest for name, manifest in files.manifests().items() if is_monitored(manifest) or recent.is_wanted()
    }


def _faults(health: AppHealth, changing: set[tuple[str, str]], stopping: bool) -> list[Finding]:
    errors = [finding_of(each) for each in health["findings"] if each["severity"] == Severity.ERROR]
    return [
        each
        for each in without_backlogs_of_stoppages(errors, health["queues"])
        if not _is_expected(each, health, stopping or (health["name"], each.program) in changing)
    ]


def _is_expected(finding: Finding, health: AppHealth, changing: bool) -> bool:
    """A deploy that did not wait has left a worker to finish its job in the old release."""
    old = [row for row in health["processes"] if row["program"] == finding.program and row["old_release"]]
    return (changing and finding.id in ROLLOUT_EFFECTS) or (
        finding.id == "old-release" and all(row["leaving"] for row in old)
    )


def _is_to_be_followed(finding: Finding, seen: Observation) -> bool:
    """The follower has yet to see an edit in place, or waits for it to be complete."""
    if finding.id != "code-changed" or not seen["manifests"][finding.app]["app"]["follow_deploys"]:
        return False
    edited = cast(QueueBoot, seen["apps"][finding.app]["boot"])["code"]["changed"]
    return seen["time"] - edited < LONGEST_SCAN_GAP + QUIET


def _signs(seen: Observation, name: str) -> Signs:
    release, programs = seen["apps"][name]["release"], seen["manifests"][name]["programs"]
    own = [vitals for process, vitals in seen["vitals"].items() if paths.program_of_process(process) in programs]
    troubled = any(
        (not vitals["in_loop"] and vitals["crashes"]) or any(record["failed_polls"] for record in live_records(vitals))
        for vitals in own
    )
    times = [_changed(f"{release}/{file}") for file in paths.WATCHED_FILES]
    return Signs((release, times, fingerprint(seen["files"], name)), troubled)


def _changed(path: str) -> float | None:
    try:
        return os.stat(path).st_mtime
    except OSError:
        return None


def _write_metrics(health: AppHealth, counters: Counters) -> None:
    with contextlib.suppress(OSError), files.locked("config", wait=False):  # they may just have been switched off
        if (manifest := files.manifest(health["name"])) and manifest["metrics_dir"]:
            path = paths.metrics_file(manifest["metrics_dir"], health["name"])
            files.write(marked(path, exposition(health, counters, int(time.time()))))


if __name__ == "__main__":
    os.umask(0o022)
    Monitor().run()
