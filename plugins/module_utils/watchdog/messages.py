"""What an alert says, in no receiver's form yet."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, TypedDict, cast

from ..host import masking
from ..model.enums import TextEnum
from ..model.finding import Finding
from ..model.text import plain
from .alerts import CAUSES

LONGEST = 1900  # Discord takes 2,000 characters
LONGEST_LINE = 600
# Ever less detail, until the text fits: the width of a fact, and how many classes or queues of a kind get a line.
DETAIL = ((LONGEST_LINE, 12), (250, 12), (250, 6), (250, 3), (250, 1))
SHOWN_PLACES = 8
MOST_FINDINGS = 100
FIELDS = ("where", "what", "harm", "fix")
# Inside a code block no markup counts, but Slack still reads <!channel>, and a backtick would end the block.
_HARMLESS = str.maketrans({"`": "'", "<": "\u2039", ">": "\u203a", "@": "\uff20", "&": "\uff06"})


class Event(TextEnum):
    PROBLEM = "problem"
    RESOLVED = "resolved"
    NOTICE = "notice"
    TEST = "test"


class Message(TypedDict):
    """It is public, as the body of the json format."""

    event: Event
    host: str
    apps: list[str]
    text: str
    findings: list[dict[str, Any]]


def fault_message(host: str, findings: list[Finding], hidden: list[str]) -> Message:
    """One paragraph for each kind of fault, however many programs have it. Causes come before their effects."""
    findings = [_masked(each, hidden) for each in sorted(findings, key=lambda each: each.id not in CAUSES)]
    kinds: dict[tuple[str, ...], list[Finding]] = {}
    for finding in findings:
        kinds.setdefault((finding.id, finding.harm, finding.fix), []).append(finding)
    for width, most in DETAIL:
        lines = [f"PROBLEM on {host}: {_listed(finding.app or 'the host' for finding in findings)}"]
        lines += [line for kind in kinds.values() for line in _paragraph(kind, width, most)]
        if len("\n".join(lines)) <= LONGEST:
            break
    message = _message(Event.PROBLEM, host, (finding.app for finding in findings), lines)
    message["findings"] = [
        {"id": each.id, "app": each.app, **{key: getattr(each, key) for key in FIELDS}}
        for each in findings[:MOST_FINDINGS]
    ]
    return message


def recovery_message(host: str, told: Mapping[str, list[str]]) -> Message:
    rules = _listed(rule for rules in told.values() for rule in rules)
    lines = [f"RESOLVED on {host}: {_listed(told)}", f"Healthy again, after {rules}."]
    return _message(Event.RESOLVED, host, told, lines)


def notice_message(host: str, app: str, texts: list[str], hidden: list[str]) -> Message:
    lines = [masking.scrub(text, hidden)[:LONGEST_LINE] for text in texts]
    return _message(Event.NOTICE, host, [app], [f"NOTICE on {host}: {app}", *lines])


def trial_message(host: str, apps: list[str]) -> Message:
    return _message(Event.TEST, host, apps, [f"TEST on {host}: {_listed(apps)}", "Alerts arrive here."])


def saved_message(host: str, saved: Mapping[str, Any]) -> Message:
    """Format 2 saved a finished body."""
    if "event" in saved:
        return cast(Message, saved)
    lines = saved["text"].strip("`\n").splitlines()
    return _message(Event.RESOLVED if lines[0].startswith("RESOLVED") else Event.PROBLEM, host, [], lines)


def _masked(finding: Finding, hidden: list[str]) -> Finding:
    def mask(text: str) -> str:
        return plain(masking.scrub(text, hidden))[:LONGEST_LINE]

    texts: dict[str, Any] = {key: mask(getattr(finding, key)) for key in FIELDS}
    return replace(finding, **texts, names=tuple(map(mask, finding.names)))


def _paragraph(kind: list[Finding], width: int, most: int) -> list[str]:
    """Each class or queue has facts of its own. Programs are only listed."""
    first, *others = kind
    named = [each for each in others if each.names][: most - 1]
    facts = [f"{each.where}: {each.what}"[:width] for each in (first, *named)]
    lines = ["", f"{facts[0]} [{first.id}]", *facts[1:], f"{first.harm} {first.fix}"]
    rest = [each.names[-1] if each.names else each.where for each in others if each not in named]
    if also := [name for name in rest if name != first.where]:
        lines.append(f"Also: {_listed(also)}")
    elif rest:
        lines.append(f"And {len(rest)} more like it.")
    return lines


def _listed(names: Iterable[str]) -> str:
    unique = list(dict.fromkeys(names))
    more = f" and {len(unique) - SHOWN_PLACES} more" if unique[SHOWN_PLACES:] else ""
    return ", ".join(unique[:SHOWN_PLACES]) + more


def _message(event: Event, host: str, apps: Iterable[str], lines: list[str]) -> Message:
    text = "\n".join(map(plain, lines)).translate(_HARMLESS)
    if len(text) > LONGEST:
        text = text[:LONGEST].rpartition("\n")[0] + "\n'queue-workers status' has the rest."
    return {"event": event, "host": host, "apps": sorted(set(filter(None, apps))), "text": text, "findings": []}
