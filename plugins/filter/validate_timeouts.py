"""The ordering as a filter that stands alone."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ansible.errors import AnsibleFilterError
from ansible.utils.display import Display

from ..module_utils.model.finding import Finding, Scope, Severity, block
from ..module_utils.rules.ordering import ORDERING, Chain, Seconds
from ..module_utils.rules.register import filter_findings, suggest
from ..plugin_utils.variables.options import Reader, show
from ..plugin_utils.variables.settings import REFINEMENTS, variable_specs

DOCUMENTATION = """
name: validate_timeouts
short_description: Refuse timeouts that would lose or repeat a queued job
description:
  - Checks C(longest_job < timeout < retry_after < stopwaitsecs), for the C(queue_workers) role or for you.
  - Returns its input unchanged, or raises an error with every violation.
  - C(retry_after) at or above C(stopwaitsecs) is only a warning, unless O(strict) is set.
author: The stoker.laravel maintainers
options:
  _input:
    description:
      - A mapping, or a list of them, of C(timeout), C(retry_after) and C(stopwaitsecs) in seconds.
      - C(longest_job), C(block_for) and C(name) are optional. Other keys pass, unless they look like one of these.
      - Any number may be a mapping of C(seconds) and C(source), a text by which a finding tells where it came from.
      - C(retry_after) may be the word C(unknown). The other numbers are then checked without it.
    type: raw
    required: true
  margin:
    description: Seconds that C(timeout) must stay below the other two; by default as in the role.
    type: int
  strict:
    description: Treat warnings as errors.
    type: bool
    default: false
  findings:
    description:
      - Return the findings in place of the input, and raise no error for them. The C(queue_workers) role does this.
      - Each is a mapping with C(id), C(severity), C(where), which is the C(name), C(what), C(harm) and C(fix).
    type: bool
    default: false
"""

EXAMPLES = """
- name: Stop unless the numbers are in order
  ansible.builtin.set_fact:
    worker: "{{ {'timeout': 60, 'retry_after': 90, 'stopwaitsecs': 120} | stoker.laravel.validate_timeouts }}"

- name: List what is wrong, and where each number came from
  ansible.builtin.debug:
    msg: "{{ mail | stoker.laravel.validate_timeouts(findings=true) }}"
  vars:
    mail: {name: mail, timeout: 90, retry_after: {seconds: 90, source: config/queue.php}, stopwaitsecs: 120}
"""

RETURN = """
_value:
  description: The input, or with O(findings) a list of findings.
  type: raw
"""

KEYS: dict[str, dict[str, Any]] = {
    **{key: {"type": "int", "required": True} for key in ("timeout", "retry_after", "stopwaitsecs")},
    "longest_job": {"type": "int"},
    "block_for": {"type": "int", "default": 0},
}
FINDING_KEYS = ("id", "severity", "where", "what", "harm", "fix")


def validate_timeouts(value: Any, margin: Any = None, strict: Any = None, findings: Any = False) -> Any:
    reader, specs, found = Reader(REFINEMENTS), variable_specs(), []
    seconds = reader.option(margin, specs["queue_workers_margin"], "queue_workers_margin", "margin")
    is_strict = reader.option(strict, specs["queue_workers_strict"], "", "strict")
    returns_findings = reader.option(findings, {"type": "bool"}, "", "findings")
    for index, entry in enumerate(value if isinstance(value, (list, tuple)) else [value]):
        found += _check(entry, f"item {index + 1}", seconds, reader)
    found = filter_findings(found, {}, is_strict)
    if returns_findings and not reader.problems:
        return [{key: str(getattr(finding, key)) for key in FINDING_KEYS} for finding in found]
    if reader.problems or any(finding.severity == Severity.ERROR for finding in found):
        raise AnsibleFilterError("\n".join([*reader.problems, *block(found)]))
    for finding in found:
        Display().warning(f"{finding.where}: {finding.what} {finding.harm} {finding.fix}  [{finding.id}]")
    return value


def _check(entry: Any, label: str, margin: int | None, reader: Reader) -> list[Finding]:
    if not isinstance(entry, Mapping):
        keys = "timeout, retry_after and stopwaitsecs"
        reader.problems.append(f"{label} must be a mapping of {keys}, not {show(entry)}.")
        return []
    label, before = str(entry.get("name") or label), len(reader.problems)
    for key in entry.keys() - KEYS.keys() - {"name"}:
        if hint := suggest(str(key), KEYS, cutoff=0.8):
            reader.problems.append(f"{label}: {key} is not a known key. {hint.strip()}")
    given = {key: _seconds(entry.get(key), key, f"{label}: {key}", reader) for key in KEYS}
    if len(reader.problems) > before or not margin:
        return []
    longest_job, block_for = (given[key] and given[key].value for key in ("longest_job", "block_for"))
    chain = Chain(longest_job, given["timeout"], given["retry_after"], given["stopwaitsecs"], block_for, margin)
    return list(ORDERING.check(chain, Scope("", label)))


def _seconds(value: Any, key: str, where: str, reader: Reader) -> Any:
    """Seconds, or None. An app may hold any whole number, so one that names its source is taken as it is."""
    if key == "retry_after" and value == "unknown":
        return None
    source = "given"
    if isinstance(value, Mapping) and value.keys() == {"seconds", "source"}:
        value, source = value["seconds"], str(value["source"])
        if isinstance(value, int) and not isinstance(value, bool):
            return Seconds(int(value), source)
    seconds = reader.option(value, KEYS[key], key, where)
    return None if seconds is None else Seconds(seconds, source)


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"validate_timeouts": validate_timeouts}
