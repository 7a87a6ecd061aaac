"""Inspection: everything that a plan needs from a server, read in one go and without a change."""

from __future__ import annotations

import os
import time
from concurrent.futures import ThreadPoolExecutor
from typing import cast

from ..host import (
    edits,
    files,
    incidents,
    notices,
    other_supervisors,
    packages,
    resources,
    rollouts,
    saved_state,
    services,
    supervisor_log,
    system,
    tasks,
    verdicts,
)
from ..host.config import Config, Section, load
from ..host.observer import Observer
from ..host.php import release_at
from ..host.prepare import is_unprepared
from ..host.records import RecordFolder
from ..host.saved_state import Topic
from ..host.supervisor_log import Endings
from ..host.supervisord import Supervisord
from ..host.ticks import Ticker
from ..model import paths
from ..model.activity import DAEMON_AGE, Activity, Process
from ..model.delivery import SENDER
from ..model.errors import StokerError
from ..model.file import FoundFile
from ..model.health import Observation, Vitals
from ..model.invocation import arguments_digest
from ..model.launcher import LauncherOptions
from ..model.lifecycle import SlotState
from ..model.manifest import Manifest, without_secrets
from ..model.survey import ForeignDaemon, ForeignProgram, Inspection, SupervisorFacts, Survey
from .apps import inspect_app
from .unmanaged import unmanaged_workers, worker_starts

CLOSING_TAKES = 20  # seconds, after which a dead attempt that is still open is a fault
ANSWERS_WITHIN = 10  # seconds. A frozen supervisord must not hold up the checks.
MOST_ENDINGS = 10


def survey(request: Inspection) -> Survey:
    """With `vitals` in the request, the answer is an Observation."""
    return (observe(request) if request.get("vitals") else _survey(request))[0]


def observe(request: Inspection) -> tuple[Observation, dict[str, str]]:
    """With the environment that programs inherit, which must stay on the server."""
    found, config = _survey({**request, "vitals": True})
    ours = {name for app in found["apps"] for name in found["manifests"][app]["programs"]}
    processes = [each for each in found["supervisor"]["processes"] if paths.program_of_group(each["group"]) in ours]
    ended = supervisor_log.endings(supervisor_log.read(config), time.time()) if config else {}
    observer, vitals = Observer(), {}
    for process in processes:
        own = ended.get(process["name"], Endings())
        recent = {"crashes": own.crashes[-MOST_ENDINGS:], "exits": own.exits[-MOST_ENDINGS:]}
        vitals[process["name"]] = cast(Vitals, {**observer.activity(process), **recent})
    written = {app for app, program in rollouts.under_way() if program == rollouts.SERVICES}
    happened = {name: incidents.read(name) for name in found["apps"]}
    unclosed = {name: list(RecordFolder(name).unclosed(CLOSING_TAKES).values()) for name in found["apps"]}
    unread = {name: RecordFolder(name).unread_for() for name in found["apps"]}
    settled = (name for name in found["apps"] if name not in found["unfinished"] and name not in written)
    return {
        **found,
        "full_records": [name for name in found["apps"] if RecordFolder(name).was_full()],
        "edits": {path: keys for name in settled for path, keys in edits.of(name).items()},
        "watchdog_silence": Ticker.WATCHDOG.silence(),
        "monitor_silence": Ticker.MONITOR.silence(),
        "unread": unread,
        "timetables": {name: known for name in found["apps"] if (known := tasks.timetable(name))},
        "verdicts": {name: verdicts.load(found["manifests"][name]["app"]) for name in found["apps"]},
        "undelivered": list(saved_state.load_or_empty(SENDER, Topic.UNDELIVERED).values()),
        "silenced": {name: notices.silenced_until(name) for name in found["apps"]},
        "time": time.time(),
        "vitals": vitals,
        "incidents": happened,
        "unclosed": unclosed,
    }, _inherited(config)


def _inherited(config: Config | None) -> dict[str, str]:
    return config.environment if config else {"PATH": paths.PATH}


def found_files(manifests: dict[str, Manifest]) -> dict[str, FoundFile]:
    """The files where the collection writes, and the metrics. The text of what nobody reads in a diff is left out."""
    outputs = [paths.metrics_file(each["metrics_dir"], name) for name, each in manifests.items() if each["metrics_dir"]]
    found = {
        file["path"]: files.described(file) for file in [*files.everything(), *filter(None, map(files.read, outputs))]
    }
    return {
        path: {**file, "text": ""} if paths.is_code(path) or path in outputs else file for path, file in found.items()
    }


def _survey(request: Inspection) -> tuple[Survey, Config | None]:
    name, supported = system.release()
    present = packages.installed() if supported else []
    config = load() if "supervisor" in present else None
    manifests = files.manifests()
    installed = [manifests[name] for name in request["installed"] if name in manifests]
    boots = [(app, True) for app in request["apps"]] + [(each["app"], each["inspect"]) for each in installed]
    apps = [app for app, _ in boots]
    inherited = _inherited(config)
    threads = max(1, len(boots) if request["script"] else 0)  # host/cores.py has the boots take turns
    with ThreadPoolExecutor(threads) as pool:  # the rest is read while the apps boot
        facts = {app["name"]: pool.submit(inspect_app, app, request, inherited, boot) for app, boot in boots}
        states, unit_stale = services.states() if supported else ({}, False)
        found = found_files(manifests)
        changed_meanwhile = files.manifests() != manifests  # a later change shows in the files' fingerprint
        supervisor, on_host = supervisor_facts(config, request.get("vitals", False)), worker_starts(apps, request)
    if changed_meanwhile:
        return _survey(request)
    inspected = {name: future.result() for name, future in facts.items()}
    supervisor["unverified"] = _unverified(supervisor["processes"])
    lost_state = {app: saved_state.damaged(app) for app in files.provisioned()}
    damaged = {
        app: [paths.manifest_file(app)] * files.has_damaged_manifest(app) + own for app, own in lost_state.items()
    }
    return {
        "system": name,
        "supported": supported,
        "systemd": system.has_systemd(),
        "unit_stale": unit_stale,
        "cores": resources.cores(),
        "memory": resources.memory(),
        "packages": present,
        "services": states,
        "files": found,
        "manifests": {name: without_secrets(manifest) for name, manifest in manifests.items()},
        "deployed_at": {name: at for name, each in manifests.items() if (at := release_at(each["app"]["path"]))},
        "unfinished": files.unfinished(),
        "unprepared": [name for name, manifest in manifests.items() if is_unprepared(manifest) or lost_state.get(name)],
        "damaged": {app: own for app, own in damaged.items() if own},
        "supervisor": supervisor,
        "unmanaged": unmanaged_workers(apps, on_host, inspected, request),
        "apps": inspected,
    }, config


def supervisor_facts(config: Config | None, is_urgent: bool) -> SupervisorFacts:
    facts: SupervisorFacts = {
        "includes_ours": not config or config.includes(paths.program_file("app-worker")),
        "broken": config.broken if config else [],
        "foreign": [],
        "stale": [],
        "processes": [],
        "unverified": [],
        "descriptors": None,
        "others": [],
    }
    if not config:
        return {**facts, "others": other_supervisors.signs(packaged=False)}
    facts["foreign"] = [foreign(section) for section in config.foreign]
    supervisord = Supervisord(config)
    if supervisord.answers(within=ANSWERS_WITHIN if is_urgent else None):
        facts["processes"], facts["descriptors"] = supervisord.processes(), supervisord.descriptors()
        try:
            facts["stale"] = sorted(supervisord.reread())
        except StokerError as error:
            facts["broken"] = facts["broken"] or [{"file": paths.SUPERVISOR_CONF, "problem": str(error)}]
    else:
        facts["others"] = other_supervisors.signs(packaged=True)
    return facts


def _unverified(processes: list[Process]) -> list[str]:
    observer = Observer()
    launchers = ((process, observer.launcher(process)) for process in processes)
    return sorted(
        {
            paths.replaced_by(each["group"])
            for each, options in launchers
            if options and not _works(observer.activity(each), options)
        }
    )


def _works(activity: Activity, launcher: LauncherOptions) -> bool:
    if activity["slot"] == SlotState.STANDING_BY:
        return True
    if launcher.daemon:
        return (activity["uptime"] or 0) >= DAEMON_AGE
    return any(each["record"]["ready"] if each["record"] else each["in_loop"] for each in activity["workers"])


def foreign(section: Section) -> ForeignProgram:
    release = os.path.realpath(call.app) if (call := section.invocation()) else None
    daemon: ForeignDaemon | None = None
    if call and call.is_daemon:
        daemon = {"command": call.command, "arguments": arguments_digest(call.arguments)}
    return {
        "name": section.name,
        "group": section.group,
        "file": section.file,
        "line": section.line,
        "release": release,
        "daemon": daemon,
    }
