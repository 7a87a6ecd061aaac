"""Inspect one app: its folder, its user and its logs, and what it says of itself once booted."""

from __future__ import annotations

import glob
import json
import os
import re
import time
from pathlib import Path
from typing import Any, cast

from ..host import accounts, files, masking, saved_state, space
from ..host.php import Runtime, find_php, runtime
from ..host.saved_state import Topic
from ..model import paths
from ..model.app import App, Worker, php_ini_of, programs_by_name
from ..model.boot import Boot
from ..model.errors import cause_of
from ..model.survey import AppFacts, Inspection
from ..model.tallies import current, nothing_measured
from ..model.text import plain
from ..rules.checks import check_app, check_flow
from ..rules.queue_rules import Flow
from ..rules.resolve import resolve
from ..rules.sizing import memory_needed
from ..rules.store_rules import NEIGHBOURS
from .last_look import LastLook
from .unfinished import missing_packages

CRONTABS = ("/etc/crontab", f"{paths.CRON}/*", "/var/spool/cron/crontabs/*")
SHARED_PLACES = (paths.STATE, "/run", "/tmp")
# How many waiting jobs are read for their classes, and in how many seconds at most.
QUICK_READING, THOROUGH_READING = (1000, 0.1), (100_000, 4.0)


def _changed_environment(app: App) -> dict[str, list[str]]:
    """Only the server has both the old values and the new."""
    manifest = files.manifest(app["name"]) if programs_by_name(app) else None
    if not manifest:
        return {}
    old, new = _environments(manifest["app"]), _environments(app)
    return {
        program: sorted(
            name for name in {*old[program], *new[program]} if old[program].get(name) != new[program].get(name)
        )
        for program in old.keys() & new.keys()
    }


def _environments(app: App) -> dict[str, dict[str, str]]:
    declared: dict[str, Any] = programs_by_name(app)
    return {
        paths.program_name(app, name): {**app["environment"], **own.get("environment", {})}
        for name, own in declared.items()
    }


def inspect_app(app: App, request: Inspection, inherited: dict[str, str], may_boot: bool) -> AppFacts:
    """Whatever goes wrong is this app's failure alone, and becomes the error of its boot."""
    facts: AppFacts = {
        "deployed": True,
        "release": app["path"],
        "linked": False,
        "upcoming": False,
        "account": accounts.account(app["user"]),
        "storage_owner": None,
        "php": find_php(app["php"]),
        "logs": {"writable_at": None, "readable": True, "ours": True, "ready": True},
        "scheduler_log": False,
        "missing_packages": 0,
        "foreign_cron": [],
        "full_disks": [],
        "changed_environment": {},
        "measured": None,
        "boot": {},
        "worker_boots": {},
    }
    try:
        _look(app, facts, request)
        if request["script"] and may_boot:
            last = LastLook(app["name"], app) if request.get("vitals") else None
            _boot(app, facts, request, inherited, last.question() if last else {"schedule": True})
            if last:
                last.complete(facts)
            _try_answer(app, facts)
    except Exception as error:
        facts["boot"], facts["worker_boots"] = {"error": cause_of(error), "check_failed": True}, {}
        facts["measured"] = nothing_measured()
    return facts


def _look(app: App, facts: AppFacts, request: Inspection) -> None:
    release = facts["release"] = os.path.realpath(request["releases"].get(app["name"], app["path"]))
    who, storage, log = facts["account"], f"{release}/storage", paths.scheduler_log(app)
    facts["deployed"] = os.path.isfile(f"{release}/artisan")
    facts["linked"] = _through_a_release_link(app["path"]) or app["name"] in request["releases"]
    facts["upcoming"] = app["name"] in request["releases"] and release != os.path.realpath(app["path"])
    facts["storage_owner"] = accounts.user_name(os.stat(storage).st_uid) if os.path.exists(storage) else None
    facts["logs"] = accounts.log_folder(app["log_dir"], who, app["path"])
    facts["scheduler_log"] = bool(who and os.path.exists(log) and os.stat(log).st_uid == who["uid"])
    facts["missing_packages"] = 0 if request.get("vitals") else missing_packages(release)
    facts["foreign_cron"] = foreign_cron(app["path"]) if app["scheduler"] else []
    facts["full_disks"] = space.full_disks([release, storage, f"{storage}/logs", app["log_dir"], *SHARED_PLACES])
    facts["changed_environment"] = {} if request.get("vitals") else _changed_environment(app)
    facts["measured"] = current(saved_state.load(app["name"], Topic.MEASURED), time.time())


def _try_answer(app: App, facts: AppFacts) -> None:
    """An app can answer anything. What the rules cannot read fails here, and not among all the apps of a run."""
    resolved = resolve(app, facts, margin=0)
    check_app(resolved)
    check_flow(Flow(resolved))
    memory_needed(resolved.programs)
    sorted(key for pool in resolved.pools for key in pool.queue_keys)
    list(NEIGHBOURS.check([resolved, resolved], resolved.scope))


def _boot(app: App, facts: AppFacts, request: Inspection, inherited: dict[str, str], more: dict[str, Any]) -> None:
    """Once as Horizon or a plain worker runs, and once more for each other environment or php_ini of a worker."""
    main = json.dumps([{}, php_ini_of(app, app["horizon"])], sort_keys=True)
    ways: dict[str, list[Worker]] = {main: []}
    for worker in app["workers"]:
        ways.setdefault(json.dumps([worker["environment"], php_ini_of(app, worker)], sort_keys=True), []).append(worker)
    payloads = THOROUGH_READING if request.get("thorough") else QUICK_READING
    for way, workers in ways.items():
        if not (php := runtime(app, facts["release"], inherited, *json.loads(way))):
            return
        asked = {
            "workers": [{"connection": worker["connection"], "queue": worker["queue"]} for worker in workers],
            "horizon": bool(app["horizon"]) and way == main,
            "jobs": way == main,
            "tasks": app["scheduler"] and way == main,
            "payloads": None if request.get("vitals") else payloads,
            **({**more, "daemons": [daemon["command"][0] for daemon in app["daemons"]]} if way == main else {}),
        }
        boot = _unreachable(php, app) or cast(Boot, php.inspect(request["script"] or "", asked, request["time_limit"]))
        if way == main:
            facts["boot"], hidden = boot, masking.secrets(app) if boot.get("tasks") else []
            for task in boot.get("tasks", {}).values():
                task["name"] = plain(masking.scrub(task["name"], hidden))
        else:
            facts["worker_boots"].update({worker["name"]: boot for worker in workers})


def _unreachable(php: Runtime, app: App) -> Boot | None:
    closed = accounts.closed_folder(php.account, app["path"], php.release)
    return {"error": f"that user cannot enter {closed['path']}", "closed": closed} if closed else None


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
