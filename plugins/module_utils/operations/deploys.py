"""Narrow a deploy's restart to the processes that are not in the new version yet, so that none is replaced twice."""

from __future__ import annotations

import time
from typing import cast

from ..host import verdicts, versions
from ..host.observer import Observer
from ..model import paths
from ..model.activity import Process, ProcessState
from ..model.app import App
from ..model.change import AppChange
from ..model.errors import StokerError
from ..model.following import Caller, Version, after_pass, awaits_hook, is_outdated, is_same
from ..model.program import DesiredState
from ..model.survey import Survey


def narrowed(change: AppChange, app: App, survey: Survey, followed: str | None) -> AppChange:
    """The release has passed validation. `followed`: the one that the follower means; None: a hook asks."""
    if followed not in (None, change["release"]):
        raise StokerError("The link has moved on.")
    caller = Caller.FOLLOWER if followed else Caller.HOOK
    verdict, version = verdicts.load(app), versions.read(cast(str, change["release"]))
    if (known := verdict["passed"]) and is_same(known, version):
        version = known  # a folder may have got a later date since
    processes, updates = processes_of(app, survey["supervisor"]["processes"]), change["updates"]
    if caller == Caller.FOLLOWER:  # Launchers need not wait until this change has its turn.
        verdicts.update(app, lambda last: after_pass(last, version, versions.moved_at(app["path"])))
        left = set() if verdict["unfinished"] else _stopped_by_hand(app, survey, processes)
        updates = {name: update for name, update in updates.items() if name not in left}
    is_narrow = caller == Caller.FOLLOWER or awaits_hook(verdict, version, time.time())
    outdated = _outdated(processes, version) if is_narrow else None
    return {**change, "updates": updates, "deploy": {"version": version, "caller": caller, "outdated": outdated}}


def spared(changes: list[AppChange], restarted: list[str]) -> list[str]:
    """A note on each app of which a hook leaves programs as they are."""
    notes = []
    for change in changes:
        running = [name for name, update in change["updates"].items() if update["state"] == DesiredState.RUNNING]
        if change["deploy"] and (names := [name for name in running if name not in restarted]):
            notes.append(f"{', '.join(names)} had already followed this deploy. To restart them anyway, run this again")
    return notes


def processes_of(app: App, processes: list[Process]) -> list[Process]:
    names = paths.program_names(app)
    return [process for process in processes if paths.program_of_group(process["group"]) in names]


def _outdated(processes: list[Process], version: Version) -> list[int]:
    now, observer = time.time(), Observer()
    return [each["pid"] for each in processes if is_outdated(observer.activity(each), version, now)]


def _stopped_by_hand(app: App, survey: Survey, processes: list[Process]) -> set[str]:
    """With supervisorctl, as a deploy script may do for its migrations."""
    states: dict[str, set[ProcessState]] = {}
    for process in processes:
        states.setdefault(paths.program_of_group(process["group"]), set()).add(process["state"])
    specs = survey["manifests"][app["name"]]["programs"]
    return {
        name
        for name, own in states.items()
        if own <= {ProcessState.STOPPED, ProcessState.STOPPING} and specs[name]["state"] == DesiredState.RUNNING
    }
