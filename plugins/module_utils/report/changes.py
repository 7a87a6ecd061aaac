"""Why a change was refused, or has failed."""

from __future__ import annotations

from collections import Counter

from ..model.change import Outcome
from ..model.finding import Finding, Severity


def tally(findings: list[Finding], severity: Severity) -> str:
    ids = Counter(finding.id for finding in findings if finding.severity == severity)
    return f"{ids.total()} {severity}{'s' * (ids.total() > 1)} ({', '.join(ids)})" if ids else ""


def refusal(findings: list[Finding], consequence: str) -> str | None:
    errors = tally(findings, Severity.ERROR)
    return f"Refused: {errors}. {consequence}" if errors else None


def failures(result: Outcome) -> list[str]:
    return [line for each in result["failures"] for line in (each["summary"], *each["details"])]
