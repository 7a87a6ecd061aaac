"""What a run tells the operator, and what it leaves for a later task."""

from __future__ import annotations

from typing import Any

from ...module_utils.model.change import Outcome
from ...module_utils.model.finding import Finding, Severity, block
from ...module_utils.report.changes import failures, refusal, tally
from ...module_utils.rules.pickup import pickup_notes
from ...module_utils.rules.resolve import ResolvedApp

Result = dict[str, Any]
FINDING_KEYS = ("id", "severity", "app", "where")


def task_result(lines: list[str], **more: Any) -> Result:
    """The action prints `report` as plain text, and takes it out of the result."""
    return {"changed": False, "report": lines, **more}


def joined(*results: Result) -> Result:
    """One result from several steps, with their reports and warnings one after another."""
    result = {key: value for each in results for key, value in each.items()}
    return result | {key: [line for each in results for line in each.get(key, [])] for key in ("report", "warnings")}


def failure(text: str) -> Result:
    headline, *lines = text.splitlines()
    return task_result(lines, failed=True, msg=headline)


def verdict(host: str, findings: list[Finding], notes: list[str], consequence: str) -> Result:
    """All findings in one block; failed if one is an error."""
    briefly = [{key: str(getattr(finding, key)) for key in FINDING_KEYS} for finding in findings]
    result = task_result(notes + block(findings), findings=briefly, programs_changed=[])
    if refused := refusal(findings, consequence):
        result.update(report=block(findings), failed=True, msg=refused)
    elif warnings := tally(findings, Severity.WARNING):
        result["warnings"] = [f"{host}: {warnings}."]
    return result


def applied(host: str, steps: list[str], result: Outcome) -> Result:
    warnings = [f"{host}: {line}" for line in result["warnings"]]
    if not result["failures"]:
        return task_result(steps + result["notes"], warnings=warnings)
    headline, *lines = failures(result)
    return task_result(lines + result["notes"], warnings=warnings, failed=True, msg=headline)


def chains(resolved_apps: list[ResolvedApp], verbose: bool) -> list[str]:
    """A line for each app. Where the numbers come from is told of one app alone, or if asked for."""
    if verbose or len(resolved_apps) == 1:
        return _chains_with_sources(resolved_apps)
    return [_chains_in_a_line(resolved) for resolved in resolved_apps if resolved.pools]


def _chains_in_a_line(resolved: ResolvedApp) -> str:
    labels: dict[str, list[str]] = {}
    for pool in resolved.pools:
        labels.setdefault(str(pool.chain), []).append(pool.label)
    return "; ".join(
        f"{first}{f' and {len(others)} more' if others else ''}: {chain}" for chain, (first, *others) in labels.items()
    )


def _chains_with_sources(resolved_apps: list[ResolvedApp]) -> list[str]:
    lines = []
    for pool in (pool for resolved in resolved_apps for pool in resolved.pools):
        chain = pool.chain
        links = {"longest_job": chain.longest_job and f"{chain.longest_job} s (declared)", "timeout": chain.timeout}
        links.update(retry_after=chain.retry_after, stopwaitsecs=chain.stopwaitsecs)
        lines += [f"{pool.label}: {chain}", *(f"  {name} {link}" for name, link in links.items() if link)]
    return lines + [note for resolved in resolved_apps for note in pickup_notes(resolved)]
