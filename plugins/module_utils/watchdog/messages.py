"""The JSON of an alert, in a form that Slack, Mattermost and Discord all accept."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ..host import masking
from ..model.finding import Finding
from ..model.text import plain
from .alerts import CAUSES

LONGEST = 1900  # Discord takes 2,000 characters
SHOWN_PLACES = 8
# Inside a code block no markup counts, but Slack still reads <!channel>, and a backtick would end the block.
_HARMLESS = str.maketrans({"`": "'", "<": "\u2039", ">": "\u203a", "@": "\uff20", "&": "\uff06"})


def fault_message(host: str, findings: list[Finding], hidden: list[str]) -> dict[str, Any]:
    """One paragraph for each kind of fault, however many programs have it. Causes come before their effects."""
    kinds: dict[str, list[Finding]] = {}
    for finding in sorted(findings, key=lambda finding: finding.id not in CAUSES):
        kinds.setdefault(finding.id, []).append(finding)
    lines = [f"PROBLEM on {host}: {_listed(finding.app or 'the host' for finding in findings)}"]
    for rule, (first, *others) in kinds.items():
        lines += ["", f"{first.where}: {first.what} [{rule}]", f"{first.harm} {first.fix}"]
        if also := [finding.where for finding in others if finding.where != first.where]:
            lines.append(f"Also: {_listed(also)}")
        elif others:
            lines.append(f"And {len(others)} more like it.")
    return _message([masking.scrub(line, hidden) for line in lines])


def recovery_message(host: str, told: Mapping[str, list[str]]) -> dict[str, Any]:
    rules = _listed(rule for rules in told.values() for rule in rules)
    return _message([f"RESOLVED on {host}: {_listed(told)}", f"Healthy again, after {rules}."])


def _listed(names: Iterable[str]) -> str:
    unique = list(dict.fromkeys(names))
    more = f" and {len(unique) - SHOWN_PLACES} more" if unique[SHOWN_PLACES:] else ""
    return ", ".join(unique[:SHOWN_PLACES]) + more


def _message(lines: list[str]) -> dict[str, Any]:
    body = "\n".join(plain(line)[: LONGEST // 3] for line in lines).translate(_HARMLESS)
    if len(body) > LONGEST:
        body = body[:LONGEST].rpartition("\n")[0] + "\nRun the status playbook for the rest."
    text = f"```\n{body}\n```"
    return {"text": text, "content": text, "allowed_mentions": {"parse": []}, "unfurl_links": False}
