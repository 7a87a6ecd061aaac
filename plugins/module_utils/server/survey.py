"""Inspection: everything that a plan needs from a server, read in one go and without a change."""

from __future__ import annotations

import glob
import json
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, cast

from .. import layout
from ..health import layout as metrics
from ..health.model import Observation
from ..model import (
    App,
    AppFacts,
    Boot,
    ForeignProgram,
    FoundFile,
    Inspection,
    Manifest,
    StokerError,
    SupervisorFacts,
    Survey,
)
from . import accounts, files, journal, system
from .boot import Runtime, find_php
from .config import Config, Section, load
from .daemon import Daemon
from .vitals import vitals

CRONTABS = ("/etc/crontab", f"{layout.CRON}/*", "/var/spool/cron/crontabs/*")


def survey(request: Inspection) -> Survey:
    """With `vitals` in the request, the answer is an Observation."""
    return observe(request) if request.get("vitals") else _survey(request)[0]


def observe(request: Inspection) -> Observation:
    found, config = _survey(request)
    ours = {layout.program_of(path) for path, file in found["files"].items() if file["app"] in found["apps"]}
    processes = [
        process for process in found["supervisor"]["processes"] if layout.program_of_group(process["group"]) in ours
    ]
    return {**found, "vitals": vitals(processes, config) if config else {}}


def found_files() -> dict[str, FoundFile]:
    """The files in the collection's places, and the metrics. The text of what nobody reads in a diff is left out."""
    found = {file["path"]: files.described(file) for file in files.everything()}
    outputs = filter(None, (files.read(target.output) for target in metrics.targets(found).values()))
    found.update({file["path"]: {**files.described(file), "text": ""} for file in outputs})
    return {path: {**file, "text": ""} if path.startswith(f"{metrics.CODE}/") else file for path, file in found.items()}


def _survey(request: Inspection) -> tuple[Survey, Config | None]:
    name, supported = system.release()
    packages = system.installed() if supported else []
    services, unit_stale = system.services() if supported else ({}, False)
    config = load() if "supervisor" in packages else None
    found = found_files()
    names = sorted({file["app"] for file in found.values() if file["app"]})
    manifests = {name: manifest for name in names if (manifest := files.manifest(name))}
    installed = [manifests[name] for name in request["installed"] if name in manifests]
    apps = [(app, True) for app in request["apps"]] + [(manifest["app"], manifest["inspect"]) for manifest in installed]
    inherited = config.environment if config else {"PATH": layout.PATH}
    with ThreadPoolExecutor(system.cores() + 1) as pool:
        facts = {app["name"]: pool.submit(inspect_app, app, request, inherited, boot) for app, boot in apps}
        supervisor = supervisor_facts(config)
    return {
        "system": name,
        "supported": supported,
        "systemd": system.has_systemd(),
        "unit_stale": unit_stale,
        "cores": system.cores(),
        "memory": system.memory(),
        "packages": packages,
        "services": services,
        "files": found,
        "manifests": {name: blanked(manifest) for name, manifest in manifests.items()},
        "unfinished": journal.unfinished(),
        "supervisor": supervisor,
        "apps": {name: future.result() for name, future in facts.items()},
    }, config


def blanked(manifest: Manifest) -> Manifest:
    copy: Manifest = json.loads(json.dumps(manifest))
    for environment in [copy["app"]["environment"], *(worker["environment"] for worker in copy["app"]["workers"])]:
        environment.update(dict.fromkeys(environment, layout.HIDDEN))
    return copy


def supervisor_facts(config: Config | None) -> SupervisorFacts:
    facts: SupervisorFacts = {
        "includes_ours": not config or config.includes(layout.program_file("app-worker")),
        "broken": config.broken if config else [],
        "foreign": [],
        "stale": [],
        "processes": [],
        "descriptors": None,
    }
    if not config:
        return facts
    facts["foreign"] = [foreign(section) for section in config.foreign]
    daemon = Daemon(config)
    if daemon.answers():
        facts["processes"], facts["descriptors"] = daemon.processes(), daemon.descriptors()
        try:
            facts["stale"] = sorted(daemon.reread())
        except StokerError as error:
            facts["broken"] = facts["broken"] or [{"file": layout.SUPERVISOR_CONF, "problem": str(error)}]
    return facts


def foreign(section: Section) -> ForeignProgram:
    release = os.path.realpath(call.app) if (call := section.invocation()) else None
    return {
        "name": section.name,
        "group": section.group,
        "file": section.file,
        "line": section.line,
        "release": release,
    }


def runtime(app: App, release: str, inherited: dict[str, str], own: dict[str, str] | None = None) -> Runtime | None:
    """How this app's workers run, if they can."""
    who, php = accounts.account(app["user"]), find_php(app["php"])
    if not who or who["uid"] == 0 or not php or not os.path.isfile(f"{release}/artisan"):
        return None
    environment = {**inherited, "HOME": who["home"], "USER": app["user"], **app["environment"], **(own or {})}
    return Runtime([php], release, who, environment)


def inspect_app(app: App, request: Inspection, inherited: dict[str, str], may_boot: bool) -> AppFacts:
    release = os.path.realpath(request["releases"].get(app["name"], app["path"]))
    who, storage, log = accounts.account(app["user"]), f"{release}/storage", layout.scheduler_log(app)
    facts: AppFacts = {
        "deployed": os.path.isfile(f"{release}/artisan"),
        "release": release,
        "linked": _through_a_release_link(app["path"]) or app["name"] in request["releases"],
        "account": who,
        "storage_owner": accounts.user_name(os.stat(storage).st_uid) if os.path.exists(storage) else None,
        "php": find_php(app["php"]),
        "logs": accounts.log_folder(app["log_dir"], who, app["path"]),
        "scheduler_log": bool(who and os.path.exists(log) and os.stat(log).st_uid == who["uid"]),
        "foreign_cron": foreign_cron(app["path"]) if app["scheduler"] else [],
        "boot": {},
        "worker_boots": {},
    }
    script = request["script"]
    if not script or not may_boot:
        return facts
    groups: dict[str, list[Any]] = {"{}": []}
    for worker in app["workers"]:
        groups.setdefault(json.dumps(worker["environment"], sort_keys=True), []).append(worker)
    for environment, workers in groups.items():
        own = json.loads(environment)
        php = runtime(app, release, inherited, own)
        if php:
            asked = {
                "workers": [{"connection": worker["connection"], "queue": worker["queue"]} for worker in workers],
                "horizon": bool(app["horizon"]) and not own,
                "jobs": not own,
            }
            boot = cast(Boot, php.inspect(script, asked, request["time_limit"]))
            if own:
                facts["worker_boots"].update({worker["name"]: boot for worker in workers})
            else:
                facts["boot"] = boot
    return facts


def _through_a_release_link(path: str) -> bool:
    """The path is a link, or lies below one called current, as in a monorepo."""
    return os.path.islink(path) or any(up.name == "current" and up.is_symlink() for up in Path(path).parents)


def foreign_cron(path: str) -> list[str]:
    """The hand-written cron lines that run the scheduler of the app at `path`."""
    line = re.compile(rf"\s*[^#\s].*{re.escape(path)}(/artisan|/?[\s;'\"&]).*schedule:run")
    tables = filter(None, (files.read(table) for pattern in CRONTABS for table in sorted(glob.glob(pattern))))
    return [
        f"{table['path']}, line {number}"
        for table in tables
        for number, text in enumerate(table["text"].split("\n"), 1)
        if line.match(text)
    ]
