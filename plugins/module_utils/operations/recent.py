"""Each app's last health report, for a caller that cannot wait for a boot. It counts while nothing has changed."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path
from typing import Any, NamedTuple, TypedDict, cast

from ..host import saved_state
from ..host.cpu import CpuMeter
from ..host.procs import uptime
from ..host.records import RecordFolder, pid_of
from ..host.saved_state import Topic
from ..host.ticks import Ticker
from ..model import paths
from ..model.activity import ProcessState
from ..model.health import AppHealth, RunningJob
from ..model.lifecycle import IN_ATTEMPT, WorkerState
from ..model.manifest import Manifest
from ..model.record import overdue

LOOK_HOLDS_FOR = 20  # seconds: a round of the monitor, and its work
KEPT_UP_FOR = 600  # the monitor goes on for this long after a call, also for an app that needs it for nothing else
BOOT_HOLDS_FOR = 320  # likewise, its longest pause between two boots
PASSING = (ProcessState.STARTING, ProcessState.BACKOFF, ProcessState.EXITED)  # these end with no other sign


class Evidence(TypedDict):
    """Ages in seconds."""

    workers_seconds: int
    boot_seconds: int | None  # None: the app is not booted


class RecentHealth(AppHealth):
    """Each of its processes also has a `cpu_percent`."""

    evidence: Evidence


class Glance(NamedTuple):
    """What can be seen of an app at next to no cost."""

    time: float
    signs: str  # with others, an earlier report no longer counts
    jobs: dict[str, list[RunningJob]]  # by process


def recent_status(apps: dict[str, Manifest | None], only: list[str], fresh: bool) -> list[RecentHealth]:
    """`only` narrows it to some programs, for which there is no last report."""
    Ticker.STATUS.tell()
    glances = {name: glance(manifest) for name, manifest in apps.items() if manifest}
    found = {} if fresh or only else {name: last for name in glances if (last := _last(name, glances[name]))}
    if missing := [name for name in apps if name not in found]:
        meter, began = CpuMeter(), uptime()
        from .status import status  # loading this takes longer than all the rest

        report, cpu = status({"apps": missing, "named": True, "only": only})["apps"], meter.read()
        for health in report:
            manifest = apps[name := health["name"]]
            booted = began if manifest and manifest["inspect"] and health["release"] else None
            found[name] = _aged(with_cpu(health, cpu), uptime(), booted)
            if name in glances and not only:
                keep(with_cpu(health, cpu), glances[name], booted)
    return [found[name] for name in apps if name in found]


def is_wanted() -> bool:
    return Ticker.STATUS.has_told(within=KEPT_UP_FOR)


def glance(manifest: Manifest) -> Glance:
    app, now = manifest["app"], uptime()
    folder, release, pids = RecordFolder(app["name"]), os.path.realpath(app["path"]), set(os.listdir("/proc"))
    live = sorted(name for name in folder.names() if name.removesuffix(".slot") in pids)
    jobs: dict[str, list[RunningJob]] = {}
    troubled = []
    for pid in filter(None, map(pid_of, live)):
        if record := folder.record(pid):
            if record["state"] in IN_ATTEMPT:
                job: RunningJob = {"name": record["job"], "seconds": max(0, int(now - record["since"]))}
                jobs.setdefault(record["process"], []).append(job)
            troubled += [pid] * bool(
                record["failed_polls"] or record["state"] == WorkerState.WAITING or overdue(record, now)
            )
    files = [paths.manifest_file(app["name"]), paths.PROGRAMS, *(f"{release}/{name}" for name in paths.WATCHED_FILES)]
    files += [f"{paths.RUN}/{app['name']}.{topic}" for topic in (Topic.INCIDENTS, Topic.SILENCE, Topic.VERDICT)]
    is_watched = Ticker.WATCHDOG.has_told(within=LOOK_HOLDS_FOR / 2)
    return Glance(now, repr((release, live, troubled, is_watched, list(map(_changed, files)))), jobs)


def with_cpu(health: AppHealth, cpu: dict[int, int]) -> AppHealth:
    rows: list[Any] = [{**row, "cpu_percent": cpu.get(row["pid"] or 0)} for row in health["processes"]]
    return {**health, "processes": rows}


def keep(health: AppHealth, before: Glance, booted: float | None) -> None:
    """`before` was taken before the look. An earlier boot does not overrule the fault that a later one has found."""
    last = saved_state.load(health["name"], Topic.HEALTH)
    overrules = last and health["healthy"] and not last["health"]["healthy"] and (last["booted"] or 0) > (booted or 0)
    if not overrules and not any(row["state"] in PASSING for row in health["processes"]):
        kept = {"health": health, "signs": before.signs, "looked": before.time, "booted": booted}
        saved_state.save(health["name"], Topic.HEALTH, kept)


def _last(app: str, now: Glance) -> RecentHealth | None:
    last = saved_state.load(app, Topic.HEALTH)
    if not last or last["signs"] != now.signs or abs(now.time - last["looked"]) > LOOK_HOLDS_FOR:
        return None
    if last["booted"] and now.time - last["booted"] > BOOT_HOLDS_FOR:
        return None
    for row in last["health"]["processes"]:
        row["jobs"] = now.jobs.get(row["name"], [])
    return _aged(last["health"], last["looked"], last["booted"])


def _aged(health: AppHealth, looked: float, booted: float | None) -> RecentHealth:
    now = uptime()
    ages = {"workers_seconds": int(now - looked), "boot_seconds": None if booted is None else int(now - booted)}
    return cast(RecentHealth, {**health, "evidence": ages})


def _changed(path: str) -> int | None:
    with contextlib.suppress(OSError):
        return Path(path).stat().st_mtime_ns
    return None
