"""Judge each program by the rules of `validate` and the audit's own, and point each finding at a line."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ...module_utils.audit_model import FoundProgram, Unjudged
from ...module_utils.judge.findings import ERROR, UNKNOWN, WARNING, Finding, settle, suggest
from ...module_utils.judge.horizon_rules import HORIZON
from ...module_utils.judge.job_rules import JOBS
from ...module_utils.judge.ordering import ORDERING, safe_stopwaitsecs
from ...module_utils.judge.programs import Program
from ...module_utils.judge.verdict import RULES, judge_app
from .rules import CHECKS, UNJUDGED
from .subjects import Case

FAIL, PASS = "fail", "pass"
ROUTING = (JOBS, HORIZON)  # where a job goes depends on all of an app's programs, whoever runs them
STOP_RULES = ("timeout-stopwaitsecs", "retry-after-stopwaitsecs")
# The line that a shared rule is about, where that is not the command.
KEYS = {
    **dict.fromkeys(STOP_RULES, "stopwaitsecs"),
    **dict.fromkeys(("user-missing", "storage-unwritable"), "user"),
    "environment-cached": "environment",
}
# In a hand-written program these are options of the command, not keys of the YAML.
_OPTION = re.compile(r"\b(Set|raise|Leave out) (timeout|sleep|rest|memory|json|force)\b")
_PROGRAM = re.compile(r"\[program:([^\]]+)\]( \(.+\))?")


@dataclass(frozen=True)
class Note:
    """A finding, at its place in a file."""

    id: str
    severity: str
    file: str
    line: int
    what: str
    harm: str
    fix: str


@dataclass
class Verdict:
    name: str
    file: str
    line: int
    findings: list[Note]

    @property
    def verdict(self) -> str:
        severities = {note.severity for note in self.findings}
        return FAIL if ERROR in severities else UNKNOWN if UNKNOWN in severities else PASS


def ignore_problems(ids: list[str]) -> Iterator[str]:
    known = [*RULES, *CHECKS, *UNJUDGED]
    for name in ids:
        if name not in known:
            yield f"queue_audit_ignore has the unknown id '{name}'. {suggest(name, known)}See docs/audit.md."
        elif name in RULES and RULES[name].binding:
            yield f"queue_audit_ignore cannot switch off {name}: mend what that finding names."


def judge(cases: list[Case], unjudged: list[Unjudged], ignored: list[str], strict: bool) -> list[Verdict]:
    verdicts = {case.found["name"]: Verdict(case.found["name"], *_line(case.found, None), []) for case in cases}
    groups: dict[int, list[Case]] = {}
    serving: dict[str, list[Program]] = {}
    for case in cases:
        serving.setdefault(case.installation["folder"], []).append(case.program)
        groups.setdefault(id(case.subject), []).append(case)
        verdicts[case.found["name"]].findings += _own_notes(case)
    for members in groups.values():
        for case, finding in _shared_findings(members, serving[members[0].installation["folder"]]):
            verdicts[case.found["name"]].findings.append(_in_supervisors_terms(case, finding))
    for entry in unjudged:
        note = unjudged_note(entry)
        verdicts.setdefault(entry["name"], Verdict(entry["name"], note.file, note.line, [])).findings.append(note)
    for verdict in verdicts.values():
        kept = [note for note in dict.fromkeys(verdict.findings) if note.id not in ignored]
        kept = [replace(note, severity=ERROR) if strict and note.severity == WARNING else note for note in kept]
        verdict.findings = sorted(kept, key=lambda note: ((ERROR, UNKNOWN, WARNING).index(note.severity), note.line))
    return sorted(verdicts.values(), key=lambda verdict: (verdict.file, verdict.line))


def unjudged_note(entry: Unjudged) -> Note:
    severity, what, harm, fix = UNJUDGED[entry["why"]]
    what = what.format(detail=entry["detail"]).strip()
    return Note(entry["why"], severity, entry["place"]["file"], entry["place"]["line"], what, harm, fix)


def _line(found: FoundProgram, key: str | None) -> tuple[str, int]:
    place = found["keys"].get(key or "", found["place"])
    return place["file"], place["line"]


def _own_notes(case: Case) -> Iterator[Note]:
    for name, (severity, check) in CHECKS.items():
        for flaw in check(case):
            yield Note(name, severity, *_line(case.found, flaw.key), flaw.what, flaw.harm, flaw.fix)


def _shared_findings(members: list[Case], serving: list[Program]) -> Iterator[tuple[Case, Finding]]:
    """A finding belongs to the program that it names, or else to all that run the app in this way."""
    subject, by_name = members[0].subject, {case.found["name"]: case for case in members}
    name, whole = subject.app["name"], replace(subject, programs=serving)
    findings = [finding for finding in judge_app(subject) if not any(finding.id in rules.checks for rules in ROUTING)]
    findings += [finding for rules in ROUTING for finding in rules.judge(whole, name, name)]
    for finding in settle(findings, {name: subject.app["ignore"]}, strict=False):
        named = _PROGRAM.search(finding.where) or _PROGRAM.search(finding.what)
        for case in filter(None, [by_name.get(named[1])] if named else members):
            if _applies(finding, case):
                yield case, finding


def _applies(finding: Finding, case: Case) -> bool:
    if finding.id in HORIZON.checks:
        return not case.program.worker
    if finding.id in ORDERING.checks:  # Horizon's numbers are in its plan
        return bool(case.program.worker or case.program.lanes[0].supervisor or case.found["declared"])
    return finding.id != "root-user"  # the audit's own rule of this name knows the program's real user


def _in_supervisors_terms(case: Case, finding: Finding) -> Note:
    supervisor = (named := _PROGRAM.search(finding.where)) and named[2]
    what = f"Horizon's supervisor {supervisor.strip(' ()')}: {finding.what}" if supervisor else finding.what
    place = _line(case.found, KEYS.get(finding.id, "command"))
    note = Note(finding.id, finding.severity, *place, what, finding.harm, finding.fix)
    if case.found["declared"]:
        return note
    if finding.id in STOP_RULES:
        return replace(note, fix=f"Write stopwaitsecs={_enough_wait(case)}.")
    if finding.id == "retry-after-undeclared":  # a Supervisor config has no place to declare it
        least = max(lane.chain.timeout.value + lane.chain.margin for lane in case.program.lanes)
        return replace(note, severity=UNKNOWN, fix=f"Check that the queue hides a taken job for {least} s or more.")
    if finding.id == "not-deployed":
        return replace(note, harm="The worker exits at each start.", fix="Mend the path in command or directory.")
    return replace(note, fix=_OPTION.sub(r"\1 --\2", note.fix)) if case.program.worker else note


def _enough_wait(case: Case) -> int:
    return max(
        safe_stopwaitsecs(
            chain.timeout.value, (chain.retry_after or chain.timeout).value, chain.block_for, chain.margin
        ).value
        for chain in (lane.chain for lane in case.program.lanes)
    )
