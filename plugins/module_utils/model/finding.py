"""What a rule has found, in validation, in a health check or in the audit."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from .enums import TextEnum


class Severity(TextEnum):
    ERROR = "error"  # certain harm
    WARNING = "warning"  # a suspicion
    UNKNOWN = "unknown"  # it could not be checked


class Scope(NamedTuple):
    """What a finding is about."""

    app: str
    where: str  # how a report names it
    program: str = ""
    supervisor: str = ""  # one of Horizon's


@dataclass(frozen=True)
class Finding:
    id: str
    severity: Severity
    app: str
    where: str
    what: str
    harm: str
    fix: str
    program: str = ""
    supervisor: str = ""
    key: str = ""  # the key of a Supervisor config that is at fault
    names: tuple[str, ...] = ()  # of the class or the queue, by which it can be ignored alone
    file: str = ""
    line: int = 0


MOST_OF_A_KIND = 50


def block(findings: Iterable[Finding]) -> list[str]:
    """Findings of one kind are one paragraph, in which what they have in common is said once."""
    kinds: dict[tuple[str, Severity], list[Finding]] = {}
    for finding in sorted(findings, key=lambda finding: list(Severity).index(finding.severity)):
        kinds.setdefault((finding.id, finding.severity), []).append(finding)
    return [line for kind in kinds.values() for line in _paragraph(kind)]


def _paragraph(findings: list[Finding]) -> list[str]:
    shown, label = findings[:MOST_OF_A_KIND], f"{findings[0].severity}: "
    fixes = list(dict.fromkeys(finding.fix for finding in shown))
    lines: list[str] = []
    for finding in shown:
        lines.append(f"{' ' * len(label) if lines else label}{finding.where}: {finding.what}")
        lines += [f"{' ' * len(label)}  {finding.fix}"] if fixes[1:] else []
    if more := len(findings) - len(shown):
        lines.append(f"{' ' * len(label)}and {more} more.")
    lines += [f"  {text}" for text in dict.fromkeys(finding.harm for finding in shown)]
    lines += [] if fixes[1:] else [f"  {fixes[0]}"]
    return [*lines[:-1], f"{lines[-1]}  [{findings[0].id}]"]


def finding_of(data: Mapping[str, Any]) -> Finding:
    """A finding that has been through JSON."""
    names = tuple(map(str, data.get("names", ())))
    return Finding(**{**data, "severity": Severity(data["severity"]), "names": names})
