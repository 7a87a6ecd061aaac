"""Rules about what an operator has put over an app's settings. None of it is a fault."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..model.activity import LIVE
from ..model.finding import Finding
from ..model.holds import end_of, long_holds
from ..model.search import utc
from .delivery_health import UNDELIVERED
from .health_rules import HEALTH, Running
from .register import ERROR, WARNING, Problem


@HEALTH.rule("held-long", WARNING, advisory=True)
def held_long(running: Running) -> Iterator[Problem]:
    for hold in long_holds(running.manifest, running.seen["time"]):
        yield Problem(hold.fact, "This host does none of that work, and counts as healthy.", hold.advice)


@HEALTH.rule("scaled", WARNING, advisory=True)
def scaled(running: Running) -> Iterator[Problem]:
    for program, each in running.manifest["scaled"].items():
        yield Problem(
            f"it is scaled to {each['processes']} until {end_of(each)}.",
            "It then goes back to the size in its settings.",
            "To keep this size, set processes in queue_workers_apps, and run site.",
            running.scope(program),
        )


@HEALTH.rule("alerts-silenced", WARNING, advisory=True)
def alerts_silenced(running: Running) -> Iterator[Problem]:
    name = running.resolved.app["name"]
    if (until := running.seen["silenced"].get(name, 0)) > running.seen["time"]:
        yield Problem(
            f"its alerts are silenced until {utc(until)} UTC.",
            "Nobody hears of its faults until then.",
            f"To end that now, run `queue-workers silence {name} --for 0s`.",
        )


def while_drained(findings: list[Finding], running: Running) -> list[Finding]:
    """A drained app is given no work, so what would stall it, such as a store that is being upgraded, only warns.

    That leaves the errors of a program that still finishes a job, and alerts that do not get through.
    """
    if running.manifest["drained"] is None:
        return findings
    live = {row["program"] for row in running.processes if row["state"] in LIVE}
    return [
        replace(each, severity=WARNING)
        if each.severity == ERROR and each.program not in live and each.id != UNDELIVERED
        else each
        for each in findings
    ]
