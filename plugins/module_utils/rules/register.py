"""The one register of rules, for validation, health checks and the audit."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Generic, NamedTuple, TypeVar

from ..model.finding import Finding, Scope, Severity
from ..model.search import is_class

ERROR, WARNING, UNKNOWN = Severity.ERROR, Severity.WARNING, Severity.UNKNOWN
T = TypeVar("T")


class Problem(NamedTuple):
    """What a rule says: the facts, the harm and the edit."""

    what: str
    harm: str
    fix: str
    scope: Scope | None = None  # if it is narrower than what was checked
    key: str = ""  # the key of a Supervisor config that is at fault
    names: tuple[str, ...] = ()  # of the class or the queue, by which it can be ignored alone


class Rule(NamedTuple):
    severity: Severity
    ignorable: bool
    advisory: bool  # it stays a warning under strictness


RULES: dict[str, Rule] = {}
Check = Callable[[T], Iterable[Problem]]


class RuleSet(Generic[T]):
    """The rules that check one kind of thing. An id may be in several sets, and means the same in each."""

    def __init__(self) -> None:
        self.checks: dict[str, Check[T]] = {}

    def rule(
        self, name: str, severity: Severity, *, ignorable: bool = True, advisory: bool = False
    ) -> Callable[[Check[T]], Check[T]]:
        def register(check: Check[T]) -> Check[T]:
            rule = Rule(severity, ignorable, advisory)
            if RULES.setdefault(name, rule) != rule:
                raise ValueError(f"The rule {name} is registered with two severities.")
            self.checks[name] = check
            return check

        return register

    def check(self, checked: T, scope: Scope) -> Iterator[Finding]:
        for name, check in self.checks.items():
            for what, harm, fix, own_scope, key, names in check(checked):
                about = (own_scope or scope)._asdict()
                yield Finding(name, RULES[name].severity, what=what, harm=harm, fix=fix, key=key, names=names, **about)


def is_ignored(finding: Finding, ignored: Collection[str]) -> bool:
    """By its id, or by RULE:NAME for its class, queue, program or Horizon supervisor."""
    names = list(filter(None, (*finding.names, finding.program, finding.supervisor)))
    wanted = [entry.partition(":")[2] for entry in ignored if entry.startswith(f"{finding.id}:")]
    is_named = any(
        each == name or ("\\" in name and is_class(each.replace("/", "\\"), name)) for each in wanted for name in names
    )
    return RULES[finding.id].ignorable and (finding.id in ignored or is_named)


def unknown_ids(ignored: Iterable[str]) -> Iterator[Problem]:
    for name in dict.fromkeys(entry.partition(":")[0][:60] for entry in ignored):
        if name not in RULES:
            yield Problem(
                f"ignore has the unknown id {name!r}.",
                "It accepts no finding.",
                f"{suggest(name, RULES)}Correct or remove it. The ids are in docs/findings.md.",
            )


def filter_findings(findings: Iterable[Finding], ignored: Mapping[str, list[str]], strict: bool) -> list[Finding]:
    """Drop repeats and what each app ignores, apply strictness, and put the worst first."""
    kept = [
        replace(finding, severity=ERROR)
        if strict and finding.severity == WARNING and not RULES[finding.id].advisory
        else finding
        for finding in dict.fromkeys(findings)
        if not is_ignored(finding, ignored.get(finding.app, []))
    ]
    return sorted(kept, key=lambda finding: list(Severity).index(finding.severity))


def suggest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """A sentence, with a space after it, that names the nearest known word; empty if none is near."""
    nearest = difflib.get_close_matches(word.lower(), list(known), n=1, cutoff=cutoff)
    return f"Did you mean '{nearest[0]}'? " if nearest else ""
