"""Findings, and the register of the rules that make them."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Generic, NamedTuple, TypeVar

ERROR, WARNING, UNKNOWN = "error", "warning", "unknown"
T = TypeVar("T")


class Problem(NamedTuple):
    """What a rule says: the facts, the harm and the edit."""

    what: str
    harm: str
    fix: str
    where: str = ""
    app: str = ""


@dataclass(frozen=True)
class Finding:
    id: str
    severity: str
    app: str
    where: str
    what: str
    harm: str
    fix: str

    def lines(self) -> list[str]:
        return [f"{self.severity}: {self.where}: {self.what}", f"  {self.harm}", f"  {self.fix}  [{self.id}]"]


class Rule(NamedTuple):
    severity: str
    binding: bool  # `ignore` cannot switch it off


RULES: dict[str, Rule] = {}
Check = Callable[[T], Iterable[Problem]]


class RuleSet(Generic[T]):
    """The rules that judge one kind of thing."""

    def __init__(self) -> None:
        self.checks: dict[str, Check[T]] = {}

    def rule(self, name: str, severity: str, *, binding: bool = False) -> Callable[[Check[T]], Check[T]]:
        def register(check: Check[T]) -> Check[T]:
            RULES[name] = Rule(severity, binding)
            self.checks[name] = check
            return check

        return register

    def judge(self, subject: T, app: str, where: str) -> Iterator[Finding]:
        for name, check in self.checks.items():
            for found in check(subject):
                severity = RULES[name].severity
                yield Finding(name, severity, found.app or app, found.where or where, found.what, found.harm, found.fix)


def settle(findings: Iterable[Finding], ignored: dict[str, list[str]], strict: bool) -> list[Finding]:
    """Drop repeats and what each app ignores, apply strictness, and put the worst first."""
    kept = [
        replace(finding, severity=ERROR) if strict and finding.severity == WARNING else finding
        for finding in dict.fromkeys(findings)
        if RULES[finding.id].binding or finding.id not in ignored.get(finding.app, [])
    ]
    return sorted(kept, key=lambda finding: (ERROR, WARNING, UNKNOWN).index(finding.severity))


def block(findings: Iterable[Finding]) -> list[str]:
    return [line for finding in findings for line in finding.lines()]


def suggest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """A sentence, with a space after it, that names the nearest known word; empty if none is near."""
    nearest = difflib.get_close_matches(word.lower(), list(known), n=1, cutoff=cutoff)
    return f"Did you mean '{nearest[0]}'? " if nearest else ""
