"""Turn the programs that a server has into what `validate` judges, with the implicit defaults filled in."""

from __future__ import annotations

import copy
from dataclasses import dataclass, replace
from functools import cache

from ...module_utils.audit_model import Discovery, FoundProgram, Installation
from ...module_utils.judge.ordering import Seconds
from ...module_utils.judge.programs import LARAVEL_TIMEOUT, Program, Subject, resolve, share_database_queues
from ...module_utils.model import App, Horizon, Worker
from ..settings import read_settings


@dataclass
class Case:
    """One program, ready to be judged."""

    found: FoundProgram
    installation: Installation
    subject: Subject  # the app, with the programs that run it in the same way
    program: Program
    host: Discovery

    @property
    def options(self) -> dict[str, str]:
        return self.found["arguments"]["options"]


@cache
def _blank() -> App:
    entry = {"name": "app", "path": "/app", "horizon": True, "workers": [{}]}
    return read_settings({"queue_workers_apps": [entry]}).apps[0]


def blank_app() -> App:
    return {**copy.deepcopy(_blank()), "workers": [], "horizon": None}


def label(name: str) -> str:
    """How the shared rules are told to call a program, so that their findings can be traced back to it."""
    return f"[program:{name}]"


def worker_of(found: FoundProgram) -> Worker:
    """The settings that the command line comes to."""
    options, declared = found["arguments"]["options"], found["declared"]

    def whole(name: str, default: int = 0) -> int:
        return int(float(options.get(name, default)))

    return {
        **_blank()["workers"][0],
        "name": found["name"],
        "connection": found["arguments"]["connection"],
        "queue": options["queue"].split(",") if options.get("queue") else None,
        "processes": found["processes"],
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
        "timeout": None,
        "retry_after": declared["retry_after"] if declared else None,
        "longest_job": declared["longest_job"] if declared else None,
        "stopwaitsecs": found["stopwaitsecs"],
        "snapshot": False,
    }


def cases_of(host: Discovery, margin: int) -> list[Case]:
    """Workers that run an app in the same way share a subject, so what holds for the app is judged once."""
    groups: dict[tuple[int, str | None, str | None], list[FoundProgram]] = {}
    for found in host["programs"]:
        horizon = found["name"] if found["command"] == "horizon" else None
        manager = found["declared"]["app"] if found["declared"] else None
        groups.setdefault((found["installation"], horizon, manager), []).append(found)
    cases = [case for members in groups.values() for case in _resolve(members, host, margin)]
    share_database_queues([lane for case in cases for lane in case.program.lanes])
    return cases


def _resolve(members: list[FoundProgram], host: Discovery, margin: int) -> list[Case]:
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
        "workers": [] if horizon else [worker_of(found) for found in members],
        "horizon": _horizon_of(first) if horizon else None,
        "ignore": declared["ignore"] if declared else [],
    }
    subject = resolve(app, installation["facts"], declared["margin"] if declared else margin)
    for found, program in zip(members, subject.programs, strict=True):
        _name_sources(found, program)
    pairs = zip(members, subject.programs, strict=True)
    return [Case(found, installation, subject, program, host) for found, program in pairs]


def _name_sources(found: FoundProgram, program: Program) -> None:
    options, place = found["arguments"]["options"], found["keys"].get("stopwaitsecs")
    stopwaitsecs = Seconds(found["stopwaitsecs"], f"line {place['line']}" if place else "Supervisor's default")
    for lane in program.lanes:
        lane.label = lane.label.replace(program.name, label(found["name"]), 1)
        lane.chain = replace(lane.chain, stopwaitsecs=stopwaitsecs)
        if lane.assumed:  # a guess must neither fail a program nor pass it
            lane.chain, lane.assumed = replace(lane.chain, retry_after=None), False
        if program.worker:
            source = "--timeout" if "timeout" in options else "Laravel's default"
            lane.chain = replace(lane.chain, timeout=Seconds(lane.chain.timeout.value, source))
            others = ("env", "supervisor") if found["command"] == "horizon:work" else ("env",)
            lane.options = [name for name in options if name not in others]
