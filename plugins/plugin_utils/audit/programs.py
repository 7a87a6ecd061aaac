"""Turn the programs that a server has into what `validate` checks, with the implicit defaults filled in."""

from __future__ import annotations

import copy
from dataclasses import replace
from functools import cache
from typing import cast

from ...module_utils.model import paths
from ...module_utils.model.app import App, AppDaemon, Horizon, Worker
from ...module_utils.model.audit import Discovery, FoundProgram
from ...module_utils.model.unmanaged import Manager
from ...module_utils.rules.audited_program import AuditedProgram
from ...module_utils.rules.ordering import Seconds
from ...module_utils.rules.resolve import LARAVEL_TIMEOUT, Program, resolve, share_database_queues
from ...module_utils.rules.unmanaged_rules import stop_limit
from ..variables.settings import read_settings


@cache
def _blank() -> App:
    daemon = {"name": "daemon", "command": "daemon"}
    entry = {"name": "app", "path": "/app", "horizon": True, "workers": [{}], "daemons": [daemon]}
    return read_settings({"queue_workers_apps": [entry]}).apps[0]


def default_worker() -> Worker:
    return _blank()["workers"][0]


def default_daemon() -> AppDaemon:
    return _blank()["daemons"][0]


def blank_app() -> App:
    return {**copy.deepcopy(_blank()), "workers": [], "horizon": None, "daemons": []}


def worker_of(found: FoundProgram) -> Worker:
    """The settings that the command line comes to."""
    options, declared = found["arguments"]["options"], found["declared"]

    def whole(name: str, default: int = 0) -> int:
        return int(float(options.get(name, default)))

    return {
        **default_worker(),
        "name": found["name"],
        "connection": found["arguments"]["connection"],
        "queue": options["queue"].split(",") if options.get("queue") else None,
        "processes": declared["processes"] if declared and declared["processes"] is not None else found["processes"],
        "timeout": whole("timeout", LARAVEL_TIMEOUT),
        "longest_job": declared["longest_job"] if declared else None,
        "retry_after": declared["retry_after"] if declared else None,
        "stopwaitsecs": found["stopwaitsecs"],
        "tries": whole("tries", 0 if found["command"] == "horizon:work" else 1),
        "backoff": [int(float(part)) for part in options.get("backoff", options.get("delay", "0")).split(",")],
        "sleep": float(options.get("sleep", 3)),
        "max_time": whole("max-time"),
        "max_jobs": whole("max-jobs") or None,
        "memory": whole("memory") or None,
        "rest": float(options.get("rest", 0)) or None,
        "force": "force" in options,
        "json": "json" in options,
    }


def _horizon_of(found: FoundProgram) -> Horizon:
    declared = found["declared"]
    return {
        **cast(Horizon, _blank()["horizon"]),
        "timeout": None,
        "retry_after": declared["retry_after"] if declared else None,
        "longest_job": declared["longest_job"] if declared else None,
        "stopwaitsecs": found["stopwaitsecs"],
        "snapshot": False,
    }


def _daemon_of(found: FoundProgram) -> AppDaemon:
    return {
        **default_daemon(),
        "name": found["name"],
        "command": [found["command"]],
        "processes": found["processes"],
        "stopwaitsecs": found["stopwaitsecs"],
    }


def audited_programs(host: Discovery, margin: int) -> list[AuditedProgram]:
    """Workers that run an app in the same way share a resolved, so what holds for the app is checked once."""
    groups: dict[tuple[int, str | None, str | None], list[FoundProgram]] = {}
    for found in host["programs"]:
        alone = found["name"] if found["command"] == "horizon" or found["daemon"] else None
        manager = found["declared"]["app"] if found["declared"] else None
        groups.setdefault((found["installation"], alone, manager), []).append(found)
    programs = [audited for members in groups.values() for audited in _resolve(members, host, margin)]
    share_database_queues([pool for audited in programs for pool in audited.program.pools])
    return programs


def _resolve(members: list[FoundProgram], host: Discovery, margin: int) -> list[AuditedProgram]:
    first = members[0]
    installation, declared = host["installations"][first["installation"]], first["declared"]
    horizon = first["command"] == "horizon"
    app: App = {
        **blank_app(),
        "name": installation["path"],
        "path": installation["path"],
        "user": installation["user"] or "root",
        "php": installation["php"],
        "environment": {name: "" for name in installation["environment"] if name != "PATH"},
        "workers": [] if horizon or first["daemon"] else [worker_of(found) for found in members],
        "daemons": [_daemon_of(first)] if first["daemon"] else [],
        "horizon": _horizon_of(first) if horizon else None,
        "ignore": _for_groups(declared["ignore"], members) if declared else [],
    }
    resolved = resolve(app, installation["facts"], declared["margin"] if declared else margin)
    for found, program in zip(members, resolved.programs, strict=True):
        _name_sources(found, program)
    pairs = zip(members, resolved.programs, strict=True)
    return [AuditedProgram(found, installation, resolved, program, host) for found, program in pairs]


def _for_groups(ignored: list[str], members: list[FoundProgram]) -> list[str]:
    """What is ignored of a program is also ignored of its further groups."""
    return ignored + [
        f"{rule}:{found['name']}"
        for rule, _, name in (entry.partition(":") for entry in ignored)
        for found in members
        if name == paths.program_of_group(found["name"])
    ]


def _name_sources(found: FoundProgram, program: Program) -> None:
    options, location = found["arguments"]["options"], found["keys"].get("stopwaitsecs")
    stopwaitsecs = Seconds(found["stopwaitsecs"], f"line {location['line']}" if location else "Supervisor's default")
    if found["manager"] != Manager.SUPERVISOR:
        stopwaitsecs = stop_limit(found["unit"])
    program.name = found["name"]
    for pool in program.pools:
        pool.program = program.name
        hand_written = bool(program.worker) and not found["declared"]
        pool.chain = replace(pool.chain, stopwaitsecs=stopwaitsecs, hand_written=hand_written)
        if pool.assumed:  # a guess must neither fail a program nor pass it
            pool.chain, pool.assumed = replace(pool.chain, retry_after=None), False
        if program.worker:
            source = "--timeout" if "timeout" in options else "Laravel's default"
            pool.chain = replace(pool.chain, timeout=Seconds(pool.chain.timeout.value, source))
            others = ("env", "supervisor") if found["command"] == "horizon:work" else ("env",)
            pool.options = [name for name in options if name not in others]
