"""Check a release against the settings that `site` last applied. Nothing changes."""

from __future__ import annotations

from dataclasses import replace

from ..host import files
from ..host.php import release_at
from ..model.errors import StokerError
from ..model.finding import Finding, Severity
from ..plan import planning
from ..plan.plan import Plan
from ..plan.selection import Target
from ..rules.checks import check_ordering
from ..rules.host_rules import Host
from ..rules.pickup import pickup_notes
from ..rules.sizing import memory_reserve
from .installed import Installed, choose, installed

BROKEN_SCHEDULE = ("schedule-unloadable", "task-invalid")


def validate(target: Target, release: str | None = None) -> Plan:
    """The plan is `refused` for any error. Without `release`, it is the one that each app's path leads to."""
    names = list(choose(target, files.manifests()))
    if release and len(names) != 1:
        raise StokerError(f"A release belongs to one app. Name one of: {', '.join(names)}.")
    if release and not release_at(release):
        raise StokerError(f"That is not a release: {release}/artisan does not exist.")
    found = installed(target, "inspection", releases={names[0]: release} if release else {})
    notes = [note for resolved in found.apps for note in pickup_notes(resolved)]
    return Plan(findings(found, target) if target.get("follower") else _all_findings(found, target), notes)


def findings(found: Installed, target: Target) -> list[Finding]:
    """Before workers start. A broken schedule is no reason to hold them back, and runs from its release anyway."""
    return [
        replace(each, severity=Severity.WARNING) if each.id in BROKEN_SCHEDULE else each
        for each in _all_findings(found, target)
    ]


def _all_findings(found: Installed, target: Target) -> list[Finding]:
    host = Host(found.survey, found.apps, [], memory_reserve(found.survey["memory"], target.get("memory_reserve")))
    ordering = [finding for resolved in found.apps for finding in check_ordering(resolved)]
    return planning.findings_of(found.apps, host, ordering, target.get("strict", False))
