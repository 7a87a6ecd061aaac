"""The distinct ways in which programs run an app, each booted once and never as root."""

from __future__ import annotations

import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple, cast

from ..host import accounts, resources
from ..host.php import Runtime, find_php
from ..model import paths
from ..model.app import App
from ..model.arguments import Arguments
from ..model.audit import AuditRequest, Installation, Variable
from ..model.boot import Boot
from ..model.invocation import SCHEDULERS, Invocation
from ..model.survey import Inspection
from .apps import inspect_app

NEVER_SECRET = ("APP_ENV", "QUEUE_CONNECTION", "TZ", "LANG", "LC_ALL", "PATH")
IDENTITY = ("HOME", "USER")


class Key(NamedTuple):
    path: str
    user: str | None
    php: str
    php_options: tuple[str, ...]
    environment: tuple[tuple[str, str], ...]
    env_option: str | None
    horizon_environment: str | None
    may_boot: bool
    php_ini: tuple[tuple[str, str], ...] = ()
    inherited: tuple[tuple[str, str], ...] = ()  # from Supervisor


@dataclass
class Use:
    index: int
    workers: list[Arguments]
    horizon: bool = False
    daemons: list[str] = field(default_factory=list)


@cache
def owner(path: str) -> str | None:
    """The account that stands in for root: that of the app's storage, or else of its code."""
    for place in filter(os.path.exists, (f"{path}/storage", f"{path}/artisan")):
        name = accounts.user_name(os.stat(place).st_uid)
        if (who := accounts.account(name)) and who["uid"]:
            return name
    return None


def current_link(path: str) -> str | None:
    """For a path into one of an app's releases, the same path through the link that deploys move."""
    found = re.fullmatch(r"(.*)/releases/[^/]+(/.*)?", path)
    return f"{found[1]}/current{found[2] or ''}" if found and os.path.islink(f"{found[1]}/current") else None


def key_of(call: Invocation, user: str, environment: dict[str, str], arguments: Arguments) -> Key:
    return Key(
        call.app,
        owner(call.app) if is_root(user) else user,
        call.php,
        tuple(call.php_options),
        tuple(sorted(environment.items())),
        arguments["options"].get("env"),
        arguments["options"].get("environment"),
        may_boot=True,
    )


@cache
def is_root(user: str) -> bool:
    return (who := accounts.account(user)) is not None and who["uid"] == 0


class Installations:
    def __init__(self, request: AuditRequest) -> None:
        self.request = request
        self.inspected: dict[Key, Installation] = {}
        self.schedules: dict[Key, Any] = {}  # as each app told it, with any secrets
        self.uses: dict[Key, Use] = {}
        self.variants: dict[str, dict[str, int]] = {}

    def add(self, key: Key, call: Invocation, arguments: Arguments) -> int:
        use = self.uses.setdefault(key, Use(len(self.uses), []))
        if call.is_daemon:
            use.daemons.append(call.command)
        elif call.command == "horizon":
            use.horizon = True
        elif call.command not in SCHEDULERS:
            use.workers.append(arguments)
        for name, value in key.environment:
            values = self.variants.setdefault(name, {})
            values.setdefault(value, len(values))
        return use.index

    def inspect(self) -> list[Installation]:
        """All of them, in the order of their indexes. Only those added since the last call are booted."""
        new = [key for key in self.uses if key not in self.inspected]
        with ThreadPoolExecutor(resources.cores() + 1) as pool:
            self.inspected.update(zip(new, pool.map(self._inspect, new), strict=True))
        return list(self.inspected.values())

    def _inspect(self, key: Key) -> Installation:
        environment = {"PATH": paths.PATH, **dict(key.inherited), **dict(key.environment)}
        php = shutil.which(key.php, path=environment["PATH"])
        app: App = {**self.request["blank"], "path": key.path, "user": key.user or "root"}
        unbooted: Inspection = {"apps": [], "installed": [], "releases": {}, "script": None, "time_limit": 0}
        facts = inspect_app(app, unbooted, {}, False)
        facts["php"] = php
        facts["logs"].update({"writable_at": None, "readable": True})  # each program's own logs are looked at
        who, script = facts["account"], self.request["script"]
        if script and key.may_boot and php and facts["deployed"] and who and who["uid"]:
            runtime = Runtime([php, *key.php_options], facts["release"], who, environment, dict(key.php_ini))
            answer = runtime.inspect(script, self._question(key), self.request["time_limit"])
            self.schedules[key] = answer.pop("scheduled_workers", None)
            facts["boot"] = cast(Boot, answer)
        current = current_link(key.path)
        return {
            "path": key.path,
            "current": current,
            "folder": os.path.realpath(current or key.path),
            "user": key.user,
            "php": php if php and php != find_php(key.php) else key.php,
            "environment": self._variables(key),
            "facts": facts,
        }

    def _question(self, key: Key) -> dict[str, object]:
        use = self.uses[key]
        polled = dict.fromkeys((worker["connection"], worker["options"].get("queue")) for worker in use.workers)
        return {
            "argv": ["queue:work", *([f"--env={key.env_option}"] if key.env_option else [])],
            "workers": [{"connection": name, "queue": queue.split(",") if queue else None} for name, queue in polled],
            "horizon": use.horizon,
            "horizon_environment": key.horizon_environment,
            "daemons": use.daemons,
            "jobs": True,
            "schedule": True,
        }

    def _variables(self, key: Key) -> dict[str, Variable]:
        return {
            name: {"value": value if name in NEVER_SECRET else None, "variant": self.variants[name][value]}
            for name, value in key.environment
            if name not in IDENTITY
        }
