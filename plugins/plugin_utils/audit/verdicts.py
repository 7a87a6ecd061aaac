"""Check each program by the rules of `validate` and the audit's own, and point each finding at a line."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ...module_utils.model.audit import Unparsed
from ...module_utils.model.enums import TextEnum
from ...module_utils.model.finding import Finding, Scope, Severity
from ...module_utils.model.unmanaged import Manager
from ...module_utils.rules.audited_program import DAEMON_RULES, AuditedProgram
from ...module_utils.rules.checks import check_app
from ...module_utils.rules.command_rules import HAND_WRITTEN
from ...module_utils.rules.horizon_rules import HORIZON
from ...module_utils.rules.job_rules import JOBS
from ...module_utils.rules.ordering import ORDERING, safe_stopwaitsecs
from ...module_utils.rules.register import filter_findings
from ...module_utils.rules.resolve import Program
from ...module_utils.rules.supervised_rules import SUPERVISED
from ...module_utils.rules.unit_rules import REPEATED, UNITS, AuditedUnit
from ...module_utils.rules.unmanaged_rules import in_systemds_terms
from ...module_utils.rules.unparsed_rules import UNPARSED

ROUTING = (JOBS, HORIZON)  # where a job goes depends on all of an app's programs, whoever runs them
ORDER = (Severity.ERROR, Severity.UNKNOWN, Severity.WARNING)


class Grade(TextEnum):
    FAIL = "fail"
    UNKNOWN = "unknown"
    PASS = "pass"


@dataclass
class Verdict:
    name: str
    file: str
    line: int
    findings: list[Finding]

    @property
    def verdict(self) -> Grade:
        severities = {finding.severity for finding in self.findings}
        if Severity.ERROR in severities:
            return Grade.FAIL
        return Grade.UNKNOWN if Severity.UNKNOWN in severities else Grade.PASS


def check_programs(
    programs: list[AuditedProgram], unparsed: list[Unparsed], ignored: list[str], strict: bool
) -> list[Verdict]:
    verdicts: dict[str, Verdict] = {}
    groups: dict[int, list[AuditedProgram]] = {}
    serving: dict[str, list[Program]] = {}
    for audited in programs:
        name, location = audited.found["name"], audited.found["location"]
        serving.setdefault(audited.installation["folder"], []).append(audited.program)
        groups.setdefault(id(audited.resolved), []).append(audited)
        own = _own_findings(audited, Scope(audited.resolved.app["name"], name, name))
        own = (finding for finding in own if _fits_kind(finding, audited))
        verdicts[name] = Verdict(name, location["file"], location["line"], [_located(audited, each) for each in own])
    for members in groups.values():
        for audited, finding in _shared_findings(members, serving[members[0].installation["folder"]]):
            worded = _in_supervisors_terms(audited, finding)
            verdicts[audited.found["name"]].findings.append(
                in_systemds_terms(worded) if audited.found["unit"] else worded
            )
    for verdict in map(unparsed_verdict, unparsed):
        verdicts.setdefault(verdict.name, replace(verdict, findings=[])).findings += verdict.findings
    for verdict in verdicts.values():
        kept = filter_findings(verdict.findings, {finding.app: ignored for finding in verdict.findings}, strict)
        verdict.findings = sorted(kept, key=lambda finding: (ORDER.index(finding.severity), finding.line))
    return sorted(verdicts.values(), key=lambda verdict: (verdict.file, verdict.line))


def unparsed_verdict(entry: Unparsed) -> Verdict:
    file, line = entry["location"]["file"], entry["location"]["line"]
    findings = [replace(each, file=file, line=line) for each in UNPARSED.check(entry, Scope("", entry["name"]))]
    return Verdict(entry["name"], file, line, findings)


def _own_findings(audited: AuditedProgram, scope: Scope) -> Iterator[Finding]:
    found = audited.found
    yield from HAND_WRITTEN.check(audited, scope)
    if found["manager"] == Manager.SUPERVISOR:
        yield from SUPERVISED.check(audited, scope)
    elif found["unit"]:
        yield from UNITS.check(AuditedUnit(found["unit"], found), scope)
    else:
        yield from REPEATED.check(found, scope)


def _located(audited: AuditedProgram, finding: Finding) -> Finding:
    """At the line of its key, or else at the section's header."""
    location = audited.found["keys"].get(finding.key, audited.found["location"])
    return replace(finding, file=location["file"], line=location["line"])


def _shared_findings(members: list[AuditedProgram], serving: list[Program]) -> Iterator[tuple[AuditedProgram, Finding]]:
    """A finding belongs to the program that it names, or else to all that run the app in this way."""
    resolved, by_name = members[0].resolved, {audited.found["name"]: audited for audited in members}
    whole = replace(resolved, programs=serving)
    findings = [finding for finding in check_app(resolved) if not any(finding.id in rules.checks for rules in ROUTING)]
    findings += [finding for rules in ROUTING for finding in rules.check(whole, resolved.scope)]
    ignored = {finding.app: resolved.app["ignore"] for finding in findings}
    for finding in filter_findings(findings, ignored, strict=False):
        named = finding.program and finding.id != "daemon-command"  # a daemon is checked alone
        for audited in filter(None, [by_name.get(finding.program)] if named else members):
            if _fits_kind(finding, audited) and _applies(finding, audited):
                yield audited, finding


def _in_supervisors_terms(audited: AuditedProgram, finding: Finding) -> Finding:
    what = f"Horizon's supervisor {finding.supervisor}: {finding.what}" if finding.supervisor else finding.what
    finding = _located(audited, replace(finding, what=what, key=finding.key or "command"))
    if audited.found["declared"]:
        return finding
    if finding.key == "stopwaitsecs":
        return replace(finding, fix=f"Write stopwaitsecs={enough_wait(audited)}.")
    if finding.id == "retry-after-undeclared":  # a Supervisor config has nowhere to declare it
        least = max(pool.chain.timeout.value + pool.chain.margin for pool in audited.program.pools)
        fix = f"Check that the queue hides a taken job for {least} s or more."
        return replace(finding, severity=Severity.UNKNOWN, fix=fix)
    if finding.id == "not-deployed":
        return replace(
            finding, harm=f"The {audited.noun} exits at each start.", fix="Fix the path in the command or its folder."
        )
    return finding


def _fits_kind(finding: Finding, audited: AuditedProgram) -> bool:
    return not audited.found["daemon"] or finding.id in DAEMON_RULES


def _applies(finding: Finding, audited: AuditedProgram) -> bool:
    if finding.id in HORIZON.checks:
        return not audited.program.worker
    if finding.id in ORDERING.checks:  # Horizon's numbers are in its plan
        return bool(audited.program.worker or audited.program.pools[0].supervisor or audited.found["declared"])
    return finding.id != "root-user"  # the audit's own rule of this name knows the program's real user


def enough_wait(audited: AuditedProgram) -> int:
    return max(
        safe_stopwaitsecs(
            chain.timeout.value, (chain.retry_after or chain.timeout).value, chain.block_for, chain.margin
        ).value
        for chain in (pool.chain for pool in audited.program.pools)
    )
