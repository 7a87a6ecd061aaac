"""An app's health. The status playbook and the metrics on the server both call this."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict, replace

from ..model.errors import cause_of
from ..model.figures import SLOWEST
from ..model.finding import Finding, Scope
from ..model.health import AppHealth, Observation
from ..model.program import ProgramSpec
from ..rules.checks import check_app, check_host
from ..rules.evidence_health import FAILED_CHECK
from ..rules.health_rules import HEALTH, Running
from ..rules.hold_health import while_drained
from ..rules.host_rules import Host
from ..rules.ordering import Seconds
from ..rules.queue_rules import MEASUREMENTS, Flow
from ..rules.register import ERROR, filter_findings
from ..rules.resolve import Program, ResolvedApp, installed_app
from . import readings

# Before a change these only warn, since the store may come later. In a running app each is a stall.
STALLS = ("store-unreachable", "store-unwritable", "table-missing", "disk-full", "manifest-damaged")
DRIFT = "retry-after-stopwaitsecs"
CURED_BY_RESTART = {"timeout-stopwaitsecs"}  # it derives stopwaitsecs anew
OLD_CODE = ("old-release", "code-changed")


def health_of(seen: Observation, name: str, only: list[str] | None = None, strict: bool = False) -> AppHealth:
    """Whatever goes wrong is this app's failure alone."""
    try:
        if name not in seen["manifests"]:
            return unchecked(name, map(_as_stall, _of_host(seen, name)))
        return assess(seen, installed_app(seen, name), only, strict)
    except Exception as error:
        return failed(name, error)


def failed(name: str, error: Exception) -> AppHealth:
    return unchecked(name, FAILED_CHECK.check(cause_of(error), Scope(name, name)))


def unchecked(name: str, why: Iterable[Finding]) -> AppHealth:
    return {
        "name": name,
        "healthy": False,
        "release": None,
        "failed": None,
        "processes": [],
        "queues": [],
        "tasks": [],
        "slowest_jobs": [],
        "findings": list(map(asdict, why)),
    }


def assess(seen: Observation, resolved: ResolvedApp, only: list[str] | None = None, strict: bool = False) -> AppHealth:
    """`only` narrows the report to some of the app's programs."""
    name = resolved.app["name"]
    specs = seen["manifests"][name]["programs"]
    resolved = replace(
        resolved, programs=[_as_installed(specs[program.name], program) for program in resolved.programs]
    )
    programs = [program for program in resolved.programs if only is None or program.name in only]
    processes = [row for program in programs for row in readings.processes(seen, resolved, program)]
    queues = readings.queues(resolved, programs, with_unpolled=only is None)
    settings = _settings(seen, resolved)
    running = Running(seen, resolved, processes, queues)
    found = [*HEALTH.check(running, resolved.scope), *map(_as_stall, settings)]
    found += MEASUREMENTS.check(Flow(resolved), resolved.scope)
    polled = {f"{queue['connection']}:{queue['name']}" for queue in queues}
    others = {program.name for program in resolved.programs} - {program.name for program in programs}
    ignored = {name: [rule for rule in resolved.app["ignore"] if rule.partition(":")[0] not in STALLS]}
    findings = filter_findings((each for each in found if each.program not in others), ignored, strict)
    findings = while_drained(_with_advice_that_works(findings, settings), running)
    return {
        "name": name,
        "healthy": all(finding.severity != ERROR for finding in findings),
        "release": resolved.release,
        "failed": readings.failed_jobs(resolved),
        "processes": processes,
        "queues": queues,
        "tasks": readings.tasks(seen, resolved) if only is None else [],
        "slowest_jobs": [job for job in resolved.measured["jobs"] if only is None or job["queue"] in polled][:SLOWEST],
        "findings": [asdict(finding) for finding in findings],
    }


def _as_installed(spec: ProgramSpec, program: Program) -> Program:
    """A stopwaitsecs derived from today's config would always fit it. The one that was installed counts."""
    wait = Seconds(spec["stopwaitsecs"], "installed")
    pools = [replace(pool, chain=replace(pool.chain, stopwaitsecs=wait)) for pool in program.pools]
    return replace(program, stopwaitsecs=wait.value, pools=pools)


def _settings(seen: Observation, resolved: ResolvedApp) -> list[Finding]:
    """What validation would refuse today, without its advice."""
    found = [*check_app(resolved), *_of_host(seen, resolved.app["name"])]
    return [finding for finding in found if finding.severity == ERROR or finding.id in (*STALLS, DRIFT)]


def _of_host(seen: Observation, name: str) -> list[Finding]:
    return [finding for finding in check_host(Host(seen, [], [], 0)) if finding.app in ("", name)]


def _as_stall(finding: Finding) -> Finding:
    return replace(finding, severity=ERROR) if finding.id in STALLS else finding


def _with_advice_that_works(findings: list[Finding], settings: list[Finding]) -> list[Finding]:
    """A restart is no cure while validation refuses the release."""
    refusals = sorted({each.id for each in settings if each.severity == ERROR and each in findings} - CURED_BY_RESTART)
    fix = f"A restart would be refused, for {', '.join(refusals)}. Fix that and restart, or go back to the old code."
    return [replace(each, fix=fix) if refusals and each.id in OLD_CODE else each for each in findings]
