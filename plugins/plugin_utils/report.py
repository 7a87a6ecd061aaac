"""What a run tells the operator."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any

from ..module_utils.judge.findings import ERROR, WARNING, Finding, block
from ..module_utils.judge.programs import Subject

Result = dict[str, Any]


def told(lines: list[str], **more: Any) -> Result:
    """A task's result. Its report is printed at any verbosity, line by line under any result format."""
    return {"changed": False, **({"report": lines, "_ansible_verbose_always": True} if lines else {}), **more}


def joined(*results: Result) -> Result:
    """One result from several steps, with their reports one after another."""
    lines = [line for result in results for line in result.get("report", [])]
    return {**told(lines), **{key: value for result in results for key, value in result.items() if key != "report"}}


def failure(text: str) -> Result:
    headline, *lines = text.splitlines()
    return told(lines, failed=True, msg=headline)


def verdict(host: str, findings: list[Finding], lines: list[str], consequence: str = "Nothing was changed.") -> Result:
    """All findings in one block; failed if one is an error."""
    result = told(lines + block(findings))
    if errors := _tally(findings, ERROR):
        result = told(block(findings), failed=True, msg=f"Refused: {errors}. {consequence}")
    elif warnings := _tally(findings, WARNING):
        result["warnings"] = [f"{host}: {warnings}."]
    return result


def _tally(findings: list[Finding], severity: str) -> str:
    ids = Counter(finding.id for finding in findings if finding.severity == severity)
    return f"{ids.total()} {severity}{'s' * (ids.total() > 1)} ({', '.join(ids)})" if ids else ""


def chains(subjects: list[Subject]) -> list[str]:
    lines = []
    for lane in (lane for subject in subjects for lane in subject.lanes):
        chain = lane.chain
        links = {"longest_job": chain.longest_job and f"{chain.longest_job} s (declared)", "timeout": chain.timeout}
        links.update(retry_after=chain.retry_after, stopwaitsecs=chain.stopwaitsecs)
        lines += [f"{lane.label}: {chain}", *(f"  {name} {link}" for name, link in links.items() if link)]
    return lines


def held(programs: Iterable[str]) -> list[str]:
    return [f"{name} was stopped on purpose, and stays so until the control playbook starts it" for name in programs]
