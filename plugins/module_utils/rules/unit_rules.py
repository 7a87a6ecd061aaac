"""The audit's rules for a worker under systemd, and for one that cron or the app's schedule starts again and again."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ..model.audit import FoundProgram
from ..model.unmanaged import Manager, Unit
from .register import ERROR, UNKNOWN, WARNING, Problem, RuleSet
from .supervised_rules import GRACEFUL

ENDING = ("once", "stop-when-empty", "stop-when-empty-for", "max-time")


class AuditedUnit(NamedTuple):
    unit: Unit
    found: FoundProgram

    def source(self, key: str) -> str:
        return "" if key in self.found["keys"] else " (systemd's default)"


UNITS = RuleSet[AuditedUnit]()
REPEATED = RuleSet[FoundProgram]()


@UNITS.rule("autorestart", ERROR)
def restart(audited: AuditedUnit) -> Iterator[Problem]:
    if audited.unit["restart"] != "always" and not audited.unit["triggers"]:
        yield Problem(
            f"Restart is {audited.unit['restart']}{audited.source('autorestart')}.",
            "A worker exits 0 after queue:restart or --max-time, and is killed at a timeout. Then it may stay down.",
            "Write Restart=always.",
            key="autorestart",
        )


@UNITS.rule("stop-signal", ERROR)
def kill_signal(audited: AuditedUnit) -> Iterator[Problem]:
    if (name := audited.unit["kill_signal"]) not in GRACEFUL:
        yield Problem(
            f"KillSignal is {name}, which a worker does not take as a request to finish its job and leave.",
            "A stop kills the running job half way.",
            "Write KillSignal=SIGTERM.",
            key="stopsignal",
        )
    if audited.unit["kill_mode"] == "none":
        yield Problem(
            "KillMode is none, so a stop sends the worker no signal.",
            "It goes on with old code outside systemd's control, and each restart adds another.",
            "Write KillMode=mixed.",
            key="stopasgroup",
        )


@UNITS.rule("group-term", WARNING)
def kill_mode(audited: AuditedUnit) -> Iterator[Problem]:
    if audited.unit["kill_mode"] == "control-group":
        first = "Put exec in front of php, then write" if audited.found["parent"] else "Write"
        yield Problem(
            f"KillMode is control-group{audited.source('stopasgroup')}, so a stop signals every process of the unit.",
            "A stop kills the child processes of a running job, such as an encoder or a PDF tool.",
            f"{first} KillMode=mixed.",
            key="stopasgroup",
        )


@UNITS.rule("wrapper-parent", WARNING)
def wrapper_parent(audited: AuditedUnit) -> Iterator[Problem]:
    if (parent := audited.found["parent"]) and audited.unit["kill_mode"] != "control-group":
        yield Problem(
            f"{parent} may stay in front of the worker, and get its stop signal.",
            "systemd then takes the unit for stopped while the worker goes on, or kills it with its job.",
            "Run php directly, with WorkingDirectory=, Environment= and User=; in a shell, put exec in front of php.",
            key="command",
        )


@UNITS.rule("start-retries", WARNING)
def start_limit(audited: AuditedUnit) -> Iterator[Problem]:
    if (starts := audited.unit["gives_up_after"]) and audited.unit["restart"] != "no":
        yield Problem(
            f"systemd gives up after {starts} quick starts in a row.",
            "A few seconds without its database or cache leave the unit failed for good.",
            "Write RestartSec=5, and StartLimitIntervalSec=0 under [Unit].",
            key="startretries",
        )


@UNITS.rule("running-differs", WARNING)
def not_reloaded(audited: AuditedUnit) -> Iterator[Problem]:
    if audited.unit["stale"]:
        yield Problem(
            "systemd has not read the unit's changed files.",
            "This verdict mixes the new command with the old limits.",
            "Run `systemctl daemon-reload`, and audit again.",
        )


@UNITS.rule("environment-unread", UNKNOWN)
def environment_unread(audited: AuditedUnit) -> Iterator[Problem]:
    for path in audited.unit["unread"]:
        yield Problem(
            f"{path} was not read: another account could replace it, and the worker's user cannot read it.",
            "The app was checked without those variables, which may change its connection or its retry_after.",
            "Move the file to a folder that only root can write, such as /etc/default.",
            key="environment",
        )


@REPEATED.rule("workers-pile-up", WARNING)
def workers_pile_up(found: FoundProgram) -> Iterator[Problem]:
    if found["overlaps"] and not any(option in found["arguments"]["options"] for option in ENDING):
        lock = "put `flock -n FILE` in front of it" if found["manager"] == Manager.CRON else "add withoutOverlapping()"
        yield Problem(
            "each run starts another worker, and nothing ends the earlier ones.",
            "They pile up until the host has no memory left.",
            f"Run it under Supervisor, or {lock}.",
            key="command",
        )
