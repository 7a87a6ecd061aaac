"""An app's health. The status playbook and the metrics on the server both call this."""

from __future__ import annotations

from dataclasses import asdict, replace

from .. import layout
from ..judge.findings import ERROR, Finding, settle
from ..judge.host_rules import Host
from ..judge.ordering import Seconds
from ..judge.programs import Program, Subject
from ..judge.verdict import judge_app, judge_host
from . import readings
from .model import AppHealth, Observation
from .rules import HEALTH, Running

# Before a change these only warn, since the store may come later. In a running app each is a stall.
STALLS = ("store-unreachable", "table-missing")
DRIFT = "retry-after-stopwaitsecs"


def assess(seen: Observation, subject: Subject, only: list[str] | None = None, strict: bool = False) -> AppHealth:
    """`only` narrows the report to some of the app's programs."""
    name = subject.app["name"]
    subject = replace(subject, programs=[_as_installed(seen, program) for program in subject.programs])
    programs = [program for program in subject.programs if only is None or program.name in only]
    processes = [row for program in programs for row in readings.processes(seen, subject, program)]
    queues = readings.queues(subject, programs)
    found = [*HEALTH.judge(Running(seen, subject, processes, queues), name, name), *_settings(seen, subject)]
    others = {program.name for program in subject.programs} - {program.name for program in programs}
    ignored = {name: [rule for rule in subject.app["ignore"] if rule not in STALLS]}
    findings = settle((each for each in found if each.where.partition(" ")[0] not in others), ignored, strict)
    return {
        "name": name,
        "healthy": all(finding.severity != ERROR for finding in findings),
        "release": readings.release_of(subject),
        "failed": readings.failed_jobs(subject),
        "processes": processes,
        "queues": queues,
        "findings": [asdict(finding) for finding in findings],
    }


def _as_installed(seen: Observation, program: Program) -> Program:
    """A stopwaitsecs derived from today's config would always fit it. The one in the program's file counts."""
    value = layout.installed(seen, program.name, "stopwaitsecs")
    if not value.isdecimal():
        return program
    wait = Seconds(int(value), "installed")
    lanes = [replace(lane, chain=replace(lane.chain, stopwaitsecs=wait)) for lane in program.lanes]
    return replace(program, stopwaitsecs=wait.value, lanes=lanes)


def _settings(seen: Observation, subject: Subject) -> list[Finding]:
    """What validation would refuse today, without its advice."""
    return [
        replace(finding, severity=ERROR) if finding.id in STALLS else finding
        for finding in [*judge_app(subject), *judge_host(Host(seen, [], [], 0))]
        if finding.severity == ERROR or finding.id in (*STALLS, DRIFT)
    ]
