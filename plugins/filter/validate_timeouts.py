"""The ordering as a filter that stands alone."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ansible.errors import AnsibleFilterError
from ansible.utils.display import Display

from ..module_utils.judge.findings import ERROR, Finding, block, settle, suggest
from ..module_utils.judge.ordering import ORDERING, Chain, Seconds
from ..plugin_utils.options import Reader, show
from ..plugin_utils.settings import REFINEMENTS, variable_specs

DOCUMENTATION = """
name: validate_timeouts
short_description: Refuse timeouts that would lose or repeat a queued job
description:
  - Checks C(longest_job < timeout < retry_after < stopwaitsecs), with the rules of the C(queue_workers) role.
  - Returns its input unchanged, or raises an error with every violation.
  - C(retry_after) at or above C(stopwaitsecs) is only a warning, unless O(strict) is set.
author: The stoker.laravel maintainers
options:
  _input:
    description:
      - A mapping, or a list of them, of C(timeout), C(retry_after) and C(stopwaitsecs) in seconds.
      - C(longest_job), C(block_for) and C(name) are optional. Other keys pass, unless they look like one of these.
    type: raw
    required: true
  margin:
    description: Seconds that C(timeout) must stay below the other two; by default as in the role.
    type: int
  strict:
    description: Treat warnings as errors.
    type: bool
    default: false
"""

EXAMPLES = """
- name: Stop unless the numbers are in order
  ansible.builtin.set_fact:
    worker: "{{ {'timeout': 60, 'retry_after': 90, 'stopwaitsecs': 120} | stoker.laravel.validate_timeouts }}"
"""

RETURN = """
_value:
  description: The input.
  type: raw
"""

KEYS: dict[str, dict[str, Any]] = {
    **{key: {"type": "int", "required": True} for key in ("timeout", "retry_after", "stopwaitsecs")},
    "longest_job": {"type": "int"},
    "block_for": {"type": "int", "default": 0},
}


def validate_timeouts(value: Any, margin: Any = None, strict: Any = None) -> Any:
    reader, specs, findings = Reader(REFINEMENTS), variable_specs(), []
    seconds = reader.option(margin, specs["queue_workers_margin"], "queue_workers_margin", "margin")
    is_strict = reader.option(strict, specs["queue_workers_strict"], "", "strict")
    for index, entry in enumerate(value if isinstance(value, (list, tuple)) else [value]):
        findings += _judge(entry, f"item {index + 1}", seconds, reader)
    findings = settle(findings, {}, is_strict)
    if reader.problems or any(finding.severity == ERROR for finding in findings):
        raise AnsibleFilterError("\n".join([*reader.problems, *block(findings)]))
    for finding in findings:
        Display().warning(" ".join(line.strip() for line in finding.lines()).removeprefix("warning: "))
    return value


def _judge(entry: Any, label: str, margin: int | None, reader: Reader) -> list[Finding]:
    if not isinstance(entry, Mapping):
        reader.problems.append(
            f"{label} must be a mapping of timeout, retry_after and stopwaitsecs, not {show(entry)}."
        )
        return []
    label, before = str(entry.get("name") or label), len(reader.problems)
    for key in entry.keys() - KEYS.keys() - {"name"}:
        if hint := suggest(str(key), KEYS, cutoff=0.8):
            reader.problems.append(f"{label}: {key} is not a known key. {hint.strip()}")
    read = {key: reader.option(entry.get(key), spec, key, f"{label}: {key}") for key, spec in KEYS.items()}
    if len(reader.problems) > before or not margin:
        return []
    timeout, retry_after, stopwaitsecs = (
        Seconds(read[key], "given") for key in ("timeout", "retry_after", "stopwaitsecs")
    )
    chain = Chain(read["longest_job"], timeout, retry_after, stopwaitsecs, read["block_for"], margin)
    return list(ORDERING.judge(chain, "", label))


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"validate_timeouts": validate_timeouts}
