"""For validation: the workers of each app that a unit, a crontab or the app's schedule starts."""

from __future__ import annotations

import os
import re
from typing import Any, cast

from ..host.php import runtime
from ..model.app import App
from ..model.arguments import read_arguments
from ..model.boot import Boot
from ..model.invocation import mentions_worker
from ..model.survey import AppFacts, Inspection
from ..model.unmanaged import UnmanagedWorker
from . import starts
from .starts import Start

NEUTRAL = ("PATH", "HOME", "USER", "LANG", "LC_ALL", "TZ")  # variables that change no queue setting


def worker_starts(apps: list[App], request: Inspection) -> list[Start]:
    return starts.on_host(mentions_worker) if apps and not (request.get("vitals") or request.get("alone")) else []


def unmanaged_workers(
    apps: list[App], on_host: list[Start], facts: dict[str, AppFacts], request: Inspection
) -> dict[str, list[UnmanagedWorker]]:
    """This takes the schedule out of each boot, as its commands may hold secrets."""
    found = {}
    for app in apps:
        own = facts[app["name"]]
        schedule = cast("dict[str, Any]", own["boot"]).pop("scheduled_workers", None)
        found[app["name"]] = [
            _described(start, app, own, request)
            for start in [*on_host, *starts.in_schedule(schedule, app["path"], app["user"])]
            if not start.is_scheduler and _serves(start, app)
        ]
    return found


def _any_release(path: str) -> str:
    return re.sub(r"^(.*/releases/)[^/]+", r"\1*", os.path.realpath(path))


def _serves(start: Start, app: App) -> bool:
    if start.call:
        return _any_release(start.call.app) == _any_release(app["path"])
    return bool(re.search(rf"{re.escape(app['path'])}(?![\w.-])", f"{start.directory} {start.text}"))


def _described(start: Start, app: App, facts: AppFacts, request: Inspection) -> UnmanagedWorker:
    call = start.call
    arguments = read_arguments(call.arguments if call else [], not call or call.command != "horizon")
    chosen = {name: arguments["options"].get(name) for name in ("env", "environment")}
    differs = any(chosen.values()) or any(name not in NEUTRAL for name in start.environment)
    boot: Boot | None = None
    if start.unit and start.unit["unread"]:
        boot = {}
    elif call and differs:
        boot = _boot(start, app, facts, request, chosen)
    return {
        "manager": start.manager,
        "name": start.name,
        "location": start.location,
        "command": call.command if call else None,
        "arguments": arguments,
        "unit": start.unit,
        "boot": boot,
    }


def _boot(start: Start, app: App, facts: AppFacts, request: Inspection, chosen: dict[str, str | None]) -> Boot:
    """As the worker's own user, whose environment it is. The app's user stands in for root."""
    user = app["user"] if start.user == "root" else start.user
    php = runtime({**app, "user": user, "environment": {}}, facts["release"], {}, start.environment)
    if not php or not request["script"] or not facts["boot"]:
        return {}
    asked = {
        "argv": ["queue:work", *([f"--env={chosen['env']}"] if chosen["env"] else [])],
        "workers": [],
        "horizon": False,
        "horizon_environment": chosen["environment"],
        "jobs": False,
    }
    return cast(Boot, php.inspect(request["script"], asked, request["time_limit"]))
