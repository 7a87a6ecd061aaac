"""From a survey to findings and to a change: the parts that provisioning and the operations share."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from ..model import paths
from ..model.change import AppChange, Change, Expectation, Operation
from ..model.finding import Finding
from ..model.holds import under_drain
from ..model.ownership import fingerprint
from ..model.program import OPERATORS_STATES, DesiredState, Kind
from ..model.survey import Survey
from ..rules.checks import check_host, check_settings
from ..rules.host_rules import Host
from ..rules.register import filter_findings
from ..rules.resolve import Program, ResolvedApp


def findings_of(
    resolved_apps: list[ResolvedApp], host: Host | None, given: Iterable[Finding], strict: bool
) -> list[Finding]:
    """The ordering is not checked here: its findings are among those `given`."""
    findings = [*given, *(finding for resolved in resolved_apps for finding in check_settings(resolved))]
    findings += check_host(host) if host else []
    return filter_findings(findings, {each.app["name"]: each.app["ignore"] for each in resolved_apps}, strict)


def change_of(apps: list[AppChange], time_limit: int, wait: bool = True) -> Change:
    return {
        "packages": [],
        "services": [],
        "files": [],
        "remove": [],
        "uninstall": False,
        "apps": apps,
        "wait": wait,
        "time_limit": time_limit,
    }


def installed_apps(survey: Survey) -> set[str]:
    return {*survey["unfinished"], *(file["app"] for file in survey["files"].values() if file["app"])}


def app_change(name: str, operation: Operation, survey: Survey, resolved: ResolvedApp | None = None) -> AppChange:
    return {
        "name": name,
        "operation": operation,
        "manifest": None,
        "updates": {},
        "holds": None,
        "files": [],
        "expectations": {each.name: _expectation(each, resolved) for each in resolved.programs} if resolved else {},
        "adopt": [],
        "succeeds": [],
        "interrupt": False,
        "drains": False,
        "deploy": None,
        "remove_logs": False,
        "fingerprint": fingerprint(survey["files"], name),
        "release": resolved.release if resolved else None,
    }


def _expectation(program: Program, resolved: ResolvedApp) -> Expectation:
    read = program.kind == Kind.HORIZON and resolved.boot.get("horizon")
    boot = program.pools[0].boot if program.worker else resolved.boot
    return {
        "supervisors": [pool.supervisor["name"] for pool in program.pools if pool.supervisor] if read else None,
        "recycles": program.recycles,
        "handles_signals": "pcntl_signal" not in boot.get("missing_functions", []),
    }


def operators_states(survey: Survey, app: str) -> dict[str, DesiredState]:
    """The programs that the operator has stopped or paused."""
    programs = survey["manifests"][app]["programs"] if app in survey["manifests"] else {}
    return {name: spec["state"] for name, spec in programs.items() if spec["state"] in OPERATORS_STATES}


def desired_state(
    resolved: ResolvedApp, program: Program, kept: Mapping[str, DesiredState], drained: float | None
) -> DesiredState:
    if program.name in kept:
        return kept[program.name]
    if not program.processes:
        return DesiredState.OFF
    return under_drain(DesiredState.RUNNING if resolved.release else DesiredState.WAITING, drained)


def stale_metrics(apps: list[AppChange], survey: Survey) -> list[str]:
    """The metrics files of those apps that write them elsewhere from now on, or not at all."""
    found = []
    for app in apps:
        before = survey["manifests"][app["name"]]["metrics_dir"] if app["name"] in survey["manifests"] else None
        if before and before != (app["manifest"] and app["manifest"]["metrics_dir"]):
            found.append(paths.metrics_file(before, app["name"]))
    return [path for path in found if path in survey["files"] and survey["files"][path]["ours"]]


def what_stays_after(change: AppChange) -> list[str]:
    """Of the app and the programs that an update is about."""
    states = {name: each["state"] for name, each in change["updates"].items() if each["state"] in OPERATORS_STATES}
    return what_stays(change["name"], change["holds"]["drained"] if change["holds"] else None, states)


def what_stays(app: str, drained: float | None, states: Mapping[str, DesiredState]) -> list[str]:
    """`states`: those of the operator's that a change keeps."""
    drain = [f"{app} is drained, and runs nothing here until it is resumed"]
    return drain * (drained is not None) + [
        f"{name} was paused, and stays so until it is resumed"
        if state == DesiredState.PAUSED
        else f"{name} was stopped on purpose, and stays so until the control playbook starts it"
        for name, state in states.items()
    ]
